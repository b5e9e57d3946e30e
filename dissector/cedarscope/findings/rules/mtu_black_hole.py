"""A path that passes small packets and silently drops large ones."""

from typing import Final

from cedarscope.findings.kind import NETWORK_OR_DAEMON, Kind
from cedarscope.findings.occurrence import ERROR, INFERRED, NETWORK, OBSERVED, Occurrence
from cedarscope.findings.wait_rule import WaitRule, is_unacknowledged
from cedarscope.pool.connections import WaitEnded
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import Wait

_FULL_SIZE: Final = 1000  # bytes; tunnels lower the MTU, but not below this
_ENOUGH_RETRIES: Final = 3
_FRESH: Final = 3.0  # seconds since the connection last moved data

KIND: Final = Kind(
    name="mtu-black-hole",
    family=NETWORK_OR_DAEMON,
    severity=ERROR,
    rule="Small segments pass, and full-size ones never have",
    keyless="yes",
    log_line="condor_read(): timeout reading",
    advice="Find the path's MTU (tracepath), let ICMP 'fragmentation needed' through, or clamp the MSS on the tunnel.",
    fix_by=NETWORK,
    tolerated_holes=0.5,
)


class MtuBlackHole(WaitRule):
    def judge(self, wait: Wait, now: float) -> Occurrence | None:
        for side in (CLIENT, SERVER):
            is_stuck = is_unacknowledged(wait, side, now - self.thresholds["dropped_seconds"])
            if is_stuck and _only_small_pass(wait.connection, side):
                return self._draft(wait, side)
        return None

    def _draft(self, wait: Wait, side: int) -> Occurrence:
        connection, end = wait.connection, wait.connection.end(side)
        small = f"segments of up to {end.largest_acked:,} bytes" if end.largest_acked else "TCP's own handshake"
        resent = f"segments of {end.retried_size:,} bytes are sent again and again"
        large = resent if end.retries else "the larger segments are missing"
        summary = (
            f"Large packets from {self.who(connection, side)}, port {connection.port(side)}, never reach "
            f"{self.who(connection, 1 - side)}, port {connection.port(1 - side)}: "
            f"{small} got through, but {large} and never acknowledged. "
            "The path's MTU is smaller than the sender believes."
        )
        occurrence = self.draft_on(connection, 1 - side, summary, end.unacked_since, wait.frame)
        occurrence.certainty = OBSERVED if end.retries else INFERRED
        occurrence.folds_on = [party.as_daemon("") for party in occurrence.parties]
        occurrence.evidence = {
            "sender": connection.address(side),
            "ports": [connection.port(side), connection.port(1 - side)],
            "largest_delivered": end.largest_acked,
            "lost_size": end.retried_size or None,
        }
        return occurrence

    def _ended(self, ended: WaitEnded) -> None:
        # Seen from beyond the hole, the large segments are missing from the capture, and that is the very evidence.
        super()._ended(ended._replace(was_hole=False))


def _only_small_pass(connection: ConnectionRecord, side: int) -> bool:
    end, peer = connection.end(side), connection.end(1 - side)
    if end.largest_acked >= (end.retried_size or _FULL_SIZE):
        return False
    answering, from_start = peer.last_packet > end.unacked_since, bool(connection.tcp.accepted)
    if end.retries:
        # After a long idle time, a connection that was forgotten looks the same, unless small segments still pass.
        just_worked = (from_start or bool(end.largest_acked)) and end.idle_before < _FRESH
        return end.retries >= _ENOUGH_RETRIES and end.retried_size >= _FULL_SIZE and (answering or just_worked)
    # Beyond the hole the large segments are not seen at all: only a small last one, and the ack that asks for the rest.
    asked_again = answering and peer.last_packet >= end.last_data
    return from_start and asked_again and end.sent - end.acked > _FULL_SIZE and not end.missed
