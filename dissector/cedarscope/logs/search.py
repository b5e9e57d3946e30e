"""Picks the few lines that matter from the files of one log."""

import re
from collections.abc import Iterator
from pathlib import Path

from cedarscope.errors import CedarscopeError
from cedarscope.findings.words import quote
from cedarscope.logs.log_file import MAX_UNSTAMPED, Line, LogFile, open_log
from cedarscope.logs.quotes import LogLine, Quotes
from cedarscope.logs.relevance import Relevance, shadows_job
from cedarscope.pool.party import Party
from cedarscope.zone import Zone

MAX_LINES = 4  # of one daemon
MAX_READ = 2 << 20  # bytes of one file for one question; of a longer span, the start and the end are read
_REPEATED_HOUR = 3600  # seconds by which a stamp may be misread as summer time ends
_STARTER_BEGINS = b"STARTING UP"
_STARTERS_JOB = re.compile(rb"universe job with ID: (\d+\.\d+)")


class LogSearch:
    """One question to the files of one log."""

    def __init__(self, party: Party, job: str | None, relevance: Relevance, extents: dict[Path, list[float]]) -> None:
        """`extents` keeps the times of each file's first and last line, for later questions to skip it by."""
        self._extents = extents
        self._party = party
        self._job = job
        self._relevance = relevance
        self._found: dict[str, tuple[int, LogLine]] = {}  # with its weight, by its text without numbers
        self._times: list[float] = []  # of each file's first and last line
        self._problems: list[str] = []
        self._has_span = False

    def read(self, path: Path, zone: Zone, first: float, last: float) -> None:
        known = self._extents.get(path)
        if known and (last < min(known) - _REPEATED_HOUR or first > max(known) + _REPEATED_HOUR):
            self._times += known
            return
        try:
            with open_log(path, zone, first) as log:
                extent = [log.time(line) for line in (log.first(), log.last()) if line is not None]
                self._times += extent
                if log.is_whole:
                    self._extents[path] = extent
                else:
                    self._problems.append(f"Only the start of {self._on(path.name)} could be unpacked.")
                start, stop = log.offsets(first, last)
                self._has_span = self._has_span or any(log.lines(start, stop))
                parts = [(start, stop)]
                if stop - start > MAX_READ:
                    parts = [(start, start + MAX_READ // 2), (stop - MAX_READ // 2, stop)]
                    self._problems.append(f"Only the start and end of the span were read in {self._on(path.name)}.")
                for part in parts:
                    for line in self._lines(log, *part):
                        self._weigh(path.name, log.time(line), line)
        except CedarscopeError as error:
            self._problems.append(f"Cannot read {error}.")
        except OSError as error:
            self._problems.append(f"Cannot read {self._on(path.name)}: {error.strerror}.")

    def _lines(self, log: LogFile, start: int, stop: int) -> Iterator[Line]:
        if self._party.daemon == "starter" and self._job:
            return self._of_the_starter(log, self._job, start, stop)
        if self._party.daemon == "shadow" and not self._job and self._relevance.has_peers:
            return self._of_the_peers_shadows(list(log.lines(start, stop)))
        return log.lines(start, stop)

    def _of_the_peers_shadows(self, lines: list[Line]) -> Iterator[Line]:
        """All shadows share one log. With no keys the job is unknown, so the host that they name tells them apart."""
        texts = [line.data.decode(errors="replace") for line in lines]
        jobs = [shadows_job(text) for text in texts]
        wanted = {job for job, text in zip(jobs, texts, strict=True) if self._relevance.names_peer(text)}
        is_alone = len(set(jobs) - {""}) == 1
        return (line for line, job in zip(lines, jobs, strict=True) if is_alone or job in wanted)

    def _of_the_starter(self, log: LogFile, job: str, start: int, stop: int) -> Iterator[Line]:
        """A starter names its job only once, and that may be before the span or after the line that matters."""
        jobs = _STARTERS_JOB.findall(log.bytes_before(start, MAX_UNSTAMPED).rpartition(_STARTER_BEGINS)[2])
        lives: list[tuple[list[bytes], list[Line]]] = [(jobs, [])]
        for line in log.lines(start, stop):
            if _STARTER_BEGINS in line.data:
                lives.append(([], []))
            lives[-1][0].extend(_STARTERS_JOB.findall(line.data))
            lives[-1][1].append(line)
        return (line for jobs, lines in lives if not jobs or job.encode() in jobs for line in lines)

    def _weigh(self, file: str, time: float, line: Line) -> None:
        text = line.data.decode(errors="replace").rstrip()
        if weight := self._relevance.weight(text[line.stamp.length :], self._party.daemon in ("shadow", "starter")):
            pattern = re.sub(r"\d+", "", text[line.stamp.length :])
            found = LogLine(self._party.name(), file, time, text, 0)
            if (known := self._found.get(pattern)) is not None:
                found = min(known[1], found, key=lambda each: each.time)._replace(repeats=known[1].repeats + 1)
            self._found[pattern] = (weight, found)

    def quotes(self, name: str, zone: Zone, time: float) -> Quotes:
        """Of equal lines the earliest win, since a daemon logs the cause before what follows from it."""
        best = sorted(self._found.values(), key=lambda found: (-found[0], found[1].time))[:MAX_LINES]
        chosen = {line for _, line in best}
        lines = sorted((line for _, line in self._found.values() if line in chosen), key=lambda line: line.time)
        notes = [] if lines or self._problems else [self._why_nothing(name, zone, time)]
        return Quotes([line._replace(text=quote(line.text)) for line in lines], notes + self._problems[:MAX_LINES])

    def _why_nothing(self, name: str, zone: Zone, time: float) -> str:
        if self._has_span:
            return f"The {self._on(name)} has no sign of trouble at that time."
        if not self._times:
            return f"The {self._on(name)} has no line that starts with a time as HTCondor writes it."
        return (
            f"The {self._on(name)} has no line at {zone.dated(time)}. It runs from {zone.dated(min(self._times))} to "
            f"{zone.dated(max(self._times))}; if that host is in another zone, set TZ to it."
        )

    def _on(self, name: str) -> str:
        return f"{name} on {self._party.name()}"
