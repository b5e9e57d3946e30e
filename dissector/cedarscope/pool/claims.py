"""The claims being followed, and their steps before any job runs: the match, the request and its answer."""

from collections.abc import Callable
from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.pool.bus import Bus
from cedarscope.pool.connections import dial_failure
from cedarscope.pool.directory import Directory, claim_of_session
from cedarscope.pool.party import Party
from cedarscope.pool.run import Claim, Step, step_of
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.protocol.connection import PAYLOAD
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import CaptureEnd, ConnectionClosed, LimitReached, Second
from cedarscope.records.excerpt import Excerpt
from cedarscope.records.frozen import Frozen
from cedarscope.wire.secrets import session_of_masked

MAX_CLAIMS: Final = 200_000
CLAIM_LEASE: Final = 2400.0  # seconds that an idle claim is remembered: HTCondor's default job lease
CLAIM_ID: Final = "claim_id #claim_id"  # the paths that `Claims.named_in` reads
BARE_ANSWER: Final = 8  # bytes: a code and nothing else
_REFUSED: Final = 0
_SWEEP_INTERVAL: Final = 60.0
_DIALS_WITHIN: Final = 5.0  # seconds after a match
_UNANSWERED: Final = 3.0  # seconds of SYNs
_MAX_MATCHED: Final = 100  # claims between two hosts that wait for their request


class MatchUnreachable(Frozen):
    """The schedd dialled the startd that it was matched with, and found nobody there."""

    def __init__(self, claim: Claim, dial: ConnectionRecord) -> None:
        self.claim = claim
        self.dial = dial


class Claims:
    """Calls `on_drop` with each claim that it forgets."""

    def __init__(self, bus: Bus, directory: Directory, on_drop: Callable[[Claim], None]) -> None:
        self._bus = bus
        self._directory = directory
        self._on_drop = on_drop
        self._by_key: dict[str, Claim] = {}  # oldest first
        self._requests: dict[int, Claim] = {}  # not yet answered, by connection
        self._matched: Bounded[tuple[str, str], list[Claim]] = Bounded(MAX_CLAIMS)  # by the hosts of the dial to come
        self._swept = 0.0
        slot = "slot.Name slot._condor_RESOURCE_CLUSTER slot._condor_RESOURCE_PROC"
        bus.read("PERMISSION_AND_AD PERMISSION", f"{CLAIM_ID} {slot}", self._match)
        bus.read("REQUEST_CLAIM", f"{CLAIM_ID} job.ClusterId job.ProcId job.GlobalJobId job.Owner", self._request)
        bus.read("REQUEST_CLAIM_REPLY", "code slots #slots slots.Name", self._answer)
        bus.subscribe(ConnectionClosed, self._closed)
        bus.subscribe(Second, self._expire)
        bus.subscribe(CaptureEnd, self._drop_all)

    def named_in(self, message: Excerpt, path: str = "claim_id") -> Claim:
        """The claim that a message is about, which is followed from here on."""
        return self.named(message.string(path), message.string(f"#{path}"), message.connection, message.time)

    def named(self, claim_id: str, digest: str, connection: ConnectionRecord, time: float) -> Claim:
        """Where the claim id is hidden, the claim is that of the connection's session, or else of its two hosts."""
        public_id = session_of_masked(claim_id)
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

    def drop(self, claim: Claim) -> None:
        if self._by_key.get(claim.public_id) is claim:
            self._on_drop(self._by_key.pop(claim.public_id))

    def set_parties(self, claim: Claim, connection: ConnectionRecord, submit_side: int = CLIENT) -> None:
        """From a connection between the submit side and the execute side."""
        directory, execute_side = self._directory, 1 - submit_side
        claim.schedd = Party(directory.machine(connection, submit_side), connection.address(submit_side), "schedd")
        machine = directory.sinful(claim.public_id).alias or directory.machine(connection, execute_side)
        claim.startd = Party(machine, connection.address(execute_side), "startd")

    def _match(self, message: Excerpt) -> None:
        if message.connection.is_udp or not session_of_masked(message.string("claim_id")):
            return
        claim = self.named_in(message)
        claim.schedd = self._directory.party(message.connection, 1 - message.side).as_daemon("schedd")
        startd = self._directory.sinful(claim.public_id)
        claim.startd = Party(startd.alias, startd.host, "startd")
        dial = (claim.schedd.address, startd.host)
        self._matched.put(dial, [*(self._matched.get(dial) or [])[-_MAX_MATCHED:], claim])
        if message.type == "PERMISSION_AND_AD":
            claim.slot, cluster = message.string("slot.Name"), message.integer("slot._condor_RESOURCE_CLUSTER")
            claim.job = None if cluster is None else f"{cluster}.{message.integer('slot._condor_RESOURCE_PROC') or 0}"
        claim.add(step_of(message, "match", "negotiator", "schedd", claim.slot))

    def _request(self, message: Excerpt) -> None:
        if message.connection.is_udp:  # it would get no answer, and no close would let go of it
            return
        claim = self._requests[message.connection.id] = self.named_in(message)
        self.set_parties(claim, message.connection)
        self._matched.pop((message.src, message.dst))
        if (job := message.job_id("job")) is not None:
            claim.job, claim.global_job = job, message.string("job.GlobalJobId")
            claim.owner = message.string("job.Owner")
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
                granted.job, granted.global_job, granted.owner = claim.job, claim.global_job, claim.owner
                self.drop(claim)
                claim = granted
        claim.add(step_of(message, _verdict(message), "startd", "schedd", claim.slot))

    def _closed(self, event: ConnectionClosed) -> None:
        if self._requests:
            self._requests.pop(event.connection.id, None)
        if self._matched.items and _met_nobody(event.connection):
            self._unreachable(event.connection)

    def _unreachable(self, dial: ConnectionRecord) -> None:
        for claim in self._matched.get((dial.client, dial.server)) or []:
            waits = [dial.tcp.started - step.time for step in claim.steps if step.event == "match"]
            is_for_it = dial.server_port == self._directory.sinful(claim.public_id).port
            if is_for_it and any(0 <= wait <= _DIALS_WITHIN for wait in waits):
                claim.add(Step(dial.tcp.started, dial.tcp.first_frame, "unreachable", "schedd", "startd"))
                self._bus.publish(MatchUnreachable(claim, dial))
                return

    def _expire(self, second: Second) -> None:
        if second.time - self._swept < _SWEEP_INTERVAL:
            return
        self._swept = second.time
        for key, claim in list(self._by_key.items()):
            run = claim.run
            if second.time - claim.last_seen > CLAIM_LEASE and (run is None or run.ended or run.connection is None):
                self._on_drop(self._by_key.pop(key))

    def _make_room(self, time: float) -> None:
        if len(self._by_key) >= MAX_CLAIMS:
            for key in list(self._by_key)[: MAX_CLAIMS // 2]:
                self._on_drop(self._by_key.pop(key))
            self._bus.publish(
                LimitReached(time, 0, "claims", f"of over {MAX_CLAIMS:,} claims, the older ones were forgotten")
            )

    def _drop_all(self, _: CaptureEnd) -> None:
        for key in list(self._by_key):
            self._on_drop(self._by_key.pop(key))


def _met_nobody(dial: ConnectionRecord) -> bool:
    if dial.is_unanswered():
        return bool(dial_failure(dial, dial.tcp.last_packet, _UNANSWERED))
    is_turned_away = dial.closed_by() == SERVER and not dial.end(SERVER).sent and dial.is_whole()
    return is_turned_away and dial.shared_port_id.startswith("startd") and dial.stage != PAYLOAD


def _verdict(answer: Excerpt) -> str:
    code = answer.integer("code")
    if code is None and answer.size <= BARE_ANSWER:
        return "claim-answered"  # sealed, a refusal is as long as a bare acceptance
    return "claim-refused" if code == _REFUSED else "claimed"
