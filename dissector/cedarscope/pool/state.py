"""The pool as the capture shows it. Takes in each event, then passes it on with what it changed."""

from collections.abc import Sequence
from typing import Final

from mypy_extensions import mypyc_attr

from cedarscope.pool.activation import Activation
from cedarscope.pool.ads import MAX_ADS, AdChange, AdTable
from cedarscope.pool.claims import MAX_CLAIMS
from cedarscope.pool.directory import Directory
from cedarscope.pool.jobs import Jobs
from cedarscope.pool.traffic import MAX_ROWS, Traffic
from cedarscope.protocol.commands import INVALIDATE, UPDATE
from cedarscope.protocol.events import Ended, Event, LimitReached, Message, Observer, Opened, Tick, TransferEvent

_SWEEP_INTERVAL: Final = 60.0


@mypyc_attr(allow_interpreted_subclasses=True)
class PoolObserver(Observer):
    """Receives each event once the pool has taken it in, and then what it changed."""

    def ad_changed(self, change: AdChange) -> None:
        pass

    def activation_began(self, activation: Activation) -> None:
        """Also called, when it is forgotten, for a claim that was never activated."""

    def activation_ended(self, activation: Activation) -> None:
        """Its syscall connection is over. A reconnect may bring it back, and the claim's release is still to come."""


class Pool(Observer):
    def __init__(self, observers: Sequence[PoolObserver] = ()) -> None:
        self.observers = list(observers)
        # What the current event changed, which observers hear of after the event itself.
        self._changes: list[AdChange] = []
        self._ended: list[Activation] = []
        self.ads = AdTable()
        self.jobs = Jobs(self._activation_began, self._ended.append)
        self.directory = Directory()
        self.traffic = Traffic()
        self.time = 0.0
        self.limits: dict[str, LimitReached] = {}  # the first of each name
        self._swept = 0.0

    def event(self, event: Event) -> None:
        self.time = max(self.time, event.time)
        event.tell(self)
        for observer in self.observers:
            observer.event(event)
        while self._changes:
            change = self._changes.pop(0)
            for observer in self.observers:
                observer.ad_changed(change)
        while self._ended:
            activation = self._ended.pop()
            for observer in self.observers:
                observer.activation_ended(activation)
        if isinstance(event, TransferEvent) and event.over:
            self.jobs.forget(event.transfer)

    def message(self, message: Message) -> None:
        self.traffic.message(message)
        topic = message.layout.topic
        if topic != UPDATE and topic != INVALIDATE:
            self.jobs.message(message)
        elif (ad := message.ad("ad")) is None:
            return
        elif topic == INVALIDATE:
            self._changes += self.ads.invalidate(message, ad)
        elif (change := self.ads.update(message, ad)) is not None:
            self._changes.append(change)
            if change.previous is None:
                self.directory.learn_sinful(ad.string("MyAddress"), message.src)
                self.directory.learn_name(message.src, ad.string("Machine"))

    def opened(self, event: Opened) -> None:
        self.directory.learn_connection(event.connection)
        self.traffic.opened(event.connection)

    def ended(self, event: Ended) -> None:
        if event.connection.offer is not None:  # it never opened
            self.directory.learn_connection(event.connection)
        self.traffic.ended(event.connection)
        self.jobs.ended(event)

    def transfer(self, event: TransferEvent) -> None:
        self.traffic.transfers += event.over
        self.jobs.transfer(event)

    def limit(self, event: LimitReached) -> None:
        self.limits.setdefault(event.name, event)

    def tick(self, event: Tick) -> None:
        if event.time - self._swept >= _SWEEP_INTERVAL:
            self._swept = event.time
            self._changes += self.ads.expire(event.time)
            self.jobs.claims.expire(event.time)

    def finish(self, time: float) -> None:
        self.jobs.claims.drop_all()
        if self.ads.overflowed:
            self.event(LimitReached("ads", f"names beyond the first {MAX_ADS:,} were not kept", time, 0))
        if self.jobs.claims.overflowed:
            self.event(LimitReached("claims", f"only the latest {MAX_CLAIMS:,} claims were followed", time, 0))
        if max(len(self.traffic.daemons), len(self.traffic.parties), len(self.traffic.commands)) == MAX_ROWS:
            self.event(LimitReached("daemons", f"only the first {MAX_ROWS:,} daemons were counted", time, 0))
        for observer in self.observers:
            observer.finish(time)

    def _activation_began(self, activation: Activation) -> None:
        for observer in self.observers:
            observer.activation_began(activation)
