"""Rebuilds the packets of one TCP connection from its records."""

from collections.abc import Iterator
from typing import Final

from cedarscope.export import record as kinds
from cedarscope.export.frames import DEFAULT_TTL, Route
from cedarscope.export.record import EndPlan, ExportRecord, Plan
from cedarscope.export.redact import FILLER, marked, unreadable
from cedarscope.protocol.exported import EXPORT_MARK, FILLER_MARK
from cedarscope.streams.flow import CALLEE, CALLER
from cedarscope.streams.header import ACK, FIN, RST, SYN
from cedarscope.wire.boundary import HEADER, MAX_PACKET, SIGNED_HEADER
from cedarscope.wire.ciphers import IV_SIZE, TAG_SIZE

PACKET: Final = 60_000  # the most of a message in one CEDAR packet; each packet is one TCP segment
_PUSH: Final = 0x08


class _Sender:
    def __init__(self, end: EndPlan, peer: EndPlan, sequence: int) -> None:
        self.route = Route(end.address, peer.address, end.ttl or DEFAULT_TTL)
        self.ports = (end.port, peer.port)
        self.next = self.acked = sequence
        self.owes_iv = False


class Rebuilder:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._is_marked = False
        caller, callee = plan.ends
        self._first = plan.sequence
        self._senders = (_Sender(caller, callee, self._first + 1), _Sender(callee, caller, self._first + 1))

    def revise(self, plan: Plan) -> None:
        """Takes a later plan, but keeps the framing that the mark has already promised."""
        self._plan = plan._replace(sealed=self._plan.sealed, tagged=self._plan.tagged) if self._is_marked else plan

    def frames(self, record: ExportRecord) -> list[bytes]:
        """The first is the one that the record is about."""
        data, end = record.data, record.end
        if record.kind != kinds.MESSAGE or len(data) > PACKET or record.time > self._plan.ends[end].acked_until:
            return list(self._any_frames(record))
        # Nearly every record is one short message that was acknowledged.
        sender, receiver = self._senders[end], self._senders[1 - end]
        packet = self._header(record, True, len(data)) + data
        sent = sender.route.tcp(sender.ports, sender.next, receiver.acked, _PUSH | ACK, packet)
        sender.next = sender.acked = sender.next + len(packet)
        return [sent, receiver.route.tcp(receiver.ports, receiver.next, sender.acked, ACK, b"")]

    def _any_frames(self, record: ExportRecord) -> Iterator[bytes]:
        kind, end = record.kind, record.end
        sender = self._senders[end]
        if kind == kinds.SYN:
            yield self._syn()
        elif kind == kinds.ACCEPT:
            yield sender.route.tcp(sender.ports, self._first, self._first + 1, SYN | ACK, b"")
            if self._plan.round_trip:
                yield self._segment(CALLER, ACK)
        elif kind == kinds.ICMP:
            plan = self._plan
            yield Route(plan.icmp_from, plan.ends[CALLER].address).icmp_error(plan.icmp, self._syn())
        elif kind == kinds.RESET:
            sender.route.ttl = self._plan.reset_ttl
            yield self._segment(end, RST | ACK)
        elif kind == kinds.FIN:
            yield self._segment(end, FIN | ACK)
            if self._plan.ends[1 - end].last_packet >= record.time and self._plan.reset_by != 1 - end:
                yield from self._acknowledge(record)
        elif kind != kinds.OVER:
            yield from self._data(record)

    def _data(self, record: ExportRecord) -> Iterator[bytes]:
        sender, size = self._senders[record.end], record.size
        if record.kind == kinds.DAMAGED:
            size = min(size + TAG_SIZE * (self._plan.sealed and self._plan.tagged), MAX_PACKET) or 1
            yield self._segment(record.end, ACK, self._header(record, True, size))
        if record.kind in (kinds.DAMAGED, kinds.GAP):
            sender.next += size
            yield from self._acknowledge(record)
            return
        for packet in [FILLER * size] if record.kind == kinds.FOREIGN else self._packets(record):
            yield self._segment(record.end, _PUSH | ACK, packet)
            yield from self._acknowledge(record)

    def _packets(self, record: ExportRecord) -> Iterator[bytes]:
        plan, sender, data = self._plan, self._senders[record.end], record.data
        hidden = record.kind in (kinds.SEALED, kinds.UNFINISHED)
        if record.kind == kinds.GREETING:
            self._is_marked = True
            data = marked(data, FILLER_MARK if plan.sealed else EXPORT_MARK)
            self._senders[CALLER].owes_iv = self._senders[CALLEE].owes_iv = True
        elif hidden:
            data = FILLER * record.size if plan.sealed else unreadable(record.size)
        for start in range(0, len(data) or 1, PACKET):
            part = data[start : start + PACKET]
            if hidden and plan.sealed and plan.tagged:
                part += FILLER * (TAG_SIZE + IV_SIZE * sender.owes_iv)
                sender.owes_iv = False
            last = start + PACKET >= len(data) and record.kind != kinds.UNFINISHED
            yield self._header(record, last, len(part)) + part

    def _header(self, record: ExportRecord, last: bool, size: int) -> bytes:
        header = (last << 32 | size).to_bytes(HEADER)
        return header.ljust(SIGNED_HEADER, b"\0") if record.signed and self._plan.sealed else header

    def _syn(self) -> bytes:
        caller = self._senders[CALLER]
        return caller.route.tcp(caller.ports, self._first, 0, SYN, b"")

    def _segment(self, end: int, flags: int, data: bytes = b"") -> bytes:
        sender = self._senders[end]
        frame = sender.route.tcp(sender.ports, sender.next, self._senders[1 - end].acked, flags, data)
        sender.next += len(data) + (flags & FIN)
        return frame

    def _acknowledge(self, record: ExportRecord) -> Iterator[bytes]:
        # What never arrived must not seem to have, or the silence after it would be blamed on the daemon.
        if record.time <= self._plan.ends[record.end].acked_until:
            sender = self._senders[record.end]
            sender.acked = sender.next
            yield self._segment(1 - record.end, ACK)
