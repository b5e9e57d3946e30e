"""An analysis as JSON values. docs/analyze.md describes the shape, which scripts rely on."""

from typing import Any

from cedarscope.capture.facts import CaptureFacts
from cedarscope.findings.finding import Finding
from cedarscope.findings.occurrence import Occurrence
from cedarscope.logs.quotes import Quotes
from cedarscope.pipeline.pipeline import Analysis
from cedarscope.records.frames import frame_in_file
from cedarscope.reports.overview import NOTHING_OMITTED, Omitted, Overview, overview_of
from cedarscope.reports.text import iso_time

SCHEMA = 1
MAX_OCCURRENCES = 10_000  # listed for one finding


def analysis_json(analysis: Analysis, omitted: Omitted = NOTHING_OMITTED) -> dict[str, Any]:
    coverage = analysis.coverage
    overview = overview_of(analysis, omitted)
    names = {host: analysis.pool.directory.machine_at(host) for each in analysis.findings for host in each.hosts}
    return {
        "schema": SCHEMA,
        "verdict": overview.verdict,
        "capture": _capture_json(analysis.capture),
        "coverage": {
            "decoded": coverage.decoded,
            "encrypted": coverage.encrypted,
            "unknown": coverage.unknown,
            "missed": coverage.missed,
        },
        "findings": [finding_json(each) | quotes_json(analysis.quotes.get(each.id)) for each in analysis.findings],
        "names": {host: name for host, name in names.items() if name},
        "overview": _overview_json(overview),
    }


def finding_json(finding: Finding) -> dict[str, Any]:
    return {
        "name": finding.name,
        "severity": finding.severity,
        "certainty": finding.certainty,
        "summary": finding.summary,
        "advice": finding.advice,
        "log_line": finding.log_line or None,
        "fix_by": finding.fix_by,
        "hosts": finding.hosts,
        "machines": finding.machines,
        "jobs": finding.jobs,
        "count": finding.count,
        "first": iso_time(finding.first),
        "last": iso_time(finding.last),
        "over": iso_time(finding.over) if finding.over else None,
        "frames": finding.frames,
        "evidence": finding.evidence,
        "occurrences": [_occurrence_json(each) for each in finding.occurrences[:MAX_OCCURRENCES]],
    }


def quotes_json(quotes: Quotes | None) -> dict[str, Any]:
    """No members at all if no logs were read."""
    if quotes is None:
        return {}
    lines = [line._asdict() | {"time": iso_time(line.time)} for line in quotes.lines]
    return {"logged": lines, "log_notes": quotes.notes}


def _occurrence_json(occurrence: Occurrence) -> dict[str, Any]:
    return {
        "severity": occurrence.severity,
        "summary": occurrence.summary,
        "parties": [{name: value or None for name, value in party._asdict().items()} for party in occurrence.parties],
        "job": occurrence.job,
        "count": occurrence.count,
        "first": iso_time(occurrence.first),
        "last": iso_time(occurrence.last),
        "over": iso_time(occurrence.over) if occurrence.over else None,
        "frames": [frame_in_file(frame) for frame in occurrence.frames],
        "evidence": occurrence.evidence,
    }


def _capture_json(capture: CaptureFacts) -> dict[str, Any]:
    return {
        "packets": capture.packets,
        "first": iso_time(capture.first) if capture.packets else None,
        "last": iso_time(capture.last) if capture.packets else None,
        "truncated": capture.truncated,
        "dropped": capture.dropped,
        "duplicates": capture.duplicates,
        "cut_short": capture.cut_short,
        "damage": capture.damage or None,
    }


def _overview_json(overview: Overview) -> dict[str, Any]:
    return {
        "daemons": [group._asdict() for group in overview.daemons],
        "clients": [client._asdict() for client in overview.clients],
        "commands": [command._asdict() for command in overview.commands],
        "unread": overview.unread,
        "unseen": overview.unseen,
        "capture_command": overview.capture_command or None,
    }
