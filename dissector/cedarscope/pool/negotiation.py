"""The idle jobs that schedds offer to negotiators, and what each negotiator answers."""

import re
from sys import intern
from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.pool.bus import Bus
from cedarscope.pool.directory import Directory
from cedarscope.pool.party import Party
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.excerpt import Excerpt
from cedarscope.records.frozen import Frozen

NO_MATCH: Final = "no match found"  # the negotiator says this of a full pool too
ONE_CYCLE: Final = 0.9  # seconds; closer rejections are rounds of one cycle
_REASON: Final = re.compile(r"(.*?) ?\|-?\d+\|(\d+\.\d+)\|", re.DOTALL)
_MAX_TEXT: Final = 4000
_JOB: Final = """job.ClusterId job.ProcId job.GlobalJobId job.Owner job.User job._condor_RESOURCE_COUNT
    job.RequestCpus job.RequestMemory job.RequestDisk job.RequestGPUs job.Requirements"""


class Request(Frozen):
    """An amount is 0.0 if the job does not state it as a plain value."""

    def __init__(self, cpus: float, memory: float, disk: float, gpus: float, requirements: str) -> None:
        self.cpus = cpus
        self.memory = memory  # MiB
        self.disk = disk  # KiB
        self.gpus = gpus
        self.requirements = requirements  # the expression, or nothing if it is very long


class IdleJob:
    """A job that was offered for matching. It may stand for others that ask for just the same."""

    alike: int = 1  # how many jobs it stands for, itself included
    reason: str = ""  # the latest rejection's, such as NO_MATCH
    rejected: float = 0.0  # the time of that
    cycles: int = 0  # in a row that rejected it for that reason
    since: float = 0.0  # the first of those
    matched: float = 0.0  # when it was matched, unless it has been offered again since
    is_flocking: bool = False  # the latest negotiator is another pool's

    def __init__(self, job: str, schedd: Party, negotiator: Party, offer: Excerpt) -> None:
        self.job = job  # such as "12.0"
        self.global_job = offer.string("job.GlobalJobId")
        self.owner = offer.string("job.Owner") or offer.string("job.User").partition("@")[0]
        self.schedd = schedd
        self.negotiator = negotiator
        self.offered = offer.time  # the latest time
        self.frame = offer.frame  # of the first offer
        self.request = _request(offer)


class JobRejected(Frozen):
    """Published once a cycle."""

    def __init__(self, job: IdleJob, connection: ConnectionRecord, frame: int) -> None:
        self.job = job
        self.connection = connection
        self.frame = frame


class JobMatched(Frozen):
    def __init__(self, job: IdleJob) -> None:
        self.job = job


class _Round:
    """The state of one connection between a negotiator and a schedd."""

    is_flocking: bool = False
    latest: IdleJob | None = None


class Negotiation:
    def __init__(self, bus: Bus, directory: Directory) -> None:
        self.jobs: Bounded[tuple[str, str], IdleJob] = bus.table("jobs", "idle jobs")  # by `_schedd_of`, and job id
        self.last_match = 0.0  # of any job
        self._bus = bus
        self._directory = directory
        self._rounds: Bounded[int, _Round] = Bounded(10_000)  # by connection
        bus.read("NEGOTIATE", "request.SubmitterTag", self._began)
        bus.read("JOB_INFO", _JOB, self._offered)
        bus.read("REJECTED_WITH_REASON", "reason", self._rejected)
        bus.read("PERMISSION_AND_AD", "slot._condor_RESOURCE_CLUSTER slot._condor_RESOURCE_PROC", self._matched)

    def _round(self, message: Excerpt) -> _Round:
        return self._rounds.get(message.connection.id) or self._rounds.put(message.connection.id, _Round())

    def _began(self, message: Excerpt) -> None:
        self._round(message).is_flocking = bool(message.string("request.SubmitterTag"))

    def _offered(self, offer: Excerpt) -> None:
        connection, name = offer.connection, offer.job_id("job")
        if name is None:
            return
        key, state = (self._schedd_of(connection), name), self._round(offer)
        job = self.jobs.get(key)
        if job is None or job.global_job != offer.string("job.GlobalJobId"):
            schedd = self._directory.party(connection, SERVER).as_daemon("schedd")
            negotiator = self._directory.party(connection, CLIENT).as_daemon("negotiator")
            job = self.jobs.put(key, IdleJob(name, schedd, negotiator, offer))
        elif (request := _request(offer)) != job.request:  # it has been edited
            job.request, job.cycles = request, 0
        job.offered, job.matched, job.alike = offer.time, 0.0, offer.integer("job._condor_RESOURCE_COUNT") or 1
        state.latest = job

    def _rejected(self, message: Excerpt) -> None:
        reason, connection = message.string("reason")[:_MAX_TEXT], message.connection
        match = _REASON.fullmatch(reason)
        job = self._answered(message, match[2] if match else "")
        if job is None or job.matched:  # then it is the next of the jobs that it stood for that was rejected
            return
        reason, is_flocking = match[1] if match else reason, self._round(message).is_flocking
        if is_flocking and job.cycles and not job.is_flocking:  # what its own pool says matters more
            return
        if reason != job.reason or not job.cycles or is_flocking != job.is_flocking:
            job.reason, job.cycles, job.since = reason, 0, message.time
        elif message.time - job.rejected < ONE_CYCLE:
            return
        job.cycles, job.rejected, job.is_flocking = job.cycles + 1, message.time, is_flocking
        job.negotiator = self._directory.party(connection, CLIENT).as_daemon("negotiator")
        self._bus.publish(JobRejected(job, connection, message.frame))

    def _matched(self, message: Excerpt) -> None:
        self.last_match = message.time
        cluster, proc = message.integer("slot._condor_RESOURCE_CLUSTER"), message.integer("slot._condor_RESOURCE_PROC")
        job = self._answered(message, "" if cluster is None else f"{cluster}.{proc or 0}")
        if job is not None and not job.matched:
            job.matched, job.cycles = message.time, 0
            self._bus.publish(JobMatched(job))

    def _answered(self, answer: Excerpt, name: str) -> IdleJob | None:
        """An old negotiator names no job, and answers each before it asks for the next."""
        return self.jobs.get((self._schedd_of(answer.connection), name)) if name else self._round(answer).latest

    def _schedd_of(self, connection: ConnectionRecord) -> str:
        return f"{connection.server} {connection.shared_port_id.partition('_')[0] or 'schedd'}"


def _request(offer: Excerpt) -> Request:
    amounts = [offer.values[f"job.Request{name}"] for name in ("Cpus", "Memory", "Disk", "GPUs")]
    cpus, memory, disk, gpus = [float(value) if isinstance(value, (int, float)) else 0.0 for value in amounts]
    requirements = offer.expression("job.Requirements")
    return Request(cpus, memory, disk, gpus, intern(requirements) if len(requirements) <= _MAX_TEXT else "")
