"""Reads a packet's outermost IP header.

`capture.packet` would not do: it joins fragments and looks into tunnels, whereas each frame is kept or left out whole.
"""

import struct
from typing import Final, NamedTuple

from cedarscope.capture.packet import (
    BY_VERSION,
    DESTINATION_OPTIONS,
    FRAGMENT,
    HOP_BY_HOP,
    IPV4,
    IPV6,
    MAX_HEADERS,
    ROUTING,
    VLAN_TAGS,
)

UDP_HEADER: Final = 8
TCP_HEADER: Final = 20  # with no options
_IPV4: Final = struct.Struct(">BxH2sHxB2x8s")
_IPV6: Final = struct.Struct(">4xHBx32s")


class Ip(NamedTuple):
    protocol: int
    addresses: bytes  # the source, then the destination
    body: bytes  # what follows the IP headers
    body_at: int  # where that begins in the bytes that were read
    fragment_of: bytes = b""  # the same for all fragments of one packet, and empty for a whole packet
    is_first: bool = True  # the body begins with the transport header


def ip_in_frame(frame: bytes, at: int, type_at: int) -> Ip | None:
    """`at` and `type_at` are as in `LINK_TYPES`."""
    if type_at != BY_VERSION:
        kind = int.from_bytes(frame[type_at : type_at + 2])
        while kind in VLAN_TAGS:
            kind, at = int.from_bytes(frame[at + 2 : at + 4]), at + 4
        if kind not in (IPV4, IPV6):
            return None
    return read_ip(frame, at)


def read_ip(data: bytes, at: int) -> Ip | None:
    """None if no whole IP header begins at `at`."""
    if len(data) >= at + _IPV4.size and 0x45 <= data[at] <= 0x4F:
        first_byte, total, ident, fragment, protocol, addresses = _IPV4.unpack_from(data, at)
        start = at + (first_byte & 15) * 4
        body = data[start : at + total] if total else data[start:]  # offload and BIG TCP leave the length 0
        fragment_of = addresses + bytes([protocol]) + ident if fragment & 0x3FFF else b""
        return Ip(protocol, addresses, body, start, fragment_of, not fragment & 0x1FFF)
    if len(data) >= at + _IPV6.size and data[at] >> 4 == 6:
        return _read_ipv6(data, at)
    return None


def _read_ipv6(data: bytes, at: int) -> Ip | None:
    size, protocol, addresses = _IPV6.unpack_from(data, at)
    start, fragment_of, is_first = at + _IPV6.size, b"", True
    end = start + size if size else len(data)
    for _ in range(MAX_HEADERS):
        if not is_first or protocol not in (HOP_BY_HOP, ROUTING, FRAGMENT, DESTINATION_OPTIONS):
            return Ip(protocol, addresses, data[start:end], start, fragment_of, is_first)
        header = data[start : start + 8]
        if len(header) < 8:
            break
        if protocol == FRAGMENT:
            fragment_of, is_first = addresses + header[4:], not int.from_bytes(header[2:4]) & 0xFFF8
        start += 8 if protocol == FRAGMENT else 8 + 8 * header[1]
        protocol = header[0]
    return None


def ends_of(ip: Ip) -> tuple[bytes, bytes]:
    """The sender and the receiver of a TCP or UDP packet, each as its address and then its port."""
    half = len(ip.addresses) // 2
    return ip.addresses[:half] + ip.body[:2], ip.addresses[half:] + ip.body[2:4]


def route(sender: bytes, receiver: bytes) -> bytes:
    """One direction of a connection: both addresses and then both ports, which is their order in a packet."""
    return sender[:-2] + receiver[:-2] + sender[-2:] + receiver[-2:]
