"""Answers "why?" about one job or machine, as a view of the pool and the findings."""
