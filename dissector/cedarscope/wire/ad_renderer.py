"""Renders whole ads, which are nearly all the bytes of a listing or an export.

Ads of one kind differ in few of their lines. So each line is parsed, masked and rendered once, and a stretch of lines
that has not varied is recognised with one comparison. Only equal bytes are ever given the same text.
"""

from collections.abc import Callable
from typing import Final, Generic, TypeVar

from cedarscope.wire.classad import Ad, Attribute

MAX_KNOWN: Final = 16 << 20  # bytes
_OVERHEAD: Final = 300  # bytes of memory that a line costs besides its text
_MAX_USES: Final = 200  # of a template; then it is learned again, since a line that once varied may now stand still

Text = TypeVar("Text", bound=str | bytes)


class _Line(Generic[Text]):
    """One attribute, as it was sent and as it is rendered."""

    def __init__(self, sent: bytes, attribute: Attribute, text: Text) -> None:
        self.sent = sent
        self.key = attribute.key
        self.private = attribute.private
        self.text = text
        # A line that came with a length may hold zero bytes, and each ends a line in a masked ad.
        self.count = 1 + attribute.masked_line.count(b"\0")

    def can_replace(self, other: "_Line[Text]") -> bool:
        return self.key == other.key and self.count == other.count


class _Stretch(Generic[Text]):
    """Lines that have not varied, and the latest form of the line after them, which has."""

    def __init__(self, sent: bytes, text: Text, varying: _Line[Text] | None) -> None:
        self.sent = sent
        self.text = text
        self.varying = varying


class _Template(Generic[Text]):
    """What the ads with the same names in the same order have had in common, as the updates of slots do."""

    def __init__(self, lines: list[_Line[Text]], size: int) -> None:
        self.lines = lines
        self.size = size  # in memory
        self.count = sum([line.count for line in lines])
        self.uses = 0
        self.stretches: list[_Stretch[Text]] = []  # none until a second ad has had these names
        self._varies = [False] * len(lines)

    def fits(self, lines: list[_Line[Text]]) -> bool:
        return len(lines) == len(self.lines) and all(line.can_replace(self.lines[at]) for at, line in enumerate(lines))

    def allow(self, lines: list[_Line[Text]], join: Callable[[list[Text]], Text]) -> None:
        """Lets those lines vary in which an ad that fits differs."""
        self.stretches = []
        steady: list[_Line[Text]] = []
        for at, line in enumerate(lines):
            if self._varies[at] or line is not self.lines[at]:
                self._varies[at] = True
                self._add_stretch(steady, line, join)
                steady = []
            else:
                steady.append(line)
        self._add_stretch(steady, None, join)

    def _add_stretch(
        self, steady: list[_Line[Text]], varying: _Line[Text] | None, join: Callable[[list[Text]], Text]
    ) -> None:
        sent, text = b"".join([line.sent for line in steady]), join([line.text for line in steady])
        self.stretches.append(_Stretch(sent, text, varying))


class _Known(Generic[Text]):
    """For the ads of one encoding. The same bytes would mean something else in the other."""

    def __init__(self) -> None:
        self.lines: dict[bytes, _Line[Text]] = {}  # as sent
        self.templates: dict[str, _Template[Text]] = {}  # by their ads' counts and first names


class AdRenderer(Generic[Text]):
    """It remembers lines as they were sent, secrets included, so it must not be handed on with what it renders."""

    def __init__(
        self, render: Callable[[Attribute], Text], join: Callable[[list[Text]], Text], keeps_repeats: bool = False
    ) -> None:
        """With `keeps_repeats`, an ad with no private line and no trailer keeps every line of a repeated name."""
        self.size = 0  # in memory
        self._render = render
        self._join = join
        self._keeps_repeats = keeps_repeats
        self._plain: _Known[Text] = _Known()
        self._prefixed: _Known[Text] = _Known()

    def add(self, ad: Ad, parts: list[Text]) -> int:
        """Adds the text of `ad.attributes()` to `parts`, and returns how many lines those make once masked."""
        if self.size > MAX_KNOWN:
            self._plain, self._prefixed, self.size = _Known(), _Known(), 0
        first = self._line(ad, ad.start)
        if first is None or ad.my_type or ad.target_type:
            trailer = [_Line(b"", attribute, self._render(attribute)) for attribute in ad.trailer()]
            return _add_lines(_distinct(self._lines(ad), trailer), parts)
        templates, kind = self._known(ad).templates, f"{ad.declared} {first.key}"
        template = templates.get(kind)
        if template is not None and template.uses < _MAX_USES and self._fill(template, ad, parts):
            template.uses += 1
            return template.count
        lines = self._lines(ad)
        if template is not None and template.uses < _MAX_USES and template.fits(lines):
            template.allow(lines, self._join)
        elif len({line.key for line in lines}) == len(lines):
            new = templates[kind] = _Template(lines, _OVERHEAD * (len(lines) + 1) + 2 * (ad.stop - ad.start))
            self.size += new.size - (0 if template is None else template.size)
        elif not self._keeps_repeats or any(line.private for line in lines):
            lines = _distinct(lines, [])
        return _add_lines(lines, parts)

    def _fill(self, template: _Template[Text], ad: Ad, parts: list[Text]) -> bool:
        """Adds nothing unless the whole ad is the template's."""
        at, before = ad.start, len(parts)
        for stretch in template.stretches:
            if stretch.sent:
                if not _is_at(ad, at, stretch.sent):
                    break
                parts.append(stretch.text)
                at += len(stretch.sent)
            line = stretch.varying
            if line is None:
                if at == ad.stop:
                    return True
                break
            if not _is_at(ad, at, line.sent):
                other = self._line(ad, at)
                if other is None or not other.can_replace(line):
                    break
                line = stretch.varying = other
            parts.append(line.text)
            at += len(line.sent)
        del parts[before:]
        return False

    def _lines(self, ad: Ad) -> list[_Line[Text]]:
        lines, at = [], ad.start
        while (line := self._line(ad, at)) is not None:
            lines.append(line)
            at += len(line.sent)
        return lines

    def _line(self, ad: Ad, at: int) -> _Line[Text] | None:
        """The line that starts there, or None at the end."""
        sent, known = ad.data[at : ad.end_of_attribute(at)], self._known(ad).lines
        line = known.get(sent)
        if line is None and sent:
            # An ad of this one line is masked just as any other is.
            for attribute in Ad(sent, 0, len(sent), ad.prefixed).attributes():
                line = known[sent] = _Line(sent, attribute, self._render(attribute))
                self.size += len(sent) + len(line.text) + _OVERHEAD
        return line

    def _known(self, ad: Ad) -> _Known[Text]:
        return self._prefixed if ad.prefixed else self._plain


def _is_at(ad: Ad, at: int, sent: bytes) -> bool:
    """Compiled, a slice is quicker than a call of `startswith` with a position."""
    end = at + len(sent)
    return end <= ad.stop and ad.data[at:end] == sent


def _distinct(lines: list[_Line[Text]], trailer: list[_Line[Text]]) -> list[_Line[Text]]:
    """As in `Ad.attributes`, the last line of a name takes the place of the first, and the trailer yields to both."""
    by_key = {line.key: line for line in lines}
    return [*by_key.values(), *[line for line in trailer if line.key not in by_key]]


def _add_lines(lines: list[_Line[Text]], parts: list[Text]) -> int:
    count = 0
    for line in lines:
        parts.append(line.text)
        count += line.count
    return count
