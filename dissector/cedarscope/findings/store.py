"""The findings so far. Rules report occurrences here, which are folded, explained, withdrawn and kept in bounds."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import Final

from cedarscope.findings.causes import Causes
from cedarscope.findings.finding import Finding, rank
from cedarscope.findings.kind import Kind
from cedarscope.findings.mute import Mute
from cedarscope.findings.occurrence import SEVERITIES, Occurrence
from cedarscope.pool.party import Party
from cedarscope.pool.pool import Pool
from cedarscope.pool.sight import Hole
from cedarscope.records.events import LimitReached

MAX_FINDINGS: Final = 1000  # of one name; the oldest makes room
MAX_OCCURRENCES: Final = 200_000  # in all; further ones are only counted
MAX_ALIKE: Final = 100  # occurrences of one finding with the same parties and job; further ones are only counted
_WITH_EXHIBITS: Final = 100  # the first occurrences of a finding keep their connections, transfers and ad changes
_MAX_DOUBTABLE: Final = 100_000  # the latest occurrences that a hole can still withdraw


class _Group:
    """The occurrences of one finding, including those that no longer stand."""

    def __init__(self, number: int, shared: set[str]) -> None:
        self.number = number
        self.shared = shared  # the parties that all its occurrences fold on
        self.occurrences: list[Occurrence] = []
        self.alike: dict[tuple[tuple[Party, ...], str | None], list[Occurrence]] = {}
        self.uncounted = 0
        self.last = 0.0
        self.is_stale = True  # it has changed since `finding` was made
        self.finding: Finding | None = None


class FindingStore:
    """Publishes each occurrence on the pool's bus when it is reported, and whenever it changes.

    A muted occurrence is kept like any other and only never shown, so that its consequences stay muted with it.
    """

    def __init__(self, pool: Pool, kinds: Iterable[Kind], fold_seconds: float, mutes: Sequence[Mute]) -> None:
        self._pool = pool
        self._kinds = {kind.name: kind for kind in kinds}
        self._fold_seconds = fold_seconds
        self._mutes = mutes
        self._causes = Causes(self._kinds.values())
        self._groups: dict[int, _Group] = {}  # by number
        self._by_name: dict[str, deque[_Group]] = {name: deque() for name in self._kinds}
        self._open: dict[tuple[str, str, str], _Group] = {}  # the latest, by name, variant and a party that it shares
        self._doubtable: deque[Occurrence] = deque(maxlen=_MAX_DOUBTABLE)
        self._numbered = 0
        self._kept = 0
        self._limits: set[str] = set()
        pool.bus.subscribe(Hole, self._hole)

    def findings(self) -> list[Finding]:
        """Those that stand, worst first."""
        return sorted(
            [finding for group in self._groups.values() if (finding := self._told(group)) is not None], key=rank
        )

    def finding(self, number: int) -> Finding | None:
        """By `Occurrence.finding_id`. None if none of its occurrences stands."""
        group = self._groups.get(number)
        return None if group is None else self._told(group)

    def muted(self) -> int:
        """How many more there are, which the settings leave out."""
        hidden = [group for group in self._groups.values() if self._told(group) is None]
        return sum([any(each.stands() for each in group.occurrences) for group in hidden])

    def _is_muted(self, occurrence: Occurrence) -> bool:
        if not self._mutes:
            return False
        parties = [self._pool.directory.named(party) for party in occurrence.parties]
        return any(mute.fits(occurrence, parties) for mute in self._mutes)

    def _told(self, group: _Group) -> Finding | None:
        if group.is_stale:
            shown = [each for each in group.occurrences if each.stands() and not self._is_muted(each)]
            group.finding, group.is_stale = Finding(shown, group.uncounted) if shown else None, False
        return group.finding

    def report(self, occurrence: Occurrence) -> Occurrence:
        if self._is_in_a_hole(occurrence):
            occurrence.is_withdrawn = True
            return occurrence
        group = self._group_for(occurrence)
        occurrence.finding_id = group.number
        self._causes.explain(occurrence)
        if self._keep(group, occurrence):
            self._causes.add(occurrence)
            if self._kinds[occurrence.name].tolerated_holes < 1:
                self._doubtable.append(occurrence)
        self.revise(occurrence)
        return occurrence

    def revise(self, occurrence: Occurrence) -> None:
        """Call after changing an occurrence that has been reported."""
        if occurrence.is_withdrawn:
            return
        kept = occurrence.counted_in or occurrence
        kept.last = max(kept.last, occurrence.last)
        for effect in self._causes.absorb(kept):
            self._changed(effect)
        self._changed(kept)

    def withdraw(self, occurrence: Occurrence) -> None:
        """Later evidence shows that it did not happen, or that the capture cannot tell."""
        if occurrence.is_withdrawn:
            return
        occurrence.is_withdrawn = True
        if occurrence.counted_in is not None:
            occurrence.counted_in.count -= 1
        for effect in self._causes.release(occurrence):
            self._changed(effect)
        self._changed(occurrence)

    def end(self, occurrence: Occurrence, time: float) -> None:
        """It did happen, and has been seen to be over."""
        occurrence.over = time
        self.revise(occurrence)

    def _changed(self, occurrence: Occurrence) -> None:
        link: Occurrence | None = occurrence
        while link is not None:  # a finding lists its consequences
            if (group := self._groups.get(link.finding_id)) is not None:
                group.is_stale, group.last = True, max(group.last, link.last)
            link = link.cause
        if not self._is_muted(occurrence):
            self._pool.bus.publish(occurrence)

    def _group_for(self, occurrence: Occurrence) -> _Group:
        name, variant = occurrence.name, occurrence.variant
        words = [word for party in occurrence.folds_on for word in self._fold_words(party)] or [""]
        for word in words:
            group = self._open.get((name, variant, word))
            if group is not None and word in group.shared and occurrence.first - group.last <= self._fold_seconds:
                group.shared.intersection_update(words)
                return group
        self._numbered += 1
        group = self._groups[self._numbered] = _Group(self._numbered, set(words))
        for word in words:
            self._open[name, variant, word] = group
        self._by_name[name].append(group)
        if len(self._by_name[name]) > MAX_FINDINGS:
            self._forget(self._by_name[name].popleft())
            self._limit("findings", f"only the latest {MAX_FINDINGS:,} findings of each name are kept")
        return group

    def _fold_words(self, party: Party) -> list[str]:
        """A machine's name may be learned between two occurrences, so its address counts too, unless it is shared."""
        if party.machine and self._pool.directory.is_shared(party.address):
            return [f"{party.machine} {party.daemon}"]
        return [f"{word} {party.daemon}" for word in (party.machine, party.address) if word]

    def _keep(self, group: _Group, occurrence: Occurrence) -> bool:
        key = (tuple(occurrence.parties), occurrence.job)
        alike = group.alike.get(key, [])
        if len(alike) >= MAX_ALIKE and _adds_nothing(occurrence, alike[-1]):
            occurrence.counted_in = alike[-1]
            alike[-1].count += 1
        elif self._kept >= MAX_OCCURRENCES and group.occurrences:
            group.uncounted += occurrence.stands()
            self._limit("occurrences", f"beyond {MAX_OCCURRENCES:,} occurrences, further ones are only counted")
        else:
            if len(group.occurrences) >= _WITH_EXHIBITS:
                occurrence.connections, occurrence.transfers, occurrence.ad_changes = [], [], []
            group.occurrences.append(occurrence)
            group.alike.setdefault(key, []).append(occurrence)
            self._kept += 1
            return True
        if occurrence.cause is not None:
            occurrence.cause.consequences.pop()
        return False

    def _forget(self, group: _Group) -> None:
        del self._groups[group.number]
        self._kept -= len(group.occurrences)
        group.shared.clear()
        if len(self._open) > 8 * len(self._groups):
            self._open = {key: known for key, known in self._open.items() if key[2] in known.shared}

    def _limit(self, name: str, detail: str) -> None:
        if name not in self._limits:
            self._limits.add(name)
            self._pool.bus.publish(LimitReached(self._pool.time, 0, name, detail))

    def _is_in_a_hole(self, occurrence: Occurrence) -> bool:
        tolerated, seconds = self._kinds[occurrence.name].tolerated_holes, occurrence.last - occurrence.since
        return tolerated < 1 and self._pool.sight.unwatched(occurrence.since, occurrence.last) > tolerated * seconds

    def _hole(self, hole: Hole) -> None:
        for occurrence in [each for each in self._doubtable if each.last > hole.start and each.since < hole.end]:
            if self._is_in_a_hole(occurrence):
                self.withdraw(occurrence)


def _adds_nothing(occurrence: Occurrence, other: Occurrence) -> bool:
    no_worse = SEVERITIES.index(occurrence.severity) >= SEVERITIES.index(other.severity)
    return no_worse and not other.is_withdrawn and other.stands() == occurrence.stands()
