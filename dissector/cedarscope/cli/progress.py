"""Runs a reading for a command: progress and diagnostics go to stderr."""

import sys
import time
from collections.abc import Iterator

from cedarscope.capture.facts import CaptureFacts
from cedarscope.cli import UNUSABLE, complain
from cedarscope.cli.options import Selection
from cedarscope.cli.version import is_compiled
from cedarscope.findings.words import CAPTURE_COMMAND
from cedarscope.pipeline.reading import Reading

_SLOW_WHEN_PLAIN = 20 << 20  # bytes of input
_PATIENCE = 1.0  # seconds before a bar is worth its import


def follow(reading: Reading, bar: bool = True) -> Iterator[None]:
    """As `Reading.blocks`. Commands that print to the terminal as they go ask for no bar."""
    for note in reading.notes:
        complain(note)
    ring = reading.ring
    ring.on_progress = lambda: complain(
        f"searching {ring.size:,} keys: {ring.found:,} sessions opened in {ring.trials:,} trials so far"
    )
    if reading.capture.size > _SLOW_WHEN_PLAIN and not is_compiled():
        complain("this is the plain Python build, many times slower; install a package, or reinstall with a C compiler")
    blocks, started, told = reading.blocks(), time.monotonic(), len(reading.notes)
    for _ in blocks:
        yield
        if bar and time.monotonic() - started > _PATIENCE and sys.stderr.isatty():
            yield from _with_bar(reading, blocks)
    for note in reading.notes[told:]:
        complain(note)


def _with_bar(reading: Reading, blocks: Iterator[None]) -> Iterator[None]:
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

    columns = ("reading", BarColumn(), DownloadColumn(), TimeRemainingColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task("", total=reading.capture.size or None)
        for _ in blocks:
            progress.update(task, completed=reading.capture.position)
            yield


def status_of(capture: CaptureFacts) -> int:
    """The exit status once the results so far are out."""
    if error := capture.input_error():
        sys.stdout.flush()
        complain(error)
        return UNUSABLE
    return 0


def status_of_listing(reading: Reading, selection: Selection) -> int:
    """As `status_of`, for a command that shows no findings and so must name the limits that were reached."""
    sys.stdout.flush()
    coverage = reading.engine.coverage
    if reading.has_keys and coverage.encrypted > coverage.decoded and not reading.ring.cut_short:
        complain("most of the traffic fits none of the keys given; are they from the same host and time?")
    for limit in reading.pool.limits.values():
        complain(f"results may be incomplete: {limit.detail} ({limit.name})")
    for line in selection.never_seen():
        complain(line)
    return status_of(reading.capture)


def explain_nothing(things: str, reading: Reading, vantage: str, seen: bool) -> None:
    """Says why a listing is empty. `vantage` is the host to capture on; `seen`, that the options left all out."""
    coverage = reading.engine.coverage
    if not (coverage.decoded or coverage.encrypted or coverage.unknown):
        reason = f"there is no HTCondor traffic; on {vantage}, run: {CAPTURE_COMMAND}"
    else:
        reason = "none fits the options" if seen else f"they are seen on {vantage}"
        if coverage.encrypted and not reading.has_keys:
            reason += "; what is encrypted needs --keys, from `cedarscope keylog`"
    complain(f"no {things} to list: {reason}")
