"""Chooses the conversations that an export keeps, and the packets that its findings are written on."""

from collections.abc import Collection, Iterator

from cedarscope.export.record import ExportRecord
from cedarscope.export.scope import Scope, is_in_window
from cedarscope.export.spool import Spool
from cedarscope.findings.finding import Finding
from cedarscope.findings.occurrence import Occurrence
from cedarscope.pool.directory import Directory
from cedarscope.pool.pool import Pool, PoolObserver
from cedarscope.pool.run import Run
from cedarscope.pool.run_table import RunBegan
from cedarscope.pool.runs import RunEnded
from cedarscope.pool.transfers import TransferEnded
from cedarscope.protocol.calls import QUEUE_CALLS
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.excerpt import Excerpt


class JobWatcher(PoolObserver):
    """Ties transfers to their jobs' control connections, and collects the connections of some jobs."""

    def __init__(self, spool: Spool, jobs: Collection[str]) -> None:
        self._spool = spool
        self._jobs = jobs
        self._queue_ids = {f"{job.partition('.')[0]}.-1" for job in jobs} | set(jobs)  # -1 is the cluster's own ad
        self._runs: set[Run] = set()
        self._numbers: set[int] = set()
        self._seen: set[str | None] = set()

    def attach(self, pool: Pool) -> None:
        pool.bus.subscribe(RunEnded, self._run_ended)
        if self._jobs:
            about_a_job = [call.name for call in QUEUE_CALLS.values() if "int proc" in call.request.declaration]
            pool.bus.read(" ".join(about_a_job), "cluster proc", self._queue_call)
            pool.bus.subscribe(TransferEnded, self._transfer)
            pool.bus.subscribe(RunBegan, lambda began: self._note(began.run))

    def _queue_call(self, call: Excerpt) -> None:
        if (job := f"{call.integer('cluster')}.{call.integer('proc')}") in self._queue_ids:
            self._seen.add(job)
            self._numbers |= _numbers([call.connection])

    def _transfer(self, ended: TransferEnded) -> None:
        if ended.transfer.job in self._jobs:
            self._seen.add(ended.transfer.job)
            self._numbers |= _numbers([ended.transfer.connection])

    def _note(self, run: Run) -> None:
        if run.job in self._jobs:
            self._seen.add(run.job)
            self._runs.add(run)

    def _run_ended(self, ended: RunEnded) -> None:
        self._note(ended.run)
        for transfer in ended.run.transfers:
            self._spool.tie(transfer.connection.tcp.number, ended.control.tcp.number)

    def never_seen(self, findings: list[Finding]) -> list[str]:
        seen = self._seen.union(*[finding.jobs for finding in findings])
        return [job for job in self._jobs if job not in seen]

    def conversations(self) -> set[int]:
        steps = [self._spool.at_frame(step.frame) for run in self._runs for step in run.steps]
        return {found.conversation for found in steps if found} | self._numbers


def _numbers(connections: Collection[ConnectionRecord]) -> set[int]:
    return {connection.tcp.number for connection in connections if not connection.is_udp}


def _named_by(finding: Finding) -> set[int]:
    changed = [change.cause.connection for change in finding.ad_changes if change.cause is not None]
    return _numbers([*finding.connections, *[transfer.connection for transfer in finding.transfers], *changed])


def anchors(spool: Spool, finding: Finding) -> Iterator[ExportRecord]:
    """The records that stand for a finding's frames. A frame such as a retransmission has only a neighbour."""
    named = _named_by(finding)
    for frame in finding.frames:
        exact = spool.at_frame(frame)
        if exact is not None and (not named or exact.conversation in named or exact.conversation < 0):
            yield exact
        elif near := [found for number in sorted(named) if (found := spool.nearest(number, frame))]:
            closest = min(near, key=lambda found: abs(found.frame - frame))
            yield exact if exact is not None and closest.frame != frame else closest


def findings_in(spool: Spool, scope: Scope, findings: list[Finding]) -> list[Finding]:
    """Each finding, told for the occurrences that were asked for or that have a packet in the export."""

    def is_wanted(occurrence: Occurrence) -> bool:
        return scope.is_about(occurrence) or any(
            spool.is_kept(record.conversation) and is_in_window(record, scope)
            for record in anchors(spool, Finding([occurrence]))
        )

    return [kept for finding in findings if (kept := finding.narrowed(is_wanted))]


def conversations_of(spool: Spool, findings: list[Finding]) -> set[int]:
    """A finding names only a few of its repeats, so all that its hosts said to each other meanwhile is added."""
    found = _blamed(spool, findings)
    general = [finding for finding in findings if not finding.transfers]  # two hosts may run many unrelated jobs
    for each in spool.conversations():
        between = (finding for finding in general if each.caller in finding.hosts and each.callee in finding.hosts)
        if any(each.first <= finding.last and finding.first <= each.last for finding in between):
            found.add(each.id)
    return found


def _blamed(spool: Spool, findings: list[Finding]) -> set[int]:
    found = {record.conversation for finding in findings for record in anchors(spool, finding)}
    return found.union(*map(_named_by, findings))


def narrow(spool: Spool, scope: Scope, directory: Directory, findings: list[Finding]) -> int:
    """Marks the conversations to keep, and returns how many were chosen. Other protocols' are never among them."""
    blamed, count = _blamed(spool, findings), 0
    for each in spool.conversations():
        if (
            (each.cedar or each.id in blamed or directory.is_condor_port(each.callee, each.port))
            and scope.since <= each.last
            and each.first <= scope.until
            and scope.has_host(each.caller, each.callee)
            and all(each.id in subject for subject in scope.subjects)
        ):
            spool.keep(each.id)
            count += 1
    spool.keep_ties()
    return count
