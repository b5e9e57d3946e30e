"""The claims being followed, and their steps before any job runs: the match, the request and its answer."""

from collections.abc import Callable
from typing import Final

from cedarscope.pool.activation import Claim, step_of
from cedarscope.protocol.connection import Connection
from cedarscope.protocol.events import Message
from cedarscope.protocol.transfers import job_id
from cedarscope.wire.secrets import session_of

MAX_CLAIMS: Final = 200_000
CLAIM_LEASE: Final = 2400  # seconds that an idle claim is remembered: HTCondor's default job lease
_REFUSED: Final = 0
_BARE_ANSWER: Final = 8  # bytes: a code and nothing else


class Claims:
    """Calls `on_drop` with each claim that it forgets."""

    def __init__(self, on_drop: Callable[[Claim], None]) -> None:
        self.overflowed = False
        self._on_drop = on_drop
        self._by_key: dict[str, Claim] = {}  # oldest first
        self._requests: dict[Connection, Claim] = {}  # not yet answered

    def named_in(self, message: Message, claim_id: str = "") -> Claim:
        """The claim that a message is about, which is followed from here on."""
        public_id, key = _claim_key(claim_id or message.string("claim_id"), message.connection)
        claim = self._by_key.get(key)
        if claim is None:
            if len(self._by_key) >= MAX_CLAIMS:
                self._drop(next(iter(self._by_key)))
                self.overflowed = True
            claim = self._by_key[key] = Claim(public_id)
        claim.last_seen = message.time
        return claim

    def with_id(self, public_id: str) -> Claim | None:
        return self._by_key.get(public_id)

    def expect_reconnect(self, connection: Connection, claim: Claim) -> None:
        """A shadow asks the startd where its starter is. Its request to the starter will not name the claim."""
        self._by_key[_reconnect_key(connection)] = claim

    def take_reconnect(self, connection: Connection) -> Claim | None:
        return self._by_key.pop(_reconnect_key(connection), None)

    def match(self, message: Message) -> None:
        claim_ids = message.string("claim_id")
        if not session_of(claim_ids):
            return
        claim = self.named_in(message, claim_ids.partition(" ")[0])
        claim.submit_host = message.dst
        if (slot := message.ad("slot")) is not None:
            claim.slot = slot.string("Name")
            cluster, proc = slot.integer("_condor_RESOURCE_CLUSTER"), slot.integer("_condor_RESOURCE_PROC")
            claim.job = None if cluster is None else f"{cluster}.{proc or 0}"
        claim.add(step_of(message, "match", "negotiator", "schedd", claim.slot))

    def request(self, message: Message) -> None:
        claim = self._requests[message.connection] = self.named_in(message)
        claim.submit_host, claim.execute_host = message.src, message.dst
        if (ad := message.ad("job")) is not None:
            claim.job, claim.global_job = job_id(ad), ad.string("GlobalJobId")
        claim.add(step_of(message, "claim", "schedd", "startd"))

    def answer(self, message: Message) -> None:
        claim = self._requests.pop(message.connection, None)
        if claim is None:
            return
        # A partitionable slot grants a new claim, which takes over the steps so far.
        for claim_id, slot in message.fields.get("slots", ()):
            granted = self.named_in(message, claim_id)
            granted.slot = slot.string("Name")
            if granted is not claim:
                granted.steps, claim.steps = claim.steps, []
                claim = granted
        claim.add(step_of(message, _verdict(message), "startd", "schedd", claim.slot))

    def ended(self, connection: Connection) -> None:
        self._requests.pop(connection, None)

    def expire(self, time: float) -> None:
        for key, claim in list(self._by_key.items()):
            activation = claim.activation
            if time - claim.last_seen > CLAIM_LEASE and (activation is None or activation.ended):
                self._drop(key)

    def drop_all(self) -> None:
        for key in list(self._by_key):
            self._drop(key)

    def _drop(self, key: str) -> None:
        self._on_drop(self._by_key.pop(key))


def claim_of_session(connection: Connection) -> str:
    """The public id of the claim whose session a connection uses, or nothing. It shows even with no key."""
    session = connection.session.removeprefix("filetrans.")
    return session if session.startswith("<") else ""


def _claim_key(claim_id: str, connection: Connection) -> tuple[str, str]:
    """A claim's public id, and what to file it under."""
    if public_id := session_of(claim_id):
        # Before 7.1.3 the public part is shared by all the claims of a startd.
        return public_id, public_id if public_id.count("#") >= 2 else claim_id
    public_id = claim_of_session(connection)
    return public_id, public_id or " ".join(sorted((connection.client, connection.server)))


def _reconnect_key(connection: Connection) -> str:
    return f"reconnect {connection.client} {connection.server}"


def _verdict(answer: Message) -> str:
    code = answer.integer("code")
    if code is None and answer.size <= _BARE_ANSWER:
        return "claim-answered"  # sealed, a refusal is as long as a bare acceptance
    return "claim-refused" if code == _REFUSED else "claimed"
