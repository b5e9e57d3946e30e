"""An analysis as JSON values. docs/analyze.md describes the shape, which scripts rely on."""

from typing import Any

from cedarscope.capture.facts import CaptureFacts
from cedarscope.findings.finding import Finding
from cedarscope.pipeline.analysis import Analysis
from cedarscope.reports.overview import Overview, overview_of
from cedarscope.reports.text import iso_time

SCHEMA = 1


def analysis_json(analysis: Analysis, left_out: int = 0) -> dict[str, Any]:
    """`left_out` counts the findings that the user's choice of hosts and times removed."""
    coverage = analysis.coverage
    overview = overview_of(analysis, left_out)
    parties = {host for finding in analysis.findings for host in finding.hosts}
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
        "findings": [finding_json(finding) for finding in analysis.findings],
        "names": {host: name for host, name in analysis.pool.directory.names.items() if host in parties},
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
        "hosts": finding.hosts,
        "count": finding.count,
        "first": iso_time(finding.first),
        "last": iso_time(finding.last),
        "frames": finding.frames,
        "evidence": finding.evidence,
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
