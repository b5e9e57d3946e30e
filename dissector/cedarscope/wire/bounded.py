"""Makes room in a table that is full."""

from typing import TypeVar

_T = TypeVar("_T")


def newer_half(table: dict[str, _T]) -> dict[str, _T]:
    """Half at once, since a dict gets slower at finding its first key with each one taken from the front."""
    return dict(list(table.items())[len(table) // 2 :])
