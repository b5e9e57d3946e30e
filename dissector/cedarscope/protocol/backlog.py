"""What the ends of a connection have sent that its dialogue has not asked for yet."""

from collections import deque
from typing import Final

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


class Backlog:
    def __init__(self) -> None:
        self.size = 0  # in memory, so it is 0 only when both queues are empty
        # By end. Even an empty deque is large, and most of a collector's lasting connections never need one.
        self._queues: dict[int, deque[Segment]] = {}
        self._arrivals = 0

    def add(self, end: int, data: bytes, gap: int, time: float, frame: int) -> None:
        self._arrivals += 1
        self._queue(end).append(Segment(data, gap, time, frame, self._arrivals))
        self.size += len(data) + PIECE_COST

    def put_back(self, end: int, data: bytes, time: float, frame: int) -> None:
        """These bytes are read before all others."""
        self._queue(end).appendleft(Segment(data, 0, time, frame, 0))
        self.size += len(data) + PIECE_COST

    def _queue(self, end: int) -> deque[Segment]:
        if end not in self._queues:
            self._queues[end] = deque()
        return self._queues[end]

    def first(self, end: int) -> Segment | None:
        queue = self._queues.get(end) if self.size else None
        return queue[0] if queue else None

    def remove_first(self, end: int) -> None:
        self.size -= len(self._queues[end].popleft().data) + PIECE_COST

    def has_bytes(self, end: int) -> bool:
        return any(segment.data for segment in self._queues.get(end, ()))

    def peek(self, end: int, size: int) -> bytes | None:
        """The next bytes, or fewer if a gap or the FIN comes first. None while that cannot be told."""
        data = b""
        for segment in self._queues.get(end, ()):
            data += segment.data[segment.position : segment.position + size]
            if segment.gap or len(data) >= size:
                return data[:size]
        return None

    def clear(self, end: int) -> int:
        """Returns how many bytes went unread."""
        unread = 0
        while (segment := self.first(end)) is not None:
            unread += len(segment.data) - segment.position
            self.remove_first(end)
        return unread
