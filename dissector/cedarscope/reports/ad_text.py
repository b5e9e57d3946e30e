"""Whole ads as text and JSON."""

import json
from collections.abc import Collection
from typing import Final

from cedarscope.reports.text import safe
from cedarscope.wire.ad_renderer import AdRenderer
from cedarscope.wire.classad import Ad, Attribute
from cedarscope.wire.primitives import text

SPREAD: Final = json.JSONEncoder(separators=(",\n  ", ": "), check_circular=False)  # an attribute a line


class AdText:
    """Each attribute, indented, after a line break. With secrets shown, the lines are exactly those sent."""

    def __init__(self, show_secrets: bool) -> None:
        self._show_secrets = show_secrets
        self._renderer = AdRenderer(_masked_lines, "".join)

    def add(self, ad: Ad, parts: list[str]) -> None:
        if self._show_secrets:
            parts.extend([ad_line(line) for line in ad.lines()])
        else:
            self._renderer.add(ad, parts)


class AdJson:
    """The JSON of `Ad.to_dict`."""

    def __init__(self, encoder: json.JSONEncoder, show_secrets: bool, names: Collection[str] = ()) -> None:
        """If `names` are given, the other attributes are left out."""
        self._encoder = encoder
        self._show_secrets = show_secrets
        self._keys = {name.lower() for name in names}
        self._separator: str = encoder.item_separator
        self._renderer = AdRenderer(self._member, "".join)

    def add(self, ad: Ad, parts: list[str]) -> None:
        parts.append("{")
        start = len(parts)
        self._renderer.add(ad, parts)
        for at in range(start, len(parts)):
            if parts[at]:
                parts[at] = parts[at].removeprefix(self._separator)
                break
        parts.append("}")

    def _member(self, attribute: Attribute) -> str:
        """With the separator that comes before every member but the first."""
        if self._keys and attribute.key not in self._keys:
            return ""
        return self._separator + self._encoder.encode({attribute.name: attribute.value(self._show_secrets)})[1:-1]


def _masked_lines(attribute: Attribute) -> str:
    # A line that came with a length may hold a zero byte, which would end it in any other ad.
    return "".join([ad_line(line) for line in attribute.masked_line.split(b"\0")])


def ad_line(line: bytes) -> str:
    return f"\n        {safe(text(line))}"
