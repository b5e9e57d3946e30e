"""Reads HTCondor's network traffic and says what went wrong."""
