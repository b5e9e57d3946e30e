"""The story of one job, which ends in its present state and the reason."""

from cedarscope.findings.occurrence import NOTE, Occurrence
from cedarscope.findings.words import counted, duration, job_name, quote, sentence
from cedarscope.pipeline.pipeline import Analysis
from cedarscope.pool.jobs import FINISHED, Job, JobRun
from cedarscope.pool.negotiation import NO_MATCH, IdleJob
from cedarscope.pool.party import Party
from cedarscope.reports.overview_limits import place_of, vantage_of
from cedarscope.why import job_words
from cedarscope.why.answer import MAX_EVENTS, UNKNOWN, LogSpan, Story, StoryEvent
from cedarscope.why.job_watch import JobWatch, QueueRow
from cedarscope.why.words import as_clause, capture_on, narrowed, with_full_stop
from cedarscope.zone import Zone

_LAG = 2.0  # seconds by which the queue and the negotiator may be behind a run
_LOGGED_RUNS = 2
_MISSED_CYCLES = 3
# The states of jobs by the outcomes of their last attempts. Any other outcome cut a run short.
_STATES = {
    **{state: state for state in ("idle", "running", "held", "removed", "matched")},
    **dict.fromkeys(FINISHED, "exited"),
    **dict.fromkeys(("refused", "never activated"), "not started"),
    **dict.fromkeys(("ended", "out of sight"), UNKNOWN),
}


class JobTrace:
    """All that the capture holds of one job."""

    def __init__(self, job: str, schedd: Party) -> None:
        self.job = job
        self.schedd = schedd
        self.global_id = ""
        self.life: Job | None = None
        self.idle: IdleJob | None = None
        self.sample: IdleJob | None = None  # of its cluster, which the negotiator rejected for several like jobs
        self.row: QueueRow | None = None

    def schedd_name(self) -> str:
        return self.global_id.partition("#")[0] or self.schedd.name()

    def name(self) -> str:
        """Its GlobalJobId, or as much of that as is known."""
        return self.global_id or f"{self.schedd_name()}#{self.job}"

    def owner(self) -> str:
        return next((each.owner for each in (self.life, self.idle, self.row) if each and each.owner), "")

    def state(self) -> str:
        life, idle, row = self.life, self.idle, self.row
        state = "idle" if life is None else _STATES.get(life.outcome, "interrupted")
        latest = 0.0 if life is None else life.ended
        if idle is not None and idle.offered > latest + (_LAG if state in ("exited", "removed", "held") else 0):
            state, latest = "matched" if idle.matched else "idle", idle.offered
        return row.state if row is not None and row.time > latest + _LAG * (life is not None) else state


def job_story(trace: JobTrace, watch: JobWatch, analysis: Analysis, zone: Zone) -> Story:
    return _StoryWriter(trace, watch, analysis, zone).story()


class _StoryWriter:
    def __init__(self, trace: JobTrace, watch: JobWatch, analysis: Analysis, zone: Zone) -> None:
        self._trace, self._pool, self._zone = trace, analysis.pool, zone
        self._life, self._state, self._end = trace.life, trace.state(), analysis.pool.time
        self._attempts = [] if trace.life is None else trace.life.attempts
        self._runs = [run for run in self._attempts if run.has_run()]
        self._run_ids = {run.id for run in self._attempts} - {0}
        self._transfers = [found for run in self._runs if (found := watch.slowest.get(run.id)) is not None]
        self._findings = narrowed(analysis.findings, self._is_about_it)
        told = {finding.id for finding in self._findings}
        self._related = narrowed([each for each in analysis.findings if each.id not in told], self._may_bear_on_it)
        self._name = sentence(job_name(trace.job, trace.owner()))
        self._next_step = ""
        self._unseen: list[str] = []

    def story(self) -> Story:
        answer = self._answer()  # first, since it also sets the next step and what is unseen
        return Story(
            self._trace.name(),
            self._state,
            answer,
            self._next_step,
            self._facts(),
            self._events()[-MAX_EVENTS:],
            self._findings,
            self._related,
            self._unseen,
            self._log_spans(),
        )

    def _is_about_it(self, occurrence: Occurrence) -> bool:
        trace = self._trace
        if occurrence.run in self._run_ids:
            return True
        is_sample = self._state == "idle" and trace.idle is None and trace.sample and occurrence.job == trace.sample.job
        if occurrence.run or not (occurrence.job == trace.job or is_sample):
            return False
        return any(party.shares_machine(trace.schedd) for party in occurrence.parties)

    def _may_bear_on_it(self, occurrence: Occurrence) -> bool:
        """A fault that names no job, between the daemons that this one needed at the time."""
        if occurrence.job is not None or occurrence.severity == NOTE or self._state in ("exited", "removed"):
            return False
        parties, schedd = occurrence.parties, self._trace.schedd
        if any(party.daemon == "tool" for party in parties):
            return False
        if self._state in ("idle", "matched", "not started") and not occurrence.over and not self._runs:
            for party in parties:
                if party.daemon == "negotiator" or (party.daemon in ("schedd", "") and party.shares_machine(schedd)):
                    return True
        during = [run for run in self._attempts if run.started - _LAG <= occurrence.last and run.startd.address]
        is_on_its_host = any(party.shares_machine(run.startd) for run in during[-1:] for party in parties[:2])
        return is_on_its_host and not (occurrence.run and self._runs)  # then it is about another job's run

    def _answer(self) -> str:
        life, row, state = self._life, self._trace.row, self._state
        if state == "idle":
            return self._idle()
        if state == "matched":
            return self._matched()
        if life is None or _STATES.get(life.outcome, "interrupted") != state:
            assert row is not None
            return self._as_listed(row)
        if state in ("held", "removed"):
            return self._held_or_removed(life)
        if not self._runs and state == "running":
            self._unseen.append("It began before the capture, so its host and its earlier runs do not show.")
            return f"{self._name} is running: its shadow updated the queue at {self._zone.second(life.ended)}."
        if state == "not started":
            return self._not_started(self._attempts[-1])
        last, earlier = self._runs[-1], self._runs[:-1]
        if state == "exited":
            return self._exited(life, last) + self._history(" Before that, ", earlier)
        if state == "running":
            return self._running(last) + self._history(" Before that, ", earlier)
        if state == UNKNOWN:
            self._unseen.append("Its end was encrypted, or was on a connection that the capture does not follow.")
            seen = f"was last seen on {job_words.place(last)} at {self._zone.second(last.ended)}"
            return f"{self._name} {seen}, and this capture cannot tell how that run ended.{self._cause()}"
        return self._interrupted(last)

    def _history(self, opening: str, runs: list[JobRun]) -> str:
        return with_full_stop(opening + job_words.endings(runs)) if runs else ""

    def _cause(self) -> str:
        """The worst finding says what the run's own messages do not."""
        if self._findings:
            is_told = self._findings[0].name == "job-restarting" and len(self._runs) > 1  # by the runs themselves
            return "" if is_told else f" {with_full_stop(self._findings[0].summary)}"
        return f" This may be why: {with_full_stop(as_clause(self._related[0].summary))}" if self._related else ""

    def _as_listed(self, row: QueueRow) -> str:
        told = f"the schedd's reply to a query at {self._zone.second(row.time)}"
        if row.state == "held" and row.hold_reason:
            return with_full_stop(f"{self._name} is held, going by {told}: {quote(row.hold_reason)}")
        if row.state == "held":
            self._next_step = f"Run condor_q -hold {self._trace.job}: that query did not ask for the reason."
        where = f" on {quote(row.slot)}" if row.slot and row.state == "running" else ""
        return f"{self._name} {'has' if row.state == 'exited' else 'is'} {row.state}{where}, going by {told}."

    def _held_or_removed(self, life: Job) -> str:
        acts = [event.time for event in life.events if event.verb == life.outcome]
        when = self._zone.second(acts[-1] if acts else life.ended)
        by, reason = f" by {quote(life.by)}" if life.by else "", quote(life.reason or "")
        if life.outcome == "held":
            if not self._findings:
                self._next_step = f"Once the cause is mended, run condor_release {life.job}."
            held = f"{self._name} was put on hold{by} at {when}" + (f": {reason}" if reason else "")
            return with_full_stop(held) + self._history(
                " Before that, ", [r for r in self._runs if r.outcome != "held"]
            )
        removed = f"{self._name} was removed{by} at {when}"
        earlier = [run for run in self._runs if run.outcome != "removed"]
        if earlier:
            return with_full_stop(f"{removed}, after {job_words.endings(earlier)}")
        if self._runs:
            removed += f", while it ran on {job_words.place(self._runs[-1])}"
        elif holds := [event for event in life.events if event.verb == "held"]:
            why = f": {quote(holds[-1].reason)}" if holds[-1].reason else ""
            return with_full_stop(f"{removed}, after it had been put on hold{why}")
        elif (idle := self._trace.idle) is not None and idle.cycles:
            return f"{removed}, and until then it was idle: {self._rejection(idle)}"
        return with_full_stop(f"{removed}: {reason}" if reason else removed)

    def _idle(self) -> str:
        trace, name, idle = self._trace, self._name, self._trace.idle
        history = self._history(" Before that, ", self._runs)
        if self._runs and self._runs[-1].outcome not in (*FINISHED, "held"):
            answer = with_full_stop(f"{name} is idle again, after {job_words.endings(self._runs)}")
            return answer + (
                f" Since then, {self._rejection(idle)}" if idle is not None and idle.cycles else self._cause()
            )
        if idle is not None and idle.cycles:
            pace, quiet = (idle.rejected - idle.since) / max(idle.cycles - 1, 1), self._end - idle.offered
            if idle.cycles == 1 or quiet < _MISSED_CYCLES * pace:
                return f"{name} is idle: {self._rejection(idle)}{history}"
            return (
                f"{name} was idle at {self._zone.second(idle.rejected)}: {self._rejection(idle)}{history} It was not "
                f"offered again in the last {duration(quiet)}, so it may have been removed, held or started since."
            )
        if trace.sample is not None:
            return (
                f"{name} is idle, probably for the same reason as job {trace.sample.job}, which the schedd offered for "
                f"{trace.sample.alike:,} like jobs: {self._rejection(trace.sample)}{history}"
            )
        if idle is not None:
            offered = self._zone.second(idle.offered)
            return f"{name} is idle: it was offered to the negotiator at {offered}, and no answer shows.{self._cause()}"
        since = trace.row.time if self._life is None and trace.row is not None else self._life_ended()
        self._unseen.append(
            "A schedd offers only one of each group of like jobs, and by default a negotiation cycle comes each minute."
        )
        self._next_step = f"Run condor_q -better-analyze {trace.job}."
        is_new = self._life is not None and [event.verb for event in self._life.events] == ["submitted"]
        state = f"was submitted at {self._zone.second(since)} and is not seen to start" if is_new else "is idle"
        return (
            f"{name} {state}, and this capture cannot tell why: it was not offered to a negotiator in the last "
            f"{duration(self._end - since)}.{history}{self._cause()}"
        )

    def _life_ended(self) -> float:
        return self._end if self._life is None else self._life.ended

    def _rejection(self, idle: IdleJob) -> str:
        for finding in self._findings:
            # The summary opens with the job's name, which the answer has given.
            _, verb, rest = finding.summary.partition(" was rejected")
            if finding.name == "job-unmatched" and verb:
                return f"it{verb}{rest}"
        text = f'the negotiator rejected it in {counted(idle.cycles, "cycle")} with "{quote(idle.reason)}".'
        self._next_step = f"Run condor_q -better-analyze {self._trace.job}."
        if idle.reason == NO_MATCH:
            text += " That is its answer both when no slot suits a job and when all that do are busy."
        return text

    def _matched(self) -> str:
        idle, matches = self._trace.idle, [run for run in self._attempts if run.outcome == "matched"]
        where = f" with {job_words.place(matches[-1])}" if matches else ""
        when = self._zone.second(idle.matched if idle is not None and idle.matched else self._life_ended())
        times = f", which makes {len(matches):,} matches" if len(matches) > 1 else ""
        matched = f"{self._name} was matched{where} at {when}{times}"
        vantage = vantage_of(self._pool)
        if vantage and vantage != self._trace.schedd.name():
            place = place_of(self._pool, "schedd", "the access point")
            self._unseen.append(capture_on(place, "To see the claim and the run"))
            return (
                f"{matched}, and this capture cannot tell what followed, which does not pass {vantage}.{self._cause()}"
            )
        return f"{matched}, and no request for that claim shows.{self._cause()}"

    def _not_started(self, last: JobRun) -> str:
        where = job_words.place(last)
        if self._findings and (cause := self._cause()):
            return f"{self._name} did not start on {where}: {as_clause(cause.lstrip())}"
        how = "the startd refused to start it" if last.outcome == "refused" else "the claim was never activated for it"
        self._unseen.append("A claim is asked for with one job as a sample, and the schedd may run another on it.")
        return f"{self._name} did not start on {where}: {how}.{self._cause()}"

    def _exited(self, life: Job, last: JobRun) -> str:
        took = "" if last.began_earlier else f", after {duration(last.ended - last.started)}"
        answer = f"{self._name} {job_words.ending(last)} on {job_words.place(last)} at "
        answer += f"{self._zone.second(last.ended)}{took}"
        delay = job_words.slowest_phase(life.phases(), self._transfers)
        return f"{answer}{delay}.{'' if delay or len(self._runs) > 1 else self._cause()}"

    def _running(self, last: JobRun) -> str:
        since = "before the capture began" if last.began_earlier else self._zone.second(last.started)
        doing, began = job_words.doing(last)
        if doing:
            doing = f"{doing} for {duration(self._end - began)} when the capture ends"
            return f"{self._name} has started on {job_words.place(last)}, and has been {doing}.{self._cause()}"
        return f"{self._name} is running on {job_words.place(last)}, since {since}."

    def _interrupted(self, last: JobRun) -> str:
        left, earlier = self._end - last.ended, self._runs[:-1]
        later = f" No later run shows in the capture's last {duration(left)}." if left > _LAG else ""
        where = f"on {job_words.place(last)} at {self._zone.second(last.ended)}"
        if last.outcome == "stopped":
            self._unseen.append(
                "A removal, a hold and a vacate look alike to the execute host. The command or the policy behind one "
                "shows on the access point's loopback, and in the job's own log."
            )
            after = f", after {job_words.endings(earlier)}" if earlier else ""
            return f"{self._name} was stopped by its access point {where}, as for a removal or a hold{after}.{later}"
        if earlier:
            return with_full_stop(f"{self._name} keeps starting again: {job_words.endings(self._runs)}") + later
        reason = f": {job_words.reason(last)}" if last.reason else ""
        return f"{self._name} {job_words.ending(last)} {where}{reason}.{self._cause()}{later}"

    def _facts(self) -> dict[str, str]:
        trace, life = self._trace, self._life
        facts = {"owner": quote(trace.owner()), "schedd": trace.schedd.host()}
        if self._runs:
            before = self._runs[0].earlier_starts
            facts["runs"] = f"{len(self._runs):,} in this capture" + (f", and {before:,} before it" if before else "")
        if life is not None:
            facts["hold code"] = job_words.hold_code(life)
            facts["time spent"] = job_words.phases(life.phases())
        if self._transfers:
            facts["transfer"] = job_words.transfer(max(self._transfers, key=lambda each: each.ended - each.started))
        if trace.idle is not None and trace.idle.cycles:
            facts["asks for"] = job_words.request(trace.idle.request)
            facts["requires"] = quote(trace.idle.request.requirements)
        return {name: text for name, text in facts.items() if text}

    def _events(self) -> list[StoryEvent]:
        events = [] if self._life is None else job_words.events(self._life)
        if (idle := self._trace.idle) is not None and idle.reason:
            cycles = f", in {counted(idle.cycles, 'cycle')} in a row" if idle.cycles > 1 else ""
            text = f'rejected by {idle.negotiator.describe()}{cycles}: "{quote(idle.reason)}"'
            events.append(StoryEvent(idle.since, text))
        if (row := self._trace.row) is not None:
            events.append(StoryEvent(row.time, f"listed as {row.state} in the schedd's reply to a query"))
        return sorted(events, key=lambda event: event.time)

    def _log_spans(self) -> list[LogSpan]:
        if self._findings:  # each comes with its own lines
            return []
        job, schedd = self._trace.job, self._trace.schedd
        troubled = [run for run in self._attempts if run.outcome not in (*FINISHED, "running", "matched")]
        spans = [
            LogSpan(party.as_daemon(daemon), run.started, run.ended, job)
            for run in troubled[-_LOGGED_RUNS:]
            for party, daemon in ((schedd, "shadow"), (run.startd, "starter"), (run.startd, "startd"))
        ]
        if (idle := self._trace.idle) is not None and idle.cycles:
            spans.append(LogSpan(idle.negotiator, idle.rejected, idle.rejected, job))
        return spans
