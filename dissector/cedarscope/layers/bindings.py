"""Tells Scapy where CEDAR is: on its port, and wherever no other layer claims a payload that looks like it."""

from collections.abc import Callable

from scapy.layers.inet import TCP, UDP
from scapy.packet import Packet, bind_bottom_up, bind_layers, bind_top_down

from cedarscope.layers.tcp import CedarPacket, looks_like_packet
from cedarscope.layers.udp import CedarDatagram, CedarFragment, CedarSecurity, looks_like_datagram
from cedarscope.protocol.signs import WELL_KNOWN_PORT

PORT = WELL_KNOWN_PORT


def _bind(transport: type[Packet], layer: type[Packet], looks_like: Callable[[bytes], bool]) -> None:
    bind_bottom_up(transport, layer, sport=PORT)
    bind_layers(transport, layer, dport=PORT)
    # A binding with no condition would hide every layer that is loaded later. This is asked only after them all.
    otherwise = transport.default_payload_class

    def default_payload_class(self: Packet, payload: bytes) -> type[Packet]:
        return layer if looks_like(payload) else otherwise(self, payload)

    transport.default_payload_class = default_payload_class  # type: ignore[method-assign]


_bind(TCP, CedarPacket, looks_like_packet)
_bind(UDP, CedarDatagram, looks_like_datagram)
bind_top_down(UDP, CedarFragment, dport=PORT)
bind_top_down(UDP, CedarSecurity, dport=PORT)
