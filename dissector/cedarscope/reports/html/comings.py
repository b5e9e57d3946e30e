"""The machines that came, went or restarted, each with the spans in which it was away."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from cedarscope.findings.occurrence import NOTE
from cedarscope.findings.words import some
from cedarscope.pipeline.pipeline import Analysis
from cedarscope.pool import daemons
from cedarscope.pool.ads import EXPIRED
from cedarscope.pool.party import Party
from cedarscope.pool.pool import Pool
from cedarscope.protocol.commands import CLIENT
from cedarscope.records.update import SLOT
from cedarscope.reports.html.axis import Axis
from cedarscope.reports.html.shares import Share
from cedarscope.zone import Zone

MAX_MACHINES = 20
_LISTED = ("startd", "schedd")
_LAST_WORDS = 10.0  # seconds by which a goodbye may come before a daemon's last message
_THINNEST = 0.5  # percent
_BY_FINDING = {
    "updates-stopped": "fell silent",
    "ad-rejected": "had ads rejected",
    "offline-ad-lost": "went to sleep unlisted",
}


class _Absence(NamedTuple):
    party: Party
    what: str
    is_fault: bool
    first: float
    last: float


class Machine(NamedTuple):
    name: str
    story: str
    away: list[Share]  # each named by its colour


class Comings(NamedTuple):
    machines: list[Machine]
    tally: list[tuple[str, int]]  # how many machines each thing happened to
    omitted: int


def comings_of(analysis: Analysis, zone: Zone) -> Comings:
    pool, capture = analysis.pool, analysis.capture
    by_machine: dict[str, list[_Absence]] = {}
    names: dict[str, set[str]] = {}
    for absence in sorted(_absences(analysis), key=lambda absence: absence.first):
        name = absence.party.machine or pool.directory.name(absence.party.address)
        by_machine.setdefault(name, []).append(absence)
        names.setdefault(absence.what, set()).add(name)
    ranked = sorted(by_machine.items(), key=lambda item: -sum(absence.is_fault for absence in item[1]))
    axis = Axis(capture.first, capture.last)
    machines = [_machine(name, absences, axis, zone) for name, absences in ranked[:MAX_MACHINES]]
    tally = sorted(((what, len(hit)) for what, hit in names.items()), key=lambda item: -item[1])
    return Comings(machines, tally, len(ranked) - len(machines))


def _machine(name: str, absences: list[_Absence], axis: Axis, zone: Zone) -> Machine:
    told = [f"{each.what} at {zone.clock(each.last if each.what == 'joined' else each.first)[:8]}" for each in absences]
    away = []
    for each in sorted(absences[-100:], key=lambda absence: absence.is_fault):
        start = min(axis.percent(each.first), 100 - _THINNEST)
        width = round(max(axis.percent(each.last) - start, _THINNEST), 2)
        away.append(Share("error" if each.is_fault else "neutral", start, width))
    return Machine(name, some(list(dict.fromkeys(told)), 3), away)


def _absences(analysis: Analysis) -> Iterator[_Absence]:
    pool, end = analysis.pool, analysis.capture.last
    faulty = set()
    for finding in analysis.findings:
        for each in finding.occurrences if finding.name in _BY_FINDING and finding.severity != NOTE else ():
            party = next((party for party in each.parties if party.daemon != "collector"), each.parties[0])
            faulty.add(party.name())
            yield _Absence(party, _BY_FINDING[finding.name], True, each.first, each.over or end)
    for outage in pool.collectors.outages():
        for gap in outage.gaps.values():
            yield _Absence(gap.party, "dropped out in the collector's restart", False, outage.stopped, gap.back or end)
    for entry in pool.ads.present():
        if entry.table == SLOT and entry.offline and entry.is_heard:
            yield _Absence(entry.sender, "went to sleep", False, entry.update.time, end)
    held = {entry.sender.name() for entry in pool.ads.present() if entry.table == SLOT}
    for (table, _), removal in pool.ads.removals.items.items():
        if table == SLOT and removal.kind == EXPIRED and removal.sender.name() not in held:
            yield _Absence(removal.sender, "expired", True, removal.time, end)
    for absence in _of_daemons(pool, analysis.capture.first, end):
        if absence.what != "left" or absence.party.name() not in faulty:
            yield absence


def _of_daemons(pool: Pool, start: float, end: float) -> Iterator[_Absence]:
    for daemon in pool.daemons.all():
        party, runs = daemon.party, daemon.runs
        if party.daemon not in _LISTED or daemon.is_several:
            continue
        # Its start is by its own clock, so it must also have been heard soon after. A reply may show it only later.
        if runs and start < runs[0].started <= runs[0].first_seen + 1 < runs[0].started + 60:
            yield _Absence(party, "joined", False, start, min(runs[0].first_seen, runs[0].started + 1))
        for old, new in pairwise(runs):
            is_crash = old.ending in (daemons.CLOSED, daemons.VANISHED)
            what = "restarted with no goodbye" if is_crash else "restarted"
            yield _Absence(party, what, is_crash, old.ended, new.first_seen)
        if left := _left(daemon):
            yield _Absence(party, "left", False, left, end)


def _left(daemon: daemons.Daemon) -> float:
    """When its last run said goodbye, or 0.0."""
    advertiser = daemon.runs[-1].advertiser if daemon.runs else None
    if advertiser is None:
        return daemon.goodbye
    if daemon.name:
        return daemon.goodbye if advertiser.leaving and daemon.goodbye >= advertiser.heard - _LAST_WORDS else 0.0
    return advertiser.heard if advertiser.leaving and advertiser.connection.closed_by() == CLIENT else 0.0
