"""Hands each record, and each fact that the pool derives, to those that subscribe to its type. Also keeps timers."""

from collections.abc import Callable
from heapq import heappop, heappush
from typing import Any, Final, TypeVar

from cedarscope.capture.bounded import Bounded
from cedarscope.records.events import LimitReached
from cedarscope.records.excerpt import Excerpt, Paths, merge_paths

MAX_TRACKED: Final = 100_000  # entries in one table, unless its owner says otherwise

_T = TypeVar("_T")


class Bus:
    """Subscribers are called in the order in which they subscribed, so the pool is current when a rule is called."""

    def __init__(self) -> None:
        self.time = 0.0  # of the latest record
        self._subscribers: dict[type, list[Callable[[Any], None]]] = {Excerpt: [self._excerpt]}
        self._readers: dict[str, list[Callable[[Excerpt], None]]] = {}
        self._declared: list[dict[str, str]] = []
        self._timers: list[tuple[float, int, bool, Callable[[], None]]] = []
        self._timers_set = 0
        self._tables: list[tuple[Bounded[Any, Any], str, str]] = []

    def subscribe(self, kind: type[_T], handler: Callable[[_T], None]) -> None:
        self._subscribers.setdefault(kind, []).append(handler)

    def read(self, types: str, paths: str, handler: Callable[[Excerpt], None]) -> None:
        """Asks for excerpts of the messages of these types. `records.excerpt` explains the paths."""
        self._declared.append(dict.fromkeys(types.split(), paths))
        for name in types.split():
            self._readers.setdefault(name, []).append(handler)

    def excerpt_paths(self) -> Paths:
        return merge_paths(self._declared)

    def publish(self, item: object) -> None:
        handlers = self._subscribers.get(type(item))
        if handlers is not None:
            for handler in handlers:
                handler(item)

    def _excerpt(self, excerpt: Excerpt) -> None:
        for handler in self._readers[excerpt.type]:
            handler(excerpt)

    def later(self, time: float, action: Callable[[], None]) -> None:
        """Waits for the packets that may still explain something. If the capture ends first, the action runs then."""
        self._set_timer(time, action, False)

    def timeout(self, time: float, action: Callable[[], None]) -> None:
        """As `later`, for an action that says that nothing happened until then. It lapses if the capture ends first."""
        self._set_timer(time, action, True)

    def _set_timer(self, time: float, action: Callable[[], None], is_timeout: bool) -> None:
        self._timers_set += 1
        heappush(self._timers, (time, self._timers_set, is_timeout, action))

    def run_timers(self, at_end: bool = False) -> None:
        while self._timers and (at_end or self._timers[0][0] <= self.time):
            due, _, is_timeout, action = heappop(self._timers)
            if due <= self.time or not is_timeout:
                action()

    def table(self, name: str = "tracked", things: str = "things", limit: int = MAX_TRACKED) -> Bounded[Any, Any]:
        """A bounded table whose overflow is announced as the limit of this name."""
        table: Bounded[Any, Any] = Bounded(limit)
        self._tables.append((table, name, things))
        return table

    def announce_overflows(self) -> None:
        for table, name, things in self._tables:
            if table.overflowed:
                table.overflowed = False
                detail = f"of over {table.limit:,} {things} followed at once, the older ones were forgotten"
                self.publish(LimitReached(self.time, 0, name, detail))
