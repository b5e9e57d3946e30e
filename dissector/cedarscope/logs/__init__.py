"""Quotes the daemons' own logs. Of a plain log only the span that is asked for is read, however large it is."""
