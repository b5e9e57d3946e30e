"""Jobs that start again and again without finishing, and hosts that end one job after another."""

from collections import Counter
from typing import Final, NamedTuple

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.job_causes import TRANSFER_OF_THE_RUN, UNREACHABLE
from cedarscope.findings.kind import MACHINES, TRANSFERS, Cause, Kind, Threshold
from cedarscope.findings.occurrence import INFERRED, NOTE, WARNING, Occurrence
from cedarscope.findings.rule import Rule, RuleSetting, concern
from cedarscope.findings.transfer_words import TRANSFER_FAULTS
from cedarscope.findings.words import counted, job_name, listed, quote, sentence
from cedarscope.pool.hold_codes import PREEMPT, is_eviction, is_preemption
from cedarscope.pool.party import Party
from cedarscope.pool.run import Run
from cedarscope.pool.run_table import REVIEW_AFTER, RunBegan, RunReviewed

_MAX_ENDINGS: Final = 20  # kept for one job or host
_FORGOTTEN: Final = 86_400.0  # seconds after which an ending is no longer part of a host's streak


def _ended_the_run(cause: Occurrence, effect: Occurrence) -> bool:
    return cause.severity != NOTE and effect.parties[0].daemon != "startd" and cause.run in (0, effect.run)


KIND: Final = Kind(
    name="job-restarting",
    family=TRANSFERS,
    severity=WARNING,
    rule="A job starts `job_starts` times without finishing, or one host ends as many runs in a row. A person's "
    "vacate, drain or shutdown does not count",
    keyless="by host",
    log_line="Job was evicted / Job reconnection failed",
    advice="Read the StarterLog and the StartLog where the runs ended.",
    thresholds=(Threshold("job_starts", 3.0, "starts of one job, or unfinished runs in a row on one host"),),
    explained_by=(TRANSFER_OF_THE_RUN, Cause(f"{TRANSFER_FAULTS} {UNREACHABLE}", MACHINES, 0.0, _ended_the_run)),
)


class _Ending(NamedTuple):
    """Of a run that did not finish, through no person's wish."""

    run: int
    control: int
    job: str | None
    started: float
    time: float
    frame: int
    startd: Party
    culprit: Party
    reason: str
    is_evicted: bool
    is_inferred: bool


class JobRestarting(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self._of_job: Bounded[tuple[Party, str], list[_Ending]] = self.bus.table()
        self._of_host: Bounded[str, list[_Ending]] = self.bus.table()
        self._reported: Bounded[int, Occurrence] = self.bus.table()  # by the last run that each counts
        self.bus.subscribe(RunBegan, self._began)
        self.bus.subscribe(RunReviewed, self._reviewed)

    def _job_key(self, run: Run) -> tuple[Party, str]:
        return self.pool.queue.schedd(run.claim.schedd), run.job or ""

    def _began(self, began: RunBegan) -> None:
        run, time = began.run, self.bus.time
        if run.connection is not None and not run.began_earlier:
            # By then its job and the startd's answer are known, and the run before it has been reviewed.
            self.bus.later(time + REVIEW_AFTER + REVIEW_AFTER, lambda: self._started(run, time))

    def _started(self, run: Run, time: float) -> None:
        endings = [each for each in self._of_job.get(self._job_key(run)) or [] if each.run != run.id]
        # The job's own count is trusted only beside an ending that is known not to have been a person's doing.
        is_known = any(not each.is_inferred for each in endings)
        starts = max(len(endings), run.earlier_starts if is_known else 0) + 1
        if endings and run.accepted and starts >= self.thresholds["job_starts"]:
            opening = f"{sentence(job_name(run.job, run.owner))} has started {starts:,} times without finishing"
            occurrence = self._draft(opening, endings, run)
            occurrence.last, occurrence.evidence["starts"] = max(occurrence.last, time), starts
            self._report(occurrence, endings)

    def _reviewed(self, reviewed: RunReviewed) -> None:
        run, host = reviewed.run, reviewed.run.claim.startd.name()
        ending = _ending_of(run)
        if ending is None:
            self._take_back(run, host)
            return
        if run.job is not None:
            key = self._job_key(run)
            self._of_job.put(key, _with(self._of_job.get(key) or [], ending))
        # Runs that end together, as in a shutdown, have one cause and are no streak.
        streak = [each for each in self._of_host.get(host) or [] if each.time > ending.time - _FORGOTTEN]
        earlier = [each for each in streak if each.run != run.id]
        is_hosts_doing = ending.culprit.daemon != "shadow" and (
            run.vacate_code == PREEMPT or not is_eviction(run.vacate_code)
        )
        if not is_hosts_doing or (earlier and earlier[-1].time > ending.started):
            return
        streak = self._of_host.put(host, _with(streak, ending))
        if len(streak) >= self.thresholds["job_starts"]:
            if run.job is not None and all(each.job == run.job for each in streak):
                opening = (
                    f"{sentence(job_name(run.job, run.owner))} has started {len(streak):,} times without finishing"
                )
            else:
                opening = f"{run.claim.startd.host()} ended {len(streak):,} runs in a row before their jobs finished"
            self._report(self._draft(opening, streak, run), streak)

    def _take_back(self, run: Run, host: str) -> None:
        """For a run that finished, or whose end has turned out to be meant."""
        has_finished = run.has_finished() or (run.is_over() and run.outcome() == "ended")
        if (streak := self._of_host.pop(host)) and not has_finished:
            self._of_host.put(host, [each for each in streak if each.run != run.id])
        if (endings := self._of_job.pop(self._job_key(run))) and not has_finished:
            self._of_job.put(self._job_key(run), [each for each in endings if each.run != run.id])
        if (occurrence := self._reported.pop(run.id)) is not None:
            self.store.withdraw(occurrence)
        if has_finished and endings and (occurrence := self._reported.pop(endings[-1].run)) is not None:
            self.store.end(occurrence, run.exited or run.ended)

    def _report(self, occurrence: Occurrence, endings: list[_Ending]) -> None:
        """It takes the place of the one that told of the same runs but the last."""
        if self._reported.get(occurrence.run) is None:
            self._reported.put(occurrence.run, self.store.report(occurrence))
            earlier = self._reported.get(endings[-2].run) if len(endings) > 1 else None
            if earlier is not None and set(earlier.connection_ids) <= set(occurrence.connection_ids):
                self.store.withdraw(earlier)

    def _draft(self, opening: str, endings: list[_Ending], run: Run) -> Occurrence:
        last = endings[-1]
        tally = Counter([(each.reason, each.startd.name()) for each in endings])
        reasons = [
            f"{counted(count, 'run')} on {host} ended because {why}" for (why, host), count in tally.most_common()
        ]
        summary = f"{opening}. In the capture, {listed(reasons)}."
        occurrence = self.draft(summary, last.time, last.frame, last.culprit, run.shadow(), last.startd)
        concern(occurrence, run)
        occurrence.run, occurrence.brief, occurrence.since = last.run, opening, last.started
        occurrence.frames = [each.frame for each in endings]
        if run.connection is not None:
            occurrence.cite(run.connection)
        occurrence.connection_ids += [each.control for each in endings if each.run != run.id]
        occurrence.variant, occurrence.folds_on = str(last.is_evicted), [last.culprit]
        occurrence.evidence = {"job": run.job, "reasons": list(dict.fromkeys([each.reason for each in endings]))}
        if any(each.is_inferred for each in endings):
            occurrence.certainty = INFERRED
        if last.is_evicted:
            occurrence.advice = (
                f"Check PREEMPT, RANK and MAXJOBRETIREMENTTIME on {last.startd.name()}; its StartLog says why each run "
                "was evicted. A job that checkpoints keeps its progress."
            )
        elif last.culprit.daemon == "shadow":
            occurrence.advice = f"Read the SchedLog and the ShadowLog on {last.culprit.name()} at those times."
        else:
            occurrence.advice = (
                f"Read the end of the slot's StarterLog on {last.startd.name()}, and the StartLog there for the "
                "starter's exit status. Until it is mended, that host may spoil every job that it matches."
            )
        return occurrence


def _with(endings: list[_Ending], ending: _Ending) -> list[_Ending]:
    return [*[each for each in endings[-_MAX_ENDINGS:] if each.run != ending.run], ending]


def _ending_of(run: Run) -> _Ending | None:
    control, loss = run.connection, run.loss
    if control is None or not run.ended or run.action is not None or run.is_held() or run.is_data_slot:
        return None
    is_inferred = control.sealed if loss is not None else not is_eviction(run.vacate_code)
    if loss is not None:
        culprit = run.shadow() if loss.side == "shadow" else run.starter()
        reason = f'the starter gave up: "{quote(run.error)}"' if run.error else run.reason()
    elif is_preemption(run.vacate_code):
        culprit, reason = run.claim.startd, f'the startd evicted it: "{quote(run.reason())}"'
    elif is_inferred and run.was_evicted():
        culprit, reason = run.claim.startd, "the startd took the slot back"
    else:
        return None
    time, frame = control.closing()
    started, startd = min([step.time for step in run.steps], default=time), run.claim.startd
    return _Ending(
        run.id, control.id, run.job, started, time, frame, startd, culprit, reason, loss is None, is_inferred
    )
