"""Writes each message a little late, when the rest of its handshake has told its command and its hosts' names."""

from collections import deque
from collections.abc import Callable
from typing import Final

from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import CaptureEnd, ConnectionClosed, Second
from cedarscope.records.message import MessageRecord, on_later

_DELAY: Final = 1.0  # seconds of capture time
_MAX_WAITING: Final = 5000
_BATCH: Final = 100_000  # characters; written by itself, each ad would be a system call


class MessageListing:
    """Subscribe `message`, `closed`, `second` and `end` to those records."""

    def __init__(
        self,
        render: Callable[[MessageRecord], str],
        write: Callable[[str], object],
        takes: Callable[[MessageRecord], bool] | None,
    ) -> None:
        """With no `takes`, every message is listed."""
        self.seen = False
        self.listed = False
        self._render = render
        self._write = write
        self._takes = takes
        self._waiting: deque[MessageRecord] = deque()
        self._latest: dict[int, ConnectionRecord] = {}  # of each connection that has a message waiting, and more
        self._batch: list[str] = []
        self._batch_size = 0

    def message(self, message: MessageRecord) -> None:
        self.seen = True
        self._waiting.append(message)
        self._latest[message.connection.id] = message.connection
        if len(self._waiting) > _MAX_WAITING:
            self._list(self._waiting.popleft())

    def closed(self, event: ConnectionClosed) -> None:
        if event.connection.id in self._latest:
            self._latest[event.connection.id] = event.connection

    def second(self, second: Second) -> None:
        self._list_until(second.time - _DELAY)

    def end(self, _: CaptureEnd) -> None:
        self._list_until(float("inf"))

    def _list_until(self, time: float) -> None:
        while self._waiting and self._waiting[0].time < time:
            self._list(self._waiting.popleft())
        self._flush()
        if len(self._latest) > len(self._waiting):
            self._latest = {each.connection.id: self._latest[each.connection.id] for each in self._waiting}

    def _list(self, message: MessageRecord) -> None:
        message = on_later(message, self._latest[message.connection.id])
        if self._takes is None or self._takes(message):
            self.listed = True
            text = self._render(message)
            self._batch.append(text)
            self._batch_size += len(text)
            if self._batch_size > _BATCH:
                self._flush()

    def _flush(self) -> None:
        if self._batch:
            self._batch.append("")
            self._write("\n".join(self._batch))
            self._batch, self._batch_size = [], 0
