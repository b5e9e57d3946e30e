"""Connections that never reach a daemon, or only after a long wait."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.dial_rule import DialRule, what_happened
from cedarscope.findings.kind import CONNECTION, CULPRIT, NETWORK_OR_DAEMON, Cause, Kind, Threshold
from cedarscope.findings.occurrence import ADMIN, ERROR, INFERRED, NETWORK, NOTE, WARNING, Occurrence
from cedarscope.findings.restarts import WHILE_RESTARTING
from cedarscope.findings.rule import RuleSetting
from cedarscope.findings.transfer_words import AFTER_A_TRANSFER
from cedarscope.findings.words import counted, duration
from cedarscope.pool.connections import FILTERED, NOT_LISTENING, REPLIES_LOST
from cedarscope.protocol.commands import CLIENT, SERVER, DialogueKind
from cedarscope.protocol.signs import WELL_KNOWN_PORT
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionClosed, ConnectionOpened

_SLOW: Final = "slow"
_RESTART: Final = 30.0  # seconds of refusals that a restart may cause
_LONG_DELAY: Final = 10.0  # seconds; a shorter wait for the answer to a SYN makes no client give up
_MANY_LATE: Final = 10  # dials of one port
_PORTS_NEARBY: Final = range(9000, 10_000)
_ENOUGH_DIALS: Final = 3  # of a port that is not known to be HTCondor's
_MOST_FOLLOWED: Final = 100  # failed dials of one address whose words later evidence can change
_LISTEN_QUEUE: Final = "look for a full listen queue (ss -ltn, nstat TcpExtListenOverflows)"

# By failure: what follows from it, what to do, and who can.
_MEANINGS: Final = {
    NOT_LISTENING: (
        ", so nothing listens there, or a firewall answers in its place",
        "Start the daemon; see the MasterLog there.",
        ADMIN,
    ),
    FILTERED: (
        ", so a firewall drops the packets, the host is down, or its listen queue is full",
        "Check that the host is up, then open the port in the firewalls on the way.",
        NETWORK,
    ),
    REPLIES_LOST: (
        ", so the answers are lost on their way back",
        "Check the route back to the client, and that its firewall lets in the replies to its own connections.",
        NETWORK,
    ),
    "prohibited": ("", "Open the port in that firewall.", NETWORK),
    "port-unreachable": ("", "Open the port in that firewall.", NETWORK),
    "no-route": ("", "Check that the host is up, and the routes to it.", NETWORK),
}


def _filled_the_queue(cause: Occurrence, effect: Occurrence) -> bool:
    """Callers pile up at a daemon that accepts nobody, until its host ignores further SYNs."""
    is_stuck = cause.severity != NOTE and cause.parties[0].shares_machine(effect.parties[0])
    is_that_port = any(waiting.server_port == effect.evidence["port"] for waiting in cause.connections)
    return is_stuck and is_that_port and effect.evidence["cause"] in (FILTERED, _SLOW)


KIND: Final = Kind(
    name="connect-failed",
    family=NETWORK_OR_DAEMON,
    severity=ERROR,
    rule="A connection is refused, meets an ICMP error, or goes unanswered for `connect_seconds`. A late answer, or "
    "a port that soon listens again, is a note",
    keyless="yes",
    log_line="attempt to connect to ... failed / CEDAR:6001:Failed to connect",
    advice="Check that the daemon is up, and the firewalls on the way to its port.",
    thresholds=(Threshold("connect_seconds", 3.0, "SYNs go unanswered for this long"),),
    explained_by=(
        Cause("ccb-failed unreachable-address", CONNECTION),
        Cause("daemon-unresponsive", CULPRIT, when=_filled_the_queue),
        AFTER_A_TRANSFER,
        WHILE_RESTARTING,
    ),
    tolerated_holes=0.5,
)


class _Silence:
    """An address that answers no SYN."""

    heard: float = 0.0  # when a packet last came from it all the same

    def __init__(self) -> None:
        self.dials: list[tuple[ConnectionRecord, str, Occurrence]] = []  # those whose words have yet to change


class ConnectFailed(DialRule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self._silences: Bounded[str, _Silence] = self.bus.table()
        self._collectors: Bounded[str, tuple[str, float]] = self.bus.table()  # by name: where and when it last answered
        self._updating: Bounded[str, bool] = self.bus.table()  # the addresses that reach a collector on another host
        self._late: Bounded[tuple[str, int], tuple[int, float]] = self.bus.table()  # how many dials, and the last
        self._odd_dials: Bounded[tuple[str, str, int], list[int]] = self.bus.table()
        self.bus.subscribe(ConnectionOpened, self._note_opened)
        self.bus.subscribe(ConnectionClosed, self._note_closed)

    def judge(self, dial: ConnectionRecord, failure: str, now: float) -> Occurrence | None:
        if failure == REPLIES_LOST and dial.tcp.icmp_from == dial.client:
            return None  # a NAT has lost the machine behind it, and a SYN does not say which machine that is
        is_condors = self.pool.directory.is_condor_port(dial.server, dial.server_port)
        if not is_condors and not self._may_be_wrong_port(dial):
            return None
        meaning, advice, fix_by = _MEANINGS[failure]
        occurrence = self._draft(dial, failure, f"{self._failed(dial, failure)}{meaning}.")
        occurrence.advice, occurrence.fix_by = advice, fix_by
        occurrence.brief = f"a new attempt {'got no answer' if failure == FILTERED else 'found nobody there'}"
        if not is_condors:
            occurrence.summary = (
                f"{self._failed(dial, failure)}. A SYN does not say which program sent it, but that client was seen to "
                f"reach no collector, and HTCondor's usual port is {WELL_KNOWN_PORT}."
            )
            occurrence.severity, occurrence.certainty, occurrence.fix_by = WARNING, INFERRED, ADMIN
            occurrence.advice = "Compare the port in the client's COLLECTOR_HOST with the one that the collector uses."
            occurrence.variant += " other port"
        return occurrence

    def _failed(self, dial: ConnectionRecord, failure: str) -> str:
        return (
            f"{self.party(dial, CLIENT).host()} could not connect to port {dial.server_port} of "
            f"{self.party(dial, SERVER).host()}: {what_happened(dial, failure)}"
        )

    def _draft(self, dial: ConnectionRecord, cause: str, summary: str) -> Occurrence:
        occurrence = self.draft_on(dial, SERVER, summary, dial.tcp.started, dial.tcp.first_frame)
        occurrence.variant = cause
        occurrence.evidence = {"cause": cause, "port": dial.server_port, "icmp_from": dial.tcp.icmp_from or None}
        return occurrence

    def _may_be_wrong_port(self, dial: ConnectionRecord) -> bool:
        """A capture keeps every program's failed dials, so it takes several signs together."""
        directory = self.pool.directory
        if dial.server_port not in _PORTS_NEARBY or dial.client == dial.server or self._updating.get(dial.client):
            return False
        if directory.addresses.get(dial.client) is None and directory.addresses.get(dial.server) is None:
            return False
        # HTCondor binds a socket before it connects. Linux then picks an odd port, and otherwise an even one.
        key = (dial.client, dial.server, dial.server_port)
        if dial.client_port % 2 == 0:
            self._odd_dials.pop(key)
            return False
        dials = self._odd_dials.get(key) or self._odd_dials.put(key, [])
        if len(dials) < _ENOUGH_DIALS and dial.id not in dials:
            dials.append(dial.id)
        return len(dials) >= _ENOUGH_DIALS

    def answered_late(self, dial: ConnectionRecord) -> None:
        if not self.pool.directory.is_condor_port(dial.server, dial.server_port):
            return
        tcp, key = dial.tcp, (dial.server, dial.server_port)
        count, last = self._late.get(key) or (0, 0.0)
        count = count + 1 if tcp.started - last < self.thresholds["fold_seconds"] else 1
        self._late.put(key, (count, tcp.started))
        delay = tcp.accepted - tcp.started
        summary = (
            f"{self.party(dial, CLIENT).host()} did connect to port {dial.server_port} of "
            f"{self.party(dial, SERVER).host()}, but it took {duration(delay)} and {counted(tcp.syns, 'SYN')}: the "
            "earlier ones were lost, or met a full listen queue."
        )
        occurrence = self._draft(dial, _SLOW, summary)
        occurrence.severity = WARNING if delay >= _LONG_DELAY or count >= _MANY_LATE else NOTE
        occurrence.last, occurrence.log_line = tcp.accepted, ""
        occurrence.advice = f"If it recurs, {_LISTEN_QUEUE} on that host, and compare it with SOCKET_LISTEN_BACKLOG."
        self.store.end(self.store.report(occurrence), tcp.accepted)

    def recovered(self, occurrences: list[Occurrence], time: float) -> None:
        refusals = [occurrence for occurrence in occurrences if occurrence.evidence["cause"] == NOT_LISTENING]
        if refusals and refusals[-1].last - refusals[0].first <= _RESTART:
            for occurrence in refusals:
                occurrence.severity, occurrence.advice = (
                    NOTE,
                    "If nobody restarted HTCondor on that host, see its MasterLog.",
                )
                occurrence.summary = (
                    f"{occurrence.parties[-1].host()} was refused at port {occurrence.evidence['port']} of "
                    f"{occurrence.parties[0].host()}, as during a restart. A connection "
                    f"{duration(time - occurrence.first)} later was accepted."
                )
        super().recovered(occurrences, time)

    def follow(self, dial: ConnectionRecord, failure: str, occurrence: Occurrence) -> None:
        if occurrence.severity != ERROR or failure == REPLIES_LOST:
            return
        silence = self._silences.get(dial.server) or self._silences.put(dial.server, _Silence())
        if not occurrence.finding_id:
            silence.dials = [each for each in silence.dials if not each[2].over and not each[2].is_withdrawn]
            if len(silence.dials) < _MOST_FOLLOWED:
                silence.dials.append((dial, failure, occurrence))
        self._check_moved(dial.server, silence)
        # A host that is starting up is heard too, so it takes a SYN that went unanswered after that.
        if failure == FILTERED and dial.tcp.started < silence.heard < dial.tcp.last_packet - 1:
            for each, how, reported in silence.dials:
                if how == FILTERED and not reported.over:
                    self._reword_as_up(each, reported)

    def _reword_as_up(self, dial: ConnectionRecord, occurrence: Occurrence) -> None:
        if "host_is_up" not in occurrence.evidence:
            occurrence.summary = (
                f"{self._failed(dial, FILTERED)}. That host was heard meanwhile, so it is up: a firewall drops the "
                "packets, or its listen queue is full."
            )
            occurrence.advice = f"Open the port in the firewalls on the way. If it is open, {_LISTEN_QUEUE}."
            occurrence.evidence["host_is_up"] = True
            self._revise(occurrence)

    def _check_moved(self, address: str, silence: _Silence) -> None:
        name = self.pool.directory.machine_at(address)
        if not name:
            self._hint_at_move(silence)
            return
        elsewhere, when = self._collectors.get(name) or (address, 0.0)
        if elsewhere == address or not silence.dials or when < silence.dials[0][2].first - _RESTART:
            return
        for dial, failure, occurrence in silence.dials:
            occurrence.summary = (
                f"{self._failed(dial, failure)}. The collector on {name} is up, and answers others at {elsewhere}: "
                "the address that was dialled is out of date, or does not work for this client."
            )
            occurrence.advice = (
                f"On the client, check that {name} resolves to {elsewhere}. A running daemon may keep the address "
                "that it first found, so then run condor_reconfig there, or restart it."
            )
            occurrence.fix_by, occurrence.evidence["answers_at"] = ADMIN, elsewhere
            self._revise(occurrence)
        silence.dials = []

    def _hint_at_move(self, silence: _Silence) -> None:
        """For an address that nothing in the capture names, as when the capture began after a move."""
        if len(self._collectors.items) != 1:
            return
        name = next(iter(self._collectors.items))
        address = self._collectors.items[name][0]
        for dial, _, occurrence in silence.dials:
            is_cut_off = dial.client != address and not self._updating.get(dial.client)
            if is_cut_off and dial.server != address and "collector_at" not in occurrence.evidence:
                occurrence.advice += (
                    f" If {dial.server} is the collector's former address, run condor_reconfig on the client: {name} "
                    f"answers at {address}."
                )
                occurrence.evidence["collector_at"] = address
                self._revise(occurrence)

    def _revise(self, occurrence: Occurrence) -> None:
        if occurrence.finding_id:
            self.store.revise(occurrence)

    def _note_opened(self, event: ConnectionOpened) -> None:
        connection = event.connection
        if self._silences.items:
            self._note_heard(connection)
        if connection.client == connection.server or (
            connection.command >= 0 and connection.dialogue() != DialogueKind.UPDATES
        ):
            return
        self._updating.put(connection.client, True)
        name = self.pool.directory.sinful(connection.server_sinful).alias
        if name and connection.tcp.accepted:
            before = self._collectors.get(name)
            self._collectors.put(name, (connection.server, event.time))
            for address in list(self._silences.items) if before is None else [before[0]]:
                if (silence := self._silences.get(address)) is not None:
                    self._check_moved(address, silence)

    def _note_closed(self, event: ConnectionClosed) -> None:
        if self._silences.items and event.connection.cedar:
            self._note_heard(event.connection)

    def _note_heard(self, connection: ConnectionRecord) -> None:
        for side in (CLIENT, SERVER):
            silence = self._silences.get(connection.address(side))
            if silence is not None and not self.pool.directory.is_shared(connection.address(side)):
                silence.heard = max(silence.heard, connection.end(side).last_packet)
