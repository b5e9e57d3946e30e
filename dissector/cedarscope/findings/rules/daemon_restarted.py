"""Daemons that start again, and the machines that a collector lacks after it has."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.kind import COLLECTOR, CULPRIT, Cause, Kind, Threshold
from cedarscope.findings.occurrence import ERROR, INFERRED, NOTE, OBSERVED, WARNING, Occurrence
from cedarscope.findings.rule import Rule, RuleSetting
from cedarscope.findings.words import counted, duration, listed, sentence
from cedarscope.pool.advertisers import USUAL_INTERVAL
from cedarscope.pool.collectors import Gap, Outage
from cedarscope.pool.daemons import (
    CLOSED,
    GOODBYE,
    ORDER_LASTS,
    ORDERED,
    UNSEEN,
    Daemon,
    DaemonRun,
    NotRestarted,
    Restarted,
)
from cedarscope.pool.party import Party
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import CaptureEnd, Second

_FOLLOWED: Final = 1800.0  # seconds after a collector's restart, in which its table may still be filling
_REVIEW_COST: Final = 0.001  # seconds of packet time between reviews, for each daemon
_KINDS: Final = ("startd", "schedd")
_NOTHING_TO_DO: Final = "Nothing, if it was meant. Otherwise read the MasterLog on {} at that time."

KIND: Final = Kind(
    name="daemon-restarted",
    family=COLLECTOR,
    severity=WARNING,
    rule="A startd, schedd or negotiator starts again with no goodbye from its last run; an error from `crash_loop` "
    "times. An orderly restart is a note. So is a collector's, unless a machine stays unlisted for longer than its "
    "update interval and `unlisted_seconds`",
    keyless="yes, by pids and session ids",
    log_line="died due to signal / exited with status",
    advice="Read the MasterLog there for how the daemon ended, and the end of the daemon's own log for why.",
    thresholds=(
        Threshold("crash_loop", 3.0, "a daemon ends unasked this many times"),
        Threshold(
            "unlisted_seconds", 20.0, "a machine that is unlisted for less after a collector's restart is no harm"
        ),
    ),
    explained_by=(Cause("duplicate-name", CULPRIT, 600.0), Cause("updates-stopped", CULPRIT, 60.0)),
)


class DaemonRestarted(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self._reported: Bounded[Daemon, list[Occurrence]] = self.bus.table()  # the latest few of each
        self._crashes: Bounded[Daemon, tuple[int, float, Occurrence]] = self.bus.table()  # how many, since, the lead
        self._outages: Bounded[Outage, Occurrence] = self.bus.table()
        self._next_review = 0.0
        self.bus.subscribe(Restarted, self._restarted)
        self.bus.subscribe(NotRestarted, self._not_restarted)
        self.bus.subscribe(Outage, self._outage)
        self.bus.subscribe(Second, self._second)
        self.bus.subscribe(CaptureEnd, lambda end: self._review(end.time))

    def _restarted(self, restart: Restarted) -> None:
        daemon, old, new, connection = restart.daemon, restart.old, restart.new, restart.connection
        party = daemon.party
        if party.daemon == "master":  # its daemons restart with it, and they show how
            return
        occurrence = self.draft("", old.ended, new.frame, party)
        occurrence.last, occurrence.over, occurrence.brief = new.first_seen, new.first_seen, "it restarted"
        if old.last_connection is not None:
            occurrence.cite(old.last_connection)
        occurrence.cite(connection)
        occurrence.evidence = {"daemon": party.daemon, "silent_seconds": round(new.first_seen - old.ended, 1)}
        if old.pid and new.pid:
            occurrence.evidence["pids"] = [str(old.pid), str(new.pid)]
        who, later = sentence(party.describe()), f"{duration(new.first_seen - old.ended)} later"
        if old.ending in (GOODBYE, ORDERED):
            how = "said goodbye to the collector" if old.ending == GOODBYE else "was told to stop"
            _as_note(occurrence, f"{who} {how}, and a new run was heard {later}: an orderly restart.", "orderly")
        elif self._may_have_said_goodbye(old, new, connection):
            _as_note(occurrence, f"{who} has restarted. The capture does not show how its last run ended.", "unseen")
            occurrence.certainty = INFERRED
        else:
            self._crashed(occurrence, daemon, old, later)
        self._reported.put(daemon, [*(self._reported.get(daemon) or [])[-8:], self.store.report(occurrence)])

    def _may_have_said_goodbye(self, old: DaemonRun, new: DaemonRun, shown_by: ConnectionRecord) -> bool:
        """The capture may lack it, or the collector may have been down."""
        connection = old.last_connection
        if old.ending == UNSEEN or any(old.ended <= each.seen for each in self._outages.items):
            return True
        if self._outages.items and not (old.started or old.pid):  # every daemon makes a new session after an outage
            return True
        if connection is not None and old.ending == CLOSED:
            return connection.missed() > 0 or self.sight.may_have_lost(old.ended - 1, old.ended)
        # Under one master the host stayed up, so the connection was closed, and the capture lacks that.
        if old.sock and old.sock == new.sock and not shown_by.is_udp:
            return True
        return self.sight.may_have_lost(old.ended, new.first_seen) or self.sight.is_blind(shown_by, old.ended)

    def _crashed(self, occurrence: Occurrence, daemon: Daemon, old: DaemonRun, later: str) -> None:
        party, who = daemon.party, sentence(daemon.party.describe())
        occurrence.variant, occurrence.folds_on = party.daemon, []
        occurrence.advice = (
            f"Read the MasterLog on {party.name()} at that time for the signal or exit status, and the end of "
            f"{party.log()} before it for why. Signal 9 is often the kernel's out-of-memory killer."
        )
        if not old.started and not old.pid:
            occurrence.certainty = INFERRED
        if old.ending == CLOSED:
            occurrence.summary = (
                f"{who} ended with no goodbye to the collector, as when it crashes or is killed, and a new run was "
                f"heard {later}."
            )
        else:
            occurrence.summary = f"{who} fell silent with no goodbye to the collector, and a new run was heard {later}."
            occurrence.advice = f"See whether {party.name()} rebooted then. If not, read its MasterLog at that time."
        count, since, lead = self._crashes.get(daemon) or (0, 0.0, occurrence)
        if not count or old.ended - lead.last > self.thresholds["fold_seconds"]:
            count, since, lead = 0, old.ended, occurrence
        count += 1
        if count >= self.thresholds["crash_loop"]:
            lead.severity, lead.evidence["restarts"], lead.last = ERROR, count, occurrence.last
            lead.summary = (
                f"{who} is in a crash loop: {count:,} runs ended in {duration(old.ended - since)} with no goodbye to "
                "the collector, and each time it was started again."
            )
            if lead is not occurrence:
                self.store.revise(lead)
        self._crashes.put(daemon, (count, since, lead))

    def _not_restarted(self, fact: NotRestarted) -> None:
        for occurrence in self._reported.pop(fact.daemon) or []:
            self.store.withdraw(occurrence)

    def _outage(self, outage: Outage) -> None:
        occurrence = self.draft("", outage.stopped, outage.connection.tcp.first_frame, outage.collector.party)
        occurrence.cite(outage.connection)
        occurrence.variant, occurrence.brief, occurrence.log_line = "collector", "it restarted", "STARTING UP"
        self._tell(outage, occurrence, outage.seen)
        self._outages.put(outage, self.store.report(occurrence))

    def _second(self, second: Second) -> None:
        if self._outages.items and second.time >= self._next_review:
            self._review(second.time)

    def _review(self, now: float) -> None:
        self._next_review = now + sum([len(outage.gaps) for outage in self._outages.items]) * _REVIEW_COST
        for outage, occurrence in list(self._outages.items.items()):
            told = (occurrence.summary, occurrence.severity)
            self._tell(outage, occurrence, now)
            if outage.is_doubted:
                self.store.withdraw(occurrence)
            elif told != (occurrence.summary, occurrence.severity):
                self.store.revise(occurrence)
            if outage.is_doubted or now - outage.seen > _FOLLOWED:
                self._outages.pop(outage)

    def _tell(self, outage: Outage, occurrence: Occurrence, now: float) -> None:
        party, gaps = self.pool.directory.named(outage.collector.party), list(outage.gaps.values())
        occurrence.first = occurrence.since = outage.stopped
        occurrence.last = outage.seen
        occurrence.certainty = OBSERVED if len(outage.pids) > 1 else INFERRED
        occurrence.severity, occurrence.advice = NOTE, _NOTHING_TO_DO.format(party.name())
        was_ordered = self._was_ordered(party, outage, outage.seen)
        occurrence.summary = f"{sentence(party.describe())} restarted{', as it was told to' * was_ordered}."
        back = [gap for gap in gaps if gap.back]
        longest = max([gap.back - outage.stopped for gap in back], default=0.0)
        if gaps:
            occurrence.summary += " It starts with an empty table."
        if back:
            occurrence.summary += f" {sentence(_names(back))} went unlisted for up to {duration(longest)}."
        if waiting := [gap for gap in gaps if not gap.back]:
            occurrence.summary += f" No update has got through since from {_names(waiting)}."
        occurrence.over = 0.0 if waiting else outage.stopped + longest if back else outage.seen
        late = [gap for gap in gaps if self._is_late(gap, outage, now)]
        if late:
            occurrence.severity = WARNING
            occurrence.summary += " That is longer than the time between a machine's updates"
            if any(gap.refused for gap in late):
                occurrence.summary += ", since its first update after the restart was refused for its old session"
            occurrence.summary += ". No job is matched to a machine while it is unlisted."
            occurrence.advice = (
                f"The machines come back by themselves. Read the MasterLog on {party.name()} for why the collector "
                "restarted. A shorter UPDATE_INTERVAL, or a second collector in COLLECTOR_HOST, narrows the gap."
            )
        self._tell_loop(outage, occurrence, party)
        occurrence.evidence = {"daemon": "collector", "unlisted": len(gaps), "unlisted_seconds": round(longest, 1)}
        if len(outage.pids) > 1:
            occurrence.evidence["pids"] = [str(pid) for pid in outage.pids]

    def _tell_loop(self, outage: Outage, occurrence: Occurrence, party: Party) -> None:
        recent = [
            other
            for other in self._outages.items
            if other.collector is outage.collector and other.seen < outage.seen and not other.is_doubted
        ]
        outages = [*recent, outage]
        was_ordered = self._was_ordered(party, outages[0], self.pool.time)
        if len(outages) >= self.thresholds["crash_loop"] and not was_ordered:
            # It is no error, since an order to restart need not pass the point of capture.
            occurrence.severity, occurrence.advice = WARNING, self.kind.advice
            occurrence.summary += (
                f" It has restarted {len(outages):,} times in {duration(outage.seen - outages[0].stopped)}."
            )

    def _was_ordered(self, collector: Party, outage: Outage, until: float) -> bool:
        return self.pool.daemons.was_ordered(collector, self.sight.earlier_by(ORDER_LASTS, outage.stopped), until)

    def _is_late(self, gap: Gap, outage: Outage, now: float) -> bool:
        """Only a machine that has been heard from since is known to be alive."""
        if gap.party.daemon != "startd" or not (gap.back or gap.refused):
            return False
        end = gap.back or now
        if self.sight.may_have_lost(outage.stopped, end):
            return False
        interval = gap.interval or (gap.back - gap.refused if gap.back and gap.refused else USUAL_INTERVAL)
        return end - outage.stopped > max(interval, self.thresholds["unlisted_seconds"])


def _as_note(occurrence: Occurrence, summary: str, variant: str) -> None:
    occurrence.severity, occurrence.summary, occurrence.log_line = NOTE, summary, ""
    occurrence.advice = _NOTHING_TO_DO.format(occurrence.parties[0].name())
    occurrence.variant, occurrence.folds_on = f"{variant} {occurrence.parties[0].daemon}", []


def _names(gaps: list[Gap]) -> str:
    """Such as "2 machines (ep1 and ep2) and the schedd on ap"."""
    machines, schedds = [sorted([gap.party.name() for gap in gaps if gap.party.daemon == kind]) for kind in _KINDS]
    parts = [f"{counted(len(machines), 'machine')} ({listed(machines)})"] if machines else []
    return " and ".join(parts + ([f"the schedd{'s' * (len(schedds) > 1)} on {listed(schedds)}"] if schedds else []))
