"""The pcapng format (draft-ietf-opsawg-pcapng)."""

from typing import Final

from cedarscope.capture.export_notes import MAX_NOTE_BYTES, SIGNATURE, ExportNotes
from cedarscope.capture.reader import CaptureReader
from cedarscope.capture.source import Source

MAGIC: Final = b"\x0a\x0d\x0d\x0a"
BYTE_ORDER_MAGIC: Final = 0x1A2B3C4D
MAX_BLOCK: Final = 16 << 20  # as in libpcap
LAST_TIME: Final = 4294967296.0  # the year 2106, where pcap's clock ends
MAX_INTERFACES: Final = 65536

SECTION: Final = 0x0A0D0D0A
INTERFACE: Final = 1
OBSOLETE_PACKET: Final = 2
SIMPLE_PACKET: Final = 3
STATISTICS: Final = 5
ENHANCED_PACKET: Final = 6
NUMBERED_AS_FRAMES: Final = (9, 0xBAD, 0x40000BAD)  # journal entries and custom blocks
SMALLEST: Final = {SECTION: 28, INTERFACE: 20, SIMPLE_PACKET: 16, STATISTICS: 24}

COMMENT: Final = 1
IF_TSRESOL: Final = 9
IF_TSOFFSET: Final = 14
ISB_IFDROP: Final = 5
ISB_OSDROP: Final = 7


class InterfaceBlock:
    ticks: int = 1_000_000  # per second
    time_offset: int = 0
    dropped: int = 0

    def __init__(self, link: int, snap_length: int) -> None:
        self.link = link
        self.snap_length = snap_length


class PcapngReader(CaptureReader):
    def __init__(self, source: Source, block: bytes) -> None:
        super().__init__(source, block)
        self._interfaces: list[InterfaceBlock] = []  # of the current section
        self._dropped = 0
        self._may_be_export = True  # until the section's first packet shows that it is not
        self._export: ExportNotes | None = None

    def dropped(self) -> int:
        return self._dropped

    def advance(self) -> bool:
        while self.next + 12 <= len(self.block) and not self.damage:
            at = self.next
            kind = self.u32(at)
            if kind == SECTION and self.u32(at + 8) != BYTE_ORDER_MAGIC:
                self.big_endian = not self.big_endian
                if self.u32(at + 8) != BYTE_ORDER_MAGIC:
                    return self.fail("a section header gives no byte order")
            size = self.u32(at + 4)
            if size < 12 or size & 3 or size > MAX_BLOCK:
                return self.fail(f"a block claims {size} bytes")
            if at + size > len(self.block):
                return False
            end = at + size - 4
            if self.u32(end) != size:
                return self.fail("a block's two lengths differ")
            found = self._read_block(kind, at, end)
            if not self.damage:
                self.next = at + size
            if found:
                return True
        return False

    def _read_block(self, kind: int, at: int, end: int) -> bool:
        """True if it is a packet. `end` is where its trailing length stands."""
        if kind == ENHANCED_PACKET:
            return self._packet(self.u32(at + 8), at, end)
        if kind == OBSOLETE_PACKET:
            return self._packet(self.u16(at + 8), at, end)
        if end + 4 - at < SMALLEST.get(kind, 0):
            return self.fail("a block is too short for its type")
        if kind == SIMPLE_PACKET:
            return self._simple_packet(at, end)
        if kind == SECTION:
            self._interfaces, self._may_be_export, self._export = [], True, None
        elif kind == INTERFACE:
            self._interface(at, end)
        elif kind == STATISTICS:
            self._statistics(at, end)
        elif kind in NUMBERED_AS_FRAMES:
            self.other_frames += 1
        return False

    def _packet(self, index: int, at: int, end: int) -> bool:
        start = at + 28
        if start > end or start + self.u32(at + 20) > end:
            return self.fail("a packet is longer than its block")
        if index >= len(self._interfaces):
            return self.fail("a packet names an undeclared interface")
        interface = self._interfaces[index]
        stamp = int(self.u32(at + 12)) << 32 | int(self.u32(at + 16))
        ticks = interface.ticks
        time = float(stamp // ticks + interface.time_offset) + float(stamp % ticks) / float(ticks)
        if not 0.0 <= time < LAST_TIME:
            return self.fail("a packet's time is out of range")
        self.time = time
        self.link = interface.link
        self.start = start
        self.stop = start + self.u32(at + 20)
        self.length = max(self.u32(at + 24), self.stop - start)
        if self._may_be_export:
            self._note(end)
        return True

    def _note(self, end: int) -> None:
        comments = self._comments(self.start + (self.stop - self.start + 3 & ~3), end)
        if self._export is None:
            room = self.exports[-1].room if self.exports else MAX_NOTE_BYTES
            self._may_be_export = room > 0 and bool(comments) and comments[0].startswith(SIGNATURE)
            if not self._may_be_export:
                return
            self._export = ExportNotes(room)
            self.exports.append(self._export)
        self._export.add_frame(self.link, self.block, self.start, self.stop, self.time, comments)

    def _comments(self, at: int, end: int) -> list[bytes]:
        return [value for code, value in self._all_options(at, end) if code == COMMENT]

    def _simple_packet(self, at: int, end: int) -> bool:
        """It has no time of its own, so it keeps that of the packet before."""
        if not self._interfaces:
            return self.fail("a packet names an undeclared interface")
        interface = self._interfaces[0]
        self.link = interface.link
        self.length = self.u32(at + 8)
        self.start = at + 12
        self.stop = min(end, self.start + min(self.length, interface.snap_length or MAX_BLOCK))
        return True

    def _interface(self, at: int, end: int) -> None:
        if len(self._interfaces) == MAX_INTERFACES:
            self.fail(f"more than {MAX_INTERFACES} interfaces")
            return
        interface = InterfaceBlock(self.u16(at + 8), self.u32(at + 12))
        options = self._options(at + 16, end)
        if resolution := options.get(IF_TSRESOL):
            interface.ticks = (2 if resolution[0] & 0x80 else 10) ** (resolution[0] & 0x7F)
        interface.time_offset = self._number(options, IF_TSOFFSET)
        self._interfaces.append(interface)

    def _statistics(self, at: int, end: int) -> None:
        if self._export is not None:
            for text in self._comments(at + 20, end):
                self._export.add_label(text)
        index = self.u32(at + 8)
        if index < len(self._interfaces):
            interface = self._interfaces[index]
            options = self._options(at + 20, end)
            # The counts run from the start of the capture, and a block may leave them out.
            dropped = max(interface.dropped, self._number(options, ISB_IFDROP) + self._number(options, ISB_OSDROP))
            self._dropped += dropped - interface.dropped
            interface.dropped = dropped

    def _options(self, at: int, end: int) -> dict[int, bytes]:
        return dict(self._all_options(at, end))

    def _all_options(self, at: int, end: int) -> list[tuple[int, bytes]]:
        options = []
        while at + 4 <= end and self.u16(at):
            size = self.u16(at + 2)
            options.append((self.u16(at), self.block[at + 4 : min(end, at + 4 + size)]))
            at += 4 + (size + 3 & ~3)
        return options

    def _number(self, options: dict[int, bytes], code: int) -> int:
        return int.from_bytes(options.get(code, b"")[:8], "big" if self.big_endian else "little", signed=True)
