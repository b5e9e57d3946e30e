"""A TCP segment's header, read once for all that look at it."""

from typing import Final

from librt.strings import read_i64_be, read_u32_be
from mypy_extensions import i64

from cedarscope.capture.packet import Packet

FIN: Final = 0x01
SYN: Final = 0x02
RST: Final = 0x04
ACK: Final = 0x10

UNSET: Final = -1


class TcpHeader:
    """That of the segment last read. One object serves a whole capture."""

    source_port: i64 = 0
    destination_port: i64 = 0
    sequence: i64 = 0
    acknowledged: i64 = 0
    flags: i64 = 0
    window: i64 = 0
    size: i64 = 0
    payload: i64 = 0  # where in the packet's block it starts
    stamp: i64 = UNSET  # the sender's clock, if the options begin as RFC 7323 suggests: two no-ops and a timestamp

    def read(self, packet: Packet) -> bool:
        """False if the capture has too little of it, or it is malformed."""
        block = packet.block
        at = packet.start
        if at + 16 > packet.stop:
            return False
        first = read_i64_be(block, at)
        second = read_i64_be(block, at + 8)
        self.source_port = first >> 48 & 0xFFFF
        self.destination_port = first >> 32 & 0xFFFF
        self.sequence = first & 0xFFFFFFFF
        self.acknowledged = second >> 32 & 0xFFFFFFFF
        self.size = (second >> 28 & 15) * 4
        self.flags = second >> 16 & 0xFF
        self.window = second & 0xFFFF
        self.payload = at + self.size
        if self.size >= 32 and at + 32 <= packet.stop and read_u32_be(block, at + 20) == 0x0101080A:
            self.stamp = i64(read_u32_be(block, at + 24))
        else:
            self.stamp = UNSET
        return self.size >= 20 and self.payload <= packet.end
