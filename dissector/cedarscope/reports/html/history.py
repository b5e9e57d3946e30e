"""Ads' histories as differences, and a census of what the collector holds."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from cedarscope.findings.finding import Finding
from cedarscope.pool.ad_samples import AdSamples
from cedarscope.pool.ads import AdChange, AdState, Entry
from cedarscope.pool.pool import Pool
from cedarscope.records.frames import frame_in_file
from cedarscope.records.update import SLOT
from cedarscope.reports.ads import differences_of
from cedarscope.wire.classad import ad_from_items

MAX_HISTORIES = 16
MAX_PER_FINDING = 3
MAX_REVISIONS = 12
MAX_DIFFERENCES = 24
MAX_STATES = 12
# These come first, and stand out.
_DECISIVE = ("Offline", "Absent", "HibernationState", "HibernationLevel", "State", "Activity", "MyAddress")
_ORDERING = ("UpdateSequenceNumber", "DaemonStartTime")

Difference = tuple[str, str | None, str | None]


class Revision(NamedTuple):
    change: AdChange
    effect: str
    cited: bool
    decisive: list[Difference]
    others: list[Difference]
    omitted: int


class History(NamedTuple):
    entry: Entry
    kind: str
    state: str  # at the end of the capture
    revisions: list[Revision]


def histories_in(finding: Finding, samples: AdSamples) -> list[History]:
    by_entry: dict[Entry, list[AdChange]] = {}
    for change in sorted(finding.ad_changes, key=lambda change: change.time):
        by_entry.setdefault(change.entry, []).append(samples.whole(change))
    return [_history(entry, changes, finding.frames) for entry, changes in list(by_entry.items())[:MAX_PER_FINDING]]


def histories_of(samples: AdSamples) -> list[History]:
    kept = [*reversed(samples.eventful.items()), *samples.routine.items()]
    changed = [(entry, changes) for entry, changes in kept if changes[-1].before is not None or len(changes) > 1]
    return [_history(entry, changes, []) for entry, changes in changed[:MAX_HISTORIES]]


def census(pool: Pool) -> list[tuple[str, str, int]]:
    """How many ads of each kind and state the collector holds at the end, going by the updates that were read."""
    counts = Counter((_kind(entry), _state(entry) if entry.table == SLOT else "") for entry in pool.ads.held(pool.time))
    return [(kind, state, count) for (kind, state), count in counts.most_common(MAX_STATES)]


def _history(entry: Entry, changes: Iterable[AdChange], frames: list[int]) -> History:
    revisions = [_revision(change, frames) for change in list(changes)[-MAX_REVISIONS:]]
    return History(entry, _kind(entry), _state(entry), revisions)


def _revision(change: AdChange, frames: list[int]) -> Revision:
    cited = change.cause is not None and frame_in_file(change.cause.frame) in frames
    if change.after is None:
        return Revision(change, f"{change.kind}: the ad is removed", cited, [], [], 0)
    is_whole = all(state is None or state.ad is not None for state in (change.before, change.after))
    if not is_whole:
        change = AdChange(
            change.kind, change.time, change.entry, change.cause, _in_brief(change.before), _in_brief(change.after)
        )
    differences = differences_of(change)
    leading = {name: (name, before, after) for name, before, after in differences if name in _DECISIVE + _ORDERING}
    decisive = [leading[name] for name in _DECISIVE + _ORDERING if name in leading]
    if change.before is None:
        effect = f"first seen, with {len(differences):,} attributes" if is_whole else "first seen"
        return Revision(change, effect, cited, decisive, [], 0)
    others = [difference for difference in differences if difference[0] not in leading]
    return Revision(change, _effect(change), cited, decisive, others[:MAX_DIFFERENCES], len(others[MAX_DIFFERENCES:]))


def _in_brief(state: AdState | None) -> AdState | None:
    """With the few values that the pool knows of every ad in the place of the whole."""
    if state is None:
        return None
    update = state.update
    texts = {"State": update.state, "Activity": update.activity, "MyAddress": update.origin.sinful}
    items = [(name, f'"{text}"') for name, text in texts.items() if text]
    numbers = [("UpdateSequenceNumber", update.sequence), ("DaemonStartTime", update.origin.started)]
    items += [(name, str(number)) for name, number in numbers if number > 0]
    return AdState(update, state.sender, state.offline, ad_from_items(items))


def _effect(change: AdChange) -> str:
    if change.is_offline() != change.was_offline():
        return "the ad becomes Offline" if change.is_offline() else "the Offline ad is overwritten"
    return change.kind


def _kind(entry: Entry) -> str:
    return "slot" if entry.table == SLOT else entry.table.lower().replace("_", " ").replace("submittor", "submitter")


def _state(entry: Entry) -> str:
    if not entry.present:
        return "removed"
    return "Offline" if entry.offline else "/".join(filter(None, (entry.update.state, entry.update.activity)))
