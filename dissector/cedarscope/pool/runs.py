"""Joins connections into the runs of jobs: by claim id, transfer key and shadow, and with no keys by session id."""

from cedarscope.pool.bus import Bus
from cedarscope.pool.claims import CLAIM_ID
from cedarscope.pool.directory import Directory, claim_of_session
from cedarscope.pool.late_pieces import turned_round
from cedarscope.pool.late_runs import LateRuns
from cedarscope.pool.party import Party
from cedarscope.pool.queue import Queue, ShadowUpdate
from cedarscope.pool.reconnects import Reconnects
from cedarscope.pool.run import SUCCEEDED, Run, step_of
from cedarscope.pool.run_table import REVIEW_AFTER, RunTable, job_paths
from cedarscope.pool.stops import Stops
from cedarscope.pool.syscalls import CONTROL_MESSAGES, note_message
from cedarscope.protocol.commands import SERVER, DialogueKind
from cedarscope.protocol.sandbox import INPUT
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionClosed
from cedarscope.records.excerpt import Excerpt
from cedarscope.records.frozen import Frozen
from cedarscope.records.transfer import TransferRecord
from cedarscope.streams.flow import NOBODY


class RunEnded(Frozen):
    """Its control connection is over. A reconnect may bring it back, and the claim's release is still to come."""

    def __init__(self, run: Run, control: ConnectionRecord) -> None:
        self.run = run
        self.control = control


class Runs:
    def __init__(self, bus: Bus, directory: Directory, queue: Queue) -> None:
        self._bus = bus
        self._table = RunTable(bus, directory, queue)
        self._late = LateRuns(bus, self._table)
        self.claims = self._table.claims
        bus.read("ACTIVATE_CLAIM", f"{CLAIM_ID} {job_paths('job')}", self._activate)
        bus.read("get_job_info_reply", job_paths("job"), self._job_sent)
        bus.read("RECYCLE_SHADOW", "", self._recycle)
        for types, paths in CONTROL_MESSAGES.items():
            bus.read(types, paths, self._control_message)
        bus.subscribe(ConnectionClosed, self._closed)
        bus.subscribe(ShadowUpdate, self._shadow_wrote)
        self._reconnects = Reconnects(bus, directory, self._table, self._late)
        self._stops = Stops(bus, directory, queue, self._table, self._late)

    def on(self, connection: ConnectionRecord) -> Run | None:
        """The run that an open connection controls."""
        return self._table.running.get(connection.id)

    def of_job(self, schedd: Party, job: str) -> Run | None:
        """A job's latest run, until that has settled."""
        return self._table.of_job(schedd, job)

    def owner_of(self, transfer: TransferRecord) -> Run | None:
        """For a transfer that is beginning."""
        connection = transfer.connection
        if connection.dialogue() != DialogueKind.TRANSFER:
            return None
        if transfer.key_digest in self._table.by_key_digest:
            return self._table.by_key_digest[transfer.key_digest]
        if not claim_of_session(connection):
            return self._owner_by_hosts(connection)
        claim = self.claims.named("", "", connection, transfer.time)
        run = claim.run
        if run is None or (run.connection is None and run.transfers and transfer.direction == INPUT):
            run = self._late.run_of(claim, connection, SERVER, transfer.time)
        if run.began_earlier or run.connection is None:
            self._table.set_shadow(run, connection.server_sinful)
        return run

    def owner_of_late(self, transfer: TransferRecord) -> Run | None:
        """For a transfer that was joined in mid-file, a moment after its end, which its run has then reacted to."""
        return self._late.owner_of(transfer)

    def _owner_by_hosts(self, connection: ConnectionRecord) -> Run | None:
        """Without match sessions: the job of the shadow that it dials, or else the only one between the two hosts."""
        if (run := self._table.by_shadow.get(connection.server_sinful)) is not None and not run.key_digest:
            return run
        between = self._table.by_hosts.get((connection.server, connection.client), {})
        candidates = [run for run in between.values() if not run.key_digest]
        return candidates[0] if len(candidates) == 1 else None

    def _activate(self, message: Excerpt) -> None:
        connection, table = message.connection, self._table
        if connection.is_udp:  # it would get no answer, and no close would let go of it
            return
        claim = self.claims.named_in(message)
        earlier, is_old_claim = claim.run, bool(claim.public_id) and not claim.has_run and not claim.steps
        self.claims.set_parties(claim, connection)
        run = table.begin(connection.id, claim, connection)
        self._table.read_job(run, message, "job")
        sibling = table.by_shadow.get(connection.client_sinful)
        if sibling is not None and sibling.claim is not claim and not sibling.ended:
            sibling.is_parallel = run.is_parallel = True
        table.set_shadow(run, connection.client_sinful)
        run.add(step_of(message, "activate", "shadow", "startd"))
        last_claim = message.string("job.LastPublicClaimId").rpartition("#")[0]
        if (before := self.claims.with_id(last_claim)) is not None:
            named = earlier if before is claim else before.run
            if named is not None and named.began_earlier and not named.has_finished():
                table.name(named, run.job, run.owner)
                table.name(run, run.job)
        if earlier is not None and claim.public_id and earlier.accepted and not earlier.exited:
            earlier.successor = run
        elif is_old_claim:
            is_same_job = last_claim == claim.public_id
            self._bus.later(
                message.time + REVIEW_AFTER, lambda: self._late.find_predecessor(run, message.time, is_same_job)
            )

    def _job_sent(self, message: Excerpt) -> None:
        if (run := self.on(message.connection)) is not None:
            self._table.read_job(run, message, "job")

    def _control_message(self, message: Excerpt) -> None:
        run = self.on(message.connection)
        if run is not None:
            note_message(run, message)
        self._late.note_message(run, message)

    def _closed(self, event: ConnectionClosed) -> None:
        connection = event.connection
        run = self._table.release_control(connection)
        self._late.note_close(connection)
        if run is None or run.connection is None:
            return
        if run.began_earlier and connection.client != run.connection.client:
            connection = turned_round(connection)
        if run.connection.id != connection.id:  # a reconnect replaced it
            if run.replaced is not None and run.replaced.id == connection.id:
                run.replaced = connection
            return
        if run.reconnect == SUCCEEDED and connection.closed_by() != NOBODY:
            run.reconnect, run.reconnected_by, run.replaced = "", "", None
        self._late.end(run, connection, event.time)
        self._bus.publish(RunEnded(run, connection))

    def _shadow_wrote(self, update: ShadowUpdate) -> None:
        if (run := self._table.by_shadow.get(update.shadow_address)) is not None:
            self._table.apply(run, update)
        elif update.shadow_address:
            self._table.updates.put(update.shadow_address, update)

    def _recycle(self, message: Excerpt) -> None:
        self._table.by_shadow.pop(message.connection.client_sinful, None)
