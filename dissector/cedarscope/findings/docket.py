"""The findings so far: folds repeats and consequences into them, and keeps them bounded."""

from collections.abc import Callable
from typing import Final

from cedarscope.findings.catalogue import CATALOGUE
from cedarscope.findings.finding import NOTE, OBSERVED, SEVERITIES, Finding
from cedarscope.findings.holes import Holes
from cedarscope.findings.settings import Settings
from cedarscope.findings.words import counted
from cedarscope.pool.state import Pool
from cedarscope.protocol.connection import Connection

MAX_FINDINGS: Final = 100  # of one name; the oldest makes room
MAX_HOSTS: Final = 20_000  # of one finding
MAX_FRAMES: Final = 50
MAX_EXHIBITS: Final = 6  # connections, transfers, ad changes and consequences of one finding


def draft(name: str, certainty: str, summary: str, time: float, frame: int, *hosts: str) -> Finding:
    """A finding with the catalogue's severity, advice and log line, for a rule to refine and file."""
    kind = CATALOGUE[name]
    finding = Finding(name, kind.severity, certainty, summary, kind.advice, time)
    finding.log_line = kind.log_line
    finding.hosts = list(dict.fromkeys(hosts))
    finding.frames = [frame] if frame else []
    return finding


def draft_on(connection: Connection, name: str, certainty: str, summary: str, time: float, frame: int) -> Finding:
    finding = draft(name, certainty, summary, time, frame, connection.client, connection.server)
    finding.connections = [connection]
    return finding


class _Case:
    def __init__(self, finding: Finding, key: str) -> None:
        self.finding = finding
        self.key = key
        self.hosts = set(finding.hosts)
        self.summary = finding.summary
        self.hosts_named = len(finding.hosts)


class Docket:
    """A muted finding is kept like any other and only never shown, so that its consequences stay muted with it."""

    def __init__(
        self, pool: Pool, holes: Holes, settings: Settings, on_finding: Callable[[Finding], None] | None
    ) -> None:
        self._pool = pool
        self._holes = holes
        self._settings = settings
        self._on_finding = on_finding
        self._cases: dict[str, list[_Case]] = {name: [] for name in CATALOGUE}

    def findings(self) -> list[Finding]:
        shown = [cases for name, cases in self._cases.items() if name not in self._settings.muted]
        return sorted([case.finding for cases in shown for case in cases], key=_rank)

    def muted(self) -> int:
        return sum([len(self._cases[name]) for name in self._settings.muted])

    def file(self, finding: Finding, key: str) -> Finding:
        """Raises a finding, or folds it into the one of its name and `key`. Returns the one that stands.

        One that dropped packets could account for is handed back unfiled, so what a rule adds to it is never shown.
        """
        if self._is_doubtful(finding):
            return finding
        cases = self._cases[finding.name]
        for case in reversed(cases):
            if case.key == key and finding.first - case.finding.last <= self._settings["fold_seconds"]:
                self._fold(case, finding)
                return case.finding
        cases.append(_Case(finding, key))
        self._announce(finding)
        if len(cases) > MAX_FINDINGS:
            del cases[0]
            self.limit("findings", f"only the latest {MAX_FINDINGS} findings of each name are kept", finding.last, 0)
        return finding

    def join(self, finding: Finding, repeat: Finding) -> Finding:
        """Folds a repeat into a finding that stands, whatever its key and age."""
        if self._is_doubtful(repeat):
            return repeat
        for case in self._cases[finding.name]:
            if case.finding is finding:
                self._fold(case, repeat)
        return finding

    def cause(self, names: tuple[str, ...], since: float, *hosts: str) -> Finding | None:
        """A finding of one of these names that involves all these hosts, and was still going on at `since`."""
        for name in names:
            for case in reversed(self._cases[name]):
                if case.finding.last >= since and case.hosts.issuperset(hosts):
                    return case.finding
        return None

    def limit(self, name: str, detail: str, time: float, frame: int) -> None:
        finding = draft(
            "capture-incomplete", OBSERVED, f"One of cedarscope's limits was reached: {detail}.", time, frame
        )
        finding.advice = "Results may be incomplete. Capture fewer hosts, or a shorter time."
        finding.evidence = {"reason": "limit", "limit": name}
        self.file(finding, f"limit {name}")

    def _is_doubtful(self, finding: Finding) -> bool:
        return self._holes.explain(finding, max(self._pool.time, finding.last))

    def _announce(self, finding: Finding) -> None:
        if self._on_finding is not None and finding.name not in self._settings.muted:
            self._on_finding(finding)

    def _fold(self, case: _Case, repeat: Finding) -> None:
        finding = case.finding
        was_note = finding.severity == NOTE
        finding.count += repeat.count
        finding.first, finding.last = min(finding.first, repeat.first), max(finding.last, repeat.last)
        finding.frames = sorted({*finding.frames, *repeat.frames})[:MAX_FRAMES]
        finding.connections = list(dict.fromkeys(finding.connections + repeat.connections))[:MAX_EXHIBITS]
        finding.transfers = list(dict.fromkeys(finding.transfers + repeat.transfers))[:MAX_EXHIBITS]
        finding.ad_changes = list(dict.fromkeys(finding.ad_changes + repeat.ad_changes))[:MAX_EXHIBITS]
        if _weight(repeat) < _weight(finding):
            finding.severity, finding.certainty, finding.advice = repeat.severity, repeat.certainty, repeat.advice
            finding.evidence, finding.log_line = finding.evidence | repeat.evidence, repeat.log_line
            case.summary, case.hosts_named = repeat.summary, len(repeat.hosts)
        for host in repeat.hosts:
            if host not in case.hosts and len(case.hosts) < MAX_HOSTS:
                case.hosts.add(host)
                finding.hosts.append(host)
                if len(case.hosts) == MAX_HOSTS:
                    self.limit("hosts", f"a finding lists at most {MAX_HOSTS:,} hosts", repeat.last, 0)
        others = len(case.hosts) - case.hosts_named
        finding.summary = case.summary + (f" The same goes for {counted(others, 'more host')}." if others > 0 else "")
        if was_note and finding.severity != NOTE:  # whoever watches for warnings has not heard of it yet
            self._announce(finding)


def add_consequence(cause: Finding, text: str) -> None:
    """Records what would have been a finding of its own, were its cause not known."""
    known = cause.evidence.get("consequences")
    consequences = known if isinstance(known, list) else []
    if text not in consequences and len(consequences) < MAX_EXHIBITS:
        cause.evidence["consequences"] = [*consequences, text]


def _weight(finding: Finding) -> tuple[int, bool]:
    return SEVERITIES.index(finding.severity), finding.certainty != OBSERVED


def _rank(finding: Finding) -> tuple[int, float, str]:
    return SEVERITIES.index(finding.severity), finding.first, finding.name
