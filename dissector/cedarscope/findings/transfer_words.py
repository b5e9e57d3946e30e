"""What the rules about transfers share: their words, their evidence, and how one's fault explains another's."""

from typing import Final

from cedarscope.findings.kind import MACHINES, RUN, Cause
from cedarscope.findings.occurrence import INFERRED, NOTE, Occurrence
from cedarscope.findings.rule import Rule, concern
from cedarscope.findings.words import close_verb, counted, quote, sentence
from cedarscope.pool.run import Run
from cedarscope.pool.transfers import TransferBroke
from cedarscope.protocol.commands import DialogueKind
from cedarscope.protocol.sandbox import OUTPUT, UNKNOWN_OUTCOME
from cedarscope.records.transfer import TransferRecord
from cedarscope.streams.flow import NOBODY

TRANSFER_FAULTS: Final = "partial-get early-close transfer-failed"
_TOGETHER: Final = 2.0  # seconds within which a process's sockets close when it ends


def _is_earlier_transfer(cause: Occurrence, effect: Occurrence) -> bool:
    return 0 < cause.transfer_started < effect.transfer_started


def is_after_a_transfer(cause: Occurrence, effect: Occurrence) -> bool:
    return bool(cause.transfer_started) and not effect.transfer_started


def _is_transfer(_: Occurrence, effect: Occurrence) -> bool:
    return bool(effect.transfer_started)


EARLIER_TRANSFER: Final = Cause(TRANSFER_FAULTS, RUN, when=_is_earlier_transfer)
LOST_PATH: Final = Cause("mtu-black-hole connection-dropped", MACHINES, 900.0, _is_transfer)
# A starter whose transfer was cut dials the shadow again.
AFTER_A_TRANSFER: Final = Cause(TRANSFER_FAULTS, MACHINES, 30.0, is_after_a_transfer)


def sandbox_name(transfer: TransferRecord) -> str:
    job = f"job {transfer.job}" if transfer.job else "a job"
    of_a_run = transfer.connection.dialogue() == DialogueKind.TRANSFER
    saved = transfer.direction == OUTPUT and transfer.final is False and of_a_run
    return f"the files that {job} saved at an eviction or checkpoint" if saved else f"{job}'s {transfer.direction}"


def cite_transfer(occurrence: Occurrence, transfer: TransferRecord, run: Run | None) -> None:
    occurrence.job, occurrence.transfers, occurrence.transfer_started = transfer.job, [transfer], transfer.started
    occurrence.evidence |= {"job": transfer.job, "direction": transfer.direction}
    occurrence.brief = f"the transfer of {sandbox_name(transfer)} then failed"
    concern(occurrence, run)


def failure_evidence(transfer: TransferRecord) -> dict[str, object]:
    return {
        "hold_code": transfer.hold_code,
        "hold_subcode": transfer.hold_subcode,
        "reason": quote(transfer.reason),
        "failed_side": "sender" if transfer.failed_side == transfer.sender else "receiver",
        "failed_host": transfer.connection.address(transfer.failed_side),
    }


def draft_cut(rule: Rule, broke: TransferBroke) -> Occurrence:
    """A transfer that one side left before its end."""
    transfer, closer = broke.transfer, broke.closer()
    connection = transfer.connection
    verb = close_verb(connection) if closer == connection.closed_by() else "abandoned"
    sandbox = sandbox_name(transfer)
    doing = f"sending {sandbox} to" if closer == transfer.sender else f"receiving {sandbox} from"
    summary = (
        f"{sentence(rule.who(connection, closer))} {verb} the connection while {doing} "
        f"{rule.who(connection, 1 - closer)}: {_position(transfer)}."
    )
    time, frame = connection.closing()
    occurrence = rule.draft_on(connection, closer, summary, time, frame)
    cite_transfer(occurrence, transfer, broke.run)
    if transfer.outcome == UNKNOWN_OUTCOME or transfer.has_holes or (broke.left_file_short() and transfer.sealed):
        occurrence.certainty = INFERRED
    occurrence.evidence |= {"closed_by": connection.address(closer), "awaited": _awaited(transfer), **_sizes(transfer)}
    occurrence.advice = f"Read {occurrence.parties[0].log()} at that time: the close came from there."
    _explain(occurrence, transfer, broke.run)
    occurrence.variant = f"{transfer.direction} {occurrence.severity}"
    return occurrence


def _explain(occurrence: Occurrence, transfer: TransferRecord, run: Run | None) -> None:
    """Adds why a transfer was cut, where the rest of the job's traffic tells."""
    closer = occurrence.parties[0]
    if transfer.out_of_turn:
        occurrence.summary += f' It first said why, in an ack that the sender does not log: "{quote(transfer.reason)}"'
        occurrence.evidence |= failure_evidence(transfer) | {"out_of_turn_ack": True}
        occurrence.advice = f"Fix what that reason names, on {closer.host()}. The network is fine."
    elif run is not None and run.was_told_to_stop(occurrence.first):
        occurrence.severity = NOTE
        occurrence.summary += " The job had been told to stop, so the transfer was interrupted on purpose."
        occurrence.evidence["interrupted"] = True
    elif run is not None and _went_away(run, closer.address, occurrence.first):
        occurrence.summary += (
            " The job's control connection closed from the same side at that moment, so the "
            f"{closer.daemon or 'process'} itself went away; the network did not fail."
        )
        occurrence.evidence["process_ended"] = True
        occurrence.advice = (
            f"Read {closer.log()} at that time, and its parent's log for its exit status. "
            "Look for a crash, the out-of-memory killer, a restart or a removal of the job."
        )


def _went_away(run: Run, address: str, time: float) -> bool:
    control = run.connection
    if control is None or control.closed_by() == NOBODY or run.error:
        return False
    return control.address(control.closed_by()) == address and abs(control.closing()[0] - time) <= _TOGETHER


def _position(transfer: TransferRecord) -> str:
    file = transfer.current
    if transfer.outcome == UNKNOWN_OUTCOME:
        sent = transfer.connection.end(transfer.sender).sent
        return f"the stream stopped after about {sent:,} bytes, and the receiver never confirmed it"
    if file is not None and file.name is not None and file.announced is not None:
        where = f"{'near' if transfer.has_holes else 'at'} byte {file.delivered or 0:,}"
        return f"{quote(file.name)} stopped {where} of {file.announced:,}"
    if file is not None:
        return f"a file stopped at byte {file.delivered or 0:,} (its name and full size are encrypted)"
    done = counted(sum([file.complete for file in transfer.files]), "file")
    if transfer.files and not transfer.files[-1].complete and transfer.files[-1].name is not None:
        return f"it stopped after {done}, just before the data of {quote(transfer.files[-1].name)}"
    return f"it stopped after {done}, before the {_awaited(transfer)}"


def _awaited(transfer: TransferRecord) -> str:
    if transfer.current is not None or transfer.outcome == UNKNOWN_OUTCOME:
        return "rest of the file"
    return "go-ahead" if transfer.waiting_for_go_ahead else "end of the transfer"


def _sizes(transfer: TransferRecord) -> dict[str, object]:
    file = transfer.current or (transfer.files[-1] if transfer.files and not transfer.files[-1].complete else None)
    if file is None or transfer.outcome == UNKNOWN_OUTCOME:
        return {"file": None, "announced": None, "delivered": transfer.connection.end(transfer.sender).sent}
    name = None if file.name is None else quote(file.name)
    return {"file": name, "announced": file.announced, "delivered": file.delivered or 0}
