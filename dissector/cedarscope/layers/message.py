"""A layer for each type of message, made from its declared layout. The layout's own code reads and writes it."""

from functools import cache
from itertools import product
from typing import Any, ClassVar

from scapy.error import Scapy_Exception
from scapy.fields import AnyField, ConditionalField, Field
from scapy.packet import Packet

from cedarscope.layers.blank import blank_layer
from cedarscope.layers.classad import ClassAd
from cedarscope.layers.display import CedarLayer, show_secrets, shown_bytes
from cedarscope.protocol import layout as declared
from cedarscope.protocol.calls import QUEUE_CALLS, SYSCALLS
from cedarscope.protocol.commands import COMMANDS, NEGOTIATE
from cedarscope.protocol.layout import LAYOUTS, ONCE, OPTIONAL, Fields, Layout
from cedarscope.protocol.masking import masked_fields
from cedarscope.protocol.messages import OLD_NEGOTIATE
from cedarscope.wire.classad import Ad
from cedarscope.wire.primitives import Malformed, Reader, text

_ADS = ("ad", "bare")
_STRINGS = ("str", "hidden", "secret")
_BYTES = ("blob", "rest")
_SUMMARY_WIDTH = 60  # of one field

# The number that leads a message when nothing before it has said what it is.
_NUMBERS = {
    **{command.request.name: ("command", number) for number, command in COMMANDS.items()},
    **{call.request.name: ("call", number) for number, call in (SYSCALLS | QUEUE_CALLS).items()},
    OLD_NEGOTIATE.name: ("command", NEGOTIATE),
}


def _scapy_name(name: str) -> str:
    """`command` and `name`, among others, already mean something on every Scapy packet."""
    return "cmd" if name == "command" else f"{name}_" if hasattr(Packet, name) else name


class _DeclaredField(Field[Any, Any]):
    """One field of a layout. Ads and claims are layers within it; all else is as the engine has it."""

    __slots__ = ("declared", "holds_packets", "islist")

    def __init__(self, field: declared.Field, default: object = None) -> None:
        self.declared = field
        self.islist = field.count not in (ONCE, OPTIONAL)
        self.holds_packets = field.kind in (*_ADS, "claim")
        if default is None and field.count == ONCE and not self.holds_packets:
            default = "" if field.kind in _STRINGS else b"" if field.kind in _BYTES else 0
        super().__init__(_scapy_name(field.name), default)

    def h2i(self, pkt: Packet | None, x: Any) -> Any:
        if x is None:
            return None
        if self.islist:
            return [self._from_engine(value) for value in (x if isinstance(x, list) else [x])]
        return self._from_engine(x)

    def _from_engine(self, value: Any) -> Any:
        """Also takes what is handy to write: a dict for an ad, and bytes for a string."""
        if self.declared.kind in _STRINGS and isinstance(value, bytes):
            return text(value)
        if not self.holds_packets or isinstance(value, Packet):
            return value
        if self.declared.kind == "claim":
            return CedarClaim(claim_id=value[0], slot=value[1])
        return ClassAd.from_ad(value) if isinstance(value, Ad) else ClassAd(attributes=value)

    def to_engine(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.to_engine(item) for item in value]
        if self.declared.kind in _ADS:
            return (ClassAd() if value is None else value).to_ad()
        return tuple(value.engine_fields().values()) if isinstance(value, CedarClaim) else value

    def i2repr(self, pkt: Packet | None, x: Any) -> str:
        if x is None or self.holds_packets:
            return repr(x)
        if self.declared.kind in _BYTES:
            return shown_bytes(x)
        if self.declared.kind in _STRINGS and isinstance(pkt, CedarMessage) and not show_secrets():
            # An attribute's value is secret or not by the name that comes with it.
            fields = {"name": pkt.fields.get("name_"), self.declared.name: x}
            x = masked_fields(pkt.layout, fields)[self.declared.name]
        return repr(x)


class CedarMessage(CedarLayer):
    """The base of all message layers. Its bytes are the message's plaintext, with no packet headers.

    `cmd` or `call` is the leading number. Set it to None for the message that follows a security handshake.
    `encrypted` gives each string a length, as on an encrypted connection; it does not encrypt.
    """

    match_subclass = True
    layout: ClassVar[Layout]
    declared_fields: ClassVar[list[_DeclaredField]] = []

    @classmethod
    def from_fields(cls, fields: Fields, encrypted: bool = False) -> "CedarMessage":
        layer = blank_layer(cls, {})
        layer._fill(fields, encrypted)
        return layer

    def _fill(self, fields: Fields, encrypted: bool) -> None:
        self.fields = {field.name: field.h2i(self, fields.get(field.declared.name)) for field in self.declared_fields}
        self.fields["encrypted"] = encrypted
        self.explicit = 1

    def engine_fields(self) -> Fields:
        """As `Message.fields`. None leaves out a number or an optional field, and makes any other string NULL."""
        fields = {}
        for field in self.declared_fields:
            value, kind = self.getfieldval(field.name), field.declared.kind
            if value is not None or (field.declared.count == ONCE and kind in _ADS + _STRINGS):
                fields[field.declared.name] = field.to_engine(value)
        return fields

    def self_build(self) -> bytes:
        return self.layout.pack(self.engine_fields(), self.getfieldval("encrypted"))

    def do_dissect(self, s: bytes) -> bytes:
        """Nothing in the bytes says whether a number leads or strings have lengths, so the form that fits is taken."""
        selector, number = _NUMBERS.get(self.layout.name, ("", 0))
        for numbered, encrypted in product((True, False) if selector else (False,), (True, False)):
            reader = Reader(s, encrypted)
            try:
                fields: Fields = {selector: reader.integer()} if numbered else {}
                self.layout.read(reader, fields)
            except Malformed:
                continue
            if fields.get(selector, number) == number:
                self._fill(fields, encrypted and self.layout.pack(fields) != s)
                return b""
        raise Scapy_Exception(f"these {len(s):,} bytes are no {self.layout.name} message")

    def brief(self) -> str:
        words = [type(self).__name__]
        for field in self.declared_fields:
            value = self.getfieldval(field.name)
            if value is None or field.declared.name in declared.SELECTORS:
                continue
            if isinstance(value, list):
                words.append(f"{field.name}=<{len(value)}>")
            elif isinstance(value, ClassAd):
                words.append(f"{field.name}={value.title()}")
            elif not isinstance(value, Packet):
                shown = field.i2repr(self, value)
                words.append(f"{field.name}={shown[:_SUMMARY_WIDTH]}{'...' * (len(shown) > _SUMMARY_WIDTH)}")
        return " ".join(words)


def _members(layout: Layout, fields: list[_DeclaredField]) -> dict[str, Any]:
    encrypted = ConditionalField(Field("encrypted", False, "?"), lambda pkt: bool(pkt.getfieldval("encrypted")))
    return {"layout": layout, "declared_fields": fields, "fields_desc": [*fields, encrypted]}


class CedarClaim(CedarMessage):
    """A claim id and its slot's ad, within the reply to REQUEST_CLAIM."""

    layout = LAYOUTS["PERMISSION_AND_AD"]  # which is just such a pair
    declared_fields: ClassVar[list[_DeclaredField]] = [_DeclaredField(field) for field in layout.fields()]
    fields_desc: ClassVar[list[AnyField]] = _members(layout, declared_fields)["fields_desc"]


@cache
def message_layer(name: str) -> type[CedarMessage]:
    """The layer of a type of message, such as `UPDATE_STARTD_AD` or `job_exit`. Each is made on first use."""
    layout = LAYOUTS[name]
    fields = [_DeclaredField(field) for field in layout.fields() if field.kind != "encrypt"]
    if name in _NUMBERS:
        selector, number = _NUMBERS[name]
        fields.insert(0, _DeclaredField(declared.Field(f"int {selector}"), number))
    members = _members(layout, fields) | {"name": name, "__module__": __package__, "__doc__": layout.declaration}
    return type(name, (CedarMessage,), members)
