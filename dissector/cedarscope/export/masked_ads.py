"""Masks and packs ads. They are nearly all of an export's bytes, and nearly every line has been seen before."""

from collections.abc import Callable
from typing import Final

from cedarscope.wire.classad import SECRET_MARKER, Ad, Attribute
from cedarscope.wire.primitives import pack_integer

_MAX_KNOWN: Final = 16 << 20  # bytes
_OVERHEAD: Final = 150  # bytes of memory that an entry costs besides its text
# In a decrypted ad, a line's terminator and the start of the next line's length. Two bytes of the length remain.
_BETWEEN: Final = bytes(7)
_NO_TRAILER: Final = (b"", b"")


class AdPacker:
    def __init__(self, mask: Callable[[Attribute], bytes]) -> None:
        """`mask` gives the line to write for an attribute."""
        self._mask = mask
        self._lines: dict[bytes, bytes] = {}  # the masked ones, by the plain lines
        self._prefixed_lines: dict[bytes, bytes] = {}  # the same, for lines that start with two bytes of length
        self._whole: dict[tuple[bytes, bool, bytes, bytes], bytes] = {}  # ads that cannot be taken line by line
        self._known = 0

    def pack(self, ad: Ad) -> bytes:
        """The count and the lines, with no trailer."""
        if self._known > _MAX_KNOWN:
            self._lines, self._prefixed_lines, self._whole, self._known = {}, {}, {}, 0
        if ad.start < ad.stop and (ad.my_type, ad.target_type) == _NO_TRAILER:
            if ad.prefixed:
                known, lines = self._prefixed_lines, ad.data[ad.start + 6 : ad.stop - 1].split(_BETWEEN)
            else:
                known, lines = self._lines, ad.data[ad.start : ad.stop - 1].split(b"\0")
            masked: list[bytes | None] = list(map(known.get, lines))
            if (all(masked) or self._learn(lines, masked, ad.prefixed)) and _starts_short(ad):
                return pack_integer(len(masked)) + b"".join(masked)  # type: ignore[arg-type]
        return self._pack_whole(ad)

    def _learn(self, lines: list[bytes], masked: list[bytes | None], prefixed: bool) -> bool:
        """Fills in the lines that are new. False if a piece is not a line that can be masked by itself."""
        at = -1
        for _ in range(masked.count(None)):
            at = masked.index(None, at + 1)
            piece = lines[at]
            line = piece[2:] if prefixed else piece
            # A sender can put zeros within a line, to make the rest of a secret look like a line of its own.
            if line == SECRET_MARKER or 0 in line or (prefixed and int.from_bytes(piece[:2]) != len(line) + 1):
                return False
            known = self._prefixed_lines if prefixed else self._lines
            masked[at] = known[piece] = self._mask(Attribute(line, False)) + b"\0"
            self._known += 2 * len(line) + _OVERHEAD
        return True

    def _pack_whole(self, ad: Ad) -> bytes:
        key = (ad.data[ad.start : ad.stop], ad.prefixed, ad.my_type, ad.target_type)
        packed = self._whole.get(key)
        if packed is None:
            lines = b"".join([self._mask(attribute) + b"\0" for attribute in ad.attributes()])
            packed = self._whole[key] = pack_integer(lines.count(0)) + lines
            self._known += 2 * len(packed) + _OVERHEAD
        return packed


def _starts_short(ad: Ad) -> bool:
    """Whether the first line's length fits in the two bytes that were looked at."""
    return not ad.prefixed or ad.data.startswith(_BETWEEN[:6], ad.start)
