"""Reads HTCondor's network traffic and says what went wrong. The library's entry points are in `cedarscope.api`."""

__version__ = "0.2.0"
