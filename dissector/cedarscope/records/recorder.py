"""Turns the decoder's events, whose objects go on changing, into records, which never do."""

from collections.abc import Callable
from typing import Any, Final

from cedarscope.protocol.commands import CLIENT, COMMANDS, INVALIDATE, QUERY, SERVER, UPDATE, DialogueKind
from cedarscope.protocol.connection import OPENING, RAW, UNSEEN, Connection
from cedarscope.protocol.events import (
    CaptureLapse,
    Ended,
    Event,
    Fragment,
    GaveUp,
    LookupTrouble,
    LostFragments,
    Message,
    Observer,
    Opened,
    Tick,
    TransferEvent,
    Waiting,
)
from cedarscope.protocol.layout import SEALED
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import (
    BrokenUdpMessage,
    CaptureEnd,
    ConnectionClosed,
    ConnectionOpened,
    Lapse,
    LimitReached,
    Second,
    TroubledLookup,
    UdpMessage,
    Wait,
    WaitOver,
)
from cedarscope.records.excerpt import ExcerptReader, Paths
from cedarscope.records.frozen import Frozen
from cedarscope.records.listing import QUERY_TYPES, ListingReader
from cedarscope.records.message import record_message
from cedarscope.records.query import QUEUE_QUERY, Query, QueryReader
from cedarscope.records.refusal import RefusalReader
from cedarscope.records.transfer import record_transfer
from cedarscope.records.update import FEW_VALUES, SealedUpdate, UpdateReader, record_invalidation

# A dialogue ends with the first FIN, and the other side's answer to that FIN tells much.
_SETTLE_SECONDS: Final = 0.5


class Needs(Frozen):
    """What the readers of the records ask for, beyond those that are always made."""

    def __init__(self, excerpts: Paths, ad_detail: int = FEW_VALUES, messages: bool = False) -> None:
        self.excerpts = excerpts
        self.ad_detail = ad_detail  # or WITH_STATE, or WHOLE_AD
        self.messages = messages


class _Followed:
    """A connection that is past its handshake. Its messages share one record of it, until the capture misses bytes."""

    def __init__(self, record: ConnectionRecord, missed: int) -> None:
        self.record = record
        self.missed = missed
        self.updates: UpdateReader | None = None


class Recorder(Observer):
    def __init__(self, needs: Needs, emit: Callable[[Any], None]) -> None:
        self._excerpts = ExcerptReader(needs.excerpts)
        self._ad_detail = needs.ad_detail
        self._wants_messages = needs.messages
        self._emit = emit
        self._listings = ListingReader(needs.ad_detail)
        self._followed: dict[Connection, _Followed] = {}
        self._closing: list[Ended] = []
        self._waits: dict[Connection, Wait] = {}  # as last recorded
        self._still_waiting: set[Connection] = set()  # in this second
        self._early: Message | None = None
        self._query_reader = QueryReader()
        self._queries: dict[Connection, Query | None] = {}  # until their connections close
        self._refusals = RefusalReader()

    def event(self, event: Event) -> None:
        early, self._early = self._early, None
        if early is None:
            event.tell(self)
        elif isinstance(event, Opened) and event.connection is early.connection and _has_no_handshake(early.connection):
            self.opened(event)
            self._record(early)
        else:
            self._record(early)
            event.tell(self)

    def message(self, message: Message) -> None:
        connection = message.connection
        if connection.stage == OPENING or (connection.stage == UNSEEN and connection.command < 0):
            self._early = message  # it may be what shows the connection's command, which the next event then tells
        else:
            self._record(message)

    def fragment(self, fragment: Fragment) -> None:
        if self._wants_messages:
            self._emit(record_message(fragment, self._connection_of(fragment)))

    def _record(self, message: Message) -> None:
        connection, layout = message.connection, message.layout
        if connection.flow is None:
            record = self._follow(connection, message.frame).record
            self._emit(UdpMessage(message.time, message.frame, record, message.size, message.sealed))
        if self._wants_messages:
            self._emit(record_message(message, self._connection_of(message)))
        if layout.topic == UPDATE or layout.topic == INVALIDATE or (layout is SEALED and _may_be_update(message)):
            self._update(message)
        else:
            if self._excerpts.is_wanted(message):
                self._emit(self._excerpts.read(message, self._connection_of(message)))
            if (refusal := self._refusals.message(message)) is not None:
                self._emit(refusal)
        if layout.name in QUERY_TYPES and (listing := self._listings.read(message)) is not None:
            self._emit(listing)
        if connection.flow is None:
            del self._followed[connection]
        elif layout.topic == QUERY or layout.name == QUEUE_QUERY:
            self._queries[connection] = self._query_reader.read(message)

    def _update(self, message: Message) -> None:
        followed, ad = self._follow(message.connection, message.frame), message.ad("ad")
        if ad is None:
            self._emit(SealedUpdate(message.time, message.frame, followed.record, message.size))
        elif message.layout.topic == INVALIDATE:
            self._emit(record_invalidation(message, ad, followed.record))
        else:
            if followed.updates is None:
                followed.updates = UpdateReader(self._ad_detail)
            self._emit(followed.updates.update(message, ad, followed.record))
            if self._excerpts.is_wanted(message):
                self._emit(self._excerpts.read(message, followed.record))

    def _connection_of(self, message: Message) -> ConnectionRecord:
        if message.connection in self._followed:
            return self._follow(message.connection, message.frame).record
        return ConnectionRecord(message.connection, message.frame)

    def _follow(self, connection: Connection, frame: int) -> _Followed:
        flow, followed = connection.flow, self._followed.get(connection)
        missed = 0 if flow is None else flow.ends[0].missed + flow.ends[1].missed
        if followed is None:
            followed = self._followed[connection] = _Followed(ConnectionRecord(connection, frame), missed)
        elif missed != followed.missed or connection.flipped != followed.record.flipped:
            followed.record, followed.missed = ConnectionRecord(connection, frame), missed
        return followed

    def opened(self, event: Opened) -> None:
        connection, command = event.connection, COMMANDS.get(event.connection.command)
        if connection.flow is not None and (self._wants_messages or command is None or command.topic != QUERY):
            self._followed.pop(connection, None)
            record = self._follow(connection, event.frame).record
            if command is None or command.topic != QUERY:
                self._emit(ConnectionOpened(event.time, event.frame, record))

    def ended(self, event: Ended) -> None:
        flow = event.connection.flow
        if flow is not None and flow.over:
            self._close(event)
        else:
            self._closing.append(event)

    def _close(self, event: Ended) -> None:
        record = ConnectionRecord(event.connection, event.frame, with_policies=True)
        self._followed.pop(event.connection, None)
        self._listings.forget(event.connection)
        if (refusal := self._refusals.close(event.connection, event.time, event.frame)) is not None:
            self._emit(refusal)
        if self._waits and self._waits.pop(event.connection, None) is not None:
            self._emit(WaitOver(event.time, event.frame, record))
        query = self._queries.pop(event.connection, None)
        self._emit(
            ConnectionClosed(
                event.time, event.frame, record, event.awaited, event.awaited_from, event.mid_message, query
            )
        )

    def waiting(self, event: Waiting) -> None:
        connection, before = event.connection, self._waits.get(event.connection)
        self._still_waiting.add(connection)
        icmp = "" if connection.flow is None else connection.flow.icmp
        if before is not None and (before.frame, before.since, before.connection.tcp.icmp) == (
            (event.frame, event.since, icmp)
        ):
            return
        record = ConnectionRecord(connection, event.frame)
        if before is not None and (before.since != event.since or before.awaited != event.awaited):
            self._emit(WaitOver(event.time, event.frame, record))
        transfer = event.transfer
        wait = self._waits[connection] = Wait(
            time=event.time,
            frame=event.frame,
            connection=record,
            since=event.since,
            awaited=event.awaited,
            awaited_from=event.awaited_from,
            prompt=event.prompt,
            transfer=None if transfer is None else record_transfer(transfer, record, False, event.time, 0),
            in_file=event.in_file,
        )
        self._emit(wait)

    def transfer(self, event: TransferEvent) -> None:
        record = ConnectionRecord(event.transfer.connection, event.frame)
        self._emit(record_transfer(event.transfer, record, event.over, event.time, event.frame))

    def lost_fragments(self, event: LostFragments) -> None:
        record = ConnectionRecord(event.connection, event.frame)
        self._emit(BrokenUdpMessage(event.time, event.frame, record, event.seen, event.count, event.cut_off))

    def limit(self, event: GaveUp) -> None:
        self._emit(LimitReached(event.time, event.frame, event.name, event.detail))

    def lookup(self, event: LookupTrouble) -> None:
        client, server = event.client, event.server
        self._emit(TroubledLookup(event.time, event.frame, client, server, event.query, event.asked_at, event.code))

    def lapse(self, event: CaptureLapse) -> None:
        self._emit(Lapse(event.time, event.start, event.sign))

    def tick(self, event: Tick) -> None:
        self._close_settled(event.time)
        for connection in [connection for connection in self._waits if connection not in self._still_waiting]:
            frame = self._waits.pop(connection).frame
            self._emit(WaitOver(event.time, frame, ConnectionRecord(connection, frame)))
        self._still_waiting.clear()
        self._emit(Second(event.time))

    def finish(self, time: float) -> None:
        early, self._early = self._early, None
        if early is not None:
            self._record(early)
        self._close_settled(float("inf"))
        self._emit(CaptureEnd(time))

    def _close_settled(self, time: float) -> None:
        closing, self._closing = self._closing, []
        for event in closing:
            flow = event.connection.flow
            if flow is None or flow.over or time - event.time >= _SETTLE_SECONDS:
                self._close(event)
            else:
                self._closing.append(event)


def _has_no_handshake(connection: Connection) -> bool:
    return connection.handshake == RAW or connection.stage == UNSEEN


def _may_be_update(message: Message) -> bool:
    connection = message.connection
    if message.side != CLIENT:
        return False
    if connection.command >= 0:
        return connection.dialogue() == DialogueKind.UPDATES
    # With its command hidden, an update is what goes one way and is never answered.
    return connection.flow is None or not connection.end(SERVER).sent
