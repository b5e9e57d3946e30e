"""Joins connections into the runs of jobs: by claim id, transfer key and shadow, and with no keys by session id."""

from typing import Final, NamedTuple

from cedarscope.capture.bounded import Bounded
from cedarscope.pool.bus import Bus
from cedarscope.pool.claims import CLAIM_ID, CLAIM_LEASE
from cedarscope.pool.directory import Directory, claim_of_session
from cedarscope.pool.hold_codes import USER_REQUEST
from cedarscope.pool.late_runs import TOGETHER, LateRuns, SealedCalls, turned_round
from cedarscope.pool.party import Party
from cedarscope.pool.queue import Queue, QueueEvent, ShadowUpdate
from cedarscope.pool.run import FAILED, SUCCEEDED, TRYING, Action, Claim, Run, Step, step_of
from cedarscope.pool.run_table import REVIEW_AFTER, RunTable
from cedarscope.pool.syscalls import CONTROL_MESSAGES, note_hang_up, note_message
from cedarscope.protocol.commands import CLIENT, SERVER, DialogueKind
from cedarscope.protocol.connection import UNSEEN
from cedarscope.protocol.sandbox import INPUT
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionClosed, ConnectionOpened
from cedarscope.records.excerpt import Excerpt
from cedarscope.records.transfer import TransferRecord
from cedarscope.records.update import Invalidation
from cedarscope.streams.flow import NOBODY
from cedarscope.wire.secrets import session_of

_STOPS: Final = {
    "DEACTIVATE_CLAIM": "deactivate",
    "DEACTIVATE_CLAIM_FORCIBLY": "deactivate",
    "DEACTIVATE_CLAIM_JOB_DONE": "deactivate",
    "DEACTIVATE_CLAIM_FINAL_XFER": "deactivate",
    "RELEASE_CLAIM": "release",
}
_JOB_ATTRIBUTES: Final = "ClusterId ProcId GlobalJobId Owner NumJobStarts JobUniverse LastPublicClaimId"
_PARALLEL_UNIVERSE: Final = 11
_FIRST_DATA_SLOT: Final = -1000  # the schedd numbers the slots for common files downwards from this ProcId


class RunEnded(NamedTuple):
    """Its control connection is over. A reconnect may bring it back, and the claim's release is still to come."""

    run: Run
    control: ConnectionRecord


class Runs:
    def __init__(self, bus: Bus, directory: Directory, queue: Queue) -> None:
        self._bus = bus
        self._directory = directory
        self._queue = queue
        self._table = RunTable(bus, directory, queue)
        self._late = LateRuns()
        self._sealed_calls = SealedCalls()
        self._locating: Bounded[tuple[str, str], Claim] = bus.table()  # by the hosts of a reconnect under way
        self._asking: dict[int, Run] = {}  # by the connection on which its shadow asks for its starter
        self.claims = self._table.claims
        bus.read("ACTIVATE_CLAIM", f"{CLAIM_ID} {_job_paths('job')}", self._activate)
        bus.read("get_job_info_reply", _job_paths("job"), self._job_sent)
        reconnect = f"request.Command request.ClaimId #request.ClaimId {_job_paths('request')}"
        bus.read("CA_CMD", reconnect, self._claim_action)
        bus.read("CA_CMD_REPLY", "reply.Result reply.ErrorString", self._claim_action_answered)
        bus.read(" ".join(_STOPS), CLAIM_ID, self._stop)
        bus.read("RECYCLE_SHADOW", "", self._recycle)
        for types, paths in CONTROL_MESSAGES.items():
            bus.read(types, paths, self._control_message)
        bus.subscribe(ConnectionOpened, self._opened)
        bus.subscribe(ConnectionClosed, self._closed)
        bus.subscribe(ShadowUpdate, self._shadow_wrote)
        bus.subscribe(QueueEvent, self._queue_event)
        bus.subscribe(Invalidation, self._invalidation)

    def on(self, connection: ConnectionRecord) -> Run | None:
        """The run that an open connection controls."""
        return self._table.running.get(connection.id)

    def of_job(self, schedd: Party, job: str) -> Run | None:
        """A job's latest run, until that has settled."""
        return self._table.by_job.get((self._queue.schedd(schedd), job))

    # Transfers.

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
            run = self._find_late(claim, connection, SERVER, transfer.time)
        if run.began_earlier or run.connection is None:
            self._table.set_shadow(run, connection.server_sinful)
        return run

    def owner_of_late(self, transfer: TransferRecord) -> Run | None:
        """For a transfer that was joined in mid-file, a moment after its end, which its run has then reacted to."""
        connection = transfer.connection
        near = self._late.stirred(connection.client, connection.server, transfer.ended or transfer.time)
        for run in near:
            if not any(each.joined_late and each.first_frame != transfer.first_frame for each in run.transfers):
                return run
        return None

    def _owner_by_hosts(self, connection: ConnectionRecord) -> Run | None:
        """Without match sessions: the job of the shadow that it dials, or else the only one between the two hosts."""
        if (run := self._table.by_shadow.get(connection.server_sinful)) is not None and not run.key_digest:
            return run
        between = self._table.by_hosts.get((connection.server, connection.client), {})
        candidates = [run for run in between.values() if not run.key_digest]
        return candidates[0] if len(candidates) == 1 else None

    # Control connections.

    def _activate(self, message: Excerpt) -> None:
        connection, table = message.connection, self._table
        if connection.is_udp:  # it would get no answer, and no close would let go of it
            return
        claim = self.claims.named_in(message)
        earlier, is_old_claim = claim.run, bool(claim.public_id) and not claim.has_run and not claim.steps
        self.claims.set_parties(claim, connection)
        run = table.begin(connection.id, claim, connection)
        self._read_job(run, message, "job")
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
            self._bus.later(message.time + REVIEW_AFTER, lambda: self._find_predecessor(run, message.time, is_same_job))

    def _job_sent(self, message: Excerpt) -> None:
        if (run := self.on(message.connection)) is not None:
            self._read_job(run, message, "job")

    def _read_job(self, run: Run, message: Excerpt, field: str) -> None:
        if (job := message.job_id(field)) is not None:
            self._table.name(run, job, message.string(f"{field}.Owner"))
            run.global_job = message.string(f"{field}.GlobalJobId")
            run.earlier_starts = message.integer(f"{field}.NumJobStarts") or 0
            run.is_parallel = run.is_parallel or message.integer(f"{field}.JobUniverse") == _PARALLEL_UNIVERSE
            run.is_data_slot = (message.integer(f"{field}.ProcId") or 0) <= _FIRST_DATA_SLOT
        if digest := message.string(f"#{field}.TransferKey"):
            self._table.by_key_digest.pop(run.key_digest, None)
            run.key_digest = digest
            self._table.by_key_digest[digest] = run

    def _control_message(self, message: Excerpt) -> None:
        connection = message.connection
        run = self.on(connection)
        if run is None:
            if connection.stage == UNSEEN and connection.command < 0 and message.sealed and not connection.is_udp:
                self._sealed_message(message)
            return
        note_message(run, message)
        if run.began_earlier and message.src == run.claim.startd.address:
            # A routine update is a single call. Anything else that happens to a job takes several.
            if message.time - run.last_call <= TOGETHER:
                self._stir(run, message.time)
            run.last_call = message.time

    def _closed(self, event: ConnectionClosed) -> None:
        connection = event.connection
        if self._asking:
            self._asking.pop(connection.id, None)
        run = self._table.release_control(connection)
        if not connection.has_start():
            self._sealed_calls.forget(connection)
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
        self._end(run, connection, event.time)
        self._bus.publish(RunEnded(run, connection))

    def _end(self, run: Run, control: ConnectionRecord, time: float) -> None:
        run.connection = control
        run.ended = run.claim.last_seen = time
        note_hang_up(run, control)
        if run.began_earlier and control.closed_by() != NOBODY:
            self._stir(run, control.closing()[0])
        self._table.review(run)

    # Runs that began before the capture.

    def _opened(self, event: ConnectionOpened) -> None:
        connection = event.connection
        is_late = connection.stage == UNSEEN and connection.dialogue() == DialogueKind.ACTIVATION
        if is_late and self.on(connection) is None and connection.closed_by() == NOBODY:
            self._begin_nameless(connection, event.time, event.frame)

    def _sealed_message(self, message: Excerpt) -> None:
        starter = self._sealed_calls.starter_side(message)
        if starter != NOBODY:
            control = message.connection if starter == SERVER else turned_round(message.connection)
            self._begin_nameless(control, message.time, message.frame).last_call = message.time

    def _begin_nameless(self, control: ConnectionRecord, time: float, frame: int) -> Run:
        claim = Claim("")
        self.claims.set_parties(claim, control)
        run = self._table.begin(control.id, claim, control)
        claim.has_run = False  # it only stands in for the real claim
        run.accepted = run.began_earlier = True
        run.add(Step(time, frame, "running", "starter", "shadow", "it began before the capture"))
        return run

    def _stir(self, run: Run, time: float) -> None:
        self._late.stir(run, time)
        if _is_nameless(run):
            near = self._late.stirred(run.claim.schedd.address, run.claim.startd.address, time)
            if unjoined := [other for other in near if other.connection is None and other.claim.run is other]:
                self._table.join(run, unjoined[0].claim)

    def _nameless(self, claim: Claim, time: float, within: float = TOGETHER) -> list[Run]:
        near = self._late.stirred(claim.schedd.address, claim.startd.address, time, within)
        return [run for run in near if _is_nameless(run) and not run.is_settled]

    def _find_late(self, claim: Claim, connection: ConnectionRecord, submit_side: int, time: float) -> Run:
        """The run of a claim whose activation the capture lacks, since it came earlier or went another way."""
        self.claims.set_parties(claim, connection, submit_side)
        is_first, is_new = not claim.has_run, bool(claim.steps)
        if claim.run is None and (nameless := self._nameless(claim, time)):
            self._table.join(nameless[0], claim)
            return nameless[0]
        run = self._table.begin(connection.id, claim, None)
        run.accepted, run.began_earlier = True, is_first and not is_new
        if is_first:
            self._table.name(run, claim.job, claim.owner)
        self._late.stir(run, time)
        return run

    def _find_predecessor(self, run: Run, time: float, is_same_job: bool) -> None:
        """A startd refuses to activate an old claim while the starter of a shadow that has died still holds it."""
        claim, (shadow, starter) = run.claim, (run.claim.schedd.address, run.claim.startd.address)
        lost = [each for each in self._nameless(claim, time) if each.ended and not each.exited]
        if run.accepted is not False or any(step.event == "try-again" for step in run.steps):
            return
        if lost:
            earlier = lost[0]
        elif (control := self._late.take_close(shadow, starter, time, shadow)) is not None:
            earlier = self._begin_nameless(control, *control.closing())
            self._table.release_control(control)
            self._end(earlier, control, control.closing()[0])
        else:
            return
        earlier.claim, earlier.successor = claim, run
        if is_same_job:
            earlier.job, earlier.global_job, earlier.owner = run.job, run.global_job, run.owner
        self._table.review(earlier)

    def _find_close(self, run: Run, time: float) -> None:
        """A shadow asks for its starter as soon as it has lost the connection."""
        shadow, starter = run.claim.schedd.address, run.claim.startd.address
        if run.connection is not None or run.merged_into is not None:
            return
        if (control := self._late.take_close(shadow, starter, time, starter)) is not None:
            self._end(run, control, control.closing()[0])

    # Reconnects.

    def _claim_action(self, message: Excerpt) -> None:
        connection, command = message.connection, message.string("request.Command")
        if connection.is_udp:
            return
        # Sealed, it is taken for a reconnect, since a starter is asked for little else.
        if command == "CA_RECONNECT_JOB" or (not command and self._directory.daemon(connection, SERVER) == "starter"):
            self._reconnect(message)
        elif command == "CA_LOCATE_STARTER" or (not command and claim_of_session(connection)):
            self._locate(message)

    def _locate(self, message: Excerpt) -> None:
        connection, claim = message.connection, self.claims.named_in(message, "request.ClaimId")
        claim.global_job = message.string("request.GlobalJobId")
        claim.job = claim.global_job.split("#")[1] if claim.global_job.count("#") == 2 else None  # schedd#job#time
        self.claims.set_parties(claim, connection)
        self._locating.put((connection.client, connection.server), claim)  # the request to the starter names no claim
        if self._directory.daemon(connection, CLIENT) != "shadow":  # the schedd asks too, for condor_ssh_to_job
            return
        run = claim.run
        if run is None:
            lost = [each for each in self._nameless(claim, message.time, CLAIM_LEASE) if each.ended and not each.exited]
            if lost:
                self._table.join(lost[0], claim)
            run = claim.run or self._find_late(claim, connection, CLIENT, message.time)
        self._table.name(run, claim.job)
        if run.reconnect != TRYING:
            run.reconnect, run.reconnect_at, run.replaced = TRYING, message.time, None
        run.reconnected_by, self._asking[connection.id] = connection.client_sinful, run
        run.add(step_of(message, "locate", "shadow", "startd", "it has no connection to its starter"))
        asking = run
        self._bus.later(message.time + REVIEW_AFTER, lambda: self._find_close(asking, message.time))
        self._table.review(run)

    def _claim_action_answered(self, answer: Excerpt) -> None:
        run = self._asking.pop(answer.connection.id, None)
        if run is not None and answer.string("reply.Result") not in ("Success", ""):
            run = run.merged_into or run
            run.reconnect, run.reconnect_error = FAILED, answer.string("reply.ErrorString")
            run.add(step_of(answer, "locate-failed", "startd", "shadow", "it has no such job"))
            self._table.review(run)

    def _reconnect(self, message: Excerpt) -> None:
        connection, table = message.connection, self._table
        claim = self._locating.pop((connection.client, connection.server))
        if claim is None or session_of(f"{connection.session}#"):  # a claim's own session is surer than the hosts
            claim = self.claims.named("", "", connection, message.time)
        run = claim.run or self._find_late(claim, connection, CLIENT, message.time)
        table.name(run, claim.job)
        run.replaced, run.accepted, run.ended = run.connection, True, 0.0
        run.reconnect, run.reconnect_at = SUCCEEDED, message.time
        table.control(run, connection)
        is_same_shadow = run.shadow_address == connection.client_sinful
        run.reconnected_by = run.shadow_address if is_same_shadow else ""
        table.set_shadow(run, connection.client_sinful)
        self._read_job(run, message, "request")
        run.add(step_of(message, "reconnect", "shadow", "starter"))
        table.review(run)

    # Requests to stop.

    def _stop(self, message: Excerpt) -> None:
        claim = self.claims.named_in(message)
        step = self._stop_step(message, claim)
        claim.is_released = claim.is_released or (step.event == "release" and bool(claim.public_id))
        run = claim.run
        if run is None and not claim.has_run and not claim.steps:
            run = self._stopped_late(claim, message, step)
        if run is None:
            claim.add(step)
            return
        if not run.ended and not run.exited and not run.stopped_by and run.reconnect not in (TRYING, FAILED):
            run.stopped_by = message.type
            if message.type == "DEACTIVATE_CLAIM" and run.accepted:
                self._find_command(run, message)
        if run.reconnect == TRYING:
            run.reconnect = FAILED
        if run.connection is None and message.type != "DEACTIVATE_CLAIM":
            run.ended = run.ended or message.time
        if run.began_earlier and step.src == "shadow":
            self._table.set_shadow(run, message.connection.client_sinful)
        run.add(step)
        self._table.review(run)

    def _stopped_late(self, claim: Claim, message: Excerpt, step: Step) -> Run | None:
        """Only a shadow's request proves that a job ran, since an idle claim is released too."""
        if step.src == "shadow" and claim.public_id:
            return self._find_late(claim, message.connection, CLIENT, message.time)
        self.claims.set_parties(claim, message.connection, SERVER if step.src == "startd" else CLIENT)
        if nameless := self._nameless(claim, message.time):
            self._table.join(nameless[0], claim)
        return claim.run

    def _stop_step(self, message: Excerpt, claim: Claim) -> Step:
        event = _STOPS[message.type]
        sender = self._directory.daemon(message.connection, CLIENT) or ("shadow" if event == "deactivate" else "schedd")
        if message.src == claim.startd.address and message.src != claim.schedd.address:
            sender = "startd"
        return step_of(message, event, sender, "schedd" if sender == "startd" else "startd", message.type)

    def _find_command(self, run: Run, message: Excerpt) -> None:
        """Ties a run to the user's command that has just stopped it, where the ids did not."""
        schedd = self._queue.schedd(run.claim.schedd)
        command = self._queue.command_before(schedd, message.time)
        if command is None or run.action is not None or (command.jobs and run.job is not None):
            return
        unknown = [job for job in command.jobs if self.of_job(schedd, job) is None]
        if unknown or not command.jobs:
            run.action = command.action
        if len(unknown) == 1:
            self._table.name(run, unknown[0])

    # The queue.

    def _shadow_wrote(self, update: ShadowUpdate) -> None:
        if (run := self._table.by_shadow.get(update.shadow_address)) is not None:
            self._table.apply(run, update)
        elif update.shadow_address:
            self._table.updates.put(update.shadow_address, update)

    def _recycle(self, message: Excerpt) -> None:
        self._table.by_shadow.pop(message.connection.client_sinful, None)

    def _queue_event(self, event: QueueEvent) -> None:
        run = self.of_job(event.schedd, event.job) if event.verb in ("removed", "held", "vacated") else None
        if run is None:
            return
        if event.verb == "held" and not event.by and event.hold_code != USER_REQUEST:
            run.hold_code = run.hold_code if run.is_held() else event.hold_code
            run.hold_subcode, run.hold_reason = event.hold_subcode, event.reason
            self._table.review(run)
        elif not run.ended and not run.exited:
            run.action = run.action or Action(event.time, event.verb, event.by, event.reason)

    def _invalidation(self, invalidation: Invalidation) -> None:
        if invalidation.type != "INVALIDATE_SCHEDD_ADS":
            return
        schedd = self._queue.schedd(self._directory.party(invalidation.connection, CLIENT))
        for run in (*self._table.running.values(), *self._table.by_shadow.values()):
            if self._queue.schedd(run.claim.schedd) == schedd:
                run.schedd_left = invalidation.time


def _is_nameless(run: Run) -> bool:
    """Whether it is known only by its control connection."""
    return not run.claim.has_run


def _job_paths(field: str) -> str:
    return " ".join([f"{field}.{name}" for name in _JOB_ATTRIBUTES.split()]) + f" #{field}.TransferKey"
