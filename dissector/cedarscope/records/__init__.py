"""The decoder's events to records: frozen, small, picklable, and with no secret unless a reader asks for messages."""
