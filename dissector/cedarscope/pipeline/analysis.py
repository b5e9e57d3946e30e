"""The result of analyzing a capture."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from cedarscope.capture.facts import CaptureFacts
from cedarscope.findings.finding import Finding
from cedarscope.findings.judge import Judge
from cedarscope.findings.settings import Settings
from cedarscope.pipeline.reading import Paths, Reading
from cedarscope.pool.state import Pool, PoolObserver
from cedarscope.protocol.coverage import Coverage

if TYPE_CHECKING:
    from concurrent.futures import Executor


class Analysis(NamedTuple):
    findings: list[Finding]  # worst first
    capture: CaptureFacts
    coverage: Coverage
    pool: Pool
    has_keys: bool
    notes: list[str]  # about the key files and the inputs
    muted: int = 0  # findings that the settings left out


def analyze(
    capture: Paths,
    keys: Paths = (),
    settings: Settings | None = None,
    observers: Sequence[PoolObserver] = (),
    follow: Callable[[Reading], Iterator[None]] = Reading.blocks,
    workers: int = 0,
    executor: "Executor | None" = None,
) -> Analysis:
    """Says what went wrong in a capture. `observers` see each event on the way, and `follow` can show progress.

    With a number of local `workers`, or an `executor`, each host's folder is decoded apart: see docs/scale.md.
    """
    if workers or executor:
        from cedarscope.fleet.analysis import analyze_hosts

        return analyze_hosts(capture, keys, settings or Settings(), observers, executor or workers)
    pool = Pool(observers)
    reading = Reading(capture, keys, pool)
    judge = Judge(pool, reading.capture, settings or Settings())
    pool.observers.append(judge)
    for _ in follow(reading):
        pass
    coverage = reading.engine.coverage
    return Analysis(judge.findings(), reading.capture, coverage, pool, reading.has_keys, reading.notes, judge.muted())
