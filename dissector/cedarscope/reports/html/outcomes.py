"""The capture's jobs, by outcome, user and host."""

from collections import Counter
from typing import NamedTuple

from cedarscope.findings.words import counted, some
from cedarscope.pool.jobs import Job, Total, totals_by_host, totals_by_user
from cedarscope.records.clipping import clipped
from cedarscope.reports.html.shares import Share, shares_of
from cedarscope.reports.overview_tables import Table

MAX_OUTCOMES = 12
MAX_TOTALS = 8
_MAX_REASON = 200
_EXAMPLES = 3
# The colour of each outcome. Any other is a failure's.
_TONES = {
    "exited with code 0": "healthy",
    **dict.fromkeys(("running", "idle", "matched"), "note"),
    **dict.fromkeys(("exited", "ended", "out of sight", "removed", "stopped"), "neutral"),
    **dict.fromkeys(("exited with another code", "evicted", "never activated", "refused"), "warning"),
}


class Outcome(NamedTuple):
    name: str
    tone: str
    jobs: int
    reason: str  # the commonest
    examples: str


class Outcomes(NamedTuple):
    headline: str
    outcomes: list[Outcome]
    shares: list[Share]
    tables: list[Table]


def outcomes_of(jobs: list[Job]) -> Outcomes | None:
    if not jobs:
        return None
    groups: dict[str, list[Job]] = {}
    for job in jobs:
        groups.setdefault(_name(job), []).append(job)
    ranked = sorted(groups.items(), key=lambda group: -len(group[1]))[:MAX_OUTCOMES]
    outcomes = [_outcome(name, group) for name, group in ranked]
    tables = [_totals(totals_by_user(jobs), "user"), _totals(totals_by_host(jobs), "execute host")]
    shares = shares_of({outcome.name: outcome.jobs for outcome in outcomes}, len(jobs))
    return Outcomes(_headline(jobs), outcomes, shares, [table for table in tables if table.rows])


def _headline(jobs: list[Job]) -> str:
    nameless = sum(job.job is None for job in jobs)
    if nameless == len(jobs):
        return f"{counted(nameless, 'run')}, whose job ids do not show."
    again = sorted((job for job in jobs if len(job.attempts) > 1 and len(job.runs) > 1), key=lambda job: -len(job.runs))
    text = counted(len(jobs), "job") + (f", of which {nameless:,} with no id in sight." if nameless else ".")
    if again:
        text += f" {len(again):,} ran more than once: {some([job.job or '?' for job in again], _EXAMPLES)}."
    return text


def _name(job: Job) -> str:
    if job.exit_signal is not None and job.outcome.startswith(("exited", "dumped")):
        return "killed by a signal"
    if job.exit_code is not None and job.outcome.startswith("exited"):
        return "exited with another code" if job.exit_code else "exited with code 0"
    return job.outcome


def _outcome(name: str, jobs: list[Job]) -> Outcome:
    reason, count = Counter(map(_reason, jobs)).most_common(1)[0]
    reason = clipped(reason, _MAX_REASON) + (f" ({count:,} of them)" if reason and count < len(jobs) else "")
    examples = some([job.job for job in jobs if job.job], _EXAMPLES)
    return Outcome(name, _TONES.get(name, "error"), len(jobs), reason, examples)


def _reason(job: Job) -> str:
    if job.reason:
        return job.reason
    return f"signal {job.exit_signal}" if job.exit_signal else f"code {job.exit_code}" if job.exit_code else ""


def _totals(totals: list[Total], key: str) -> Table:
    named = [total for total in totals if total.name]
    rows: list[tuple[str, ...]] = [
        (clipped(each.name, 80), f"{each.jobs:,}", f"{each.runs:,}", _tally(each)) for each in named[:MAX_TOTALS]
    ]
    more = f"And {len(named) - MAX_TOTALS:,} more." if len(named) > MAX_TOTALS else ""
    return Table(f"By {key}", (key, ">jobs", ">runs", "outcomes"), rows, more)


def _tally(total: Total) -> str:
    return some([f"{count:,} {outcome}" for outcome, count in total.outcomes.items()])
