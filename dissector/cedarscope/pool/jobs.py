"""Whole jobs: the runs of one job and what happened to it in its queue, kept small enough for 100,000 of them."""

import struct
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Final, NamedTuple

from cedarscope.pool.party import Party
from cedarscope.pool.pool import Pool, PoolObserver
from cedarscope.pool.queue import Queue, QueueEvent
from cedarscope.pool.run import Run, Step
from cedarscope.pool.run_table import RunBegan, RunSettled

# Each phase runs from a step of the first kinds to the next step of the second.
_PHASES: Final = (
    ("claiming", ("match", "claim"), ("activate",)),
    ("activating", ("activate",), ("activated", "activation-refused", "try-again")),
    ("input", ("input-start",), ("input-complete", "input-failed", "input-cut", "input-unknown")),
    ("running", ("execute",), ("finish", "exit", "evict", "hold", "error", "locate-failed")),
    ("output", ("output-start",), ("output-complete", "output-failed", "output-cut", "output-unknown")),
)
_NEVER_RAN: Final = ("refused", "never activated", "matched")
FINISHED: Final = ("exited", "exited, claim closing", "dumped core")
_QUEUE_STEPS: Final = {
    "submitted": "submit",
    "idle": "offer",
    "running": "update",
    "held": "hold",
    "released": "release-hold",
    "removed": "remove",
    "vacated": "vacate",
}
_STAMP: Final = "dq"  # a step's time and frame
_NOWHERE: Final = Party("", "")

# The rest of a step, which most jobs have in common. Compiled, a tuple of fixed length is copied and never shared.
_Shape = tuple[str, ...]


class JobRun(NamedTuple):
    """What is kept of a run, or of an attempt at one."""

    id: int  # as in `Occurrence.run`
    job: str | None
    owner: str
    claim: str
    slot: str
    schedd: Party
    startd: Party
    started: float  # when it was first seen
    ended: float  # when it was last seen
    began_earlier: bool  # than the capture
    earlier_starts: int  # by the job's own ad
    outcome: str
    reason: str  # why it ended before the job did
    by: str  # the user who removed, held or vacated it
    hold_code: int | None
    hold_subcode: int | None
    vacate_code: int | None
    exit_code: int | None
    exit_signal: int | None
    shapes: tuple[_Shape, ...]
    stamps: bytes

    def has_run(self) -> bool:
        return self.outcome not in _NEVER_RAN

    def steps(self) -> list[Step]:
        stamps = struct.iter_unpack(_STAMP, self.stamps)
        return [Step(at[0], at[1], s[0], s[1], s[2], s[3]) for at, s in zip(stamps, self.shapes, strict=True)]


class Job:
    """A job, or with no keys one run, since nothing visible says which of them are the same job."""

    def __init__(self, attempts: list[JobRun], events: list[QueueEvent]) -> None:
        self.number = 0  # its place in the capture, from 1
        self.attempts = attempts  # its runs, and the matches and activations that came to nothing
        self.events = events
        self.started = min([run.started for run in attempts[:1]] + [event.time for event in events[:1]])
        self.ended = max([run.ended for run in attempts] + [event.time for event in events[-1:]])
        self.owner: str | None = max([run.owner for run in attempts] + [event.owner for event in events]) or None
        last = _telling(attempts)
        self.job: str | None = events[0].job if last is None else last.job
        self.schedd = events[0].schedd if last is None else last.schedd
        self.startd = _NOWHERE if last is None else last.startd
        self.claim: str | None = None if last is None else last.claim or None
        self.slot: str | None = None if last is None else last.slot or None
        self.outcome = "idle" if last is None else last.outcome
        self.reason: str | None = None if last is None else last.reason or None
        self.by: str | None = None if last is None else last.by or None
        self.hold_code: int | None = None if last is None else last.hold_code
        self.exit_code: int | None = None if last is None else last.exit_code
        self.exit_signal: int | None = None if last is None else last.exit_signal
        for event in events:
            if last is None or event.time >= last.started:
                self._take(event, last is not None)

    def _take(self, event: QueueEvent, has_attempt: bool) -> None:
        """What happens in the queue after the last run began has the last word."""
        if event.verb == "running" and not has_attempt:
            self.outcome = "running"
        elif event.verb == "released" and self.outcome in ("held", "stopped"):
            self.outcome, self.reason, self.by, self.hold_code = "idle", None, None, None
        elif event.verb in ("held", "removed") and not (event.by and self.outcome in FINISHED):
            self.outcome, self.hold_code = event.verb, event.hold_code
            self.reason, self.by = event.reason or None, event.by or None

    @property
    def submit_host(self) -> str:
        return self.schedd.address

    @property
    def execute_host(self) -> str:
        return self.startd.address

    @property
    def runs(self) -> list[JobRun]:
        return [run for run in self.attempts if run.has_run()]

    @property
    def steps(self) -> list[Step]:
        steps = [_step_of(event) for event in self.events] + [step for run in self.attempts for step in run.steps()]
        return sorted(steps, key=_time)

    def parties(self) -> list[Party]:
        return [self.schedd] + [run.startd for run in self.attempts if run.startd.address]

    def phases(self) -> dict[str, float]:
        """The seconds spent in each phase that the capture shows."""
        totals: dict[str, float] = {}
        for run in self.attempts:
            steps = run.steps()
            for name, starts, stops in _PHASES:
                began = 0.0
                for step in steps:
                    if began and step.event in stops:
                        totals[name] = totals.get(name, 0.0) + step.time - began
                        began = 0.0
                    elif step.event in starts and (not began or name != "claiming"):  # a claim follows its match
                        began = step.time
        return totals


class Total(NamedTuple):
    name: str  # of the host or the user; nothing if it is unknown
    jobs: int
    runs: int
    outcomes: dict[str, int]  # commonest first: of a user's jobs, or of a host's runs


def totals_by_user(jobs: Iterable[Job]) -> list[Total]:
    groups: dict[str, list[Job]] = {}
    for job in jobs:
        groups.setdefault(job.owner or "", []).append(job)
    totals = [
        Total(name, len(group), sum([len(job.runs) for job in group]), _tally([job.outcome for job in group]))
        for name, group in groups.items()
    ]
    return sorted(totals, key=_busiest)


def totals_by_host(jobs: Iterable[Job]) -> list[Total]:
    """By execute host. A job counts for each host that it ran on."""
    outcomes: dict[str, list[str]] = {}
    counts: Counter[str] = Counter()
    for job in jobs:
        counts.update({run.startd.name() for run in job.runs})
        for run in job.runs:
            outcomes.setdefault(run.startd.name(), []).append(run.outcome)
    return sorted([Total(name, counts[name], len(ends), _tally(ends)) for name, ends in outcomes.items()], key=_busiest)


def _any_job(job: str | None) -> bool:
    return True


class JobLives(PoolObserver):
    """Keeps every job, or those whose id is wanted."""

    def __init__(self, is_wanted: Callable[[str | None], bool] = _any_job) -> None:
        self._is_wanted = is_wanted
        self._pool: Pool | None = None
        self._open: set[Run] = set()
        self._settled: list[JobRun] = []
        self._events: list[QueueEvent] = []
        self._shapes: dict[_Shape, _Shape] = {}
        self._parties: dict[Party, Party] = {}
        self._words: dict[str, str] = {}

    def attach(self, pool: Pool) -> None:
        self._pool = pool
        pool.bus.subscribe(RunBegan, lambda began: self._open.add(began.run))
        pool.bus.subscribe(RunSettled, self._run_settled)
        pool.bus.subscribe(QueueEvent, self._queue_event)

    def jobs(self) -> list[Job]:
        if self._pool is None:
            return []
        runs = self._settled + [self._kept(run) for run in self._open if _is_listed(run) and self._is_wanted(run.job)]
        jobs = _without_doubles(self._grouped(sorted(runs, key=_run_start), self._pool.queue))
        jobs.sort(key=_job_start)
        for number, job in enumerate(jobs, 1):
            job.number = number
        return jobs

    def _grouped(self, runs: list[JobRun], queue: Queue) -> list[Job]:
        groups: dict[tuple[Party, str], tuple[list[JobRun], list[QueueEvent]]] = {}
        nameless: list[list[JobRun]] = []
        retried: dict[str, list[JobRun]] = {}  # by claim: refused activations, which the next one continues
        for run in runs:
            if run.job is not None:
                groups.setdefault((queue.schedd(run.schedd), run.job), ([], []))[0].append(run)
                continue
            attempts = retried.pop(run.claim, [])
            if not attempts:
                nameless.append(attempts)
            attempts.append(run)
            if run.outcome == "refused" and run.claim:
                retried[run.claim] = attempts
        for event in self._events:
            groups.setdefault((event.schedd, event.job), ([], []))[1].append(event)
        return [Job(group[0], group[1]) for group in groups.values()] + [Job(attempts, []) for attempts in nameless]

    def _run_settled(self, settled: RunSettled) -> None:
        self._open.discard(settled.run)
        if _is_listed(settled.run) and self._is_wanted(settled.run.job):
            self._settled.append(self._kept(settled.run))

    def _queue_event(self, event: QueueEvent) -> None:
        if self._is_wanted(event.job):
            self._events.append(event)

    def _kept(self, run: Run) -> JobRun:
        claim, steps = run.claim, sorted(run.steps, key=_time)
        shapes: list[_Shape] = [(step.event, step.src, step.dst, step.detail) for step in steps]
        return JobRun(
            id=run.id,
            job=run.job,
            owner=self._shared(run.owner),
            claim=claim.public_id,
            slot=self._shared(claim.slot),
            schedd=self._named(claim.schedd),
            startd=self._named(claim.startd),
            started=steps[0].time,
            ended=steps[-1].time,
            began_earlier=run.began_earlier,
            earlier_starts=run.earlier_starts,
            outcome=run.outcome(),
            reason=self._shared(run.reason()),
            by="" if run.action is None else run.action.by,
            hold_code=run.hold_code if run.is_held() else None,
            hold_subcode=run.hold_subcode if run.is_held() else None,
            vacate_code=run.vacate_code,
            exit_code=run.exit_code,
            exit_signal=run.exit_signal,
            shapes=tuple([self._shapes.setdefault(shape, shape) for shape in shapes]),
            stamps=b"".join([struct.pack(_STAMP, step.time, step.frame) for step in steps]),
        )

    def _shared(self, text: str) -> str:
        return self._words.setdefault(text, text)

    def _named(self, party: Party) -> Party:
        """A host's name may have been learned since the run began."""
        if self._pool is not None:
            party = self._pool.directory.named(party)
        return self._parties.setdefault(party, party)


def _is_listed(run: Run) -> bool:
    return bool(run.steps) and run.merged_into is None and not run.is_data_slot


def _without_doubles(jobs: list[Job]) -> list[Job]:
    """An old job that merely goes on running shows as a named shadow and as a nameless connection, which nothing joins.

    Each such shadow's row stands for one such connection of its schedd.
    """
    shadows = Counter([job.submit_host for job in jobs if job.outcome == "running" and not job.attempts])
    kept = []
    for job in jobs:
        if job.job is None and job.claim is None and job.outcome == "running" and shadows[job.submit_host]:
            shadows[job.submit_host] -= 1
        else:
            kept.append(job)
    return kept


def _telling(attempts: list[JobRun]) -> JobRun | None:
    """The last run, or else the last attempt. A match that came to nothing named the job only as a sample."""
    runs = [run for run in attempts if run.has_run()] or attempts
    return runs[-1] if runs else None


def _step_of(event: QueueEvent) -> Step:
    name = _QUEUE_STEPS[event.verb]
    src = "shadow" if event.verb == "running" or (event.verb == "held" and not event.by) else "schedd"
    detail = ": ".join([text for text in (event.by and f"by {event.by}", event.reason) if text])
    return Step(event.time, event.frame, name, src, "negotiator" if event.verb == "idle" else "schedd", detail)


def _tally(outcomes: list[str]) -> dict[str, int]:
    return dict(Counter(outcomes).most_common())


def _busiest(total: Total) -> tuple[int, str]:
    return -total.jobs, total.name


def _time(step: Step) -> float:
    return step.time


def _run_start(run: JobRun) -> tuple[float, int]:
    return run.started, run.id


def _job_start(job: Job) -> float:
    return job.started
