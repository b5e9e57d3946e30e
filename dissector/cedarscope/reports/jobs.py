"""Jobs as a table, a ladder and JSON."""

from collections.abc import Sequence

from cedarscope.pool.jobs import Job
from cedarscope.pool.run import Step
from cedarscope.reports.text import duration, iso_time, paint, safe, table
from cedarscope.zone import Zone

_LANES = ("negotiator", "schedd", "shadow", "startd", "starter")
_LANE_WIDTH = 9
_TROUBLE = ("refused", "failed", "cut", "hold", "error")
_SHOWN_PHASES = ("input", "running", "output")


def job_json(job: Job) -> dict[str, object]:
    return {
        "job": job.job,
        "number": job.number,
        "claim": job.claim,
        "slot": job.slot,
        "submit_host": job.submit_host or None,
        "execute_host": job.execute_host or None,
        "outcome": job.outcome,
        "exit_code": job.exit_code,
        "exit_signal": job.exit_signal,
        "seconds": {name: round(seconds, 6) for name, seconds in job.phases().items()},
        "events": [
            {
                "time": iso_time(step.time),
                "frame": step.frame,
                "event": step.event,
                "src": step.src,
                "dst": step.dst,
                "detail": step.detail,
            }
            for step in job.steps
        ],
    }


def table_lines(jobs: Sequence[Job], zone: Zone) -> list[str]:
    header = (">#", "Job", "Start", "Where", ">Input", ">Running", ">Output", "Outcome")
    return table(header, [_row(job, zone) for job in jobs])


def _row(job: Job, zone: Zone) -> list[str]:
    phases = job.phases()
    return [
        str(job.number),
        job.job or f"claim #{(job.claim or '?').rpartition('#')[2]}",
        zone.second(job.steps[0].time),
        job.slot.partition(".")[0] if job.slot else job.startd.name(),
        *(duration(phases[name]) if name in phases else "-" for name in _SHOWN_PHASES),
        _outcome(job),
    ]


def _outcome(job: Job) -> str:
    if job.exit_signal is not None:
        return f"{job.outcome}, signal {job.exit_signal}"
    return job.outcome if job.exit_code is None else f"{job.outcome}, code {job.exit_code}"


def ladder_lines(job: Job, zone: Zone) -> list[str]:
    hosts = f"from {job.schedd.host() or '?'} on {job.slot or job.startd.host() or '?'}"
    title = f"Job {job.job}" if job.job else f"Activation {job.number}"
    lines = [f"{paint(title, 'bold')} {safe(hosts)}: {_outcome(job)}", safe(f"Claim {job.claim or 'hidden'}"), ""]
    names = zone.names(job.steps[0].time, job.steps[-1].time)
    lines.append(paint(f"{names:<12} {'after':>8} negotiator " + "".join(map(_heading, _LANES[1:])).rstrip(), "dim"))
    previous = job.steps[0].time
    for step in job.steps:
        label = safe(f"{step.event}  {step.detail}".rstrip())
        label = paint(label, "red") if step.event.endswith(_TROUBLE) else label
        lines.append(f"{zone.clock(step.time)} {duration(step.time - previous):>8}      {_arrow(step)}  {label}")
        previous = step.time
    if phases := job.phases():
        lines += ["", "Time spent: " + ", ".join(f"{name} {duration(seconds)}" for name, seconds in phases.items())]
    return lines


def _heading(lane: str) -> str:
    return lane.ljust(_LANE_WIDTH)


def _arrow(step: Step) -> str:
    row = list((" " * (_LANE_WIDTH - 1)).join("|" * len(_LANES)))
    # Tools and other daemons act from the submit side.
    src, dst = (_LANES.index(name if name in _LANES else "schedd") * _LANE_WIDTH for name in (step.src, step.dst))
    low, high = sorted((src, dst))
    row[low + 1 : high] = "-" * (high - low - 1)
    if src != dst:
        row[dst - 1 if dst > src else dst + 1] = ">" if dst > src else "<"
    return "".join(row)
