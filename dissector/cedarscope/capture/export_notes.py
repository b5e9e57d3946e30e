"""What one of cedarscope's own exports holds besides traffic. It is collected here, and checked by whoever uses it."""

from typing import Final, NamedTuple

from mypy_extensions import mypyc_attr

# An export's first frame has a comment that starts so. No host on a captured network can forge a comment.
SIGNATURE: Final = b"Written by cedarscope "
MAX_NOTE_BYTES: Final = 64 << 20  # of one file
NOTE_OVERHEAD: Final = 200  # bytes of memory that each costs besides its text
_HEADERS: Final = 64  # enough for a link layer's and IPv6's


class Comment(NamedTuple):
    text: bytes
    frame: int
    time: float
    link: int
    headers: bytes  # the start of its frame


@mypyc_attr(serializable=True)
class ExportNotes:
    """Of one pcapng section."""

    frames: int = 0
    is_cut: bool = False  # there were more than the limit allows

    def __init__(self, room: int) -> None:
        self.room = room  # in bytes
        self.comments: list[Comment] = []
        self.labels: list[bytes] = []  # the comments of statistics blocks

    def add_frame(self, link: int, block: bytes, start: int, stop: int, time: float, comments: list[bytes]) -> None:
        """The frame is `block[start:stop]`."""
        self.frames += 1
        for text in comments:
            if self._fits(text):
                self.comments.append(Comment(text, self.frames, time, link, block[start : min(stop, start + _HEADERS)]))

    def add_label(self, text: bytes) -> None:
        if self._fits(text):
            self.labels.append(text)

    def _fits(self, text: bytes) -> bool:
        self.room -= len(text) + NOTE_OVERHEAD
        self.is_cut = self.room < 0
        return not self.is_cut
