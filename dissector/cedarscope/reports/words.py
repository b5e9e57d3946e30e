"""Numbers, lists and a finding's particulars in plain English, alike in the text and HTML reports."""

import re
from datetime import UTC, datetime

from cedarscope.findings.finding import Finding
from cedarscope.findings.words import MAX_QUOTE, duration, some
from cedarscope.records.clipping import clipped
from cedarscope.zone import YEAR_9999, Zone

INFERRED_NOTE = "From the pattern of the traffic; the contents did not confirm it."
_CONSEQUENCES = "consequences"
_FOR_PROGRAMS = "problem"  # a fixed name for what the summary says in words
_TIMES = ("expires",)
_MAX_PAIRS = 8  # of one record in the evidence
_IDENTIFIERS = ("port", "ports", "code", "frame", "command")  # numbers that take no commas


def share(count: int, total: int) -> str:
    """A percentage that never rounds to all or nothing."""
    percent = 100 * count / total
    if count in (0, total) or 1 <= percent <= 99:
        return f"{percent:.0f}%"
    return "under 1%" if percent < 1 else "over 99%"


def latency(seconds: float) -> str:
    """A local network's round trip is far below a millisecond."""
    return f"{seconds * 1000:.2f} ms" if seconds < 0.001 else duration(seconds)


def when(finding: Finding, zone: Zone) -> str:
    span = zone.span(finding.first, finding.last)
    span += ", now over" if finding.over else ""
    return span if finding.count == 1 else f"{finding.count:,} times, {span}"


def evidence(finding: Finding) -> list[tuple[str, str]]:
    """The evidence that adds to the summary, by name."""
    return [
        (name.replace("_", " "), clipped(_spelled(name, value), MAX_QUOTE))
        for name, value in finding.evidence.items()
        if name != _CONSEQUENCES and not _is_told(name, value, finding.summary)
    ]


def consequences(finding: Finding) -> list[str]:
    """What would have been findings of their own."""
    known = finding.evidence.get(_CONSEQUENCES)
    return [clipped(str(text), MAX_QUOTE) for text in known] if isinstance(known, list) else []


def _is_told(name: str, value: object, summary: str) -> bool:
    """Whether the summary has all of it. With only a part left out, a list or record would mislead."""
    if isinstance(value, dict):
        return all(_is_told(key, item, summary) for key, item in value.items())
    if isinstance(value, list | tuple):
        return all(_is_told(name, item, summary) for item in value)
    if value is None or value == "" or name == _FOR_PROGRAMS:
        return True
    if isinstance(value, bool):
        return False
    # As a whole word: 2 is not told by 192.0.2.1, nor by 2,048.
    text = re.escape(_spelled(name, value))
    return bool(re.search(rf"(?<![\w.-])(?<!\d,){text}(\.0)?(?![\w-]|[.,]\w)", summary))


def _spelled(name: str, value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int) and name in _TIMES and 0 <= value < YEAR_9999:
        return f"{datetime.fromtimestamp(value, UTC):%Y-%m-%d %H:%M:%S} UTC"
    if isinstance(value, int):
        return str(value) if name.endswith(_IDENTIFIERS) else f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.3f}".rstrip("0").rstrip(".")
    if isinstance(value, list | tuple):
        has_records = any(isinstance(item, dict) for item in value)
        return some([_spelled(name, item) for item in value], separator=" / " if has_records else ", ")
    if isinstance(value, dict):
        shown = {key: item for key, item in value.items() if item not in (None, "") and key != _FOR_PROGRAMS}
        pairs = [f"{key.replace('_', ' ')} {_spelled(key, item)}" for key, item in shown.items()]
        return some(pairs, _MAX_PAIRS)
    return str(value)
