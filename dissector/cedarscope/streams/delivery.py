"""Hands a connection's bytes to its listener in order, and each reply after the bytes that it answers."""

from typing import Final

from mypy_extensions import i64

from cedarscope.streams.direction import Direction, HeldSegment
from cedarscope.streams.listener import StreamListener

OVERHEAD: Final = 256  # charged for each held segment, so that tiny ones cannot pile up


class Delivery:
    held_bytes: int = 0

    def __init__(self, listener: StreamListener, caller: Direction, callee: Direction) -> None:
        self.listener = listener
        self._caller = caller
        self._callee = callee

    def hold(self, direction: Direction, segment: HeldSegment) -> None:
        index = direction.position(segment.offset)
        if index:
            before = direction.held[index - 1]
            if before.offset + len(before.data) >= segment.offset + segment.size:
                return
        direction.held.insert(index, segment)
        self.held_bytes += len(segment.data) + OVERHEAD

    def hand_on(
        self, direction: Direction, block: bytes, start: i64, stop: i64, end: i64, time: float, frame: int
    ) -> None:
        """The next bytes are `block[start:end]`, of which the capture has `block[start:stop]`."""
        if start < stop:
            direction.next += stop - start
            self.listener.data(direction.index, block, start, stop, time, frame)
            start = stop
        if start < end:
            self._gap(direction, direction.next + end - start, time, frame)

    def drain(self, time: float, frame: int) -> None:
        """Hands on all that no longer has to wait."""
        while self._step(time, frame):
            pass

    def abandon(self, time: float, frame: int) -> None:
        """Gives up every hole."""
        self._caller.stale = self._caller.end.sent
        self._callee.stale = self._callee.end.sent
        self.drain(time, frame)
        self._caller.held.clear()  # what is left lies beyond a jump that no second packet confirmed
        self._callee.held.clear()
        self.held_bytes = 0

    def _step(self, time: float, frame: int) -> bool:
        """Segments go before gaps, so that a gap comes no sooner than what was captured ahead of it."""
        first = self._caller
        second = self._callee
        if second.held and (not first.held or second.held[0].frame < first.held[0].frame):
            first, second = second, first
        return (
            self._release_in_turn(first, second, time)
            or self._release_in_turn(second, first, time)
            or self._finish(first, second, time)
            or self._finish(second, first, time)
            or self._skip(second, first, time, frame)
            or self._skip(first, second, time, frame)
            # Only wrong ACK numbers can make each direction wait for the other.
            or (self._is_next(first) and self._is_next(second) and self._release(first, time))
        )

    def _is_next(self, direction: Direction) -> bool:
        return bool(direction.held) and direction.held[0].offset <= direction.next

    def _release_in_turn(self, direction: Direction, peer: Direction, time: float) -> bool:
        return (
            self._is_next(direction)
            and peer.has_handed_on(direction.held[0].answers)
            and self._release(direction, time)
        )

    def _release(self, direction: Direction, time: float) -> bool:
        segment = direction.held.pop(0)
        self.held_bytes -= len(segment.data) + OVERHEAD
        if not direction.finished:
            end = min(segment.size, direction.end.sent - segment.offset)
            stop = min(len(segment.data), end)
            self.hand_on(direction, segment.data, direction.next - segment.offset, stop, end, time, segment.frame)
        return True

    def _finish(self, direction: Direction, peer: Direction, time: float) -> bool:
        if (
            direction.finished
            or not 0 <= direction.fin_offset <= direction.next
            or not peer.has_handed_on(direction.fin_answers)
        ):
            return False
        direction.finished = True
        self.listener.finish(direction.index, time, direction.fin_frame)
        return True

    def _skip(self, direction: Direction, peer: Direction, time: float, frame: int) -> bool:
        stop = min(direction.stale, direction.end.sent)
        if direction.held:
            stop = min(stop, direction.held[0].offset)
        if stop <= direction.next or direction.finished:
            return False
        if self._is_next(peer) and direction.next < peer.held[0].answers < stop:  # the reply falls inside this hole
            stop = peer.held[0].answers
            frame = peer.held[0].frame
        elif direction.held:
            frame = direction.held[0].frame
        self._gap(direction, stop, time, frame)
        return True

    def _gap(self, direction: Direction, stop: i64, time: float, frame: int) -> None:
        size = stop - direction.next
        direction.next = stop
        direction.end.missed += size
        self.listener.gap(direction.index, size, time, frame)
