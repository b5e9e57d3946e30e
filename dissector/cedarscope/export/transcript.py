"""Turns the events of one TCP connection into records."""

import math
from typing import Final

from cedarscope.export.redact import GREETING
from cedarscope.export.spool import Conversation, Kind, Plan, Record, Spool
from cedarscope.protocol import exported, messages
from cedarscope.protocol.connection import UNSEEN, Connection
from cedarscope.protocol.events import Ended, Message
from cedarscope.protocol.layout import UNKNOWN, Fields, Layout
from cedarscope.protocol.lengths import CHUNK
from cedarscope.protocol.masking import masked_fields
from cedarscope.protocol.sandbox import Transfer
from cedarscope.streams.flow import CALLEE, CALLER, NOBODY, Flow
from cedarscope.wire.ciphers import AES

MAX_FOREIGN: Final = 60_000  # bytes of filler for each side of a connection that is not CEDAR
_ANNOUNCE_FILES: Final = (messages.FILE_SIZE, messages.FILE_NAME, messages.FETCHED)


class Transcript:
    def __init__(self, spool: Spool, connection: Connection, flow: Flow) -> None:
        self.flow = flow
        self._spool = spool
        self._connection = connection
        self._latest = [0.0, 0.0]  # by end: the time of its last record
        self._missed = [0, 0]  # by end: how much of what the capture lacks is accounted for
        self._announcement: tuple[int, Layout, Fields] | None = None  # the row that file data may follow
        self._has_icmp = False
        self._has_sealed = False
        self._read_after_sealed = False
        self._unfinished: int | None = 0  # how much of a cut message came; None if FILE_DATA stands for it

    def message(self, message: Message, payload: bytes | None) -> None:
        """`payload` is None for a message that no key opened."""
        end, layout = message.side ^ self._connection.flipped, message.layout
        missed = self._newly_missed(end) if self._connection.out_of_step or layout is messages.FILE_DATA else 0
        if layout is messages.FILE_DATA and payload is not None:
            self._omit_file()
        elif missed and layout is UNKNOWN:
            self._add(Kind.DAMAGED, end, message.time, message.frame, size=message.size)
            return
        elif missed:
            self._add(Kind.GAP, end, message.time, message.frame, size=missed)
        if payload is None:
            self._has_sealed = True
            self._add(Kind.SEALED, end, message.time, message.frame, size=message.size)
            return
        self._read_after_sealed |= self._has_sealed and layout is not UNKNOWN
        row = self._add(
            Kind.GREETING if layout is GREETING else Kind.MESSAGE, end, message.time, message.frame, payload
        )
        if layout in _ANNOUNCE_FILES:
            self._announcement = (row, layout, message.fields)

    def dialling(self) -> None:
        """While no answer has come, adds the latest SYN and any ICMP error. The flow itself keeps only a count."""
        flow, caller = self.flow, self.flow.ends[CALLER]
        if flow.accepted or not flow.syns or flow.syns != caller.packets:
            return
        if caller.last_packet > max(flow.started, self._latest[CALLER]):
            self._add(Kind.SYN, CALLER, caller.last_packet, flow.last_frame)
        if flow.icmp and not self._has_icmp:
            self._has_icmp = True
            self._add(Kind.ICMP, CALLER, caller.last_packet, flow.last_frame)

    def transfer_over(self, transfer: Transfer) -> None:
        """A file that was cut short has had no FILE_DATA."""
        file, end = transfer.current, transfer.sender ^ self._connection.flipped
        if file is None or file.delivered is None:
            return
        self._unfinished = file.delivered % CHUNK if transfer.sealed else None
        if not transfer.sealed and self._omit_file():
            self._newly_missed(end)
            payload = messages.FILE_DATA.pack({"delivered": file.delivered})
            self._add(Kind.MESSAGE, end, transfer.progress[-1][0], transfer.last_frame, payload)

    def ended(self, event: Ended) -> None:
        if event.mid_message and self._unfinished is not None and self._connection.cedar:
            end = event.awaited_from ^ self._connection.flipped
            self._add(Kind.UNFINISHED, end, self.flow.ends[end].last_data, event.frame, size=self._unfinished or 1)

    def close(self) -> None:
        """Adds what TCP itself did, once the flow is over."""
        flow, connection = self.flow, self._connection
        for index, end in enumerate(flow.ends):
            if not connection.cedar and (captured := end.sent - end.missed):
                self._add(Kind.FOREIGN, index, end.last_data, flow.first_frame, size=min(captured, MAX_FOREIGN))
            if missed := self._newly_missed(index):
                self._add(Kind.GAP, index, end.last_data, flow.last_frame, size=missed)
        # A reader cannot tell plaintext from AES within one connection, and what was read matters more.
        tagged = connection.cipher == AES or connection.stage == UNSEEN
        sealed = connection.sealed and not (tagged and self._read_after_sealed)
        plan = Plan(flow, sealed, tagged, (self._acked_until(CALLER), self._acked_until(CALLEE)))
        self._opening()
        self._closing()
        caller, callee = flow.ends
        span = (flow.started, flow.last_packet)
        self._spool.describe(
            Conversation(flow.number, caller.address, callee.address, callee.port, *span, connection.cedar), plan
        )

    def _opening(self) -> None:
        flow = self.flow
        if flow.syns:
            self._spool.add(Record(flow.number, Kind.SYN, CALLER, flow.started, flow.first_frame))
        if flow.accepted:
            self._spool.add(Record(flow.number, Kind.ACCEPT, CALLEE, flow.accepted, flow.first_frame + 1))
        self.dialling()

    def _closing(self) -> None:
        flow = self.flow
        if flow.closed_by != NOBODY:
            self._hang_up(flow.closed_by)
        self._add(Kind.OVER, CALLER, max(flow.last_packet, *self._latest), flow.last_frame)

    def _hang_up(self, closer: int) -> None:
        """Bytes that waited behind a hole are timed late. No FIN or reset may overtake them, or the first close."""
        flow, other = self.flow, 1 - closer
        reset_first = flow.reset_by == closer and flow.ends[closer].fin != flow.closed_at
        if not reset_first:
            self._add(Kind.FIN, closer, flow.closed_at, flow.closed_frame)
            if flow.ends[other].fin:
                self._add(Kind.FIN, other, max(flow.ends[other].fin, self._latest[closer]), flow.last_frame)
        if flow.reset_by != NOBODY:
            time, frame = (flow.closed_at, flow.closed_frame) if reset_first else (flow.last_packet, flow.last_frame)
            self._add(Kind.RESET, flow.reset_by, max(time, *self._latest), frame)

    def _acked_until(self, index: int) -> float:
        end = self.flow.ends[index]
        if not self.flow.ends[1 - index].packets:
            return 0.0
        return math.inf if end.acked >= end.sent else min(end.last_acked, math.nextafter(self._latest[index], 0))

    def _newly_missed(self, index: int) -> int:
        missed = self.flow.ends[index].missed
        new, self._missed[index] = missed - self._missed[index], missed
        return new

    def _omit_file(self) -> bool:
        """Marks the message that gave the file's size. Only now is it certain to have been one."""
        if self._announcement is None:
            return False
        row, layout, fields = self._announcement
        self._spool.replace(row, layout.pack(masked_fields(layout, fields) | {"chunk": exported.OMITTED}))
        self._announcement = None
        return True

    def _add(self, kind: Kind, end: int, time: float, frame: int, data: bytes = b"", size: int = 0) -> int:
        time = self._latest[end] = max(time, self._latest[end], self.flow.accepted)
        return self._spool.add(Record(self.flow.number, kind, end, time, frame, data, size, self._connection.signed))
