"""What the ends of a connection have sent that its dialogue has not asked for yet."""

from collections import deque
from typing import Final

from cedarscope.streams.flow import CALLEE, CALLER
from cedarscope.wire.channel import PIECE_COST

FIN: Final = -1  # in place of a gap's size


class Segment:
    """Bytes, a gap or a FIN."""

    def __init__(self, data: bytes, gap: int, time: float, frame: int, order: int) -> None:
        self.data = data
        self.gap = gap
        self.time = time
        self.frame = frame
        self.order = order  # of arrival, across both ends
        self.position = 0  # how much of `data` has been read


# Even an empty deque is large, and most of a collector's lasting connections never need one. Nothing is added to these.
_NO_QUEUES: Final[list[deque[Segment]]] = [deque(), deque()]


class Backlog:
    def __init__(self) -> None:
        self.queues = _NO_QUEUES  # by end
        self.size = 0  # in memory, so it is 0 only when both queues are empty
        self._arrivals = 0

    def add(self, end: int, data: bytes, gap: int, time: float, frame: int) -> None:
        self._arrivals += 1
        self._own_queue(end).append(Segment(data, gap, time, frame, self._arrivals))
        self.size += len(data) + PIECE_COST

    def put_back(self, end: int, data: bytes, time: float, frame: int) -> None:
        """These bytes are read before all others."""
        self._own_queue(end).appendleft(Segment(data, 0, time, frame, 0))
        self.size += len(data) + PIECE_COST

    def _own_queue(self, end: int) -> deque[Segment]:
        if self.queues is _NO_QUEUES:
            self.queues = [deque(), deque()]
        return self.queues[end]

    def remove_first(self, end: int) -> None:
        self.size -= len(self.queues[end].popleft().data) + PIECE_COST

    def earlier_end(self) -> int:
        """Which end's next segment came first, when both have one."""
        return CALLER if self.queues[CALLER][0].order < self.queues[CALLEE][0].order else CALLEE

    def has_bytes(self, end: int) -> bool:
        return any(segment.data for segment in self.queues[end])

    def peek(self, end: int, size: int) -> bytes | None:
        """The next bytes, or fewer if a gap or the FIN comes first. None while that cannot be told."""
        data = b""
        for segment in self.queues[end]:
            data += segment.data[segment.position : segment.position + size]
            if segment.gap or len(data) >= size:
                return data[:size]
        return None

    def clear(self, end: int) -> int:
        """Returns how many bytes went unread."""
        unread = sum([len(segment.data) - segment.position for segment in self.queues[end]])
        while self.queues[end]:
            self.remove_first(end)
        return unread
