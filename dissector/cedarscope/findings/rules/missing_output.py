"""Jobs that exit normally and whose output never comes back."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.kind import TRANSFERS, Kind
from cedarscope.findings.occurrence import ERROR, INFERRED, NOTE, WARNING, Occurrence
from cedarscope.findings.rule import Rule, RuleSetting, concern
from cedarscope.findings.words import counted, job_name, sentence
from cedarscope.pool.run import DUMPED_CORE, EXITED, Run
from cedarscope.pool.runs import RunEnded
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.protocol.connection import PAYLOAD
from cedarscope.protocol.sandbox import COMPLETE, INPUT, OUTPUT
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.excerpt import Excerpt
from cedarscope.records.transfer import TransferRecord
from cedarscope.streams.flow import NOBODY

_AFTER_A_GOOD_JOB: Final = ("DEACTIVATE_CLAIM_FORCIBLY", "DEACTIVATE_CLAIM_JOB_DONE")
_NO_FILE: Final = ("", "/dev/null", "NUL")
_SETTLE: Final = 0.5  # seconds for the shadow's deactivation to show, and the transfer's close
_JOB_ATTRIBUTES: Final = """job.ShouldTransferFiles job.JobSuccessExitCode job.WhenToTransferOutput job.TransferOutput
    job.Out job.StreamOut job.TransferOut job.Err job.StreamErr job.TransferErr"""

KIND: Final = Kind(
    name="missing-output",
    family=TRANSFERS,
    severity=ERROR,
    rule="A job exits normally, and its output is never sent or never read",
    keyless="a note",
    log_line="",
    advice="Check when_to_transfer_output and transfer_output_files in the submit file, then the StarterLog.",
    tolerated_holes=0.0,
)


class MissingOutput(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self._jobs: Bounded[int, Excerpt] = self.bus.table()  # by run
        self.bus.read("ACTIVATE_CLAIM get_job_info_reply", _JOB_ATTRIBUTES, self._job)
        self.bus.subscribe(RunEnded, self._run_ended)

    def _job(self, job: Excerpt) -> None:
        run = self.pool.runs.on(job.connection)
        if run is not None and not job.sealed:
            self._jobs.put(run.id, job)

    def _run_ended(self, ended: RunEnded) -> None:
        run, job = ended.run, self._jobs.pop(ended.run.id)
        if run.transfers and ended.control.is_two_way():
            self.bus.later(run.ended + _SETTLE, lambda: self._judge(run, ended.control, job))

    def _judge(self, run: Run, control: ConnectionRecord, job: Excerpt | None) -> None:
        last = run.transfers[-1]
        if not run.ended:  # it has reconnected
            return
        if last.direction == OUTPUT:
            self._check_read(run, control, last)
        elif (last.outcome == COMPLETE or run.executing) and not self.sight.is_blind(control, last.started):
            self._check_sent(run, control, job)

    def _check_sent(self, run: Run, control: ConnectionRecord, job: Excerpt | None) -> None:
        # A burst that the capture dropped may hold the whole transfer, but then also the calls that come around it.
        if control.stage != PAYLOAD or control.missed() or any(each.direction != INPUT for each in run.transfers):
            return
        starter, shadow = run.starter().describe(), run.shadow().describe()
        if run.exit_reason in (EXITED, DUMPED_CORE) and run.executing:
            if run.stopped_by or run.error or not _owes_output(job, run.exit_code):
                return
            summary = (
                f"{_exit(run)}, but its output was never sent: {starter} fetched the input, ran the job and "
                f"reported the exit to {shadow} without ever opening an output transfer."
            )
            self.store.report(self._draft(run, control, SERVER, summary, "never-sent"))
        elif control.sealed and not run.exited and run.stopped_by in _AFTER_A_GOOD_JOB:
            if run.reconnect or run.is_parallel or run.was_evicted():
                return
            summary = (
                f"{sentence(starter)} fetched a job's input from {shadow}, and the job ended with no output transfer. "
                "That is normal if it was removed or evicted; with keys, its exit would tell."
            )
            occurrence = self._draft(run, control, SERVER, summary, "never-sent")
            occurrence.severity, occurrence.certainty = NOTE, INFERRED
            self.store.report(occurrence)

    def _check_read(self, run: Run, control: ConnectionRecord, transfer: TransferRecord) -> None:
        """With no acks (before 6.7.20), the only sign that the shadow read the output is that it closed first."""
        if transfer.has_acks or transfer.outcome != COMPLETE or not run.exit_acknowledged:
            return
        connection = transfer.connection
        shadow, starter = connection.end(SERVER), connection.end(CLIENT)
        was_reset = connection.reset_by() == SERVER and not shadow.fin
        closed_at = shadow.last_packet if was_reset else shadow.fin
        # Where the starter has the last word, it is acknowledging a FIN that the capture missed.
        if 0 < closed_at <= run.exit_acknowledged or (not closed_at and starter.last_packet > shadow.last_packet):
            return
        how = "reset the transfer with the data unread" if was_reset else "had not closed the transfer by then"
        summary = (
            f"{_exit(run)}, but its output was {'' if was_reset else 'probably '}never read: "
            f"{self.who(connection, CLIENT)} sent all {counted(transfer.delivered(), 'byte')} and TCP acknowledged "
            f"them, yet {self.who(connection, SERVER)} served the job's exit first, and {how}."
        )
        occurrence = self._draft(run, control, CLIENT, summary, "never-read")
        if not was_reset:
            occurrence.severity, occurrence.certainty = WARNING, INFERRED
        if connection.closed_by() != NOBODY:
            occurrence.frames.append(connection.closing()[1])
        occurrence.cite(connection)
        occurrence.advice = (
            "This version does not acknowledge transfers, so a slow shadow can exit before it reads one. "
            f"Lower the load on {run.shadow().host()}, or upgrade to 6.8 or later."
        )
        self.store.report(occurrence)

    def _draft(self, run: Run, control: ConnectionRecord, side: int, summary: str, cause: str) -> Occurrence:
        time, frame = (run.exited, run.exit_frame) if run.exited else control.closing()
        occurrence = self.draft_on(control, side, summary, time, frame)
        concern(occurrence, run)
        occurrence.since, occurrence.variant, occurrence.transfers = time - 60, cause, run.transfers[-1:]
        occurrence.evidence = {"job": run.job, "exit_code": run.exit_code, "cause": cause}
        return occurrence


def _exit(run: Run) -> str:
    return f"{sentence(job_name(run.job))} exited" + ("" if run.exit_code is None else f" with code {run.exit_code}")


def _owes_output(job: Excerpt | None, exit_code: int | None) -> bool:
    if job is None:
        return True
    if job.string("job.ShouldTransferFiles") == "NO" or job.integer("job.JobSuccessExitCode") not in (None, exit_code):
        return False
    if job.string("job.WhenToTransferOutput") == "ON_SUCCESS" and exit_code != 0:
        return False
    return bool(job.string("job.TransferOutput")) or any(
        job.string(f"job.{name}") not in _NO_FILE
        and not job.boolean(f"job.Stream{name}")
        and job.boolean(f"job.Transfer{name}") is not False
        for name in ("Out", "Err")
    )
