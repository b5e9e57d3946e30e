"""One client's queries crowding out the others'."""

from typing import Final

from cedarscope.findings.docket import draft
from cedarscope.findings.finding import OBSERVED
from cedarscope.findings.rules import Court, Rules, closing, is_two_way
from cedarscope.findings.words import span
from cedarscope.protocol.commands import SERVER
from cedarscope.protocol.connection import Connection
from cedarscope.protocol.events import Ended

WINDOW: Final = 60.0  # seconds
_ROUND_TRIPS: Final = 15  # at most, in a handshake and a query
_SLOW_READER: Final = 10e6  # bytes a second


class _Client:
    queries: int = 0
    reply_bytes: int = 0
    dropped: int = 0
    slow: int = 0
    longest_wait: float = 0.0

    def __init__(self, example: Connection) -> None:
        self.example = example


class _Window:
    def __init__(self, start: float) -> None:
        self.start = start
        self.clients: dict[str, _Client] = {}
        self.troubled = False  # since it was last judged


class Queries(Rules):
    def __init__(self, court: Court) -> None:
        super().__init__(court)
        self._windows: dict[str, _Window] = {}  # by server

    def ended(self, event: Ended) -> None:
        connection = event.connection
        flow = connection.flow
        if flow is None or not connection.request_at or not is_two_way(connection):
            return
        window = self._windows.get(connection.server) or self.track(
            self._windows, connection.server, _Window(event.time)
        )
        client = window.clients.get(connection.client) or self.track(
            window.clients, connection.client, _Client(connection)
        )
        size = connection.end(SERVER).sent
        client.queries += 1
        client.reply_bytes += size
        waited = (connection.reply_at or closing(connection)[0]) - flow.started
        if event.awaited and connection.closed_by() == SERVER:
            client.dropped += 1
            client.example = connection
        elif waited - _ROUND_TRIPS * flow.round_trip - size / _SLOW_READER >= self.settings["slow_query_seconds"]:
            client.slow += 1
            client.longest_wait = max(client.longest_wait, waited)
        window.troubled = window.troubled or bool(client.dropped or client.slow)

    def tick(self, time: float) -> None:
        for server, window in list(self._windows.items()):
            if (window.troubled and self._judge(window, time)) or time - window.start > WINDOW:
                del self._windows[server]
            window.troubled = False

    def _judge(self, window: _Window, time: float) -> bool:
        clients = list(window.clients.values())
        queries, size = sum([c.queries for c in clients]), max(sum([c.reply_bytes for c in clients]), 1)
        top = max(clients, key=lambda client: max(client.queries / queries, client.reply_bytes / size))
        share = max(top.queries / queries, top.reply_bytes / size)
        others = [client for client in clients if client is not top]
        dropped, slow = sum([c.dropped for c in clients]), sum([c.slow for c in others])
        if (
            top.queries < self.settings["storm_queries"]
            or share < self.settings["storm_share"]
            or 2 * dropped + slow < 3
        ):
            return False
        connection, wait = top.example, max([0.0, *[c.longest_wait for c in others]])
        harm = [f"dropped {dropped:,} unanswered"] * bool(dropped) + [
            f"kept other hosts waiting up to {span(wait)}"
        ] * bool(slow)
        summary = (
            f"{self.host(connection.client)} sent {top.queries:,} of the {queries:,} queries that "
            f"{self.who(connection, SERVER)} got in {span(time - window.start)}, and drew "
            f"{top.reply_bytes / size:.0%} of the reply bytes. The daemon {' and '.join(harm)}."
        )
        frame = closing(connection)[1]
        finding = draft("query-storm", OBSERVED, summary, window.start, frame, connection.client, connection.server)
        finding.last, finding.connections = time, [connection]
        finding.evidence = {
            "client": connection.client,
            "queries": top.queries,
            "share": round(share, 2),
            "reply_bytes": top.reply_bytes,
            "dropped": dropped,
            "longest_wait_seconds": round(wait, 2),
        }
        self.docket.file(finding, f"{connection.client} {connection.server}")
        return True
