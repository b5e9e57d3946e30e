"""A capture that is handed over in pieces as it is made, so that the caller never waits inside the reader."""

from cedarscope.capture import pcap
from cedarscope.capture.inputs import reader_for
from cedarscope.capture.merge import NEVER, Capture
from cedarscope.capture.reader import CaptureReader
from cedarscope.capture.sink import PacketSink
from cedarscope.capture.source import Source


class _Pieces(Source):
    """Has no file: it gives the reader whatever was last put in `piece`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.offset = 0
        self.cut_short = False
        self.error = ""
        self.compressed = False
        self.piece = b""

    def extend(self, block: bytes, start: int) -> bytes:
        piece, self.piece = self.piece, b""
        self.offset += len(piece)
        return block[start:] + piece

    def close(self) -> None:
        pass


class ArrivingCapture(Capture):
    """One pcap or pcapng stream, cut anywhere."""

    def __init__(self, name: str) -> None:
        super().__init__([])
        self._pieces = _Pieces(name)
        self._head = b""
        self._reader: CaptureReader | None = None
        self._stated_drops = 0

    def push(self, piece: bytes, sink: PacketSink) -> None:
        """Pours the packets that `piece` completes. Raises `NotACapture` if the stream starts as something else."""
        self._pieces.piece = piece
        reader = self._reader
        if reader is not None:
            reader.refill()
        else:
            self._head = self._pieces.extend(self._head, 0)
            if len(self._head) < pcap.FILE_HEADER:
                return
            reader = self._reader = reader_for(self._pieces, self._head)
            self.exports = reader.exports
        if not reader.damage and reader.advance():
            self._pour(reader, sink, NEVER)
        self.duplicates = sink.duplicates
        self.dropped += reader.dropped() - self._stated_drops
        self._stated_drops = reader.dropped()
        self.damage = reader.damage

    def in_mid_packet(self) -> bool:
        return self._reader is not None and self._reader.cut_short()

    def end(self, error: str, cut_short: bool) -> None:
        """The stream is over. The arguments are as a `Source` has them."""
        self._pieces.error = error
        self._pieces.cut_short = cut_short
        reader = self._reader or reader_for(self._pieces, self._head)
        reader.refill()
        self.cut_short = reader.cut_short()
        self.damage = reader.damage
