"""The story of one machine or slot, which ends in whether the collector lists it, and if not, why."""

from cedarscope.findings.kind import OBSTACLES
from cedarscope.findings.occurrence import NOTE, USER, Occurrence
from cedarscope.findings.words import counted, duration, listed
from cedarscope.pipeline.pipeline import Analysis
from cedarscope.pool.ads import EXPIRED, INVALIDATED, LIFETIME, UNLISTED
from cedarscope.pool.advertisers import USUAL_INTERVAL
from cedarscope.protocol.commands import CLIENT
from cedarscope.records.capacity import is_dynamic
from cedarscope.records.update import SLOT
from cedarscope.reports.overview_limits import hosts_of, place_of, vantage_of
from cedarscope.why import machine_words
from cedarscope.why.answer import MAX_EVENTS, UNKNOWN, LogSpan, Story
from cedarscope.why.machine_trace import MachineTrace, advertisers_of, last_full_listing
from cedarscope.why.machine_watch import AdEvent
from cedarscope.why.words import as_clause, capture_length, capture_on, is_sealed, narrowed, why_sealed, with_full_stop
from cedarscope.zone import Zone

_TOGETHER = 2.0  # seconds
_OVERDUE = 1.5  # update intervals

_Verdict = tuple[str, str]  # a state, and the answer


def machine_story(trace: MachineTrace, analysis: Analysis, zone: Zone) -> Story:
    return _StoryWriter(trace, analysis, zone).story()


class _StoryWriter:
    def __init__(self, trace: MachineTrace, analysis: Analysis, zone: Zone) -> None:
        self._trace, self._analysis, self._pool, self._at = trace, analysis, analysis.pool, zone.second
        self._end, self._heard = analysis.pool.time, trace.last_heard()
        self._held = [entry for entry in trace.main_entries() if entry.is_held(self._end)]
        self._name = f"{trace.slot}@{trace.machine.name()}" if trace.slot else trace.machine.name()
        self._daemon = f"its {trace.daemon}" if trace.daemon else "it"
        self._next_step = ""
        self._unseen: list[str] = []

    def story(self) -> Story:
        trace, told = self._trace, {finding.id for finding in self._trace.findings}
        state, answer = self._verdict()
        if is_sealed(self._analysis) and trace.advertisers and not trace.entries:
            self._unseen.append(
                f"Its ads and the collector's replies are encrypted, and {why_sealed(self._analysis)}, so this goes "
                "by the times and sizes of its updates."
            )
        if not trace.machine.machine and trace.advertisers and state != UNKNOWN:
            self._unseen.append("If this address is a NAT's, all the machines behind it are taken for one.")
        others = [each for each in self._analysis.findings if each.id not in told]
        related = narrowed(others, _is_a_collectors_restart) if trace.gaps() else []
        return Story(
            self._name,
            state,
            answer,
            self._next_step,
            machine_words.facts(trace, self._end, self._at),
            machine_words.events(trace)[-MAX_EVENTS:],
            trace.findings,
            related,
            self._unseen,
            [] if trace.findings or state == "listed" else self._log_spans(),
        )

    def _verdict(self) -> _Verdict:
        """The first that fits."""
        return (
            self._shared_address()
            or self._no_such_slot()
            or self._rejected()
            or self._blocked()
            or self._asleep()
            or self._forgotten()
            or self._silent()
            or self._removed()
            or self._left()
            or self._the_collector()
            or self._present()
            or self._unheard()
        )

    def _last_heard(self) -> str:
        ago = self._end - self._heard
        return f"at {self._at(self._heard)}, {f'{duration(ago)} before' if ago >= 1 else 'as'} the capture ends"

    def _current(self, names: str) -> Occurrence | None:
        """The latest such occurrence, unless it is over or the collector has heard the daemon since."""
        for each in reversed(self._trace.occurrences(names)):
            is_with_collector = any(map(self._trace.is_a_collector, each.parties))
            if is_with_collector and not each.over and each.severity != NOTE and self._heard <= each.last + _TOGETHER:
                return each
        return None

    def _shared_address(self) -> _Verdict | None:
        machine = self._trace.machine
        if machine.machine or not self._pool.directory.is_shared(machine.address):
            return None
        return UNKNOWN, (
            f"This capture cannot tell which machines send the unnamed traffic from {machine.address}, which several "
            "share, as behind a NAT."
        )

    def _no_such_slot(self) -> _Verdict | None:
        trace = self._trace
        slots = sorted({entry.name for entry in trace.entries if entry.table == SLOT and entry.is_held(self._end)})
        if not trace.slot or not slots or trace.main_entries() or trace.main_events():
            return None
        note = " A dynamic slot lasts only while it is claimed." if is_dynamic(self._name) else ""
        return UNKNOWN, f"No ad named {self._name} shows in this capture, though {listed(slots)} does.{note}"

    def _rejected(self) -> _Verdict | None:
        rejections = [each for each in self._trace.occurrences("ad-rejected") if not each.over]
        if not rejections or any(entry.listed_at > rejections[-1].last for entry in self._held):
            return None
        return "rejected", f"{self._name} is missing because {as_clause(rejections[-1].summary)}"

    def _blocked(self) -> _Verdict | None:
        obstacle = self._current(f"{OBSTACLES} name-lookup-failed")
        if obstacle is None and not self._heard:  # it takes the collector's name for its own loopback
            astray = self._trace.occurrences("unreachable-address")
            obstacle = next((each for each in astray if len(each.parties) == 1 and "dialled" in each.evidence), None)
        if obstacle is None:
            return None
        cause = as_clause(obstacle.summary)
        return "blocked", f"{self._name} does not get its updates through to the collector: {cause}{self._lingering()}"

    def _lingering(self) -> str:
        if not self._held:
            return ""
        expiry = self._heard + (self._held[0].update.origin.lifetime or LIFETIME)
        return f" The collector still lists its old ads, by default until about {self._at(expiry)}."

    def _asleep(self) -> _Verdict | None:
        if lost := [
            each for each in self._trace.occurrences("offline-ad-lost") if each.last >= self._heard - _TOGETHER
        ]:
            cause = as_clause(lost[-1].summary)
            return "asleep", f"{self._name} went to sleep, and is not listed as Offline, so nothing wakes it: {cause}"
        if self._held and all(entry.absent for entry in self._held):
            return "absent", (
                f"{self._name} is listed only as Absent, which condor_status leaves out: the collector last heard it "
                f"{self._last_heard()}."
            )
        if self._held and all(entry.offline or entry.update.offline for entry in self._held):
            return (
                "asleep",
                f"{self._name} is asleep: the collector has listed it as Offline since {self._at(self._heard)}.",
            )
        return None

    def _forgotten(self) -> _Verdict | None:
        gaps = self._trace.gaps()
        if not gaps or gaps[-1][1].back or self._held:
            return None
        outage, gap = gaps[-1]
        interval = gap.interval or self._pool.advertisers.interval_of(gap.party.daemon)
        refused = f" Its update at {self._at(gap.refused)} was refused for its old session." if gap.refused else ""
        self._next_step = f"Wait for its next update, due every {duration(interval)}, or run condor_reconfig there."
        return "forgotten", (
            f"{self._name} is missing because the collector restarted at {self._at(outage.stopped)}, and has taken no "
            f"update from {self._daemon} since.{refused}"
        )

    def _silent(self) -> _Verdict | None:
        silence = self._current("updates-stopped")
        if silence is None or self._heard > silence.first + _TOGETHER:
            return None
        return "silent", (
            f"{self._name} has gone silent: the collector last heard it {self._last_heard()}, and it "
            f"gave no goodbye.{self._lingering()}"
        )

    def _removed(self) -> _Verdict | None:
        events = self._trace.main_events()
        if self._held or not events or events[-1].kind not in (INVALIDATED, EXPIRED, UNLISTED):
            return None
        last, when = events[-1], self._at(events[-1].time)
        if last.kind == INVALIDATED:
            return self._invalidated(last)
        if last.kind == EXPIRED:
            heard = f": the collector last heard it {self._last_heard()}" if self._heard else ""
            return "expired", f"{self._name} is missing because its ads expired at about {when}{heard}."
        self._next_step = "Look for its name in the CollectorLog at that time."
        return "missing", (
            f"{self._name} is missing from the collector's reply at {when}, and this capture cannot tell why: no "
            f"invalidation shows, and it was last heard {self._last_heard()}."
        )

    def _invalidated(self, last: AdEvent) -> _Verdict:
        trace, when, remover = self._trace, self._at(last.time), last.remover
        if remover is not None and (remover.daemon in ("tool", "collector") or not self._may_be_itself(last)):
            self._next_step = "It comes back with its next update, if its daemon still runs."
            return "removed", f"{self._name} is missing because {remover.describe()} invalidated its ads at {when}."
        if is_dynamic(last.name):
            return "left", f"{self._name} is gone since {when}: a dynamic slot lasts only while it is claimed."
        withdrew = f"{self._name} is missing because {self._daemon} withdrew its ads at {when}"
        if self._pool.daemons.was_ordered(trace.machine, last.time, last.time):
            return "left", f"{withdrew}, after a command to stop or restart."
        self._next_step = f"The MasterLog and {trace.machine.as_daemon(trace.daemon).log()} say what stopped it."
        return "left", f"{withdrew}, as it does when it is shut down in good order."

    def _may_be_itself(self, event: AdEvent) -> bool:
        remover, machine = event.remover, self._trace.machine
        return (
            remover is None or self._trace.has(remover) or (not remover.machine and remover.address == machine.address)
        )

    def _left(self) -> _Verdict | None:
        """Its connection to the collector has closed, and no other has followed."""
        senders = self._trace.senders()
        if not senders or senders[-1].connection.closed_by() != CLIENT:
            return None
        if self._is_brief() and (self._held or not senders[-1].leaving):
            return None
        when = self._at(senders[-1].connection.closing()[0])
        self._next_step = f"The MasterLog on {self._trace.machine.name()} says how the daemon ended."
        if senders[-1].leaving and not self._held:
            return "left", (
                f"{self._name} seems to have left in good order at {when}: {self._daemon} sent what by its size is a "
                "goodbye, and closed its connection to the collector."
            )
        return "silent", (
            f"{self._name} closed the connection that carried its updates at {when}, with no goodbye, and has opened "
            f"no other in the {duration(self._end - senders[-1].connection.closing()[0])} since.{self._lingering()}"
        )

    def _is_brief(self) -> bool:
        """Whether it closes its connection after each update, or has had no time to open the next."""
        connection = self._trace.senders()[-1].connection
        closed = connection.closing()[0]
        return (
            connection.has_start() and closed - connection.tcp.started < _TOGETHER
        ) or self._end - closed < _TOGETHER

    def _the_collector(self) -> _Verdict | None:
        trace = self._trace
        heard = [each for each in advertisers_of(self._pool) if trace.has(each.collector.party)]
        if not heard or (self._heard and trace.daemon in ("startd", "schedd")):
            return None
        outages = [each for each in trace.outages if trace.has(each.collector.party)]
        restart = f", and restarted at {self._at(outages[-1].stopped)}" if outages else ""
        return "collector", (
            f"{self._name} runs a collector, which was sent updates by {counted(len(heard), 'daemon')}, the last at "
            f"{self._at(max(each.heard for each in heard))}{restart}.{self._troubles()}"
        )

    def _present(self) -> _Verdict | None:
        trace = self._trace
        if not self._held and not trace.senders():
            return None
        paces = [each.timer if each.keeps_timer() else max(each.interval, USUAL_INTERVAL) for each in trace.senders()]
        interval = max(paces, default=USUAL_INTERVAL)
        if self._heard and self._end - self._heard > _OVERDUE * interval:
            return "overdue", (
                f"{self._name} is overdue: it was last heard {self._last_heard()}, where an update is due every "
                f"{duration(interval)}. That is too little to say that it has gone."
                f"{self._lingering()}{self._troubles()}"
            )
        heard = f"last heard {self._last_heard()}" if self._heard else ""
        was_listed = max([entry.listed_at for entry in self._held], default=0.0)
        if was_listed:
            now = f"the collector listed it at {self._at(was_listed)}" + (f", and it was {heard}" if heard else "")
        else:
            now = f"{self._daemon} sends updates, and was {heard}"
        state = "listed" if was_listed else "heard"
        if trace.gaps() and (back := trace.gaps()[-1][1].back):
            began = trace.gaps()[-1][0].stopped
            return state, (
                f"{self._name} was missing for {duration(back - began)} because the collector restarted at "
                f"{self._at(began)}, and is back since {self._at(back)}."
            )
        if not self._held and trace.senders()[-1].leaving:
            now += ". By its size, that last message was a goodbye or the removal of a dynamic slot"
        if restarts := machine_words.restarts(trace):
            return state, f"{self._name} is in the pool, but {restarts}. It was {heard or 'listed since'}."
        return state, f"{self._name} is {'in' if was_listed else 'reporting to'} the pool: {now}.{self._troubles()}"

    def _troubles(self) -> str:
        faults = [each for each in self._trace.findings if each.severity != NOTE and each.fix_by != USER]
        return f" There is a finding about it: {with_full_stop(as_clause(faults[0].summary))}" if faults else ""

    def _unheard(self) -> _Verdict:
        trace, pool = self._trace, self._pool
        vantage, collectors = vantage_of(pool), hosts_of(pool, "collector")
        listing = last_full_listing(pool)
        ran = f" It had {counted(trace.runs.total(), 'run')} of jobs." if trace.runs else ""
        if trace.kinds and trace.kinds <= {"tool", "submit", ""} and not trace.runs:
            return UNKNOWN, f"{self._name} shows no daemon in this capture, only clients.{self._troubles()}"
        if not collectors or (vantage and vantage not in (*collectors, trace.machine.name())):
            self._unseen.append(capture_on(place_of(pool, "collector", "the central manager"), "To see its updates"))
            why = "its updates to the collector do not pass where it was made"
        elif listing and trace.daemon in ("startd", ""):
            self._unseen.append(capture_on(trace.machine.name(), "To see whether it tries to reach the collector"))
            return "missing", (
                f"{self._name} is missing: the collector's list of every slot at {self._at(listing)} lacks it, and no "
                f"update came from a startd there in the capture's {capture_length(self._analysis)}."
                f"{self._troubles()}"
            )
        else:
            self._unseen.append("Capture for longer than its update interval, which is 5 minutes by default.")
            why = f"no update of {self._daemon} shows in its {capture_length(self._analysis)}"
        return UNKNOWN, f"This capture cannot tell whether {self._name} is listed: {why}.{ran}{self._troubles()}"

    def _log_spans(self) -> list[LogSpan]:
        trace, events = self._trace, self._trace.main_events()
        time = max([self._heard, *(event.time for event in events[-1:])])
        if not time:
            return []
        spans = [LogSpan(trace.machine.as_daemon(daemon), time, time) for daemon in (trace.daemon, "master") if daemon]
        return spans + [
            LogSpan(each.collector.party, time, time, None, (trace.machine,)) for each in trace.senders()[-1:]
        ]


def _is_a_collectors_restart(occurrence: Occurrence) -> bool:
    return occurrence.name == "daemon-restarted" and occurrence.parties[0].daemon == "collector"
