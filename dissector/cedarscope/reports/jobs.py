"""Jobs as a table, a ladder and JSON."""

from collections.abc import Sequence

from cedarscope.findings.words import duration
from cedarscope.pool.jobs import Job, JobRun, Total
from cedarscope.pool.run import Step
from cedarscope.records.clipping import clipped
from cedarscope.reports.text import iso_time, paint, safe, table
from cedarscope.zone import Zone

_LANES = ("negotiator", "schedd", "shadow", "startd", "starter")
_LANE_WIDTH = 9
_TROUBLE = ("refused", "failed", "cut", "hold", "error")
_MAX_OUTCOME = 80  # characters in the table; the ladder has the whole reason
_SHOWN_PHASES = ("input", "running", "output")


def job_json(job: Job) -> dict[str, object]:
    return {
        "job": job.job,
        "number": job.number,
        "owner": job.owner,
        "claim": job.claim,
        "slot": job.slot,
        "submit_host": job.submit_host or None,
        "execute_host": job.execute_host or None,
        "outcome": job.outcome,
        "reason": job.reason,
        "by": job.by,
        "hold_code": job.hold_code,
        "exit_code": job.exit_code,
        "exit_signal": job.exit_signal,
        "seconds": {name: round(seconds, 6) for name, seconds in job.phases().items()},
        "runs": [_run_json(run) for run in job.runs],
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


def _run_json(run: JobRun) -> dict[str, object]:
    return {
        "execute_host": run.startd.address or None,
        "machine": run.startd.machine or None,
        "slot": run.slot or None,
        "started": None if run.began_earlier else iso_time(run.started),
        "last_seen": iso_time(run.ended),
        "outcome": run.outcome,
        "reason": run.reason or None,
        "by": run.by or None,
        "hold_code": run.hold_code,
        "vacate_code": run.vacate_code,
        "exit_code": run.exit_code,
        "exit_signal": run.exit_signal,
    }


def total_json(total: Total, key: str) -> dict[str, object]:
    return {key: total.name or None, "jobs": total.jobs, "runs": total.runs, "outcomes": total.outcomes}


def total_lines(totals: Sequence[Total], key: str) -> list[str]:
    rows = [[total.name or "?", f"{total.jobs:,}", f"{total.runs:,}", _tally(total)] for total in totals]
    return table((key.capitalize(), ">Jobs", ">Runs", "Outcomes"), rows)


def _tally(total: Total) -> str:
    return ", ".join(f"{count:,} {outcome}" for outcome, count in total.outcomes.items())


def table_lines(jobs: Sequence[Job], zone: Zone) -> list[str]:
    header = (">#", "Job", "Owner", "Start", "Where", ">Runs", ">Input", ">Running", ">Output", "Outcome")
    return table(header, (_row(job, zone) for job in jobs))


def _row(job: Job, zone: Zone) -> list[str]:
    phases = job.phases()
    return [
        str(job.number),
        job.job or (f"claim #{job.claim.rpartition('#')[2]}" if job.claim else "?"),
        job.owner or "?",
        "earlier" if job.attempts and job.attempts[0].began_earlier else zone.second(job.started),
        job.slot.partition(".")[0] if job.slot else job.startd.name() or "-",
        str(len(job.runs) or int(job.outcome == "running")),
        *(duration(phases[name]) if name in phases else "-" for name in _SHOWN_PHASES),
        clipped(_outcome(job), _MAX_OUTCOME),
    ]


def _outcome(job: Job) -> str:
    if job.outcome in ("held", "removed") or (job.reason and job.exit_code is None):
        by = f" by {job.by}" if job.by else ""
        return f"{job.outcome}{by}: {job.reason}" if job.reason else f"{job.outcome}{by}"
    if job.exit_signal is not None:
        return f"{job.outcome}, signal {job.exit_signal}"
    return job.outcome if job.exit_code is None else f"{job.outcome}, code {job.exit_code}"


def ladder_lines(job: Job, zone: Zone) -> list[str]:
    hosts = f"from {job.schedd.host() or '?'} on {job.slot or job.startd.host() or '?'}"
    hosts = hosts.removesuffix(" on ?")
    title = f"Job {job.job}" if job.job else f"Activation {job.number}"
    hosts = f"of {job.owner} {hosts}" if job.owner else hosts
    lines = [f"{paint(title, 'bold')} {safe(f'{hosts}: {_outcome(job)}')}"]
    lines += [safe(f"Claim {job.claim or 'hidden'}"), ""] if job.attempts else [""]
    names = zone.names(job.started, job.ended)
    lines.append(paint(f"{names:<12} {'after':>8} negotiator " + "".join(map(_heading, _LANES[1:])).rstrip(), "dim"))
    previous = job.started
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
