"""Numbers, lists and a finding's particulars in plain English, alike in the text and HTML reports."""

from collections.abc import Sequence

from cedarscope.findings.finding import Finding
from cedarscope.reports.text import clock_time, duration

INFERRED_NOTE = "From the pattern of the traffic; the contents did not confirm it."
_CONSEQUENCES = "consequences"
_LISTED = 4
_IDENTIFIERS = ("port", "ports", "code", "frame", "command")  # numbers that take no commas
_SHORT, _LONG = 40, 400  # characters of one piece of evidence


def some(words: Sequence[str], most: int = _LISTED) -> str:
    return ", ".join(words[:most]) + (f" and {len(words) - most:,} more" if len(words) > most else "")


def share(count: int, total: int) -> str:
    """A percentage that never rounds to all or nothing."""
    percent = 100 * count / total
    if count in (0, total) or 1 <= percent <= 99:
        return f"{percent:.0f}%"
    return "under 1%" if percent < 1 else "over 99%"


def latency(seconds: float) -> str:
    """A local network's round trip is far below a millisecond."""
    return f"{seconds * 1000:.2f} ms" if seconds < 0.001 else duration(seconds)


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 3]}..."


def when(finding: Finding) -> str:
    first, last = clock_time(finding.first)[:8], clock_time(finding.last)[:8]
    span = f"{first} UTC" if first == last else f"{first} to {last} UTC"
    return span if finding.count == 1 else f"{finding.count:,} times, {span}"


def evidence(finding: Finding) -> list[tuple[str, str]]:
    """Each piece of evidence that is known, by name, less the long texts that the summary already quotes."""
    known = [
        (name, _spelled(name, value)) for name, value in finding.evidence.items() if value not in (None, "", [], {})
    ]
    return [
        (name.replace("_", " "), clipped(text, _LONG))
        for name, text in known
        if name != _CONSEQUENCES and (len(text) <= _SHORT or text not in finding.summary)
    ]


def consequences(finding: Finding) -> list[str]:
    """What would have been findings of their own."""
    known = finding.evidence.get(_CONSEQUENCES)
    return [clipped(str(text), _LONG) for text in known] if isinstance(known, list) else []


def _spelled(name: str, value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return str(value) if name.endswith(_IDENTIFIERS) else f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.3f}".rstrip("0").rstrip(".")
    if isinstance(value, list | tuple):
        return some([_spelled(name, item) for item in value])
    if isinstance(value, dict):
        pairs = [f"{key.replace('_', ' ')} {_spelled(key, item)}" for key, item in value.items() if item is not None]
        return f"({some(pairs, 2 * _LISTED)})"
    return str(value)
