"""The base of the rules that judge a connection that is stuck."""

from cedarscope.findings.occurrence import Occurrence
from cedarscope.findings.rule import Rule, RuleSetting
from cedarscope.pool.connections import WaitEnded
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import Second, Wait


class WaitRule(Rule):
    """Offers each wait to `judge` once a second, until it is reported. From then on the occurrence follows the wait."""

    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self._reported: dict[int, Occurrence] = {}  # by connection
        self.bus.subscribe(Second, self._second)
        self.bus.subscribe(WaitEnded, self._ended)

    def judge(self, wait: Wait, now: float) -> Occurrence | None:
        raise NotImplementedError

    def follow(self, occurrence: Occurrence, wait: Wait, connection: ConnectionRecord) -> None:
        """Revises an occurrence whose `last` has moved on. `connection` is the latest record of the wait's."""

    def is_confirmed(self, wait: Wait, connection: ConnectionRecord, seconds: float) -> bool:
        """Whether the wait is known to have lasted so long.

        If the capture dropped a connection's last packets, it seems to wait for ever. So it takes a later packet on
        that connection, which shows that nothing came between, or else a capture that reports its drops.
        """
        return self.sight.counts_drops or connection.tcp.last_packet - wait.since >= seconds

    def _second(self, second: Second) -> None:
        for number, wait in self.pool.connections.waits.items():
            occurrence = self._reported.get(number)
            if occurrence is not None:
                self._follow(occurrence, wait, wait.connection, second.time)
                self.store.revise(occurrence)
            elif not wait.connection.socket_pair and (occurrence := self.judge(wait, second.time)) is not None:
                self._follow(occurrence, wait, wait.connection, second.time)
                self._reported[number] = self.store.report(occurrence)

    def _follow(self, occurrence: Occurrence, wait: Wait, connection: ConnectionRecord, time: float) -> None:
        occurrence.last = max(occurrence.last, time)
        occurrence.cite(connection)
        self.follow(occurrence, wait, connection)

    def _ended(self, ended: WaitEnded) -> None:
        occurrence, connection = self._reported.pop(ended.connection.id, None), ended.connection
        if occurrence is None:
            return
        if ended.was_hole:
            self.store.withdraw(occurrence)
            return
        self._follow(occurrence, ended.wait, connection, occurrence.last)
        self.store.revise(occurrence)
        self.conclude(occurrence, ended)

    def conclude(self, occurrence: Occurrence, ended: WaitEnded) -> None:
        """The wait has ended. It is over, as against given up or cut off by the capture's end, if data moved again."""
        before, after = ended.wait.connection.tcp, ended.connection.tcp
        if after.ends[0].acked + after.ends[1].acked > before.ends[0].acked + before.ends[1].acked:
            self.store.end(occurrence, after.last_packet)


def is_unacknowledged(wait: Wait, side: int, since: float) -> bool:
    """Whether what this side sent has gone unacknowledged since then, though its peer is in sight and has room."""
    end, peer = wait.connection.end(side), wait.connection.end(1 - side)
    return 0 < end.unacked_since <= since and bool(peer.packets) and not peer.zero_window_since
