"""Rebuilds the payloads of UDP packets."""

from collections.abc import Iterator
from typing import Final

from cedarscope.export.redact import FILLER, marked
from cedarscope.protocol.commands import DC_AUTHENTICATE
from cedarscope.protocol.connection import RESUMED, Connection
from cedarscope.protocol.events import LostFragments, Message
from cedarscope.wire.classad import ad_from_items, pack_ad
from cedarscope.wire.datagram import (
    ENCRYPTED,
    FRAGMENT_HEADER,
    FRAGMENT_MAGIC,
    MAC_SIZE,
    SECURITY_HEADER,
    SECURITY_MAGIC,
    SIGNED,
)
from cedarscope.wire.literals import string_literal
from cedarscope.wire.primitives import pack_integer, untext
from cedarscope.wire.secrets import mask_text

MAX_FRAGMENT: Final = 60_000  # HTCondor's own limit
_MAX_KEY_ID: Final = 10_000


def whole(message: Message, payload: bytes | None) -> Iterator[bytes]:
    """`payload` is None for a message that no key opened."""
    connection = message.connection
    if payload is None:
        data = _envelope(connection, ENCRYPTED) + FILLER * message.size
    elif connection.handshake == RESUMED and "command" not in message.fields:
        data = _envelope(connection, 0) + _greeting(connection) + payload
    else:
        data = _envelope(connection, 0) + payload
    if connection.message_number < 0 and len(data) <= MAX_FRAGMENT:
        yield data
        return
    for index, start in enumerate(range(0, len(data), MAX_FRAGMENT)):
        yield _fragment(connection, index, start + MAX_FRAGMENT >= len(data), data[start : start + MAX_FRAGMENT])


def incomplete(event: LostFragments) -> Iterator[bytes]:
    """As many fragments as arrived, and still too few. What they held was never parsed, so it is left out."""
    has_last = bool(event.count)
    for index in range(event.seen - has_last):
        yield _fragment(event.connection, index, False, FILLER)
    if has_last:
        yield _fragment(event.connection, max(event.count - 1, event.seen) & 0xFFFF, True, FILLER)


def _fragment(connection: Connection, index: int, last: bool, data: bytes) -> bytes:
    number = connection.message_number & 0xFFFF
    return FRAGMENT_HEADER.pack(FRAGMENT_MAGIC, last, index, len(data), connection.process, number) + data


def _envelope(connection: Connection, flags: int) -> bytes:
    flags |= SIGNED if connection.signed else 0
    if not flags:
        return b""
    name = untext(mask_text(f"{connection.session},{connection.client_sinful}".rstrip(",")))[:_MAX_KEY_ID]
    mac_id, key_id = name if flags & SIGNED else b"", name if flags & ENCRYPTED else b""
    header = SECURITY_HEADER.pack(SECURITY_MAGIC, flags, len(mac_id), len(key_id))
    return header + mac_id + bytes(MAC_SIZE if mac_id else 0) + key_id


def _greeting(connection: Connection) -> bytes:
    """The session's ad is no message of its own over UDP, so it is made from what the decoder took from it."""
    strings = {
        "UseSession": "YES",
        "Sid": connection.session,
        "Subsystem": connection.subsystem,
        "ServerCommandSock": connection.client_sinful,
        "ConnectSinful": connection.server_sinful,
        "RemoteVersion": connection.client_version and f"$CondorVersion: {connection.client_version} $",
        "CryptoMethods": connection.cipher,
    }
    items = [
        ("Command", str(connection.command)),
        *[(name, string_literal(value)) for name, value in strings.items() if value],
    ]
    return marked(pack_integer(DC_AUTHENTICATE) + pack_ad(ad_from_items(items).masked()))
