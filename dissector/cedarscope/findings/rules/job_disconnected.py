"""Running jobs whose control connection ends with no exit."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.job_causes import TRANSFER_OF_THE_RUN, UNREACHABLE
from cedarscope.findings.kind import CONNECTION, MACHINES, TRANSFERS, Cause, Kind
from cedarscope.findings.occurrence import ERROR, INFERRED, NETWORK, NOTE, WARNING, Occurrence
from cedarscope.findings.rule import Rule, RuleSetting, concern
from cedarscope.findings.words import close_verb, duration, job_name, quote, sentence
from cedarscope.pool.run import FAILED, SUCCEEDED, Loss, Run
from cedarscope.pool.run_table import RunReviewed, RunSettled
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.protocol.sandbox import COMPLETE, OUTPUT
from cedarscope.records.connection import ConnectionRecord

_START_UP: Final = 10.0  # seconds after the activation, or the end of the input
_AT_ONCE: Final = 2.0  # seconds


def _is_same_host(cause: Occurrence, effect: Occurrence) -> bool:
    """Where the execute host itself has gone, its job is the lesser part of the story."""
    is_execute_side = effect.parties[0].daemon == "starter" and cause.parties[0].shares_machine(effect.parties[0])
    return is_execute_side and cause.severity != NOTE


def _made_it_give_up(cause: Occurrence, effect: Occurrence) -> bool:
    return "reason" in effect.evidence and cause.first < effect.first and cause.severity != NOTE


KIND: Final = Kind(
    name="job-disconnected",
    family=TRANSFERS,
    severity=ERROR,
    rule="A running job's control connection ends with no exit, and nobody had asked for the job to stop",
    keyless="yes",
    log_line="Job disconnected, attempting to reconnect",
    advice="Read the log of the side that went, at that time.",
    explained_by=(
        TRANSFER_OF_THE_RUN,
        Cause("connection-dropped mtu-black-hole job-restarting", CONNECTION),
        Cause("connect-failed shared-port-target-missing ccb-failed", MACHINES, 0.0, _is_same_host),
        Cause(UNREACHABLE, MACHINES, 30.0, _made_it_give_up),
    ),
)


class JobDisconnected(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self._reported: Bounded[int, Occurrence] = self.bus.table()  # by run, while its reconnect may tell more
        self._suspected: Bounded[int, bool] = self.bus.table()  # by run
        self.bus.subscribe(RunReviewed, self._reviewed)
        self.bus.subscribe(RunSettled, self._settled)

    def _settled(self, settled: RunSettled) -> None:
        self._reported.pop(settled.run.id)
        self._suspected.pop(settled.run.id)

    def _probably_gave_up(self, run: Run, control: ConnectionRecord) -> None:
        summary = (
            f"{sentence(job_name(run.job, run.owner))} ended as it started, probably on an error: the last message of "
            f"{run.starter().describe()} went unanswered, and {run.shadow().describe()} ended the run. The reason is "
            "encrypted."
        )
        occurrence = self.draft(summary, *control.closing(), run.starter(), run.shadow())
        occurrence.cite(control)
        concern(occurrence, run)
        occurrence.severity, occurrence.certainty, occurrence.log_line = NOTE, INFERRED, "Error from slot"
        occurrence.variant, occurrence.folds_on = "sealed", [run.starter()]
        occurrence.brief, occurrence.evidence = "a job ended as it started", {"at_start_up": True}
        occurrence.advice = f"Read condor_q -hold and {run.starter().log()}, or give --keys to see the reason."
        self.store.report(occurrence)

    def _reviewed(self, reviewed: RunReviewed) -> None:
        run, loss = reviewed.run, reviewed.run.loss
        occurrence = self._reported.pop(run.id)
        if occurrence is not None and (loss is None or loss.control.id not in occurrence.connection_ids):
            self.store.withdraw(occurrence)
            occurrence = None
        if loss is None:
            if run.connection is not None and _ended_on_error(run, run.connection) and not self._suspected.get(run.id):
                self._suspected.put(run.id, True)
                self._probably_gave_up(run, run.connection)
            return
        if occurrence is None:
            occurrence = self._draft(run, loss)
            self._describe(occurrence, run, loss)
            self.store.report(occurrence)
        else:
            self._describe(occurrence, run, loss)
            self.store.revise(occurrence)
        if run.reconnect == SUCCEEDED:
            self.store.end(occurrence, run.reconnect_at)
        else:
            self._reported.put(run.id, occurrence)

    def _draft(self, run: Run, loss: Loss) -> Occurrence:
        parties = (run.shadow(), run.starter()) if loss.side == "shadow" else (run.starter(), run.shadow())
        time, frame = loss.control.closing()
        occurrence = self.draft("", time, frame, *parties)
        occurrence.cite(loss.control)
        occurrence.variant, occurrence.folds_on = f"{loss.side} {bool(run.error)}", [parties[0]]
        return occurrence

    def _describe(self, occurrence: Occurrence, run: Run, loss: Loss) -> None:
        concern(occurrence, run)
        at_start = _is_starting(run, occurrence.first)
        occurrence.brief = (
            f"{job_name(run.job, run.owner)} lost its {'connection' if loss.side == 'path' else loss.side}"
        )
        occurrence.evidence = {
            "job": run.job,
            "went": loss.side,
            "at_start_up": at_start,
            "reconnect": run.reconnect or "not tried",
        }
        occurrence.severity = WARNING if run.reconnect == SUCCEEDED else ERROR
        if run.error:
            _starter_gave_up(occurrence, run)
        elif loss.side == "shadow":
            _shadow_went(occurrence, run, loss)
        elif loss.side == "starter":
            _starter_went(occurrence, run, loss, at_start)
        else:
            _path_failed(occurrence, run)


def _starter_gave_up(occurrence: Occurrence, run: Run) -> None:
    when = "" if run.executing or run.began_earlier else " before it began to run"
    occurrence.summary = (
        f'{sentence(run.starter().describe())} gave up {job_name(run.job, run.owner)}{when}: "{quote(run.error)}". '
        "The job goes back to the queue."
    )
    occurrence.evidence["reason"], occurrence.log_line = quote(run.error), "Error from slot"
    occurrence.advice = f"Read {run.starter().log()} at that time."


def _ended_on_error(run: Run, control: ConnectionRecord) -> bool:
    """With no keys. A shadow acknowledges an exit, but not the event in which a starter reports an error."""
    if not (control.sealed and control.is_whole() and run.accepted and run.ended):
        return False
    last_word, stop = control.end(SERVER).last_data, run.stop_from("shadow")
    if last_word <= control.end(CLIENT).last_data or run.is_parallel or run.action is not None or run.schedd_left:
        return False
    # A job that is vacated during its input has a starter that complains of the cut transfer.
    if any(each.direction == OUTPUT or each.outcome != COMPLETE for each in run.transfers):
        return False
    if stop is None and control.closed_by() != CLIENT:
        return False
    reacted = control.closing()[0] if stop is None else stop.time
    is_reaction = 0 <= reacted - last_word <= _AT_ONCE
    return is_reaction and _is_starting(run, last_word) and not run.was_told_to_stop(last_word)


def _is_starting(run: Run, time: float) -> bool:
    starts = [step.time for step in run.steps if step.event in ("activate", "input-complete")]
    return not run.began_earlier and bool(starts) and time - max(starts) <= _START_UP


def _starter_went(occurrence: Occurrence, run: Run, loss: Loss, at_start: bool) -> None:
    job, when = sentence(job_name(run.job, run.owner)), " as it started" if at_start else ""
    occurrence.summary = (
        f"{job} lost its starter{when}: {run.starter().describe()} {close_verb(loss.control)} "
        f"the control connection to {run.shadow().describe()} without reporting an exit.{_reconnect(run, occurrence)}"
    )
    occurrence.advice = (
        f"Read the end of the slot's StarterLog on {run.starter().name()}, and the StartLog there for the starter's "
        "exit status."
    )


def _shadow_went(occurrence: Occurrence, run: Run, loss: Loss) -> None:
    job = sentence(job_name(run.job, run.owner))
    occurrence.summary = (
        f"{job} lost its shadow: {run.shadow().describe()} {close_verb(loss.control)} the "
        f"control connection to {run.starter().describe()} with no exit and no request to stop."
    )
    occurrence.log_line = "Shadow pid N died with signal"
    occurrence.advice = (
        f"Read the SchedLog on {run.shadow().name()} at that time for the shadow's exit status, then the ShadowLog."
    )
    if loss.control.sealed or not loss.control.server_messages:
        occurrence.certainty = INFERRED
    if run.successor is not None:
        refusal = ", and the startd refused it" if run.successor.accepted is False else ""
        occurrence.summary += f" A new shadow then activated the same claim{refusal}. The job starts over."
    elif run.stop_from("schedd") is not None:
        occurrence.summary += " The schedd then gave up the claim, so the job starts over."
    else:
        occurrence.severity = NOTE
        occurrence.summary += " The schedd did nothing about it, so it may have been shut down, and may yet reconnect."


def _path_failed(occurrence: Occurrence, run: Run) -> None:
    occurrence.summary = (
        f"{sentence(job_name(run.job, run.owner))} lost the control connection between {run.shadow().describe()} and "
        f"{run.starter().describe()}, though neither was seen to close it.{_reconnect(run, occurrence)}"
    )
    occurrence.fix_by, occurrence.certainty = NETWORK, INFERRED
    occurrence.advice = (
        f"Check that {run.starter().name()} stayed up. If it did, look for a firewall or NAT that forgets idle "
        "connections, and set TCP_KEEPALIVE_INTERVAL below its timeout."
    )


def _reconnect(run: Run, occurrence: Occurrence) -> str:
    if run.reconnect == SUCCEEDED:
        return f" The shadow reconnected after {duration(run.reconnect_at - occurrence.first)}, and the job went on."
    if run.reconnect != FAILED:
        return " No reconnect was seen to succeed."
    if "not found" in run.reconnect_error:
        return " The shadow tried to reconnect, but the startd no longer had the job, so it starts over."
    answer = f' ("{quote(run.reconnect_error)}")' if run.reconnect_error else ""
    return f" The shadow tried to reconnect{answer} and then gave up the claim, so the job starts over."
