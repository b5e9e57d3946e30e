"""The connections being followed: finding them, their timers, and the bounds on their number and memory."""

from collections import OrderedDict, deque
from itertools import islice
from typing import Final

from cedarscope.streams.connection import TcpConnection
from cedarscope.streams.flow import NOBODY
from cedarscope.streams.listener import MISSED_BYTES, Listener

# Seconds of silence after which a connection is closed.
IDLE_TIMEOUT: Final = 7500.0  # HTCondor sends keep-alives after 360 s, and Linux's default is 7,200 s
HALF_CLOSED_TIMEOUT: Final = 900.0
UNANSWERED_TIMEOUT: Final = 150.0  # Linux waits at most 120 s between retries
LINGER: Final = 150.0  # how long stragglers of a closed connection are recognised
REVIEW_INTERVAL: Final = 30.0

MAX_OPEN: Final = 200_000
MAX_LINGERING: Final = 20_000
MAX_HELD: Final = 16 << 20  # per connection; Linux's default receive buffer stops at 6 MiB
MAX_HELD_IN_ALL: Final = 64 << 20
EVICTION_SAMPLE: Final = 8
CACHE_SLOTS: Final = 4096


def _key(one: int, other: int) -> tuple[int, int]:
    return (one, other) if one < other else (other, one)


def _slot(one: int, other: int) -> int:
    mixed = one ^ other
    return (mixed ^ mixed >> 16) & CACHE_SLOTS - 1


def _expiry(connection: TcpConnection) -> float:
    flow = connection.flow
    if flow.closed_by != NOBODY:
        return flow.last_packet + HALF_CLOSED_TIMEOUT
    if connection.caller.end.packets == flow.syns and connection.callee.end.packets <= 1 and not flow.accepted:
        return flow.last_packet + (UNANSWERED_TIMEOUT if flow.syns else IDLE_TIMEOUT)
    return flow.last_packet + IDLE_TIMEOUT


def _describe(connection: TcpConnection) -> str:
    caller, callee = connection.flow.ends
    return f"the connection from {caller.address} port {caller.port} to {callee.address} port {callee.port}"


class ConnectionTable:
    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._by_ends: dict[tuple[int, int], TcpConnection] = {}  # open and lingering
        self._cache: list[TcpConnection | None] = [None] * CACHE_SLOTS  # spares most packets a tuple's hash
        # Each of these queues has one fixed delay, so it is in order of deadlines and a tick looks only at its head.
        self._open: OrderedDict[int, TcpConnection] = OrderedDict()  # by flow number
        self._lingering: deque[TcpConnection] = deque()
        self._in_grace: deque[tuple[float, TcpConnection]] = deque()
        self._holding: dict[int, int] = {}  # held bytes by flow number
        self._held_bytes = 0

    def find(self, one: int, other: int) -> TcpConnection | None:
        slot = _slot(one, other)
        found = self._cache[slot]
        if found is None or not (
            (found.caller_key == one and found.callee_key == other)
            or (found.caller_key == other and found.callee_key == one)
        ):
            found = self._cache[slot] = self._by_ends.get(_key(one, other))
        return found

    def add(self, connection: TcpConnection, time: float, frame: int) -> None:
        if len(self._open) >= MAX_OPEN:
            self._evict(time, frame)
        connection.review_at = time + REVIEW_INTERVAL
        self._open[connection.flow.number] = connection
        self._by_ends[_key(connection.caller_key, connection.callee_key)] = connection
        self._cache[_slot(connection.caller_key, connection.callee_key)] = connection

    def settle(self, connection: TcpConnection, time: float, frame: int) -> None:
        """Follows up a segment that was more than the next bytes in order."""
        missed = connection.missed()
        connection.settle(time, frame)
        if connection.missed() > missed:
            self._listener.lapse(MISSED_BYTES, connection.settled_at, time)
        if connection.delivery.held_bytes > MAX_HELD:
            self._relieve(connection, MAX_HELD // 2, time, frame)
        self._account(connection, time)
        while self._held_bytes > MAX_HELD_IN_ALL:
            oldest = self._open[next(iter(self._holding))]
            self._relieve(oldest, 0, time, frame)
            self._account(oldest, time)

    def close(self, connection: TcpConnection, time: float, frame: int) -> None:
        if not connection.closed:
            connection.close(time, frame)
            self._account(connection, time)

    def close_all(self, time: float, frame: int) -> None:
        for connection in list(self._open.values()):
            self.close(connection, time, frame)

    def next_grace_end(self) -> float:
        """0.0 if no connection is waiting."""
        return self._in_grace[0][0] if self._in_grace else 0.0

    def end_next_grace(self, time: float) -> None:
        connection = self._in_grace.popleft()[1]
        if not connection.closed:
            connection.end_grace()
            self.settle(connection, time, connection.flow.last_frame)

    def age(self, time: float, frame: int) -> None:
        due = []
        for connection in self._open.values():
            if connection.review_at > time:
                break
            due.append(connection)
        for connection in due:
            if connection.closed:
                continue
            if _expiry(connection) <= time:
                self.close(connection, time, frame)
            else:
                self._requeue(connection, time)
                if connection.unsettled:
                    self.settle(connection, time, connection.flow.last_frame)
        while self._lingering and self._lingering[0].review_at <= time:
            self._forget_oldest()

    def _requeue(self, connection: TcpConnection, time: float) -> None:
        connection.review_at = time + REVIEW_INTERVAL
        self._open.move_to_end(connection.flow.number)

    def _account(self, connection: TcpConnection, time: float) -> None:
        """Brings the queues up to date with a connection that was open until now."""
        number = connection.flow.number
        held = connection.delivery.held_bytes
        self._held_bytes += held - self._holding.get(number, 0)
        if held:
            self._holding[number] = held
        else:
            self._holding.pop(number, 0)
        if connection.closed:
            del self._open[number]
            connection.review_at = time + LINGER
            self._lingering.append(connection)
            if len(self._lingering) > MAX_LINGERING:
                self._forget_oldest()
        elif connection.begin_grace(time):
            self._in_grace.append((connection.grace_ends, connection))

    def _forget_oldest(self) -> None:
        connection = self._lingering.popleft()
        key = _key(connection.caller_key, connection.callee_key)
        if self._by_ends.get(key) is connection:
            del self._by_ends[key]
            self._cache[_slot(connection.caller_key, connection.callee_key)] = None

    def _relieve(self, connection: TcpConnection, goal: int, time: float, frame: int) -> None:
        """Gives up the acknowledged holes early, which loses nothing likely to come, and then the others."""
        for direction in (connection.caller, connection.callee):
            direction.stale = max(direction.stale, direction.end.acked)
        connection.delivery.drain(time, frame)
        if connection.delivery.held_bytes > goal:
            detail = f"stopped waiting for missing bytes of {_describe(connection)}"
            self._listener.limit("reorder-buffer", detail, time, frame)
            connection.delivery.abandon(time, frame)
        connection.settle(time, frame)

    def _evict(self, time: float, frame: int) -> None:
        """Of a few connections, closes the one nearest its timeout, so that a SYN flood spares the working ones."""
        sample = list(islice(self._open.values(), EVICTION_SAMPLE))
        for connection in sample:
            self._requeue(connection, time)
        victim = min(sample, key=_expiry)
        detail = f"over {MAX_OPEN:,} connections are open; stopped following {_describe(victim)}"
        self._listener.limit("open-connections", detail, time, frame)
        self.close(victim, time, frame)
