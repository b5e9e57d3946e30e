"""CEDAR in one UDP datagram: the fragment header, the security header, and a short message."""

import os
from typing import Any, ClassVar

from scapy.fields import (
    AnyField,
    ByteField,
    ConditionalField,
    FieldLenField,
    FlagsField,
    LenField,
    ShortField,
    StrFixedLenField,
    XStrFixedLenField,
)
from scapy.packet import Packet

from cedarscope.layers.display import CedarLayer, TextField
from cedarscope.layers.guess import udp_message
from cedarscope.layers.opaque import CedarData
from cedarscope.protocol.udp import is_raw_command
from cedarscope.wire.datagram import (
    ENCRYPTED,
    FRAGMENT_HEADER,
    FRAGMENT_MAGIC,
    MAC_SIZE,
    SECURITY_MAGIC,
    SIGNED,
    Envelope,
)
from cedarscope.wire.primitives import Malformed

DATAGRAM_SIZE = 1000  # the default of UDP_NETWORK_FRAGMENT_SIZE
_PROCESS_SIZE = 10


def _is_secured(data: bytes) -> bool:
    if not data.startswith(SECURITY_MAGIC):
        return False
    try:
        Envelope(data)
    except Malformed:
        return False
    return True


def _is_fragment(data: bytes) -> bool:
    return data.startswith(FRAGMENT_MAGIC) and len(data) >= FRAGMENT_HEADER.size


def looks_like_datagram(data: bytes) -> bool:
    """A test that other protocols' datagrams fail, for ports that are not known to carry CEDAR."""
    return _is_fragment(data) or _is_secured(data) or is_raw_command(data)


class CedarDatagram(CedarLayer):
    """What a CEDAR datagram starts with. It has no bytes of its own, since a short message has no header at all."""

    show_summary = False

    def brief(self) -> str:
        return ""

    def do_dissect_payload(self, s: bytes) -> None:
        if _is_fragment(s):
            self.add_payload(CedarFragment(s))
        elif s:
            self.add_payload(CedarSecurity(s) if _is_secured(s) else udp_message(s))


class CedarFragment(CedarLayer):
    fields_desc: ClassVar[list[AnyField]] = [
        StrFixedLenField("magic", FRAGMENT_MAGIC, len(FRAGMENT_MAGIC)),
        ByteField("last", 1),
        ShortField("number", 0),
        LenField("len", None),
        XStrFixedLenField("process", bytes(_PROCESS_SIZE), _PROCESS_SIZE),
        ShortField("message_number", 0),
    ]

    def do_dissect_payload(self, s: bytes) -> None:
        if not self.number and _is_secured(s):
            self.add_payload(CedarSecurity(s, _underlayer=self))
        elif s:
            self.add_payload(udp_message(s) if self.is_whole() else CedarData(s))

    def is_whole(self) -> bool:
        return bool(self.last and not self.number)

    def brief(self) -> str:
        return f"CedarFragment {self.number}{' (last)' * bool(self.last)} of message {self.message_number}"


def _flagged(field: Any, flag: int) -> ConditionalField:
    return ConditionalField(field, lambda pkt: bool(pkt.flags & flag))


class CedarSecurity(CedarLayer):
    """Names the session whose key signs or encrypts the rest."""

    fields_desc: ClassVar[list[AnyField]] = [
        StrFixedLenField("magic", SECURITY_MAGIC, len(SECURITY_MAGIC)),
        FlagsField("flags", 0, 16, {SIGNED: "signed", ENCRYPTED: "encrypted"}),
        FieldLenField("mac_id_len", None, length_of="mac_id"),
        FieldLenField("key_id_len", None, length_of="key_id"),
        _flagged(TextField("mac_id", b"", length_from=lambda pkt: pkt.mac_id_len), SIGNED),
        _flagged(XStrFixedLenField("mac", bytes(MAC_SIZE), MAC_SIZE), SIGNED),
        _flagged(TextField("key_id", b"", length_from=lambda pkt: pkt.key_id_len), ENCRYPTED),
    ]

    def do_dissect_payload(self, s: bytes) -> None:
        is_part = isinstance(self.underlayer, CedarFragment) and not self.underlayer.is_whole()
        if s:
            self.add_payload(CedarData(s) if is_part or self.flags & ENCRYPTED else udp_message(s))

    def brief(self) -> str:
        return f"CedarSecurity {self.flags}".rstrip()


def cedar_fragments(
    message: Packet | bytes, size: int = DATAGRAM_SIZE, process: bytes | None = None, message_number: int = 0
) -> list[Packet]:
    """A message as datagrams of at most `size` bytes. A short one needs no fragment header.

    A receiver groups fragments by `process` and `message_number`, so `process` is random unless given.
    """
    data, room = bytes(message), size - FRAGMENT_HEADER.size
    if room < 1:
        raise ValueError(f"a fragment's header alone takes {FRAGMENT_HEADER.size} bytes")
    if len(data) <= room:  # HTCondor ignores a message of one fragment
        return [CedarDatagram() / CedarData(data)]
    header: dict[str, Any] = {"process": process or os.urandom(_PROCESS_SIZE), "message_number": message_number}
    return [
        CedarFragment(last=int(at + room >= len(data)), number=at // room, **header) / CedarData(data[at : at + room])
        for at in range(0, len(data), room)
    ]
