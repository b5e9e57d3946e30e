"""Notices a startd whose port the capture's filter leaves out."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.pool.bus import MAX_TRACKED, Bus
from cedarscope.pool.directory import Directory, claim_of_session
from cedarscope.pool.party import Party
from cedarscope.pool.run import Run
from cedarscope.pool.runs import Runs
from cedarscope.pool.sight import Sight
from cedarscope.protocol.commands import CLIENT
from cedarscope.protocol.sandbox import INPUT
from cedarscope.protocol.signs import WELL_KNOWN_PORT
from cedarscope.records.events import ConnectionOpened
from cedarscope.records.frozen import Frozen
from cedarscope.records.transfer import TransferRecord

_SET_UP: Final = 0.5  # seconds from an activation to its input transfer
_DIALLED_WITHIN: Final = 5.0  # seconds after a job's last transfer, by which its shadow has dialled the startd


class PortOutOfSight(Frozen):
    def __init__(self, time: float, frame: int, startd: Party, port: int) -> None:
        self.time = time
        self.frame = frame
        self.startd = startd
        self.port = port


class Ports:
    """A starter's transfers come to the shadow's port, so they show even where the calls to its startd do not."""

    def __init__(self, bus: Bus, directory: Directory, runs: Runs, sight: Sight) -> None:
        self._sight = sight
        self._bus = bus
        self._directory = directory
        self._runs = runs
        self._known: Bounded[tuple[str, int], bool] = Bounded(MAX_TRACKED)  # seen, or already published
        bus.subscribe(ConnectionOpened, self._opened)
        bus.subscribe(TransferRecord, self._transfer)

    def _opened(self, event: ConnectionOpened) -> None:
        if event.connection.server_port != WELL_KNOWN_PORT:
            self._known.put((event.connection.server, event.connection.server_port), True)

    def _transfer(self, transfer: TransferRecord) -> None:
        connection = transfer.connection
        claim_id = claim_of_session(connection)
        if not transfer.over or not claim_id:
            return
        claim, address = self._runs.claims.with_id(claim_id), self._directory.sinful(claim_id)
        if address.has_ccb or address.port in (WELL_KNOWN_PORT, connection.server_port):
            return
        if claim is not None and claim.run is not None and claim.run.connection is None and claim.run.transfers:
            startd = self._directory.party(connection, CLIENT).as_daemon("startd")
            unseen = PortOutOfSight(transfer.time, transfer.frame, startd, address.port)
            since_start = connection.tcp.started - self._sight.started()
            is_new = not claim.run.began_earlier or since_start > _SET_UP or len(claim.run.transfers) > 1
            if is_new and claim.run.transfers[0].direction == INPUT:
                self._publish(unseen)
            else:
                run = claim.run
                self._bus.timeout(transfer.time + _DIALLED_WITHIN, lambda: self._publish_if_alone(unseen, run))

    def _publish_if_alone(self, unseen: PortOutOfSight, run: Run) -> None:
        if run.connection is None and run.merged_into is None:
            self._publish(unseen)

    def _publish(self, unseen: PortOutOfSight) -> None:
        if self._known.get((unseen.startd.address, unseen.port)) is None:
            self._known.put((unseen.startd.address, unseen.port), True)
            self._bus.publish(unseen)
