"""A cursor over the packets of one input. The file formats fill it in."""

from librt.strings import read_u16_be, read_u16_le, read_u32_be, read_u32_le
from mypy_extensions import i64

from cedarscope.capture.export_notes import ExportNotes
from cedarscope.capture.source import Source


class CaptureReader:
    """Stands on one packet at a time, so that there is no object per packet and no copy of it."""

    # The current packet is `block[start:stop]`.
    start: i64 = 0
    stop: i64 = 0
    length: i64 = 0  # on the wire
    link: i64 = 0
    time: float = 0.0

    next: i64 = 0  # where in `block` the next record begins
    big_endian: bool = False
    other_frames: i64 = 0  # records passed over that Wireshark numbers as frames; the caller resets it
    view: i64 = 0  # see `PacketSink.view`
    clock_offset: float = 0.0  # what the caller adds to `time`
    damage: str = ""

    def __init__(self, source: Source, block: bytes) -> None:
        self.source = source
        self.block = block
        self.exports: list[ExportNotes] = []  # one for each section that cedarscope's `export` wrote

    def advance(self) -> bool:
        """Moves to the next packet. False if the block holds no whole one, or the input is damaged."""
        raise NotImplementedError

    def refill(self) -> bool:
        """Reads on, which may wait for a pipe. False at the end of what can be read."""
        if self.damage:
            return False
        kept = len(self.block) - self.next
        self.block = self.source.extend(self.block, self.next)
        self.next = 0
        if len(self.block) > kept:
            return True
        if self.source.error:
            self.fail(self.source.error)
        return False

    def cut_short(self) -> bool:
        """Whether the input, now at its end, stopped part-way through a record."""
        return not self.damage and (self.next < len(self.block) or self.source.cut_short)

    def dropped(self) -> int:
        """How many packets the capturing program says that it lost."""
        return 0

    def fail(self, reason: str) -> bool:
        """Declares the record at `next` damaged."""
        offset = self.source.offset - len(self.block) + self.next
        unpacked = " of the decompressed data" if self.source.compressed else ""
        self.damage = f"{self.source.name}: damaged at byte {offset}{unpacked}: {reason}"
        return False

    def u16(self, at: i64) -> i64:
        return i64(read_u16_be(self.block, at) if self.big_endian else read_u16_le(self.block, at))

    def u32(self, at: i64) -> i64:
        return i64(read_u32_be(self.block, at) if self.big_endian else read_u32_le(self.block, at))
