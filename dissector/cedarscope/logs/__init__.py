"""Quotes the daemons' own logs. Only the span that is asked for is read, however large a log is."""
