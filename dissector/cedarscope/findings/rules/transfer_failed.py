"""A transfer that one side reports as failed."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.kind import MACHINES, RUN, TRANSFERS, Cause, Kind
from cedarscope.findings.occurrence import ERROR, INFERRED, NOTE, WARNING
from cedarscope.findings.rule import Rule, RuleSetting, concern
from cedarscope.findings.transfer_words import (
    EARLIER_TRANSFER,
    TRANSFER_FAULTS,
    cite_transfer,
    failure_evidence,
    is_after_a_transfer,
    sandbox_name,
)
from cedarscope.findings.words import quote, sentence
from cedarscope.pool.run import Run
from cedarscope.pool.runs import RunEnded
from cedarscope.pool.transfers import TransferBroke
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.protocol.sandbox import FAILED
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.transfer import TransferRecord

_TRANSFER_CODES: Final = (12, 13)  # the receiver failed; the sender did
_FIRST_VACATE_CODE: Final = 1000

KIND: Final = Kind(
    name="transfer-failed",
    family=TRANSFERS,
    severity=ERROR,
    rule="One side of a transfer reports a failure to the other",
    keyless="inferred at best",
    log_line="failed to send file(s) to",
    advice="Check that the named path exists, and its permissions and quota.",
    explained_by=(
        EARLIER_TRANSFER,
        Cause(TRANSFER_FAULTS, RUN, when=is_after_a_transfer),
        Cause(TRANSFER_FAULTS, MACHINES, 60.0, is_after_a_transfer),
    ),
)


class TransferFailed(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self._suspects: Bounded[int, TransferRecord] = self.bus.table()  # by run, whose end will tell more
        self.bus.subscribe(TransferBroke, self._broke)
        self.bus.subscribe(RunEnded, self._run_ended)

    def _broke(self, broke: TransferBroke) -> None:
        transfer, run = broke.transfer, broke.run
        if not transfer.suspect:
            if transfer.outcome == FAILED and not transfer.out_of_turn:
                self._failed(transfer, run)
        elif run is None or run.ended:
            self._probably_failed(transfer, run)
        elif self._suspects.get(run.id) is None:
            self._suspects.put(run.id, transfer)

    def _run_ended(self, ended: RunEnded) -> None:
        run = ended.run
        if (suspect := self._suspects.pop(run.id)) is not None:
            self._probably_failed(suspect, run)
        if run.hold_code in _TRANSFER_CODES and not any(each.outcome == FAILED for each in run.transfers):
            self._held(run, ended.control)

    def _failed(self, transfer: TransferRecord, run: Run | None) -> None:
        connection, side = transfer.connection, transfer.failed_side
        arrived = side == transfer.receiver and bool(transfer.files) and all(file.complete for file in transfer.files)
        party, sandbox = self.party(connection, side), sandbox_name(transfer)
        if arrived:
            summary = f"Every byte of {sandbox} reached {party.describe()}, which then could not write it to disk"
        else:
            verb = "send" if side == transfer.sender else "receive"
            summary = f"{sentence(party.describe())} could not {verb} {sandbox}"
        code = transfer.hold_code or 0
        if 0 < code < _FIRST_VACATE_CODE and not transfer.try_again:
            summary += f" (hold code {code}, subcode {transfer.hold_subcode or 0})"
        summary += f': "{quote(transfer.reason)}". ' if transfer.reason else ". "
        summary += f"The connection to {self.who(connection, 1 - side)} worked, so it is not the network or a firewall."
        occurrence = self.draft_on(connection, side, summary, transfer.ended, transfer.last_frame)
        cite_transfer(occurrence, transfer, run)
        occurrence.evidence |= failure_evidence(transfer) | {"delivered": transfer.delivered()}
        occurrence.variant = f"{code} {transfer.hold_subcode}"
        if not code:
            occurrence.advice = f"Read {party.log()} at that time."
        else:
            occurrence.advice = f"On {party.host()}, check the path, its permissions and the quota."
            occurrence.log_line += f" ... Code {code} Subcode {transfer.hold_subcode or 0}"
        if run is not None and run.was_told_to_stop(transfer.ended) and transfer.try_again:
            occurrence.severity = NOTE
        self.store.report(occurrence)

    def _probably_failed(self, transfer: TransferRecord, run: Run | None) -> None:
        connection = transfer.connection
        summary = (
            f"The transfer of {sandbox_name(transfer)} from {self.who(connection, transfer.sender)} to "
            f"{self.who(connection, transfer.receiver)} probably failed: it ran to its end, but closed with an ack "
            "long enough to hold an error. The connection worked, so it is not the network or a firewall."
        )
        occurrence = self.draft_on(connection, SERVER, summary, transfer.ended, transfer.last_frame)
        cite_transfer(occurrence, transfer, run)
        occurrence.certainty, occurrence.variant = INFERRED, f"{transfer.direction} sealed"
        occurrence.evidence["delivered"] = transfer.delivered()
        occurrence.advice = "Read the job's hold reason (condor_q -hold), or give --keys to see the path and the error."
        # The last word of a good job is the shadow's ack of its exit, and of a failed one the starter's error.
        control = None if run is None else run.connection
        unanswered = control is not None and control.end(SERVER).last_data > control.end(CLIENT).last_data
        occurrence.severity = WARNING if unanswered else NOTE
        self.store.report(occurrence)

    def _held(self, run: Run, control: ConnectionRecord) -> None:
        """The starter's own report stands in for an ack that the capture lacks."""
        summary = (
            f"{sentence(run.starter().describe())} reported that a transfer of job {run.job} failed (hold code "
            f'{run.hold_code}, subcode {run.hold_subcode or 0}): "{quote(run.error)}"'
        )
        time, frame = control.closing()
        occurrence = self.draft(summary, time, frame, run.starter(), run.shadow())
        occurrence.cite(control)
        concern(occurrence, run)
        occurrence.variant = f"{run.hold_code} {run.hold_subcode}"
        occurrence.evidence = {
            "job": run.job,
            "hold_code": run.hold_code,
            "hold_subcode": run.hold_subcode,
            "reason": quote(run.error),
        }
        self.store.report(occurrence)
