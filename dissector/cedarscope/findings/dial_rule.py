"""The base of the rules that judge a connection that was never made."""

from typing import Final

from cedarscope.findings.occurrence import Occurrence
from cedarscope.findings.rule import Rule, RuleSetting
from cedarscope.pool.connections import FILTERED, NOT_LISTENING, dial_failure
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionClosed, Second

_WHAT_HAPPENED: Final = {
    NOT_LISTENING: "the connection was refused",
    FILTERED: "nothing answered at all",
    "prohibited": "a firewall rejected it (ICMP from {})",
    "port-unreachable": "a firewall rejected it (ICMP port unreachable from {})",
    "no-route": "there is no route to the host (ICMP from {})",
}


def what_happened(dial: ConnectionRecord, failure: str) -> str:
    return _WHAT_HAPPENED[failure].format(dial.tcp.icmp_from)


class DialRule(Rule):
    """Offers each failed dial to `judge`, until it is reported. From then on the occurrence follows the dial."""

    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self._reported: dict[int, Occurrence] = {}  # by connection
        self.bus.subscribe(Second, self._second)
        self.bus.subscribe(ConnectionClosed, self._closed)

    def judge(self, dial: ConnectionRecord, failure: str, now: float) -> Occurrence | None:
        """`failure` is a value of `pool.connections.dial_failure`."""
        raise NotImplementedError

    def _second(self, second: Second) -> None:
        for wait in self.pool.connections.waits.values():
            self._look(wait.connection, second.time)

    def _closed(self, event: ConnectionClosed) -> None:
        connection = event.connection
        if not connection.tcp.accepted:
            self._look(connection, connection.tcp.last_packet)
        if self._reported:
            self._reported.pop(connection.id, None)

    def _look(self, dial: ConnectionRecord, now: float) -> None:
        failure = dial_failure(dial, now, self.thresholds["connect_seconds"])
        if not failure:
            return
        occurrence = self._reported.get(dial.id)
        if occurrence is None:
            if (occurrence := self.judge(dial, failure, now)) is not None:
                occurrence.last = max(occurrence.last, dial.tcp.last_packet)
                self._reported[dial.id] = self.store.report(occurrence)
        elif dial.tcp.last_packet > occurrence.last:
            occurrence.last = dial.tcp.last_packet
            occurrence.cite(dial)
            self.store.revise(occurrence)
