"""Plays the hosts' events to one observer, in the order and with the ticks that one merged capture would give."""

import heapq
from collections.abc import Iterator, Sequence
from operator import itemgetter

from cedarscope.fleet.states import Packed, Replica, unpack
from cedarscope.fleet.tape import NO_CONNECTION, Host, Kind, Record, play
from cedarscope.fleet.views import DROPPED, OUTLIVED
from cedarscope.protocol.events import Event, Observer, Tick, TransferEvent, Waiting
from cedarscope.streams.reassembler import TICK


class _Player:
    def __init__(self, host: Host, chosen: bytearray) -> None:
        self.host = host
        self._chosen = chosen
        self._replicas: dict[int, Replica] = {}
        self._waits: dict[int, Packed] = {}

    def records(self, tape: bytes) -> Iterator[tuple[float, "_Player", Record]]:
        for record in play(tape):
            if record[2] == NO_CONNECTION or self._chosen[record[2]] != DROPPED:
                yield record[0], self, record

    def ending(self) -> Iterator[tuple[float, "_Player", Record]]:
        """One capture closes what is still open in the order in which it was opened."""
        for _, _, record in self.records(self.host.ending):
            replica = self._replicas.get(record[2])
            flow = replica and replica.connection.flow
            yield (flow.started if flow else 0.0), self, record

    def take(self, record: Record) -> Event | None:
        _, kind, number, changes, packed = record
        if number == NO_CONNECTION:
            if kind == Kind.SECOND:
                self._waits = {}
            return None if packed is None else unpack(packed)
        replica = self._replicas.get(number) or self._replicas.setdefault(number, Replica(changes))
        replica.update(changes)
        if kind == Kind.EVENT:
            self._waits.pop(number, None)
            return replica.unpack(packed)
        if kind == Kind.WAIT:
            self._waits[number] = packed
        elif kind == Kind.LAST_STATE:
            self._waits.pop(number, None)
            del self._replicas[number]
        return None

    def waits(self, time: float) -> Iterator[Waiting]:
        for number, packed in self._waits.items():
            if time > self.host.stopped and self._chosen[number] == OUTLIVED:
                continue
            event = self._replicas[number].unpack(packed)
            assert isinstance(event, Waiting)
            if time - event.since >= TICK:
                event.time = time
                yield event


def replay(hosts: Sequence[Host], chosen: Sequence[bytearray], observer: Observer) -> None:
    players = [_Player(host, views) for host, views in zip(hosts, chosen, strict=True)]
    second = -1.0
    for time, player, record in heapq.merge(*(each.records(each.host.events) for each in players), key=itemgetter(0)):
        if record[1] != Kind.TICK:
            if (event := player.take(record)) is not None:
                observer.event(event)
        elif time // TICK > second:
            second = time // TICK
            for wait in sorted((wait for each in players for wait in each.waits(time)), key=_started):
                observer.event(wait)
            observer.event(Tick(time, 0))
    end = max(host.stopped for host in hosts)
    for _, player, record in heapq.merge(*(each.ending() for each in players), key=itemgetter(0)):
        if (event := player.take(record)) is not None:
            observer.event(_at_the_end(event, player.host.stopped, end))
    observer.finish(end)


def _started(event: Waiting) -> float:
    assert event.connection.flow is not None
    return event.connection.flow.started


def _at_the_end(event: Event, stopped: float, end: float) -> Event:
    """What a host's capture ended with is timed at the end of them all."""
    if event.time >= stopped:
        event.time = end
        if isinstance(event, TransferEvent):
            event.transfer.ended = end
    return event
