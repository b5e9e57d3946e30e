"""Masks and packs ads. They are nearly all of an export's bytes, and nearly every line has been seen before."""

from collections.abc import Callable
from typing import Final

from stringzilla import count as count_of

from cedarscope.wire.classad import SECRET_MARKER, Ad, Attribute
from cedarscope.wire.primitives import pack_integer

_MAX_KNOWN: Final = 16 << 20  # bytes
_OVERHEAD: Final = 150  # bytes of memory that an entry costs besides its text
# In a decrypted ad, a line's terminator and the start of the next line's length. Two bytes of the length remain.
_BETWEEN: Final = bytes(7)
_NO_TRAILER: Final = (b"", b"")
_MIN_RUN: Final = 4  # lines, on average; with shorter runs a template saves no time
_MAX_USES: Final = 200  # of a template; then it is learned again, since a line that once changed may now stand still


class AdPacker:
    def __init__(self, mask: Callable[[Attribute], bytes]) -> None:
        """`mask` gives the line to write for an attribute."""
        self._mask = mask
        self._forget()

    def _forget(self) -> None:
        self._plain = _Lines(self._mask, False)
        self._prefixed = _Lines(self._mask, True)
        self._whole: dict[tuple[bytes, bool, bytes, bytes], bytes] = {}  # ads that cannot be taken line by line
        self._size = 0

    def pack(self, ad: Ad) -> bytes:
        """The count and the lines, with no trailer."""
        if self._size + self._plain.size + self._prefixed.size > _MAX_KNOWN:
            self._forget()
        packed = None
        if ad.start < ad.stop and (ad.my_type, ad.target_type) == _NO_TRAILER:
            if not ad.prefixed:
                packed = self._plain.pack(ad.data[ad.start : ad.stop])
            elif ad.data.startswith(_BETWEEN[1:], ad.start):
                packed = self._prefixed.pack(ad.data[ad.start + len(_BETWEEN) - 1 : ad.stop] + _BETWEEN[1:])
        return packed or self._pack_whole(ad)

    def _pack_whole(self, ad: Ad) -> bytes:
        key = (ad.data[ad.start : ad.stop], ad.prefixed, ad.my_type, ad.target_type)
        packed = self._whole.get(key)
        if packed is None:
            lines = b"".join([self._mask(attribute) + b"\0" for attribute in ad.attributes()])
            packed = self._whole[key] = pack_integer(lines.count(0)) + lines
            self._size += len(key[0]) + len(packed) + _OVERHEAD
        return packed


class _Template:
    """What ads with one number of lines have had in common, as a slot's updates have."""

    def __init__(self, lines: list[bytes], masked: list[bytes], size: int) -> None:
        self.size = size  # in memory
        self.count = pack_integer(len(lines))
        self.runs: list[tuple[bytes, bytes]] = []  # as sent and as masked; one line that varies lies between each two
        self.is_useless = False
        self.uses = 0
        self._lines = lines
        self._masked = masked
        self._varying: set[int] = set()

    def allow(self, lines: list[bytes], separator: bytes) -> None:
        """Lets those lines vary in which another ad differs."""
        if len(lines) != len(self._lines):
            return
        self._varying.update([at for at, line in enumerate(lines) if line != self._lines[at]])
        self.is_useless = _MIN_RUN * len(self._varying) > len(lines)
        self.runs, start = [], 0
        for stop in [] if self.is_useless else [*sorted(self._varying), len(lines)]:
            self.runs.append((separator.join([*self._lines[start:stop], b""]), b"".join(self._masked[start:stop])))
            start = stop + 1


class _Lines:
    """For ads of one encoding. In a decrypted ad, each line here starts with the last two bytes of its length."""

    def __init__(self, mask: Callable[[Attribute], bytes], prefixed: bool) -> None:
        self.size = 0  # in memory
        self._mask = mask
        self._prefixed = prefixed
        self._separator = _BETWEEN if prefixed else b"\0"
        self._masked: dict[bytes, bytes] = {}
        self._templates: dict[int, _Template] = {}  # by the number of zeros, which is quick to count

    def pack(self, body: bytes) -> bytes | None:
        """A separator follows each line of `body`. None if some line cannot be masked by itself."""
        zeros: int = count_of(body, b"\0")
        template = self._templates.get(zeros)
        if template is not None and template.uses < _MAX_USES:
            template.uses += 1
            if template.runs and (packed := self._fill(template, body)):
                return packed
        lines = body.split(self._separator)
        if lines.pop():
            return None
        masked = []
        for line in lines:
            found = self._masked.get(line) or self._learn(line)
            if found is None:
                return None
            masked.append(found)
        if template is None or template.uses == _MAX_USES:
            new = self._templates[zeros] = _Template(lines, masked, 4 * len(body) + _OVERHEAD * len(lines))
            self.size += new.size - (template.size if template else 0)
        elif not template.is_useless:
            template.allow(lines, self._separator)
        return pack_integer(len(masked)) + b"".join(masked)

    def _fill(self, template: _Template, body: bytes) -> bytes | None:
        parts, at = [template.count], 0
        for sent, masked in template.runs:
            if len(parts) > 1:
                end = body.find(self._separator, at)
                line = body[at:end]
                found = None if end < 0 else self._masked.get(line) or self._learn(line)
                if found is None:
                    return None
                parts.append(found)
                at = end + len(self._separator)
            if not body.startswith(sent, at):
                return None
            parts.append(masked)
            at += len(sent)
        return b"".join(parts) if at == len(body) else None

    def _learn(self, piece: bytes) -> bytes | None:
        line = piece[2:] if self._prefixed else piece
        # A sender can put zeros within a line, to make the rest of a secret look like a line of its own.
        if line == SECRET_MARKER or 0 in line or (self._prefixed and int.from_bytes(piece[:2]) != len(line) + 1):
            return None
        masked = self._masked[piece] = self._mask(Attribute(line, False)) + b"\0"
        self.size += 2 * len(line) + _OVERHEAD
        return masked
