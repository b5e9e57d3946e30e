"""One transfer's bytes over time, with its cut or stall marked."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from cedarscope.findings.words import duration
from cedarscope.pool.directory import Directory
from cedarscope.protocol.sandbox import COMPLETE, CUT, FAILED
from cedarscope.records.transfer import FileRecord, TransferRecord
from cedarscope.reports.html.axis import Axis, AxisTick
from cedarscope.reports.text import byte_size
from cedarscope.reports.words import latency
from cedarscope.streams.flow import NOBODY

MAX_FILES = 6
_STALL = 5.0  # seconds with no byte that are worth marking
_HEADROOM = 1.3  # above the curve, for the labels


class Stall(NamedTuple):
    start: float  # percent
    end: float
    label: str


class Chart(NamedTuple):
    transfer: TransferRecord
    title: str
    route: str
    curve: str  # an SVG path in a square of 100
    times: list[AxisTick]
    sizes: list[AxisTick]
    stall: Stall | None
    end: AxisTick
    files: list[FileRecord]  # the last few


def is_troubled(transfer: TransferRecord) -> bool:
    start, end = _longest_pause(transfer.progress)
    return transfer.outcome != COMPLETE or end - start >= _STALL


def chart_of(transfer: TransferRecord, directory: Directory, capture_end: float) -> Chart:
    connection = transfer.connection
    closed = connection.tcp.closed_at
    finished = transfer.ended if transfer.outcome in (COMPLETE, FAILED) else closed or capture_end
    last_time, sent = transfer.progress[-1]
    points = [*transfer.progress, (max(finished, last_time), sent)]
    times = Axis(transfer.started, transfer.started + (points[-1][0] - transfer.started) * 1.04)
    sizes = Axis(0, max(sent, 10) * _HEADROOM)
    # Steps, not slopes: between two samples nothing is known to have moved.
    curve = "M0 100" + "".join(f"H{times.percent(time)}V{100 - sizes.percent(size):.2f}" for time, size in points)
    sender, receiver = (directory.party(connection, side).describe() for side in (transfer.sender, transfer.receiver))
    return Chart(
        transfer,
        f"{transfer.direction.capitalize()} transfer" + (f" of job {transfer.job}" if transfer.job else ""),
        f"from {sender} to {receiver}",
        curve,
        times.ticks(lambda seconds: latency(seconds) if seconds else "0"),
        sizes.ticks(byte_size),
        _stall(points, times),
        AxisTick(times.percent(points[-1][0]), _ending(transfer, directory)),
        list(transfer.files[-MAX_FILES:]),
    )


def _longest_pause(points: Sequence[tuple[float, int]]) -> tuple[float, float]:
    return max(pairwise(time for time, _ in points), key=lambda span: span[1] - span[0], default=(0, 0))


def _stall(points: list[tuple[float, int]], axis: Axis) -> Stall | None:
    start, end = _longest_pause(points)
    if end - start < _STALL:
        return None
    return Stall(axis.percent(start), axis.percent(end), f"no data for {duration(end - start)}")


def _ending(transfer: TransferRecord, directory: Directory) -> str:
    connection = transfer.connection
    if transfer.outcome == COMPLETE:
        return "complete"
    if transfer.outcome == FAILED and transfer.failed_side != NOBODY:
        return f"{directory.party(connection, transfer.failed_side).name()} reports failure"
    if connection.closed_by() == NOBODY:
        return "the capture ends"
    closer = directory.party(connection, connection.closed_by()).name()
    return f"cut by {closer}" if transfer.outcome == CUT else f"closed by {closer}"
