"""A side that closes a connection while a message is still owed."""

from typing import Final

from cedarscope.findings.kind import CONNECTION, CULPRIT, MACHINES, OBSTACLES, TRANSFERS, Cause, Kind
from cedarscope.findings.occurrence import ERROR, WARNING, Occurrence
from cedarscope.findings.restarts import WHILE_RESTARTING
from cedarscope.findings.rule import Rule, RuleSetting, concern
from cedarscope.findings.transfer_words import (
    EARLIER_TRANSFER,
    LOST_PATH,
    STALL,
    TRANSFER_FAULTS,
    is_after_a_transfer,
    report_cut,
)
from cedarscope.findings.words import close_verb, job_name, sentence
from cedarscope.pool.connections import IrregularClose
from cedarscope.pool.run import Run
from cedarscope.pool.runs import RunEnded
from cedarscope.pool.transfers import TransferBroke
from cedarscope.protocol.commands import CLIENT, RELEASE_CLAIM, SERVER, DialogueKind
from cedarscope.protocol.connection import PAYLOAD, UNSEEN
from cedarscope.records.connection import ConnectionRecord

_TRANSFER_DIALOGUES: Final = (DialogueKind.TRANSFER, DialogueKind.SPOOL, DialogueKind.RETRIEVE)
_SETTLE: Final = 0.5  # seconds for a request to stop to show, which comes on another connection


def _is_no_transfer(_: Occurrence, effect: Occurrence) -> bool:
    return not effect.transfer_started


KIND: Final = Kind(
    name="early-close",
    family=TRANSFERS,
    severity=ERROR,
    rule="A FIN or reset comes while a message is still owed: a receiver aborts a transfer, a job's exit is never "
    "acknowledged, a reply is left unfinished",
    keyless="yes",
    log_line="Socket closed when trying to write 13 bytes / Connection reset by peer",
    advice="Read the closing side's log at that time.",
    explained_by=(
        Cause(OBSTACLES + " unreachable-address stale-session request-refused", CONNECTION),
        EARLIER_TRANSFER,
        LOST_PATH,
        STALL,
        Cause("query-storm", CULPRIT, 60.0, _is_no_transfer),
        Cause("daemon-unresponsive mtu-black-hole connection-dropped", MACHINES, 10.0, _is_no_transfer),
        Cause(TRANSFER_FAULTS, MACHINES, 10.0, is_after_a_transfer),
        WHILE_RESTARTING,
    ),
)


class EarlyClose(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self.bus.subscribe(TransferBroke, self._broke)
        self.bus.subscribe(IrregularClose, self._closed)
        self.bus.subscribe(RunEnded, self._run_ended)

    def _broke(self, broke: TransferBroke) -> None:
        if broke.is_cut() and not broke.left_file_short():
            report_cut(self, broke)

    def _closed(self, irregular: IrregularClose) -> None:
        """A close by the side that owed a message. The waiting side may always give up."""
        event, connection = irregular.closed, irregular.closed.connection
        closer = connection.closed_by()
        if not event.awaited or closer != event.awaited_from or not connection.is_whole():
            return
        if connection.dialogue() in _TRANSFER_DIALOGUES and connection.stage == PAYLOAD:
            return
        if connection.command == RELEASE_CLAIM:  # both sides release a claim, and one may exit as the other does
            return
        if event.mid_message:
            self._early(connection, event.awaited, "in the middle of a message", None)
        elif closer == SERVER and connection.stage == PAYLOAD:
            self._early(connection, event.awaited, f"without answering {connection.command_name()}", None)
        elif closer == SERVER and connection.stage != UNSEEN and _reached_the_daemon(connection):
            self._early(connection, event.awaited, "during the security handshake", None)

    def _run_ended(self, ended: RunEnded) -> None:
        run = ended.run
        if run.exited and not run.exit_acknowledged and not run.error:
            self.bus.later(run.ended + _SETTLE, lambda: self._exit_lost(run, ended.control))

    def _exit_lost(self, run: Run, control: ConnectionRecord) -> None:
        if (
            control.closed_by() == CLIENT
            and control.is_whole()
            and not run.stopped_by
            and not run.was_stopped_on_purpose(run.ended)
        ):
            what = f"without acknowledging the exit of {job_name(run.job)}, which may now run again"
            self._early(control, "job_exit_reply", what, run)

    def _early(self, connection: ConnectionRecord, awaited: str, what: str, run: Run | None) -> None:
        closer, (time, frame) = connection.closed_by(), connection.closing()
        who, whom = self.who(connection, closer), self.who(connection, 1 - closer)
        text = f"{who} {close_verb(connection)} its connection with {whom} {what}"
        occurrence = self.draft_on(connection, closer, f"{sentence(text)}.", time, frame)
        occurrence.severity, occurrence.brief, occurrence.folds_on = WARNING, text, occurrence.parties[:1]
        occurrence.advice = f"Read {occurrence.parties[0].log()} at that time."
        occurrence.evidence = {
            "closed_by": connection.address(closer),
            "awaited": awaited,
            "command": connection.command_name(),
        }
        concern(occurrence, run)
        self.store.report(occurrence)


def _reached_the_daemon(connection: ConnectionRecord) -> bool:
    """If the capture lacks the start, a server that said nothing may be only the shared port, with nobody behind it."""
    return connection.has_start() or connection.end(SERVER).sent > 0
