"""Finds the innermost IP packet in a frame, through link layers, tags, tunnels and fragments."""

import ipaddress
from functools import lru_cache
from typing import Final

from librt.strings import read_u16_be, read_u32_be
from mypy_extensions import i64

from cedarscope.capture.fragments import Fragments

ETHERNET: Final = 1
RAW: Final = 101
BY_VERSION: Final = -1

# For each LINKTYPE: the size of its header, and where in it the EtherType stands.
LINK_TYPES: Final = {
    0: (4, BY_VERSION),  # BSD loopback
    ETHERNET: (14, 12),
    12: (0, BY_VERSION),  # raw IP, as libpcap numbers it on a live interface
    RAW: (0, BY_VERSION),
    108: (4, BY_VERSION),  # OpenBSD loopback
    113: (16, 14),  # Linux cooked
    228: (0, BY_VERSION),  # IPv4
    229: (0, BY_VERSION),  # IPv6
    276: (20, 0),  # Linux cooked, version 2
}

# EtherTypes. Each step of decoding returns the type of the next header, or one of the last two.
IPV4: Final = 0x0800
IPV6: Final = 0x86DD
VLAN_TAGS: Final = (0x8100, 0x88A8, 0x9100)
BRIDGED: Final = 0x6558  # a whole Ethernet frame
ERSPAN_2: Final = 0x88BE  # and type I, which has no header
ERSPAN_3: Final = 0x22EB
TRANSPORT: Final = -2
NOTHING: Final = -3

# IP protocols
HOP_BY_HOP: Final = 0
ICMP: Final = 1
IPV4_IN_IP: Final = 4
TCP: Final = 6
UDP: Final = 17
IPV6_IN_IP: Final = 41
ROUTING: Final = 43
FRAGMENT: Final = 44
GRE: Final = 47
AUTHENTICATION: Final = 51
ICMPV6: Final = 58
DESTINATION_OPTIONS: Final = 60

VXLAN_PORT: Final = 4789
LINUX_VXLAN_PORT: Final = 8472
MAX_HEADERS: Final = 16
IPV6_MARK: Final = 1 << 128  # keeps ::1 apart from 0.0.0.1


@lru_cache(maxsize=65536)
def address_text(address: int) -> str:
    return str(ipaddress.IPv6Address(address - IPV6_MARK) if address >= IPV6_MARK else ipaddress.IPv4Address(address))


class Packet:
    """The packet last read. One object serves a whole capture."""

    # Its transport header and payload are `block[start:end]`, of which the capture has `block[start:stop]`.
    block: bytes = b""
    start: i64 = 0
    stop: i64 = 0
    end: i64 = 0

    protocol: i64 = 0
    source: int = 0
    destination: int = 0
    ident: i64 = 0  # IPv6 has one only in fragments
    ttl: i64 = 0
    view: i64 = 0  # see `PacketSink.view`; set by the sink

    too_deep: int = 0  # packets skipped for their nesting; whoever reports them resets it

    _time: float = 0.0
    _link: i64 = -1
    _link_header: i64 = 0
    _type_at: i64 = 0

    def __init__(self) -> None:
        self.fragments = Fragments()

    def read(self, link: i64, block: bytes, start: i64, stop: i64, length: i64, time: float) -> bool:
        """False if the frame is not IP, is malformed, or is a fragment that completes nothing."""
        if link != self._link:
            if link not in LINK_TYPES:
                return False
            self._link = link
            self._link_header, self._type_at = LINK_TYPES[link]
        self.block = block
        self.start = start
        self.stop = stop
        self.end = start + length
        self._time = time
        kind = self._step_over(self._link_header, self._type_at)
        headers: i64 = 0
        while kind >= 0 and headers < MAX_HEADERS:
            if kind == IPV4:
                kind = self._ipv4()
            elif kind == IPV6:
                kind = self._ipv6()
            elif kind == BRIDGED:
                kind = self._step_over(14, 12)
            elif kind in VLAN_TAGS:
                kind = self._step_over(4, 2)
            else:
                return False
            headers += 1
        if kind >= 0:
            self.too_deep += 1
        return kind == TRANSPORT

    def _step_over(self, size: i64, type_at: i64) -> i64:
        at = self.start
        self.start = at + size
        if at + size >= self.stop:
            return NOTHING
        if type_at == BY_VERSION:
            return IPV6 if self.block[at + size] >> 4 == 6 else IPV4
        return i64(read_u16_be(self.block, at + type_at))

    def _trim(self, end: i64) -> None:
        """Leaves out Ethernet padding and trailers."""
        if end < self.end:
            self.end = end
            if end < self.stop:
                self.stop = end

    def _ipv4(self) -> i64:
        block = self.block
        at = self.start
        if at + 20 > self.stop or not 0x45 <= block[at] <= 0x4F:
            return NOTHING
        total = i64(read_u16_be(block, at + 2))
        if total:  # segmentation offload and BIG TCP leave it 0
            self._trim(at + total)
        self.start = at + (block[at] & 15) * 4
        self.ident = i64(read_u16_be(block, at + 4))
        self.ttl = block[at + 8]
        self.protocol = block[at + 9]
        self.source = read_u32_be(block, at + 12)
        self.destination = read_u32_be(block, at + 16)
        fragment = i64(read_u16_be(block, at + 6))
        if fragment & 0x3FFF and not self._reassemble((fragment & 0x1FFF) * 8, fragment & 0x2000 != 0):
            return NOTHING
        if self.protocol == TCP:
            return TRANSPORT
        return self._tunnel()

    def _ipv6(self) -> i64:
        block = self.block
        at = self.start
        if at + 40 > self.stop or block[at] >> 4 != 6:
            return NOTHING
        payload = i64(read_u16_be(block, at + 4))
        if payload:  # 0 in jumbograms too
            self._trim(at + 40 + payload)
        self.start = at + 40
        self.ident = 0
        self.protocol = block[at + 6]
        self.ttl = block[at + 7]
        self.source = int.from_bytes(block[at + 8 : at + 24], "big") | IPV6_MARK
        self.destination = int.from_bytes(block[at + 24 : at + 40], "big") | IPV6_MARK
        for _ in range(MAX_HEADERS):
            if self.protocol not in (HOP_BY_HOP, ROUTING, FRAGMENT, AUTHENTICATION, DESTINATION_OPTIONS):
                return self._tunnel()
            if not self._ipv6_extension():
                return NOTHING
        self.too_deep += 1
        return NOTHING

    def _ipv6_extension(self) -> bool:
        block = self.block
        at = self.start
        if at + 8 > self.stop:
            return False
        kind = self.protocol
        self.protocol = block[at]
        if kind != FRAGMENT:
            self.start = at + 8 + block[at + 1] * (4 if kind == AUTHENTICATION else 8)
            return True
        self.start = at + 8
        self.ident = i64(read_u32_be(block, at + 4))
        fragment = i64(read_u16_be(block, at + 2))
        return self._reassemble(fragment & 0xFFF8, fragment & 1 != 0)

    def _reassemble(self, offset: i64, more: bool) -> bool:
        if self.start > self.end:
            return False
        key = (self.source, self.destination, self.protocol, self.ident)
        data = self.block[self.start : self.stop]
        whole = self.fragments.add(key, offset, data, self.end - self.start, more, self._time)
        if whole is None:
            return False
        self.block, self.end = whole
        self.start = 0
        self.stop = len(self.block)
        return True

    def _tunnel(self) -> i64:
        if self.protocol == IPV4_IN_IP:
            return IPV4
        if self.protocol == IPV6_IN_IP:
            return IPV6
        if self.protocol == GRE:
            return self._gre()
        if self.protocol == UDP and self.start + 16 <= self.stop:
            port = i64(read_u16_be(self.block, self.start + 2))
            if port in (VXLAN_PORT, LINUX_VXLAN_PORT) and self.block[self.start + 8] & 0x08:
                self.start += 16
                return BRIDGED
        return TRANSPORT

    def _gre(self) -> i64:
        """RFC 2890, and draft-foschiano-erspan for mirrored traffic."""
        flags = self.block[self.start] if self.start < self.stop else 0
        sequenced = flags >> 4 & 1
        kind = self._step_over(4 * (1 + (flags >> 7) + (flags >> 5 & 1) + sequenced), 2)
        if kind == ERSPAN_2:
            self.start += 8 * sequenced
            return BRIDGED
        if kind == ERSPAN_3 and self.start + 12 <= self.stop:
            self.start += 20 if self.block[self.start + 11] & 1 else 12  # with or without a platform subheader
            return BRIDGED
        return kind
