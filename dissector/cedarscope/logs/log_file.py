"""One log file, in which a time is found by bisection."""

import io
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, TextIO

from cedarscope.capture.source import Source
from cedarscope.logs.stamps import Stamp, stamp_of
from cedarscope.zone import Zone

MAX_LINE = 16 << 10  # bytes; the rest of a line is passed over
MAX_UNPACKED = 256 << 20  # bytes of a compressed log, which is unpacked in memory to be searched
MAX_UNSTAMPED = 256 << 10  # bytes that are searched for a line with a stamp
_BYTES = "latin-1"  # one character for each byte, so that offsets into the text are offsets into the file
_REPEATED_HOUR_REACH = 2 * 3600
_SAMPLES = 256
_DISORDER = 60  # seconds by which the lines of processes that share a log may be out of order


class Line(NamedTuple):
    offset: int
    stamp: Stamp
    data: bytes


class LogFile:
    """`near` is any time close to those that will be asked for. A daemon may still be writing to the file."""

    def __init__(self, file: TextIO, zone: Zone, near: float, is_whole: bool = True) -> None:
        self.size = file.seek(0, io.SEEK_END)
        self.is_whole = is_whole  # False if only the start of a compressed log could be unpacked
        self._file = file
        self._zone = zone
        self._near = zone.at(near).replace(tzinfo=None)
        self._turn = 0  # the offset from which a stamp that could mean two times means the later
        self._latest: tuple[datetime | None, list[float]] = (None, [])

    def lines(self, start: int, stop: int) -> Iterator[Line]:
        """The lines with a stamp that begin within these offsets. Use up one iterator before making another."""
        offset = self._file.seek(max(start - 1, 0))
        starts_line = start <= 0
        while offset < stop and (data := self._file.readline(MAX_LINE).encode(_BYTES)):
            if starts_line and (stamp := stamp_of(data, self._near)) is not None:
                yield Line(offset, stamp, data)
            offset, starts_line = offset + len(data), data.endswith((b"\n", b"\r"))

    def bytes_before(self, offset: int, most: int) -> bytes:
        return self._file.read(offset - self._file.seek(max(offset - most, 0))).encode(_BYTES)

    def first(self) -> Line | None:
        return self._line_from(0)

    def last(self) -> Line | None:
        for reach in (4096, MAX_UNSTAMPED):
            if lines := list(self.lines(self.size - reach, self.size)):
                return lines[-1]
        return None

    def time(self, line: Line) -> float:
        wall = line.stamp.wall
        if wall.tzinfo is not None:
            return wall.timestamp() + line.stamp.fraction
        if wall != self._latest[0]:
            self._latest = (wall, self._zone.instants(wall))
        return self._latest[1][-1 if line.offset >= self._turn else 0] + line.stamp.fraction

    def offsets(self, first: float, last: float) -> tuple[int, int]:
        """Where the lines of this span start and stop."""
        for time in (first, last):
            instants = self._zone.instants(self._zone.at(time).replace(tzinfo=None))
            if len(instants) > 1:
                self._turn = self._find_turn(time, is_second_pass=time >= instants[1])
        return self._offset(first), self._offset(last)

    def _offset(self, time: float) -> int:
        return bisect_left(range(self.size), time, key=self._time_from)

    def _time_from(self, offset: int) -> float:
        line = self._line_from(offset)
        if line is not None:
            return self.time(line)
        # A crash can leave a long run of zeros in mid-file, so the line before it gives the time.
        stride = MAX_UNSTAMPED
        while offset + MAX_UNSTAMPED < self.size and offset > 0 and line is None:
            offset, stride = max(offset - stride, 0), 2 * stride
            line = self._line_from(offset)
        return float("inf") if line is None else self.time(line)

    def _line_from(self, offset: int) -> Line | None:
        return next(self.lines(offset, offset + MAX_UNSTAMPED), None)

    def _find_turn(self, time: float, is_second_pass: bool) -> int:
        """Where the stamps jump back as summer time ends. With no jump, the hour's lines are taken for those wanted."""
        self._turn = self.size
        start, stop = self._offset(time - _REPEATED_HOUR_REACH), self._offset(time + _REPEATED_HOUR_REACH)
        samples = [(at, self._time_from(at)) for at in range(start, stop, max((stop - start) // _SAMPLES, 1))]
        for (left, before), (right, after) in pairwise(samples):
            if after < before - _DISORDER:
                return bisect_left(range(right), True, left, key=lambda at: self._time_from(at) < before - _DISORDER)
        return 0 if is_second_pass else self.size


@contextmanager
def open_log(path: Path, zone: Zone, near: float) -> Iterator[LogFile]:
    """Raises `CedarscopeError` if it cannot be opened."""
    with closing(Source(str(path), MAX_UNPACKED)) as source:
        file = io.BytesIO(source.extend(b"", 0)) if source.compressed else path.open("rb")
    is_whole = not (source.error or source.cut_short or source.offset >= MAX_UNPACKED)
    with io.TextIOWrapper(file, _BYTES, newline="") as text:
        yield LogFile(text, zone, near, is_whole)
