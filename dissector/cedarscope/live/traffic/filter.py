"""Passes on HTCondor's packets and those that explain them, in their order.

A handshake comes before the bytes that tell whose it is, and a lookup before the connection that it is for. Such a
packet waits for up to `HOLD_SECONDS`, and those after it wait behind it.
"""

import struct
from collections import deque
from heapq import nlargest
from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.capture.packet import BY_VERSION, ICMP, ICMPV6, LINK_TYPES, TCP, UDP
from cedarscope.capture.pcap import RECORD_HEADER
from cedarscope.live.traffic import lookups
from cedarscope.live.traffic.connections import FOREIGN, KEPT, TrackedConnections
from cedarscope.live.traffic.headers import TCP_HEADER, UDP_HEADER, Ip, ends_of, ip_in_frame, read_ip
from cedarscope.live.traffic.peers import Peers
from cedarscope.live.traffic.signatures import SSH_BANNER, is_cedar_datagram
from cedarscope.live.traffic.sockets import Sockets
from cedarscope.live.traffic.verdict import MAX_REMEMBERED, Verdict
from cedarscope.streams.header import FIN, RST, SYN
from cedarscope.streams.icmp import ERRORS

HOLD_SECONDS: Final = 1.0
MAX_HELD_BYTES: Final = 64 << 20
_OVERHEAD: Final = 400  # charged for each entry that waits, so that tiny packets cannot pile up
_PACKET_COST: Final = 2000  # looking at a packet takes about as long as copying so many bytes
_BUSY_COST: Final = 200_000
_MAX_BUSY: Final = 100
_ICMP_HEADER: Final = 8
_CONTROL: Final = SYN | FIN | RST
_RECORD: Final = struct.Struct("=IIII")  # libpcap writes in this machine's byte order
# The fields that decide the usual packet, from the IP header on. They are where TCP has them if IP has no options.
_PLAIN_IPV4: Final = struct.Struct(">B5xHxB2x12s8xBB")
_PLAIN_IPV6: Final = struct.Struct(">B5xBx36s8xBB")


class _Fragments:
    """The fragments of one IP packet. They share the verdict on the first, which may not be the first to arrive."""

    def __init__(self, time: float) -> None:
        self.time = time
        self.verdict: Verdict | None = None

    def may_include(self, ip: Ip, time: float) -> bool:
        """An id is soon used again, perhaps by another program, and a packet has only one first fragment."""
        return abs(time - self.time) <= HOLD_SECONDS and not (ip.is_first and self.verdict is not None)

    def keeps(self, is_due: bool) -> bool | None:
        if self.verdict is None:
            return False if is_due else None
        return self.verdict if isinstance(self.verdict, bool) else self.verdict(is_due)


class TrafficFilter:
    """Takes whole pcap records and gives whole pcap records. `now` is any clock that never goes back."""

    def __init__(self, link: int, sockets: Sockets) -> None:
        self._link_header, self._type_at = LINK_TYPES[link]
        self._peers = Peers(sockets.ports)
        self._connections = TrackedConnections(self._peers, sockets.connections)
        self._lookups = lookups.Lookups(self._peers)
        self._fragments: Bounded[bytes, _Fragments] = Bounded(MAX_REMEMBERED)
        self._held: deque[tuple[float, bytes, Verdict]] = deque()  # with when each is due
        self._held_bytes = 0
        self._foreign_costs: dict[bytes, int] = {}  # by route

    def add(self, records: bytes, now: float) -> None:
        """Runs for every packet of the host, so the usual one, in an open connection, is decided in line."""
        owner_of, record_at = self._connections.by_route.get, _RECORD.unpack_from
        ipv4_at, ipv6_at = _PLAIN_IPV4.unpack_from, _PLAIN_IPV6.unpack_from
        to_ip, to_type = RECORD_HEADER + self._link_header, RECORD_HEADER + self._type_at
        has_type, least = self._type_at != BY_VERSION, self._link_header + _PLAIN_IPV4.size
        costs = self._foreign_costs
        at = kept_from = 0  # the records from `kept_from` up to `at` are kept, and go on in one piece
        while at < len(records):
            seconds, microseconds, size, _ = record_at(records, at)
            ip, stop, owner = at + to_ip, at + RECORD_HEADER + size, None
            if size >= least:
                version, fragment, protocol, route, offset, flags = ipv4_at(records, ip)
                if version == 0x45:
                    if protocol == TCP and not fragment & 0x3FFF and (not has_type or records[at + to_type] == 0x08):
                        owner, tcp = owner_of(route), ip + 20
                elif version >> 4 == 6 and ip + _PLAIN_IPV6.size <= stop:
                    version, protocol, route, offset, flags = ipv6_at(records, ip)
                    if protocol == TCP and (not has_type or records[at + to_type] == 0x86):
                        owner, tcp = owner_of(route), ip + 40
            state = None if owner is None or flags & _CONTROL else owner.state
            if state != KEPT or records.startswith(SSH_BANNER, tcp + (offset >> 4) * 4, stop):
                if kept_from < at:
                    self._hold(records[kept_from:at], True, now)
                if state == FOREIGN:
                    costs[route] = costs.get(route, 0) + size + _PACKET_COST
                else:
                    self._add_record(records[at:stop], seconds + microseconds / 1e6, now)
                kept_from = stop
            at = stop
        if kept_from < at:
            self._hold(records[kept_from:at], True, now)

    def take(self, now: float) -> bytes:
        """The records that are ready to be written."""
        ready = []
        while self._held:
            due, records, verdict = self._held[0]
            is_due = due <= now or self._held_bytes > MAX_HELD_BYTES
            is_kept = verdict if isinstance(verdict, bool) else verdict(is_due)
            if is_kept is None:
                break
            self._held.popleft()
            self._held_bytes -= len(records) + _OVERHEAD
            if is_kept:
                ready.append(records)
        return b"".join(ready)

    def take_busy_routes(self) -> list[bytes]:
        """Those of other programs that have cost the most since the last call, costliest first."""
        costs, self._foreign_costs = self._foreign_costs, {}
        return [route for route in nlargest(_MAX_BUSY, costs, key=costs.__getitem__) if costs[route] >= _BUSY_COST]

    def _hold(self, records: bytes, verdict: Verdict, now: float) -> None:
        if verdict is not False:
            self._held.append((now + HOLD_SECONDS, records, verdict))
            self._held_bytes += len(records) + _OVERHEAD

    def _add_record(self, record: bytes, time: float, now: float) -> None:
        type_at = self._type_at if self._type_at == BY_VERSION else RECORD_HEADER + self._type_at
        ip = ip_in_frame(record, RECORD_HEADER + self._link_header, type_at)
        if ip is None:
            return
        if ip.fragment_of:
            self._hold(record, self._judge_fragment(ip, time), now)
        elif ip.protocol in (ICMP, ICMPV6):
            self._add_error(record, ip, time, now)
        else:
            self._hold(record, self._judge(ip, time), now)

    def _judge(self, ip: Ip, time: float) -> Verdict:
        if ip.protocol == TCP:
            return self._connections.judge(ip, time)
        if ip.protocol != UDP or len(ip.body) <= UDP_HEADER:
            return False
        sender, receiver = ends_of(ip)
        if is_cedar_datagram(ip.body[UDP_HEADER:], self._peers.has_port(sender, receiver)):
            self._peers.add(sender, receiver)
            return True
        return lookups.PORT in (sender[-2:], receiver[-2:]) and self._lookups.judge(ip, time)

    def _judge_fragment(self, ip: Ip, time: float) -> Verdict:
        fragments = self._fragments.get(ip.fragment_of)
        if fragments is None or not fragments.may_include(ip, time):
            fragments = self._fragments.put(ip.fragment_of, _Fragments(time))
        if ip.is_first:
            fragments.verdict = self._judge(ip, time)
        return fragments.verdict if isinstance(fragments.verdict, bool) else fragments.keeps

    def _add_error(self, record: bytes, ip: Ip, time: float, now: float) -> None:
        """An ICMP error quotes the packet that it is about. All of that but its headers is overwritten with zeros."""
        quoted = read_ip(record, ip.body_at + _ICMP_HEADER)
        if quoted is None or not ip.body or (ip.protocol, ip.body[0]) not in ERRORS:
            return
        if not quoted.is_first or len(quoted.body) < UDP_HEADER or quoted.protocol not in (TCP, UDP):
            return
        if quoted.protocol == TCP:
            verdict, header = self._connections.judge_error(quoted, time), TCP_HEADER
        elif quoted.body[2:4] == lookups.PORT:
            verdict, header = self._lookups.judge_error(quoted), UDP_HEADER
        else:
            payload, at_known_port = quoted.body[UDP_HEADER:], self._peers.has_port(*ends_of(quoted))
            verdict, header = is_cedar_datagram(payload, at_known_port) if payload else at_known_port, UDP_HEADER
        self._hold(record[: quoted.body_at + header].ljust(len(record), b"\0"), verdict, now)
