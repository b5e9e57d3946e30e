"""A client that gives up on a request which got no reply."""

from typing import Final

from cedarscope.findings.blocking import add_silent_name_server
from cedarscope.findings.kind import CONNECTION, CULPRIT, NETWORK_OR_DAEMON, Cause, Kind, Threshold
from cedarscope.findings.occurrence import NOTE, WARNING, Occurrence
from cedarscope.findings.rule import Rule, RuleSetting
from cedarscope.findings.words import duration, sentence
from cedarscope.pool.connections import RequestAbandoned
from cedarscope.pool.party import TOOLS
from cedarscope.protocol.commands import CLIENT, COMMANDS, QUERY, SERVER
from cedarscope.protocol.connection import PAYLOAD
from cedarscope.records.connection import ConnectionRecord

_USUAL_TIMEOUT: Final = 20.0  # seconds
_TIMER_SLACK: Final = 0.15  # seconds by which a timeout of whole seconds ends late
_TIMER_DRIFT: Final = 0.001  # the share of a timeout that Linux adds to it


def _served_nobody(_: Occurrence, effect: Occurrence) -> bool:
    return not effect.evidence["served_others"]


def _blocked_that_daemon(cause: Occurrence, effect: Occurrence) -> bool:
    return cause.parties[0] == effect.parties[0] and cause.severity != NOTE and _served_nobody(cause, effect)


KIND: Final = Kind(
    name="request-timed-out",
    family=NETWORK_OR_DAEMON,
    severity=WARNING,
    rule="A client gives up on a request after `request_seconds` with no reply, while the daemon is not seen to be "
    "blocked. A tool that its user interrupts is at most a note",
    keyless="yes",
    log_line="condor_read(): timeout reading",
    advice="Find in the daemon's log what it did with that request, and how long that took.",
    thresholds=(Threshold("request_seconds", 5.0, "a client waits at least this long before it gives up"),),
    explained_by=(
        Cause("mtu-black-hole connection-dropped", CONNECTION),
        Cause("daemon-unresponsive", CULPRIT, when=_blocked_that_daemon),
        Cause("query-storm", CULPRIT, 60.0),
    ),
    tolerated_holes=0.0,
)


class RequestTimedOut(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self.bus.subscribe(RequestAbandoned, self._abandoned)

    def _abandoned(self, request: RequestAbandoned) -> None:
        connection, seconds, since = request.connection, request.seconds, request.wait.since
        if connection.stage != PAYLOAD or seconds < self.thresholds["request_seconds"]:
            return
        # HTCondor's timeouts are whole seconds, and a person's patience is not.
        is_timeout = seconds % 1 <= _TIMER_SLACK + seconds * _TIMER_DRIFT
        if not is_timeout and seconds < _USUAL_TIMEOUT:
            return
        client, server = self.party(connection, CLIENT), self.party(connection, SERVER)
        time, frame = connection.closing()
        served = self.pool.connections.served_others(connection, since, time)
        rest = "the rest of the reply" if connection.server_messages else "a reply"
        text = (
            f"{client.describe()} gave up after waiting {duration(seconds)} for {rest} to {connection.command_name()}"
        )
        summary = f"{sentence(text)} from {server.describe()}, whose host had acknowledged the request. " + (
            "The daemon answered other requests meanwhile, so it was not blocked."
            if served
            else "No other request shows whether the daemon was blocked, or only slow over this one."
        )
        occurrence = self.draft_on(connection, SERVER, summary, since, request.wait.frame)
        occurrence.last, occurrence.folds_on, occurrence.brief = time, [server], text
        occurrence.frames.append(frame)
        occurrence.evidence = {"command": connection.command_name(), "seconds": round(seconds), "served_others": served}
        occurrence.advice = _advice(connection, server.daemon) or f"Find that request in {server.log()}."
        if not is_timeout and (client.daemon in TOOLS or not client.daemon):
            occurrence.severity = NOTE
            occurrence.summary += " The wait was no whole number of seconds, so its user probably interrupted it."
        if not served:
            add_silent_name_server(self, occurrence)
        self.store.report(occurrence)


def _advice(connection: ConnectionRecord, daemon: str) -> str:
    command = COMMANDS.get(connection.command)
    if command is None or command.topic != QUERY or daemon not in ("schedd", "collector"):
        return ""
    timeout = "Q_QUERY_TIMEOUT" if connection.command_name().startswith("QUERY_JOB_ADS") else "QUERY_TIMEOUT"
    patience = f", or raise the client's {timeout}" if daemon == "collector" or timeout.startswith("Q_") else ""
    return (
        f"Ask with a cheaper constraint or for fewer ads{patience}. If cheap queries wait too, see whether all "
        f"{daemon.upper()}_QUERY_WORKERS are busy."
    )
