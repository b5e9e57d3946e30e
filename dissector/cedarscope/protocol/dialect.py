"""Tells the transfer dialects from before 6.9.5 apart, by looking ahead in the sender's bytes."""

from typing import Final

from cedarscope.protocol.expectations import Dialogue, peek
from cedarscope.protocol.exported import OMITTED
from cedarscope.protocol.messages import FILE_SIZE
from cedarscope.wire.primitives import pack_integer

_NUMBER_HEADER: Final = b"\x01\0\0\0\x08"  # starts a message of one integer
_PAIR_HEADER: Final = b"\x01\0\0\0\x10"
_NUMBER_SIZE: Final = 13
_OLD_ITEMS: Final = tuple([_NUMBER_HEADER + pack_integer(item) for item in (0, 1, 2, 3)])
_OWNER_READS: Final = 0o400


def number_is_next(sender: int) -> Dialogue[bool]:
    ahead = yield from _ahead(sender, len(_NUMBER_HEADER))
    return ahead == _NUMBER_HEADER


def item_is_next(sender: int) -> Dialogue[bool]:
    """A hole counts as one, since an empty file is far more common than one of 666 bytes."""
    ahead = yield from _ahead(sender, _NUMBER_SIZE)
    return not ahead or ahead in _OLD_ITEMS


def is_mode(sender: int, value: int) -> Dialogue[bool]:
    """Whether the small number after a name is a mode, with a size message next, or is itself the size."""
    header = yield from _ahead(sender, len(_NUMBER_HEADER))
    if header == _PAIR_HEADER:  # in an export, the size has a chunk size after it
        ahead = yield from _ahead(sender, _NUMBER_SIZE + 8)
        return ahead[_NUMBER_SIZE:] == pack_integer(OMITTED)
    if header != _NUMBER_HEADER:
        return not header and value >= _OWNER_READS  # with a hole here, all that is left is the number's look
    # A file's data can start like a size message, so see which reading arrives at another message.
    ahead = yield from _ahead(sender, value + _NUMBER_SIZE)
    size = int.from_bytes(ahead[len(_NUMBER_HEADER) : _NUMBER_SIZE])
    fits_as_mode = size < value and ahead.startswith(_NUMBER_HEADER, _NUMBER_SIZE + size)
    return fits_as_mode or ahead[value:] not in _OLD_ITEMS


def _ahead(sender: int, size: int) -> Dialogue[bytes]:
    """Fewer bytes if a hole or the close comes first."""
    return bytes((yield peek(sender, FILE_SIZE, size)).fields["bytes"])
