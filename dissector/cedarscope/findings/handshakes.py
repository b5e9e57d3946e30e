"""What the rules about security share."""

from typing import Final

from cedarscope.findings.kind import CONNECTION, Cause
from cedarscope.findings.method_failure import MethodFailure
from cedarscope.findings.occurrence import Occurrence
from cedarscope.findings.rule import Rule
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.records.connection import ConnectionRecord

AT_ONCE: Final = 2.0  # seconds; a refusal closes sooner, and a timeout later
BROKEN_OTHERWISE: Final = Cause("connection-dropped mtu-black-hole daemon-unresponsive", CONNECTION)


def is_unfinished(connection: ConnectionRecord, stage: str) -> bool:
    """Whether a handshake that was followed from its start stopped at this stage."""
    return connection.stage == stage and connection.offer is not None and not connection.out_of_step


def draft_refusal(rule: Rule, connection: ConnectionRecord, summary: str) -> Occurrence:
    """It is about the client, and one finding takes in all that one daemon turns away."""
    time, frame = connection.closing()
    occurrence = rule.draft_on(connection, CLIENT, summary, time, frame)
    occurrence.folds_on = [rule.party(connection, SERVER).as_daemon("")]
    occurrence.evidence = {"command": connection.command_name(), "client": connection.client}
    return occurrence


def add_method_failures(occurrence: Occurrence, failures: dict[str, MethodFailure]) -> None:
    """Tells why these methods failed, and puts their advice in the place of the general one."""
    for method, failure in failures.items():
        occurrence.summary += f" {failure.text}"
        occurrence.variant += f" {method} {failure.problem}"
        occurrence.evidence[method.lower()] = {"problem": failure.problem} | (failure.facts or {})
    if failures:
        occurrence.advice = " Or: ".join([failure.advice for failure in failures.values()])
