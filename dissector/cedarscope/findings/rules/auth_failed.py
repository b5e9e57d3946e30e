"""A client that no method could authenticate."""

from typing import Final

from cedarscope.findings.handshakes import AT_ONCE, BROKEN_OTHERWISE, add_method_failures, draft_refusal, is_unfinished
from cedarscope.findings.kind import CONNECTION, SECURITY, Cause, Kind
from cedarscope.findings.methods import diagnose_failures
from cedarscope.findings.occurrence import ERROR
from cedarscope.findings.rule import Rule, RuleSetting
from cedarscope.findings.words import sentence
from cedarscope.pool.connections import IrregularClose
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.protocol.connection import AUTHENTICATING
from cedarscope.records.connection import AttemptRecord
from cedarscope.records.events import ConnectionClosed
from cedarscope.streams.flow import NOBODY

KIND: Final = Kind(
    name="auth-failed",
    family=SECURITY,
    severity=ERROR,
    rule="Every authentication method failed",
    keyless="yes",
    log_line="AUTHENTICATE:1003:Failed to authenticate with any method",
    advice="Compare SEC_*_AUTHENTICATION_METHODS on both sides, and the credentials that each method needs.",
    explained_by=(BROKEN_OTHERWISE, Cause("policy-mismatch", CONNECTION)),
)


class AuthFailed(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self.bus.subscribe(IrregularClose, self._closed)

    def _closed(self, irregular: IrregularClose) -> None:
        connection = irregular.closed.connection
        if not is_unfinished(connection, AUTHENTICATING):
            return
        if not (connection.no_method_left or _gave_up(irregular.closed)):
            return
        tried = ", ".join([f"{attempt.method} ({_quitter(attempt)} gave up)" for attempt in connection.attempts])
        summary = f"{sentence(self.who(connection, CLIENT))} could not authenticate to {self.who(connection, SERVER)}."
        occurrence = draft_refusal(self, connection, summary)
        occurrence.evidence["methods"] = [{"method": a.method, "gave_up": _quitter(a)} for a in connection.attempts]
        add_method_failures(occurrence, diagnose_failures(connection, occurrence.first))
        occurrence.summary += f" It tried {tried}." if tried else " It had no usable method to offer."
        if occurrence.parties[0].daemon == "submit" and connection.command_name() == "QUERY_GENERIC_ADS":
            occurrence.summary += " condor_submit asks this to find a credd, when it has no address of a local one."
            occurrence.advice = f"If a credd should run on that host, check that first. {occurrence.advice}"
            occurrence.variant += " credd"
        self.store.report(occurrence)


def _gave_up(event: ConnectionClosed) -> bool:
    """Older clients close after their last method, without offering "none"."""
    connection = event.connection
    if not connection.attempts or connection.attempts[-1].failed_by == NOBODY or connection.closed_by() == NOBODY:
        return False
    last_data = max(connection.end(CLIENT).last_data, connection.end(SERVER).last_data)
    return event.awaited != "AUTH_CHOICE" and connection.closing()[0] - last_data < AT_ONCE


def _quitter(attempt: AttemptRecord) -> str:
    return "client" if attempt.failed_by == CLIENT else "server"
