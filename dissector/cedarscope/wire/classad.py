"""ClassAds on the wire. An ad has hundreds of attributes and most readers want five, so it stays bytes until asked.

Most of a run goes into searching those bytes, which StringZilla does several times as fast as `bytes` does.
"""

from collections.abc import Iterable
from typing import Final

import stringzilla
from librt.strings import read_i64_be
from mypy_extensions import i64

from cedarscope.wire.literals import integer_value, string_literal, string_value, value_of
from cedarscope.wire.primitives import Malformed, Reader, find, pack_integer, pack_string, text, untext
from cedarscope.wire.secrets import mask_attribute, mask_text

MAX_ATTRIBUTES: Final = 1_000_000  # HTCondor's own limit
SECRET_MARKER: Final = b"ZKM"  # precedes a private line, and is not counted
_MARKER_LINE: Final = b"\0ZKM\0"
_UNTYPED: Final = (b"", b"(unknown type)")
_MAX_KNOWN: Final = 20_000  # lines
_MAX_KNOWN_LINE: Final = 1000  # bytes
_SHORT: Final = 256  # eight bytes that end in a line's text, and start in its prefix, make a larger number
_FEW_LINES: Final = 8
_SPACE: Final = 0x20
_EQUALS: Final = 0x3D
_UNREAD: Final = object()
_ONE_FOR_ZERO: Final = b"\1" + bytes(255)
_LOWER_CASE: Final = bytes(range(256)).lower()
_rfind: Final = stringzilla.rfind
_count: Final = stringzilla.count
_translate: Final = stringzilla.translate
_bytesum: Final = stringzilla.bytesum


class Attribute:
    """One line of an ad, parsed."""

    def __init__(self, line: bytes, private: bool) -> None:
        name, _, expression = text(line).partition("=")
        name = name.strip()
        self.name = name if name.isidentifier() else mask_text(name)
        self.key = self.name.lower()
        self.private = private
        self.expression = expression.strip()
        self.masked = mask_attribute(self.name, self.expression, private)
        self.masked_line = untext(f"{self.name} = {self.masked}")
        self.has_secret = private or self.masked != self.expression or self.name != name
        self._value = _UNREAD

    def value(self, show_secrets: bool) -> object:
        if show_secrets and self.has_secret:
            return value_of(self.expression)
        value = value_of(self.masked) if self._value is _UNREAD else self._value
        if not isinstance(value, (list, dict)):  # the caller may change those
            self._value = value
        return value


# Most lines recur in every update of every slot, so the ads of one capture share those that they have parsed.
# A line with a secret is never among them.
KnownLines = dict[bytes, Attribute]


class Ad:
    """One ClassAd. Names ignore case, and the last of a repeated name wins.

    `items`, `get` and `to_dict` mask secrets. `expression`, `string`, `integer` and `lines` do not.
    """

    def __init__(self, data: bytes, start: int, stop: int, prefixed: bool = False) -> None:
        self.data = data
        self.start = start
        self.stop = stop
        self.prefixed = prefixed
        self.declared = 0  # its sender's count of attributes, which hints at its kind; 0 if it was not read
        # The trailer. Only senders before 8.7.3 fill it in.
        self.my_type = b""
        self.target_type = b""
        self.known_lines: KnownLines | None = None
        self._lowered = b""  # made when a name is first missed

    def __reduce__(self) -> tuple[object, tuple[bytes, bool, bytes, bytes]]:
        """A pickle has neither the rest of the ad's message nor the lines of other ads."""
        return _unpickled, (self.data[self.start : self.stop], self.prefixed, self.my_type, self.target_type)

    def __repr__(self) -> str:
        return f"<Ad {self.get('Name')!r}, {len(self.items())} attributes>"

    def expression(self, name: str) -> str | None:
        """An attribute's text. Quickest when `name` is spelled as HTCondor spells it."""
        if name.isascii() and (found := self.spelled(name)) is not None:
            return found
        lowered = name.lower()
        if lowered in ("mytype", "targettype") or self._may_have(untext(lowered)):
            attribute = self._by_key().get(lowered)
            return None if attribute is None else attribute.expression
        return None

    def _may_have(self, lowered: bytes) -> bool:
        """Whether a line may start with this name in another spelling. Mere mentions in expressions are many."""
        data = self._lowered = self._lowered or _translate(self.data, _LOWER_CASE, False, self.start, self.stop)
        at: int = find(data, lowered)
        while at >= 0:
            stop = at + len(lowered)
            is_whole_name = stop < len(data) and (data[stop] <= _SPACE or data[stop] == _EQUALS)
            if is_whole_name and (at == 0 or data[at - 1] <= _SPACE or self._starts_line(self.start + at)):
                return True
            at = find(data, lowered, at + 1)
        return False

    def spelled(self, name: str) -> str | None:
        """As `expression`, for an attribute that only HTCondor itself writes and so has one spelling."""
        data, needle, stop = self.data, name.encode() + b" = ", self.stop
        while True:
            at: int = _rfind(data, needle, self.start, stop)
            if at < 0:
                return None
            if self._starts_line(at):
                end: int = at + read_i64_be(data, at - 8) - 1 if self.prefixed else find(data, b"\0", at)
                return text(data[at + len(needle) : end])
            stop = at

    def _starts_line(self, at: int) -> bool:
        if not self.prefixed:
            return at == self.start or not self.data[at - 1]
        # Text has no zeros, so only a length prefix reads as a small number that ends at a terminator.
        length = read_i64_be(self.data, at - 8)
        if not 0 < length <= self.stop - at or self.data[at + length - 1]:
            return False
        return length < _SHORT or int(find(self.data, b"\0", at)) == at + length - 1

    def spelled_string(self, name: str) -> str:
        return string_value(self.spelled(name) or "") or ""

    def string(self, name: str) -> str:
        """A string attribute's value, or nothing."""
        return string_value(self.expression(name) or "") or ""

    def integer(self, name: str) -> int | None:
        return integer_value(self.expression(name) or "")

    def boolean(self, name: str) -> bool | None:
        value = value_of(self.expression(name) or "undefined")
        return bool(value) if isinstance(value, int) else None

    def get(self, name: str) -> object:
        """An attribute's value as in `to_dict`, or None."""
        if find(self.data, SECRET_MARKER, self.start, self.stop) < 0:
            return value_of(mask_attribute(name, self.expression(name) or "undefined"))
        found = self._by_key().get(name.lower())
        return None if found is None else found.value(False)

    def lines(self) -> list[bytes]:
        """Each `Name = expression` as sent, with the markers before private ones."""
        if not self.prefixed:
            return self.data[self.start : self.stop].split(b"\0")[:-1]
        lines = []
        at = self.start
        while at < self.stop:
            end = at + 8 + read_i64_be(self.data, at)
            lines.append(self.data[at + 8 : end - 1])
            at = end
        return lines

    def end_of_attribute(self, at: int) -> int:
        """Where the line that starts at `at` ends, or if that is a marker, the private line that follows."""
        data, is_marker = self.data, True
        while is_marker and at < self.stop:
            start = at + 8 if self.prefixed else at
            at = start + read_i64_be(data, at) if self.prefixed else int(find(data, b"\0", at)) + 1
            is_marker = at - start == len(SECRET_MARKER) + 1 and data[start : at - 1] == SECRET_MARKER
        return at

    def attributes(self) -> list[Attribute]:
        return list(self._by_key().values())

    def _by_key(self) -> dict[str, Attribute]:
        known: KnownLines = {} if self.known_lines is None else self.known_lines
        found: dict[str, Attribute] = {}
        private = False
        for line in self.lines():
            attribute = None if private else known.get(line)
            if attribute is None:
                if line == SECRET_MARKER:
                    private = True
                    continue
                attribute, private = _parse(line, private, known), False
            found[attribute.key] = attribute
        for attribute in self.trailer():
            found.setdefault(attribute.key, attribute)
        return found

    def trailer(self) -> list[Attribute]:
        """The attributes that the trailer stands for, unless the ad has lines of the same names."""
        types = [(b"MyType = ", self.my_type), (b"TargetType = ", self.target_type)]
        return [
            Attribute(start + untext(string_literal(text(name))), False)
            for start, name in types
            if name not in _UNTYPED
        ]

    def items(self, show_secrets: bool = False) -> list[tuple[str, str]]:
        """Each attribute's name and expression."""
        return [(found.name, found.expression if show_secrets else found.masked) for found in self.attributes()]

    def to_dict(self, show_secrets: bool = False) -> dict[str, object]:
        """The ad as `condor_status -json` prints it."""
        return {found.name: found.value(show_secrets) for found in self.attributes()}

    def masked(self) -> "Ad":
        """A copy that is safe to share."""
        ad = ad_from_lines([found.masked_line for found in self.attributes()])
        ad.known_lines = self.known_lines
        return ad


def _parse(line: bytes, private: bool, known: KnownLines) -> Attribute:
    attribute = Attribute(line, private)
    if not attribute.has_secret and len(line) <= _MAX_KNOWN_LINE:
        if len(known) >= _MAX_KNOWN:
            known.clear()
        known[line] = attribute
    return attribute


def _unpickled(data: bytes, prefixed: bool, my_type: bytes, target_type: bytes) -> Ad:
    ad = Ad(data, 0, len(data), prefixed)
    ad.my_type, ad.target_type = my_type, target_type
    return ad


def ad_from_lines(lines: Iterable[bytes]) -> Ad:
    data = b"\0".join([*lines, b""])
    return Ad(data, 0, len(data))


def ad_from_items(items: Iterable[tuple[str, str]]) -> Ad:
    return ad_from_lines([untext(f"{name} = {expression}") for name, expression in items])


def read_ad(reader: Reader, trailer: bool = True) -> Ad:
    count = reader.integer()
    if count < 0 or count > reader.remaining():
        raise Malformed
    if count > MAX_ATTRIBUTES:
        reader.too_many_attributes = True
        raise Malformed
    start = reader.position
    stop = _skip_prefixed(reader.data, start, count) if reader.prefixed else _skip_plain(reader, count)
    if stop >= 0:
        ad = Ad(reader.data, start, stop, reader.prefixed)
        reader.position = stop
    else:
        ad = ad_from_lines(_read_lines(reader, count))
    ad.known_lines = reader.known_lines
    ad.declared = count
    if trailer:
        ad.my_type = reader.string() or b""
        ad.target_type = reader.string() or b""
    return ad


def pack_ad(ad: Ad, prefixed: bool = False, trailer: bool = True) -> bytes:
    lines = ad.lines()
    strings = [*lines, ad.my_type, ad.target_type] if trailer else lines
    return pack_integer(len(lines) - lines.count(SECRET_MARKER)) + pack_lines(strings, prefixed)


def pack_lines(lines: list[bytes], prefixed: bool) -> bytes:
    return b"".join([pack_string(line, True) for line in lines]) if prefixed else b"\0".join([*lines, b""])


def _skip_prefixed(data: bytes, start: i64, count: i64) -> int:
    at, size = start, i64(len(data))
    while count:
        if at + 8 > size:
            raise Malformed
        length = read_i64_be(data, at)
        if length < 4 or length > size - at - 8 or data[at + 7 + length]:
            raise Malformed
        if length != 4 or data[at + 8 : at + 11] != SECRET_MARKER:
            count -= 1
        at += 8 + length
    return at


def _skip_plain(reader: Reader, count: int) -> int:
    """Where the lines end, or -1 if a secret that may be encrypted, or too short a line, needs a closer look."""
    data, start = reader.data, reader.position
    # Since 8.7.3 the trailer is empty, and counting the terminators before it is quicker than walking the lines.
    stop: int = find(data, b"\0\0", start) + 1 if count > _FEW_LINES else 0
    surplus = _count_terminators(data, start, stop) - count if stop > 0 else -1
    if surplus == 0 and (reader.unlock is None or find(data, SECRET_MARKER, start, stop) < 0):
        return stop
    # Markers are not in `count`. The last string cannot be one, since a marker has a line after it.
    if surplus > 0 and reader.unlock is None and surplus == _count(data, _MARKER_LINE, start, stop - 1):
        return stop
    at = start
    for _ in range(count):
        end: int = find(data, b"\0", at)
        if end - at == len(SECRET_MARKER) and reader.unlock is None and data[at:end] == SECRET_MARKER:
            at = end + 1
            end = find(data, b"\0", at)
        if end - at <= len(SECRET_MARKER):
            return -1
        at = end + 1
    return at


def _count_terminators(data: bytes, start: int, stop: int) -> int:
    """These two passes take a seventh of the time of any `count`, which stops at each byte that it finds."""
    return int(_bytesum(_translate(data, _ONE_FOR_ZERO, False, start, stop)))


def _read_lines(reader: Reader, count: int) -> list[bytes]:
    lines = []
    for _ in range(count):
        line = reader.string()
        if line == SECRET_MARKER:
            lines.append(SECRET_MARKER)
            line = reader.secret()
        if line is None or b"=" not in line:
            raise Malformed
        lines.append(line)
    return lines
