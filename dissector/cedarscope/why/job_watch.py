"""Keeps what concerns one job or cluster while a capture is read, and no more than a tally of the others."""

from collections import Counter
from typing import NamedTuple

from cedarscope.capture.bounded import Bounded
from cedarscope.pool.jobs import JobLives
from cedarscope.pool.party import Party
from cedarscope.pool.pool import Pool, PoolObserver
from cedarscope.pool.queue import JOB_ID, MAX_CLUSTER, QueueEvent
from cedarscope.pool.run_table import RunReviewed, RunSettled
from cedarscope.pool.transfers import TransferEnded
from cedarscope.protocol.commands import SERVER
from cedarscope.records.excerpt import Excerpt
from cedarscope.records.transfer import TransferRecord
from cedarscope.why.subject import JobSubject

_NEAREST = 3
_MAX_TRANSFERS = 1000
_SLOW = 1.0  # seconds; a quicker transfer explains no delay
_STATUSES = {1: "idle", 2: "running", 3: "removed", 4: "exited", 5: "held", 6: "running", 7: "suspended"}
_LISTED = ("ClusterId", "ProcId", "JobStatus", "Owner", "HoldReason", "RemoteHost")


class QueueRow(NamedTuple):
    """What a schedd last said of a job in reply to a query, such as condor_q's."""

    time: float
    state: str
    owner: str
    hold_reason: str
    slot: str


class JobWatch(PoolObserver):
    def __init__(self, subject: JobSubject) -> None:
        self.subject = subject
        self.lives = JobLives(subject.has)
        self.global_ids: Bounded[int, str] = Bounded(MAX_CLUSTER)  # by run
        self.slowest: Bounded[int, TransferRecord] = Bounded(_MAX_TRANSFERS)  # by run
        self.rows: Bounded[tuple[Party, str], QueueRow] = Bounded(MAX_CLUSTER)  # by schedd and job
        self.nameless: Counter[str] = Counter()  # the outcomes of the runs whose job is not known
        self.nearest: list[str] = []  # other jobs' ids

    def attach(self, pool: Pool) -> None:
        self._pool = pool
        self.lives.attach(pool)
        pool.bus.subscribe(RunReviewed, self._run_changed)
        pool.bus.subscribe(RunSettled, self._run_settled)
        pool.bus.subscribe(QueueEvent, lambda event: self._note_other(event.job))
        pool.bus.subscribe(TransferEnded, self._transfer_ended)
        paths = " ".join(f"ads.{name}" for name in _LISTED)
        pool.bus.read("QUERY_JOB_ADS_REPLY QUERY_JOB_ADS_WITH_AUTH_REPLY", paths, self._listed)

    def _run_changed(self, event: RunReviewed | RunSettled) -> None:
        run = event.run
        if run.id and run.global_job and self.subject.has(run.job):
            self.global_ids.put(run.id, run.global_job)

    def _run_settled(self, settled: RunSettled) -> None:
        run = settled.run
        self._run_changed(settled)
        if run.job is not None:
            self._note_other(run.job)
        elif run.id and run.merged_into is None:
            self.nameless[run.outcome()] += 1

    def _note_other(self, job: str) -> None:
        if job not in self.nearest and JOB_ID.fullmatch(job):
            self.nearest = sorted([*self.nearest, job], key=self._distance)[:_NEAREST]

    def _distance(self, job: str) -> tuple[int, int]:
        cluster, _, proc = job.partition(".")
        return abs(int(cluster) - self.subject.cluster), abs(int(proc) - (self.subject.proc or 0))

    def _transfer_ended(self, ended: TransferEnded) -> None:
        transfer, run = ended.transfer, ended.run
        if run is not None and self.subject.has(run.job):
            before = self.slowest.get(run.id)
            if transfer.ended - transfer.started > (_SLOW if before is None else before.ended - before.started):
                self.slowest.put(run.id, transfer)

    def _listed(self, reply: Excerpt) -> None:
        columns = [reply.values[f"ads.{name}"] or () for name in _LISTED]
        for cluster, proc, status, *texts in zip(*columns, strict=True):
            job = f"{cluster}.{proc}"
            if isinstance(proc, int) and isinstance(status, int) and status in _STATUSES and self.subject.has(job):
                schedd = self._pool.queue.schedd(self._pool.directory.party(reply.connection, SERVER))
                owner, reason, slot = (text if isinstance(text, str) else "" for text in texts)
                self.rows.put((schedd, job), QueueRow(reply.time, _STATUSES[status], owner, reason, slot))
