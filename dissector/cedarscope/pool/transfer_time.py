"""Divides a transfer's time among its causes, from what TCP showed. It needs no keys."""

from typing import Final

from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.protocol.sandbox import UNKNOWN_OUTCOME
from cedarscope.records.connection import NO_TRAFFIC
from cedarscope.records.transfer import TimeSpent, TransferRecord
from cedarscope.streams.direction import LONG_PAUSE

_TOLD_TO_WAIT: Final = 4.0  # seconds; a shadow that is queued first says so after five


def with_time_spent(transfer: TransferRecord, begun: TransferRecord | None) -> TransferRecord:
    """For a transfer that is over. `begun` is its first record, since a connection can carry several transfers."""
    now = transfer.connection.tcp.ends
    then = (NO_TRAFFIC, NO_TRAFFIC) if begun is None or transfer.joined_late else begun.connection.tcp.ends
    seconds = max(transfer.ended - transfer.started, 0.0)
    if transfer.outcome == UNKNOWN_OUTCOME and not _is_still_queued(transfer):  # its capture may have stopped
        seconds = min(seconds, max(transfer.connection.tcp.last_packet - transfer.started, 0.0))
    paused = [now[side].paused_seconds - then[side].paused_seconds for side in (CLIENT, SERVER)]
    # A go-ahead is also late if the client is stopped or the path is slow, so only the server's own silence counts.
    # TCP's accounts leave out a short one.
    queue = seconds if _is_still_queued(transfer) else min(transfer.waited, paused[SERVER] + LONG_PAUSE)
    paused[SERVER] = max(paused[SERVER] - queue, 0.0)
    plugins, side = 0.0, _side_of_plugins(transfer)
    if side is not None:
        plugins, paused[side] = paused[side], 0.0
    after, before = now[transfer.sender], then[transfer.sender]
    receiver = paused[transfer.receiver] + after.blocked_seconds - before.blocked_seconds
    parts, left = [], seconds
    for part in (queue, paused[transfer.sender], receiver, plugins, after.recovery_seconds - before.recovery_seconds):
        parts.append(min(part, left))
        left -= parts[-1]
    spent = TimeSpent(parts[0], parts[1], parts[2], parts[3], parts[4], left)
    return transfer.changed(spent=spent, sent=after.sent - before.sent, resent=after.resent - before.resent)


def _is_still_queued(transfer: TransferRecord) -> bool:
    """Whether it ended before its first go-ahead, after the server had told the client to keep waiting."""
    server = transfer.connection.end(SERVER)
    was_told = server.last_data - transfer.started >= _TOLD_TO_WAIT
    had_last_word = server.last_data > transfer.connection.end(CLIENT).last_data
    return transfer.waiting_for_go_ahead and len(transfer.files) <= 1 and was_told and had_last_word


def _side_of_plugins(transfer: TransferRecord) -> int | None:
    if not transfer.has_urls():
        return None
    return CLIENT if not transfer.joined_late else transfer.receiver  # the starter runs them
