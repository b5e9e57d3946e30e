"""Whole ads as text and JSON. Most lines recur in every update of every slot, so each is rendered once."""

from collections.abc import Callable

from cedarscope.reports.text import json_line, safe
from cedarscope.wire.classad import Ad, Attribute
from cedarscope.wire.primitives import text

_MAX_KEPT = 20_000  # lines
_MAX_KEPT_LINE = 1000  # bytes


class _Rendered(dict[Attribute, str]):
    """The ads of a capture share the attributes that have no secret, and only those are kept."""

    def __init__(self, render: Callable[[Attribute], str]) -> None:
        self._render = render

    def __missing__(self, attribute: Attribute) -> str:
        rendered = self._render(attribute)
        if not attribute.has_secret and len(attribute.masked_line) <= _MAX_KEPT_LINE:
            if len(self) >= _MAX_KEPT:
                self.clear()
            self[attribute] = rendered
        return rendered


class AdText:
    """Renders the ads of one listing."""

    def __init__(self, show_secrets: bool) -> None:
        self._show_secrets = show_secrets
        self._lines = _Rendered(_masked_lines)
        self._members = _Rendered(self._member)

    def lines(self, ad: Ad) -> str:
        """Each attribute, indented, after a line break. With secrets shown, the lines are exactly those sent."""
        if self._show_secrets:
            return "".join(map(ad_line, ad.lines()))
        return "".join(map(self._lines.__getitem__, ad.attributes()))

    def json(self, ad: Ad) -> str:
        """The JSON of `Ad.to_dict`."""
        return f"{{{','.join(map(self._members.__getitem__, ad.attributes()))}}}"

    def _member(self, attribute: Attribute) -> str:
        return f"{json_line(attribute.name)}:{json_line(attribute.value(self._show_secrets))}"


def _masked_lines(attribute: Attribute) -> str:
    # A line that came with a length may hold a zero byte, which would end it in any other ad.
    return "".join(map(ad_line, attribute.masked_line.split(b"\0")))


def ad_line(line: bytes) -> str:
    return f"\n        {safe(text(line))}"
