"""CEDAR's packets within one TCP segment."""

import re
from typing import Any, ClassVar

from scapy.fields import AnyField, ByteField, ConditionalField, IntField, XStrFixedLenField
from scapy.packet import Packet

from cedarscope.layers.display import CedarLayer
from cedarscope.layers.guess import tcp_message
from cedarscope.layers.opaque import CedarData, has_attributes
from cedarscope.wire.boundary import HEADER, MAX_PACKET, SIGNED_HEADER, plausible_length
from cedarscope.wire.datagram import MAC_SIZE
from cedarscope.wire.primitives import starts_with_integer

FULL_PACKET = 4096 - HEADER  # what HTCondor's send buffer holds
MAX_CHAINED = 64  # packets dissected in one segment; Scapy recurses through a chain of layers
_CLAIM_ID = re.compile(rb">#\d{10}")  # an address, and then a time or an old random number


def _length_at(data: bytes, at: int) -> int:
    return plausible_length(data, at) if at + HEADER <= len(data) else 0


def _header_size(data: bytes) -> int:
    """Nothing marks a MAC, so go by where the packet would end, and failing that by where its first value starts."""
    length = _length_at(data, 0)
    for size in (HEADER, SIGNED_HEADER):
        if size + length == len(data) or _length_at(data, size + length):
            return size
    signed = not starts_with_integer(data[HEADER:SIGNED_HEADER]) and starts_with_integer(data[SIGNED_HEADER:])
    return SIGNED_HEADER if signed else HEADER


def looks_like_packet(data: bytes) -> bool:
    """A test that other protocols' segments fail, for ports that are not known to carry CEDAR."""
    if length := _length_at(data, 0):
        size = _header_size(data)
        if size + length == len(data) or (length >= 8 and starts_with_integer(data[size : size + 8])):
            return True
    return has_attributes(data) or _CLAIM_ID.search(data) is not None


class CedarPacket(CedarLayer):
    """A packet's header. Its message is the next layer, and the segment's next packet comes after that."""

    fields_desc: ClassVar[list[AnyField]] = [
        ByteField("end", 1),
        IntField("len", None),
        ConditionalField(XStrFixedLenField("mac", None, MAC_SIZE), lambda pkt: pkt.fields.get("mac") is not None),
    ]

    @classmethod
    def dispatch_hook(cls, _pkt: bytes = b"", *args: Any, **keywords: Any) -> type[Packet]:
        return CedarData if _pkt and not _length_at(_pkt, 0) else cls

    def dissect(self, s: bytes) -> None:
        packet, rest = self, self._dissect_one(s, True)
        for _ in range(MAX_CHAINED - 1):
            if not _length_at(rest, 0):
                break
            previous, packet = packet, CedarPacket()
            rest = packet._dissect_one(rest, bool(previous.end))
            previous.add_payload(packet)
        if rest:
            packet.add_payload(CedarData(rest))

    def _dissect_one(self, data: bytes, starts_message: bool) -> bytes:
        size, length = _header_size(data), _length_at(data, 0)
        self.fields.update(end=data[0], len=length)
        if size == SIGNED_HEADER:
            self.fields["mac"] = data[HEADER:size]
        self.explicit = 1
        if content := data[size : size + length]:
            is_whole = starts_message and data[0] and len(content) == length
            self.add_payload(tcp_message(content) if is_whole else CedarData(content))
        return data[size + length :]

    def post_build(self, pkt: bytes, pay: bytes) -> bytes:
        if self.len is not None:
            return pkt + pay
        following = self.payload.getlayer(CedarPacket)
        length = len(pay) - (len(following) if following else 0)
        if length > MAX_PACKET:
            raise ValueError(f"a CEDAR packet holds {MAX_PACKET:,} bytes at most; cedar_packets() splits a message")
        return pkt[:1] + length.to_bytes(4) + pkt[HEADER:] + pay


def cedar_packets(message: Packet | bytes, size: int = FULL_PACKET) -> list[Packet]:
    """A message of any length, split as HTCondor splits it."""
    data = bytes(message)
    return [
        CedarPacket(end=int(at + size >= len(data))) / CedarData(data[at : at + size])
        for at in range(0, len(data), size)
    ]
