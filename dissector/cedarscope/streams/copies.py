"""Tells a second sighting of a packet (a mirror port, a bridge, another host's capture) from a real resend."""

from typing import Final

from librt.strings import read_i64_be
from mypy_extensions import i64

from cedarscope.capture.packet import Packet

# A resend normally differs in its IP id or TCP timestamp. Where it need not, only time tells: TCP waits 200 ms or more.
SHORT_WINDOW: Final = 0.1
LONG_WINDOW: Final = 30.0
GENERATION: Final = 32768
MIX: Final = 0x2545F4914F6CDD1D
MASK: Final = 0x3FFFFFFFFFFFFFFF


class Copies:
    """Remembers marks of recent packets. A mark leaves out what differs along the path: TTL, checksums, link layer."""

    def __init__(self) -> None:
        self._recent: dict[int, float] = {}
        self._older: dict[int, float] = {}

    def segment(self, packet: Packet, header: int, time: float, several_views: bool) -> bool:
        """Whether this TCP segment is a copy."""
        block = packet.block
        at = packet.start
        stamped = header >= 32 and at + 32 <= packet.stop
        mark: i64 = (packet.source + 3 * packet.destination + packet.ident) & 0xFFFFFFFF
        mark = mark * MIX + read_i64_be(block, at)  # ports and sequence number
        mark = mark * MIX + read_i64_be(block, at + 8)  # acknowledgement, flags and window
        if stamped:
            mark = mark * MIX + read_i64_be(block, at + 24)  # holds the timestamp, in Linux's SYNs too
        mark = (mark * MIX + (packet.end - at)) & MASK
        return self._seen(mark, time, several_views or stamped or packet.ident > 1)

    def datagram(self, packet: Packet, time: float, several_views: bool) -> bool:
        """Whether this UDP datagram is a copy."""
        block = packet.block
        at = packet.start
        mark = hash((packet.source, packet.destination, packet.ident, block[at : at + 6], block[at + 8 : packet.stop]))
        return self._seen(mark, time, several_views or packet.ident > 1)

    def _seen(self, mark: int, time: float, distinctive: bool) -> bool:
        before = self._recent.get(mark) or self._older.get(mark)
        if before is not None and time - before < (LONG_WINDOW if distinctive else SHORT_WINDOW):
            return True
        if len(self._recent) == GENERATION:
            self._older = self._recent
            self._recent = {}
        self._recent[mark] = time
        return False
