"""Readable updates that are not simply the next of their ad: after a gap, late, or from another run of a daemon."""

from cedarscope.capture.bounded import Bounded
from cedarscope.pool.ads import UPDATED, AdChange, Entry, is_same_run
from cedarscope.pool.bus import Bus
from cedarscope.records.frozen import Frozen
from cedarscope.records.update import Origin, Update


class SkippedUpdates(Frozen):
    """`update` came after number `highest`, and those between have not."""

    def __init__(self, change: AdChange, previous: Update, update: Update, highest: int) -> None:
        self.change = change
        self.previous = previous
        self.update = update
        self.highest = highest


class LateUpdate(Frozen):
    """`update` came after the newer number `highest`."""

    def __init__(self, change: AdChange, previous: Update, update: Update, highest: int) -> None:
        self.change = change
        self.previous = previous
        self.update = update
        self.highest = highest


class AdReplaced(Frozen):
    """`update` is from another daemon than `previous`, or from another run of it."""

    def __init__(self, change: AdChange, previous: Update, update: Update) -> None:
        self.change = change
        self.previous = previous
        self.update = update


class Sequences:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._highest: Bounded[Entry, int] = bus.table()  # where a late update has hidden it
        bus.subscribe(AdChange, self._changed)

    def _changed(self, change: AdChange) -> None:
        before, after = change.before, change.after
        if before is None or after is None or change.kind != UPDATED:
            return
        previous, update = before.update, after.update
        hidden = self._highest.pop(change.entry) if self._highest.items else None
        if previous.origin is update.origin and update.sequence == previous.sequence + 1 and hidden is None:
            return
        if _is_other_run(previous.origin, update.origin):
            self._bus.publish(AdReplaced(change, previous, update))
            return
        # A forwarding collector leaves out updates on purpose, and its copies run behind the originals.
        if update.origin.forwarded or previous.origin.forwarded:
            return
        if update.sequence < 0 or previous.sequence < 0 or not is_same_run(previous, update):
            return
        highest = max(hidden or -1, previous.sequence)
        if update.sequence > highest + 1:
            self._bus.publish(SkippedUpdates(change, previous, update, highest))
        elif update.sequence < highest and (previous.sequence < highest or _was_written_first(update, previous)):
            self._highest.put(change.entry, highest)
            self._bus.publish(LateUpdate(change, previous, update, highest))


def _is_other_run(one: Origin, other: Origin) -> bool:
    if not one.started or not other.started:  # the update that announces hibernation does not say
        one, other = one._replace(started=0), other._replace(started=0)
    return run_of(one) != run_of(other)


def run_of(origin: Origin) -> str:
    """What tells one run of one daemon from any other."""
    return f"{origin.started} {origin.sinful.partition('?')[0][:100]}"


def _was_written_first(update: Update, previous: Update) -> bool:
    """A lower number that was written later is a dynamic slot's name being used again."""
    if previous.written or not update.written:
        return update.written <= previous.written
    # A new slot's numbers start at 1, unless the capture missed its first updates.
    is_new_slot = update.sequence <= 1 or update.connection.missed() > 0
    return (update.connection.id != previous.connection.id or not is_new_slot) and update.written <= previous.time
