"""Writes pcapng. dpkt's writers cannot record a cut packet's length on the wire, or mix link types."""

import struct
from collections.abc import Sequence
from typing import BinaryIO, Final

from cedarscope.capture import pcapng
from cedarscope.capture.packet import ETHERNET

SNAP_LENGTH: Final = 262144  # tcpdump's default
MAX_OPTION: Final = 0xFFFF
_PACKET: Final = struct.Struct("<7I")
_PADDING: Final = (b"", bytes(3), bytes(2), bytes(1))  # by the remainder of a length


class PcapngWriter:
    """pcapng, with times in microseconds and an interface for each link type used."""

    def __init__(self, file: BinaryIO) -> None:
        self.frames = 0
        self._file = file
        self._interfaces: dict[int, int] = {}
        self._block(pcapng.SECTION, struct.pack("<IHHq", pcapng.BYTE_ORDER_MAGIC, 1, 0, -1))

    def write(
        self, data: bytes, time: float, length: int = 0, link: int = ETHERNET, comments: Sequence[str] = ()
    ) -> None:
        """`length` is the frame's size on the wire, if `data` was cut.

        Wireshark shows each comment as `frame.comment`; one over 65,535 bytes is cut.
        """
        if link not in self._interfaces:
            self._interfaces[link] = len(self._interfaces)
            self._block(pcapng.INTERFACE, struct.pack("<H6x", link))
        self.frames += 1
        stamp, captured = round(time * 1e6), len(data)
        tail = _PADDING[captured & 3]
        if comments:
            tail += b"".join([_comment(text) for text in comments]) + bytes(4)
        size = _PACKET.size + captured + len(tail) + 4
        interface, high, low = self._interfaces[link], stamp >> 32, stamp & 0xFFFFFFFF
        header = _PACKET.pack(pcapng.ENHANCED_PACKET, size, interface, high, low, captured, max(length, captured))
        self._file.write(b"".join([header, data, tail, header[4:8]]))

    def dropped(self, count: int, time: float) -> None:
        """States that the capturing program dropped packets. Call it after the first `write`."""
        self._statistics(struct.pack("<HHQ", pcapng.ISB_IFDROP, 8, count), time)

    def remark(self, text: str, time: float) -> None:
        """Adds a comment that is on no frame. Call it after the first `write`."""
        self._statistics(_comment(text), time)

    def _statistics(self, option: bytes, time: float) -> None:
        stamp = struct.pack("<3I", 0, *divmod(round(time * 1e6), 1 << 32))
        self._block(pcapng.STATISTICS, stamp + option + bytes(4))

    def _block(self, kind: int, body: bytes) -> None:
        size = struct.pack("<I", len(body) + 12)
        self._file.write(struct.pack("<I", kind) + size + body + size)


def _padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)


def _comment(text: str) -> bytes:
    data = text.encode(errors="replace")[:MAX_OPTION].decode(errors="ignore").encode()
    return struct.pack("<HH", pcapng.COMMENT, len(data)) + _padded(data)
