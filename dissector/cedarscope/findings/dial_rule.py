"""The base of the rules that judge a connection that was never made."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.occurrence import Occurrence
from cedarscope.findings.rule import Rule, RuleSetting
from cedarscope.pool.connections import FILTERED, NOT_LISTENING, REPLIES_LOST, WaitEnded, dial_failure
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionClosed, ConnectionOpened, Second

_WHAT_HAPPENED: Final = {
    NOT_LISTENING: "the connection was refused",
    FILTERED: "no SYN was answered",
    REPLIES_LOST: "it went on sending SYNs after they had been answered",
    "prohibited": "a firewall rejected it (ICMP from {})",
    "port-unreachable": "a firewall rejected it (ICMP port unreachable from {})",
    "no-route": "the host is unreachable (ICMP from {})",
}
_ANY_CLIENT: Final = ""
MAX_UNENDED: Final = 10_000  # failed dials of one port that a later success can end


def what_happened(dial: ConnectionRecord, failure: str) -> str:
    if failure == "no-route" and dial.tcp.icmp_from == dial.client:
        return "its own kernel gave up, since that host or the router to it did not answer on the local network"
    return _WHAT_HAPPENED[failure].format("its own host" if dial.tcp.icmp_from == dial.client else dial.tcp.icmp_from)


class DialRule(Rule):
    """Offers each failed dial to `judge`, until it is reported. From then on the occurrence follows the dial.

    It is withdrawn if the dial is answered after all, and it ends when a later dial of that port is.
    """

    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self._reported: dict[int, tuple[str, Occurrence]] = {}  # by connection, with the failure
        self._unended: Bounded[tuple[str, int, str], list[Occurrence]] = self.bus.table()  # by port and client
        self.bus.subscribe(Second, self._second)
        self.bus.subscribe(WaitEnded, self._wait_ended)
        self.bus.subscribe(ConnectionOpened, self._opened)
        self.bus.subscribe(ConnectionClosed, self._closed)

    def judge(self, dial: ConnectionRecord, failure: str, now: float) -> Occurrence | None:
        """`failure` is a value of `pool.connections.dial_failure`."""
        raise NotImplementedError

    def follow(self, dial: ConnectionRecord, failure: str, occurrence: Occurrence) -> None:
        """The dial has just been reported, or has sent another SYN."""

    def answered_late(self, dial: ConnectionRecord) -> None:
        """The dial had been reported, and its occurrence has been withdrawn."""

    def recovered(self, occurrences: list[Occurrence], time: float) -> None:
        """A later dial of their port has been answered."""
        for occurrence in occurrences:
            self.store.end(occurrence, time)

    def _second(self, second: Second) -> None:
        for wait in self.pool.connections.waits.values():
            self._look(wait.connection, second.time)

    def _wait_ended(self, ended: WaitEnded) -> None:
        if ended.connection.id in self._reported and _is_made(ended.connection):
            self._made(ended.connection)

    def _opened(self, event: ConnectionOpened) -> None:
        if self._unended.items and _is_made(event.connection):
            self._made(event.connection)

    def _closed(self, event: ConnectionClosed) -> None:
        connection, tcp = event.connection, event.connection.tcp
        if tcp.syns == tcp.ends[0].packets:
            self._look(connection, tcp.last_packet)
        elif (self._unended.items or self._reported) and _is_made(connection):
            self._made(connection)
        if self._reported:
            self._reported.pop(connection.id, None)

    def _look(self, dial: ConnectionRecord, now: float) -> None:
        failure = dial_failure(dial, now, self.thresholds["connect_seconds"])
        if not failure:
            return
        earlier = self._reported.get(dial.id)
        occurrence = self.judge(dial, failure, now) if earlier is None or earlier[0] != failure else None
        if occurrence is not None:
            self._report(dial, failure, occurrence)
            if earlier is not None:  # such as silence, until an ICMP error came to explain it
                self.store.withdraw(earlier[1])
        elif earlier is not None and dial.tcp.last_packet > earlier[1].last:
            occurrence = earlier[1]
            occurrence.last = dial.tcp.last_packet
            occurrence.cite(dial)
            self.follow(dial, failure, occurrence)
            self.store.revise(occurrence)

    def _report(self, dial: ConnectionRecord, failure: str, occurrence: Occurrence) -> None:
        occurrence.last = max(occurrence.last, dial.tcp.last_packet)
        self.follow(dial, failure, occurrence)
        self._reported[dial.id] = (failure, self.store.report(occurrence))
        # A port that listens does so for everyone, but a firewall may let only some clients through.
        key = (dial.server, dial.server_port, _ANY_CLIENT if failure == NOT_LISTENING else dial.client)
        if occurrence.counted_in is None:
            unended = self._unended.get(key) or self._unended.put(key, [])
            unended.append(occurrence)
            del unended[MAX_UNENDED:]

    def _made(self, connection: ConnectionRecord) -> None:
        if (reported := self._reported.pop(connection.id, None)) is not None:
            self.store.withdraw(reported[1])
            self.answered_late(connection)
        # On a connection that CCB has reversed, it is the server that dialled.
        callee = CLIENT if connection.flipped else SERVER
        for client in (connection.address(1 - callee), _ANY_CLIENT):
            key = (connection.address(callee), connection.port(callee), client)
            unended = self._unended.get(key)
            if unended is not None and unended[-1].first < connection.tcp.accepted:
                self._unended.pop(key)
                self.recovered([each for each in unended if not each.is_withdrawn], connection.tcp.accepted)


def _is_made(connection: ConnectionRecord) -> bool:
    """Whether the capture shows the answer to the SYN, and that the caller got it."""
    tcp = connection.tcp
    return tcp.accepted > 0 and (connection.flipped or tcp.ends[0].packets > tcp.syns)
