"""What to announce: a finding when it is raised, worsens or takes in another host, and when it ends or is withdrawn."""

from collections import Counter
from typing import Final, NamedTuple

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.finding import Finding
from cedarscope.findings.occurrence import SEVERITIES, USER, Occurrence
from cedarscope.pool.bus import Bus

RAISED: Final = "raised"
OVER: Final = "over"
WITHDRAWN: Final = "withdrawn"

_FEW_LINES: Final = 16  # about one finding; from then on, its news is gathered
_GATHER_SECONDS: Final = 10.0
_MAX_FINDINGS: Final = 50_000


class Announcement(NamedTuple):
    status: str
    finding: Finding  # told for just the occurrences that the news is about
    reason: str = ""  # why it is withdrawn


class _Told:
    """What has been said of one finding."""

    def __init__(self) -> None:
        self.severity = len(SEVERITIES)  # the worst so far, as an index
        self.hosts: dict[str, Occurrence] = {}  # each with the occurrence that it was announced by
        self.standing: set[Occurrence] = set()  # announced, and neither over nor withdrawn
        self.changed: dict[Occurrence, None] = {}  # since it was last looked at
        self.lines = 0
        self.next_line = 0.0


class News:
    def __init__(self, bus: Bus) -> None:
        self.raised: Counter[tuple[str, str]] = Counter()  # by name and severity
        self.raised_for_users: Counter[tuple[str, str]] = Counter()  # those that a user must mend are counted apart
        self._told: Bounded[int, _Told] = Bounded(_MAX_FINDINGS)
        self._changed: dict[int, _Told] = {}
        bus.subscribe(Occurrence, self._note)

    def _note(self, occurrence: Occurrence) -> None:
        number = occurrence.finding_id
        told = self._changed[number] = self._told.get(number) or self._told.put(number, _Told())
        told.changed[occurrence] = None

    def take(self, now: float) -> list[Announcement]:
        news = []
        for number, told in list(self._changed.items()):
            if now >= told.next_line:
                del self._changed[number]
                lines = self._review(told)
                told.lines += len(lines)
                if lines and told.lines >= _FEW_LINES:
                    told.next_line = now + _GATHER_SECONDS
                news += lines
        return news

    def _review(self, told: _Told) -> list[Announcement]:
        changed, told.changed = list(told.changed), {}
        gone = [each for each in changed if each in told.standing and not each.stands()]
        told.standing.difference_update(gone)
        raised = [each for each in changed if each.stands() and self._is_news(each, told)]
        told.standing.update(raised)
        over = [each for each in changed if each in told.standing and each.over]
        told.standing.difference_update(over)
        news = [Announcement(WITHDRAWN, Finding(gone), _why_withdrawn(gone[0]))] if gone else []
        news += [Announcement(RAISED, Finding(raised))] if raised else []
        return news + ([Announcement(OVER, Finding(over))] if over else [])

    def _is_news(self, occurrence: Occurrence, told: _Told) -> bool:
        """A host is news again once what was last said of it has ended."""
        severity = SEVERITIES.index(occurrence.severity)
        is_worse = severity < told.severity
        if is_worse:
            told.severity = severity
            raised = self.raised_for_users if occurrence.fix_by == USER else self.raised
            raised[occurrence.name, occurrence.severity] += 1
        names = [party.name() for party in occurrence.parties] or [""]
        new = [name for name in names if name not in told.hosts or _has_passed(told.hosts[name], occurrence)]
        told.hosts.update(dict.fromkeys(new, occurrence))
        return is_worse or bool(new)


def _has_passed(announced: Occurrence, occurrence: Occurrence) -> bool:
    if announced is occurrence or announced.parties[:1] != occurrence.parties[:1]:
        return False
    return not announced.stands() or 0 < announced.over <= occurrence.first


def _why_withdrawn(occurrence: Occurrence) -> str:
    return "later evidence contradicts it" if occurrence.cause is None else f"it follows from {occurrence.cause.name}"
