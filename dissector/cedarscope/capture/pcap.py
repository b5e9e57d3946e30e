"""The classic pcap format (draft-ietf-opsawg-pcap)."""

from typing import Final

from mypy_extensions import i64

from cedarscope.capture.reader import CaptureReader
from cedarscope.capture.source import Source

FILE_HEADER: Final = 24
RECORD_HEADER: Final = 16
MAX_PACKET: Final = 1 << 20  # BIG TCP reaches 512 KiB

# Each magic number's byte order (true if big-endian) and clock ticks per second.
MAGICS: Final = {
    b"\xd4\xc3\xb2\xa1": (False, 1e6),
    b"\xa1\xb2\xc3\xd4": (True, 1e6),
    b"\x4d\x3c\xb2\xa1": (False, 1e9),
    b"\xa1\xb2\x3c\x4d": (True, 1e9),
}


class PcapReader(CaptureReader):
    def __init__(self, source: Source, block: bytes) -> None:
        super().__init__(source, block)
        self.big_endian, ticks = MAGICS[block[:4]]
        self._ticks: float = ticks
        self.link = self.u32(20) & 0xFFFF  # the upper bits describe a frame check sequence
        self.next = FILE_HEADER

    def advance(self) -> bool:
        at = self.next
        start = at + RECORD_HEADER
        available: i64 = len(self.block)
        if start > available:
            return False
        captured = self.u32(at + 8)
        length = self.u32(at + 12)
        if captured > MAX_PACKET or length == 0:
            return self.fail(f"a packet record claims {captured} captured bytes of {length}")
        stop = start + captured
        if stop > available:
            return False
        self.start = start
        self.stop = self.next = stop
        self.length = max(length, captured)  # tools that add a header may leave the old length
        self.time = float(self.u32(at)) + float(self.u32(at + 4)) / self._ticks
        return True
