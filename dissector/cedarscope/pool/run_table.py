"""The runs being followed: how each is found, and when it is reviewed and let go."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.pool.bus import MAX_TRACKED, Bus
from cedarscope.pool.claims import CLAIM_LEASE, Claims
from cedarscope.pool.directory import Directory
from cedarscope.pool.losses import loss_of
from cedarscope.pool.party import Party
from cedarscope.pool.queue import Queue, ShadowUpdate
from cedarscope.pool.run import Claim, Run
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.excerpt import Excerpt
from cedarscope.records.frozen import Frozen

REVIEW_AFTER: Final = 1.0  # seconds for a run's other connections to show why it ended
_SETTLE_AFTER: Final = 15.0  # seconds for the last messages about a run that is over
_JOB_ATTRIBUTES: Final = "ClusterId ProcId GlobalJobId Owner NumJobStarts JobUniverse LastPublicClaimId"
_PARALLEL_UNIVERSE: Final = 11
_FIRST_DATA_SLOT: Final = -1000  # the schedd numbers the slots for common files downwards from this ProcId


class RunBegan(Frozen):
    """Also published, when it is forgotten, for a claim that was never activated."""

    def __init__(self, run: Run) -> None:
        self.run = run


class RunReviewed(Frozen):
    """A run has ended, or more has been learned of its end, and its `loss` is current. It may come several times."""

    def __init__(self, run: Run) -> None:
        self.run = run


class RunSettled(Frozen):
    """The pool has let go of a run, which will not change again."""

    def __init__(self, run: Run) -> None:
        self.run = run


class RunTable:
    def __init__(self, bus: Bus, directory: Directory, queue: Queue) -> None:
        self.claims = Claims(bus, directory, self._claim_dropped)
        self.running: dict[int, Run] = {}  # by control connection
        self.by_hosts: dict[tuple[str, str], dict[int, Run]] = {}  # the same, by the shadow's and starter's addresses
        self.by_key_digest: dict[str, Run] = {}
        self.by_shadow: dict[str, Run] = {}  # the latest, by the shadow's address
        self.by_job: dict[tuple[Party, str], Run] = {}  # the latest
        self.updates: Bounded[str, ShadowUpdate] = Bounded(MAX_TRACKED)  # of the shadows that have no run yet
        self._bus = bus
        self._queue = queue
        self._due: set[Run] = set()  # for a review

    def begin(self, number: int, claim: Claim, connection: ConnectionRecord | None) -> Run:
        earlier = claim.run
        run = claim.run = Run(number, claim, connection)
        run.steps, claim.steps, claim.has_run = claim.steps, [], True
        if connection is not None:
            self.control(run, connection)
        if earlier is not None:
            self.by_key_digest.pop(earlier.key_digest, None)
            self.review(earlier)
        self._bus.publish(RunBegan(run))
        return run

    def control(self, run: Run, connection: ConnectionRecord) -> None:
        run.connection = connection
        self.running[connection.id] = run
        self.by_hosts.setdefault((connection.client, connection.server), {})[connection.id] = run

    def release_control(self, connection: ConnectionRecord) -> Run | None:
        run = self.running.pop(connection.id, None)
        if run is not None:
            for hosts in ((connection.client, connection.server), (connection.server, connection.client)):
                runs = self.by_hosts.get(hosts, {})
                if runs.pop(connection.id, None) is not None and not runs:
                    del self.by_hosts[hosts]
        return run

    def name(self, run: Run, job: str | None, owner: str = "") -> None:
        run.owner = owner or run.owner
        if job is not None and run.job in (None, job):
            schedd = self._queue.schedd(run.claim.schedd)
            run.job, self.by_job[schedd, job] = job, run
            self._queue.note_job(schedd, job, run.owner)

    def read_job(self, run: Run, message: Excerpt, field: str) -> None:
        if (job := message.job_id(field)) is not None:
            self.name(run, job, message.string(f"{field}.Owner"))
            run.global_job = message.string(f"{field}.GlobalJobId")
            run.earlier_starts = message.integer(f"{field}.NumJobStarts") or 0
            run.is_parallel = run.is_parallel or message.integer(f"{field}.JobUniverse") == _PARALLEL_UNIVERSE
            run.is_data_slot = (message.integer(f"{field}.ProcId") or 0) <= _FIRST_DATA_SLOT
        if digest := message.string(f"#{field}.TransferKey"):
            self.by_key_digest.pop(run.key_digest, None)
            run.key_digest = digest
            self.by_key_digest[digest] = run

    def of_job(self, schedd: Party, job: str) -> Run | None:
        return self.by_job.get((self._queue.schedd(schedd), job))

    def set_shadow(self, run: Run, address: str) -> None:
        if not address or self.by_shadow.get(address) is run:
            return
        self._forget_shadow(run)
        run.shadow_address, self.by_shadow[address] = address, run
        if (update := self.updates.pop(address)) is not None:
            self.apply(run, update)

    def apply(self, run: Run, update: ShadowUpdate) -> None:
        """Takes in what a run's shadow wrote to the queue."""
        if run.job not in (None, update.job):
            return
        self.name(run, update.job, update.owner)
        attributes = update.attributes
        if isinstance(code := attributes.get("VacateReasonCode"), int) and code and run.vacate_code is None:
            run.vacate_code, run.vacate_reason = code, str(attributes.get("VacateReason") or "")
        # Where two old jobs end at one moment on one host, this is surer than the join of their connections.
        if isinstance(code := attributes.get("ExitCode"), int) and run.began_earlier and run.exit_code is not None:
            run.exit_code = code

    def join(self, run: Run, claim: Claim) -> None:
        """Gives a run that is known only by its control connection its claim, and all that is known through that."""
        other, run.claim, claim.run, claim.has_run = claim.run, claim, run, True
        run.steps, claim.steps = [*claim.steps, *run.steps], []
        if other is None:
            self.name(run, claim.job, claim.owner)
            return
        other.merged_into = run
        self._settle(other)
        run.steps, run.transfers = [*other.steps, *run.steps], [*other.transfers, *run.transfers]
        run.stopped_by, run.action, run.global_job = other.stopped_by, other.action, other.global_job
        run.reconnect, run.reconnect_at, run.asked_on = other.reconnect, other.reconnect_at, other.asked_on
        run.reconnect_error, run.reconnected_by = other.reconnect_error, other.reconnected_by
        self.name(run, other.job, other.owner)
        self.set_shadow(run, other.shadow_address)

    def review(self, run: Run) -> None:
        if run not in self._due:
            self._due.add(run)
            self._bus.later(self._bus.time + REVIEW_AFTER, lambda: self._review(run))

    def _review(self, run: Run) -> None:
        self._due.discard(run)
        if run.is_settled:
            return
        run.loss = loss_of(run)
        self._bus.publish(RunReviewed(run))
        is_replaced_unseen = run.connection is None and run.claim.run is not run
        if run.is_over() or is_replaced_unseen:
            self._bus.later(self._bus.time + _SETTLE_AFTER, lambda: self._settle_if_done(run))
        elif run.ended and not run.claim.has_run:  # no claim's expiry will let go of it, and a shadow may reconnect
            self._bus.later(self._bus.time + CLAIM_LEASE, lambda: self._settle_if_done(run))

    def _settle_if_done(self, run: Run) -> None:
        if run.connection is not None and not run.ended:
            return
        # The job's next ad names its last claim, which is all that can name a run that began before the capture.
        may_be_named = run.job is None and run.began_earlier and run.exited and not run.has_finished()
        if not (may_be_named and run.claim.public_id and run.claim.run is run):
            self._settle(run)
            if run.claim.is_released and run.claim.run is None:
                self.claims.drop(run.claim)

    def _settle(self, run: Run) -> None:
        if run.is_settled:
            return
        run.is_settled = True
        if run.claim.run is run:
            run.claim.run = None
        if self.by_key_digest.get(run.key_digest) is run:
            del self.by_key_digest[run.key_digest]
        self._forget_shadow(run)
        schedd = self._queue.schedd(run.claim.schedd)
        if run.job is not None and self.by_job.get((schedd, run.job)) is run:
            del self.by_job[schedd, run.job]
            if run.has_finished():
                self._queue.forget_job(schedd, run.job)
        self._bus.publish(RunSettled(run))

    def _forget_shadow(self, run: Run) -> None:
        if self.by_shadow.get(run.shadow_address) is run:
            del self.by_shadow[run.shadow_address]

    def _claim_dropped(self, claim: Claim) -> None:
        run = claim.run
        if run is None and not claim.has_run and any(step.event in ("match", "claim") for step in claim.steps):
            run = self.begin(0, claim, None)
            run.job, run.global_job, run.owner = claim.job, claim.global_job, claim.owner
        if run is not None:
            dropped = run
            self._bus.later(self._bus.time + _SETTLE_AFTER + _SETTLE_AFTER, lambda: self._settle(dropped))


def job_paths(field: str) -> str:
    """The paths that `RunTable.read_job` reads."""
    return " ".join([f"{field}.{name}" for name in _JOB_ATTRIBUTES.split()]) + f" #{field}.TransferKey"
