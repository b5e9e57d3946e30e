"""Picks one view of each connection and UDP message, though both of its hosts saw it."""

import heapq
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cedarscope.capture.facts import CaptureFacts
from cedarscope.pipeline.fleet.packing import Packer, unpack
from cedarscope.protocol.connection import Connection
from cedarscope.protocol.coverage import Coverage
from cedarscope.protocol.events import Ended, LostFragments, Message, Observer, Tick
from cedarscope.protocol.layout import UNKNOWN
from cedarscope.streams.copies import OTHER_VIEW_WINDOW
from cedarscope.streams.flow import NOBODY

_UNMARKED, _ANY_MARK = -1, -2
_MAX_CANDIDATES = 16
_SAME_END = 1.0  # seconds


class View(NamedTuple):
    """What one host saw of a connection or UDP message."""

    start: float
    stop: float
    id: int  # as in its records
    route: tuple[object, ...]  # the same in every view of it
    mark: int  # tells it from others on that route; -1 if this view does not show it
    quality: tuple[int, ...]
    packets: int
    coverage: tuple[int, int, int, int]


class Choice(NamedTuple):
    dropped: set[int]  # the views that are not used
    outlived: set[int]  # those that are, though another host saw the connection go on


class ViewCounter(Observer):
    """In a worker: measures how well this host saw each connection."""

    def __init__(self) -> None:
        self.views: list[View] = []
        self._messages: dict[Connection, tuple[int, int]] = {}  # how many were readable, and how many in all
        self._ending: list[Connection] = []

    def packed(self) -> bytes:
        packer = Packer()
        for view in sorted(self.views):
            packer.add(tuple(view))
        return packer.close()

    def message(self, message: Message) -> None:
        readable, count = self._messages.get(message.connection, (0, 0))
        is_readable = not message.sealed and message.layout is not UNKNOWN
        self._messages[message.connection] = (readable + is_readable, count + 1)
        if message.connection.flow is None:
            self._add(message.connection, message.frame)

    def lost_fragments(self, event: LostFragments) -> None:
        self._add(event.connection, event.frame)

    def ended(self, event: Ended) -> None:
        self._ending.append(event.connection)

    def tick(self, event: Tick) -> None:
        self.finish(event.time)

    def finish(self, time: float) -> None:
        ending, self._ending = self._ending, []
        for connection in ending:
            if connection.flow is not None and connection.flow.over:
                self._add(connection, connection.flow.first_frame)
            else:
                self._ending.append(connection)

    def _add(self, connection: Connection, number: int) -> None:
        flow, coverage = connection.flow, connection.coverage
        counts = (coverage.decoded, coverage.encrypted, coverage.unknown, coverage.missed)
        quality = self._messages.pop(connection, (0, 0))
        ends = (connection.client, connection.client_port), (connection.server, connection.server_port)
        if flow is None:
            route, time = (*ends, connection.process, connection.message_number), connection.request_at
            self.views.append(View(time, time, number, route, connection.checksum, (*quality, sum(counts)), 1, counts))
            return
        # Of two hosts that read the same, the one that saw the trouble: a sender's retries, or a firewall's answer.
        sent, missed = sum(end.sent for end in flow.ends), sum(end.missed for end in flow.ends)
        retries = flow.syns + sum(end.retransmissions for end in flow.ends)
        endings = bool(flow.icmp) + (flow.reset_by != NOBODY) + (flow.closed_by != NOBODY)
        rank, packets = (*quality, sent - missed, sent, endings, retries), sum(end.packets for end in flow.ends)
        span = (flow.started, flow.last_packet)
        self.views.append(View(*span, number, tuple(sorted(ends)), flow.initial_sequence, rank, packets, counts))


class _Sightings:
    """The views of one connection, of which only the best is kept."""

    def __init__(self, host: int, view: View) -> None:
        self.hosts = {host}
        self.host = host
        self.view = view
        self.stop = view.stop

    def distance(self, view: View) -> float:
        return max(0.0, view.start - self.stop)


class _Recent:
    """The connections that a later view may yet belong to."""

    def __init__(self) -> None:
        self._by_route: dict[tuple[object, int], deque[_Sightings]] = {}
        self._swept = 0.0

    def add(self, host: int, view: View) -> None:
        sightings = _Sightings(host, view)
        for mark in (view.mark, _ANY_MARK):
            self._by_route.setdefault((view.route, mark), deque(maxlen=_MAX_CANDIDATES)).append(sightings)

    def find(self, host: int, view: View) -> _Sightings | None:
        earliest = view.start - OTHER_VIEW_WINDOW
        if earliest > self._swept:
            self._swept = view.start
            self._by_route = {key: on for key, on in self._by_route.items() if any(s.stop >= earliest for s in on)}
        for mark in (_ANY_MARK,) if view.mark == _UNMARKED else (view.mark, _UNMARKED):
            on_route = self._by_route.get((view.route, mark), ())
            if fitting := [seen for seen in on_route if host not in seen.hosts and seen.stop >= earliest]:
                return min(fitting, key=lambda seen: seen.distance(view))
        return None


def choose(views: Sequence[bytes], sizes: Sequence[int], coverage: Coverage, facts: CaptureFacts) -> Choice:
    """Takes each host's packed views and their number. Counts the bytes of those used, and the others' packets."""
    choice, recent = Choice(set(), set()), _Recent()
    for _, host, view in heapq.merge(*(_views(index, packed) for index, packed in enumerate(views))):
        _count(coverage, view, 1)
        seen = recent.find(host, view)
        if seen is None:
            recent.add(host, view)
            continue
        seen.hosts.add(host)
        seen.stop = max(seen.stop, view.stop)
        # Between equals the busier host wins, so that a daemon's dealings with all its peers are timed by one clock.
        if (view.quality, sizes[host], -host) > (seen.view.quality, sizes[seen.host], -seen.host):
            (seen.host, seen.view), view = (host, view), seen.view
        choice.dropped.add(view.id)
        choice.outlived.discard(view.id)
        if seen.stop - seen.view.stop > _SAME_END:
            choice.outlived.add(seen.view.id)
        _count(coverage, view, -1)
        facts.duplicates += view.packets
    return choice


def _views(index: int, packed: bytes) -> Iterator[tuple[float, int, View]]:
    return ((values[0], index, View._make(values)) for values in unpack(packed))


def _count(coverage: Coverage, view: View, sign: int) -> None:
    decoded, encrypted, unknown, missed = view.coverage
    coverage.decoded += sign * decoded
    coverage.encrypted += sign * encrypted
    coverage.unknown += sign * unknown
    coverage.missed += sign * missed
