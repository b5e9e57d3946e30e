"""Jobs that are put on hold, unless a person asked for it."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.job_causes import TRANSFER_OF_THE_RUN
from cedarscope.findings.kind import CULPRIT, TRANSFERS, Cause, Kind
from cedarscope.findings.occurrence import NOTE, USER, WARNING, Occurrence
from cedarscope.findings.rule import Rule, RuleSetting, concern
from cedarscope.findings.transfer_words import TRANSFER_FAULTS
from cedarscope.findings.words import job_name, quote, sentence
from cedarscope.pool.hold_codes import USER_REQUEST, meaning_of
from cedarscope.pool.party import Party
from cedarscope.pool.queue import QueueEvent
from cedarscope.pool.run_table import RunReviewed

_OWN_POLICY: Final = 3  # the job's periodic_hold or on_exit_hold, which does what its owner meant
# The hold codes whose cause is in the job itself, and so for its owner to mend.
_OF_THE_JOB: Final = (_OWN_POLICY, 5, 6, 7, 8, 9, 10, 14, 20, 22, 32, 33, 34, 35, 46, 47)
_POOL_POLICIES: Final = {21: "WANT_HOLD", 26: "SYSTEM_PERIODIC_HOLD"}


def _is_same_job(cause: Occurrence, effect: Occurrence) -> bool:
    return cause.job == effect.job


KIND: Final = Kind(
    name="job-held",
    family=TRANSFERS,
    severity=WARNING,
    rule="A starter or a shadow puts a job on hold, and no other finding explains it",
    keyless="no",
    log_line="Job was held",
    advice="Mend what the reason names, then run condor_release.",
    explained_by=(TRANSFER_OF_THE_RUN, Cause(TRANSFER_FAULTS, CULPRIT, 60.0, _is_same_job)),
)


class JobHeld(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self._reported: Bounded[int, bool] = self.bus.table()  # by run
        self.bus.subscribe(RunReviewed, self._reviewed)
        self.bus.subscribe(QueueEvent, self._queue_event)

    def _reviewed(self, reviewed: RunReviewed) -> None:
        run = reviewed.run
        if not run.is_held() or run.hold_code == USER_REQUEST or self._reported.get(run.id):
            return
        self._reported.put(run.id, True)
        holds = [step for step in run.steps if step.event == "hold"]
        step = holds[-1] if holds else run.steps[-1]
        parties = [run.starter(), run.shadow()] if holds else [run.shadow(), run.starter()]
        code, reason = run.hold_code or 0, run.reason()
        occurrence = self._draft(
            job_name(run.job, run.owner), code, run.hold_subcode, reason, step.time, step.frame, parties
        )
        concern(occurrence, run)
        if run.connection is not None:
            occurrence.cite(run.connection)
        self._report(occurrence)

    def _queue_event(self, event: QueueEvent) -> None:
        """A shadow may hold a job whose run is out of sight, or never began."""
        code = event.hold_code
        if event.verb != "held" or not event.is_from_shadow or code is None or code == USER_REQUEST:
            return
        if self.pool.runs.of_job(event.schedd, event.job) is None:
            name = job_name(event.job, event.owner)
            shadow = [event.schedd.as_daemon("shadow")]
            occurrence = self._draft(name, code, event.hold_subcode, event.reason, event.time, event.frame, shadow)
            occurrence.job, occurrence.owner = event.job, event.owner
            self._report(occurrence)

    def _report(self, occurrence: Occurrence) -> None:
        occurrence.evidence["job"] = occurrence.job
        occurrence.variant += f" {occurrence.owner}" if occurrence.fix_by == USER else ""
        self.store.report(occurrence)

    def _draft(
        self, name: str, code: int, subcode: int | None, reason: str, time: float, frame: int, parties: list[Party]
    ) -> Occurrence:
        summary = (
            f"{sentence(name)} was put on hold by {parties[0].describe()} (hold code {code}, subcode {subcode or 0}): "
            f'"{quote(reason or meaning_of(code))}"'
        )
        occurrence = self.draft(summary, time, frame, *parties)
        occurrence.variant, occurrence.brief = f"{code} {subcode or 0}", f"{name} was put on hold"
        occurrence.evidence = {"hold_code": code, "hold_subcode": subcode or 0, "reason": quote(reason)}
        if code in _POOL_POLICIES:
            occurrence.fix_by = USER
            occurrence.advice = (
                f"The pool's policy held it ({_POOL_POLICIES[code]}). Its owner should change what the reason names, "
                "then run condor_release."
            )
        elif code in _OF_THE_JOB:
            occurrence.fix_by, occurrence.severity = USER, NOTE if code == _OWN_POLICY else WARNING
            occurrence.advice = "Its owner should mend what the reason names, then run condor_release."
        else:
            occurrence.advice = f"Read {parties[0].log()} at that time. Once that is mended, run condor_release."
        return occurrence
