"""Hands each event to the rules that care about it. Where several could explain one event, their order is set here."""

from collections.abc import Callable
from typing import Final

from cedarscope.capture.facts import CaptureFacts
from cedarscope.findings.breaks import Breaks
from cedarscope.findings.ccb import Ccb
from cedarscope.findings.claims import Claims
from cedarscope.findings.clocks import Clocks
from cedarscope.findings.completeness import Completeness
from cedarscope.findings.connecting import Connecting, is_unanswered
from cedarscope.findings.datagrams import Datagrams
from cedarscope.findings.docket import Docket
from cedarscope.findings.finding import Finding
from cedarscope.findings.hibernation import Hibernation
from cedarscope.findings.holes import Holes
from cedarscope.findings.output import Output
from cedarscope.findings.queries import Queries
from cedarscope.findings.rules import SETTLE_CONSEQUENCE, Court, is_two_way, is_whole
from cedarscope.findings.security import Security
from cedarscope.findings.settings import Settings
from cedarscope.findings.silence import Silence
from cedarscope.findings.stalls import Stalls
from cedarscope.findings.transfers import Transfers
from cedarscope.findings.updates import Updates
from cedarscope.pool.activation import Activation
from cedarscope.pool.ads import UPDATED, AdChange
from cedarscope.pool.state import Pool, PoolObserver
from cedarscope.protocol.commands import (
    CLIENT,
    COMMANDS,
    FILETRANS_DOWNLOAD,
    INVALIDATE,
    QUERY,
    SERVER,
    UPDATE,
    UPDATE_WITH_ACK,
    DialogueKind,
)
from cedarscope.protocol.connection import PAYLOAD, UNSEEN, Connection
from cedarscope.protocol.events import Ended, LimitReached, LostFragments, Message, Opened, Tick, TransferEvent, Waiting
from cedarscope.protocol.layout import SEALED, UNKNOWN
from cedarscope.protocol.sandbox import OUTPUT
from cedarscope.streams.flow import NOBODY, Flow

_UPDATES: Final = {number for number, command in COMMANDS.items() if command.dialogue == DialogueKind.UPDATES}
_QUERIES: Final = {number for number, command in COMMANDS.items() if command.topic == QUERY}
_TRANSFERS: Final = (DialogueKind.TRANSFER, DialogueKind.SPOOL, DialogueKind.RETRIEVE)
_STORM_SHOWS: Final = 5.0  # seconds that a dropped query waits for the storm that may explain it


class Judge(PoolObserver):
    """Add it to `pool.observers`. `on_finding` hears of each finding when it is raised, and if a note turns worse."""

    def __init__(
        self, pool: Pool, capture: CaptureFacts, settings: Settings, on_finding: Callable[[Finding], None] | None = None
    ) -> None:
        self.holes = Holes()  # for a live capture to fill, since a file does not say when packets were dropped
        court = self._court = Court(pool, capture, settings, Docket(pool, self.holes, settings, on_finding))
        self._completeness = Completeness(court)
        self._transfers = Transfers(court)
        self._stalls = Stalls(court)
        self._output = Output(court)
        self._claims = Claims(court)
        self._datagrams = Datagrams(court, self._completeness)
        self._updates = Updates(court, self._datagrams)
        self._hibernation = Hibernation(court)
        self._silence = Silence(court)
        self._queries = Queries(court)
        self._clocks = Clocks(court)
        self._security = Security(court)
        self._ccb = Ccb(court)
        self._connecting = Connecting(court, self._ccb)
        self._breaks = Breaks(court)
        self._by_type: dict[str, Callable[[Message], None]] = {
            "DC_AUTHENTICATE": self._greeted,
            "DC_INVALIDATE_KEY": self._security.key_invalidated,
            "REQUEST_CLAIM_REPLY": self._claims.claim_answered,
            "CA_CMD_REPLY": self._claims.reconnect_answered,
            "CCB_REQUEST": self._ccb.requested,
            "CCB_MESSAGE": self._ccb.answered,
            UNKNOWN.name: self._unknown,
        }

    def findings(self) -> list[Finding]:
        """Those so far, worst first."""
        return self._court.docket.findings()

    def muted(self) -> int:
        """How many more there are, which the settings leave out."""
        return self._court.docket.muted()

    def message(self, message: Message) -> None:
        connection, layout = message.connection, message.layout
        if connection.flow is None:
            self._datagrams.message(message)
        if layout.topic == UPDATE or layout.topic == INVALIDATE:
            self._silence.heard(message)
            if connection.exposed_secret and connection.client_messages <= 1:
                self._security.check_exposure(connection, message.time, message.frame)
        elif layout is SEALED:
            if message.side == CLIENT and _carries_updates(connection):
                self._silence.heard(message)
        elif (rule := self._by_type.get(layout.name)) is not None:
            rule(message)

    def _greeted(self, message: Message) -> None:
        if (offer := message.ad("policy")) is not None:
            self._clocks.offer(message, offer)
            self._connecting.offer(message, offer)

    def _unknown(self, message: Message) -> None:
        if message.connection.command < 0 or message.connection.command in _UPDATES:
            self._completeness.note_blind_spot(message.connection, message.time)

    def ad_changed(self, change: AdChange) -> None:
        if change.offline or self._hibernation.is_watching():
            self._hibernation.ad_changed(change)
        entry, message, previous, ad = change.entry, change.message, change.previous, change.ad
        if message is None or ad is None or change.kind != UPDATED:
            return
        self._clocks.ad(message, ad)
        if previous is None:
            self._connecting.first_ad(message, ad)
        elif (
            (entry.sequence != change.previous_sequence + 1 and entry.sequence >= 0)
            or entry.source != change.previous_source
            or self._updates.is_disordered(entry)
        ):
            self._updates.irregular(change, message, previous, ad)

    def opened(self, event: Opened) -> None:
        self._claims.opened(event.connection, event.time, event.frame)
        self._connecting.opened(event.connection, event.time)
        if event.connection.command == UPDATE_WITH_ACK:
            self._silence.asleep(event.connection, event.time)
            self._hibernation.announced(event.connection)

    def waiting(self, event: Waiting) -> None:
        connection, breaks = event.connection, self._breaks
        if connection.flow is not None and is_unanswered(connection.flow):
            self._connecting.dialling(connection, connection.flow, event.time)
        elif not (
            breaks.is_reported(event)
            or breaks.black_hole(event)
            or self._stalls.waiting(event)
            or breaks.dropped(event)
        ):
            breaks.unresponsive(event)

    def ended(self, event: Ended) -> None:
        connection, flow = event.connection, event.connection.flow
        assert flow is not None
        if is_unanswered(flow):
            self._connecting.dialling(connection, flow, flow.last_packet)
            self._connecting.forget(connection)
        elif connection.cedar:
            self._conversation_ended(event, flow)
        elif self._court.pool.directory.is_condor_port(connection.server, connection.server_port):
            self._account(connection, flow)
            self._connecting.stray(connection, flow)
        elif not is_whole(connection):  # on a port of its own, a daemon is known only by its bytes
            self._completeness.note_blind_spot(connection, flow.last_packet)

    def _account(self, connection: Connection, flow: Flow) -> None:
        self._completeness.ended(connection, flow)
        lost = connection.command in _UPDATES and connection.end(CLIENT).missed
        unjoined = connection.command == FILETRANS_DOWNLOAD and connection.out_of_step
        if lost or unjoined or connection.command < 0 or connection.stage == UNSEEN or not is_two_way(connection):
            self._completeness.note_blind_spot(connection, flow.last_packet)
        elif connection.sealed and connection.command in _UPDATES:
            self._completeness.note_blind_spot(connection, flow.started)

    def _conversation_ended(self, event: Ended, flow: Flow) -> None:
        connection = event.connection
        self._account(connection, flow)
        self._connecting.ended(connection)
        self._transfers.ended(connection)
        self._stalls.forget(connection)
        self._silence.ended(connection)
        self._security.check_exposure(connection, flow.started, flow.first_frame)
        if connection.command in _QUERIES:
            self._queries.ended(event)
        elif connection.closed_by() == CLIENT and _carries_updates(connection):
            self._hibernation.updates_closed(connection)
        routine = connection.stage == PAYLOAD and connection.client_messages and not event.awaited
        if not self._breaks.forget(connection) and not (routine and flow.reset_by == NOBODY):
            # An event comes with the first FIN, and the other side's answer to it tells much.
            self._court.put_off(self._court.pool.time + SETTLE_CONSEQUENCE, lambda: self._judge_close(event))

    def _judge_close(self, event: Ended) -> None:
        connection = event.connection
        if (
            self._breaks.reset_on_the_way(event)
            or self._connecting.target_missing(event)
            or self._security.refused(event)
        ):
            return
        if not event.awaited or (connection.dialogue() in _TRANSFERS and connection.stage == PAYLOAD):
            return
        if connection.command in _QUERIES:
            self._court.put_off(event.time + _STORM_SHOWS, lambda: self._breaks.closed_early(event))
        else:
            self._breaks.closed_early(event)

    def transfer(self, event: TransferEvent) -> None:
        transfer = event.transfer
        if event.over:
            self._transfers.over(transfer)
            self._stalls.over(transfer)
            return
        self._transfers.began(transfer)
        if transfer.direction == OUTPUT and self._court.pool.jobs.activation_of(transfer) is None:
            self._completeness.note_blind_spot(transfer.connection, event.time)

    def activation_began(self, activation: Activation) -> None:
        self._claims.activation_began(activation)

    def activation_ended(self, activation: Activation) -> None:
        self._transfers.activation_ended(activation)
        self._output.activation_ended(activation)
        self._claims.activation_ended(activation)
        self._breaks.activation_ended(activation)

    def lost_fragments(self, event: LostFragments) -> None:
        self._datagrams.lost_fragments(event)
        self._silence.half_heard(event.connection, event.time)

    def limit(self, event: LimitReached) -> None:
        self._court.docket.limit(event.name, event.detail, event.time, event.frame)

    def tick(self, event: Tick) -> None:
        self._queries.tick(event.time)
        self._court.sit(event.time)
        self._hibernation.tick(event.time)
        self._silence.tick(event.time)
        self._completeness.tick(event.time)

    def finish(self, time: float) -> None:
        self._queries.tick(time)
        self._court.adjourn(time)
        self._completeness.tick(time)


def _carries_updates(connection: Connection) -> bool:
    if connection.command >= 0:
        return connection.command in _UPDATES
    # With its command hidden, an update is what goes one way and is never answered.
    return connection.sealed and (connection.flow is None or not connection.end(SERVER).sent)
