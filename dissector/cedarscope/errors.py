"""The errors that a user can cause, and so must never see as a traceback."""


class CedarscopeError(Exception):
    """Bad usage or unreadable input. The text is one line, fit to show as it is."""
