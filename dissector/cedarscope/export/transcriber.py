"""Turns the events of one TCP connection into records."""

import math
from typing import Final

from cedarscope.export import record
from cedarscope.export.record import Conversation, EndPlan, Plan, RecordQueue
from cedarscope.export.redact import GREETING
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


class Transcriber:
    def __init__(self, queue: RecordQueue, connection: Connection, flow: Flow) -> None:
        self.flow = flow
        self._queue = queue
        self._connection = connection
        self._latest = [0.0, 0.0]  # by end: the time of its last record
        self._missed = [0, 0]  # by end: how much of what the capture lacks is accounted for
        self._announcement: tuple[int, Layout, Fields] | None = None  # the row that file data may follow
        self._last_row = 0
        self._has_syn = False
        self._has_accept = False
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
            self._add(record.DAMAGED, end, message.time, message.frame, size=message.size)
            return
        elif missed:
            self._add(record.GAP, end, message.time, message.frame, size=missed)
        if payload is None:
            self._has_sealed = True
            self._add(record.SEALED, end, message.time, message.frame, size=message.size)
            return
        self._read_after_sealed |= self._has_sealed and layout is not UNKNOWN
        row = self._add(
            record.GREETING if layout is GREETING else record.MESSAGE, end, message.time, message.frame, payload
        )
        if layout in _ANNOUNCE_FILES:
            self._announcement = (row, layout, message.fields)

    def dialling(self) -> None:
        """While no answer has come, adds the latest SYN and any ICMP error. The flow itself keeps only a count."""
        flow, caller = self.flow, self.flow.ends[CALLER]
        self._opening()
        if flow.accepted or not flow.syns or flow.syns != caller.packets:
            return
        if caller.last_packet > max(flow.started, self._latest[CALLER]):
            self._add(record.SYN, CALLER, caller.last_packet, flow.last_frame)
        if flow.icmp and not self._has_icmp:
            self._has_icmp = True
            self._add(record.ICMP, CALLER, caller.last_packet, flow.last_frame)

    def transfer_over(self, transfer: Transfer) -> None:
        """A file that was cut short has had no FILE_DATA."""
        file, end = transfer.current, transfer.sender ^ self._connection.flipped
        if file is None or file.delivered is None:
            return
        self._unfinished = file.delivered % CHUNK if transfer.sealed else None
        if not transfer.sealed and self._omit_file():
            self._newly_missed(end)
            payload = messages.FILE_DATA.pack({"delivered": file.delivered})
            self._add(record.MESSAGE, end, transfer.progress[-1][0], transfer.last_frame, payload)

    def ended(self, event: Ended) -> None:
        if event.mid_message and self._unfinished is not None and self._connection.cedar:
            end = event.awaited_from ^ self._connection.flipped
            self._add(record.UNFINISHED, end, self.flow.ends[end].last_data, event.frame, size=self._unfinished or 1)

    def close(self) -> None:
        """Adds what TCP itself did, once the flow is over."""
        flow, connection = self.flow, self._connection
        for index, end in enumerate(flow.ends):
            if not connection.cedar and (captured := end.sent - end.missed):
                self._add(record.FOREIGN, index, end.last_data, flow.first_frame, size=min(captured, MAX_FOREIGN))
            if missed := self._newly_missed(index):
                self._add(record.GAP, index, end.last_data, flow.last_frame, size=missed)
        plan = self.plan()
        self.dialling()
        self._queue.describe(self.conversation(), plan)
        self._closing()

    def conversation(self) -> Conversation:
        flow, (caller, callee) = self.flow, self.flow.ends
        span = (flow.started, flow.last_packet)
        return Conversation(flow.number, caller.address, callee.address, callee.port, *span, self._connection.cedar)

    def plan(self) -> Plan:
        # A reader cannot tell plaintext from AES within one connection, and what was read matters more.
        connection = self._connection
        tagged = connection.cipher == AES or connection.stage == UNSEEN
        sealed = connection.sealed and not (tagged and self._read_after_sealed)
        flow, ends = self.flow, (self._end_plan(CALLER), self._end_plan(CALLEE))
        # Any number would do that tells apart connections between the same ports.
        sequence = round(flow.started * 1e6) + flow.number
        return Plan(
            ends, sequence, flow.round_trip, flow.reset_by, flow.reset_ttl, flow.icmp, flow.icmp_from, sealed, tagged
        )

    def presume_file(self) -> None:
        """Takes it that file data follows a size that is still the last message."""
        if self._announcement is not None:
            row, _, fields = self._announcement
            if row == self._last_row and fields.get("size", 0) > 0:
                self._mark_omitted(*self._announcement)

    def _opening(self) -> None:
        flow = self.flow
        if flow.syns and not self._has_syn:
            self._has_syn = True
            self._queue.add(flow.number, record.SYN, CALLER, flow.started, flow.first_frame, b"", 0, False)
        if flow.accepted and not self._has_accept:
            self._has_accept = True
            self._queue.add(flow.number, record.ACCEPT, CALLEE, flow.accepted, flow.first_frame + 1, b"", 0, False)

    def _closing(self) -> None:
        flow = self.flow
        if flow.closed_by != NOBODY:
            self._hang_up(flow.closed_by)
        self._add(record.OVER, CALLER, max(flow.last_packet, *self._latest), flow.last_frame)

    def _hang_up(self, closer: int) -> None:
        """Bytes that waited behind a hole are timed late. No FIN or reset may overtake them, or the first close."""
        flow, other = self.flow, 1 - closer
        reset_first = flow.reset_by == closer and flow.ends[closer].fin != flow.closed_at
        if not reset_first:
            self._add(record.FIN, closer, flow.closed_at, flow.closed_frame)
            if flow.ends[other].fin:
                self._add(record.FIN, other, max(flow.ends[other].fin, self._latest[closer]), flow.last_frame)
        if flow.reset_by != NOBODY:
            time, frame = (flow.closed_at, flow.closed_frame) if reset_first else (flow.last_packet, flow.last_frame)
            self._add(record.RESET, flow.reset_by, max(time, *self._latest), frame)

    def _end_plan(self, index: int) -> EndPlan:
        end = self.flow.ends[index]
        return EndPlan(end.address, end.port, end.ttl, end.last_packet, self._acked_until(index))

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
        self._mark_omitted(*self._announcement)
        self._announcement = None
        return True

    def _mark_omitted(self, row: int, layout: Layout, fields: Fields) -> None:
        self._queue.replace(row, layout.pack(masked_fields(layout, fields) | {"chunk": exported.OMITTED}))

    def _add(self, kind: int, end: int, time: float, frame: int, data: bytes = b"", size: int = 0) -> int:
        if not self._has_accept:
            self._opening()
        flow = self.flow
        time = self._latest[end] = max(time, self._latest[end], flow.accepted)
        self._last_row = self._queue.add(flow.number, kind, end, time, frame, data, size, self._connection.signed)
        return self._last_row
