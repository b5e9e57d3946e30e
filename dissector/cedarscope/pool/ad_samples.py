"""The histories of a few ads, kept on request. Only these and the latest ads are whole, however large the pool."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.pool.ads import MERGED, AdChange, AdState, Entry
from cedarscope.pool.bus import Bus
from cedarscope.pool.whole_ads import merged
from cedarscope.protocol.commands import UPDATE
from cedarscope.records.message import MessageRecord
from cedarscope.records.update import Update
from cedarscope.wire.classad import Ad

MAX_ADS: Final = 50  # of each kind: routine and eventful
MAX_CHANGES: Final = 8  # of each ad
MAX_WHOLE: Final = 1000  # of each kind: the latest, and those that findings cite
_MAX_SIZE: Final = 100_000  # bytes of an update whose ad is kept

_Key = tuple[int, str, str, int]


class AdSamples:
    """The pool must have been asked for messages, and for the ads' states."""

    def __init__(self, bus: Bus) -> None:
        self.eventful: dict[Entry, list[AdChange]] = {}  # the latest to be removed or to change state
        self.routine: dict[Entry, list[AdChange]] = {}  # the first to be seen
        self._latest: Bounded[_Key, Ad] = Bounded(MAX_WHOLE)
        self._pinned: Bounded[_Key, Ad] = Bounded(MAX_WHOLE)
        self._arriving: Ad | None = None  # that of the message whose `Update` comes next
        self._arriving_frame = 0
        bus.subscribe(MessageRecord, self._message)
        bus.subscribe(AdChange, self._ad_changed)

    def pin(self, change: AdChange) -> None:
        """Keeps its ads for `whole`, if they are still there."""
        updates = [state.update for state in (change.before, change.after) if state is not None]
        for update in [*updates, change.cause] if isinstance(change.cause, Update) else updates:
            if (ad := self._latest.get(_key(update))) is not None:
                self._pinned.put(_key(update), ad)

    def whole(self, change: AdChange, earlier: Ad | None = None) -> AdChange:
        """The same change, with those of its ads that were kept. `earlier` is the ad before it, if that is known."""
        before, after, cause = change.before, change.after, change.cause
        if before is not None and earlier is None:
            earlier = self._ad(before.update)
        later = self._ad(cause) if isinstance(cause, Update) else None
        if change.kind == MERGED:
            later = None if earlier is None or later is None else merged(earlier, later)
        return AdChange(change.kind, change.time, change.entry, cause, _with(before, earlier), _with(after, later))

    def _ad(self, update: Update) -> Ad | None:
        ad = self._latest.get(_key(update))
        return self._pinned.get(_key(update)) if ad is None else ad

    def _message(self, message: MessageRecord) -> None:
        if message.layout.topic == UPDATE:
            self._arriving = message.ad("ad") if message.size <= _MAX_SIZE else None
            self._arriving_frame = message.frame

    def _ad_changed(self, change: AdChange) -> None:
        entry, cause = change.entry, change.cause
        if isinstance(cause, Update) and self._arriving is not None and cause.frame == self._arriving_frame:
            self._latest.put(_key(cause), self._arriving)
            if change.is_offline():  # a finding may cite it long after
                self.pin(change)
        changes = self.eventful.get(entry) or self.routine.get(entry)
        if _is_eventful(change):
            self.eventful.pop(entry, None)
            self.routine.pop(entry, None)
            changes = self.eventful[entry] = changes or []
            if len(self.eventful) > MAX_ADS:
                del self.eventful[next(iter(self.eventful))]
        elif changes is None and len(self.routine) < MAX_ADS:
            changes = self.routine[entry] = []
        if changes is not None:
            last = changes[-1].after if changes else None
            changes.append(self.whole(change, None if last is None else last.ad))
            if len(changes) > MAX_CHANGES:
                changes.pop(0)


def _key(update: Update) -> _Key:
    return update.frame, update.table, update.key, update.sequence


def _with(state: AdState | None, ad: Ad | None) -> AdState | None:
    return None if state is None else AdState(state.update, state.sender, state.offline, ad)


def _is_eventful(change: AdChange) -> bool:
    before, after = change.before, change.after
    if after is None or change.is_offline() != change.was_offline():
        return True
    return before is not None and after.update.state != before.update.state
