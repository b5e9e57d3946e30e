"""What the schedds' queues are seen to hold: submitted and idle jobs, users' commands, and what shadows write."""

import re
from typing import Final, NamedTuple

from cedarscope.capture.bounded import Bounded
from cedarscope.pool.bus import Bus
from cedarscope.pool.directory import Directory
from cedarscope.pool.hold_codes import SPOOLING_INPUT, SUBMITTED_ON_HOLD, USER_REQUEST, is_hold, meaning_of
from cedarscope.pool.party import Party
from cedarscope.pool.run import Action
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.records.events import ConnectionClosed
from cedarscope.records.excerpt import Excerpt
from cedarscope.records.frozen import Frozen
from cedarscope.wire.literals import value_of

MAX_CLUSTER: Final = 200_000  # unfinished jobs that are followed in one cluster, or in one transaction
_VERBS: Final = {1: "held", 2: "released", 3: "removed", 4: "removed", 5: "vacated", 6: "vacated", 10: "removed"}
_TAKES_EFFECT: Final = 1.0  # seconds between a command and its shadows' requests to stop
_REASONS: Final = [f"{kind}Reason{part}" for kind in ("Hold", "Vacate") for part in ("", "Code", "SubCode")]
_KEPT_ATTRIBUTES: Final = frozenset([*_REASONS, "RemoveReason", "ExitCode"])
# The constraints that the tools write for a cluster, a user and -all. Any other is known only by its effect.
_CLUSTER: Final = re.compile(r"\(?ClusterId ==? (\d{1,10})\)?")
_OWNER: Final = re.compile(r'\(?(?:Owner|User) (?:==|=\?=|is) "([^"@]*)[^"]*"\)?')
_ALL: Final = ("ClusterId >= 0", "true")
JOB_ID: Final = re.compile(r"\d{1,10}\.\d{1,10}", re.ASCII)


class QueueEvent(NamedTuple):
    """Something happened to a job in its queue."""

    time: float
    frame: int
    schedd: Party  # as `Queue.schedd` gives it
    job: str
    owner: str
    verb: str  # "submitted", "idle", "running", or an `Action`'s
    by: str = ""
    reason: str = ""
    hold_code: int | None = None
    hold_subcode: int | None = None
    is_from_shadow: bool = False  # as against a user's command or a submission


class ShadowUpdate(Frozen):
    """A shadow wrote to its job's ad."""

    def __init__(self, time: float, shadow_address: str, job: str, owner: str, attributes: dict[str, object]) -> None:
        self.time = time
        self.shadow_address = shadow_address
        self.job = job
        self.owner = owner
        self.attributes = attributes  # only those that tell how a run ended


class UserCommand(Frozen):
    def __init__(self, action: Action, jobs: tuple[str, ...], constraint: str) -> None:
        self.action = action
        self.jobs = jobs  # empty if it gave a constraint, or was sealed
        self.constraint = constraint


class _Transaction:
    owner: str = ""
    cluster: int | None = None  # of the job that is being made

    def __init__(self) -> None:
        self.new_jobs: list[str] = []
        self.attributes: dict[str, dict[str, object]] = {}  # by job


class Queue:
    def __init__(self, bus: Bus, directory: Directory) -> None:
        self._bus = bus
        self._directory = directory
        self._schedds: Bounded[str, Party] = bus.table()  # by machine, and by address
        # The owners of the unfinished jobs, by schedd and cluster and then by job.
        self._clusters: Bounded[tuple[Party, str], dict[str, str]] = bus.table("jobs", "clusters")
        self._transactions: dict[int, _Transaction] = {}  # by connection
        self._requests: dict[int, UserCommand] = {}  # not yet committed, by connection
        self._commands: Bounded[Party, UserCommand] = bus.table()  # the latest, by schedd
        bus.read("SetEffectiveOwner", "owner", self._owner_set)
        bus.read("NewProc", "cluster", self._job_asked_for)
        bus.read("NewProc_reply", "rval", self._job_made)
        bus.read("SetAttribute SetAttribute2", "cluster proc name value", self._attribute_set)
        bus.read("CommitTransaction_reply CommitTransactionNoFlags_reply", "", self._committed)
        bus.read("AbortTransaction", "", self._aborted)
        bus.read("JOB_INFO", "job.ClusterId job.ProcId job.Owner", self._offered)
        wanted = "JobAction ActionIds ActionConstraint HoldReason RemoveReason ReleaseReason VacateReason"
        bus.read("ACT_ON_JOBS", " ".join([f"request.{name}" for name in wanted.split()]), self._requested)
        bus.read("ACT_ON_JOBS_REPLY_2", "committed", self._acted)
        bus.subscribe(ConnectionClosed, self._closed)

    def schedd(self, party: Party) -> Party:
        """The one party that stands for a schedd, at whichever address it is seen and whenever its name is learned."""
        known = self._schedds.get(party.name())
        if known is None:
            known = self._schedds.get(party.address)
            if known is None or known.machine:
                known = party.as_daemon("schedd")
            self._schedds.put(party.name(), known)
            if self._schedds.get(party.address) is None:
                self._schedds.put(party.address, known)
        return known

    def note_job(self, schedd: Party, job: str, owner: str) -> bool:
        """Follows an unfinished job, and says whether it is new."""
        key = (schedd, job.partition(".")[0])
        owners = self._clusters.get(key) or self._clusters.put(key, {})
        is_new = job not in owners
        if len(owners) < MAX_CLUSTER and (is_new or owner):
            owners[job] = owner
        return is_new

    def forget_job(self, schedd: Party, job: str) -> None:
        key = (schedd, job.partition(".")[0])
        owners = self._clusters.get(key) or {}
        owners.pop(job, None)
        if not owners:
            self._clusters.pop(key)

    def command_before(self, schedd: Party, time: float) -> UserCommand | None:
        """A user's command to stop jobs, if one came just before this time."""
        command = self._commands.get(schedd)
        return command if command is not None and time - command.action.time <= _TAKES_EFFECT else None

    def _transaction(self, message: Excerpt) -> _Transaction:
        number = message.connection.id
        transaction = self._transactions.get(number)
        if transaction is None:
            transaction = _Transaction()
            if not message.connection.is_udp:  # no close would let go of it
                self._transactions[number] = transaction
        return transaction

    def _owner_set(self, call: Excerpt) -> None:
        self._transaction(call).owner = user_name(call.string("owner"))

    def _job_asked_for(self, call: Excerpt) -> None:
        self._transaction(call).cluster = call.integer("cluster")

    def _job_made(self, reply: Excerpt) -> None:
        transaction, proc = self._transaction(reply), reply.integer("rval")
        if transaction.cluster is not None and proc is not None and len(transaction.new_jobs) < MAX_CLUSTER:
            transaction.new_jobs.append(f"{transaction.cluster}.{proc}")

    def _attribute_set(self, call: Excerpt) -> None:
        transaction, name = self._transaction(call), call.string("name")
        is_kept = name in _KEPT_ATTRIBUTES
        if (is_kept or not transaction.attributes) and len(transaction.attributes) < MAX_CLUSTER:
            attributes = transaction.attributes.setdefault(f"{call.integer('cluster')}.{call.integer('proc')}", {})
            if is_kept:
                attributes[name] = value_of(call.string("value"))

    def _aborted(self, call: Excerpt) -> None:
        transaction = self._transaction(call)
        transaction.new_jobs, transaction.attributes = [], {}

    def _committed(self, reply: Excerpt) -> None:
        connection, transaction = reply.connection, self._transaction(reply)
        schedd = self.schedd(self._directory.party(connection, SERVER))
        if self._directory.daemon(connection, CLIENT) == "shadow":
            for job, attributes in transaction.attributes.items():
                self._shadow_wrote(reply, schedd, job, transaction.owner, attributes)
        owner = transaction.owner or user_name(connection.stated_user())
        for job in transaction.new_jobs:
            self.note_job(schedd, job, owner)
            event = QueueEvent(reply.time, reply.frame, schedd, job, owner, "submitted")
            self._bus.publish(event)
            attributes = transaction.attributes.get(job) or transaction.attributes.get(f"{transaction.cluster}.-1", {})
            if attributes.get("HoldReasonCode") == SUBMITTED_ON_HOLD:
                reason = meaning_of(SUBMITTED_ON_HOLD)
                self._bus.publish(event._replace(verb="held", by=owner, reason=reason, hold_code=SUBMITTED_ON_HOLD))
        transaction.new_jobs, transaction.attributes = [], {}

    def _shadow_wrote(self, reply: Excerpt, schedd: Party, job: str, owner: str, attributes: dict[str, object]) -> None:
        if not JOB_ID.fullmatch(job):
            return
        event = QueueEvent(reply.time, reply.frame, schedd, job, owner, "running", is_from_shadow=True)
        if self.note_job(schedd, job, owner):
            self._bus.publish(event)
        self._bus.publish(ShadowUpdate(reply.time, reply.connection.client_sinful, job, owner, attributes))
        # Recent shadows give every reason as a vacate's, and the schedd holds the job if the code is a hold's.
        kind = "Hold" if "HoldReasonCode" in attributes else "Vacate"
        code, subcode = _integer(attributes.get(f"{kind}ReasonCode")), _integer(attributes.get(f"{kind}ReasonSubCode"))
        if is_hold(code, subcode) and code not in (USER_REQUEST, SPOOLING_INPUT):
            reason = attributes.get(f"{kind}Reason")
            words = reason if isinstance(reason, str) else meaning_of(code)
            self._bus.publish(event._replace(verb="held", reason=words, hold_code=code, hold_subcode=subcode))
        elif isinstance(reason := attributes.get("RemoveReason"), str):
            self._bus.publish(event._replace(verb="removed", reason=reason))

    def _offered(self, offer: Excerpt) -> None:
        """A schedd offers one job of each like group to the negotiator, so the others stay unseen."""
        if (job := offer.job_id("job")) is not None:
            schedd, owner = self.schedd(self._directory.party(offer.connection, offer.side)), offer.string("job.Owner")
            if self.note_job(schedd, job, owner):
                self._bus.publish(QueueEvent(offer.time, offer.frame, schedd, job, owner, "idle"))

    def _requested(self, request: Excerpt) -> None:
        verb = _VERBS.get(request.integer("request.JobAction") or 0, "")
        if (verb or request.sealed) and not request.connection.is_udp:
            reasons = [request.string(f"request.{kind}Reason") for kind in ("Hold", "Remove", "Release", "Vacate")]
            action = Action(request.time, verb, user_name(request.connection.stated_user()), max(reasons))
            jobs = tuple(JOB_ID.findall(request.string("request.ActionIds")))
            path = "request.ActionConstraint"
            constraint = "true" if request.values[path] is True else request.expression(path)
            self._requests[request.connection.id] = UserCommand(action, jobs, constraint)

    def _acted(self, reply: Excerpt) -> None:
        command = self._requests.pop(reply.connection.id, None)
        if command is None or reply.integer("committed") == 0:
            return
        schedd, action = self.schedd(self._directory.party(reply.connection, SERVER)), command.action
        if action.verb != "released":
            self._commands.put(schedd, command._replace(action=action._replace(time=reply.time)))
        code = USER_REQUEST if action.verb == "held" else None
        for job, owner in self._targets(schedd, command):
            event = QueueEvent(reply.time, reply.frame, schedd, job, owner, action.verb, action.by, action.reason, code)
            self._bus.publish(event)
            if action.verb == "removed":
                self.forget_job(schedd, job)

    def _targets(self, schedd: Party, command: UserCommand) -> list[tuple[str, str]]:
        """The known jobs that a command applies to, with their owners."""
        if command.jobs:
            clusters = [(job, self._clusters.get((schedd, job.partition(".")[0])) or {}) for job in command.jobs]
            return [(job, owners.get(job, "")) for job, owners in clusters]
        if (cluster := _CLUSTER.fullmatch(command.constraint)) is not None:
            return list((self._clusters.get((schedd, cluster[1])) or {}).items())
        named = _OWNER.fullmatch(command.constraint)
        if named is None and command.constraint not in _ALL:
            return []
        user = command.action.by if named is None else named[1]
        is_for_all = named is None and user in ("root", "condor")
        queues = [owners for (at, _), owners in self._clusters.items.items() if at == schedd]
        return [(job, owner) for owners in queues for job, owner in owners.items() if is_for_all or owner == user]

    def _closed(self, event: ConnectionClosed) -> None:
        if self._transactions:
            self._transactions.pop(event.connection.id, None)
        if self._requests:
            self._requests.pop(event.connection.id, None)


def user_name(identity: str) -> str:
    """Such as "alice" for "alice@pool.example"."""
    name = identity.partition("@")[0]
    return "" if name == "unauthenticated" else name


def _integer(value: object) -> int | None:
    return value if isinstance(value, int) else None
