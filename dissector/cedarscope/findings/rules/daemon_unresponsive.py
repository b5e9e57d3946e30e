"""A daemon that owes a reply at once, and is silent though its host has the request."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.blocking import add_silent_name_server, blocking_lookup
from cedarscope.findings.kind import CONNECTION, MACHINES, NETWORK_OR_DAEMON, Cause, Kind, Threshold
from cedarscope.findings.occurrence import ERROR, INFERRED, NOTE, OBSERVED, WARNING, Occurrence
from cedarscope.findings.rule import RuleSetting
from cedarscope.findings.wait_rule import WaitRule
from cedarscope.findings.words import duration, sentence
from cedarscope.pool.party import TOOLS, Party
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.protocol.connection import AUTHENTICATING
from cedarscope.protocol.signs import WELL_KNOWN_PORT
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import Wait

_DNS_PAUSE: Final = 4.0  # seconds; a resolver waits 5 s for a silent name server before it tries the next
_WAKING: Final = 2.0  # seconds in which a daemon that was blocked answers all who waited
_UNCONFIRMED: Final = " Nothing later on that connection confirms it, so the capture may only have missed the reply."


def _served_others(cause: Occurrence, _: Occurrence) -> bool:
    return bool(cause.evidence["served_others"])


def _wait_for_each_other(one: Occurrence, other: Occurrence) -> bool:
    """Each of two daemons is silent towards the other, and both waits began and lasted together."""
    is_mutual = len(one.parties) == 2 and one.parties == other.parties[::-1]
    return is_mutual and abs(one.since - other.since) <= _WAKING and abs(one.last - other.last) <= _WAKING


KIND: Final = Kind(
    name="daemon-unresponsive",
    family=NETWORK_OR_DAEMON,
    severity=ERROR,
    rule="TCP acknowledges a request, and the daemon is silent for `reply_seconds` where a reply is due at once, "
    "or for 4 s while its host waits for DNS",
    keyless="yes",
    log_line="timeout reading 5 bytes / SECMAN:2007",
    advice="See what the daemon was doing: a pause in its log, RecentDaemonCoreDutyCycle, a slow log disk, slow DNS.",
    thresholds=(Threshold("reply_seconds", 10.0, "a daemon owes a prompt reply for this long"),),
    explained_by=(
        Cause("mtu-black-hole transfer-stalled", CONNECTION),
        Cause("request-timed-out", CONNECTION, when=_served_others),
        Cause("daemon-unresponsive", MACHINES, when=_wait_for_each_other),
    ),
    tolerated_holes=0.0,
)


class DaemonUnresponsive(WaitRule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self._latest: Bounded[tuple[Party, Party], Occurrence] = self.bus.table()  # by who is silent, and who waits

    def judge(self, wait: Wait, now: float) -> Occurrence | None:
        connection, side, silent = wait.connection, wait.awaited_from, now - wait.since
        if not wait.prompt or silent < min(_DNS_PAUSE, self.thresholds["reply_seconds"]) or not connection.is_whole():
            return None
        owing, asking = connection.end(side), connection.end(1 - side)
        if asking.unacked_since or owing.retries or asking.zero_window_since or owing.fin or connection.out_of_step:
            return None
        party = self.party(connection, side)
        if side == CLIENT and (party.daemon in TOOLS or not party.daemon):  # it may be asking its user
            return None
        if self.sight.went_out_of_sight(connection.tcp.last_packet):
            return None
        waiter, is_brief = self.party(connection, 1 - side), silent < self.thresholds["reply_seconds"]
        if is_brief and blocking_lookup(self.pool, party, waiter, wait.since, now) is None:
            return None
        occurrence = self.draft_on(connection, side, "", wait.since, wait.frame)
        occurrence.folds_on = [party]
        occurrence.evidence = {"command": connection.command_name(), "awaited": wait.awaited}
        return self._latest.put((party, waiter), occurrence)

    def follow(self, occurrence: Occurrence, wait: Wait, connection: ConnectionRecord) -> None:
        side, silent, evidence = wait.awaited_from, occurrence.last - wait.since, occurrence.evidence
        if side == SERVER and self.pool.connections.served_others(connection, wait.since, occurrence.last - _WAKING):
            evidence["served_others"] = True
        evidence["seconds"] = round(silent)
        during = " in the middle of authentication" if wait.connection.stage == AUTHENTICATING else ""
        occurrence.summary = (
            f"{sentence(self.who(connection, side))} left {self.who(connection, 1 - side)} waiting for at least "
            f"{duration(silent)}{during} ({connection.command_name()}). Its host acknowledged the request"
        )
        occurrence.advice, occurrence.log_line = KIND.advice, KIND.log_line
        reverse = self._latest.get((occurrence.parties[-1], occurrence.parties[0]))
        if reverse is not None and not reverse.is_withdrawn and _wait_for_each_other(occurrence, reverse):
            _as_deadlock(occurrence, reverse)
        elif "served_others" in evidence:
            occurrence.summary += ", and the daemon answered others meanwhile, so only this request is held up."
            occurrence.advice = f"Find that request in {occurrence.parties[0].log()}."
        else:
            before = wait.connection
            is_shared = bool(before.shared_port_id) or before.server_port == WELL_KNOWN_PORT
            relay = ", or the shared port before it," if is_shared and not before.end(SERVER).sent else ""
            occurrence.summary += f", so that got through: the daemon{relay} is blocked, stopped or overloaded."
            add_silent_name_server(self, occurrence)
        is_long = silent >= self.thresholds["reply_seconds"]
        if self.is_confirmed(wait, connection, self.thresholds["reply_seconds"] if is_long else _DNS_PAUSE):
            occurrence.severity, occurrence.certainty = ERROR if is_long else WARNING, OBSERVED
        else:
            occurrence.severity, occurrence.certainty = NOTE, INFERRED
            occurrence.summary += _UNCONFIRMED


def _as_deadlock(occurrence: Occurrence, reverse: Occurrence) -> None:
    occurrence.summary += (
        f", and it was itself waiting for that daemon ({reverse.evidence['command']}). They had called each other at "
        "once, so both were blocked until one timed out: a deadlock."
    )
    occurrence.evidence["deadlock"], occurrence.brief = True, "the other daemon waited as long"
    occurrence.advice = "It clears by itself. If it recurs, report it to HTCondor's developers with both daemons' logs."
