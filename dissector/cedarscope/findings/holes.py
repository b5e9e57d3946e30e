"""When the kernel dropped packets. What seemed not to happen then may only have gone unseen."""

from collections import deque
from typing import Final, NamedTuple

from cedarscope.findings.finding import Finding

# The findings that rest on something being absent: how long before `first` it could have been sent, and the share
# of the time since then that holes must cover. One burst can take a reply, but not three rounds of updates.
_ABSENCES: Final = {
    "updates-stopped": (0.0, 0.1),
    "transfer-stalled": (0.0, 0.1),
    "lost-update": (300.0, 0.0),
    "missing-output": (60.0, 0.0),
    "early-close": (1.0, 0.0),
    "connect-failed": (1.0, 0.0),
    "connection-dropped": (1.0, 0.0),
    "mtu-black-hole": (1.0, 0.0),
    "daemon-unresponsive": (1.0, 0.0),
    "ccb-failed": (1.0, 0.0),
}
_KEPT: Final = 10_000


class Hole(NamedTuple):
    packets: int
    start: float
    end: float


class Holes:
    def __init__(self) -> None:
        self._holes: deque[Hole] = deque(maxlen=_KEPT)

    def add(self, hole: Hole) -> None:
        if self._holes and hole.start <= self._holes[-1].end:
            last = self._holes.pop()
            hole = Hole(last.packets + hole.packets, last.start, hole.end)
        self._holes.append(hole)

    def explain(self, finding: Finding, now: float) -> bool:
        """Whether dropped packets could account for a finding that is raised at `now`."""
        if finding.name not in _ABSENCES:
            return False
        before, share = _ABSENCES[finding.name]
        start = finding.first - before
        covered = 0.0
        for hole in reversed(self._holes):
            if hole.end <= start:
                break
            covered += max(0.0, min(hole.end, now) - max(hole.start, start))
        return covered > share * (now - start)
