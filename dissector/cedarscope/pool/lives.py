"""Whole jobs: the activations of one job, in order."""

from typing import Final

from cedarscope.pool.activation import Activation, Step
from cedarscope.pool.state import PoolObserver

# Each phase runs from a step of the first kinds to the next step of the second.
_PHASES: Final = (
    ("claiming", ("match", "claim"), ("activate",)),
    ("activating", ("activate",), ("activated", "activation-refused", "try-again")),
    ("input", ("input-start",), ("input-complete", "input-failed", "input-cut", "input-unknown")),
    ("running", ("execute",), ("finish", "exit", "evict", "hold", "error")),
    ("output", ("output-start",), ("output-complete", "output-failed", "output-cut", "output-unknown")),
)


class Job:
    """A job, or with no keys one activation, since nothing visible says which of them are the same job."""

    def __init__(self, number: int, activations: list[Activation]) -> None:
        last = activations[-1]
        self.number = number  # its place in the capture, from 1
        self.activations = activations
        self.job = last.job
        self.claim = last.claim.public_id or None
        self.slot = last.claim.slot or None
        self.submit_host = last.claim.submit_host
        self.execute_host = last.claim.execute_host
        self.outcome = last.outcome()
        self.exit_code = last.exit_code
        self.exit_signal = last.exit_signal
        self.steps = sorted([step for activation in activations for step in activation.steps], key=_time)

    def hosts(self) -> list[str]:
        claims = [activation.claim for activation in self.activations]
        return [host for claim in claims for host in (claim.submit_host, claim.execute_host) if host]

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
    """Keeps every activation."""

    def __init__(self) -> None:
        self._activations: list[Activation] = []

    def activation_began(self, activation: Activation) -> None:
        self._activations.append(activation)

    def jobs(self) -> list[Job]:
        groups: dict[object, list[Activation]] = {}
        for activation in sorted([found for found in self._activations if found.steps], key=_start):
            key = activation if activation.job is None else (activation.claim.submit_host, activation.job)
            groups.setdefault(key, []).append(activation)
        return [Job(number, group) for number, group in enumerate(groups.values(), 1)]


def _time(step: Step) -> float:
    return step.time


def _start(activation: Activation) -> float:
    return activation.steps[0].time
