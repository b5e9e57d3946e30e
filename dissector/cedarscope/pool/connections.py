"""The connections that are in trouble: those that are stuck, never answered, or closed out of turn."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.pool.bus import MAX_TRACKED, Bus
from cedarscope.protocol.commands import CLIENT, COMMANDS, QUERY, SERVER, DialogueKind
from cedarscope.protocol.connection import PAYLOAD, UNSEEN
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionClosed, Wait, WaitOver
from cedarscope.records.frozen import Frozen
from cedarscope.streams.flow import NOBODY

NOT_LISTENING: Final = "not-listening"
FILTERED: Final = "filtered"
REPLIES_LOST: Final = "replies-lost"
_SERVED_KEPT: Final = 4  # for each daemon, a second or more apart
_REAL: Final = 3.0  # seconds into a wait, after which a packet that shows no progress proves that it is real
_REJECTIONS: Final = ("prohibited", "port-unreachable", "no-route")


class IrregularClose(Frozen):
    """A CEDAR connection closed in its handshake, with a message still owed, or with a reset."""

    def __init__(self, closed: ConnectionClosed) -> None:
        self.closed = closed


class WaitEnded(Frozen):
    def __init__(self, wait: Wait, connection: ConnectionRecord, was_hole: bool) -> None:
        self.wait = wait  # as last recorded
        self.connection = connection  # as it is now
        self.was_hole = was_hole  # the capture missed some of it meanwhile, so there may have been no wait


class RequestAbandoned(Frozen):
    """A client hung up after waiting `seconds` for a reply that a healthy daemon gives without a long pause."""

    def __init__(self, wait: Wait, connection: ConnectionRecord, seconds: float) -> None:
        self.wait = wait
        self.connection = connection
        self.seconds = seconds


class Connections:
    def __init__(self, bus: Bus) -> None:
        self.waits: dict[int, Wait] = {}  # by connection
        self._unconfirmed: dict[int, ConnectionRecord] = {}  # each as it was when its wait began
        # By daemon: when its latest answered connections began and were answered. Kept only while anything waits.
        self._served: Bounded[tuple[str, int, str], list[tuple[float, float]]] = Bounded(MAX_TRACKED)
        self._bus = bus
        bus.subscribe(Wait, self._wait)
        bus.subscribe(WaitOver, self._wait_over)
        bus.subscribe(ConnectionClosed, self._closed)

    def served_others(self, connection: ConnectionRecord, start: float, end: float) -> bool:
        """Whether this connection's server took another connection and answered it, between these times."""
        return any(start < began and answered < end for began, answered in self._served.get(_daemon(connection)) or [])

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
        if _is_abandoned(wait, connection):
            self._bus.publish(RequestAbandoned(wait, connection, connection.closing()[0] - wait.since))

    def _closed(self, event: ConnectionClosed) -> None:
        connection = event.connection
        if connection.socket_pair:
            return
        if self.waits and connection.cedar and connection.tcp.accepted and connection.end(SERVER).sent:
            self._note_served(connection)
        routine = connection.stage == PAYLOAD and connection.client_messages > 0 and not event.awaited
        if connection.cedar and not (routine and connection.tcp.reset_by == NOBODY):
            self._bus.publish(IrregularClose(event))

    def _note_served(self, connection: ConnectionRecord) -> None:
        key, began = _daemon(connection), connection.tcp.started
        served = self._served.get(key) or self._served.put(key, [])
        if not served or began >= served[-1][0] + 1:
            served.append((began, connection.reply_at or connection.end(SERVER).last_data))
            del served[:-_SERVED_KEPT]


def _daemon(connection: ConnectionRecord) -> tuple[str, int, str]:
    sock = connection.shared_port_id
    return connection.server, connection.server_port, "" if sock == "collector" else sock  # it is the default


def _is_abandoned(wait: Wait, connection: ConnectionRecord) -> bool:
    if not wait.awaited or wait.awaited_from != SERVER or connection.closed_by() != CLIENT or wait.transfer is not None:
        return False
    if not connection.is_whole() or connection.out_of_step or connection.stage == UNSEEN or connection.socket_pair:
        return False
    before = wait.connection
    if before.end(CLIENT).unacked_since or connection.end(SERVER).sent > before.end(SERVER).sent + 1:  # 1 for a FIN
        return False
    # Other replies may rightly take hours, such as that to a claim which waits for a job to retire.
    command = COMMANDS.get(connection.command)
    return wait.prompt or (command is not None and (command.topic == QUERY or command.dialogue == DialogueKind.QUEUE))


def _sent(connection: ConnectionRecord) -> int:
    return connection.tcp.ends[0].sent + connection.tcp.ends[1].sent


def dial_failure(connection: ConnectionRecord, now: float, patience: float) -> str:
    """Why a connection was never made: one of the names above, or an ICMP error's. Nothing if it may yet be."""
    tcp, client = connection.tcp, connection.end(CLIENT)
    if not connection.is_unanswered():
        # A caller that had been given the answer would not have gone on sending SYNs.
        is_deaf = tcp.syns == client.packets > 2 and client.last_packet - tcp.accepted >= patience
        return REPLIES_LOST if is_deaf and not connection.end(SERVER).sent else ""
    if tcp.icmp in _REJECTIONS:
        return tcp.icmp
    if tcp.reset_by == SERVER:
        return NOT_LISTENING
    # A second SYN proves that the caller got no answer, whatever the capture missed.
    is_silent = tcp.syns > 1 and not connection.end(SERVER).packets
    return FILTERED if is_silent and now - tcp.started >= patience else ""
