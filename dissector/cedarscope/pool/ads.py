"""Each collector's table of ads, replayed from updates and invalidations by the collector's own rules.

`pool.listings` corrects it by what the collector says in reply to queries.
"""

import re
from typing import Final, NamedTuple

from cedarscope.capture.bounded import Bounded
from cedarscope.pool.bus import Bus
from cedarscope.pool.directory import Directory
from cedarscope.pool.party import Party
from cedarscope.pool.whole_ads import merged, overlaid
from cedarscope.protocol.commands import CLIENT
from cedarscope.records.capacity import Capacity, is_dynamic
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import LimitReached, Second
from cedarscope.records.listing import MY_TYPES
from cedarscope.records.update import SLOT, Invalidation, Update
from cedarscope.wire.classad import Ad

LIFETIME: Final = 900  # seconds: the default CLASSAD_LIFETIME
MAX_ADS: Final = 1_000_000

# What a change did.
UPDATED: Final = "updated"
MERGED: Final = "merged"
INVALIDATED: Final = "invalidated"
EXPIRED: Final = "expired"
UNLISTED: Final = "unlisted"  # a reply that would have had it did not
FORGOTTEN: Final = "forgotten"  # the collector restarted

_SWEEP_INTERVAL: Final = 60.0
# Before 10.8, a collector told the ads of these tables apart by their daemon's IP address as well as by name.
_KEYED_BY_ADDRESS: Final = (SLOT, "SCHEDD", "SUBMITTOR", "LICENSE")
_FIRST_KEYED_BY_NAME: Final = (10, 8)
_VERSION: Final = re.compile(r"(\d{1,4})\.(\d{1,4})")


class Counters:
    """The collector keeps these for each sender of a name, and they outlive the ad."""

    total: int = 0
    sequenced: int = 0
    lost: int = 0


class Collector:
    """One collector, of which several may share an address and even a port."""

    def __init__(self, party: Party) -> None:
        self.party = party
        self.entries: dict[tuple[str, str, str], Entry] = {}  # by table, key and, on an old collector, address
        self.version = ""  # as it states it
        self.newest_sender = (0, 0)  # its own version is seldom older
        self.keys_by_address = False
        self.listed_whole: dict[str, float] = {}  # by table: when a reply last listed all of it


class Entry:
    """One name in one collector's table."""

    present: bool = False
    since: float = 0.0  # when it last came to be present, or was removed
    offline: bool = False  # made so by the collector, on an update with an ack
    is_heard: bool = True  # or else only query replies show it, and `update` is made from the latest of those
    capacity: Capacity | None = None
    # What the collector's replies say.
    listed_at: float = 0.0  # the time of the latest that had it
    listed_heard: int = 0  # its LastHeardFrom there
    absent: bool = False
    is_idle: bool = False
    misses: int = 0  # updates in a row after which it was not listed
    is_rejected: bool = False  # the collector drops its updates, so it is not really in the table

    def __init__(self, collector: Collector, update: Update, sender: Party) -> None:
        self.collector = collector
        self.table = update.table
        self.name = update.name
        self.update = update  # the latest
        self.sender = sender  # of that update
        self.ad = update.ad  # with any merges; None unless a reader asked for whole ads
        self.counters = Counters()
        self.other_counters: dict[str, Counters] | None = None

    def is_stale(self, time: float) -> bool:
        if self.offline or self.update.offline or self.absent:
            return False
        return time - max(self.update.time, self.listed_at) > (self.update.origin.lifetime or LIFETIME)

    def is_held(self, time: float) -> bool:
        return self.present and not self.is_rejected and not self.is_stale(time)

    def stored(self) -> Ad:
        """The ad as the collector would return it."""
        assert self.ad is not None
        counters = self.counters
        added = {"Absent": "true"} if self.absent else {}
        if not self.is_heard:  # the collector's own counters came with it, and a projection may have left out its type
            return overlaid(self.ad, added | {"MyType": f'"{MY_TYPES[self.table]}"'}, False)
        counts = {"UpdatesTotal": counters.total, "UpdatesSequenced": counters.sequenced, "UpdatesLost": counters.lost}
        if not self.update.origin.forwarded:
            counts["LastHeardFrom"] = int(self.update.time)
        return overlaid(self.ad, added | {name: str(count) for name, count in counts.items()}, self.offline)


class AdState:
    """An entry at one moment. This and `AdChange` come with every update, and a NamedTuple is slow to make."""

    def __init__(self, update: Update, sender: Party, offline: bool, ad: Ad | None) -> None:
        self.update = update
        self.sender = sender
        self.offline = offline
        self.ad = ad


class AdChange:
    """What one message, or the passing of time, did to an entry."""

    def __init__(
        self,
        kind: str,
        time: float,
        entry: Entry,
        cause: Update | Invalidation | None,
        before: AdState | None,
        after: AdState | None,
    ) -> None:
        self.kind = kind
        self.time = time
        self.entry = entry
        self.cause = cause
        self.before = before  # None if it was not in the table
        self.after = after  # None if it was removed

    def was_offline(self) -> bool:
        return self.before is not None and self.before.offline

    def is_offline(self) -> bool:
        return self.after is not None and self.after.offline


class Removal(NamedTuple):
    """What last took an ad out of a collector's table. It is kept after the entry has gone."""

    kind: str  # INVALIDATED, EXPIRED, UNLISTED or FORGOTTEN
    time: float
    frame: int  # of the invalidation, or 0
    name: str
    sender: Party  # of the ad
    remover: Party | None  # who sent the invalidation
    collector: Party


class AdTable:
    def __init__(self, bus: Bus, directory: Directory) -> None:
        self._bus = bus
        self._directory = directory
        self._collectors: Bounded[tuple[str, int, str], Collector] = bus.table("ads", "collectors")
        self.removals: Bounded[tuple[str, str], Removal] = bus.table()  # by table and key; none is of a dynamic slot
        self._size = 0
        self._is_full = False
        self._swept = 0.0
        bus.subscribe(Invalidation, self._invalidate)
        bus.subscribe(Second, self._expire)

    def entries(self, time: float) -> list[Entry]:
        """As `held`, in the order of a listing."""
        return sorted(self.held(time), key=listing_order)

    def held(self, time: float) -> list[Entry]:
        """What the collectors hold at `time`. A name that several hold is given once, as last heard."""
        latest: dict[tuple[str, str, str], Entry] = {}
        for collector in self.collectors():
            for key, entry in collector.entries.items():
                if entry.is_held(time) and _freshness(entry) >= _freshness(latest.get(key, entry)):
                    latest[key] = entry
        return list(latest.values())

    def present(self) -> list[Entry]:
        """A far cheaper `held`: in no order, once for each collector, and with stale ads until they are swept."""
        entries = [entry for collector in self.collectors() for entry in collector.entries.values()]
        return [entry for entry in entries if entry.present and not entry.is_rejected]

    def collectors(self) -> list[Collector]:
        return list(self._collectors.items.values())

    def collector_of(self, connection: ConnectionRecord) -> Collector:
        sock = connection.shared_port_id or self._directory.sinful(connection.server_sinful).sock or "collector"
        key = (connection.server, connection.server_port, sock)
        collector = self._collectors.get(key)
        if collector is None:
            collector = self._collectors.put(key, Collector(self._directory.at(connection.server, "collector")))
        elif not collector.party.machine:
            collector.party = self._directory.at(connection.server, "collector")
        collector.version = connection.server_version or collector.version
        return collector

    def learn_version(self, collector: Collector, update: Update) -> None:
        collector.newest_sender = max(collector.newest_sender, _release(update.origin.version))
        release = _release(collector.version) if collector.version else collector.newest_sender
        collector.keys_by_address = (0, 0) < release < _FIRST_KEYED_BY_NAME

    def update(self, update: Update, collector: Collector, sender: Party) -> None:
        key = self._key(update, collector)
        entry = collector.entries.get(key)
        if update.type == "MERGE_STARTD_AD":
            if entry is not None and entry.present:
                self._merge(entry, update)
            return
        if entry is None:
            if key[2] and collector.entries.pop((key[0], key[1], ""), None) is not None:  # listed with no address
                self._size -= 1
            if (entry := self.add(update, collector, sender)) is None:
                return
        if not entry.is_heard or entry.absent or not entry.present:
            entry.present, entry.is_heard, entry.absent, entry.since = False, True, False, update.time
        if update.capacity is not None:
            entry.capacity = update.capacity
        before = _state(entry)
        _count(entry, update, sender)
        entry.update, entry.sender, entry.ad, entry.present = update, sender, update.ad, True
        entry.offline = update.type == "UPDATE_STARTD_AD_WITH_ACK" and not update.offline
        self._bus.publish(AdChange(UPDATED, update.time, entry, update, before, _state(entry)))

    def add(self, update: Update, collector: Collector, sender: Party) -> Entry | None:
        """Makes an entry that is not yet present, if the ad has a name and there is room."""
        if not update.key or not self._has_room():
            return None
        entry = collector.entries[self._key(update, collector)] = Entry(collector, update, sender)
        return entry

    def forget(self, collector: Collector, time: float) -> None:
        """For a collector that stopped at this time. Only offline and absent ads are kept on its disk."""
        for entry in collector.entries.values():
            if max(entry.update.time, entry.listed_at) <= time and not (entry.offline or entry.absent):
                entry.misses = 0
                self.remove(FORGOTTEN, entry, None, time)

    def _key(self, update: Update, collector: Collector) -> tuple[str, str, str]:
        return (update.table, update.key, self._address_in_key(collector, update.table, update.origin.sinful))

    def _address_in_key(self, collector: Collector, table: str, sinful: str) -> str:
        return self._directory.sinful(sinful).host if collector.keys_by_address and table in _KEYED_BY_ADDRESS else ""

    def _has_room(self) -> bool:
        if self._size < MAX_ADS:
            self._size += 1
            return True
        if not self._is_full:
            self._is_full = True
            self._bus.publish(
                LimitReached(self._bus.time, 0, "ads", f"names beyond the first {MAX_ADS:,} were not kept")
            )
        return False

    def _merge(self, entry: Entry, update: Update) -> None:
        before = _state(entry)
        if entry.ad is not None and update.ad is not None:
            entry.ad = merged(entry.ad, update.ad)
        self._bus.publish(AdChange(MERGED, update.time, entry, update, before, _state(entry)))

    def _invalidate(self, query: Invalidation) -> None:
        collector = self.collector_of(query.connection)
        address = self._address_in_key(collector, query.table, query.sinful)
        if query.key and (address or not collector.keys_by_address or query.table not in _KEYED_BY_ADDRESS):
            named = collector.entries.get((query.table, query.key, address))
            hit = [] if named is None else [named]
        else:
            hit = [entry for entry in collector.entries.values() if entry.table == query.table and _meets(entry, query)]
        for entry in hit:
            entry.misses = 0
            self.remove(INVALIDATED, entry, query, query.time)

    def _expire(self, second: Second) -> None:
        if second.time - self._swept < _SWEEP_INTERVAL:
            return
        self._swept = second.time
        for collector in self._collectors.items.values():
            for key, entry in [item for item in collector.entries.items() if _is_old(item[1], second.time)]:
                if entry.is_stale(second.time):
                    self.remove(EXPIRED, entry, None, second.time)
                if not entry.present:
                    del collector.entries[key]
                    self._size -= 1

    def remove(self, kind: str, entry: Entry, cause: Invalidation | None, time: float) -> None:
        if not entry.present:
            return
        before = _state(entry)
        entry.present, entry.offline, entry.absent, entry.since = False, False, False, time
        if not is_dynamic(entry.name):
            frame, remover = 0, None
            if cause is not None:
                frame, remover = cause.frame, self._directory.party(cause.connection, CLIENT)
            removal = Removal(kind, time, frame, entry.name, entry.sender, remover, entry.collector.party)
            self.removals.put((entry.table, entry.update.key), removal)
        self._bus.publish(AdChange(kind, time, entry, cause, before, None))


def _state(entry: Entry) -> AdState | None:
    return AdState(entry.update, entry.sender, entry.offline, entry.ad) if entry.present else None


def _is_old(entry: Entry, time: float) -> bool:
    return time - max(entry.update.time, entry.listed_at) > LIFETIME


def is_same_run(one: Update, other: Update) -> bool:
    """Whether two ads came from one run of a daemon."""
    return one.origin.started == other.origin.started != 0


def _count(entry: Entry, update: Update, sender: Party) -> None:
    if sender.address != entry.sender.address:
        others = entry.other_counters = entry.other_counters or {}
        others[entry.sender.address] = entry.counters
        entry.counters = others.pop(sender.address, Counters())
    counters, expected = entry.counters, entry.update.sequence + 1 if entry.present else 0
    counters.total += 1
    if update.sequence >= 0 and expected:
        counters.sequenced += 1
        if update.sequence != expected and is_same_run(update, entry.update):
            counters.lost += max(update.sequence - expected, 1)  # an old or repeated number counts as one


def _meets(entry: Entry, query: Invalidation) -> bool:
    """No expression but equalities is evaluated, so any other removes nothing."""
    if query.key:
        return entry.update.key == query.key
    if query.equalities is None:
        return False
    origin = entry.update.origin
    known = {"name": entry.name, "machine": origin.machine, "myaddress": origin.sinful}
    known |= dict.fromkeys(("startdipaddr", "scheddipaddr"), origin.sinful)
    values = [known.get(name) or ("" if entry.ad is None else entry.ad.string(name)) for name, _ in query.equalities]
    return [value.lower() for value in values] == [value for _, value in query.equalities]


def _release(version: str) -> tuple[int, int]:
    match = _VERSION.match(version)
    return (int(match[1]), int(match[2])) if match else (0, 0)


def _freshness(entry: Entry) -> tuple[bool, float]:
    return entry.is_heard, entry.update.time


def listing_order(entry: Entry) -> tuple[str, list[str]]:
    return entry.table, _natural(entry.name)


def _natural(name: str) -> list[str]:
    """Sorts by host, and slot2 before slot10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(9), part) for part in reversed(name.split("@"))]
