"""The connections that are in trouble: those that are stuck, never answered, or closed out of turn."""

from typing import Final, NamedTuple

from cedarscope.pool.bus import Bus
from cedarscope.protocol.commands import SERVER
from cedarscope.protocol.connection import PAYLOAD
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionClosed, Wait, WaitOver
from cedarscope.streams.flow import NOBODY

NOT_LISTENING: Final = "not-listening"
FILTERED: Final = "filtered"
_REAL: Final = 3.0  # seconds into a wait, after which a packet that shows no progress proves that it is real
_REJECTIONS: Final = ("prohibited", "port-unreachable", "no-route")


class IrregularClose(NamedTuple):
    """A CEDAR connection closed in its handshake, with a message still owed, or with a reset."""

    closed: ConnectionClosed


class WaitEnded(NamedTuple):
    wait: Wait  # as last recorded
    connection: ConnectionRecord  # as it is now
    was_hole: bool  # the capture missed some of the connection meanwhile, so there may have been no wait at all


class Connections:
    def __init__(self, bus: Bus) -> None:
        self.waits: dict[int, Wait] = {}  # by connection
        self._unconfirmed: dict[int, ConnectionRecord] = {}  # each as it was when its wait began
        self._bus = bus
        bus.subscribe(Wait, self._wait)
        bus.subscribe(WaitOver, self._wait_over)
        bus.subscribe(ConnectionClosed, self._closed)

    def _wait(self, wait: Wait) -> None:
        connection = wait.connection
        if connection.id not in self.waits:
            self._unconfirmed[connection.id] = connection
        self.waits[connection.id] = wait
        first = self._unconfirmed.get(connection.id)
        if first is not None and _sent(first) == _sent(connection) and connection.tcp.last_packet - wait.since > _REAL:
            del self._unconfirmed[connection.id]

    def _wait_over(self, event: WaitOver) -> None:
        connection = event.connection
        wait, first = self.waits.pop(connection.id), self._unconfirmed.pop(connection.id, None)
        self._bus.publish(WaitEnded(wait, connection, first is not None and connection.missed() > first.missed()))

    def _closed(self, event: ConnectionClosed) -> None:
        connection = event.connection
        routine = connection.stage == PAYLOAD and connection.client_messages > 0 and not event.awaited
        if connection.cedar and not (routine and connection.tcp.reset_by == NOBODY):
            self._bus.publish(IrregularClose(event))


def _sent(connection: ConnectionRecord) -> int:
    return connection.tcp.ends[0].sent + connection.tcp.ends[1].sent


def dial_failure(connection: ConnectionRecord, now: float, patience: float) -> str:
    """Why a connection was never made: NOT_LISTENING, FILTERED or an ICMP error's name. Nothing if it may yet be."""
    tcp = connection.tcp
    if not connection.is_unanswered():
        return ""
    if tcp.icmp in _REJECTIONS:
        return tcp.icmp
    if tcp.reset_by == SERVER:
        return NOT_LISTENING
    # A second SYN proves that the caller got no answer, whatever the capture missed.
    is_silent = tcp.syns > 1 and not connection.end(SERVER).packets
    return FILTERED if is_silent and now - tcp.started >= patience else ""
