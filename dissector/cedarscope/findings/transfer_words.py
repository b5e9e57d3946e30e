"""What the rules about transfers share: their words, their evidence, and how one's fault explains another's."""

from typing import Final

from cedarscope.findings.kind import CONNECTION, MACHINES, RUN, Cause
from cedarscope.findings.occurrence import INFERRED, NOTE, USER, Occurrence
from cedarscope.findings.rule import Rule, concern
from cedarscope.findings.transfer_causes import Diagnosis, diagnose, failure_of
from cedarscope.findings.words import close_verb, counted, duration, job_name, quote, sentence
from cedarscope.pool.party import Party
from cedarscope.pool.run import Run
from cedarscope.pool.transfers import TOGETHER, TransferBroke, closed_control
from cedarscope.protocol.commands import DialogueKind
from cedarscope.protocol.sandbox import OUTPUT, UNKNOWN_DIRECTION, UNKNOWN_OUTCOME
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.transfer import TransferRecord

TRANSFER_FAULTS: Final = "partial-get early-close transfer-failed"
_GIVING_UP: Final = 10.0  # seconds of waiting in mid-file, after which a close is the waiting side's timeout


def _is_earlier_transfer(cause: Occurrence, effect: Occurrence) -> bool:
    return 0 < cause.transfer_started < effect.transfer_started


def is_after_a_transfer(cause: Occurrence, effect: Occurrence) -> bool:
    return bool(cause.transfer_started) and not effect.transfer_started


def _is_transfer(_: Occurrence, effect: Occurrence) -> bool:
    return bool(effect.transfer_started)


def _gave_up_waiting(stall: Occurrence, effect: Occurrence) -> bool:
    """Whether the stall lasted until the side that it kept waiting left."""
    by_the_other = "waited_seconds" in effect.evidence or stall.parties[0] != effect.parties[0]
    return by_the_other and stall.last >= effect.first - TOGETHER


STALL: Final = Cause("transfer-stalled", CONNECTION, when=_gave_up_waiting)
EARLIER_TRANSFER: Final = Cause(TRANSFER_FAULTS, RUN, when=_is_earlier_transfer)
LOST_PATH: Final = Cause("mtu-black-hole connection-dropped", MACHINES, 900.0, _is_transfer)
# A starter whose transfer was cut dials the shadow again.
AFTER_A_TRANSFER: Final = Cause(TRANSFER_FAULTS, MACHINES, 30.0, is_after_a_transfer)


def sandbox_name(transfer: TransferRecord) -> str:
    if transfer.is_common and transfer.job:
        return f"the common files of cluster {transfer.job.partition('.')[0]}"
    job = job_name(transfer.job)
    if transfer.direction == UNKNOWN_DIRECTION:
        return f"{job}'s files"
    of_a_run = transfer.connection.dialogue() == DialogueKind.TRANSFER
    saved = transfer.direction == OUTPUT and transfer.final is False and of_a_run
    return f"the files that {job} saved at an eviction or checkpoint" if saved else f"{job}'s {transfer.direction}"


def cite_transfer(occurrence: Occurrence, transfer: TransferRecord, run: Run | None) -> None:
    job = None if transfer.is_common else transfer.job
    occurrence.job, occurrence.transfers, occurrence.transfer_started = job, [transfer], transfer.started
    occurrence.evidence |= {"job": job, "direction": transfer.direction}
    occurrence.brief = f"the transfer of {sandbox_name(transfer)} then failed"
    if transfer.owner:
        occurrence.owner = transfer.owner
        occurrence.evidence["owner"] = quote(transfer.owner)
    concern(occurrence, run)


def failure_evidence(transfer: TransferRecord) -> dict[str, object]:
    return {
        "hold_code": transfer.hold_code,
        "hold_subcode": transfer.hold_subcode,
        "reason": quote(transfer.reason),
        "failed_side": "sender" if transfer.failed_side == transfer.sender else "receiver",
        "failed_host": transfer.connection.address(transfer.failed_side),
    }


def report_cut(rule: Rule, broke: TransferBroke) -> None:
    """A transfer that one side left before its end."""
    occurrence, run = rule.store.report(_draft_cut(rule, broke)), broke.run

    def reconsider() -> None:
        if run is not None and run.was_stopped_on_purpose(occurrence.first) and not occurrence.is_withdrawn:
            rule.store.withdraw(occurrence)
            rule.store.report(_draft_cut(rule, broke))

    if run is not None and occurrence.severity != NOTE and not broke.transfer.out_of_turn:
        rule.bus.later(occurrence.first + 2 * TOGETHER, reconsider)  # the request to stop may follow the cut


def _draft_cut(rule: Rule, broke: TransferBroke) -> Occurrence:
    transfer, closer, run = broke.transfer, broke.closer(), broke.run
    connection = transfer.connection
    verb = close_verb(connection) if closer == connection.closed_by() else "abandoned"
    sandbox = sandbox_name(transfer)
    doing = f"sending {sandbox} to" if closer == transfer.sender else f"receiving {sandbox} from"
    left, peer = [_party(rule, broke, side) for side in (closer, 1 - closer)]
    summary = (
        f"{sentence(left.describe())} {verb} the connection while {doing} {peer.describe()}: {_position(transfer)}."
    )
    time, frame = connection.closing()
    occurrence = rule.draft(summary, time, frame, left, peer)
    occurrence.cite(connection)
    cite_transfer(occurrence, transfer, run)
    if transfer.outcome == UNKNOWN_OUTCOME or transfer.has_holes or (broke.left_file_short() and transfer.sealed):
        occurrence.certainty = INFERRED
    occurrence.evidence |= {"closed_by": connection.address(closer), "awaited": _awaited(transfer), **_sizes(transfer)}
    occurrence.advice = f"Read {left.log()} at that time: the close came from there."
    occurrence.variant = transfer.direction
    is_on_purpose = run is not None and run.was_stopped_on_purpose(time)
    if (waited := _kept_waiting(transfer, closer)) >= _GIVING_UP and not is_on_purpose:
        _explain_by_wait(occurrence, waited, peer, closer == transfer.receiver)
    elif transfer.out_of_turn:
        _explain_by_ack(occurrence, transfer, left)
    elif is_on_purpose:
        occurrence.severity, occurrence.variant = NOTE, f"{transfer.direction} interrupted"
        occurrence.summary += " The job was being stopped, so the transfer was interrupted on purpose."
        occurrence.evidence["interrupted"] = True
        occurrence.advice = "Nothing needs mending, unless the job should not have been stopped."
    elif broke.left_first is not None:
        _explain_by_peer(occurrence, time - broke.left_first.closing()[0], peer, run)
    elif run is not None and _went_away(run, connection, closer):
        _explain_by_exit(occurrence)
    return occurrence


def _party(rule: Rule, broke: TransferBroke, side: int) -> Party:
    """A connection that was joined late does not say who its sides are, but its job's run does."""
    transfer, run = broke.transfer, broke.run
    if run is None or not transfer.joined_late or transfer.direction == UNKNOWN_DIRECTION:
        return rule.party(transfer.connection, side)
    return run.starter() if (side == transfer.sender) == (transfer.direction == OUTPUT) else run.shadow()


def apply_diagnosis(occurrence: Occurrence, diagnosis: Diagnosis, owner: str) -> None:
    """One user's mistakes fold together, apart from those of others."""
    occurrence.advice, occurrence.fix_by = diagnosis.advice, diagnosis.fix_by
    if diagnosis.cause:
        occurrence.evidence["cause"] = diagnosis.cause
    occurrence.variant += f" {diagnosis.cause}"
    if diagnosis.fix_by == USER:
        occurrence.variant += f" {owner}"
        occurrence.summary += f" It is for the job's owner, {quote(owner)}, to mend." if owner else ""


def _kept_waiting(transfer: TransferRecord, closer: int) -> float:
    """For how long the other side had been holding up a file when this one closed."""
    connection = transfer.connection
    sender, receiver = connection.end(transfer.sender), connection.end(transfer.receiver)
    if transfer.current is None or not connection.is_whole():
        return 0.0
    if closer == transfer.sender:
        return connection.closing()[0] - receiver.zero_window_since if receiver.zero_window_since else 0.0
    had_room = sender.acked >= sender.sent and not receiver.zero_window_since
    path_works = sender.last_packet >= connection.closing()[0]  # the sender's host answered the close
    return connection.closing()[0] - max(sender.last_data, sender.last_acked) if had_room and path_works else 0.0


def _explain_by_wait(occurrence: Occurrence, waited: float, peer: Party, peer_sends: bool) -> None:
    stopped = "had sent nothing" if peer_sends else "had read nothing"
    occurrence.summary += f" By then {peer.describe()} {stopped} for {duration(waited)}, so the trouble began there."
    occurrence.parties = occurrence.folds_on = list(dict.fromkeys([peer, occurrence.parties[0]]))
    occurrence.evidence["waited_seconds"] = round(waited)
    occurrence.variant += " waited"
    what = "a file that it could not read to its end" if peer_sends else "a write that did not return"
    occurrence.advice = f"Read {peer.log()} from when the data stopped. Look for {what}, or a stopped process."


def _explain_by_ack(occurrence: Occurrence, transfer: TransferRecord, closer: Party) -> None:
    diagnosis = diagnose(failure_of(transfer, closer))
    why = f": {diagnosis.words}" if diagnosis.cause else ""
    occurrence.summary += (
        f' It first said why, in an ack that the sender does not log{why}: "{quote(transfer.reason)}".'
    )
    occurrence.evidence |= failure_evidence(transfer) | {"out_of_turn_ack": True}
    apply_diagnosis(occurrence, diagnosis, transfer.owner)


def _explain_by_peer(occurrence: Occurrence, earlier: float, peer: Party, run: Run | None) -> None:
    """The closer may only have reacted to the other side's leaving."""
    closer = occurrence.parties[0]
    when = "Just before" if earlier < 0.1 else f"{duration(earlier)} earlier"
    if run is None:
        occurrence.summary += (
            f" {when}, {peer.name()} had closed an older connection to it. If that was the job's control "
            f"connection, the trouble began on {peer.name()}."
        )
        occurrence.advice = f"Read the ShadowLog or StarterLog on {peer.name()} at that time, then on {closer.name()}."
        return
    occurrence.summary += (
        f" {when}, {peer.describe()} had closed the job's control connection, so that side left first."
    )
    occurrence.parties = occurrence.folds_on = list(dict.fromkeys([peer, closer]))
    occurrence.evidence["left_first"] = peer.address
    occurrence.advice = f"Read {peer.log()} at that time, and its parent's log for its exit status."


def _explain_by_exit(occurrence: Occurrence) -> None:
    closer = occurrence.parties[0]
    occurrence.summary += (
        " The job's control connection closed from the same side at that moment, so the "
        f"{closer.daemon or 'process'} itself went away; the network did not fail."
    )
    occurrence.evidence["process_ended"] = True
    occurrence.advice = (
        f"Read {closer.log()} at that time, and its parent's log for its exit status. "
        "Look for a crash, the out-of-memory killer, a restart or a removal of the job."
    )


def _went_away(run: Run, connection: ConnectionRecord, closer: int) -> bool:
    control = run.connection
    if control is None or run.error or not closed_control(control, connection, closer):
        return False
    return abs(control.closing()[0] - connection.closing()[0]) <= TOGETHER


def _position(transfer: TransferRecord) -> str:
    file = transfer.current
    if transfer.outcome == UNKNOWN_OUTCOME:
        sent = transfer.connection.end(transfer.sender).sent
        return f"the stream stopped after about {sent:,} bytes, and the receiver never confirmed it"
    if file is not None and file.name is not None and file.announced is not None:
        where = f"{'near' if transfer.has_holes else 'at'} byte {file.delivered or 0:,}"
        return f"{quote(file.name)} stopped {where} of {file.announced:,}"
    if file is not None and transfer.joined_late and file.name is None:
        return f"a file that was under way when the capture began stopped after {file.delivered or 0:,} more bytes"
    if file is not None:
        return f"a file stopped at byte {file.delivered or 0:,} (its name and full size are encrypted)"
    done = counted(sum([file.complete for file in transfer.files]), "more file" if transfer.joined_late else "file")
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
