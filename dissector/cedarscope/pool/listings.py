"""Corrects each collector's table by its replies to queries, which also show ads from before the capture."""

from typing import Final

from cedarscope.pool.ads import UNLISTED, AdTable, Collector, Entry
from cedarscope.pool.bus import Bus
from cedarscope.pool.directory import Directory
from cedarscope.pool.party import Party
from cedarscope.pool.whole_ads import merged
from cedarscope.protocol.commands import SERVER
from cedarscope.records.frozen import Frozen
from cedarscope.records.listing import Listed, Listing
from cedarscope.records.update import SLOT, STARTD_DAEMON, Update
from cedarscope.wire.classad import ad_from_lines

# Seconds for which a message may wait in a busy collector's socket, while a later query is answered.
_BACKLOG: Final = 3.0
_SCAN_COST: Final = 0.001  # seconds of packet time between comparisons of one table with a reply, for each entry


class TableListed(Frozen):
    """A reply has been taken into the table."""

    def __init__(self, listing: Listing, collector: Collector, listed: list[Entry], missing: list[Entry]) -> None:
        self.listing = listing
        self.collector = collector
        self.listed = listed
        self.missing = missing  # present until then, though the reply would have had them


class Listings:
    def __init__(self, bus: Bus, directory: Directory, ads: AdTable) -> None:
        self._bus = bus
        self._directory = directory
        self._ads = ads
        bus.subscribe(Listing, self._listing)

    def _listing(self, listing: Listing) -> None:
        if self._directory.daemon(listing.connection, SERVER) != "collector":  # a daemon that was asked directly
            return
        collector = self._ads.collector_of(listing.connection)
        # A reply need not give the address by which an old collector tells ads of one name apart.
        by_name = collector.entries
        if collector.keys_by_address and listing.ads:
            by_name = {(table, key, ""): entry for (table, key, _), entry in collector.entries.items()}
        found = [self._take(ad, by_name.get((ad.table, ad.name, "")), listing, collector) for ad in listing.ads]
        missing: list[Entry] = []
        due = listing.time - len(collector.entries) * _SCAN_COST
        if any(collector.listed_whole.get(table, 0.0) < due for table in listing.whole_tables):
            missing = _missing(listing, collector)
            collector.listed_whole.update(dict.fromkeys(listing.whole_tables, listing.time))
        for entry in missing:
            self._ads.remove(UNLISTED, entry, None, listing.time)
        self._bus.publish(TableListed(listing, collector, [entry for entry in found if entry is not None], missing))

    def _take(self, ad: Listed, entry: Entry | None, listing: Listing, collector: Collector) -> Entry | None:
        if entry is None:
            if (entry := self._ads.add(_as_update(ad, listing), collector, self._maker(ad))) is None:
                return None
            entry.is_heard = False
        elif not (entry.present or ad.is_absent or entry.misses) and listing.asked - entry.since < _BACKLOG:
            return None  # the invalidation may not have been read yet
        if not entry.present:
            entry.present, entry.since = True, listing.time
        entry.listed_at, entry.misses, entry.is_rejected = listing.time, 0, False
        entry.listed_heard = ad.heard or entry.listed_heard
        if ad.capacity is not None:
            entry.capacity, entry.is_idle = ad.capacity, ad.is_idle
        elif ad.state == "Claimed":
            entry.is_idle = False
        if not entry.is_heard:
            self._replace(entry, ad, listing)
        if not entry.is_heard or listing.asked - entry.update.time >= _BACKLOG:
            entry.absent = ad.is_absent or (entry.absent and listing.is_projected)
            entry.offline = ad.is_offline or (entry.offline and listing.is_projected)
        return entry

    def _replace(self, entry: Entry, ad: Listed, listing: Listing) -> None:
        """A projection adds to what fuller replies have shown."""
        if ad.ad is not None:  # merging also copies it out of the reply, which can then be freed
            entry.ad = merged(entry.ad if entry.ad is not None and listing.is_projected else ad_from_lines([]), ad.ad)
        old, new = entry.update, _as_update(ad, listing)
        if listing.is_projected:
            new = new._replace(
                time=new.time if ad.heard else old.time,
                sequence=old.sequence if new.sequence < 0 else new.sequence,
                origin=new.origin if new.origin.started or not old.origin.sinful else old.origin,
                state=new.state or old.state,
                activity=new.activity or old.activity,
            )
        if new.origin.sinful and new.origin.sinful != old.origin.sinful:
            entry.sender = self._maker(ad)
        entry.update = new

    def _maker(self, ad: Listed) -> Party:
        return self._directory.maker(ad.origin, ad.name, daemon_of_table(ad.table))


def daemon_of_table(table: str) -> str:
    return "startd" if table in (SLOT, STARTD_DAEMON) else table.lower()


def _missing(listing: Listing, collector: Collector) -> list[Entry]:
    """A query leaves out absent ads unless it asks for them."""
    names = {(ad.table, ad.name) for ad in listing.ads}
    return [
        entry
        for entry in collector.entries.values()
        if entry.present
        and entry.table in listing.whole_tables
        and (entry.table, entry.name) not in names
        and not entry.absent
        and listing.asked - entry.since >= _BACKLOG
    ]


def _as_update(ad: Listed, listing: Listing) -> Update:
    return Update(
        time=min(float(ad.heard), listing.time) if ad.heard else listing.time,
        frame=listing.frame,
        connection=listing.connection,
        type=listing.type,
        size=0,
        table=ad.table,
        name=ad.name,
        key=ad.name,
        sequence=ad.sequence,
        origin=ad.origin,
        written=0,
        offline=False,
        state=ad.state,
        activity=ad.activity,
        hibernation="",
        ad=None,
    )
