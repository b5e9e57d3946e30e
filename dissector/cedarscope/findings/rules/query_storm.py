"""One client's queries crowding out the others'."""

from typing import Final

from cedarscope.findings.kind import COLLECTOR, Kind, Threshold
from cedarscope.findings.occurrence import WARNING
from cedarscope.findings.rule import Rule, RuleSetting
from cedarscope.findings.words import span
from cedarscope.protocol.commands import CLIENT, COMMANDS, QUERY, SERVER
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import CaptureEnd, ConnectionClosed, Second

_WINDOW: Final = 60.0  # seconds
_ROUND_TRIPS: Final = 15  # at most, in a handshake and a query
_SLOW_READER: Final = 10e6  # bytes a second
_QUERIES: Final = {number for number, command in COMMANDS.items() if command.topic == QUERY}

KIND: Final = Kind(
    name="query-storm",
    family=COLLECTOR,
    severity=WARNING,
    rule="One host makes `storm_share` of the queries or draws that share of the reply bytes, while others wait "
    "`slow_query_seconds` or are dropped",
    keyless="yes",
    log_line="dropping ... query request",
    advice="Slow the poller down, and have it ask only for the attributes it needs; or raise COLLECTOR_QUERY_WORKERS.",
    thresholds=(
        Threshold("storm_share", 0.8, "one host's share of a daemon's queries or reply bytes"),
        Threshold("storm_queries", 30.0, "the fewest queries in a minute that can be a storm"),
        Threshold("slow_query_seconds", 0.5, "another host waits this long for an answer"),
    ),
    tolerated_holes=0.0,
)


class _Client:
    queries: int = 0
    reply_bytes: int = 0
    dropped: int = 0
    slow: int = 0
    longest_wait: float = 0.0

    def __init__(self, example: ConnectionRecord) -> None:
        self.example = example


class _Window:
    def __init__(self, start: float) -> None:
        self.start = start
        self.clients: dict[str, _Client] = {}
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
        client = window.clients.get(connection.client) or window.clients.setdefault(
            connection.client, _Client(connection)
        )
        tcp = connection.tcp
        size = tcp.ends[1].sent
        client.queries += 1
        client.reply_bytes += size
        if connection.missed():  # then its reply may be missing from the capture, or be timed late
            return
        waited = (connection.reply_at or tcp.closed_at or tcp.last_packet) - tcp.started
        if event.awaited and tcp.closed_by == SERVER:
            client.dropped += 1
            client.example = connection
        elif waited - _ROUND_TRIPS * tcp.round_trip - size / _SLOW_READER >= self._slow_seconds:
            client.slow += 1
            client.longest_wait = max(client.longest_wait, waited)
        window.troubled = window.troubled or bool(client.dropped or client.slow)

    def _review(self, time: float) -> None:
        for server, window in list(self._windows.items()):
            if (window.troubled and self._judge(window, time)) or time - window.start > _WINDOW:
                del self._windows[server]
            window.troubled = False

    def _judge(self, window: _Window, time: float) -> bool:
        clients = list(window.clients.values())
        queries, size = sum([c.queries for c in clients]), max(sum([c.reply_bytes for c in clients]), 1)
        top = max(clients, key=lambda client: max(client.queries / queries, client.reply_bytes / size))
        share = max(top.queries / queries, top.reply_bytes / size)
        others = [client for client in clients if client is not top]
        dropped, slow = sum([c.dropped for c in clients]), sum([c.slow for c in others])
        if top.queries < self.thresholds["storm_queries"] or share < self.thresholds["storm_share"]:
            return False
        if 2 * dropped + slow < 3:
            return False
        connection, wait = top.example, max([0.0, *[c.longest_wait for c in others]])
        harm = [f"dropped {dropped:,} unanswered"] if dropped else []
        harm += [f"kept other hosts waiting up to {span(wait)}"] if slow else []
        summary = (
            f"{self.party(connection, CLIENT).host()} sent {top.queries:,} of the {queries:,} queries that "
            f"{self.who(connection, SERVER)} got in {span(time - window.start)}, and drew "
            f"{top.reply_bytes / size:.0%} of the reply bytes. The daemon {' and '.join(harm)}."
        )
        # It is about the daemon, whose trouble is what explains the other clients' dropped queries.
        occurrence = self.draft_on(connection, SERVER, summary, window.start, connection.closing()[1])
        occurrence.last, occurrence.variant = time, connection.client
        occurrence.evidence = {
            "client": connection.client,
            "queries": top.queries,
            "share": round(share, 2),
            "reply_bytes": top.reply_bytes,
            "dropped": dropped,
            "longest_wait_seconds": round(wait, 2),
        }
        self.store.report(occurrence)
        return True
