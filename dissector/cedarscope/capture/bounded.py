"""A table that cannot grow without limit, whatever a capture holds."""

from itertools import islice
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Bounded(Generic[K, V]):
    """Holds at most `limit` entries. When a new key does not fit, the half that was added first is forgotten."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.items: dict[K, V] = {}  # oldest first; read it directly, but add only through `put`
        self.overflowed = False

    def get(self, key: K) -> V | None:
        return self.items.get(key)

    def put(self, key: K, value: V) -> V:
        if len(self.items) >= self.limit and key not in self.items:
            # Half goes at once, because a dict gets slower at finding its first key with each one taken from the front.
            self.items = dict(islice(self.items.items(), (len(self.items) + 1) // 2, None))
            self.overflowed = True
        self.items[key] = value
        return value

    def pop(self, key: K) -> V | None:
        return self.items.pop(key, None)
