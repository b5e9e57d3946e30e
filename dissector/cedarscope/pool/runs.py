"""Joins connections into the runs of jobs: by claim id, by transfer key, and with no keys by session id."""

from typing import Final, NamedTuple

from cedarscope.capture.bounded import Bounded
from cedarscope.pool.bus import Bus
from cedarscope.pool.claims import CLAIM_ID, Claims
from cedarscope.pool.directory import Directory, claim_of_session
from cedarscope.pool.run import Claim, Run, Step, step_of
from cedarscope.pool.syscalls import CONTROL_MESSAGES, note_hang_up, note_message
from cedarscope.protocol.commands import CLIENT, SERVER, DialogueKind
from cedarscope.protocol.connection import UNSEEN
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionClosed, ConnectionOpened
from cedarscope.records.excerpt import Excerpt
from cedarscope.records.transfer import TransferRecord
from cedarscope.streams.flow import NOBODY
from cedarscope.wire.secrets import session_of

_STOPS: Final = {
    "DEACTIVATE_CLAIM": "deactivate",
    "DEACTIVATE_CLAIM_FORCIBLY": "deactivate",
    "DEACTIVATE_CLAIM_JOB_DONE": "deactivate",
    "DEACTIVATE_CLAIM_FINAL_XFER": "deactivate",
    "RELEASE_CLAIM": "release",
}


class RunBegan(NamedTuple):
    """Also published, when it is forgotten, for a claim that was never activated."""

    run: Run


class RunEnded(NamedTuple):
    """Its control connection is over. A reconnect may bring it back, and the claim's release is still to come."""

    run: Run
    control: ConnectionRecord


class Runs:
    def __init__(self, bus: Bus, directory: Directory) -> None:
        self._bus = bus
        self._directory = directory
        self._running: dict[int, Run] = {}  # by control connection
        self._by_key_digest: dict[str, Run] = {}
        self._locating: Bounded[tuple[str, str], Claim] = bus.table()  # by the hosts of a reconnect under way
        self.claims = Claims(bus, directory, self._claim_dropped)
        bus.read("ACTIVATE_CLAIM", f"{CLAIM_ID} {_job_paths('job')}", self._activate)
        bus.read("get_job_info_reply", _job_paths("job"), self._job_sent)
        reconnect = f"request.Command request.ClaimId #request.ClaimId {_job_paths('request')}"
        bus.read("CA_CMD", reconnect, self._claim_action)
        bus.read(" ".join(_STOPS), CLAIM_ID, self._stop)
        for types, paths in CONTROL_MESSAGES.items():
            bus.read(types, paths, self._control_message)
        bus.subscribe(ConnectionOpened, self._opened)
        bus.subscribe(ConnectionClosed, self._closed)

    def on(self, connection: ConnectionRecord) -> Run | None:
        """The run that an open connection controls."""
        return self._running.get(connection.id)

    def owner_of(self, transfer: TransferRecord) -> Run | None:
        connection = transfer.connection
        if connection.dialogue() != DialogueKind.TRANSFER:
            return None
        if transfer.key_digest in self._by_key_digest:
            return self._by_key_digest[transfer.key_digest]
        if public_id := claim_of_session(connection):
            claim = self.claims.with_id(public_id)
            return None if claim is None else claim.run
        return self._owner_by_hosts(connection)

    def _owner_by_hosts(self, connection: ConnectionRecord) -> Run | None:
        """Without match sessions: the job of the shadow that it dials, or else the only one between the two hosts."""
        candidates = []
        for run in self._running.values():
            control = run.connection
            if control is None or (control.client, control.server) != (connection.server, connection.client):
                continue
            if run.key_digest:
                continue
            if connection.server_sinful and control.client_sinful == connection.server_sinful:
                return run
            candidates.append(run)
        return candidates[0] if len(candidates) == 1 else None

    def _opened(self, event: ConnectionOpened) -> None:
        """A job that began before the capture did."""
        connection = event.connection
        if connection.stage != UNSEEN or connection.dialogue() != DialogueKind.ACTIVATION:
            return
        if connection.id not in self._running and connection.closed_by() == NOBODY:
            run = self._begin(self.claims.named("", "", connection, event.time), connection)
            run.accepted = True
            run.add(Step(event.time, event.frame, "activated", "starter", "shadow"))

    def _control_message(self, message: Excerpt) -> None:
        run = self._running.get(message.connection.id)
        if run is not None:
            note_message(run, message)

    def _closed(self, event: ConnectionClosed) -> None:
        connection = event.connection
        run = self._running.pop(connection.id, None)
        if run is None or run.connection is None or run.connection.id != connection.id:  # a reconnect replaced it
            return
        run.connection = connection
        run.ended = run.claim.last_seen = event.time
        note_hang_up(run, connection)
        self._bus.publish(RunEnded(run, connection))

    def _claim_dropped(self, claim: Claim) -> None:
        if claim.run is not None:
            self._by_key_digest.pop(claim.run.key_digest, None)
        elif claim.steps:
            self._begin(claim, None)

    def _begin(self, claim: Claim, connection: ConnectionRecord | None) -> Run:
        if claim.run is not None:
            self._by_key_digest.pop(claim.run.key_digest, None)
        run = claim.run = Run(claim, connection)
        run.steps, claim.steps = claim.steps, []
        if connection is None:
            run.job, run.global_job = claim.job, claim.global_job
        else:
            self.claims.set_parties(claim, connection)
            self._running[connection.id] = run
        self._bus.publish(RunBegan(run))
        return run

    def _activate(self, message: Excerpt) -> None:
        if not message.connection.is_udp:  # it would get no answer, and no close would let go of it
            run = self._begin(self.claims.named_in(message), message.connection)
            self._read_job(run, message, "job")
            run.add(step_of(message, "activate", "shadow", "startd"))

    def _job_sent(self, message: Excerpt) -> None:
        if (run := self._running.get(message.connection.id)) is not None:
            self._read_job(run, message, "job")

    def _read_job(self, run: Run, message: Excerpt, field: str) -> None:
        if (job := message.job_id(field)) is not None:
            run.job, run.global_job = job, message.string(f"{field}.GlobalJobId")
            run.owner = message.string(f"{field}.Owner")
        if digest := message.string(f"#{field}.TransferKey"):
            self._by_key_digest.pop(run.key_digest, None)
            run.key_digest = digest
            self._by_key_digest[digest] = run

    def _claim_action(self, message: Excerpt) -> None:
        connection, command = message.connection, message.string("request.Command")
        if connection.is_udp:
            return
        # Sealed, it is taken for a reconnect, since a starter is asked for little else.
        if command == "CA_RECONNECT_JOB" or (not command and self._directory.daemon(connection, SERVER) == "starter"):
            self._reconnect(message)
        elif command == "CA_LOCATE_STARTER":  # the request to the starter that follows will not name the claim
            claim = self.claims.named_in(message, "request.ClaimId")
            claim.global_job = message.string("request.GlobalJobId")
            self.claims.set_parties(claim, connection)
            self._locating.put((connection.client, connection.server), claim)

    def _reconnect(self, message: Excerpt) -> None:
        connection = message.connection
        claim = self._locating.pop((connection.client, connection.server))
        if claim is None or session_of(f"{connection.session}#"):  # a claim's own session is surer than the hosts
            claim = self.claims.named("", "", connection, message.time)
        run = claim.run or self._begin(claim, connection)
        if run.job is None and claim.global_job.count("#") == 2:  # schedd#job#time
            run.job, run.global_job = claim.global_job.split("#")[1], claim.global_job
        run.connection, run.accepted, run.ended = connection, True, 0.0
        self._running[connection.id] = run
        self._read_job(run, message, "request")
        run.add(step_of(message, "reconnect", "shadow", "starter"))

    def _stop(self, message: Excerpt) -> None:
        claim = self.claims.named_in(message)
        step, run = self._stop_step(message, claim), claim.run
        if run is None:
            claim.add(step)
            return
        if not run.ended and not run.exited:
            run.stopped_by = run.stopped_by or message.type
        run.add(step)

    def _stop_step(self, message: Excerpt, claim: Claim) -> Step:
        event = _STOPS[message.type]
        sender = self._directory.daemon(message.connection, CLIENT) or ("shadow" if event == "deactivate" else "schedd")
        if message.src == claim.startd.address and message.src != claim.schedd.address:
            sender = "startd"
        return step_of(message, event, sender, "schedd" if sender == "startd" else "startd", message.type)


def _job_paths(field: str) -> str:
    return f"{field}.ClusterId {field}.ProcId {field}.GlobalJobId {field}.Owner #{field}.TransferKey"
