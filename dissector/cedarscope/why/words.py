"""The phrases that the answers about jobs and machines share."""

import re
from collections.abc import Callable, Iterable

from cedarscope.findings.finding import Finding, rank
from cedarscope.findings.occurrence import Occurrence
from cedarscope.findings.words import CAPTURE_COMMAND, duration
from cedarscope.pipeline.pipeline import Analysis

_PLAIN_WORD = re.compile(r"[A-Z][a-z]* ")


def narrowed(findings: Iterable[Finding], is_wanted: Callable[[Occurrence], bool]) -> list[Finding]:
    return sorted(filter(None, (finding.narrowed(is_wanted) for finding in findings)), key=rank)


def with_full_stop(text: str) -> str:
    """Text from the wire may or may not end in a full stop."""
    text = text.rstrip()
    return text if text.endswith((".", '."')) else f"{text}."


def as_clause(summary: str) -> str:
    """A finding's summary, to follow a colon. An opening host name stays as it is."""
    return summary[0].lower() + summary[1:] if _PLAIN_WORD.match(summary) else summary


def capture_on(place: str, purpose: str) -> str:
    return f"{purpose}, capture on {place}: {CAPTURE_COMMAND}"


def capture_span(analysis: Analysis) -> tuple[float, float]:
    """By the pool's time, as all events are. The latest stamp may be a stray, or from before a clock was set."""
    return analysis.pool.sight.started(), analysis.pool.time


def capture_length(analysis: Analysis) -> str:
    start, end = capture_span(analysis)
    return duration(end - start)


def is_sealed(analysis: Analysis) -> bool:
    """Whether most of the traffic is hidden for want of keys."""
    coverage = analysis.coverage
    return coverage.encrypted > (coverage.decoded if analysis.has_keys else 0)


def why_sealed(analysis: Analysis) -> str:
    return "the keys given open little of it" if analysis.has_keys else "no keys were given"
