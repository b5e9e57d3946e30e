"""A job's runs, requests and delays in words."""

from collections import Counter

from cedarscope.findings.words import counted, duration, listed, quote
from cedarscope.pool.hold_codes import meaning_of
from cedarscope.pool.jobs import FINISHED, Job, JobRun
from cedarscope.pool.negotiation import Request
from cedarscope.records.transfer import TransferRecord
from cedarscope.reports.text import byte_size
from cedarscope.why.answer import MAX_EVENTS, StoryEvent

_PASSIVE = ("evicted", "held", "removed", "disconnected", "killed", "checkpointed", "refused")
_VERBS = {
    "stopped": "was stopped by the access point",
    "failed": "failed",
    "ended": "ended unseen",
    "out of sight": "went out of sight",
    "running": "is running",
}
_SLOW = 2.0  # seconds; a shorter phase is nobody's complaint
_PHASES = {
    "claiming": "claiming the slot",
    "activating": "activating the claim",
    "input": "its input transfer",
    "output": "its output transfer",
}
_DELAYS = {
    "queue": "waiting in the transfer queue",
    "sender": "waiting for the sender",
    "receiver": "waiting for the receiver",
    "plugins": "waiting for URL plug-ins",
    "loss": "waiting for lost packets to be sent again",
    "moving": "moving data",
}
_QUEUE_VERBS = {"idle": "first offered to the negotiator", "running": "its shadow updated the queue"}
_ATTEMPTS = {"matched": "matched with {}", "never activated": "a claim on {} came to nothing"}


def place(run: JobRun) -> str:
    return quote(run.slot) or run.startd.name() or "an unknown host"


def ending(run: JobRun) -> str:
    """Such as "was evicted" or "exited with code 0"."""
    if run.exit_signal is not None:
        return f"was killed by signal {run.exit_signal}"
    if run.outcome in FINISHED:
        return "exited" if run.exit_code is None else f"exited with code {run.exit_code}"
    if run.outcome in _PASSIVE:
        return f"was {run.outcome}" + (f" by {quote(run.by)}" if run.by else "")
    return _VERBS.get(run.outcome, f'ended as "{run.outcome}"')


def reason(run: JobRun) -> str:
    return "" if run.outcome == "stopped" else quote(run.reason).rstrip(". \n")


def endings(runs: list[JobRun]) -> str:
    """Such as "3 runs on ep1 were evicted (the startd's PREEMPT was true)"."""
    kinds = Counter((ending(run), reason(run)) for run in runs)
    parts = []
    for (how, why), count in kinds.most_common(3):
        hosts = dict.fromkeys(run.startd.name() for run in runs if (ending(run), reason(run)) == (how, why))
        verb = how if count == 1 else how.replace("was ", "were ", 1).replace("is ", "are ", 1)
        parts.append(f"{counted(count, 'run')} on {listed(list(hosts), 3)} {verb}" + (f" ({why})" if why else ""))
    others = len(runs) - sum(count for _, count in kinds.most_common(3))
    return listed(parts + [f"{others:,} ended in other ways"] * bool(others))


def doing(run: JobRun) -> tuple[str, float]:
    """The transfer that a run is in the middle of, and since when."""
    transfers = [step for step in run.steps() if step.event.startswith(("input-", "output-"))]
    starts = [step for step in transfers if step.event.endswith("-start")]
    if not starts or not transfers[-1].event.endswith(("-start", "-unknown")):
        return "", 0.0
    return f"in its {starts[-1].event.partition('-')[0]} transfer", starts[-1].time


def phases(seconds: dict[str, float]) -> str:
    return ", ".join(f"{name} {duration(spent)}" for name, spent in seconds.items())


def slowest_phase(seconds: dict[str, float], transfers: list[TransferRecord]) -> str:
    """A clause on what took most of a job's time, unless that was the job's own work."""
    name = max(seconds, key=lambda name: seconds[name], default="running")
    if name not in _PHASES or seconds[name] < _SLOW:
        return ""
    slow = [each for each in transfers if each.direction == name]
    cause = f": {_delays(slow[-1])}" if slow else ""
    return f", and {duration(seconds[name])} went to {_PHASES[name]}{cause}"


def transfer(slowest: TransferRecord) -> str:
    moved = f"{byte_size(slowest.delivered())} of {slowest.direction} took {duration(slowest.ended - slowest.started)}"
    return f"{moved}: {_delays(slowest)}"


def _delays(slow: TransferRecord) -> str:
    """Those that took a good share of its time, longest first."""
    parts = sorted(slow.spent.parts().items(), key=lambda part: -part[1])
    return listed([f"{duration(seconds)} {_DELAYS[name]}" for name, seconds in parts if seconds >= parts[0][1] / 4])


def hold_code(job: Job) -> str:
    if job.outcome != "held" or job.hold_code is None:
        return ""
    meaning = meaning_of(job.hold_code)
    return str(job.hold_code) if meaning.startswith("code ") else f"{job.hold_code} ({meaning})"


def request(asked: Request) -> str:
    amounts = (
        (asked.cpus, counted(int(asked.cpus), "cpu")),
        (asked.memory, f"{asked.memory:,.0f} MB of memory"),
        (asked.disk, f"{asked.disk:,.0f} kB of disk"),
        (asked.gpus, counted(int(asked.gpus), "GPU")),
    )
    return ", ".join(words for amount, words in amounts if amount)


def events(job: Job) -> list[StoryEvent]:
    told = []
    for event in job.events[-MAX_EVENTS:]:
        text = _QUEUE_VERBS.get(event.verb, event.verb) + (f" by {quote(event.by)}" if event.by else "")
        told.append(StoryEvent(event.time, f"{text}: {quote(event.reason)}" if event.reason else text))
    numbers = {run.id: number for number, run in enumerate(job.runs, 1)}
    for run in job.attempts[-MAX_EVENTS:]:
        if not run.has_run():
            told.append(StoryEvent(run.started, _ATTEMPTS.get(run.outcome, "refused by {}").format(place(run))))
            continue
        name = f"run {numbers[run.id]}"
        verb = "was already under way" if run.began_earlier else "began"
        told.append(StoryEvent(run.started, f"{name} {verb} on {place(run)}"))
        told += [
            StoryEvent(step.time, f"{name}: the shadow reconnected to its starter")
            for step in run.steps()
            if step.event == "reconnect"
        ]
        if run.outcome != "running":
            took = "" if run.began_earlier else f" after {duration(run.ended - run.started)}"
            is_told = any(event.reason == run.reason for event in job.events[-MAX_EVENTS:])
            why = f": {reason(run)}" if reason(run) and not is_told else ""
            # A hold or a removal has its own line, and the starter may take seconds more to go.
            has_own_line = any(
                event.verb == run.outcome and run.started <= event.time < run.ended - 1
                for event in job.events[-MAX_EVENTS:]
            )
            told.append(StoryEvent(run.ended, f"{name} {'ended' if has_own_line else ending(run)}{took}{why}"))
    return told
