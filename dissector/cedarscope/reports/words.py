"""Numbers, lists and a finding's particulars in plain English, alike in the text and HTML reports."""

from collections.abc import Sequence

from cedarscope.findings.finding import Finding
from cedarscope.reports.text import clock_time

_LISTED = 4


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def joined(words: Sequence[str], conjunction: str = "and") -> str:
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else "".join(words)


def some(words: Sequence[str], most: int = _LISTED) -> str:
    return ", ".join(words[:most]) + (f" and {len(words) - most:,} more" if len(words) > most else "")


def when(finding: Finding) -> str:
    first, last = clock_time(finding.first)[:8], clock_time(finding.last)[:8]
    span = f"{first} UTC" if first == last else f"{first} to {last} UTC"
    return span if finding.count == 1 else f"{finding.count:,} times, {span}"


def evidence(finding: Finding) -> list[tuple[str, str]]:
    """Each piece of evidence that is known, by name."""
    known = [(name, value) for name, value in finding.evidence.items() if value not in (None, "", [], {})]
    return [(name.replace("_", " "), _spelled(value)) for name, value in known]


def _spelled(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}" if abs(value) > 65535 else str(value)  # ports and codes take no commas
    if isinstance(value, float):
        return f"{value:,.3f}".rstrip("0").rstrip(".")
    if isinstance(value, list | tuple):
        return some([_spelled(item) for item in value])
    if isinstance(value, dict):
        pairs = [f"{str(name).replace('_', ' ')} {_spelled(item)}" for name, item in value.items() if item is not None]
        return f"({some(pairs, 2 * _LISTED)})"
    return str(value)
