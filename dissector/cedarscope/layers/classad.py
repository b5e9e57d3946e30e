"""A ClassAd as a layer whose fields are its attributes. They stay bytes until asked for, as in the engine."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

from scapy.config import conf
from scapy.fields import AnyField, Field
from scapy.packet import Packet
from scapy.themes import AnsiColorTheme

from cedarscope.layers.blank import blank_layer
from cedarscope.layers.display import CedarLayer, TextField, finish_showing, show_secrets
from cedarscope.reports.text import safe
from cedarscope.wire.classad import Ad, ad_from_lines, pack_ad, read_ad
from cedarscope.wire.literals import string_literal, value_of
from cedarscope.wire.primitives import Reader, text, untext
from cedarscope.wire.secrets import HIDDEN

_NAMED_IN_SUMMARY = ("MyType", "Name", "Command", "ClusterId", "ProcId", "Result", "ReturnCode")
_MAX_CREDENTIAL_LINES = 12  # an ad with more is no credential


def expression(source: str) -> str:
    """A value that is sent as an expression, not as a string. It is the form that `condor_status -json` prints."""
    return f"/Expr({source})/"


def _source(value: object) -> str:
    """The inverse of `value_of`."""
    if isinstance(value, str):
        return value[6:-2] if value.startswith("/Expr(") and value.endswith(")/") else string_literal(value)
    if value is None or isinstance(value, bool):
        return "undefined" if value is None else str(value).lower()
    if isinstance(value, float) and not math.isfinite(value):
        return f'real("{str(value).upper()}")'
    if isinstance(value, int | float):
        return repr(value)
    if isinstance(value, Mapping):
        return "[ " + "; ".join(f"{name} = {_source(member)}" for name, member in value.items()) + " ]"
    if isinstance(value, list | tuple):
        return "{ " + ",".join(map(_source, value)) + " }"
    raise TypeError(f"a ClassAd cannot hold a {type(value).__name__}")


def _line(name: str, value: object) -> bytes:
    line = untext(f"{name} = {_source(value)}")
    if 0 in line:
        raise ValueError(f"attribute {name!r} holds a zero byte, which would end its line")
    return line


def _name_in(line: bytes) -> str:
    return text(line).partition("=")[0].strip().lower()


def _ad_of(lines: bytes) -> Ad:
    return Ad(lines, 0, len(lines))


class _Snapshot(dict[str, object]):
    def __setitem__(self, name: str, value: object) -> None:
        raise TypeError(f"this is a copy of the attributes; set ad.{name} instead")


class _AttributesField(Field[Any, Any]):
    """Set from a mapping, and read as one. Holds the lines as sent, each ended by a zero byte."""

    def h2i(self, pkt: Packet | None, x: Any) -> bytes:
        return x if isinstance(x, bytes) else ad_from_lines(_line(*item) for item in x.items()).data

    def i2h(self, pkt: Packet | None, x: bytes) -> Mapping[str, object]:
        return _Snapshot(_ad_of(x).to_dict(show_secrets=True))


class _AttributeField(Field[str, str]):
    """One attribute, made when it is asked for. Holds its expression."""

    def i2h(self, pkt: Packet | None, x: str) -> object:
        return value_of(x)


class ClassAd(CedarLayer):
    """`ClassAd(attributes={"Cpus": 4})`, or `ClassAd(Cpus=4)`. Read, set and delete an attribute as `ad.Cpus`."""

    match_subclass = True
    fields_desc: ClassVar[list[AnyField]] = [
        _AttributesField("attributes", b""),
        TextField("my_type", b""),  # the trailer, which only senders before 8.7.3 fill in
        TextField("target_type", b""),
    ]

    def __init__(self, *args: Any, **keywords: Any) -> None:
        attributes = {name: keywords.pop(name) for name in list(keywords) if name[0].isupper()}
        super().__init__(*args, **keywords)
        for name, value in attributes.items():
            self.setfieldval(name, value)

    @classmethod
    def from_ad(cls, ad: Ad) -> "ClassAd":
        layer = blank_layer(cls, {})
        layer._fill(ad)
        return layer

    def to_ad(self) -> Ad:
        ad = _ad_of(self.getfieldval("attributes"))
        ad.my_type, ad.target_type = self.getfieldval("my_type"), self.getfieldval("target_type")
        return ad

    def _fill(self, ad: Ad) -> None:
        lines = b"\0".join([*ad.lines(), b""]) if ad.prefixed else ad.data[ad.start : ad.stop]
        self.fields.update(attributes=lines, my_type=ad.my_type, target_type=ad.target_type)
        self.explicit = 1

    def do_dissect(self, s: bytes) -> bytes:
        reader = Reader(s)
        self._fill(read_ad(reader))
        return s[reader.position :]

    def self_build(self) -> bytes:
        return pack_ad(self.to_ad())

    # Scapy reaches a field through these, so attributes work in getlayer() too.

    def _expression(self, name: str) -> str | None:
        return None if name in self.fieldtype or name.startswith("__") else self.to_ad().expression(name)

    def getfield_and_val(self, attr: str) -> tuple[AnyField, Any]:
        source = self._expression(attr)
        return super().getfield_and_val(attr) if source is None else (_AttributeField(attr, ""), source)

    def getfieldval(self, attr: str) -> Any:
        source = self._expression(attr)
        return super().getfieldval(attr) if source is None else value_of(source)

    def setfieldval(self, attr: str, val: Any) -> None:
        if attr in self.fieldtype or attr == "payload":
            super().setfieldval(attr, val)
            return
        lines, line = self.to_ad().lines(), _line(attr, val)
        replaced = [line if _name_in(old) == attr.lower() else old for old in lines]
        super().setfieldval("attributes", ad_from_lines(replaced if line in replaced else [*lines, line]).data)

    def delfieldval(self, attr: str) -> None:
        if self._expression(attr) is None:
            super().delfieldval(attr)
            return
        kept: list[bytes] = []
        for line in self.to_ad().lines():
            if _name_in(line) != attr.lower():
                kept.append(line)
            elif kept and b"=" not in kept[-1]:
                kept.pop()  # the marker of a private line
        super().setfieldval("attributes", ad_from_lines(kept).data)

    def getlayer(self, *args: Any, **keywords: Any) -> Packet | None:
        # Scapy raises if a filter names a field that the layer lacks, and ads differ in their fields.
        missing = [name for name in keywords if name[0].isupper() and self._expression(name) is None]
        if not missing:
            return super().getlayer(*args, **keywords)
        return self.payload.getlayer(*args, **keywords)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.attributes]

    # Display.

    def shown_items(self) -> list[tuple[str, str]]:
        return self.to_ad().items(show_secrets())

    def title(self) -> str:
        """The few attributes that say what the ad is, and a count of the others."""
        items = self.shown_items()
        words = [f"{name}={safe(source)}" for name, source in items if name in _NAMED_IN_SUMMARY]
        if len(items) > len(words):
            words.append(f"+{len(items) - len(words)}")
        return f"[{' '.join(words)}]"

    def brief(self) -> str:
        return f"ClassAd {self.title()}"

    def __repr__(self) -> str:
        return f"<{self.brief()} |{self.payload!r}>"

    def attribute_lines(self, margin: str, dump: bool) -> str:
        theme = AnsiColorTheme() if dump else conf.color_theme
        return "".join(
            f"{margin}  {theme.field_name(safe(name).ljust(9))} {theme.punct('=')} {theme.field_value(safe(source))}\n"
            for name, source in self.shown_items()
        )

    def _show_or_dump(
        self, dump: bool = False, indent: int = 3, lvl: str = "", label_lvl: str = "", first_call: bool = True
    ) -> str | None:
        theme = AnsiColorTheme() if dump else conf.color_theme
        shown = f"{label_lvl}{theme.punct('###[')} {theme.layer_name(self.name)} {theme.punct(']###')}\n"
        shown += self.attribute_lines(label_lvl + lvl, dump)
        return finish_showing(self, shown, dump, indent, lvl, label_lvl, first_call)


class UnconfirmedAd(ClassAd):
    """An ad that was found by its look, and does not say what it is. It may be a credential, so it shows no values."""

    def shown_items(self) -> list[tuple[str, str]]:
        items = super().shown_items()
        return items if show_secrets() else [(name, string_literal(HIDDEN)) for name, _ in items]


def guessed_ad(ad: Ad) -> ClassAd:
    """The layer of an ad that is seen outside its conversation."""
    is_confirmed = len(ad.lines()) > _MAX_CREDENTIAL_LINES or any(map(ad.spelled, _NAMED_IN_SUMMARY))
    return (ClassAd if is_confirmed else UnconfirmedAd).from_ad(ad)
