"""Keeps one connection from costing the others: by the memory that it holds, or by a bug that its bytes bring out."""

import os
from typing import Final

from mypy_extensions import i64

from cedarscope.errors import CedarscopeError
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.protocol.events import GaveUp, Observer
from cedarscope.protocol.link import Link
from cedarscope.streams.listener import StreamListener
from cedarscope.wire.channel import MAX_MESSAGE, PIECE_COST

MAX_UNFINISHED: Final = MAX_MESSAGE * 3 // 2  # bytes in all connections' unfinished messages and backlogs
_GOAL: Final = MAX_UNFINISHED * 7 // 8  # leaves room, so that counting is rare
DEBUG: Final = "CEDARSCOPE_DEBUG"  # with this in the environment, a bug stops the run with its traceback
INTERNAL_ERROR: Final = "internal-error"


class Guard:
    def __init__(self, observer: Observer) -> None:
        self.links: dict[int, Link] = {}  # the open ones, by flow number
        self._observer = observer
        self._room: i64 = MAX_UNFINISHED

    def charge(self, size: i64, time: float, frame: int) -> None:
        """Assumes that every byte is kept, and counts what really is only when that would be too much."""
        self._room -= size + PIECE_COST
        if self._room < 0:
            self._make_room(time, frame)

    def failed(self, error: Exception, subject: str, time: float, frame: int) -> None:
        """Announces a bug. The error's own text is left out, since it may quote a secret."""
        if isinstance(error, (OSError, MemoryError, CedarscopeError)) or os.environ.get(DEBUG):
            raise error
        detail = f"a bug ({type(error).__name__}) stopped the reading of {subject}; {DEBUG}=1 shows where"
        self._observer.event(GaveUp(INTERNAL_ERROR, detail, time, frame))

    def link_failed(self, link: Link, error: Exception, time: float, frame: int) -> None:
        self.failed(error, _describe(link), time, frame)
        link.abandon()

    def _make_room(self, time: float, frame: int) -> None:
        holders = sorted([(held, number) for number, link in self.links.items() if (held := link.held())])
        total = sum([held for held, _ in holders])
        while total > _GOAL:
            held, number = holders.pop()
            total -= held
            link = self.links[number]
            detail = f"unfinished messages took over {_GOAL >> 20} MiB; stopped reading {_describe(link)}"
            self._observer.event(GaveUp("unfinished-messages", detail, time, frame))
            link.abandon()
        self._room = MAX_UNFINISHED - total


class GuardedLink(StreamListener):
    def __init__(self, link: Link, guard: Guard) -> None:
        self._link = link
        self._guard = guard
        guard.links[link.flow.number] = link

    def data(self, end: i64, block: bytes, start: i64, stop: i64, time: float, frame: int) -> None:
        try:
            self._link.data(end, block, start, stop, time, frame)
        except Exception as error:
            self._guard.link_failed(self._link, error, time, frame)
        self._guard.charge(stop - start, time, frame)

    def gap(self, end: int, size: int, time: float, frame: int) -> None:
        try:
            self._link.gap(end, size, time, frame)
        except Exception as error:
            self._guard.link_failed(self._link, error, time, frame)
        self._guard.charge(0, time, frame)

    def finish(self, end: int, time: float, frame: int) -> None:
        try:
            self._link.finish(end, time, frame)
        except Exception as error:
            self._guard.link_failed(self._link, error, time, frame)

    def close(self, time: float, frame: int) -> None:
        del self._guard.links[self._link.flow.number]
        try:
            self._link.close(time, frame)
        except Exception as error:
            self._guard.link_failed(self._link, error, time, frame)
            self._link.close(time, frame)


def _describe(link: Link) -> str:
    return f"the connection from {link.connection.endpoint(CLIENT)} to {link.connection.endpoint(SERVER)}"
