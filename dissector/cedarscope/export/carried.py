"""Writes findings as comments and labels, which `pipeline/carried.py` reads."""

from collections.abc import Callable, Iterator
from typing import Any, Final

from cedarscope.capture.export_notes import MAX_NOTE_BYTES, NOTE_OVERHEAD
from cedarscope.findings.finding import MAX_FRAMES, Finding
from cedarscope.findings.occurrence import INFERRED, Occurrence
from cedarscope.pipeline.carried import JUDGED, MAX_ITEMS, MAX_TEXT, OCCURRENCE, WITHDRAWN
from cedarscope.reports.text import json_line, safe

MAX_OCCURRENCES: Final = 10_000  # written for one finding; further ones are only counted
MAX_LABEL: Final = 65_000  # bytes; a pcapng comment holds 65,535


def comment(finding: Finding) -> str:
    qualities = [finding.severity]
    qualities += [INFERRED] if finding.certainty == INFERRED else []
    qualities += [f"{finding.count:,} times"] if finding.count > 1 else []
    return safe(f"cedarscope {finding.name} ({', '.join(qualities)}): {finding.summary} Next: {finding.advice}")


def withdrawal(finding: Finding) -> str:
    """For a stream, which cannot take back a comment."""
    return WITHDRAWN + comment(finding)


def occurrence_labels(findings: list[Finding], frames_of: Callable[[Occurrence], list[int]]) -> Iterator[str]:
    """`frames_of` gives frames of the export. Each finding gets an equal share of the room that a reader has."""
    room = MAX_NOTE_BYTES // 2 // max(len(findings), 1)
    for number, finding in enumerate(findings):
        # The occurrence that gives a finding its words must be among those written.
        lead = next(each for each in finding.occurrences if _leads(each, finding))
        others, used, left = [], 0, finding.count - lead.count
        for each in finding.occurrences[:MAX_OCCURRENCES]:
            if each is not lead and used < room:
                others.append(_label(each, frames_of(each), finding=number))
                used, left = used + len(others[-1]) + NOTE_OVERHEAD, left - each.count
        yield _label(lead, frames_of(lead), finding=number, uncounted=left)
        yield from others


def judged_label(names: list[str], frames: int) -> str:
    """`frames` is how many the whole export has, which shows a reader whether it was edited since."""
    return JUDGED + json_line({"rules": names, "frames": frames})


def _leads(occurrence: Occurrence, finding: Finding) -> bool:
    same = (occurrence.severity, occurrence.certainty) == (finding.severity, finding.certainty)
    return same and finding.summary.startswith(occurrence.summary)


def _label(occurrence: Occurrence, frames: list[int], **place: int) -> str:
    told = Finding([occurrence]).evidence.get("consequences")
    effects = [
        _identity(effect) | {"brief": effect.brief if isinstance(told, list) and effect.brief in told else ""}
        for effect in occurrence.all_consequences()[:MAX_ITEMS]
    ]
    values = place | _identity(occurrence)
    values |= {
        "certainty": occurrence.certainty,
        "advice": occurrence.advice[:MAX_TEXT],
        "log_line": occurrence.log_line[:MAX_TEXT],
        "fix_by": occurrence.fix_by,
        "count": occurrence.count,
        "over": occurrence.over,
        "frames": frames[:MAX_FRAMES],
    }
    text = json_line(values | {"evidence": occurrence.evidence, "consequences": effects})
    if len(text) > MAX_LABEL:
        text = json_line(values | {"evidence": occurrence.evidence, "consequences": effects[:1]})
    if len(text) > MAX_LABEL:
        text = json_line(values | {"evidence": {}, "consequences": [], "parties": occurrence.parties[:2]})
    return OCCURRENCE + text


def _identity(occurrence: Occurrence) -> dict[str, Any]:
    return {
        "name": occurrence.name,
        "severity": occurrence.severity,
        "summary": occurrence.summary[:MAX_TEXT],
        "parties": occurrence.parties[:MAX_ITEMS],
        "job": occurrence.job,
        "owner": occurrence.owner[:MAX_TEXT],
        "first": occurrence.first,
        "last": occurrence.last,
    }
