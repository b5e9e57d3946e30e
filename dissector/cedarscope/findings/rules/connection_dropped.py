"""Connections that worked, and that the path or the peer's host has since forgotten."""

from typing import Final

from cedarscope.findings.kind import CONNECTION, NETWORK_OR_DAEMON, Cause, Kind, Threshold
from cedarscope.findings.occurrence import ERROR, INFERRED, NETWORK, OBSERVED, Occurrence
from cedarscope.findings.rule import RuleSetting, concern
from cedarscope.findings.wait_rule import WaitRule, is_unacknowledged
from cedarscope.findings.words import counted, duration
from cedarscope.pool.connections import IrregularClose
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import Wait
from cedarscope.streams.flow import NOBODY

_ENOUGH_RETRIES: Final = 3
_IDLE: Final = 60.0  # seconds; no firewall forgets a connection sooner
_FRESH: Final = 3.0  # seconds since the connection last moved data


def _is_earlier(cause: Occurrence, effect: Occurrence) -> bool:
    return cause.first < effect.first


KIND: Final = Kind(
    name="connection-dropped",
    family=NETWORK_OR_DAEMON,
    severity=ERROR,
    rule="A working connection meets only retransmissions for `dropped_seconds`, or a reset from a third party",
    keyless="yes",
    log_line="Connection timed out / CCBListener: no activity from CCB server",
    advice="If the peer is up, a firewall or NAT forgot the connection: set TCP_KEEPALIVE_INTERVAL and "
    "CCB_HEARTBEAT_INTERVAL below its idle timeout.",
    fix_by=NETWORK,
    thresholds=(Threshold("dropped_seconds", 10.0, "retransmissions go unanswered for this long"),),
    explained_by=(
        Cause("mtu-black-hole", CONNECTION),
        Cause("connection-dropped daemon-unresponsive", CONNECTION, when=_is_earlier),
    ),
    tolerated_holes=0.5,
)


class ConnectionDropped(WaitRule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self.bus.subscribe(IrregularClose, self._closed)

    def judge(self, wait: Wait, now: float) -> Occurrence | None:
        connection = wait.connection
        for side in (CLIENT, SERVER):
            end = connection.end(side)
            if end.retries < _ENOUGH_RETRIES or not is_unacknowledged(
                wait, side, now - self.thresholds["dropped_seconds"]
            ):
                continue
            if self.pool.transfers.waiting_in(wait) is None:  # in a file's data, it is a stall
                how = f"{counted(end.retries, 'retransmission')} in {duration(now - end.unacked_since)} met no answer"
                return self._draft(connection, side, how, end.idle_before, end.unacked_since, wait.frame)
        return None

    def _closed(self, irregular: IrregularClose) -> None:
        """A reset that a third party made, or that answers the first message after a long idle time."""
        event, connection = irregular.closed, irregular.closed.connection
        side = connection.reset_by()
        if side == NOBODY or side != connection.closed_by() or connection.end(side).fin or not connection.is_two_way():
            return
        time, frame = connection.closing()
        victim, stranger = connection.end(1 - side), connection.is_reset_by_stranger()
        idle = max(victim.idle_before, time - max(victim.last_data, connection.end(side).last_data))
        if stranger and (event.awaited or victim.unacked_since or idle > _FRESH):
            usual = connection.end(side).ttl
            how = f"it met a reset with TTL {connection.tcp.reset_ttl}, where the peer's packets have {usual}"
        elif victim.idle_before > _IDLE and not self.sight.unwatched(time - idle, time):
            how = "its next message was answered with a reset"
        else:
            return
        occurrence = self._draft(connection, 1 - side, how, idle, time, frame)
        occurrence.certainty, occurrence.log_line = OBSERVED if stranger else INFERRED, "Connection reset by peer"
        self.store.report(occurrence)

    def _draft(
        self, connection: ConnectionRecord, side: int, how: str, idle: float, time: float, frame: int
    ) -> Occurrence:
        summary = (
            f"A working connection from {self.who(connection, side)}, port {connection.port(side)}, to "
            f"{self.who(connection, 1 - side)}, port {connection.port(1 - side)}, went dead after {duration(idle)} "
            f"idle: {how}. Neither daemon was seen to close it, so a firewall or NAT forgot it, or the "
            "peer's host went down."
        )
        occurrence = self.draft_on(connection, 1 - side, summary, time, frame)
        occurrence.folds_on = [party.as_daemon("") for party in occurrence.parties]
        occurrence.evidence = {"command": connection.command_name(), "idle_seconds": round(idle, 1)}
        occurrence.evidence["ports"] = [connection.port(side), connection.port(1 - side)]
        concern(occurrence, self.pool.runs.on(connection))
        return occurrence
