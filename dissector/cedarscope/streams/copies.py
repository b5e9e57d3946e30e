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
    """

    def __init__(self) -> None:
        self._serial: i64 = REMEMBERED  # of the next mark; 0 is already too old
        self._newest = vec[i64]([0] * BUCKETS)  # the serial at the head of each bucket
        self._previous = vec[i64]([0] * REMEMBERED)
        self._marks = vec[i64]([0] * REMEMBERED)
        self._views = vec[i64]([0] * REMEMBERED)
        self._times = vec[float]([0.0] * REMEMBERED)

    def segment(self, packet: Packet, header: int, time: float) -> bool:
        """Whether this TCP segment is a copy."""
        block = packet.block
        at: i64 = packet.start
        stamped = header >= 32 and at + 32 <= packet.stop
        mark: i64 = (packet.source & 0xFFFFFFFF) + (packet.destination & 0xFFFFFFF) * 3
        mark = mark * MIX + read_i64_be(block, at)  # ports and sequence number
        mark = mark * MIX + read_i64_be(block, at + 8)  # acknowledgement, flags and window
        if stamped:
            mark = mark * MIX + read_i64_be(block, at + 24)  # holds the timestamp, in Linux's SYNs too
        mark = mark * MIX + (packet.ident << 24) + packet.end - at
        return self._seen(mark * MIX & MASK, time, packet.view, stamped or packet.ident > 1)

    def datagram(self, packet: Packet, time: float) -> bool:
        """Whether this UDP datagram is a copy."""
        block = packet.block
        at = packet.start
        mark = hash((packet.source, packet.destination, packet.ident, block[at : at + 6], block[at + 8 : packet.stop]))
        return self._seen(mark & MASK, time, packet.view, packet.ident > 1)

    def _seen(self, mark: i64, time: float, view: i64, stamped: bool) -> bool:
        bucket = mark >> 40 & BUCKETS - 1
        serial = self._newest[bucket]
        probes: i64 = 0
        while self._serial - serial < REMEMBERED and probes < MAX_PROBES:
            slot = serial & REMEMBERED - 1
            if self._marks[slot] == mark:
                window = STAMPED_WINDOW if stamped else PLAIN_WINDOW
                if time - self._times[slot] < (window if self._views[slot] == view else OTHER_VIEW_WINDOW):
                    return True
                break
            serial = self._previous[slot]
            probes += 1
        slot = self._serial & REMEMBERED - 1
        self._previous[slot] = self._newest[bucket]
        self._marks[slot] = mark
        self._views[slot] = view
        self._times[slot] = time
        self._newest[bucket] = self._serial
        self._serial += 1
        return False
