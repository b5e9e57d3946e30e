"""Keeps what the pool itself forgets of one machine: how its ads came and went, and the jobs that it ran."""

from collections import Counter, deque
from typing import NamedTuple

from cedarscope.capture.bounded import Bounded
from cedarscope.pool.ads import AdChange, Entry
from cedarscope.pool.directory import Directory
from cedarscope.pool.party import Party
from cedarscope.pool.pool import Pool, PoolObserver
from cedarscope.pool.run_table import RunSettled
from cedarscope.protocol.commands import CLIENT
from cedarscope.records.capacity import is_dynamic
from cedarscope.records.update import WITH_STATE, Invalidation
from cedarscope.why.answer import MAX_EVENTS
from cedarscope.why.subject import MachineSubject, is_called

_MAX_MACHINES = 1000  # that one address or short name fits


class AdEvent(NamedTuple):
    time: float
    table: str
    name: str
    kind: str  # an `AdChange`'s, or "offline" or "awake"
    remover: Party | None  # who sent the invalidation


class MachineWatch(PoolObserver):
    def __init__(self, subject: MachineSubject) -> None:
        self.subject = subject
        self.ad_events: Bounded[Party, deque[AdEvent]] = Bounded(_MAX_MACHINES)  # by the machine, with no daemon
        self.runs: Bounded[Party, Counter[str]] = Bounded(_MAX_MACHINES)  # their outcomes

    def attach(self, pool: Pool) -> None:
        self._directory = pool.directory
        pool.ask_for(WITH_STATE)
        pool.bus.subscribe(AdChange, self._ad_changed)
        pool.bus.subscribe(RunSettled, self._run_settled)

    def fits(self, party: Party) -> bool:
        """A party with no name fits a name only if no other machine speaks from its address."""
        host, machine = self.subject.host, self._directory.named(party).machine
        if not self.subject.is_address:
            return is_called(machine, host)
        known = self._directory.addresses.get(host)  # behind a NAT, a machine's own address is not where it speaks from
        return party.address == host or (known is not None and machine in known.owners)

    def fits_ad(self, entry: Entry) -> bool:
        """An ad's name need not be its machine's."""
        return is_called(entry.name.rpartition("@")[2], self.subject.host) or self.fits(maker(entry, self._directory))

    def _ad_changed(self, change: AdChange) -> None:
        before, after, entry = change.before, change.after, change.entry
        if before is not None and after is not None and before.offline == after.offline:
            return
        if not self.fits_ad(entry) or (is_dynamic(entry.name) and not self.subject.slot):
            return
        kind, remover = "offline" if change.is_offline() else change.kind, None
        if after is not None and change.was_offline():
            kind = "awake"
        if isinstance(change.cause, Invalidation):
            remover = self._directory.party(change.cause.connection, CLIENT)
        machine = maker(entry, self._directory).as_daemon("")
        events = self.ad_events.get(machine) or self.ad_events.put(machine, deque(maxlen=5 * MAX_EVENTS))
        events.append(AdEvent(change.time, entry.table, entry.name, kind, remover))

    def _run_settled(self, settled: RunSettled) -> None:
        run, machine = settled.run, settled.run.claim.startd.as_daemon("")
        if run.id and run.merged_into is None and not run.is_data_slot and self.fits(machine):
            (self.runs.get(machine) or self.runs.put(machine, Counter()))[run.outcome()] += 1


def maker(entry: Entry, directory: Directory) -> Party:
    """The machine that an ad is of, which is not its sender if a tool or another collector sent it."""
    is_its_own = not entry.update.origin.forwarded and entry.sender.daemon != "tool"
    return entry.sender if is_its_own else directory.maker(entry.update.origin, entry.name)
