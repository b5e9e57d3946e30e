"""Analyzes a capture, in this process or in others."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from cedarscope.findings.settings import Settings
from cedarscope.pipeline.pipeline import Analysis
from cedarscope.pipeline.reading import Paths, Reading
from cedarscope.pool.pool import PoolObserver

if TYPE_CHECKING:
    from concurrent.futures import Executor


def analyze(
    capture: Paths,
    keys: Paths = (),
    settings: Settings | None = None,
    observers: Sequence[PoolObserver] = (),
    follow: Callable[[Reading], Iterator[None]] = Reading.blocks,
    workers: int = 0,
    executor: "Executor | None" = None,
) -> Analysis:
    """Says what went wrong in a capture. `observers` see each record on the way, and `follow` can show progress.

    With a number of local `workers`, or an `executor`, each host's folder is decoded apart: see docs/scale.md.
    """
    if workers or executor:
        from cedarscope.pipeline.fleet.analysis import analyze_hosts

        return analyze_hosts(capture, keys, settings or Settings(), observers, executor or workers)
    reading = Reading(capture, keys, observers, settings or Settings())
    for _ in follow(reading):
        pass
    return reading.analysis()
