"""Connections that never reach a daemon, and clients that are not HTCondor."""

from typing import Final

from cedarscope.findings.ccb import Ccb
from cedarscope.findings.docket import draft_on
from cedarscope.findings.finding import NOTE, OBSERVED, Finding
from cedarscope.findings.rules import Court, Rules, closing, is_whole
from cedarscope.findings.security import read_then_closed
from cedarscope.findings.transfers import TRANSFER_FAULTS
from cedarscope.findings.words import counted, quote, sentence
from cedarscope.pool.directory import daemon_of, endpoint_of
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.protocol.connection import PAYLOAD, Connection
from cedarscope.protocol.events import Ended, Message
from cedarscope.streams.flow import CALLEE, CALLER, NOBODY, Flow
from cedarscope.wire.classad import Ad

_RESTART: Final = 30.0  # seconds within which a daemon that answers again was only restarting
# By cause: what happened, and what to do.
_FAILURES: Final = {
    "not-listening": (
        "the connection was refused, so nothing listens there",
        "Start the daemon; see the MasterLog there.",
    ),
    "filtered": (
        "nothing answered at all, so a firewall drops the packets or the host is down",
        "Check that the host is up, then open the port in the firewalls on the way.",
    ),
    "prohibited": ("a firewall rejected it (ICMP from {})", "Open the port in that firewall."),
    "port-unreachable": ("a firewall rejected it (ICMP port unreachable from {})", "Open the port in that firewall."),
    "no-route": ("there is no route to the host (ICMP from {})", "Check that the host is up, and the routes to it."),
}


def is_unanswered(flow: Flow) -> bool:
    """Whether the caller has sent only SYNs, and none was accepted."""
    return not flow.accepted and 0 < flow.syns == flow.ends[CALLER].packets


class Connecting(Rules):
    def __init__(self, court: Court, ccb: Ccb) -> None:
        super().__init__(court)
        self._ccb = ccb
        self._reported: dict[Connection, Finding] = {}
        self._speaks_from: dict[str, str] = {}  # by advertised address, where the two differ
        self._absent: dict[tuple[str, str], Finding] = {}  # by host and daemon
        self._heard: dict[tuple[str, str], float] = {}  # when each that a request has failed to reach was last heard

    def offer(self, message: Message, offer: Ad) -> None:
        self._advertised((offer.spelled("ServerCommandSock") or "").strip('"'), message.src)

    def first_ad(self, message: Message, ad: Ad) -> None:
        if not message.connection.client_sinful and ad.spelled("LastHeardFrom") is None:  # not a forwarded one
            self._advertised(ad.string("MyAddress"), message.src)

    def _advertised(self, sinful: str, source: str) -> None:
        endpoint = endpoint_of(sinful)
        if endpoint is not None and endpoint[0] != source and "CCBID=" not in sinful:
            self.track(self._speaks_from, endpoint[0], source)

    def opened(self, connection: Connection, time: float) -> None:
        if self._heard:
            for side in (CLIENT, SERVER):
                daemon = (connection.address(side), daemon_of(connection, side))
                if daemon in self._heard:
                    self._heard[daemon] = time
                    self._came_back(daemon, time)

    def ended(self, connection: Connection) -> None:
        """Starts to listen for a daemon at once, since it may be back before `target_missing` is asked."""
        if _met_no_daemon(connection):
            self.track(self._heard, (connection.server, daemon_of(connection, SERVER)), 0.0)

    def _came_back(self, daemon: tuple[str, str], time: float) -> None:
        finding = self._absent.pop(daemon, None)
        if finding is not None and time - finding.first < _RESTART and finding.count <= 2:
            finding.severity = NOTE
            finding.summary += " The daemon was back within seconds, so it was only starting."

    def dialling(self, connection: Connection, flow: Flow, time: float) -> None:
        """A connection that `is_unanswered`."""
        if (reported := self._reported.get(connection)) is not None:
            reported.last = max(reported.last, flow.last_packet)
            return
        if flow.icmp in _FAILURES:
            cause = flow.icmp
        elif flow.reset_by == CALLEE:
            cause = "not-listening"
        elif (
            flow.syns > 1 and not flow.ends[CALLEE].packets and time - flow.started >= self.settings["connect_seconds"]
        ):
            cause = "filtered"
        else:
            return
        why = _FAILURES[cause][0].format(flow.icmp_from)
        finding = self._ccb.failed_callback(connection, flow, why, time) or self._failed(connection, flow, cause, why)
        if finding is not None:
            self.track(self._reported, connection, finding)

    def forget(self, connection: Connection) -> None:
        self._reported.pop(connection, None)

    def _failed(self, connection: Connection, flow: Flow, cause: str, why: str) -> Finding | None:
        if not self.pool.directory.is_condor_port(connection.server, connection.server_port):
            return None
        if self.is_consequence(
            TRANSFER_FAULTS, flow.started - _RESTART, connection, "a new attempt found nobody there"
        ):
            return None
        caller, real = self.host(connection.client), self._speaks_from.get(connection.server)
        if real is None:
            summary = (
                f"{caller} could not connect to port {connection.server_port} of {self.host(connection.server)}: {why}."
            )
            finding = draft_on(connection, "connect-failed", OBSERVED, summary, flow.started, flow.first_frame)
            finding.advice = _FAILURES[cause][1]
        else:
            summary = (
                f"{self.host(real)} advertises the address {connection.server}, which it does not speak from, and no "
                f"CCB broker. {caller} dialled that address, but {why.partition(', so')[0]}."
            )
            finding = draft_on(connection, "unreachable-address", OBSERVED, summary, flow.started, flow.first_frame)
            finding.hosts = list(dict.fromkeys([real, *finding.hosts]))
            finding.evidence = {"advertised": connection.server, "speaks_from": real}
        finding.last = flow.last_packet
        finding.evidence |= {"cause": cause, "port": connection.server_port, "icmp_from": flow.icmp_from or None}
        # One dead server has many callers, and one closed-off caller many servers.
        key = f"{cause} {connection.server}"
        shared = self.docket.cause((finding.name,), flow.started - _RESTART, connection.client)
        if (
            shared is not None
            and shared.evidence["cause"] == cause
            and connection.client == shared.connections[0].client
        ):
            return self.docket.join(shared, finding)
        return self.docket.file(finding, key)

    def target_missing(self, event: Ended) -> bool:
        """Judges a closed connection, and returns whether no daemon was behind its shared-port request."""
        connection = event.connection
        if not _met_no_daemon(connection):
            return False
        # The shared-port daemon reads only its own request, so it closes on whatever follows with a reset.
        reached = connection.handshake and read_then_closed(connection)
        if reached or not is_whole(connection) or (connection.stage == PAYLOAD and connection.reset_by() != SERVER):
            return False
        time, frame = closing(connection)
        if self.is_consequence(TRANSFER_FAULTS, time - _RESTART, connection, "a new attempt found nobody there"):
            return True
        daemon, target = daemon_of(connection, SERVER), quote(connection.shared_port_id)
        summary = (
            f"{sentence(self.who(connection, CLIENT))} reached the shared port of {self.host(connection.server)}, but "
            f"the {daemon or 'daemon'} that it asked for ({target}) is not behind it: it has died, or restarted under "
            "another id."
        )
        finding = draft_on(connection, "shared-port-target-missing", OBSERVED, summary, time, frame)
        finding.evidence = {"target": target}
        standing = self.docket.file(finding, f"{connection.server} {daemon}")
        if daemon_of(connection, CLIENT) != "tool":
            absentee = (connection.server, daemon)
            self.track(self._absent, absentee, standing)
            if (heard := self._heard.get(absentee, 0.0)) > time:
                self._came_back(absentee, heard)
        return True

    def stray(self, connection: Connection, flow: Flow) -> None:
        """A connection that was not CEDAR."""
        sent = connection.end(CLIENT).sent
        if not (flow.syns and flow.accepted) or not is_whole(connection) or flow.closed_by == NOBODY:
            return
        what = f"sent {counted(sent, 'byte')} of something other than CEDAR" if sent else "left without a word"
        summary = (
            f"{self.host(connection.client)} connected to HTCondor's port {connection.server_port} on "
            f"{self.host(connection.server)} and {what}, as a scanner or a health check does."
        )
        finding = draft_on(connection, "stray-traffic", OBSERVED, summary, flow.started, flow.first_frame)
        finding.evidence = {"source": connection.client, "bytes": sent}
        self.docket.file(finding, connection.client)


def _met_no_daemon(connection: Connection) -> bool:
    return bool(connection.shared_port_id) and connection.closed_by() == SERVER and not connection.end(SERVER).sent
