"""Picks one view of each connection and UDP message, though both of its hosts saw it."""

import heapq
from collections import deque
from collections.abc import Iterator, Sequence

from cedarscope.capture.facts import CaptureFacts
from cedarscope.fleet.tape import Host, View, play
from cedarscope.protocol.coverage import Coverage
from cedarscope.streams.copies import OTHER_VIEW_WINDOW

_UNMARKED, _ANY_MARK = -1, -2
_MAX_CANDIDATES = 16
_SAME_END = 1.0  # seconds

# What becomes of a view.
DROPPED, USED = 0, 1
OUTLIVED = 2  # used, but another host saw the connection go on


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


def choose(hosts: Sequence[Host], coverage: Coverage, facts: CaptureFacts) -> list[bytearray]:
    """For each host, what becomes of each of its views. Counts the bytes of those used, and the others' packets."""
    chosen = [bytearray([USED]) * host.connections for host in hosts]
    recent = _Recent()
    for _, host, view in heapq.merge(*(_views(index, host) for index, host in enumerate(hosts))):
        _count(coverage, view, 1)
        seen = recent.find(host, view)
        if seen is None:
            recent.add(host, view)
            continue
        seen.hosts.add(host)
        seen.stop = max(seen.stop, view.stop)
        # Between equals the busier host wins, so that a daemon's dealings with all its peers are timed by one clock.
        if (view.quality, hosts[host].connections, -host) > (
            seen.view.quality,
            hosts[seen.host].connections,
            -seen.host,
        ):
            (seen.host, seen.view), (host, view) = (host, view), (seen.host, seen.view)
        chosen[host][view.number] = DROPPED
        chosen[seen.host][seen.view.number] = OUTLIVED if seen.stop - seen.view.stop > _SAME_END else USED
        _count(coverage, view, -1)
        facts.duplicates += view.packets
    return chosen


def _views(index: int, host: Host) -> Iterator[tuple[float, int, View]]:
    return ((values[0], index, View._make(values)) for values in play(host.views))


def _count(coverage: Coverage, view: View, sign: int) -> None:
    decoded, encrypted, unknown, missed = view.coverage
    coverage.decoded += sign * decoded
    coverage.encrypted += sign * encrypted
    coverage.unknown += sign * unknown
    coverage.missed += sign * missed
