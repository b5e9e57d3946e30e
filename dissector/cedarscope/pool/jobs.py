"""Whole jobs: the runs of one job, in order."""

from typing import Final

from cedarscope.pool.party import Party
from cedarscope.pool.pool import Pool, PoolObserver
from cedarscope.pool.run import Run, Step
from cedarscope.pool.runs import RunBegan

# Each phase runs from a step of the first kinds to the next step of the second.
_PHASES: Final = (
    ("claiming", ("match", "claim"), ("activate",)),
    ("activating", ("activate",), ("activated", "activation-refused", "try-again")),
    ("input", ("input-start",), ("input-complete", "input-failed", "input-cut", "input-unknown")),
    ("running", ("execute",), ("finish", "exit", "evict", "hold", "error")),
    ("output", ("output-start",), ("output-complete", "output-failed", "output-cut", "output-unknown")),
)


class Job:
    """A job, or with no keys one run, since nothing visible says which of them are the same job."""

    def __init__(self, number: int, runs: list[Run]) -> None:
        last = runs[-1]
        self.number = number  # its place in the capture, from 1
        self.runs = runs
        self.job = last.job
        self.claim = last.claim.public_id or None
        self.slot = last.claim.slot or None
        self.schedd = last.claim.schedd
        self.startd = last.claim.startd
        self.submit_host = last.claim.schedd.address
        self.execute_host = last.claim.startd.address
        self.outcome = last.outcome()
        self.exit_code = last.exit_code
        self.exit_signal = last.exit_signal
        self.steps = sorted([step for run in runs for step in run.steps], key=_time)

    def parties(self) -> list[Party]:
        return [party for run in self.runs for party in (run.claim.schedd, run.claim.startd) if party.address]

    def phases(self) -> dict[str, float]:
        """The seconds spent in each phase that the capture shows."""
        totals: dict[str, float] = {}
        for name, starts, stops in _PHASES:
            began = 0.0
            for step in self.steps:
                if began and step.event in stops:
                    totals[name] = totals.get(name, 0.0) + step.time - began
                    began = 0.0
                elif step.event in starts and (not began or name != "claiming"):  # a claim follows its match
                    began = step.time
        return totals


class JobLives(PoolObserver):
    """Keeps every run."""

    def __init__(self) -> None:
        self._runs: list[Run] = []

    def attach(self, pool: Pool) -> None:
        pool.bus.subscribe(RunBegan, lambda began: self._runs.append(began.run))

    def jobs(self) -> list[Job]:
        groups: dict[object, list[Run]] = {}
        for run in sorted([found for found in self._runs if found.steps], key=_start):
            key = run if run.job is None else (run.claim.schedd.address, run.job)
            groups.setdefault(key, []).append(run)
        return [Job(number, group) for number, group in enumerate(groups.values(), 1)]


def _time(step: Step) -> float:
    return step.time


def _start(run: Run) -> float:
    return run.steps[0].time
