"""A lane for each host: when it talked, when it moved files, and when a finding involved it."""

from collections.abc import Iterable, Sequence
from math import ceil, floor, sqrt
from typing import NamedTuple

from cedarscope.findings.finding import Finding
from cedarscope.findings.words import counted
from cedarscope.pipeline.pipeline import Analysis
from cedarscope.pool.activity import OTHERS, Activity
from cedarscope.reports.html.axis import Axis, AxisTick
from cedarscope.zone import Zone

MAX_LANES = 12
LANE_HEIGHT = 20
_LANES_PER_FINDING = 3
_BUSIEST_LANES = 4  # where not every host can have one
_SECOND_STEPS = (0.001, 0.01, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600)


class Mark(NamedTuple):
    number: int  # of the finding, from 1
    finding: Finding
    start: float  # percent
    end: float


class Lane(NamedTuple):
    name: str
    roles: str
    bars: str  # an SVG path, 100 wide and LANE_HEIGHT high
    transfers: str
    marks: list[Mark]


class Timeline(NamedTuple):
    lanes: list[Lane]
    ticks: list[AxisTick]


def timeline_of(analysis: Analysis, findings: Sequence[Finding], activity: Activity, zone: Zone) -> Timeline:
    axis = Axis(analysis.capture.first, analysis.capture.last)
    shown = _lane_hosts(findings, activity)
    others = [address for address in activity.hosts if address not in shown]
    directory = analysis.pool.directory
    ambiguous = len({directory.name(address) for address in shown}) < len(shown)
    groups = [(directory.host(address) if ambiguous else directory.name(address), [address]) for address in shown]
    if others:
        groups.append((counted(len(others), "other host"), others))
    lanes = []
    for name, addresses in groups:
        tallies = [activity.hosts[address] for address in addresses if address in activity.hosts]
        counts = [sum(column) for column in zip(*(tally.messages for tally in tallies), strict=True)]
        peak = max(counts, default=0)
        # The square root keeps a lone message visible beside a burst.
        heights = [(bucket, 2 + (LANE_HEIGHT - 2) * sqrt(n / peak)) for bucket, n in enumerate(counts) if n]
        busy = sorted(set().union(*(tally.transferring for tally in tallies)))
        bars, transfers = (
            _bars(heights, activity, axis, 0.8),
            _bars([(b, LANE_HEIGHT) for b in busy], activity, axis, 1),
        )
        lanes.append(Lane(name, _roles(analysis, set(addresses)), bars, transfers, _marks(findings, addresses, axis)))
    return Timeline(lanes, _clock_ticks(axis, zone))


def _lane_hosts(findings: Sequence[Finding], activity: Activity) -> list[str]:
    """The hosts of the findings, then the busiest."""
    involved = [host for finding in findings for host in finding.hosts[:_LANES_PER_FINDING]]
    busiest = sorted(activity.hosts.keys() - {OTHERS}, key=lambda host: (-sum(activity.hosts[host].messages), host))
    bystanders = busiest if len(busiest) <= MAX_LANES else busiest[:_BUSIEST_LANES]
    return list(dict.fromkeys(involved + bystanders))[:MAX_LANES]


def _roles(analysis: Analysis, addresses: set[str]) -> str:
    kinds = {daemon.kind for daemon in analysis.pool.traffic.daemons.items.values() if daemon.address in addresses}
    roles = (("collector", "central manager"), ("schedd", "access point"), ("startd", "execute host"))
    return ", ".join(role for kind, role in roles if kind in kinds)


def _bars(heights: Iterable[tuple[int, float]], activity: Activity, axis: Axis, fill: float) -> str:
    width = fill * min(100 * activity.bucket_seconds / axis.span, 1)
    steps = []
    for bucket, height in heights:
        left = min(axis.percent(activity.start + bucket * activity.bucket_seconds), 100 - width)
        steps.append(f"M{left:.2f} {LANE_HEIGHT}v-{height:.0f}h{width:.2f}V{LANE_HEIGHT}z")
    return "".join(steps)


def _marks(findings: Sequence[Finding], addresses: list[str], axis: Axis) -> list[Mark]:
    hosts = set(addresses)
    marks = [
        Mark(number, finding, axis.percent(finding.first), axis.percent(finding.last))
        for number, finding in enumerate(findings, 1)
        if not hosts.isdisjoint(finding.hosts)
    ]
    return marks[::-1]  # the worst is drawn last, on top


def _clock_ticks(axis: Axis, zone: Zone) -> list[AxisTick]:
    step = next((step for step in _SECOND_STEPS if axis.span / step <= 6), 43200 * ceil(axis.span / 6 / 43200))
    digits = 12 if step < 1 else 8 if step < 60 else 5
    times = [index * step for index in range(ceil(axis.low / step), floor((axis.low + axis.span) / step) + 1)]
    return [AxisTick(axis.percent(time), zone.clock(time + 1e-4)[:digits]) for time in times]
