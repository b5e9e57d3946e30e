"""A shared port with no daemon of the name asked for behind it."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.handshakes import BROKEN_OTHERWISE
from cedarscope.findings.kind import CONNECTION, NETWORK_OR_DAEMON, Cause, Kind
from cedarscope.findings.occurrence import ERROR, NOTE, Occurrence
from cedarscope.findings.restarts import AFTER_A_RESTART
from cedarscope.findings.rule import Rule, RuleSetting
from cedarscope.findings.store import MAX_ALIKE
from cedarscope.findings.transfer_words import AFTER_A_TRANSFER
from cedarscope.findings.words import duration, quote, sentence
from cedarscope.pool.connections import IrregularClose
from cedarscope.pool.daemons import OrderFoundLate
from cedarscope.pool.party import TOOLS, Party
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.protocol.connection import PAYLOAD
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionClosed, ConnectionOpened
from cedarscope.records.update import Invalidation, SealedUpdate, Update

_NEWS_SPREADS: Final = 60.0  # seconds for a daemon's peers to hear that it was stopped
_SHUTDOWN: Final = 1800.0  # seconds that a graceful shutdown may take by default, in which daemons end in any order
_RESTART: Final = 30.0  # seconds within which a daemon that answers again was only restarting
_STOPPING: Final = 1.0  # seconds
_FEW: Final = 2  # requests that daemons make to the address of an earlier run, before they learn the new one
_NEW_OCCASION: Final = 300.0  # seconds after a daemon was heard again
_UPDATERS: Final = ("master", "schedd", "startd", "negotiator")

KIND: Final = Kind(
    name="shared-port-target-missing",
    family=NETWORK_OR_DAEMON,
    severity=ERROR,
    rule="A shared-port request is followed by a close, with no byte from the daemon",
    keyless="yes",
    log_line="SharedPortServer: failed to connect",
    advice="Check that the daemon is running (MasterLog). If it has restarted, the client has a stale address.",
    explained_by=(BROKEN_OTHERWISE, Cause("unreachable-address", CONNECTION), AFTER_A_TRANSFER, AFTER_A_RESTART),
)


class SharedPortTargetMissing(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        # By address and daemon: the requests that were turned away, each with the connection that made it.
        self._absent: Bounded[tuple[str, str], list[tuple[ConnectionRecord, Occurrence]]] = self.bus.table()
        self._addresses: Bounded[str, bool] = self.bus.table()  # of those that send updates, to spare all other updates
        self._goodbyes: Bounded[tuple[str, str], float] = self.bus.table()  # by address and daemon
        self.bus.subscribe(Invalidation, self._invalidation)
        self.bus.subscribe(OrderFoundLate, self._late_order)
        self.bus.subscribe(IrregularClose, self._closed)
        self.bus.subscribe(ConnectionOpened, self._opened)
        self.bus.subscribe(ConnectionClosed, self._other_closed)
        self.bus.subscribe(Update, self._update)
        self.bus.subscribe(SealedUpdate, self._sealed_update)

    def _closed(self, irregular: IrregularClose) -> None:
        connection = irregular.closed.connection
        if not _met_no_daemon(connection):
            return
        server = self.party(connection, SERVER)
        summary = f"{self._turned_away(connection)} It is not running, has another id by now, or takes no connections."
        time, frame = connection.closing()
        occurrence = self.draft_on(connection, SERVER, summary, time, frame)
        occurrence.folds_on, occurrence.brief = [server], "a new attempt found nobody there"
        occurrence.evidence = {"target": quote(connection.shared_port_id)}
        if reason := self._harmless_reason(connection, time):
            occurrence.severity, occurrence.summary = NOTE, f"{self._turned_away(connection)} {reason}"
        self.store.report(occurrence)
        key = (server.address, server.daemon)
        if server.daemon in _UPDATERS:
            self._addresses.put(server.address, True)
        missed = self._absent.get(key) or self._absent.put(key, [])
        if missed and missed[-1][1].over and time - missed[-1][1].over > _NEW_OCCASION:
            missed.clear()
        if len(missed) < MAX_ALIKE:
            missed.append((connection, occurrence))

    def _harmless_reason(self, connection: ConnectionRecord, time: float) -> str:
        """Why the daemon was not to be expected there, or nothing."""
        server, daemons = self.party(connection, SERVER), self.pool.daemons
        is_tool = self.pool.directory.daemon(connection, CLIENT) in TOOLS
        recently = self.sight.earlier_by(_NEWS_SPREADS, time)
        since = recently if is_tool else self.sight.earlier_by(_SHUTDOWN, time)
        if daemons.was_ordered(server, since, time) or daemons.was_port_ordered(connection, since, time):
            return "That host had been told to stop or restart."
        if not is_tool and (self._goodbyes.get((server.address, server.daemon)) or 0.0) >= recently:
            return "It had just withdrawn its ad, as when it is stopped."
        if self._is_reconnect(connection, server):  # a starter that should not have ended is job-disconnected
            return "That starter had ended before the reconnect."
        return ""

    def _late_order(self, order: OrderFoundLate) -> None:
        behind = [missed for (address, _), missed in self._absent.items.items() if address == order.connection.server]
        for request, occurrence in [each for missed in behind for each in missed]:
            if "still_running" not in occurrence.evidence and (
                reason := self._harmless_reason(request, occurrence.first)
            ):
                occurrence.severity, occurrence.summary = NOTE, f"{self._turned_away(request)} {reason}"
                self.store.revise(occurrence)

    def _invalidation(self, query: Invalidation) -> None:
        """A service manager stops a daemon with a signal, so its goodbye is all that the wire shows."""
        if query.table in ("SCHEDD", "NEGOTIATOR"):
            self._goodbyes.put((query.connection.client, query.table.lower()), query.time)

    def _is_reconnect(self, connection: ConnectionRecord, server: Party) -> bool:
        is_shadow = self.pool.directory.daemon(connection, CLIENT) == "shadow"
        return is_shadow and connection.command_name() == "CA_CMD" and server.daemon in ("starter", "")

    def _turned_away(self, connection: ConnectionRecord) -> str:
        server = self.party(connection, SERVER)
        return (
            f"{sentence(self.who(connection, CLIENT))} reached the shared port of {server.host()}, which closed with "
            f"no word from the {server.daemon or 'daemon'} that it asked for ({quote(connection.shared_port_id)})."
        )

    def _opened(self, event: ConnectionOpened) -> None:
        if self._absent.items:
            self._heard(event.connection, CLIENT, event.time)
            if event.connection.end(SERVER).sent:
                self._heard(event.connection, SERVER, event.time)

    def _other_closed(self, event: ConnectionClosed) -> None:
        connection = event.connection
        if self._absent.items and connection.cedar and connection.tcp.accepted and connection.end(SERVER).sent:
            for side in (CLIENT, SERVER):
                self._heard(connection, side, connection.tcp.accepted)

    def _missed(self, party: Party, time: float) -> list[tuple[ConnectionRecord, Occurrence]]:
        """The requests for this daemon that were turned away before then."""
        missed = self._absent.get((party.address, party.daemon)) or []
        return missed if missed and time > missed[0][1].first and party.shares_machine(missed[0][1].parties[0]) else []

    def _heard(self, connection: ConnectionRecord, side: int, time: float) -> None:
        """The daemon took part in a new connection."""
        party = self.party(connection, side)
        missed = self._missed(party, time)
        if not missed or not connection.has_start():
            return
        if side == SERVER:  # a daemon that calls others may still take no calls
            self._absent.pop((party.address, party.daemon))
        for request, occurrence in missed:
            is_running = "still_running" in occurrence.evidence
            if occurrence.over or occurrence.first > time or (is_running and side == CLIENT):
                continue
            if missed[0][1].first > self.sight.earlier_by(_RESTART, time) and not is_running:
                occurrence.severity = NOTE
                occurrence.summary = f"{self._turned_away(request)} It was back within seconds, as after a restart."
            elif not is_running:
                occurrence.summary = (
                    f"{self._turned_away(request)} It was heard {duration(time - occurrence.first)} later."
                )
            self.store.end(occurrence, time)

    def _update(self, update: Update) -> None:
        if update.connection.client in self._addresses.items:
            self._still_running(update.connection, update.origin.sinful, update.time)

    def _sealed_update(self, update: SealedUpdate) -> None:
        if update.connection.client in self._addresses.items:
            self._still_running(update.connection, update.connection.client_sinful, update.time)

    def _still_running(self, connection: ConnectionRecord, sinful: str, time: float) -> None:
        """An update on a connection that is older than the request comes from a process that was running then."""
        if connection.is_udp:
            return
        party = self.party(connection, CLIENT)
        # A daemon that is stopping closes its socket first, and then sends its last updates.
        for request, occurrence in self._missed(party, time - _STOPPING) if party.daemon else []:
            is_older = not connection.has_start() or connection.tcp.started < occurrence.first
            if is_older and time - _STOPPING > occurrence.first and "still_running" not in occurrence.evidence:
                self._reword_as_running(request, occurrence, self.pool.directory.sinful(sinful).sock, time)

    def _reword_as_running(self, request: ConnectionRecord, occurrence: Occurrence, sock: str, time: float) -> None:
        occurrence.summary = (
            f"{self._turned_away(request)} That daemon is running, since it sent an update "
            f"{duration(time - occurrence.first)} later"
        )
        occurrence.severity, occurrence.over = ERROR, 0.0
        if sock and sock != request.shared_port_id:
            server = occurrence.parties[0]
            is_rare = len(self._absent.get((server.address, server.daemon)) or []) <= _FEW
            if is_rare and self.pool.directory.daemon(request, CLIENT) not in TOOLS:
                occurrence.severity = NOTE
            occurrence.summary += f", but its id is {quote(sock)}: the client has a stale or wrong address."
            occurrence.advice = "Find where the client got it: an old ad, an address file, or its command line."
        else:
            occurrence.summary += ", so the connection could not be handed over to it."
            occurrence.advice = (
                f"The SharedPortLog on {occurrence.parties[0].name()} gives the error. Look for a socket that is gone "
                "from DAEMON_SOCKET_DIR, a full backlog, or a lack of file descriptors (MAX_FILE_DESCRIPTORS)."
            )
        occurrence.evidence["still_running"] = True
        self.store.revise(occurrence)


def _met_no_daemon(connection: ConnectionRecord) -> bool:
    if not connection.shared_port_id or connection.closed_by() != SERVER or connection.end(SERVER).sent:
        return False
    # The shared-port daemon reads only its own request, so it closes on whatever follows with a reset.
    if connection.handshake and connection.was_read_then_closed():
        return False
    return connection.is_whole() and (connection.stage != PAYLOAD or connection.reset_by() == SERVER)
