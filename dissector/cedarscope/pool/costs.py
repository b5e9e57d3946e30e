"""What each conversation asked of a daemon, and what that cost. It is worked out only on request."""

from collections.abc import Callable
from typing import NamedTuple

from cedarscope.pool.pool import Pool
from cedarscope.pool.traffic import UNNAMED, daemon_seconds
from cedarscope.protocol.commands import CLIENT, COMMANDS, QUERY, SERVER, DialogueKind
from cedarscope.protocol.connection import PAYLOAD, UNSEEN
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionClosed, UdpMessage
from cedarscope.records.query import Query
from cedarscope.records.update import Invalidation, SealedUpdate, Update


class Cost:
    requests: int = 0
    bytes: int = 0  # both ways
    seconds: float = 0.0  # that the daemon took to begin its replies, or until a query was given up
    slowest: float = 0.0
    unanswered: int = 0  # queries that were closed before their reply
    refused: int = 0  # in authentication or authorization

    def __init__(self, first: float, last: float) -> None:
        self.first = first
        self.last = last

    def add(self, other: "Cost") -> None:
        self.requests += other.requests
        self.bytes += other.bytes
        self.seconds += other.seconds
        self.slowest = max(self.slowest, other.slowest)
        self.unanswered += other.unanswered
        self.refused += other.refused
        self.first, self.last = min(self.first, other.first), max(self.last, other.last)


class Charge(NamedTuple):
    """The cost of one command on one connection."""

    connection: ConnectionRecord
    command: str
    query: Query | None
    cost: Cost


class _Updates:
    """Those of one socket that is kept open to the collector, each of which is a request of its own."""

    bytes: int = 0  # also of those outside the span

    def __init__(self) -> None:
        self.costs: dict[str, Cost] = {}  # by command


class Costs:
    """Hands on each conversation's charges at its end, when it is known who spoke and how it was protected."""

    def __init__(self, pool: Pool, has_time: Callable[[float, float], bool], take: Callable[[Charge], None]) -> None:
        self._has_time = has_time
        self._take = take
        self._updates: dict[int, _Updates] = {}  # by open connection
        pool.bus.subscribe(Update, self._update)
        pool.bus.subscribe(Invalidation, self._update)
        pool.bus.subscribe(SealedUpdate, lambda update: self._count(update.connection, "", update.time, update.size))
        pool.bus.subscribe(UdpMessage, self._udp_message)
        pool.bus.subscribe(ConnectionClosed, self._closed)

    def _update(self, update: Update | Invalidation) -> None:
        self._count(update.connection, update.type, update.time, update.size)

    def _count(self, connection: ConnectionRecord, command: str, time: float, size: int) -> None:
        if connection.is_udp:
            return
        updates = self._updates.get(connection.id) or self._updates.setdefault(connection.id, _Updates())
        updates.bytes += size
        if self._has_time(time, time):
            cost = updates.costs.get(command) or updates.costs.setdefault(command, Cost(time, time))
            cost.requests, cost.bytes, cost.last = cost.requests + 1, cost.bytes + size, time

    def _udp_message(self, message: UdpMessage) -> None:
        if self._has_time(message.time, message.time):
            cost = Cost(message.time, message.time)
            cost.requests, cost.bytes = 1, message.size
            self._take(Charge(message.connection, message.connection.command_name() or UNNAMED, None, cost))

    def _closed(self, event: ConnectionClosed) -> None:
        connection, tcp = event.connection, event.connection.tcp
        updates = self._updates.pop(connection.id, None)
        if not connection.cedar:
            return
        opening = connection.command_name() or UNNAMED
        cost = Cost(tcp.started, tcp.last_packet)
        cost.bytes = tcp.ends[0].sent + tcp.ends[1].sent
        if updates is None:
            if self._has_time(cost.first, cost.last):
                cost.requests = int(connection.stage != UNSEEN or connection.dialogue() != DialogueKind.UPDATES)
                add_outcome(cost, event)
                self._take(Charge(connection, opening, event.query, cost))
            return
        handshake = max(0, cost.bytes - updates.bytes) if self._has_time(tcp.started, tcp.started) else 0
        for command, counted in updates.costs.items():
            counted.bytes, handshake = counted.bytes + handshake, 0
            # A sealed update goes under the socket's first command, which it nearly always repeats.
            self._take(Charge(connection, command or opening, None, counted))


def add_outcome(cost: Cost, event: ConnectionClosed) -> None:
    connection, command = event.connection, COMMANDS.get(event.connection.command)
    cost.refused = int(
        connection.return_code == "DENIED" or (connection.no_method_left and connection.stage != PAYLOAD)
    )
    if connection.stage != PAYLOAD or not connection.request_at:
        return
    is_query = command is not None and command.topic == QUERY
    if connection.reply_at >= connection.request_at:
        cost.seconds = daemon_seconds(connection)
    elif is_query and event.awaited_from == SERVER and connection.tcp.closed_at and connection.is_whole():
        cost.unanswered = 1
        if connection.closed_by() == CLIENT:
            cost.seconds = max(0.0, connection.tcp.closed_at - connection.request_at)
    cost.slowest = cost.seconds
