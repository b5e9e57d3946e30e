"""What a run's control connection says of it: the startd's answer, the starter's calls, and the hang-up."""

from typing import Final

from cedarscope.pool.hold_codes import is_eviction
from cedarscope.pool.run import (
    CLAIM_CLOSING,
    DUMPED_CORE,
    EVICTED,
    EXCEPTION,
    EXITED,
    KILLED,
    LOG_FAILED,
    Run,
    Step,
    exit_reason_name,
    step_of,
)
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.protocol.dialogues import ACCEPTED
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.excerpt import Excerpt
from cedarscope.streams.flow import NOBODY

_VACATE: Final = "ad.VacateReason ad.VacateReasonCode"
# The messages that `note_message` reads, and their paths.
CONTROL_MESSAGES: Final = {
    "ACTIVATE_CLAIM_REPLY": "code",
    "SEALED get_job_info begin_execution job_exit_reply dprintf_stats request_guidance": "",
    "register_job_info job_termination": f"ad.JobState {_VACATE}",
    "job_exit": f"status reason ad.ExitSignal ad.ExitCode {_VACATE}",
    "ulog event_notification": """event.EventType event.EventTypeNumber event.CriticalError event.ErrorMsg
        event.HoldReasonCode event.HoldReasonSubCode""",
}
_ANSWERS: Final = {ACCEPTED: "activated", 2: "try-again"}
_REMOTE_ERROR: Final = 21  # the type of a ulog event
_SIGNAL_BITS: Final = 0x7F  # of a wait status


def note_message(run: Run, message: Excerpt) -> None:
    kind = message.type
    if kind == "ACTIVATE_CLAIM_REPLY":
        if (code := message.integer("code")) is not None:
            run.accepted = code == ACCEPTED
            run.add(step_of(message, _ANSWERS.get(code, "activation-refused"), "startd", "shadow"))
    elif run.accepted is None and message.side == SERVER:  # the answer was sealed or missed
        run.accepted = True
        run.add(_from_starter(message, "activated"))
    if kind == "begin_execution":
        run.executing = message.time
        run.add(_from_starter(message, "execute"))
    elif kind in ("register_job_info", "job_termination"):
        _note_state(run, message, kind == "job_termination" or message.string("ad.JobState") == "Exited")
    elif kind == "job_exit":
        _note_state(run, message, True)
        _note_exit(run, message)
    elif kind == "job_exit_reply":
        run.exit_acknowledged = message.time
    elif kind in ("ulog", "event_notification"):
        _note_event(run, message)


def note_hang_up(run: Run, connection: ConnectionRecord) -> None:
    closer = connection.closed_by()
    if closer == NOBODY:
        return
    if run.accepted is None and not connection.out_of_step:  # sealed, and the starter never spoke
        run.accepted = False
    server = "starter" if run.accepted else "startd"
    src, dst = ("shadow", server) if closer == CLIENT else (server, "shadow")
    how = "reset" if connection.reset_by() == closer else ""
    run.add(Step(connection.tcp.closed_at, connection.tcp.closed_frame, "hang-up", src, dst, how))


def _from_starter(message: Excerpt, event: str, detail: str = "") -> Step:
    return step_of(message, event, "starter", "shadow", detail)


def _note_state(run: Run, message: Excerpt, has_exited: bool) -> None:
    if run.process_end is not None and has_exited:
        run.add(run.process_end)
    run.process_end = None
    if (code := message.integer("ad.VacateReasonCode")) is not None and run.vacate_code is None:
        run.vacate_code, run.vacate_reason = code, message.string("ad.VacateReason")
        run.add(_from_starter(message, "vacate", run.vacate_reason))


def _note_exit(run: Run, message: Excerpt) -> None:
    status, reason = message.integer("status"), message.integer("reason")
    if status is None or reason is None:
        return
    if reason < EXITED and reason not in (EXCEPTION, LOG_FAILED):  # old starters count from 0
        reason += EXITED
    run.exit_reason, run.exited, run.exit_frame = reason, message.time, message.frame
    detail = exit_reason_name(reason)
    if reason in (EXITED, DUMPED_CORE, CLAIM_CLOSING):
        code, signal = _code_or_signal(status, message)
        run.exit_code, run.exit_signal = code, signal
        detail = f"code {code}" if signal is None else f"signal {signal}"
    run.add(_from_starter(message, "evict" if reason in (KILLED, EVICTED) else "exit", detail))


def _code_or_signal(status: int, message: Excerpt) -> tuple[int | None, int | None]:
    # The ad says it outright, and unlike the wait status it means the same on Windows.
    if (signal := message.integer("ad.ExitSignal")) is not None:
        return None, signal
    if (code := message.integer("ad.ExitCode")) is not None:
        return code, None
    if status & _SIGNAL_BITS:
        return None, status & _SIGNAL_BITS
    return status >> 8, None


def _note_event(run: Run, message: Excerpt) -> None:
    """An event that the starter reports: the end of a process, or an error."""
    if message.string("event.EventType") == "ActivationExecutionExit":
        # The sshd of condor_ssh_to_job ends with the same event, so it counts only once the job is said to be over.
        run.process_end = _from_starter(message, "finish", "the job's process ended")
    elif (
        message.integer("event.EventTypeNumber") == _REMOTE_ERROR
        and message.boolean("event.CriticalError") is not False
    ):
        run.error, run.error_at = message.string("event.ErrorMsg"), message.time
        run.hold_code = message.integer("event.HoldReasonCode")
        run.hold_subcode = message.integer("event.HoldReasonSubCode")
        if is_eviction(run.hold_code):
            run.vacate_code, run.vacate_reason, run.error = run.hold_code, run.error, ""
            run.add(_from_starter(message, "vacate", run.vacate_reason))
        elif run.is_held():
            run.hold_reason = run.error
            detail = f"code {run.hold_code}/{run.hold_subcode or 0}: {run.error}"
            run.add(_from_starter(message, "hold", detail))
        else:
            run.add(_from_starter(message, "error", run.error))
