"""One client's queries crowding out the others'."""

from collections.abc import Callable
from typing import Final, NamedTuple

from cedarscope.findings.kind import COLLECTOR, Kind, Threshold
from cedarscope.findings.occurrence import WARNING
from cedarscope.findings.rule import Rule, RuleSetting
from cedarscope.findings.words import duration
from cedarscope.pool.logins import UNAUTHENTICATED
from cedarscope.protocol.commands import CLIENT, COMMANDS, QUERY, SERVER
from cedarscope.records.clipping import clipped
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import CaptureEnd, ConnectionClosed, Second
from cedarscope.records.query import Query

_WINDOW: Final = 60.0  # seconds
_ROUND_TRIPS: Final = 15  # at most, in a handshake and a query
_SLOW_READER: Final = 10e6  # bytes a second
_MAX_QUOTED: Final = 200  # characters of a constraint or a projection
_SLOW_DOWN: Final = "Slow the poller down, and have it ask only for the attributes it needs"
_QUERIES: Final = {number for number, command in COMMANDS.items() if command.topic == QUERY}

KIND: Final = Kind(
    name="query-storm",
    family=COLLECTOR,
    severity=WARNING,
    rule="One host, or one user on it, makes `storm_share` of the queries or draws that share of the reply bytes, "
    "while others wait `slow_query_seconds` or are dropped",
    keyless="yes",
    log_line="dropping ... query request",
    advice=f"{_SLOW_DOWN}; or raise COLLECTOR_QUERY_WORKERS.",
    thresholds=(
        Threshold("storm_share", 0.8, "one client's share of a daemon's queries or reply bytes"),
        Threshold("storm_queries", 30.0, "the fewest queries in a minute that can be a storm"),
        Threshold("slow_query_seconds", 0.5, "another client waits this long for an answer"),
    ),
    tolerated_holes=0.0,
)


class _Asker(NamedTuple):
    """Queries are counted this finely, and then added up by user and by host."""

    address: str
    machine: str  # only where several share the address
    user: str
    query: Query | None


class _Load:
    queries: int = 0
    reply_bytes: int = 0
    dropped: int = 0
    slow: int = 0
    longest_wait: float = 0.0

    def __init__(self, example: ConnectionRecord) -> None:
        self.example = example

    def add(self, other: "_Load") -> None:
        self.queries += other.queries
        self.reply_bytes += other.reply_bytes
        self.dropped += other.dropped
        self.slow += other.slow
        self.longest_wait = max(self.longest_wait, other.longest_wait)

    def share_of(self, whole: "_Load") -> float:
        return max(self.queries / whole.queries, self.reply_bytes / max(whole.reply_bytes, 1))


class _Window:
    def __init__(self, start: float) -> None:
        self.start = start
        self.loads: dict[_Asker, _Load] = {}
        self.troubled = False  # since it was last judged


class QueryStorm(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self._windows: dict[str, _Window] = {}  # by server; none lasts over a minute
        self._slow_seconds = self.thresholds["slow_query_seconds"]
        self.bus.subscribe(ConnectionClosed, self._closed)
        self.bus.subscribe(Second, lambda second: self._review(second.time))
        self.bus.subscribe(CaptureEnd, lambda end: self._review(end.time))

    def _closed(self, event: ConnectionClosed) -> None:
        connection = event.connection
        if connection.command not in _QUERIES or not connection.request_at or not connection.is_two_way():
            return
        window = self._windows.get(connection.server) or self._windows.setdefault(
            connection.server, _Window(event.time)
        )
        machine = self.party(connection, CLIENT).machine if self.pool.directory.is_shared(connection.client) else ""
        asker = _Asker(connection.client, machine, self.pool.logins.of(connection).user, event.query)
        load = window.loads.get(asker) or window.loads.setdefault(asker, _Load(connection))
        tcp = connection.tcp
        size = tcp.ends[1].sent
        load.queries += 1
        load.reply_bytes += size
        if connection.missed():  # then its reply may be missing from the capture, or be timed late
            return
        waited = (connection.reply_at or tcp.closed_at or tcp.last_packet) - tcp.started
        if event.awaited and tcp.closed_by == SERVER:
            load.dropped += 1
            load.example = connection
        elif waited - _ROUND_TRIPS * tcp.round_trip - size / _SLOW_READER >= self._slow_seconds:
            load.slow += 1
            load.longest_wait = max(load.longest_wait, waited)
        window.troubled = window.troubled or bool(load.dropped or load.slow)

    def _review(self, time: float) -> None:
        for server, window in list(self._windows.items()):
            is_storm = window.troubled and (self._judge(window, time, _user) or self._judge(window, time, _host))
            if is_storm or time - window.start > _WINDOW:
                del self._windows[server]
            window.troubled = False

    def _judge(self, window: _Window, time: float, client_of: Callable[[_Asker], _Asker]) -> bool:
        clients: dict[_Asker, list[_Asker]] = {}
        for asker in window.loads:
            clients.setdefault(client_of(asker), []).append(asker)
        whole = _sum(list(window.loads.values()))
        loads = {client: _sum([window.loads[each] for each in askers]) for client, askers in clients.items()}
        client = max(loads, key=lambda each: loads[each].share_of(whole))
        top = loads.pop(client)
        if top.queries < self.thresholds["storm_queries"] or top.share_of(whole) < self.thresholds["storm_share"]:
            return False
        waiting = [load for load in loads.values() if load.slow]
        if 2 * whole.dropped + sum([load.slow for load in waiting]) < 3:
            return False
        askers = sorted(clients[client], key=lambda each: -window.loads[each].share_of(top))
        self._report(window, time, askers, top, whole, max([0.0, *[load.longest_wait for load in waiting]]))
        return True

    def _report(
        self, window: _Window, time: float, askers: list[_Asker], top: _Load, whole: _Load, wait: float
    ) -> None:
        """`askers` are those of the storm, the heaviest first."""
        connection, query = window.loads[askers[0]].example, askers[0].query
        user = "" if askers[0].user == UNAUTHENTICATED else askers[0].user
        by_user = _sum([window.loads[each] for each in askers if each.user == askers[0].user])
        client = self.party(connection, CLIENT).host()
        if user and by_user.queries == top.queries:
            client = f"{user} on {client}"
        harm = [f"dropped {whole.dropped:,} unanswered"] if whole.dropped else []
        harm += [f"kept other queries waiting up to {duration(wait)}"] if wait else []
        summary = (
            f"{client} sent {top.queries:,} of the {whole.queries:,} "
            f"queries that {self.who(connection, SERVER)} got in {duration(time - window.start)}, and drew "
            f"{top.reply_bytes / max(whole.reply_bytes, 1):.0%} of the reply bytes. The daemon {' and '.join(harm)}."
        )
        if user and by_user.queries < top.queries:
            summary += f" Of that host's queries, {user} sent {by_user.queries:,}."
        if query is not None:
            alike = sum([window.loads[each].queries for each in askers if each.query == query])
            summary += f" {'Each' if alike == top.queries else f'{alike:,} of them'} {_asked(connection, query)}."
        # It is about the daemon, whose trouble is what explains the other clients' dropped queries.
        occurrence = self.draft_on(connection, SERVER, summary, window.start, connection.closing()[1])
        occurrence.last, occurrence.variant = time, connection.client
        occurrence.owner = user if by_user.share_of(top) >= self.thresholds["storm_share"] else ""
        if self.party(connection, SERVER).daemon == "schedd":
            occurrence.advice, occurrence.log_line = f"{_SLOW_DOWN}; or raise SCHEDD_QUERY_WORKERS.", ""
        occurrence.evidence = {
            "client": connection.client,
            "user": occurrence.owner or None,
            "constraint": None if query is None else clipped(query.constraint, _MAX_QUOTED),
            "projection": None if query is None else clipped(query.projection, _MAX_QUOTED),
            "queries": top.queries,
            "share": round(top.share_of(whole), 2),
            "reply_bytes": top.reply_bytes,
            "dropped": whole.dropped,
            "longest_wait_seconds": round(wait, 2),
        }
        self.store.report(occurrence)


def _user(asker: _Asker) -> _Asker:
    """Clients that give no name can be told apart only by what they ask."""
    is_named = asker.user != "" and asker.user != UNAUTHENTICATED
    return _Asker(asker.address, asker.machine, asker.user, None) if is_named else asker


def _host(asker: _Asker) -> _Asker:
    return _Asker(asker.address, asker.machine, "", None)


def _sum(loads: list[_Load]) -> _Load:
    total = _Load(loads[0].example)
    for load in loads:
        total.add(load)
    return total


def _asked(connection: ConnectionRecord, query: Query) -> str:
    what = clipped(query.projection, _MAX_QUOTED) or "whole ads"
    which = (
        "no constraint" if query.constraint == "true" else f"the constraint {clipped(query.constraint, _MAX_QUOTED)}"
    )
    return f"asked {connection.command_name()} for {what}, with {which}"
