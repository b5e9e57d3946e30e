"""Ties each transfer to its job's run, and says how it ended once its connection has settled."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.pool.bus import Bus
from cedarscope.pool.run import Run
from cedarscope.pool.runs import Runs
from cedarscope.pool.sight import Sight
from cedarscope.pool.transfer_time import with_time_spent
from cedarscope.protocol.commands import CLIENT, FILETRANS_UPLOAD, SERVER, DialogueKind
from cedarscope.protocol.sandbox import COMPLETE, CUT, FAILED, INPUT, OUTPUT, UNKNOWN_OUTCOME
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionClosed, Wait
from cedarscope.records.frozen import Frozen
from cedarscope.records.transfer import TransferRecord
from cedarscope.streams.flow import NOBODY
from cedarscope.wire.ciphers import AES

TOGETHER: Final = 2.0  # seconds within which a process's sockets close when it ends
_SETTLE: Final = 0.5  # seconds for the job's other connections to show why
_FIND_RUN: Final = 2.5  # seconds for the run of a transfer that was joined in mid-file to show
_HANDSHAKE: Final = 4000  # bytes; a side that sent more has got as far as the files


class TransferEnded(Frozen):
    """A transfer is over, however it went. It is published at once, unless it was joined in mid-file."""

    def __init__(self, transfer: TransferRecord, run: Run | None) -> None:
        self.transfer = transfer
        self.run = run


class TransferBroke(Frozen):
    """A transfer failed, was cut, or is suspect. It is published with its connection settled."""

    def __init__(self, transfer: TransferRecord, run: Run | None, left_first: ConnectionRecord | None = None) -> None:
        self.transfer = transfer
        self.run = run
        self.left_first = left_first  # a lasting connection to its closer, that the peer had just closed

    def is_cut(self) -> bool:
        """Whether a side left before the end, as against reporting a failure in its turn."""
        transfer = self.transfer
        if _is_stated(transfer):
            return False
        return transfer.connection.is_two_way() and not transfer.connection.is_reset_by_stranger()

    def closer(self) -> int:
        return self.transfer.receiver if self.transfer.out_of_turn else self.transfer.connection.closed_by()

    def left_file_short(self) -> bool:
        """Whether it was the sender that left, in the middle of a file."""
        transfer, file = self.transfer, self.transfer.current
        unfinished = transfer.outcome == UNKNOWN_OUTCOME or (file is not None and not file.complete)
        return unfinished and self.closer() == transfer.sender


class Transfers:
    def __init__(self, bus: Bus, runs: Runs, sight: Sight) -> None:
        self._bus = bus
        self._runs = runs
        self._sight = sight
        self._latest: dict[int, tuple[TransferRecord, Run | None]] = {}  # by connection, until it closes
        # The latest connection from before the capture that one address closed to another. It may have been a job's.
        self._hang_ups: Bounded[tuple[str, str], ConnectionRecord] = bus.table()
        bus.subscribe(TransferRecord, self._transfer)
        bus.subscribe(ConnectionClosed, self._closed)

    def on(self, connection: int) -> TransferRecord | None:
        """The latest transfer of an open connection, with its job."""
        latest = self._latest.get(connection)
        return None if latest is None else latest[0]

    def run_of(self, connection: ConnectionRecord) -> Run | None:
        latest = self._latest.get(connection.id)
        return None if latest is None else latest[1]

    def waiting_in(self, wait: Wait) -> TransferRecord | None:
        """The transfer whose data a wait holds up, if it does."""
        connection, transfer = wait.connection, wait.transfer
        if transfer is None and connection.dialogue() == DialogueKind.TRANSFER:
            transfer = _unread_transfer(connection)
        if transfer is None or not connection.is_two_way():
            return None
        # Past a hole in the capture the file may be long over, so then only TCP's own word counts.
        if connection.end(transfer.receiver).zero_window_since or (wait.in_file and not transfer.has_holes):
            return _of_run(transfer, self.run_of(connection))
        return None

    def _transfer(self, transfer: TransferRecord) -> None:
        connection = transfer.connection
        run = self.run_of(connection) if transfer.over else self._runs.owner_of(transfer)
        transfer = _of_run(transfer, run)
        if transfer.over:
            transfer = with_time_spent(transfer, self.on(connection.id))
        self._latest[connection.id] = (transfer, run)
        if run is not None:
            run.add_transfer(transfer)
        elif transfer.direction == OUTPUT and not transfer.over:
            self._sight.note_blind_spot(connection, transfer.time)
        if transfer.over:
            if run is None and transfer.joined_late:
                self._bus.later(transfer.time + _FIND_RUN, lambda: self._late_ended(transfer))
            else:
                self._bus.publish(TransferEnded(transfer, run))
            if _is_stated(transfer):
                self._broke(transfer, run, transfer.time)

    def _closed(self, event: ConnectionClosed) -> None:
        connection = event.connection
        latest, closer = self._latest.pop(connection.id, None), connection.closed_by()
        if latest is None and closer != NOBODY and not connection.has_start():
            self._hang_ups.put((connection.address(closer), connection.address(1 - closer)), connection)
        if latest is None and connection.dialogue() != DialogueKind.TRANSFER:
            return
        transfer, run = latest or (_unread_transfer(connection), None)
        transfer = transfer.changed(connection=connection)
        if run is not None:
            run.settle_transfer(transfer)
        if _is_stated(transfer) or transfer.outcome == COMPLETE or closer == NOBODY:
            return
        if transfer.outcome == FAILED or (transfer.outcome == CUT and not transfer.has_holes) or _lacks_ack(transfer):
            self._broke(transfer, run, connection.closing()[0])

    def _broke(self, transfer: TransferRecord, run: Run | None, time: float) -> None:
        if run is None and transfer.joined_late:
            self._bus.later(time + _FIND_RUN, lambda: self._publish_broke(*self._with_late_run(transfer)))
        else:
            self._bus.later(time + _SETTLE, lambda: self._publish_broke(transfer, run))

    def _late_ended(self, transfer: TransferRecord) -> None:
        transfer, run = self._with_late_run(transfer)
        if run is not None:
            run.add_transfer(transfer)
        self._bus.publish(TransferEnded(transfer, run))

    def _with_late_run(self, transfer: TransferRecord) -> tuple[TransferRecord, Run | None]:
        run = self._runs.owner_of_late(transfer)
        if run is not None and run.shadow().address != run.starter().address:
            is_input = transfer.connection.address(transfer.sender) == run.shadow().address
            transfer = transfer.changed(direction=INPUT if is_input else OUTPUT)
        return _of_run(transfer, run), run

    def _publish_broke(self, transfer: TransferRecord, run: Run | None) -> None:
        self._bus.publish(TransferBroke(transfer, run, self._left_first(transfer.connection, run)))

    def _left_first(self, connection: ConnectionRecord, run: Run | None) -> ConnectionRecord | None:
        """A process that dies closes all its sockets, but the FIN of a transfer has to wait behind the data."""
        closer, time = connection.closed_by(), connection.closing()[0]
        if closer == NOBODY:
            return None
        if run is None or run.connection is None:
            other = self._hang_ups.get((connection.address(1 - closer), connection.address(closer)))
        else:
            other = run.connection if closed_control(run.connection, connection, 1 - closer) else None
        return other if other is not None and 0 < time - other.closing()[0] <= TOGETHER else None


def closed_control(control: ConnectionRecord, connection: ConnectionRecord, side: int) -> bool:
    """Whether this side of a transfer's connection was the one that closed the job's control connection."""
    closer = control.closed_by()
    if closer == NOBODY or control.client == control.server:
        return closer == 1 - side  # on one host only the roles tell, and they are the other way round
    return control.address(closer) == connection.address(side)


def _is_stated(transfer: TransferRecord) -> bool:
    """Whether its messages alone tell of trouble, whatever becomes of its connection."""
    return transfer.suspect or (transfer.outcome == FAILED and not transfer.out_of_turn)


def _lacks_ack(transfer: TransferRecord) -> bool:
    """However little could be read, a transfer that runs to its end has the receiver's ack as its last bytes."""
    connection = transfer.connection
    sender, receiver = connection.end(transfer.sender), connection.end(transfer.receiver)
    has_acks = transfer.has_acks or transfer.sealed or connection.cipher == AES
    return has_acks and sender.last_data > receiver.last_data and sender.sent > _HANDSHAKE


def _of_run(transfer: TransferRecord, run: Run | None) -> TransferRecord:
    if run is not None:
        return transfer.changed(job=run.job or transfer.job, owner=run.owner, is_common=run.is_data_slot)
    if transfer.connection.dialogue() in (DialogueKind.SPOOL, DialogueKind.RETRIEVE):
        return transfer.changed(owner=transfer.connection.stated_user().partition("@")[0])
    return transfer


def _unread_transfer(connection: ConnectionRecord) -> TransferRecord:
    """Stands for a transfer of which the capture shows only the command."""
    direction, sender = (INPUT, SERVER) if connection.command == FILETRANS_UPLOAD else (OUTPUT, CLIENT)
    time, frame = connection.tcp.started, connection.tcp.first_frame
    return TransferRecord(time, frame, False, connection, direction, sender, 1 - sender, time, frame, UNKNOWN_OUTCOME)
