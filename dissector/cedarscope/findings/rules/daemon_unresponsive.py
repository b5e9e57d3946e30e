"""A daemon that owes a reply at once, and is silent though its host has the request."""

from typing import Final

from cedarscope.findings.kind import CONNECTION, NETWORK_OR_DAEMON, Cause, Kind, Threshold
from cedarscope.findings.occurrence import ERROR, INFERRED, NOTE, OBSERVED, Occurrence
from cedarscope.findings.wait_rule import WaitRule
from cedarscope.findings.words import sentence, span
from cedarscope.pool.party import TOOLS
from cedarscope.protocol.commands import CLIENT
from cedarscope.protocol.connection import AUTHENTICATING
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import Wait

_UNCONFIRMED: Final = " Nothing later on that connection confirms it, so the capture may only have missed the reply."

KIND: Final = Kind(
    name="daemon-unresponsive",
    family=NETWORK_OR_DAEMON,
    severity=ERROR,
    rule="TCP acknowledges a request, and the daemon is silent for `reply_seconds` where a reply is due at once",
    keyless="yes",
    log_line="timeout reading 5 bytes / SECMAN:2007",
    advice="See what the daemon was doing: a pause in its log, RecentDaemonCoreDutyCycle, a slow log disk, slow DNS.",
    thresholds=(Threshold("reply_seconds", 10.0, "a daemon owes a prompt reply for this long"),),
    explained_by=(Cause("mtu-black-hole transfer-stalled", CONNECTION),),
    tolerated_holes=0.0,
)


class DaemonUnresponsive(WaitRule):
    def judge(self, wait: Wait, now: float) -> Occurrence | None:
        connection, side, silent = wait.connection, wait.awaited_from, now - wait.since
        if not wait.prompt or silent < self.thresholds["reply_seconds"] or not connection.is_whole():
            return None
        owing, asking = connection.end(side), connection.end(1 - side)
        if asking.unacked_since or owing.retries or asking.zero_window_since or owing.fin or connection.out_of_step:
            return None
        party = self.party(connection, side)
        if side == CLIENT and (party.daemon in TOOLS or not party.daemon):  # it may be asking its user
            return None
        if self.sight.went_out_of_sight(connection.tcp.last_packet):
            return None
        during = " in the middle of authentication" if connection.stage == AUTHENTICATING else ""
        summary = (
            f"{sentence(party.describe())} left {self.who(connection, 1 - side)} waiting for at least "
            f"{span(silent)}{during} ({connection.command_name()}). Its host acknowledged the request, so the network "
            "is fine: the daemon is blocked, stopped or overloaded."
        )
        occurrence = self.draft_on(connection, side, summary, wait.since, wait.frame)
        occurrence.folds_on = [party]
        occurrence.evidence = {"command": connection.command_name(), "awaited": wait.awaited, "seconds": round(silent)}
        return occurrence

    def follow(self, occurrence: Occurrence, wait: Wait, connection: ConnectionRecord) -> None:
        occurrence.summary = occurrence.summary.removesuffix(_UNCONFIRMED)
        if self.is_confirmed(wait, connection, self.thresholds["reply_seconds"]):
            occurrence.severity, occurrence.certainty = ERROR, OBSERVED
        else:
            occurrence.severity, occurrence.certainty = NOTE, INFERRED
            occurrence.summary += _UNCONFIRMED
