"""Joins the pieces of the runs that began before the capture did.

Such a run's control connection names neither its job nor its claim, and its other connections do not name the control
connection. But whatever happens to a job shows on all of them within moments, so they are joined by hosts and time.
"""

from cedarscope.pool.bus import Bus
from cedarscope.pool.late_pieces import TOGETHER, Pieces, SealedCalls, turned_round
from cedarscope.pool.run import Claim, Run, Step
from cedarscope.pool.run_table import RunTable
from cedarscope.pool.syscalls import note_hang_up
from cedarscope.protocol.commands import SERVER, DialogueKind
from cedarscope.protocol.connection import UNSEEN
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionOpened
from cedarscope.records.excerpt import Excerpt
from cedarscope.records.transfer import TransferRecord
from cedarscope.streams.flow import NOBODY


class LateRuns:
    def __init__(self, bus: Bus, table: RunTable) -> None:
        self._table = table
        self._pieces = Pieces()
        self._sealed_calls = SealedCalls()
        bus.subscribe(ConnectionOpened, self._opened)

    def note_message(self, run: Run | None, message: Excerpt) -> None:
        """For a message of a kind that control connections carry."""
        connection = message.connection
        if run is None:
            if connection.stage == UNSEEN and connection.command < 0 and message.sealed and not connection.is_udp:
                self._sealed_message(message)
        elif run.began_earlier and message.src == run.claim.startd.address:
            # A routine update is a single call. Anything else that happens to a job takes several.
            if message.time - run.last_call <= TOGETHER:
                self._stir(run, message.time)
            run.last_call = message.time

    def note_close(self, connection: ConnectionRecord) -> None:
        if not connection.has_start():
            self._sealed_calls.forget(connection)
            self._pieces.note_close(connection)

    def end(self, run: Run, control: ConnectionRecord, time: float) -> None:
        run.connection = control
        run.ended = run.claim.last_seen = time
        note_hang_up(run, control)
        if run.began_earlier and control.closed_by() != NOBODY:
            self._stir(run, control.closing()[0])
        self._table.review(run)

    def owner_of(self, transfer: TransferRecord) -> Run | None:
        connection = transfer.connection
        for run in self._pieces.stirred(connection.client, connection.server, transfer.ended or transfer.time):
            if not any(each.joined_late and each.first_frame != transfer.first_frame for each in run.transfers):
                return run
        return None

    def _opened(self, event: ConnectionOpened) -> None:
        connection = event.connection
        is_late = connection.stage == UNSEEN and connection.dialogue() == DialogueKind.ACTIVATION
        if is_late and connection.id not in self._table.running and connection.closed_by() == NOBODY:
            self._begin_nameless(connection, event.time, event.frame)

    def _sealed_message(self, message: Excerpt) -> None:
        starter = self._sealed_calls.starter_side(message)
        if starter != NOBODY:
            control = message.connection if starter == SERVER else turned_round(message.connection)
            self._begin_nameless(control, message.time, message.frame).last_call = message.time

    def _begin_nameless(self, control: ConnectionRecord, time: float, frame: int) -> Run:
        claim = Claim("")
        self._table.claims.set_parties(claim, control)
        run = self._table.begin(control.id, claim, control)
        claim.has_run = False  # it only stands in for the real claim
        run.accepted = run.began_earlier = True
        run.add(Step(time, frame, "running", "starter", "shadow", "it began before the capture"))
        return run

    def _stir(self, run: Run, time: float) -> None:
        self._pieces.stir(run, time)
        if _is_nameless(run):
            near = self._pieces.stirred(run.claim.schedd.address, run.claim.startd.address, time)
            if unjoined := [other for other in near if other.connection is None and other.claim.run is other]:
                self._table.join(run, unjoined[0].claim)

    def nameless(self, claim: Claim, time: float, within: float = TOGETHER) -> list[Run]:
        near = self._pieces.stirred(claim.schedd.address, claim.startd.address, time, within)
        return [run for run in near if _is_nameless(run) and not run.is_settled]

    def run_of(self, claim: Claim, connection: ConnectionRecord, submit_side: int, time: float) -> Run:
        """The run of a claim whose activation the capture lacks, since it came earlier or went another way."""
        self._table.claims.set_parties(claim, connection, submit_side)
        is_first, is_new = not claim.has_run, bool(claim.steps)
        if claim.run is None and (nameless := self.nameless(claim, time)):
            self._table.join(nameless[0], claim)
            return nameless[0]
        run = self._table.begin(connection.id, claim, None)
        run.accepted, run.began_earlier = True, is_first and not is_new
        if is_first:
            self._table.name(run, claim.job, claim.owner)
        self._pieces.stir(run, time)
        return run

    def find_predecessor(self, run: Run, time: float, is_same_job: bool) -> None:
        """A startd refuses to activate an old claim while the starter of a shadow that has died still holds it."""
        claim, (shadow, starter) = run.claim, (run.claim.schedd.address, run.claim.startd.address)
        lost = [each for each in self.nameless(claim, time) if each.ended and not each.exited]
        if run.accepted is not False or any(step.event == "try-again" for step in run.steps):
            return
        if lost:
            earlier = lost[0]
        elif (control := self._pieces.take_close(shadow, starter, time, shadow)) is not None:
            earlier = self._begin_nameless(control, *control.closing())
            self._table.release_control(control)
            self.end(earlier, control, control.closing()[0])
        else:
            return
        earlier.claim, earlier.successor = claim, run
        if is_same_job:
            earlier.job, earlier.global_job, earlier.owner = run.job, run.global_job, run.owner
        self._table.review(earlier)

    def find_close(self, run: Run, time: float) -> None:
        """A shadow asks for its starter as soon as it has lost the connection."""
        shadow, starter = run.claim.schedd.address, run.claim.startd.address
        if run.connection is not None or run.merged_into is not None:
            return
        if (control := self._pieces.take_close(shadow, starter, time, starter)) is not None:
            self.end(run, control, control.closing()[0])


def _is_nameless(run: Run) -> bool:
    """Whether it is known only by its control connection."""
    return not run.claim.has_run
