"""Copies the real packets of some conversations, each cut off after its headers."""

import struct
from ipaddress import ip_address
from typing import BinaryIO, Final

from cedarscope.capture.fragments import Fragments
from cedarscope.capture.merge import Capture
from cedarscope.capture.packet import ICMP, ICMPV6, IPV6_MARK, RAW, TCP, UDP, Packet
from cedarscope.capture.sink import PacketSink
from cedarscope.capture.writer import PcapngWriter
from cedarscope.errors import CedarscopeError
from cedarscope.export.carried import comment
from cedarscope.export.file import add_labels, signature
from cedarscope.export.scope import Scope
from cedarscope.export.spool import Spool
from cedarscope.export.write import Written
from cedarscope.findings.finding import Finding
from cedarscope.streams.icmp import error_name

_ABOUT: Final = "These are the real packets, each cut off after its headers."
_PORTS: Final = struct.Struct(">HH")
_SMALL_HEADER: Final = 8  # UDP's and ICMP's
_NO_ADDRESS: Final = -1


def write_headers(
    file: BinaryIO, capture: Capture, spool: Spool, scope: Scope, findings: list[Finding], judged: list[str]
) -> Written:
    """`capture` is the original, not yet read. The spool says which conversations are kept."""
    copier = _Copier(PcapngWriter(file), spool, scope, findings)
    for _ in capture.feed(copier):
        pass
    writer, numbers = copier.writer, copier.numbers
    if not writer.frames:
        raise CedarscopeError("nothing to export: no packet fits the options")
    if capture.dropped:
        writer.dropped(capture.dropped, copier.time)
    add_labels(writer, copier.time, findings, judged, lambda each: [numbers[at] for at in each.frames if at in numbers])
    return Written(writer.frames, len(findings), 0)


class _Copier(PacketSink):
    def __init__(self, writer: PcapngWriter, spool: Spool, scope: Scope, findings: list[Finding]) -> None:
        self.writer = writer
        self.time = 0.0
        self.numbers: dict[int, int] = {}  # of the frames that findings cite: the export's, by the original's
        self._scope = scope
        self._packet = Packet()
        self._routes: set[tuple[int, ...]] = set()  # a protocol, two addresses and, where they matter, ports
        self._add_routes(spool)
        self._cited = {frame for finding in findings for each in finding.occurrences for frame in each.frames}
        self._first_comments = [signature(_ABOUT), *[comment(finding) for finding in findings if not finding.frames]]
        self._comments: dict[int, list[str]] = {}
        for finding in findings:
            for frame in finding.frames:
                self._comments.setdefault(frame, []).append(comment(finding))
        self._about_hosts = {frame for finding in findings if finding.parties for frame in finding.frames}

    def _add_routes(self, spool: Spool) -> None:
        for each in spool.conversations():
            if not spool.is_kept(each.id):
                continue
            caller, callee = _number(each.caller), _number(each.callee)
            if each.id < 0:
                self._routes |= {(UDP, caller, callee), (UDP, caller, callee, each.port)}
            else:
                port = spool.plan(each.id).ends[0].port
                self._routes |= {(TCP, caller, callee), (TCP, caller, callee, port, each.port)}
                self._routes |= {(TCP, callee, caller), (TCP, callee, caller, each.port, port)}

    def packet(self, link: int, block: bytes, start: int, stop: int, length: int, time: float, frame: int) -> None:
        end, route = self._headers(link, block, start, stop, length, False)
        # A finding may rest on packets of no conversation, such as those of DNS.
        if end > start and time <= self._scope.until and (frame in self._about_hosts or self._keeps(route, time)):
            comments = [*self._first_comments, *self._comments.get(frame, ())]
            self.writer.write(block[start:end], time, length, link, comments)
            self.time, self._first_comments = time, []
            if frame in self._cited:
                self.numbers[frame] = self.writer.frames

    def _keeps(self, route: tuple[int, ...], time: float) -> bool:
        return route in self._routes and (route[0] == TCP or time >= self._scope.since)

    def _headers(
        self, link: int, block: bytes, start: int, stop: int, length: int, is_quoted: bool
    ) -> tuple[int, tuple[int, ...]]:
        """Where the headers end, and the route. An ICMP error has the route of the packet that it quotes."""
        packet = self._packet
        packet.source = _NO_ADDRESS
        is_whole = packet.read(link, block, start, stop, length, 0.0)
        if not is_whole:
            packet.fragments = Fragments()  # each fragment is copied as it came, so none may be joined to the next
        if packet.source == _NO_ADDRESS or packet.block is not block:
            return start, ()
        at, stop, route = packet.start, packet.stop, (packet.protocol, packet.source, packet.destination)
        if not is_whole or at + _PORTS.size > stop:
            return min(at, stop), route
        ports = _PORTS.unpack_from(block, at)
        if packet.protocol == TCP:
            return min(at + 4 * (block[at + 12] >> 4), stop) if at + 12 < stop else stop, route + ports
        after = min(at + _SMALL_HEADER, stop)
        if packet.protocol == UDP:
            return after, (*route, ports[1])
        if is_quoted or packet.protocol not in (ICMP, ICMPV6):
            return at, ()
        if not error_name(packet.protocol, block[at], block[at + 1]):
            return after, ()
        return self._headers(RAW, block, after, stop, packet.end - after, True)


def _number(address: str) -> int:
    return int(ip_address(address)) | IPV6_MARK * (":" in address)
