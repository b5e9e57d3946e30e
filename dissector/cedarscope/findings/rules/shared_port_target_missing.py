"""A shared port with no daemon of the name asked for behind it."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.handshakes import BROKEN_OTHERWISE
from cedarscope.findings.kind import NETWORK_OR_DAEMON, Kind
from cedarscope.findings.occurrence import ERROR, NOTE, Occurrence
from cedarscope.findings.restarts import AFTER_A_RESTART
from cedarscope.findings.rule import Rule, RuleSetting
from cedarscope.findings.transfer_words import AFTER_A_TRANSFER
from cedarscope.findings.words import quote, sentence
from cedarscope.pool.connections import IrregularClose
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.protocol.connection import PAYLOAD
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionClosed, ConnectionOpened

_RESTART: Final = 30.0  # seconds within which a daemon that answers again was only restarting
_FEW: Final = 2  # requests that a restart may turn away

KIND: Final = Kind(
    name="shared-port-target-missing",
    family=NETWORK_OR_DAEMON,
    severity=ERROR,
    rule="A shared-port request is followed by a close, with no byte from the daemon",
    keyless="yes",
    log_line="SharedPortServer: failed to connect to",
    advice="Check that the daemon is running (MasterLog). If it has restarted, the client has a stale address.",
    explained_by=(BROKEN_OTHERWISE, AFTER_A_TRANSFER, AFTER_A_RESTART),
)


class SharedPortTargetMissing(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self._absent: Bounded[tuple[str, str], list[Occurrence]] = self.bus.table()  # by address and daemon
        self.bus.subscribe(IrregularClose, self._closed)
        self.bus.subscribe(ConnectionOpened, self._opened)
        self.bus.subscribe(ConnectionClosed, self._other_closed)

    def _closed(self, irregular: IrregularClose) -> None:
        connection = irregular.closed.connection
        if not _met_no_daemon(connection):
            return
        server, target = self.party(connection, SERVER), quote(connection.shared_port_id)
        summary = (
            f"{sentence(self.who(connection, CLIENT))} reached the shared port of {server.host()}, but the "
            f"{server.daemon or 'daemon'} that it asked for ({target}) is not behind it: it has died, or restarted "
            "under another id."
        )
        time, frame = connection.closing()
        occurrence = self.draft_on(connection, SERVER, summary, time, frame)
        occurrence.folds_on, occurrence.brief = [server], "a new attempt found nobody there"
        occurrence.evidence = {"target": target}
        self.store.report(occurrence)
        if self.pool.directory.daemon(connection, CLIENT) != "tool":
            key = (server.address, server.daemon)
            self._absent.put(key, [*(self._absent.get(key) or [])[:_FEW], occurrence])

    def _opened(self, event: ConnectionOpened) -> None:
        if self._absent.items:
            self._heard(event.connection, CLIENT, event.time)
            if event.connection.end(SERVER).sent:
                self._heard(event.connection, SERVER, event.time)

    def _other_closed(self, event: ConnectionClosed) -> None:
        if self._absent.items and event.connection.cedar and event.connection.end(SERVER).sent:
            for side in (CLIENT, SERVER):
                self._heard(event.connection, side, event.connection.end(side).last_data)

    def _heard(self, connection: ConnectionRecord, side: int, time: float) -> None:
        party = self.party(connection, side)
        missed = self._absent.get((party.address, party.daemon))
        if missed is None or time < missed[0].first or not party.shares_machine(missed[0].parties[0]):
            return
        self._absent.pop((party.address, party.daemon))
        for occurrence in missed:
            if time - missed[0].first < _RESTART and len(missed) <= _FEW:
                occurrence.severity = NOTE
                occurrence.summary += " The daemon was back within seconds, so it was only starting."
            self.store.end(occurrence, time)


def _met_no_daemon(connection: ConnectionRecord) -> bool:
    if not connection.shared_port_id or connection.closed_by() != SERVER or connection.end(SERVER).sent:
        return False
    # The shared-port daemon reads only its own request, so it closes on whatever follows with a reset.
    if connection.handshake and connection.was_read_then_closed():
        return False
    return connection.is_whole() and (connection.stage != PAYLOAD or connection.reset_by() == SERVER)
