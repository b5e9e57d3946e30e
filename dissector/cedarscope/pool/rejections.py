"""The updates that a collector receives and does not keep.

It sends no refusal. It hangs up on a TCP connection that it would otherwise keep, and leaves the ad out of its replies.
"""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.pool.ads import AdTable, Collector, Entry
from cedarscope.pool.advertisers import Introduced
from cedarscope.pool.bus import MAX_TRACKED, Bus
from cedarscope.pool.directory import Directory
from cedarscope.pool.listings import TableListed
from cedarscope.pool.party import Party
from cedarscope.protocol.commands import CLIENT, SERVER, DialogueKind
from cedarscope.protocol.connection import PAYLOAD
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionClosed
from cedarscope.records.update import SLOT, Update

_AT_ONCE: Final = 1.0  # seconds from an update to a hang-up that answers it
_FRESH: Final = 120.0  # seconds after an update, in which its ad cannot have expired
_APART: Final = 1800.0  # seconds; hang-ups with longer between them do not add up
_MAX_NAMES: Final = 8


class Rejection:
    """What one collector did with one machine's updates. It is published whenever it changes."""

    hang_ups: int = 0
    rounds: int = 0  # of updates, in which those came
    nameless: int = 0  # ads with no name to file them under
    lacks_slots: bool = False  # a reply that listed every slot had none of its startd's
    is_refuted: bool = False  # the collector lists ads after which it hung up

    def __init__(self, party: Party, collector: Collector, connection: ConnectionRecord, time: float) -> None:
        self.party = party
        self.collector = collector
        self.connection = connection  # the latest
        self.first = time
        self.last = time
        self.daemons: list[str] = []
        self.unlisted: list[Update] = []  # the first few ads that a reply lacked, though they had just been sent


class Rejections:
    def __init__(self, bus: Bus, directory: Directory, ads: AdTable) -> None:
        self.all: Bounded[tuple[Collector, str], Rejection] = bus.table()  # by the sending machine's name
        self._bus = bus
        self._directory = directory
        self._ads = ads
        self._hung_up: Bounded[int, float] = Bounded(MAX_TRACKED)  # by connection; only the latest matter
        bus.subscribe(Introduced, self._introduced)
        bus.subscribe(ConnectionClosed, self._closed)
        bus.subscribe(TableListed, self._listed)

    def _rejection(self, party: Party, collector: Collector, connection: ConnectionRecord, time: float) -> Rejection:
        rejection = self.all.get((collector, party.name()))
        if rejection is None or time - rejection.last > _APART:
            rejection = self.all.put((collector, party.name()), Rejection(party, collector, connection, time))
        if party.daemon and party.daemon not in rejection.daemons and len(rejection.daemons) < _MAX_NAMES:
            rejection.daemons.append(party.daemon)
        rejection.connection = connection
        return rejection

    def _introduced(self, introduced: Introduced) -> None:
        update, advertiser = introduced.update, introduced.advertiser
        if not update.key:
            rejection = self._rejection(advertiser.party, advertiser.collector, update.connection, update.time)
            rejection.nameless, rejection.last = rejection.nameless + 1, update.time
            self._bus.publish(rejection)

    def _closed(self, event: ConnectionClosed) -> None:
        connection = event.connection
        if connection.tcp.closed_by != SERVER or not _hung_up_on_an_update(connection):
            return
        party, time = self._directory.party(connection, CLIENT), connection.tcp.closed_at
        self._hung_up.put(connection.id, time)
        if party.daemon == "tool":  # it signs off, and then the collector closes in any case
            return
        rejection = self._rejection(party, self._ads.collector_of(connection), connection, time)
        rejection.rounds += not rejection.hang_ups or abs(time - rejection.last) > 2 * _AT_ONCE
        rejection.hang_ups, rejection.last = rejection.hang_ups + 1, max(rejection.last, time)
        self._bus.publish(rejection)

    def _listed(self, listed: TableListed) -> None:
        for entry in listed.missing:
            if entry.is_heard and listed.listing.time - entry.update.time < _FRESH:
                entry.misses += 1
                self._missed(entry)
        if self._hung_up.items:
            for entry in listed.listed:
                self._kept(entry)
        if self.all.items and SLOT in listed.listing.whole_tables:
            self._note_slotless(listed)

    def _note_slotless(self, listed: TableListed) -> None:
        """After a hang-up on a startd's first ad, those of its slots may never be sent."""
        machines = {entry.sender.name() for entry in listed.listed if entry.table == SLOT}
        for (collector, machine), rejection in self.all.items.items():
            is_recent = rejection.first < listed.listing.asked < rejection.last + _FRESH
            is_startds = collector is listed.collector and "startd" in rejection.daemons and rejection.rounds > 1
            if is_recent and is_startds and machine not in machines and not rejection.lacks_slots:
                rejection.lacks_slots = True
                self._bus.publish(rejection)

    def _missed(self, entry: Entry) -> None:
        update = entry.update
        # A datagram can be lost in the collector's host, and an invalidation in the capture, but hardly twice running.
        # A hang-up is known only once the sender has noticed it, so that of an earlier update counts too.
        known = self.all.get((entry.collector, entry.sender.name()))
        was_hung_up_on = known is not None and known.hang_ups > 0 and update.time - known.last < _APART
        if entry.misses < 2 and not was_hung_up_on and self._hung_up.get(update.connection.id) is None:
            return
        entry.is_rejected = True
        rejection = self._rejection(entry.sender, entry.collector, update.connection, update.time)
        rejection.last, rejection.is_refuted = max(rejection.last, update.time), False
        if len(rejection.unlisted) < _MAX_NAMES and all(other.name != update.name for other in rejection.unlisted):
            rejection.unlisted.append(update._replace(ad=None))
        self._bus.publish(rejection)

    def _kept(self, entry: Entry) -> None:
        """A collector that is short of file descriptors also hangs up, but it keeps the ad."""
        if not entry.is_heard or self._hung_up.get(entry.update.connection.id) is None:
            return
        rejection = self.all.get((entry.collector, entry.sender.name()))
        if rejection is None or rejection.unlisted or rejection.nameless or rejection.is_refuted:
            return
        # An ad that was last taken before the hang-ups began is only waiting to expire.
        if entry.listed_heard >= entry.update.time - 2 * _AT_ONCE and entry.listed_heard >= rejection.first - _AT_ONCE:
            rejection.is_refuted = True
            self._bus.publish(rejection)


def _hung_up_on_an_update(connection: ConnectionRecord) -> bool:
    if connection.stage != PAYLOAD or connection.dialogue() != DialogueKind.UPDATES or not connection.request_at:
        return False
    if not connection.has_start() or not connection.command_name().startswith("UPDATE"):
        return False
    # The sender may write once more before it notices, so the hang-up follows either its first update or its last.
    closed = connection.tcp.closed_at
    return any(0 <= closed - sent < _AT_ONCE for sent in (connection.request_at, connection.end(CLIENT).last_data))
