"""One direction of a connection: its sequence space, and the facts in its `End`.

Offsets count stream bytes from 0 and never wrap.
"""

from typing import Final

from mypy_extensions import i64

from cedarscope.streams.flow import End
from cedarscope.streams.header import UNSET

WINDOW: Final = 1 << 30  # TCP's largest, so a number further behind than this is really ahead
LEAP: Final = 64 << 20  # a longer jump is believed only when a second packet agrees
REORDERING: Final = 0.003  # a hole filled sooner than this was not filled by a retransmission
SHORTEST_STEP: Final = 2.0  # seconds; a smaller step of the capture's clock misleads no rule

SHORTEST_PAUSE: Final = 0.01  # seconds; also the longest that a sender takes to act on a window update
LONG_PAUSE: Final = 4.0  # seconds; even a slow link that others share leaves less between two packets
_PAUSE_AFTER_BURST: Final = 0.25  # seconds; a little longer than a sender waits before it fills a small window
_FAR: Final = 0.3  # seconds; the round trip that is allowed for where the handshake was not captured
_BURST: Final = 16_384  # bytes; a slow link spaces every packet, whereas a slow program writes many at once


class HeldSegment:
    """A segment that cannot be handed on yet."""

    def __init__(self, offset: i64, data: bytes, size: i64, answers: i64, time: float, frame: int) -> None:
        self.offset = offset
        self.data = data  # shorter than `size` if the snap length cut it
        self.size = size
        self.answers = answers  # how much of the other stream its sender had received
        self.time = time
        self.frame = frame


class Direction:
    origin: i64 = UNSET  # the sequence number of offset 0
    next: i64 = 0  # the offset of the first byte not yet handed on
    stale: i64 = 0  # holes before this offset will not be filled
    overdue: i64 = 0  # what `stale` becomes when the running grace ends
    fin_offset: i64 = UNSET
    fin_answers: i64 = 0
    fin_frame: int = 0
    finished: bool = False
    _view: i64 = 0  # of the latest new bytes
    _stamp: i64 = UNSET  # and their TCP timestamp
    _doubted: i64 = 0  # where an unconfirmed leap would lead
    _paused_at: i64 = 0  # the offset of its latest pause

    def __init__(self, index: i64, end: End) -> None:
        self.index = index
        self.end = end
        self.held: list[HeldSegment] = []  # by offset
        # The size and end offset of unacknowledged segments, each the largest yet.
        self._records: list[tuple[int, int]] = []

    def offset(self, sequence: i64) -> i64:
        sent = self.end.sent
        return sent + ((sequence - self.origin - sent + WINDOW) & 0xFFFFFFFF) - WINDOW

    def has_handed_on(self, offset: i64) -> bool:
        return self.next >= min(offset, self.end.sent)

    def reach(self, offset: i64, time: float) -> bool:
        """Takes note that everything before `offset`, which is past `sent`, was sent. False if that is in doubt."""
        end = self.end
        if offset - end.sent > LEAP:
            doubted = self._doubted
            self._doubted = offset
            if not doubted or abs(offset - doubted) > LEAP:
                return False
            self._doubted = 0
            offset = max(offset, doubted)
        end.sent = offset
        end.last_data = time
        return True

    def implied(self, sequence: i64) -> i64:
        """The offset that an ACK, or the number on an empty segment, stands for. A FIN is not counted."""
        offset = self.offset(sequence)
        if self.fin_offset != UNSET:
            return min(offset, self.fin_offset)
        # One past the known bytes is far more often a FIN that the capture missed than a lone byte.
        return offset - 1 if offset == self.end.sent + 1 else offset

    def acknowledge(self, offset: i64, time: float) -> None:
        """Takes note of an ACK past `acked` and within `sent`."""
        end = self.end
        end.acked = offset
        end.last_acked = time
        if end.retries:
            end.recovery_seconds += max(time - end.unacked_since, 0.0) if end.unacked_since else 0.0
            end.retries = end.retried_size = 0
        if offset == end.sent:
            end.unacked_since = end.idle_before = 0.0
        else:
            end.unacked_since = time
        while self._records and self._records[0][1] <= offset:
            end.largest_acked = self._records.pop(0)[0]

    def resume(self, peer: End, moved: float, round_trip: float, time: float) -> None:
        """Takes note of new bytes after a silence, in which all was acknowledged. Data last `moved` either way then."""
        end = self.end
        since = max(moved, end.last_acked)
        seconds = time - since
        if seconds < SHORTEST_PAUSE:
            return
        after_burst = end.acked - self._paused_at >= _BURST
        if peer.zero_window_since or (
            peer.last_packet > since and time - peer.last_packet < round_trip + SHORTEST_PAUSE
        ):
            end.blocked_seconds += seconds  # that packet acknowledged nothing new, so it opened the window
        elif seconds >= (2 * (round_trip or _FAR) + _PAUSE_AFTER_BURST if after_burst else LONG_PAUSE):
            end.paused_seconds += seconds
        self._paused_at = end.acked

    def measure(self, size: i64, stop: i64) -> None:
        """Takes note of a segment larger than `largest_acked`."""
        if stop <= self.end.acked:
            self.end.largest_acked = size
            self._records = [record for record in self._records if record[0] > size]
        elif not self._records or size > self._records[-1][0]:
            self._records.append((size, stop))

    def has_outrun_sender(self, stamp: i64, time: float) -> bool:
        """Whether much less time has passed since the last data by the sender's clock, which counts milliseconds."""
        if stamp == UNSET or self._stamp == UNSET:
            return False
        return ((stamp - self._stamp) & 0xFFFFFFFF) / 1000 < (time - self.end.last_data) * 0.99 - SHORTEST_STEP

    def is_recut(self, offset: i64, view: i64, stamp: i64) -> bool:
        """Whether a segment is another host's sight of known bytes, which offload has cut differently."""
        if offset >= self.end.sent:
            self._view = view
            self._stamp = stamp
            return False
        return view != self._view and stamp != UNSET and (self._stamp - stamp) & 0xFFFFFFFF < 1 << 31

    def repeat(self, offset: i64, size: i64, time: float) -> None:
        """Takes note of a segment that begins before `sent`, and counts it if it is a retransmission."""
        end = self.end
        if offset + size <= 0 or (size == 1 and offset + 1 == end.sent == end.acked):
            return  # from before the capture began, or a keep-alive
        if offset >= self.next and not self._resent_into_hole(offset, time):
            return
        end.retransmissions += 1
        end.resent += size
        if offset + size > end.acked:
            end.retries += 1
            end.retried_size = size
            # An ACK can no longer tell which size got through.
            self._records = [record for record in self._records if record[1] <= offset]

    def position(self, offset: i64) -> int:
        """Where in `held` a segment belongs: after those that begin at or before it."""
        low = 0
        high = len(self.held)
        while low < high:
            middle = (low + high) >> 1
            if self.held[middle].offset <= offset:
                low = middle + 1
            else:
                high = middle
        return low

    def _resent_into_hole(self, offset: i64, time: float) -> bool:
        index = self.position(offset)
        if index and self.held[index - 1].offset + self.held[index - 1].size > offset:
            return True
        opened = self.held[index].time if index < len(self.held) else self.end.last_data
        return offset >= self.end.acked and time - opened > REORDERING
