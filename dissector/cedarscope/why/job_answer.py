"""Finds the jobs that a question is about, on whichever schedds, or says why the capture shows none."""

from collections import Counter

from cedarscope.findings.occurrence import NOTE, Occurrence
from cedarscope.findings.words import counted, listed, quote
from cedarscope.pipeline.pipeline import Analysis
from cedarscope.pool.jobs import Job
from cedarscope.pool.negotiation import IdleJob
from cedarscope.pool.party import Party
from cedarscope.pool.pool import Pool
from cedarscope.reports.overview_limits import hosts_of, place_of, vantage_of
from cedarscope.why.answer import MAX_STORIES, Answer
from cedarscope.why.job_story import JobTrace, job_story
from cedarscope.why.job_watch import JobWatch
from cedarscope.why.subject import JobSubject, is_called
from cedarscope.why.words import capture_length, capture_on, is_sealed, narrowed, why_sealed
from cedarscope.zone import Zone

_JOB_DAEMONS = ("schedd", "shadow", "starter", "negotiator")


def job_answer(watch: JobWatch, analysis: Analysis, zone: Zone) -> Answer:
    subject, everywhere = watch.subject, _traces(watch, analysis.pool)
    traces = [trace for trace in everywhere if _is_on_the_schedd(trace, subject)]
    if not traces:
        return _not_shown(watch, everywhere, analysis)
    told = _worth_a_story(traces)
    stories = [job_story(trace, watch, analysis, zone) for trace in told]
    schedds = list(dict.fromkeys(trace.schedd_name() for trace in traces))
    if len(traces) == 1:
        answer = stories[0].answer
    elif len(schedds) > 1:
        example = f"{schedds[0]}#{traces[0].job}"
        answer = (
            f"{len(schedds)} schedds each have a {subject}: {listed(schedds)}. To ask about one, give it as {example}."
        )
    else:
        tally = Counter(trace.state() for trace in traces)
        answer = f"The capture shows {counted(len(traces), 'job')} as {subject} on {schedds[0]}: {_tally(tally)}."
    return Answer(str(subject), "job", answer, stories, len(traces) - len(stories))


def _traces(watch: JobWatch, pool: Pool) -> list[JobTrace]:
    """Joins what the runs, the negotiator and the schedd's replies say of each job."""
    traces: dict[tuple[Party, str], list[JobTrace]] = {}

    def trace_of(schedd: Party, job: str, global_id: str = "") -> JobTrace:
        schedd = pool.queue.schedd(schedd)
        alike = traces.setdefault((schedd, job), [])
        found = next((each for each in alike if not global_id or each.global_id in ("", global_id)), None)
        if found is None:
            alike.append(found := JobTrace(job, schedd))
        found.global_id = found.global_id or global_id
        return found

    for whole in watch.lives.jobs():
        for global_id, life in _by_global_id(whole, watch).items():
            trace_of(life.schedd, life.job or "", global_id).life = life
    cluster = f"{watch.subject.cluster}."
    offered = [job for job in pool.negotiation.jobs.items.values() if job.job.startswith(cluster)]
    for idle in offered:
        if watch.subject.has(idle.job):
            trace_of(idle.schedd, idle.job, idle.global_job).idle = idle
    for (schedd, job), row in watch.rows.items.items():
        trace_of(schedd, job).row = row
    samples = {pool.queue.schedd(idle.schedd): idle for idle in offered if _stands_for_others(idle)}
    found = [trace for alike in traces.values() for trace in alike]
    for trace in found:
        trace.sample = samples.get(trace.schedd)
    return found


def _stands_for_others(idle: IdleJob) -> bool:
    return idle.alike > 1 and bool(idle.cycles)


def _by_global_id(job: Job, watch: JobWatch) -> dict[str, Job]:
    """By GlobalJobId, since one host may run several schedds, and a schedd that lost its queue numbers anew."""
    ids = [watch.global_ids.get(run.id) or "" for run in job.attempts]
    known = list(dict.fromkeys(filter(None, ids)))
    if len(known) <= 1:
        return {"".join(known): job}
    return {one: Job([run for run, other in zip(job.attempts, ids, strict=True) if other == one], []) for one in known}


def _is_on_the_schedd(trace: JobTrace, subject: JobSubject) -> bool:
    if subject.queued and trace.global_id and not trace.global_id.endswith(f"#{subject.queued}"):
        return False
    if subject.schedd in ("", trace.schedd.address) or is_called(trace.schedd_name(), subject.schedd):
        return True
    # With no GlobalJobId in sight, only the schedd's host is known.
    return not trace.global_id and is_called(trace.schedd.machine, subject.schedd.rpartition("@")[2])


def _worth_a_story(traces: list[JobTrace]) -> list[JobTrace]:
    """All of a few. Of many, one in each state on each schedd, with those that finished last."""
    if len(traces) <= MAX_STORIES:
        return traces
    firsts = {(trace.schedd, trace.state()): trace for trace in reversed(traces)}
    return sorted(firsts.values(), key=lambda trace: trace.state() == "exited")[:MAX_STORIES]


def _not_shown(watch: JobWatch, elsewhere: list[JobTrace], analysis: Analysis) -> Answer:
    subject, pool = watch.subject, analysis.pool
    access_point, opening = place_of(pool, "schedd", "the access point"), f"This capture cannot tell of {subject}"
    vantage, nameless = vantage_of(pool), sum(watch.nameless.values())
    near = [trace.name() for trace in elsewhere[:MAX_STORIES]]
    unseen = [capture_on(access_point, "To follow a job, with keys")]
    offered = [job for job in pool.negotiation.jobs.items.values() if job.job.startswith(f"{subject.cluster}.")]
    if elsewhere:
        answer = f"{opening} on {subject.schedd}: the only one with that id here is another schedd's, or an older one."
    elif not pool.traffic.conversations():
        answer = f"{opening}: it holds no HTCondor traffic."
    elif is_sealed(analysis) and not watch.nearest:
        answer = f"{opening}: job ids are encrypted, and {why_sealed(analysis)}."
    elif sample := next(filter(_stands_for_others, offered), None):
        answer = (
            f"{opening} for sure: a schedd offers the negotiator only one of each group of like jobs. Job {sample.job} "
            f'was offered for {sample.alike:,} such jobs, and rejected with "{quote(sample.reason)}".'
        )
    elif vantage and vantage not in hosts_of(pool, "schedd"):
        answer = f"{opening}: it was made on {vantage}, which was told nothing of it."
    else:
        answer = (
            f"{opening}: nothing names it in these {capture_length(analysis)}. A job that is held, "
            "finished or quietly running causes no traffic, nor does an idle one that is like another."
        )
        unseen.append(f"Run condor_q {subject.cluster} meanwhile, since the schedd's reply gives the job's state.")
    related = []
    if nameless and not elsewhere:
        runs = "the one run" if nameless == 1 else f"among {nameless:,} runs"
        answer += f" It may be {runs} whose job is not named: {_tally(watch.nameless)}."
    if not elsewhere and (nameless or is_sealed(analysis)):
        related = narrowed(analysis.findings, _may_be_about_any_job)
    suggestions = near or sorted(watch.nearest)
    return Answer(str(subject), "job", answer, [], 0, tuple(suggestions), tuple(unseen), tuple(related))


def _may_be_about_any_job(occurrence: Occurrence) -> bool:
    is_about_jobs = bool(occurrence.run) or any(party.daemon in _JOB_DAEMONS for party in occurrence.parties)
    return occurrence.job is None and is_about_jobs and (occurrence.severity != NOTE or bool(occurrence.run))


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {state}" for state, count in counts.most_common())
