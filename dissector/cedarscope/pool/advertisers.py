"""The daemons that send updates, each as one collector hears it: who it is, when it was heard, and its rhythm."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.pool.ads import AdTable, Collector
from cedarscope.pool.bus import Bus
from cedarscope.pool.directory import Directory
from cedarscope.pool.party import Party
from cedarscope.protocol.commands import CLIENT
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionClosed, Second
from cedarscope.records.frozen import Frozen
from cedarscope.records.update import Invalidation, Origin, SealedUpdate, Update

USUAL_INTERVAL: Final = 300.0  # seconds; assumed until a daemon has shown its own
SHORTEST_TIMER: Final = 2.5  # seconds; a shorter rhythm is that of rate limits
SMALLEST_UPDATE: Final = 1500  # bytes, sealed; an invalidation is smaller
_ONE_ROUND: Final = 0.5  # seconds; closer updates are one round
_PUNCTUAL: Final = 0.03
_TIMER_ROUNDS: Final = 3
_SAME_TIMER: Final = 0.1  # the share by which a pause may outlast a timer
_REMEMBERED: Final = 86_400.0  # seconds after a daemon was last heard
_SWEEP_INTERVAL: Final = 3600.0


class Advertiser:
    interval: float = 0.0  # the longest pause so far: changes of state only ever shorten the timer's
    timer: float = 0.0  # the longest pause that it has kept several times running, as only a timer does
    leaving: bool = False  # its last message was an invalidation
    frame: int = 0  # of that message
    _pause: float = 0.0  # the latest
    _streak: int = 0  # pauses of just that length in a row

    def __init__(self, party: Party, collector: Collector, connection: ConnectionRecord, time: float) -> None:
        self.party = party
        self.collector = collector
        self.connection = connection  # the latest that it used
        self.origin: Origin | None = None  # of its latest readable ad
        self.first_heard = time
        self.heard = time

    def keeps_timer(self) -> bool:
        """Whether it has kept its longest pause several times running."""
        return self.timer > 0 and self.interval <= self.timer * (1 + _SAME_TIMER)

    def hear(self, time: float, frame: int, leaving: bool) -> None:
        pause = time - self.heard
        if pause > _ONE_ROUND:
            self._streak = self._streak + 1 if abs(pause - self._pause) <= pause * _PUNCTUAL else 1
            if self._streak >= _TIMER_ROUNDS and pause > SHORTEST_TIMER:
                self.timer = max(self.timer, pause)
            self._pause, self.interval = pause, max(self.interval, pause)
        self.heard, self.frame, self.leaving = time, frame, leaving


class Introduced(Frozen):
    """An ad says anew which daemon made it, as the first on each connection does. `advertiser` has not yet heard it."""

    def __init__(self, update: Update, advertiser: Advertiser) -> None:
        self.update = update
        self.advertiser = advertiser


class Advertisers:
    """Also passes each readable update on to the ad table, since it knows the sender and the collector."""

    def __init__(self, bus: Bus, directory: Directory, ads: AdTable) -> None:
        self.all: Bounded[tuple[Collector, str], Advertiser] = bus.table("daemons", "daemons")
        self._swept = 0.0
        self._bus = bus
        self._directory = directory
        self._ads = ads
        self._on: dict[int, Advertiser] = {}  # by open TCP connection
        bus.subscribe(Update, self._update)
        bus.subscribe(Invalidation, self._invalidation)
        bus.subscribe(SealedUpdate, self._sealed)
        bus.subscribe(ConnectionClosed, self._closed)
        bus.subscribe(Second, self._forget_old)

    def on(self, connection: ConnectionRecord) -> Advertiser | None:
        """Whose updates an open TCP connection carries."""
        return self._on.get(connection.id)

    def interval_of(self, daemon: str) -> float:
        """How seldom the pool's daemons of one kind update, going by those that have shown their timers."""
        alike = [each for each in self.all.items.values() if each.party.daemon == daemon]
        if not any(each.keeps_timer() for each in alike):
            return USUAL_INTERVAL
        return max([max(each.timer, min(each.interval, USUAL_INTERVAL)) for each in alike])

    def _update(self, update: Update) -> None:
        advertiser = self._on.get(update.connection.id)
        if advertiser is None or advertiser.origin is not update.origin:
            sender = self._directory.learn_sender(update)
            is_own = not update.origin.forwarded and sender.daemon != "tool"
            advertiser = advertiser or self._meet(update.connection, sender, update.origin.sinful * is_own, update.time)
            advertiser.party, advertiser.origin = sender, update.origin
            self._ads.learn_version(advertiser.collector, update)
            self._bus.publish(Introduced(update, advertiser))
        advertiser.connection = update.connection
        advertiser.hear(update.time, update.frame, False)
        self._ads.update(update, advertiser.collector, advertiser.party)

    def _invalidation(self, query: Invalidation) -> None:
        self._heard(query.connection, query.sinful, query.time).hear(query.time, query.frame, True)

    def _sealed(self, update: SealedUpdate) -> None:
        self._heard(update.connection, "", update.time).hear(update.time, update.frame, update.size < SMALLEST_UPDATE)

    def _heard(self, connection: ConnectionRecord, sinful: str, time: float) -> Advertiser:
        advertiser = self._on.get(connection.id)
        if advertiser is None:
            advertiser = self._meet(connection, self._directory.party(connection, CLIENT), sinful, time)
        advertiser.connection = connection
        return advertiser

    def _meet(self, connection: ConnectionRecord, party: Party, stated: str, time: float) -> Advertiser:
        collector = self._ads.collector_of(connection)
        key = (collector, self._identity(connection, party, stated))
        advertiser = self.all.get(key)
        if advertiser is None:
            advertiser = self.all.put(key, Advertiser(party, collector, connection, time))
        if not connection.is_udp:
            self._on[connection.id] = advertiser
        return advertiser

    def _identity(self, connection: ConnectionRecord, party: Party, stated: str) -> str:
        """What tells a daemon from the others at its address, on whichever connection."""
        sinful = self._directory.sinful(connection.client_sinful or stated)
        if connection.is_udp and party.daemon:  # its invalidations need not repeat its address
            return f"{party.address} {party.name() if self._directory.is_shared(party.address) else ''} {party.daemon}"
        if sinful.host:
            return f"{party.address} {sinful.host} {sinful.port} {sinful.sock} {party.daemon}"
        return f"{party.address} {connection.process.hex()}" if connection.is_udp else str(connection.id)

    def _closed(self, event: ConnectionClosed) -> None:
        advertiser = self._on.pop(event.connection.id, None)
        if advertiser is not None and advertiser.connection.id == event.connection.id:
            advertiser.connection = event.connection

    def _forget_old(self, second: Second) -> None:
        if second.time - self._swept >= _SWEEP_INTERVAL:
            self._swept = second.time
            for key in [key for key, known in self.all.items.items() if second.time - known.heard > _REMEMBERED]:
                self.all.pop(key)
