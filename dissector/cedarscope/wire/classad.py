"""ClassAds on the wire. An ad has hundreds of attributes and most readers want five, so it stays bytes until asked."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Final

from librt.strings import read_i64_be
from mypy_extensions import i64, mypyc_attr

from cedarscope.wire.literals import integer_value, string_literal, string_value, value_of
from cedarscope.wire.primitives import Malformed, Reader, pack_integer, pack_string, text, untext
from cedarscope.wire.secrets import mask_attribute, mask_text

MAX_ATTRIBUTES: Final = 1_000_000  # HTCondor's own limit
SECRET_MARKER: Final = b"ZKM"  # precedes a private line, and is not counted
_UNTYPED: Final = (b"", b"(unknown type)")
_MAX_RECENT: Final = 20_000
_MAX_RECENT_LINE: Final = 1000
_DRIFT: Final = 96  # bytes by which two updates of one kind may differ and still be read the quick way
_MIN_LONG: Final = 40  # lines
_MAX_LONG: Final = 2000
_UNREAD: Final = object()


class Attribute:
    """One line of an ad, parsed."""

    def __init__(self, line: bytes, private: bool) -> None:
        name, _, expression = text(line).partition("=")
        self.name = mask_text(name.strip())
        self.key = self.name.lower()
        self.expression = expression.strip()
        self.masked = mask_attribute(self.name, self.expression, private)
        self.masked_line = untext(f"{self.name} = {self.masked}")
        self._value = _UNREAD

    def value(self, show_secrets: bool) -> object:
        if show_secrets and self.masked != self.expression:
            return value_of(self.expression)
        value = value_of(self.masked) if self._value is _UNREAD else self._value
        if not isinstance(value, (list, dict)):  # the caller may change those
            self._value = value
        return value


class _Needle:
    def __init__(self, name: str) -> None:
        self.text = untext(name) + b" = "
        self.offset = 0  # into the ad where it was last found


def _needle(name: str) -> _Needle:
    return _needles.get(name) or _needles.setdefault(name, _Needle(name))


_needles: Final[dict[str, _Needle]] = {}
_sizes: Final[dict[int, int]] = {}  # of the last long ad with each number of lines
_recent: Final[dict[bytes, Attribute]] = {}


@mypyc_attr(serializable=True)
class Ad:
    """One ClassAd. Names ignore case, and the last of a repeated name wins.

    `items`, `get` and `to_dict` mask secrets. `expression`, `string`, `integer` and `lines` do not.
    """

    def __init__(self, data: bytes, start: int, stop: int, prefixed: bool = False) -> None:
        self.data = data
        self.start = start
        self.stop = stop
        self.prefixed = prefixed
        # The trailer. Only senders before 8.7.3 fill it in.
        self.my_type = b""
        self.target_type = b""

    def __repr__(self) -> str:
        return f"<Ad {self.get('Name')!r}, {len(self.items())} attributes>"

    def expression(self, name: str) -> str | None:
        """An attribute's text. Quickest when `name` is spelled as HTCondor spells it."""
        if (found := self.spelled(name)) is not None:
            return found
        lowered = name.lower()
        in_trailer = lowered in ("mytype", "targettype")
        if in_trailer or untext(lowered) in self.data[self.start : self.stop].lower():
            for attribute in self.attributes():
                if attribute.key == lowered:
                    return attribute.expression
        return None

    def spelled(self, name: str) -> str | None:
        """As `expression`, for an attribute that only HTCondor itself writes and so has one spelling."""
        return self._search(_needle(name), self.start, self.stop)

    def usual(self, name: str) -> str | None:
        """As `spelled`, for an attribute that a daemon sends once in every ad, and at much the same place."""
        needle = _needle(name)
        near = self.start + needle.offset
        found = self._search(needle, max(self.start, near - _DRIFT), min(self.stop, near + _DRIFT))
        return self._search(needle, self.start, self.stop) if found is None else found

    def _search(self, needle: _Needle, start: int, stop: int) -> str | None:
        data = self.data
        while (at := data.rfind(needle.text, start, stop)) >= 0:
            if self._starts_line(at):
                needle.offset = at - self.start
                end = at + read_i64_be(data, at - 8) - 1 if self.prefixed else data.find(0, at)
                return text(data[at + len(needle.text) : end])
            stop = at
        return None

    def _starts_line(self, at: int) -> bool:
        if not self.prefixed:
            return at == self.start or not self.data[at - 1]
        # Text has no zeros, so only a length prefix reads as a small number that ends at a terminator.
        length = read_i64_be(self.data, at - 8)
        return 0 < length <= self.stop - at and self.data.find(0, at) == at + length - 1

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
        return value_of(mask_attribute(name, self.expression(name) or "undefined"))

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

    def attributes(self) -> list[Attribute]:
        found: dict[str, Attribute] = {}
        private = False
        for line in self.lines():
            if line == SECRET_MARKER:
                private = True
                continue
            attribute = Attribute(line, True) if private else _parsed(line)
            found[attribute.key] = attribute
            private = False
        for name, trailer in ((b"MyType", self.my_type), (b"TargetType", self.target_type)):
            if trailer not in _UNTYPED:
                attribute = _parsed(name + b" = " + untext(string_literal(text(trailer))))
                found.setdefault(attribute.key, attribute)
        return list(found.values())

    def items(self, show_secrets: bool = False) -> list[tuple[str, str]]:
        """Each attribute's name and expression."""
        return [(found.name, found.expression if show_secrets else found.masked) for found in self.attributes()]

    def to_dict(self, show_secrets: bool = False) -> dict[str, object]:
        """The ad as `condor_status -json` prints it."""
        return {found.name: found.value(show_secrets) for found in self.attributes()}

    def masked(self) -> "Ad":
        """A copy that is safe to share."""
        return ad_from_lines([found.masked_line for found in self.attributes()])


def _parsed(line: bytes) -> Attribute:
    # Most lines recur in every update of every slot.
    attribute = _recent.get(line)
    if attribute is None:
        attribute = Attribute(line, False)
        if len(line) <= _MAX_RECENT_LINE:
            if len(_recent) >= _MAX_RECENT:
                _recent.clear()
            _recent[line] = attribute
    return attribute


def ad_from_lines(lines: Iterable[bytes]) -> Ad:
    data = b"".join([line + b"\0" for line in lines])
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
    if trailer:
        ad.my_type = reader.string() or b""
        ad.target_type = reader.string() or b""
    return ad


def pack_ad(ad: Ad, prefixed: bool = False, trailer: bool = True) -> bytes:
    lines = ad.lines()
    strings = [*lines, ad.my_type, ad.target_type] if trailer else lines
    count = len(lines) - lines.count(SECRET_MARKER)
    return pack_integer(count) + b"".join([pack_string(string, prefixed) for string in strings])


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
    if reader.unlock is None and (size := _sizes.get(count)):
        # Look for the empty trailer where the last such ad had it: counting is thrice as fast as walking.
        stop = data.find(b"\0\0\0", start + max(0, size - _DRIFT), start + size + _DRIFT) + 1
        if stop and data.count(0, start, stop) == count:
            return stop
    match = _plain_lines(count, reader.unlock is None).match(data, start)
    stop = match.end() if match else -1
    if _MIN_LONG <= count <= _MAX_LONG:
        _sizes[count] = max(0, stop - start)
    return stop


@lru_cache(maxsize=1024)
def _plain_lines(count: int, plain_secrets: bool) -> re.Pattern[bytes]:
    line = rb"[^\0]{4,}+\0"
    return re.compile(rb"(?:%s%s){%d}+" % (line, b"|ZKM\\0" + line if plain_secrets else b"", count))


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
