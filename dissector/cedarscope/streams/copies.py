"""Tells a second sighting of a packet (a mirror port, a bridge, another host's capture) from a real resend."""

from typing import Final

from librt.strings import read_i64_be
from librt.vecs import vec
from mypy_extensions import i64

from cedarscope.capture.packet import Packet

# For how many seconds an identical packet is a copy. A resend normally differs in its IP id or TCP timestamp.
PLAIN_WINDOW: Final = 0.1  # with neither, only time tells: TCP waits 200 ms or more
STAMPED_WINDOW: Final = 5.0
OTHER_VIEW_WINDOW: Final = 120.0

REMEMBERED: Final = 1 << 16
BUCKETS: Final = 1 << 17
MAX_PROBES: Final = 16
MIX: Final = 0x2545F4914F6CDD1D
MASK: Final = 0x3FFFFFFFFFFFFFFF  # gives the same mark whether or not products wrap, as they do once compiled


class Copies:
    """Remembers marks of recent packets. A mark leaves out what differs along the path: TTL, checksums, link layer.

    Every packet passes through here, and a dict would cost more than all the rest of reassembly. So the marks lie in
    a ring, each chained to the one before it in its hash bucket, and the oldest lapse by being overwritten.
    Nearly every packet is plainly new, and its mark is chained only once some other packet has to be looked up.
    """

    def __init__(self) -> None:
        self._serial: i64 = REMEMBERED  # of the next mark; 0 is already too old
        self._chained: i64 = REMEMBERED  # the serial of the first mark that is not in its bucket yet
        self._newest = vec[i64]([0] * BUCKETS)  # the serial at the head of each bucket
        self._previous = vec[i64]([0] * REMEMBERED)
        self._marks = vec[i64]([0] * REMEMBERED)
        self._views = vec[i64]([0] * REMEMBERED)
        self._times = vec[float]([0.0] * REMEMBERED)

    def segment(self, packet: Packet, header: i64, time: float, is_new: bool) -> bool:
        """Whether this TCP segment is a copy. One that is known to be new is only remembered."""
        block = packet.block
        at: i64 = packet.start
        stamped = header >= 32 and at + 32 <= packet.stop
        mark: i64 = (packet.source & 0xFFFFFFFF) + (packet.destination & 0xFFFFFFF) * 3
        mark = mark * MIX + read_i64_be(block, at)  # ports and sequence number
        mark = mark * MIX + read_i64_be(block, at + 8)  # acknowledgement, flags and window
        if stamped:
            mark = mark * MIX + read_i64_be(block, at + 24)  # holds the timestamp, in Linux's SYNs too
        mark = mark * MIX + (packet.ident << 24) + packet.end - at
        mark = mark * MIX & MASK
        if not is_new and self._seen(mark, time, packet.view, stamped or packet.ident > 1):
            return True
        self._remember(mark, time, packet.view)
        return False

    def datagram(self, packet: Packet, time: float) -> bool:
        """Whether this UDP datagram is a copy."""
        block = packet.block
        at = packet.start
        mark = hash((packet.source, packet.destination, packet.ident, block[at : at + 6], block[at + 8 : packet.stop]))
        if self._seen(mark & MASK, time, packet.view, packet.ident > 1):
            return True
        self._remember(mark & MASK, time, packet.view)
        return False

    def _seen(self, mark: i64, time: float, view: i64, stamped: bool) -> bool:
        self._chain()
        serial = self._newest[_bucket(mark)]
        probes: i64 = 0
        while self._serial - serial < REMEMBERED and probes < MAX_PROBES:
            slot = serial & REMEMBERED - 1
            if self._marks[slot] == mark:
                window = STAMPED_WINDOW if stamped else PLAIN_WINDOW
                return time - self._times[slot] < (window if self._views[slot] == view else OTHER_VIEW_WINDOW)
            serial = self._previous[slot]
            probes += 1
        return False

    def _remember(self, mark: i64, time: float, view: i64) -> None:
        slot = self._serial & REMEMBERED - 1
        self._marks[slot] = mark
        self._views[slot] = view
        self._times[slot] = time
        self._serial += 1

    def _chain(self) -> None:
        """Each bucket is a miss of the processor's cache, and in a loop this tight the misses overlap."""
        serial: i64 = max(self._chained, self._serial - REMEMBERED)
        while serial < self._serial:
            slot = serial & REMEMBERED - 1
            bucket = _bucket(self._marks[slot])
            self._previous[slot] = self._newest[bucket]
            self._newest[bucket] = serial
            serial += 1
        self._chained = serial


def _bucket(mark: i64) -> i64:
    return mark >> 40 & BUCKETS - 1
