"""The requests that the busiest daemons took over time, and how long they took to answer."""

from collections.abc import Callable, Sequence
from math import ceil
from typing import NamedTuple

from cedarscope.findings.words import counted
from cedarscope.pipeline.pipeline import Analysis
from cedarscope.pool.activity import BUCKETS, Activity, Load
from cedarscope.reports.html.axis import Axis, AxisTick
from cedarscope.reports.words import latency

MAX_DAEMONS = 4
_COLUMNS = 60  # at most, so that each holds enough requests to give a rate
_FEWEST = 5  # requests that are worth a chart
_HEADROOM = 1.1


class Plot(NamedTuple):
    label: str
    levels: list[AxisTick]
    bars: str  # SVG paths in a square of 100
    peaks: str


class DaemonLoad(NamedTuple):
    name: str
    summary: str
    plots: list[Plot]


def loads_of(analysis: Analysis, activity: Activity) -> list[DaemonLoad]:
    """The busiest daemons, and of the rest the one that was slowest to answer."""
    loads = [item for item in activity.daemons.items() if sum(item[1].requests) >= _FEWEST]
    loads.sort(key=lambda item: -sum(item[1].requests))
    shown = loads[: MAX_DAEMONS - 1] + sorted(loads[MAX_DAEMONS - 1 :], key=lambda item: -max(item[1].slowest))[:1]
    columns, directory = _Columns(analysis, activity), analysis.pool.directory
    return [_daemon_load(f"{kind} on {directory.name(address)}", load, columns) for (address, kind), load in shown]


class _Columns:
    """Groups of buckets, placed on the capture's time axis."""

    def __init__(self, analysis: Analysis, activity: Activity) -> None:
        self._axis, self._start = Axis(analysis.capture.first, analysis.capture.last), activity.start
        self._buckets = min(BUCKETS, ceil(self._axis.span / activity.bucket_seconds / _COLUMNS))
        self.seconds = self._buckets * activity.bucket_seconds

    def of(self, values: Sequence[float], join: Callable[[Sequence[float]], float] = sum) -> list[float]:
        return [join(values[at : at + self._buckets]) for at in range(0, BUCKETS, self._buckets)]

    def bars(self, values: list[float], heights: Axis) -> str:
        width = min(85 * self.seconds / self._axis.span, 100)
        return "".join(
            f"M{min(self._axis.percent(self._start + at * self.seconds), 100 - width):.2f} 100"
            f"v-{max(heights.percent(value), 1):.1f}h{width:.2f}V100z"
            for at, value in enumerate(values)
            if value
        )


def _daemon_load(name: str, load: Load, columns: _Columns) -> DaemonLoad:
    rates = [count / columns.seconds for count in columns.of(load.requests)]
    heights = Axis(0, max(rates) * _HEADROOM)
    label = f"requests a second, over each {latency(columns.seconds)}"
    plots = [Plot(label, heights.ticks("{:,g}".format), columns.bars(rates, heights), "")]
    summary = counted(sum(load.requests), "request")
    if replies := sum(load.replies):
        totals = zip(columns.of(load.seconds), columns.of(load.replies), strict=True)
        means, peaks = [seconds / max(count, 1) for seconds, count in totals], columns.of(load.slowest, max)
        heights = Axis(0, max(peaks) * _HEADROOM)
        levels = heights.ticks(lambda seconds: latency(seconds) if seconds else "0")
        plots.append(Plot("time to answer", levels, columns.bars(means, heights), columns.bars(peaks, heights)))
        summary += (
            f"; answers took {latency(sum(load.seconds) / replies)} on average, and {latency(max(peaks))} at most"
        )
    return DaemonLoad(name, summary, plots)
