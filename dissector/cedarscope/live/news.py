"""Which findings to announce: each when it is raised, and again if what is folded into it changes its meaning."""

from collections import Counter
from typing import Final

from cedarscope.findings.finding import Finding

_FEW_HOSTS: Final = 16  # beyond this, only a doubling is news


class News:
    def __init__(self) -> None:
        self.raised: Counter[tuple[str, str]] = Counter()  # by name and severity
        self._new: list[Finding] = []
        self._told: dict[Finding, tuple[str, int]] = {}  # the severity and number of hosts, when last announced

    def add(self, finding: Finding) -> None:
        self._new.append(finding)

    def review(self, standing: list[Finding]) -> None:
        """Looks for those that have grown, and forgets those that are gone."""
        self._told = {finding: self._told[finding] for finding in standing if finding in self._told}
        self._new += [finding for finding, told in self._told.items() if _has_grown(finding, *told)]

    def take(self) -> list[Finding]:
        new, self._new = list(dict.fromkeys(self._new)), []
        for finding in new:
            if self._told.get(finding, ("", 0))[0] != finding.severity:
                self.raised[finding.name, finding.severity] += 1
            self._told[finding] = finding.severity, len(finding.hosts)
        return new


def _has_grown(finding: Finding, severity: str, hosts: int) -> bool:
    return finding.severity != severity or len(finding.hosts) >= (hosts + 1 if hosts < _FEW_HOSTS else 2 * hosts)
