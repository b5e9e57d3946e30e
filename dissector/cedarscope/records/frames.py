"""Frame numbers. Where hosts' files are decoded apart, each number also says which file of which host it is in."""

from typing import Final

_FRAMES: Final = 1 << 32  # in one file, as in Wireshark
_FILES: Final = 1 << 16  # of one host


def first_frame_of(host: int, file: int) -> int:
    """The number that a file's frames count on from."""
    return (host * _FILES + file) * _FRAMES


def file_of(frame: int) -> tuple[int, int]:
    """The host and the file."""
    return divmod(frame // _FRAMES, _FILES)


def frame_in_file(frame: int) -> int:
    """The number to show."""
    return frame % _FRAMES
