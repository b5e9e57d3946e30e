"""The claims being followed, and their steps before any job runs: the match, the request and its answer."""

from collections.abc import Callable
from typing import Final

from cedarscope.pool.bus import Bus
from cedarscope.pool.directory import Directory, claim_of_session
from cedarscope.pool.run import Claim, step_of
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import CaptureEnd, ConnectionClosed, Limit, Second
from cedarscope.records.excerpt import Excerpt
from cedarscope.wire.secrets import session_of

MAX_CLAIMS: Final = 200_000
CLAIM_LEASE: Final = 2400  # seconds that an idle claim is remembered: HTCondor's default job lease
CLAIM_ID: Final = "claim_id #claim_id"  # the paths that `Claims.named_in` reads
BARE_ANSWER: Final = 8  # bytes: a code and nothing else
_REFUSED: Final = 0
_SWEEP_INTERVAL: Final = 60.0


class Claims:
    """Calls `on_drop` with each claim that it forgets."""

    def __init__(self, bus: Bus, directory: Directory, on_drop: Callable[[Claim], None]) -> None:
        self._bus = bus
        self._directory = directory
        self._on_drop = on_drop
        self._by_key: dict[str, Claim] = {}  # oldest first
        self._requests: dict[int, Claim] = {}  # not yet answered, by connection
        self._swept = 0.0
        slot = "slot.Name slot._condor_RESOURCE_CLUSTER slot._condor_RESOURCE_PROC"
        bus.read("PERMISSION_AND_AD PERMISSION", f"{CLAIM_ID} {slot}", self._match)
        bus.read("REQUEST_CLAIM", f"{CLAIM_ID} job.ClusterId job.ProcId job.GlobalJobId", self._request)
        bus.read("REQUEST_CLAIM_REPLY", "code slots #slots slots.Name", self._answer)
        bus.subscribe(ConnectionClosed, self._closed)
        bus.subscribe(Second, self._expire)
        bus.subscribe(CaptureEnd, self._drop_all)

    def named_in(self, message: Excerpt, path: str = "claim_id") -> Claim:
        """The claim that a message is about, which is followed from here on."""
        return self.named(message.string(path), message.string(f"#{path}"), message.connection, message.time)

    def named(self, claim_id: str, digest: str, connection: ConnectionRecord, time: float) -> Claim:
        """Where the claim id is hidden, the claim is that of the connection's session, or else of its two hosts."""
        public_id = session_of(claim_id)
        if not public_id:
            public_id = claim_of_session(connection)
            key = public_id or " ".join(sorted((connection.client, connection.server)))
        else:  # before 7.1.3 the public part is shared by all the claims of a startd
            key = public_id if public_id.count("#") >= 2 else digest
        claim = self._by_key.get(key)
        if claim is None:
            self._make_room(time)
            claim = self._by_key[key] = Claim(public_id)
        claim.last_seen = time
        return claim

    def with_id(self, public_id: str) -> Claim | None:
        return self._by_key.get(public_id)

    def set_parties(self, claim: Claim, connection: ConnectionRecord) -> None:
        """From a connection that the submit side made to the execute side."""
        claim.schedd = self._directory.party(connection, CLIENT).as_daemon("schedd")
        startd = self._directory.party(connection, SERVER).as_daemon("startd")
        claim.startd = startd._replace(machine=self._directory.sinful(claim.public_id).alias or startd.machine)

    def _match(self, message: Excerpt) -> None:
        if message.connection.is_udp or not session_of(message.string("claim_id")):
            return
        claim = self.named_in(message)
        claim.schedd = self._directory.party(message.connection, 1 - message.side).as_daemon("schedd")
        if message.type == "PERMISSION_AND_AD":
            claim.slot, cluster = message.string("slot.Name"), message.integer("slot._condor_RESOURCE_CLUSTER")
            claim.job = None if cluster is None else f"{cluster}.{message.integer('slot._condor_RESOURCE_PROC') or 0}"
        claim.add(step_of(message, "match", "negotiator", "schedd", claim.slot))

    def _request(self, message: Excerpt) -> None:
        if message.connection.is_udp:  # it would get no answer, and no close would let go of it
            return
        claim = self._requests[message.connection.id] = self.named_in(message)
        self.set_parties(claim, message.connection)
        if (job := message.job_id("job")) is not None:
            claim.job, claim.global_job = job, message.string("job.GlobalJobId")
        claim.add(step_of(message, "claim", "schedd", "startd"))

    def _answer(self, message: Excerpt) -> None:
        claim = self._requests.pop(message.connection.id, None)
        if claim is None:
            return
        # A partitionable slot grants a new claim, which takes over the steps so far.
        slots = [message.values[path] or () for path in ("slots", "#slots", "slots.Name")]
        for claim_id, digest, name in zip(*slots, strict=True):
            granted = self.named(claim_id, digest, message.connection, message.time)
            granted.slot = name if isinstance(name, str) else ""
            if granted is not claim:
                granted.steps, claim.steps = claim.steps, []
                granted.schedd, granted.startd = claim.schedd, claim.startd
                claim = granted
        claim.add(step_of(message, _verdict(message), "startd", "schedd", claim.slot))

    def _closed(self, event: ConnectionClosed) -> None:
        if self._requests:
            self._requests.pop(event.connection.id, None)

    def _expire(self, second: Second) -> None:
        if second.time - self._swept < _SWEEP_INTERVAL:
            return
        self._swept = second.time
        for key, claim in list(self._by_key.items()):
            if second.time - claim.last_seen > CLAIM_LEASE and (claim.run is None or claim.run.ended):
                self._on_drop(self._by_key.pop(key))

    def _make_room(self, time: float) -> None:
        if len(self._by_key) >= MAX_CLAIMS:
            for key in list(self._by_key)[: MAX_CLAIMS // 2]:
                self._on_drop(self._by_key.pop(key))
            self._bus.publish(Limit(time, 0, "claims", f"of over {MAX_CLAIMS:,} claims, the older ones were forgotten"))

    def _drop_all(self, _: CaptureEnd) -> None:
        for key in list(self._by_key):
            self._on_drop(self._by_key.pop(key))


def _verdict(answer: Excerpt) -> str:
    code = answer.integer("code")
    if code is None and answer.size <= BARE_ANSWER:
        return "claim-answered"  # sealed, a refusal is as long as a bare acceptance
    return "claim-refused" if code == _REFUSED else "claimed"
