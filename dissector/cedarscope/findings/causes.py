"""Ties each occurrence to the one that explains it, by the rules' declarations and in whichever order they come."""

from collections.abc import Iterable
from itertools import combinations
from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.kind import CONNECTION, MACHINES, RUN, Cause, Kind
from cedarscope.findings.occurrence import Occurrence

MAX_KEYS: Final = 400_000
_MAX_CANDIDATES: Final = 10_000  # under one key
_TOGETHER: Final = 2.0  # seconds by which a cause may show after its effect has ended
_STALE_IN_A_ROW: Final = 50  # candidates that are too old, after which the earlier ones are not looked at

_Key = tuple[str, str, str]  # a finding's name, what must be in common, and its value


class Causes:
    def __init__(self, kinds: Iterable[Kind]) -> None:
        self._causes: dict[str, list[tuple[str, Cause]]] = {}  # by the effect's name, with the cause's
        self._effects: dict[str, list[tuple[str, Cause]]] = {}  # the other way round
        for kind in kinds:
            for cause in kind.explained_by:
                for name in cause.names.split():
                    self._causes.setdefault(kind.name, []).append((name, cause))
                    self._effects.setdefault(name, []).append((kind.name, cause))
        self._as_cause: Bounded[_Key, list[Occurrence]] = Bounded(MAX_KEYS)
        self._as_effect: Bounded[_Key, list[Occurrence]] = Bounded(MAX_KEYS)

    def add(self, occurrence: Occurrence) -> None:
        for same in {cause.same for _, cause in self._effects.get(occurrence.name, [])}:
            _file(self._as_cause, occurrence, same, _values(occurrence, same, True))
        for same in {cause.same for _, cause in self._causes.get(occurrence.name, [])}:
            _file(self._as_effect, occurrence, same, _values(occurrence, same, False))

    def explain(self, effect: Occurrence) -> None:
        """Gives it the first cause that fits, in the order of its declarations."""
        for name, declared in self._causes.get(effect.name, []):
            for value in _values(effect, declared.same, False):
                for cause in _recent(self._as_cause.get((name, declared.same, value)), declared, effect.since):
                    if _explains(cause, effect, declared):
                        _tie(cause, effect)
                        return

    def absorb(self, cause: Occurrence) -> list[Occurrence]:
        """Finds the standing occurrences that it explains, and returns them."""
        absorbed = []
        for name, declared in self._effects.get(cause.name, []):
            for value in _values(cause, declared.same, True):
                for effect in _recent(self._as_effect.get((name, declared.same, value)), declared, cause.first):
                    if effect.stands() and _explains(cause, effect, declared):
                        _tie(cause, effect)
                        absorbed.append(effect)
        return absorbed

    def release(self, cause: Occurrence) -> list[Occurrence]:
        """For a withdrawn cause: looks for other causes of its consequences, and returns those."""
        released, cause.consequences = cause.consequences, []
        for effect in released:
            effect.cause = None
            self.explain(effect)
        return released


def _file(index: Bounded[_Key, list[Occurrence]], occurrence: Occurrence, same: str, values: list[str]) -> None:
    for value in values:
        key = (occurrence.name, same, value)
        filed = index.get(key) or index.put(key, [])
        filed.append(occurrence)
        if len(filed) > _MAX_CANDIDATES:
            del filed[: _MAX_CANDIDATES // 2]


def _values(occurrence: Occurrence, same: str, as_cause: bool) -> list[str]:
    """A machine is filed under its name and its address, since the other occurrence may know only one of them."""
    parties = occurrence.parties
    if same == CONNECTION:
        return [str(number) for number in occurrence.connection_ids]
    if same == RUN:
        return [str(occurrence.run)] if occurrence.run else []
    if same == MACHINES:
        pairs = combinations(parties if as_cause else parties[:2], 2)
        named = [words for a, b in pairs for words in ((a.address, b.address), (a.name(), b.name()))]
        return list(dict.fromkeys([" ".join(sorted(words)) for words in named]))
    concerned = parties[:1] if as_cause else parties
    return list(dict.fromkeys([word for party in concerned for word in (party.address, party.name())]))


def _recent(filed: list[Occurrence] | None, declared: Cause, since: float) -> list[Occurrence]:
    """Latest first. They are filed in about the order of their times, so the search can stop early."""
    found, stale = [], 0
    for occurrence in reversed(filed or []):
        if declared.same in (CONNECTION, RUN) or occurrence.last >= since - declared.within - _TOGETHER:
            found.append(occurrence)
            stale = 0
        elif (stale := stale + 1) > _STALE_IN_A_ROW:
            break
    return found


def _explains(cause: Occurrence, effect: Occurrence, declared: Cause) -> bool:
    if cause.is_withdrawn or _follows_from(cause, effect):
        return False
    if declared.same not in (CONNECTION, RUN):
        if cause.last < effect.since - declared.within or cause.first > effect.last + _TOGETHER:
            return False
        some, among = (effect.parties[:2], cause.parties)
        if declared.same != MACHINES:
            some, among = cause.parties[:1], effect.parties
        if not all(any(party.shares_machine(other) for other in among) for party in some):
            return False
    return declared.when is None or declared.when(cause, effect)


def _follows_from(occurrence: Occurrence, origin: Occurrence) -> bool:
    """Whether it is the origin or among its consequences, so that the reverse would make a circle."""
    link: Occurrence | None = occurrence
    while link is not None and link is not origin:
        link = link.cause
    return link is not None


def _tie(cause: Occurrence, effect: Occurrence) -> None:
    effect.cause = cause
    cause.consequences.append(effect)
