"""Builds Ethernet frames. dpkt takes several times as long for each, which would dominate an export."""

import struct
from socket import AF_INET, AF_INET6, inet_pton
from typing import Final

from stringzilla import bytesum

from cedarscope.capture.packet import ICMP, ICMPV6, TCP, UDP

DEFAULT_TTL: Final = 64
_WINDOW: Final = 65535
_MACS: Final = bytes(12)
_OVER_IPV4: Final = _MACS + b"\x08\x00"
_OVER_IPV6: Final = _MACS + b"\x86\xdd"
_IPV4: Final = struct.Struct(">14sBxHHHBBH8s")
_IPV6: Final = struct.Struct(">14sIHBB32s")
_TCP: Final = struct.Struct(">HHIIHHHxx")
_TCP_HEADER: Final = 20
_NO_OPTIONS: Final = 5 << 12  # the data offset, in the word that has the flags
_UDP: Final = struct.Struct(">HHHH")
_DONT_FRAGMENT: Final = 0x4000
_EXPERIMENTAL: Final = b"\x88\xb5"  # IEEE 802's EtherType for local use
# The type and code that say each value of `Flow.icmp`, in ICMP and in ICMPv6.
_ERRORS: Final = {
    "no-route": ((3, 1), (1, 0)),
    "port-unreachable": ((3, 3), (1, 4)),
    "prohibited": ((3, 13), (1, 1)),
    "too-big": ((3, 4), (2, 0)),
}


def _checksum(data: bytes, more: int = 0) -> int:
    """The checksum of `data` and of words that sum to `more`. Folding the carries is a remainder (RFC 1071)."""
    words: int = 255 * bytesum(data[::2]) + bytesum(data)  # a word's first byte counts 256 times
    return -(words + more) % 0xFFFF


class Route:
    """The packets from one address to another."""

    def __init__(self, source: str, destination: str, ttl: int = DEFAULT_TTL) -> None:
        self.ttl = ttl
        family = AF_INET6 if ":" in source else AF_INET
        self._addresses = inet_pton(family, source) + inet_pton(family, destination)
        self._sum = int.from_bytes(self._addresses) % 0xFFFF
        self._v6 = ":" in source
        self._count = 0

    def tcp(self, ports: tuple[int, int], sequence: int, ack: int, flags: int, data: bytes) -> bytes:
        source, destination = ports
        sequence, ack = sequence & 0xFFFFFFFF, ack & 0xFFFFFFFF
        size = _TCP_HEADER + len(data)
        more = source + destination + sequence + ack + _NO_OPTIONS + flags + _WINDOW + self._sum + TCP + size
        checksum = _checksum(data, more) if data else -more % 0xFFFF
        header = _TCP.pack(source, destination, sequence, ack, _NO_OPTIONS | flags, _WINDOW, checksum)
        return self._head(TCP, size) + header + data

    def udp(self, ports: tuple[int, int], data: bytes) -> bytes:
        size = _UDP.size + len(data)
        checksum = _checksum(data, sum(ports) + self._sum + UDP + 2 * size)
        return self._head(UDP, size) + _UDP.pack(*ports, size, checksum or 0xFFFF) + data

    def icmp_error(self, name: str, about: bytes) -> bytes:
        """`about` is the frame that met the error."""
        kind, rest = bytes(_ERRORS[name][self._v6]), bytes(4) + about[len(_MACS) + 2 :]
        checksum = _checksum(kind + rest, self._sum + ICMPV6 + 4 + len(rest) if self._v6 else 0)
        return self._head(ICMPV6 if self._v6 else ICMP, 4 + len(rest)) + kind + checksum.to_bytes(2) + rest

    def _head(self, protocol: int, payload: int) -> bytes:
        """The Ethernet and IP headers, for a payload of that many bytes."""
        # Readers drop what they take for a copy of a packet, so each gets its own id or flow label.
        number = self._count = self._count % 0xFFFF + 1
        if self._v6:
            return _IPV6.pack(_OVER_IPV6, 6 << 28 | number, payload, protocol, self.ttl, self._addresses)
        size = 20 + payload
        checksum = -(0x4500 + size + number + _DONT_FRAGMENT + (self.ttl << 8) + protocol + self._sum) % 0xFFFF
        return _IPV4.pack(_OVER_IPV4, 0x45, size, number, _DONT_FRAGMENT, self.ttl, protocol, checksum, self._addresses)


def notice(text: str) -> bytes:
    """A frame that belongs to no conversation."""
    return _MACS + _EXPERIMENTAL + text.encode()
