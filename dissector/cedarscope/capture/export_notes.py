"""What one of cedarscope's own exports holds besides traffic. It is collected here, and checked by whoever uses it."""

from typing import Final, NamedTuple

from mypy_extensions import mypyc_attr

LABEL: Final = bytes(12) + b"\x88\xb5"  # starts a frame of no conversation; IEEE 802's EtherType is for local use
TITLE: Final = LABEL + b"CedarscopeExport = "
MAX_NOTE_BYTES: Final = 64 << 20  # of one file
NOTE_OVERHEAD: Final = 200  # bytes of memory that each costs besides its text
_HEADERS: Final = 54  # Ethernet's and IPv6's


class Comment(NamedTuple):
    text: bytes
    frame: int
    time: float
    headers: bytes  # the start of its frame


@mypyc_attr(serializable=True)
class ExportNotes:
    """Of one pcapng section."""

    frames: int = 0
    is_cut: bool = False  # there were more than the limit allows

    def __init__(self, room: int) -> None:
        self.room = room  # in bytes
        self.comments: list[Comment] = []
        self.labels: list[bytes] = []

    def add(self, block: bytes, start: int, stop: int, time: float, comments: list[bytes]) -> None:
        """Call for each frame, which is `block[start:stop]`."""
        self.frames += 1
        if block.startswith(LABEL, start, stop) and self._fits(stop - start):
            self.labels.append(block[start + len(LABEL) : stop])
        for text in comments:
            if self._fits(len(text)):
                self.comments.append(Comment(text, self.frames, time, block[start : min(stop, start + _HEADERS)]))

    def _fits(self, size: int) -> bool:
        self.room -= size + NOTE_OVERHEAD
        self.is_cut = self.room < 0
        return not self.is_cut
