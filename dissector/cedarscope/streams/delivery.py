"""Hands a connection's bytes to its listener in order, and each reply after the bytes that it answers."""

from typing import Final

from cedarscope.streams.listener import StreamListener
from cedarscope.streams.side import Held, Side

OVERHEAD: Final = 256  # charged for each held segment, so that tiny ones cannot pile up


class Delivery:
    held_bytes: int = 0

    def __init__(self, listener: StreamListener, caller: Side, callee: Side) -> None:
        self.listener = listener
        self._caller = caller
        self._callee = callee

    def hold(self, side: Side, segment: Held) -> None:
        index = side.position(segment.offset)
        if index:
            before = side.held[index - 1]
            if before.offset + len(before.data) >= segment.offset + segment.size:
                return
        side.held.insert(index, segment)
        self.held_bytes += len(segment.data) + OVERHEAD

    def hand_on(self, side: Side, block: bytes, start: int, stop: int, end: int, time: float, frame: int) -> None:
        """The next bytes are `block[start:end]`, of which the capture has `block[start:stop]`."""
        if start < stop:
            side.next += stop - start
            self.listener.data(side.index, block, start, stop, time, frame)
            start = stop
        if start < end:
            self._gap(side, side.next + end - start, time, frame)

    def drain(self, time: float, frame: int) -> None:
        """Hands on all that no longer has to wait."""
        while self._step(time, frame):
            pass

    def abandon(self, time: float, frame: int) -> None:
        """Gives up every hole."""
        self._caller.stale = self._caller.end.sent
        self._callee.stale = self._callee.end.sent
        self.drain(time, frame)
        self._caller.held.clear()  # leaps that nothing confirmed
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
            # Only wrong ACK numbers can make each side wait for the other.
            or (self._is_next(first) and self._is_next(second) and self._release(first, time))
        )

    def _is_next(self, side: Side) -> bool:
        return bool(side.held) and side.held[0].offset <= side.next

    def _release_in_turn(self, side: Side, peer: Side, time: float) -> bool:
        return self._is_next(side) and peer.has_handed_on(side.held[0].answers) and self._release(side, time)

    def _release(self, side: Side, time: float) -> bool:
        segment = side.held.pop(0)
        self.held_bytes -= len(segment.data) + OVERHEAD
        if not side.finished:
            end = min(segment.size, side.end.sent - segment.offset)
            stop = min(len(segment.data), end)
            self.hand_on(side, segment.data, side.next - segment.offset, stop, end, time, segment.frame)
        return True

    def _finish(self, side: Side, peer: Side, time: float) -> bool:
        if side.finished or not 0 <= side.fin_offset <= side.next or not peer.has_handed_on(side.fin_answers):
            return False
        side.finished = True
        self.listener.finish(side.index, time, side.fin_frame)
        return True

    def _skip(self, side: Side, peer: Side, time: float, frame: int) -> bool:
        stop = min(side.stale, side.end.sent)
        if side.held:
            stop = min(stop, side.held[0].offset)
        if stop <= side.next or side.finished:
            return False
        if self._is_next(peer) and side.next < peer.held[0].answers < stop:  # the reply falls inside this hole
            stop = peer.held[0].answers
            frame = peer.held[0].frame
        elif side.held:
            frame = side.held[0].frame
        self._gap(side, stop, time, frame)
        return True

    def _gap(self, side: Side, stop: int, time: float, frame: int) -> None:
        size = stop - side.next
        side.next = stop
        side.end.missed += size
        self.listener.gap(side.index, size, time, frame)
