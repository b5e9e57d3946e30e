"""A transfer that one side reports as failed."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.kind import CULPRIT, MACHINES, OBSTACLES, RUN, TRANSFERS, Cause, Kind
from cedarscope.findings.occurrence import ERROR, INFERRED, NOTE, WARNING, Occurrence
from cedarscope.findings.rule import Rule, RuleSetting, concern
from cedarscope.findings.transfer_causes import (
    FAILURE_CODES,
    RECEIVER_FAILED,
    Diagnosis,
    diagnose,
    diagnose_delegation,
    failure_of,
    reported_failure,
)
from cedarscope.findings.transfer_words import (
    EARLIER_TRANSFER,
    STALL,
    TRANSFER_FAULTS,
    apply_diagnosis,
    cite_transfer,
    failure_evidence,
    is_after_a_transfer,
    sandbox_name,
)
from cedarscope.findings.words import job_name, quote, sentence
from cedarscope.pool.run import Run
from cedarscope.pool.runs import RunEnded
from cedarscope.pool.transfers import TransferBroke, TransferEnded
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.protocol.sandbox import FAILED, INPUT, OUTPUT
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.transfer import TransferRecord

_FIRST_VACATE_CODE: Final = 1000
_UNWRITTEN: Final = ("folder-missing", "permission", "disk-full", "quota", "file-system", "name-taken", "spool")
# The starter's words, where it could not reach the shadow, and for any other failure of a transfer.
_NOT_BEGUN: Final = ("Could not initiate file transfer", "FileTransfer: Unable to connect", "Unable to start transfer")
_ABOUT_TRANSFERS: Final = ("Failed to transfer files", "File transfer stalled", "File transfer failed")


def _is_starters_word(_: Occurrence, effect: Occurrence) -> bool:
    return not effect.transfer_started


def _is_unexplained_word(cause: Occurrence, effect: Occurrence) -> bool:
    return _is_starters_word(cause, effect) and effect.evidence.get("cause") in (None, "not-begun")


def _is_queue_refusal(cause: Occurrence, effect: Occurrence) -> bool:
    return cause.evidence.get("request") == "TRANSFER_QUEUE_REQUEST" and effect.evidence.get("cause") == "queue"


KIND: Final = Kind(
    name="transfer-failed",
    family=TRANSFERS,
    severity=ERROR,
    rule="One side of a transfer reports a failure to the other, or the starter reports that it could not begin one",
    keyless="inferred at best",
    log_line="failed to send file(s) to",
    advice="Act on the cause that the finding names, or on the reason that it quotes.",
    explained_by=(
        EARLIER_TRANSFER,
        STALL,
        Cause(TRANSFER_FAULTS, RUN, when=is_after_a_transfer),
        Cause(TRANSFER_FAULTS, MACHINES, 60.0, is_after_a_transfer),
        Cause("transfer-stalled", RUN, when=_is_unexplained_word),
        Cause(OBSTACLES + " unreachable-address ccb-failed", MACHINES, 60.0, _is_unexplained_word),
        Cause("request-refused", CULPRIT, 5.0, _is_queue_refusal),
    ),
)


class TransferFailed(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self._suspects: Bounded[int, TransferRecord] = self.bus.table()  # by run, whose end will tell more
        self.bus.subscribe(TransferEnded, self._ended)
        self.bus.subscribe(TransferBroke, self._broke)
        self.bus.subscribe(RunEnded, self._run_ended)

    def _ended(self, ended: TransferEnded) -> None:
        if ended.transfer.unclear_ack and ended.run is not None and self._suspects.get(ended.run.id) is None:
            self._suspects.put(ended.run.id, ended.transfer)

    def _broke(self, broke: TransferBroke) -> None:
        transfer, run = broke.transfer, broke.run
        if not transfer.suspect:
            if transfer.outcome == FAILED and not transfer.out_of_turn:
                self._failed(transfer, run)
        elif run is None or run.ended:
            self._probably_failed(transfer, run)
        elif (earlier := self._suspects.get(run.id)) is None or not earlier.suspect:
            self._suspects.put(run.id, transfer)

    def _run_ended(self, ended: RunEnded) -> None:
        run = ended.run
        if (suspect := self._suspects.pop(run.id)) is not None and (suspect.suspect or _ended_badly(run)):
            self._probably_failed(suspect, run)
        if any(each.outcome == FAILED for each in run.transfers):
            return
        if any(words in run.error for words in _NOT_BEGUN):
            self._not_begun(run, ended.control)
        elif run.hold_code in FAILURE_CODES or any(words in run.error for words in _ABOUT_TRANSFERS):
            self._reported(run, ended.control)

    def _failed(self, transfer: TransferRecord, run: Run | None) -> None:
        connection, side = transfer.connection, transfer.failed_side
        party, sandbox = self.party(connection, side), sandbox_name(transfer)
        failure = failure_of(transfer, party)
        diagnosis = diagnose_delegation(failure) if transfer.delegation_failed else diagnose(failure)
        is_unwritten = side == transfer.receiver and diagnosis.cause in _UNWRITTEN and not failure.url
        arrived = is_unwritten and bool(transfer.files) and all(file.complete for file in transfer.files)
        if arrived:
            summary = f"Every byte of {sandbox} reached {party.describe()}, which then could not write it to disk"
        else:
            verb = "send" if side == transfer.sender else "fetch" if failure.url else "receive"
            summary = f"{sentence(party.describe())} could not {verb} {sandbox}"
        summary += f": {diagnosis.words}." if diagnosis.cause else "."
        if transfer.reason and not transfer.delegation_failed:
            summary += f' It said: "{quote(failure.url_error or transfer.reason)}"'
            is_held = 0 < failure.code < _FIRST_VACATE_CODE and not transfer.try_again
            summary += f" (hold code {failure.code}, subcode {failure.subcode})." if is_held else "."
        if arrived:
            summary += (
                f" The connection to {self.who(connection, 1 - side)} worked, so it is not the network or a firewall."
            )
        occurrence = self.draft_on(connection, side, summary, transfer.ended, transfer.last_frame)
        cite_transfer(occurrence, transfer, run)
        occurrence.evidence |= failure_evidence(transfer) | {"delivered": transfer.delivered()}
        if failure.url:
            occurrence.evidence["url"] = quote(failure.url)
        occurrence.variant = f"{transfer.direction} {failure.code} {failure.subcode}"
        apply_diagnosis(occurrence, diagnosis, transfer.owner)
        if failure.code:
            occurrence.log_line += f" ... Code {failure.code} Subcode {failure.subcode}"
        if run is not None and run.was_stopped_on_purpose(transfer.ended) and _follows_from_stop(transfer, diagnosis):
            occurrence.severity, occurrence.variant = NOTE, f"{occurrence.variant} interrupted"
            occurrence.summary += " The job was being stopped at the time."
        self.store.report(occurrence)

    def _probably_failed(self, transfer: TransferRecord, run: Run | None) -> None:
        connection, ended_badly = transfer.connection, _ended_badly(run)
        summary = (
            f"The transfer of {sandbox_name(transfer)} from {self.who(connection, transfer.sender)} to "
            f"{self.who(connection, transfer.receiver)} probably failed: it ran to its end, but closed with an ack "
            "long enough to hold an error"
        )
        summary += ", and the starter's last message went unanswered, as an error does." if ended_badly else "."
        summary += " The reason is encrypted."
        if transfer.has_urls():
            summary += " Some of its items were URLs, which plug-ins transfer out of this connection's sight."
        occurrence = self.draft_on(connection, SERVER, summary, transfer.ended, transfer.last_frame)
        cite_transfer(occurrence, transfer, run)
        occurrence.certainty, occurrence.variant = INFERRED, f"{transfer.direction} sealed"
        occurrence.evidence["delivered"] = transfer.delivered()
        is_spooled = self.party(connection, SERVER).daemon == "schedd"  # then a tool prints the error, and no hold does
        where = "the SchedLog, or what the tool printed" if is_spooled else "the job's hold reason (condor_q -hold)"
        occurrence.advice = f"Read {where}, or give --keys to see the path and the error."
        occurrence.severity = WARNING if ended_badly else NOTE
        self.store.report(occurrence)

    def _not_begun(self, run: Run, control: ConnectionRecord) -> None:
        starter, shadow = run.starter(), run.shadow()
        occurrence = self._draft_from_starter(run, control, f"could not open a transfer of {job_name(run.job)}'s files")
        occurrence.variant = occurrence.evidence["cause"] = "not-begun"
        occurrence.log_line = "FileTransfer: Unable to connect to server"
        offered = self.pool.directory.sinful(control.client_sinful)
        if offered.host and not offered.has_ccb:
            occurrence.summary += (
                f" For that it has to connect back to the shadow, at {offered.host} port {offered.port}."
            )
            occurrence.evidence["shadow_address"] = offered.host
        occurrence.advice = (
            f"Read {starter.log()} at that time, and check that {starter.name()} can connect to {shadow.name()}."
        )
        if offered.host and not offered.has_ccb and control.client not in offered.addresses:
            occurrence.summary += f" The shadow's own packets come from another address, {control.client}."
            occurrence.advice += " If that is behind a NAT, set TCP_FORWARDING_HOST or CCB_ADDRESS there."
        self.store.report(occurrence)

    def _reported(self, run: Run, control: ConnectionRecord) -> None:
        """The starter's own report stands in for an ack that the capture lacks, and does not say which side failed."""
        code, subcode = run.hold_code or 0, run.hold_subcode or 0
        direction = OUTPUT if run.executing else INPUT
        at_starter = (code == RECEIVER_FAILED) == (direction == INPUT)
        party = run.starter() if at_starter else run.shadow()
        diagnosis = diagnose(reported_failure(party, direction, code, subcode, run.error))
        what = f"reported that a transfer of {job_name(run.job)} failed" + (
            f" ({diagnosis.words})" if diagnosis.cause else ""
        )
        occurrence = self._draft_from_starter(run, control, what)
        occurrence.variant = f"{direction} {code} {subcode}"
        occurrence.evidence |= {"hold_code": run.hold_code, "hold_subcode": run.hold_subcode}
        apply_diagnosis(occurrence, diagnosis, run.owner)
        if not diagnosis.cause:
            occurrence.advice = f"Read {run.starter().log()} and {run.shadow().log()} at that time."
        self.store.report(occurrence)

    def _draft_from_starter(self, run: Run, control: ConnectionRecord, what: str) -> Occurrence:
        summary = f'{sentence(run.starter().describe())} {what}: "{quote(run.error)}".'
        time, frame = control.closing()
        occurrence = self.draft(summary, time, frame, run.starter(), run.shadow())
        occurrence.cite(control)
        concern(occurrence, run)
        occurrence.brief = f"a transfer of {job_name(run.job)} then failed"
        occurrence.evidence = {"job": run.job, "reason": quote(run.error)}
        return occurrence


def _ended_badly(run: Run | None) -> bool:
    """The last word of a good job is the shadow's ack of its exit, and of a failed one the starter's error."""
    control = None if run is None else run.connection
    return control is not None and control.end(SERVER).last_data > control.end(CLIENT).last_data


def _follows_from_stop(transfer: TransferRecord, diagnosis: Diagnosis) -> bool:
    """A job that is stopped early has not written all its files, but it does not fill a disk."""
    return transfer.try_again or (diagnosis.cause == "output-not-made" and not transfer.final)
