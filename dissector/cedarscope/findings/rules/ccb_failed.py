"""Requests through a connection broker that lead to no connection."""

from typing import Final

from cedarscope.findings.dial_rule import DialRule, what_happened
from cedarscope.findings.kind import NETWORK_OR_DAEMON, Kind, Threshold
from cedarscope.findings.occurrence import ERROR, INFERRED, NETWORK, NOTE, OBSERVED, Occurrence
from cedarscope.findings.rule import RuleSetting
from cedarscope.findings.words import duration, quote, sentence
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionClosed
from cedarscope.records.excerpt import Excerpt
from cedarscope.streams.flow import NOBODY

_LONGEST_SUCCESS: Final = 128  # bytes of a sealed reply; a refusal holds a sentence
_CLOCK_SLACK: Final = 1.0  # seconds; in captures from several hosts, the call can seem to come before the request
_UNCONFIRMED: Final = " Nothing later on that connection confirms it, so the capture may only have missed the call."

KIND: Final = Kind(
    name="ccb-failed",
    family=NETWORK_OR_DAEMON,
    severity=ERROR,
    rule="A CCB request is refused, or no reverse connection follows within `ccb_seconds`",
    keyless="inferred",
    log_line="CCB: rejecting request",
    advice="Check that the target is registered with the broker (CCB_ADDRESS), and can connect to the requester.",
    thresholds=(Threshold("ccb_seconds", 10.0, "a reverse connection is waited for this long"),),
    tolerated_holes=0.0,
)


class CcbFailed(DialRule):
    """A requester hangs up on the broker as soon as the target has called, so an open request is an unmet one."""

    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self._pending: dict[int, Excerpt] = {}  # by connection
        self._overdue: dict[int, Occurrence] = {}
        self.bus.read("CCB_REQUEST", "", self._requested)
        self.bus.read("CCB_MESSAGE", "ad.Result ad.ErrorString", self._answered)
        self.bus.subscribe(ConnectionClosed, self._request_closed)

    def _requested(self, request: Excerpt) -> None:
        if not request.connection.is_udp:
            self._pending[request.connection.id] = request
            self.bus.timeout(request.time + self.thresholds["ccb_seconds"], lambda: self._no_call(request))

    def _answered(self, reply: Excerpt) -> None:
        connection = reply.connection
        self._confirm(connection, reply.time)
        if self._pending.pop(connection.id, None) is None:
            return
        refused, reason = reply.boolean("ad.Result") is False, quote(reply.string("ad.ErrorString"))
        if not refused and not (reply.sealed and reply.size > _LONGEST_SUCCESS):
            return
        summary = f"{self._asked(connection)}, and the broker "
        summary += f'refused: "{reason}"' if reason else "answered with a message long enough to be a refusal."
        occurrence = self._draft(connection, summary, reply.time, reply.frame)
        occurrence.certainty = OBSERVED if refused else INFERRED
        occurrence.evidence = {"cause": "refused", "reason": reason}
        self.store.report(occurrence)

    def _no_call(self, request: Excerpt) -> None:
        connection, seconds = request.connection, self.thresholds["ccb_seconds"]
        if self._pending.pop(connection.id, None) is None or not connection.is_whole():
            return
        summary = f"{self._asked(connection)}, and after {duration(seconds)} no call had come."
        occurrence = self._draft(connection, summary, request.time, request.frame)
        occurrence.certainty, occurrence.last = INFERRED, request.time + seconds
        occurrence.evidence = {"cause": "no-callback"}
        occurrence.log_line = "CCBClient: deadline expired for reverse connection"
        self._overdue[connection.id] = self.store.report(occurrence)

    def _request_closed(self, event: ConnectionClosed) -> None:
        if self._pending or self._overdue:
            self._pending.pop(event.connection.id, None)
            self._confirm(event.connection, event.connection.closing()[0])

    def _confirm(self, connection: ConnectionRecord, time: float) -> None:
        """`time` is the latest at which the request is known to have been open."""
        occurrence = self._overdue.pop(connection.id, None)
        if occurrence is None:
            return
        if connection.missed() or (time < occurrence.last and connection.closed_by() != NOBODY):
            self.store.withdraw(occurrence)
        elif time < occurrence.last and self.sight.may_have_lost(occurrence.first, occurrence.first + _CLOCK_SLACK):
            occurrence.severity, occurrence.summary = NOTE, occurrence.summary + _UNCONFIRMED
            self.store.revise(occurrence)

    def judge(self, dial: ConnectionRecord, failure: str, now: float) -> Occurrence | None:
        """A failed connection may be a target's call to a waiting requester."""
        latest = dial.tcp.started + _CLOCK_SLACK
        waiting = [
            request for request in self._pending.values() if request.src == dial.server and request.time <= latest
        ]
        if not waiting:
            return None
        request = self._pending.pop(waiting[-1].connection.id)
        target = self.party(dial, CLIENT)
        summary = (
            f"{self._asked(request.connection)}. {target.host()} did call port {dial.server_port}, but "
            f"{what_happened(dial, failure)}."
        )
        occurrence = self._draft(request.connection, summary, request.time, request.frame)
        occurrence.parties = list(dict.fromkeys([*occurrence.parties, target]))
        occurrence.cite(dial)
        occurrence.frames.append(dial.tcp.first_frame)
        occurrence.evidence, occurrence.fix_by = {"cause": "callback-blocked", "target": dial.client}, NETWORK
        occurrence.log_line = "CCBListener: failed to create reversed connection"
        requester = self.party(request.connection, CLIENT)
        occurrence.advice = f"With CCB the requester must take inbound connections: open the way to {requester.host()}."
        return occurrence

    def _draft(self, connection: ConnectionRecord, summary: str, time: float, frame: int) -> Occurrence:
        occurrence = self.draft_on(connection, CLIENT, summary, time, frame)
        occurrence.folds_on = [party.as_daemon("") for party in occurrence.parties]
        return occurrence

    def _asked(self, connection: ConnectionRecord) -> str:
        return (
            f"{sentence(self.who(connection, CLIENT))} asked the connection broker (CCB) on "
            f"{self.party(connection, SERVER).host()} to have a daemon call it back"
        )
