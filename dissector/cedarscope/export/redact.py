"""The bytes that stand for a message. They are built from its masked fields, and never copied from the capture."""

import os
from hashlib import blake2b
from typing import Final

from cedarscope.protocol import exported, messages
from cedarscope.protocol.commands import COMMANDS, DC_AUTHENTICATE
from cedarscope.protocol.events import Message
from cedarscope.protocol.layout import REPEATED, SELECTORS, TAGGED, UNKNOWN, Field, Fields, Layout
from cedarscope.protocol.masking import masked_fields
from cedarscope.wire.ad_renderer import AdRenderer
from cedarscope.wire.classad import SECRET_MARKER, Ad, Attribute, ad_from_items
from cedarscope.wire.literals import string_literal, string_value
from cedarscope.wire.primitives import pack_integer, pack_string, starts_with_integer, untext
from cedarscope.wire.secrets import HIDDEN, session_of

FILLER: Final = b"\xee"  # is neither text nor the start of a small number, so readers take it for ciphertext
GREETING: Final = COMMANDS[DC_AUTHENTICATE].request
_HANDSHAKE: Final = (GREETING, messages.POLICY, messages.RESUMED)
_MARKS: Final = (exported.EXPORT_MARK, exported.FILLER_MARK)
_MARK_PREFIX: Final = b"Cedarscope"
_EMPTY_TRAILER: Final = bytes(2)
_KEY_MATERIAL: Final = ("Nonce", "ECDHPublicKey")
_CIPHERTEXT: Final = 8  # the fewest bytes that a reader takes for an encrypted secret


class Redactor:
    def __init__(self) -> None:
        self._salt = os.urandom(32)  # never stored, so a stand-in cannot be used to test a guess
        self._ads = AdRenderer(self._line, b"".join, keeps_repeats=True)
        self._handshake_ads = AdRenderer(_without_key_material, b"".join, keeps_repeats=True)

    def payload(self, message: Message) -> bytes:
        """For a message that could be read, at least in part."""
        layout = message.layout
        if layout is UNKNOWN:
            number = UNKNOWN.pack(message.fields)
            # Eight bytes of anything read as a number. Only a small one is a command or a call.
            return unreadable(message.size, number if starts_with_integer(number) else b"")
        data = self._packed(layout, message.fields)
        if message.sealed:
            data += _before_secret(_sealed_field(layout, message.fields))
            data += FILLER * max(_CIPHERTEXT, message.size - len(data))
        return data

    def _packed(self, layout: Layout, fields: Fields) -> bytes:
        """As `Layout.pack` of the masked fields."""
        parts = [pack_integer(fields[name]) for name in SELECTORS if name in fields]
        masked: Fields | None = None
        for field in layout.fields():
            if field.name not in fields:
                continue
            if field.kind in ("ad", "bare"):
                self._add_ads(parts, field, fields[field.name], layout in _HANDSHAKE)
            elif field.kind == "int":
                parts.append(field.pack(fields))
            else:
                masked = masked or self._other_fields(layout, fields)
                parts.append(field.pack(masked))
        return b"".join(parts)

    def _add_ads(self, parts: list[bytes], field: Field, value: Ad | list[Ad], in_handshake: bool) -> None:
        for ad in value if isinstance(value, list) else [value]:
            if field.count == TAGGED:
                parts.append(pack_integer(field.tag))
            count_at = len(parts)
            parts.append(b"")
            count = self._handshake_ads.add(_unmarked(ad), parts) if in_handshake else self._ads.add(ad, parts)
            parts[count_at] = pack_integer(count)
            if field.kind == "ad":
                parts.append(_EMPTY_TRAILER)

    def _line(self, attribute: Attribute) -> bytes:
        if attribute.name == "TransferKey" and (key := string_value(attribute.expression)):
            return untext(f"TransferKey = {string_literal(self._stand_in(key))}\0")
        return attribute.masked_line + b"\0"

    def _other_fields(self, layout: Layout, fields: Fields) -> Fields:
        ads = [field.name for field in layout.fields() if field.kind in ("ad", "bare")]
        masked = masked_fields(layout, {name: value for name, value in fields.items() if name not in ads})
        if fields.get("transfer_key"):
            masked["transfer_key"] = self._stand_in(fields["transfer_key"])
        # Before 7.1.3, only the secret part tells a startd's claims apart.
        if (claim := fields.get("claim_id")) and session_of(claim) and session_of(claim).count("#") < 2:
            masked["claim_id"] += self._stand_in(claim)
        return masked

    def _stand_in(self, secret: str) -> str:
        """The same for the same secret throughout one export, which keeps transfers tied to their jobs."""
        return f"(hidden-{blake2b(untext(secret), key=self._salt, digest_size=8).hexdigest()})"


def unreadable(size: int, number: bytes = b"") -> bytes:
    """Stands for bytes that fit no layout. It fits none either, and its zeros tell it from ciphertext."""
    return (number or bytes(3)).ljust(size, FILLER)[: max(size, 1)]


def marked(greeting: bytes, name: str = exported.EXPORT_MARK) -> bytes:
    """Adds an export's mark to the ad that follows the number of DC_AUTHENTICATE."""
    count = int.from_bytes(greeting[8:16])
    mark = pack_string(untext(f"{name} = {exported.EXPORT_VERSION}"))
    return greeting[:8] + pack_integer(count + 1) + mark + greeting[16:]


def _unmarked(ad: Ad) -> Ad:
    """An export of an export gets its marks afresh."""
    if ad.data.find(_MARK_PREFIX, ad.start, ad.stop) < 0:
        return ad
    return ad_from_items([(name, value) for name, value in ad.items() if name not in _MARKS])


def _without_key_material(attribute: Attribute) -> bytes:
    is_key = attribute.name in _KEY_MATERIAL
    return untext(f"{attribute.name} = {string_literal(HIDDEN)}\0") if is_key else attribute.masked_line + b"\0"


def _sealed_field(layout: Layout, fields: Fields) -> Field:
    """The field in which reading stopped for want of a key."""
    declared = layout.fields()
    read = [index for index, field in enumerate(declared) if field.name in fields]
    if not read:
        return declared[0]
    last = declared[read[-1]]
    return last if last.count in (REPEATED, TAGGED) else declared[read[-1] + 1]


def _before_secret(field: Field) -> bytes:
    """What leads a reader of that field to expect an encrypted secret."""
    tag = pack_integer(field.tag) if field.count == TAGGED else b""
    return tag + (pack_integer(1) + pack_string(SECRET_MARKER) if field.kind in ("ad", "bare") else b"")
