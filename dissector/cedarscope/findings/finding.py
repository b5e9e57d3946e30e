"""One thing that went wrong, told from its occurrences."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Final

from cedarscope.findings.occurrence import NOTE, OBSERVED, SEVERITIES, USER, Occurrence
from cedarscope.findings.words import counted, listed
from cedarscope.records.frames import frame_in_file

MAX_FRAMES: Final = 50
MAX_EXHIBITS: Final = 6  # connections, transfers, ad changes and consequences of one finding
_NAMED: Final = 8  # further hosts, and jobs, in a summary


class Finding:
    """It does not change: ask the store again for a later state. Its words are those of its worst, first occurrence."""

    def __init__(self, occurrences: Sequence[Occurrence], uncounted: int = 0) -> None:
        """`uncounted` is how many more there were than were kept."""
        lead = min(occurrences, key=_weight)
        parties = [party for occurrence in (lead, *occurrences) for party in occurrence.parties]
        self.id = lead.finding_id
        self.lead = lead  # the occurrence whose words it has
        self.occurrences = tuple(occurrences)
        self.uncounted = uncounted
        self.name = lead.name
        self.severity = lead.severity
        self.certainty = lead.certainty
        self.advice = lead.advice
        self.log_line = lead.log_line
        self.fix_by = lead.fix_by
        self.parties = list(dict.fromkeys(parties))
        self.hosts = list(dict.fromkeys([party.address for party in self.parties if party.address]))
        self.machines = list(dict.fromkeys([party.machine for party in self.parties if party.machine]))
        self.jobs = list(dict.fromkeys([each.job for each in occurrences if each.job is not None]))
        self.count = sum([each.count for each in occurrences]) + uncounted
        self.first = min([each.first for each in occurrences])
        self.last = max([each.last for each in occurrences])
        # When the last of them was seen to end, if all were.
        self.over = max([each.over for each in occurrences]) if all(each.over for each in occurrences) else 0.0
        self.frames = sorted({frame_in_file(frame) for each in occurrences for frame in each.frames})[:MAX_FRAMES]
        self.summary = lead.summary + _others(lead, self.occurrences, self.jobs)
        self.evidence = lead.evidence | _consequences(self.occurrences)
        shown = [lead, *islice((each for each in occurrences if each is not lead), MAX_EXHIBITS)]
        self.connections = list({c.id: c for each in shown for c in each.connections}.values())[:MAX_EXHIBITS]
        self.transfers = [transfer for each in shown for transfer in each.transfers][:MAX_EXHIBITS]
        self.ad_changes = [change for each in shown for change in each.ad_changes][:MAX_EXHIBITS]

    def __repr__(self) -> str:
        return f"<Finding {self.severity} {self.name}: {self.summary!r}>"

    def narrowed(self, is_wanted: Callable[[Occurrence], bool]) -> "Finding | None":
        """The same finding, told for just the occurrences that are wanted or that led to one."""
        kept = [each for each in self.occurrences if is_wanted(each) or any(map(is_wanted, each.all_consequences()))]
        if len(kept) == len(self.occurrences):
            return self
        return Finding(kept) if kept else None


def rank(finding: Finding) -> tuple[bool, bool, int, float, str]:
    """Sorts the pool's own faults first, then those that a user must mend, then the notes."""
    severity = SEVERITIES.index(finding.severity)
    return finding.severity == NOTE, finding.fix_by == USER, severity, finding.first, finding.name


def _weight(occurrence: Occurrence) -> tuple[int, bool, float]:
    return SEVERITIES.index(occurrence.severity), occurrence.certainty != OBSERVED, occurrence.first


def _others(lead: Occurrence, occurrences: Sequence[Occurrence], jobs: list[str]) -> str:
    told = {word for party in lead.parties for word in (party.machine, "" if party.machine else party.address)}
    # An earlier occurrence may know only the address of a machine that another one names.
    addresses = {party.address for each in occurrences for party in each.parties if party.machine or each is lead}
    hosts = [
        party.name()
        for occurrence in occurrences
        for party in occurrence.parties
        if party.name() not in told and (party.machine or party.address not in addresses)
    ]
    others = list(dict.fromkeys(hosts))
    text = f" The same goes for {counted(len(others), 'more host')}: {listed(others, _NAMED)}." if others else ""
    return text + (f" It hit {counted(len(jobs), 'job')}: {listed(jobs, _NAMED)}." if len(jobs) > 1 else "")


def _consequences(occurrences: Sequence[Occurrence]) -> dict[str, object]:
    texts = [effect.brief for each in occurrences for effect in each.all_consequences() if _is_apart(effect, each)]
    return {"consequences": list(dict.fromkeys(texts))[:MAX_EXHIBITS]} if texts else {}


def _is_apart(effect: Occurrence, cause: Occurrence) -> bool:
    """Two rules may see one event on one connection, and that is no consequence."""
    return bool(effect.brief) and not any(number in cause.connection_ids for number in effect.connection_ids)
