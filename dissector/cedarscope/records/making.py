"""A quicker way to make the commonest records."""

from typing import Any, Final, TypeVar, cast

_R = TypeVar("_R")
_NEW_TUPLE: Final[Any] = tuple.__new__


def make_record(kind: type[_R], members: object) -> _R:
    """`members` is a tuple of all its values, in order. Calling a NamedTuple's class costs twice as much."""
    return cast(_R, _NEW_TUPLE(kind, members))
