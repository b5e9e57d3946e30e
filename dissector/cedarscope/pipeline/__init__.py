"""Joins the stages, for a file, a pipe, an interface or a cluster."""
