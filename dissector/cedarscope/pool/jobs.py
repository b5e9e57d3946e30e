"""Joins connections into each job's life: by claim id, by transfer key, and with no keys by session id."""

from collections.abc import Callable
from typing import Final

from cedarscope.pool.activation import DUMPED_CORE, EXIT_REASONS, EXITED, MAX_STEPS, Activation, Claim, Step
from cedarscope.pool.directory import daemon_of
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.protocol.connection import UNSEEN, Connection
from cedarscope.protocol.events import Ended, Message, TransferEvent
from cedarscope.protocol.sandbox import INPUT, Transfer
from cedarscope.protocol.transfers import job_id
from cedarscope.streams.flow import NOBODY
from cedarscope.wire.classad import Ad
from cedarscope.wire.secrets import mask_text, session_of

MAX_CLAIMS: Final = 200_000
CLAIM_LEASE: Final = 2400  # seconds that an idle claim is remembered: HTCondor's default job lease

_STOPS: Final = {
    "DEACTIVATE_CLAIM": "deactivate",
    "DEACTIVATE_CLAIM_FORCIBLY": "deactivate",
    "DEACTIVATE_CLAIM_JOB_DONE": "deactivate",
    "DEACTIVATE_CLAIM_FINAL_XFER": "deactivate",
    "RELEASE_CLAIM": "release",
}
_REMOTE_ERROR: Final = 21  # the type of a ulog event
_TRY_AGAIN: Final = 2


class Jobs:
    """Calls `on_new` with each activation when it begins, and `on_end` whenever its syscall connection ends."""

    def __init__(self, on_new: Callable[[Activation], None], on_end: Callable[[Activation], None]) -> None:
        self.overflowed = False
        self._on_new = on_new
        self._on_end = on_end
        self._claims: dict[str, Claim] = {}
        self._requests: dict[Connection, Claim] = {}
        self._running: dict[Connection, Activation] = {}
        self._by_transfer_key: dict[str, Activation] = {}
        self._of_transfer: dict[Transfer, Activation] = {}

    def activation_of(self, transfer: Transfer) -> Activation | None:
        """Known from a transfer's first event until after its last."""
        return self._of_transfer.get(transfer)

    def activation_on(self, connection: Connection) -> Activation | None:
        return self._running.get(connection)

    def message(self, message: Message) -> None:
        kind, connection = message.type, message.connection
        if (activation := self._running.get(connection)) is not None:
            self._syscall(activation, message)
        elif kind in ("PERMISSION_AND_AD", "PERMISSION"):
            self._match(message)
        elif kind == "REQUEST_CLAIM":
            self._request(message)
        elif kind == "REQUEST_CLAIM_REPLY" and connection in self._requests:
            self._answer(self._requests.pop(connection), message)
        elif kind == "ACTIVATE_CLAIM":
            self._activate(message)
        elif kind == "CA_CMD":
            self._reconnect(message)
        elif kind in _STOPS:
            self._stop(message)
        elif connection.stage == UNSEEN and message.layout.topic and connection.dialogue() == "activation":
            self._syscall(self._begin(self._claim(message), connection), message)

    def transfer(self, event: TransferEvent) -> None:
        transfer = event.transfer
        if not event.over and (found := self._owner(transfer)) is not None:
            self._of_transfer[transfer] = found
            transfer.job = found.job
            found.transfers = [*found.transfers[-MAX_STEPS:], transfer]
        activation = self._of_transfer.get(transfer)
        if activation is not None:
            ends = ("shadow", "starter") if transfer.direction == INPUT else ("starter", "shadow")
            name = f"{transfer.direction}-{transfer.outcome if event.over else 'start'}"
            files = sum([file.kind == "file" for file in transfer.files])
            detail = f"{files:,} file{'s' * (files != 1)}, {transfer.delivered():,} bytes" if event.over else ""
            activation.add(Step(event.time, event.frame, name, *ends, f"{detail}; {transfer.reason}".strip("; ")))

    def forget(self, transfer: Transfer) -> None:
        self._of_transfer.pop(transfer, None)

    def ended(self, event: Ended) -> None:
        connection = event.connection
        self._requests.pop(connection, None)
        activation = self._running.pop(connection, None)
        if activation is None or activation.connection is not connection:
            return
        activation.ended = activation.claim.last_seen = event.time
        closer = connection.closed_by()
        if closer != NOBODY and connection.flow is not None:
            if activation.accepted is None:  # sealed, and the starter never spoke
                activation.accepted = None if connection.out_of_step else False
            server = "starter" if activation.accepted else "startd"
            ends = ("shadow", server) if closer == CLIENT else (server, "shadow")
            how = "reset" if connection.reset_by() == closer else ""
            activation.add(Step(connection.flow.closed_at, connection.flow.closed_frame, "hang-up", *ends, how))
        self._on_end(activation)

    def expire(self, time: float) -> None:
        for key, claim in list(self._claims.items()):
            activation = claim.activation
            if time - claim.last_seen > CLAIM_LEASE and (activation is None or activation.ended):
                self._drop(key)

    def finish(self) -> None:
        for key in list(self._claims):
            self._drop(key)

    def _drop(self, key: str) -> None:
        claim = self._claims.pop(key)
        if claim.activation is not None:
            self._by_transfer_key.pop(claim.activation.transfer_key, None)
        elif claim.steps:
            self._begin(claim, None)

    def _claim(self, message: Message, claim_id: str = "") -> Claim:
        public_id, key = _claim_key(claim_id or message.string("claim_id"), message.connection)
        claim = self._claims.get(key)
        if claim is None:
            if len(self._claims) >= MAX_CLAIMS:
                self._drop(next(iter(self._claims)))
                self.overflowed = True
            claim = self._claims[key] = Claim(public_id)
        claim.last_seen = message.time
        return claim

    def _match(self, message: Message) -> None:
        slot = message.ad("slot")
        if not session_of(message.string("claim_id")):
            return
        claim = self._claim(message, message.string("claim_id").partition(" ")[0])
        claim.submit_host = message.dst
        if slot is not None:
            claim.slot = slot.string("Name")
            cluster, proc = slot.integer("_condor_RESOURCE_CLUSTER"), slot.integer("_condor_RESOURCE_PROC")
            claim.job = None if cluster is None else f"{cluster}.{proc or 0}"
        _note(claim, message, "match", "negotiator", "schedd", claim.slot)

    def _request(self, message: Message) -> None:
        claim = self._requests[message.connection] = self._claim(message)
        claim.submit_host, claim.execute_host = message.src, message.dst
        if (ad := message.ad("job")) is not None:
            claim.job, claim.global_job = job_id(ad), ad.string("GlobalJobId")
        _note(claim, message, "claim", "schedd", "startd")

    def _answer(self, claim: Claim, message: Message) -> None:
        code = message.integer("code")
        # Sealed, a refusal is as long as a bare acceptance.
        event = "claim-answered" if code is None and message.size <= 8 else "claim-refused" if code == 0 else "claimed"
        for claim_id, slot in message.fields.get("slots", ()):
            granted = self._claim(message, claim_id)
            granted.slot = slot.string("Name")
            if granted is not claim:
                granted.steps, claim.steps = claim.steps, []
                claim = granted
        _note(claim, message, event, "startd", "schedd", claim.slot)

    def _begin(self, claim: Claim, connection: Connection | None) -> Activation:
        if claim.activation is not None:
            self._by_transfer_key.pop(claim.activation.transfer_key, None)
        activation = claim.activation = Activation(claim, connection)
        activation.steps, claim.steps = claim.steps, []
        if connection is None:
            activation.job, activation.global_job = claim.job, claim.global_job
        else:
            claim.submit_host, claim.execute_host = connection.client, connection.server
            self._running[connection] = activation
        self._on_new(activation)
        return activation

    def _activate(self, message: Message) -> None:
        activation = self._begin(self._claim(message), message.connection)
        self._read_job(activation, message.ad("job"))
        activation.add(_step(message, "activate", "shadow", "startd"))

    def _read_job(self, activation: Activation, ad: Ad | None) -> None:
        if ad is None:
            return
        if (job := job_id(ad)) is not None:
            activation.ad, activation.job, activation.global_job = ad, job, ad.string("GlobalJobId")
        if key := ad.string("TransferKey"):
            self._by_transfer_key.pop(activation.transfer_key, None)
            activation.transfer_key = key
            self._by_transfer_key[key] = activation

    def _reconnect(self, message: Message) -> None:
        connection, ad = message.connection, message.ad("request")
        asked = "" if ad is None else ad.string("Command")
        if asked == "CA_LOCATE_STARTER" and ad is not None:
            # The request to the starter that follows does not name the claim.
            claim = self._claim(message, ad.string("ClaimId"))
            claim.global_job, claim.execute_host = ad.string("GlobalJobId"), message.dst
            self._claims[f"reconnect {connection.client} {connection.server}"] = claim
        elif asked == "CA_RECONNECT_JOB" or (ad is None and daemon_of(connection, SERVER) == "starter"):
            located = self._claims.pop(f"reconnect {connection.client} {connection.server}", None)
            claim = self._claim(message) if located is None or session_of(f"{connection.session}#") else located
            activation = claim.activation or self._begin(claim, connection)
            if activation.job is None and claim.global_job.count("#") == 2:
                activation.job, activation.global_job = claim.global_job.split("#")[1], claim.global_job
            activation.connection, activation.accepted, activation.ended = connection, True, 0.0
            self._running[connection] = activation
            self._read_job(activation, ad)
            activation.add(_step(message, "reconnect", "shadow", "starter"))

    def _stop(self, message: Message) -> None:
        claim, event = self._claim(message), _STOPS[message.type]
        sender = daemon_of(message.connection, CLIENT) or ("shadow" if event == "deactivate" else "schedd")
        sender = "startd" if message.src == claim.execute_host != claim.submit_host else sender
        step = _step(message, event, sender, "schedd" if sender == "startd" else "startd", message.type)
        activation = claim.activation
        if activation is None:
            claim.steps = [*claim.steps[-MAX_STEPS:], step]
            return
        if not activation.ended and not activation.exited:
            activation.stopped_by = activation.stopped_by or message.type
        activation.add(step)

    def _syscall(self, activation: Activation, message: Message) -> None:
        kind = message.type
        if kind == "ACTIVATE_CLAIM_REPLY":
            if (code := message.integer("code")) is not None:
                activation.accepted = code == 1
                event = "activated" if code == 1 else "try-again" if code == _TRY_AGAIN else "activation-refused"
                activation.add(_step(message, event, "startd", "shadow"))
        elif activation.accepted is None and message.side == SERVER:
            activation.accepted = True
            activation.add(_step(message, "activated", "starter", "shadow"))
        if kind == "get_job_info_reply":
            self._read_job(activation, message.ad("job"))
        elif kind == "begin_execution":
            activation.executing = message.time
            activation.add(_step(message, "execute", "starter", "shadow"))
        elif kind == "job_exit":
            _exit(activation, message)
        elif kind == "job_exit_reply":
            activation.exit_acknowledged = message.time
        elif (ad := message.ad("event")) is not None:
            _report(activation, message, ad)

    def _owner(self, transfer: Transfer) -> Activation | None:
        connection = transfer.connection
        if connection.dialogue() != "transfer":
            return None
        if transfer.key in self._by_transfer_key:
            return self._by_transfer_key[transfer.key]
        public_id, key = _claim_key("", connection)
        if public_id:
            return self._claims[key].activation if key in self._claims else None
        # Without match sessions: the shadow that it dials, or else the only job between the two hosts.
        between = [
            (carrier, activation)
            for carrier, activation in self._running.items()
            if (carrier.client, carrier.server) == (connection.server, connection.client)
            and not activation.transfer_key
        ]
        dialled = [found for carrier, found in between if carrier.client_sinful == connection.server_sinful != ""]
        return dialled[0] if dialled else between[0][1] if len(between) == 1 else None


def _claim_key(claim_id: str, connection: Connection) -> tuple[str, str]:
    """A claim's public id, and what to file it under."""
    public_id = session_of(claim_id)
    if public_id:
        # Before 7.1.3 the public part is shared by all the claims of a startd.
        return public_id, public_id if public_id.count("#") >= 2 else claim_id
    session = connection.session.removeprefix("filetrans.")
    if session.startswith("<"):
        return session, session
    return "", " ".join(sorted((connection.client, connection.server)))


def _step(message: Message, event: str, src: str, dst: str, detail: str = "") -> Step:
    return Step(message.time, message.frame, event, src, dst, detail)


def _note(claim: Claim, message: Message, event: str, src: str, dst: str, detail: str = "") -> None:
    claim.steps = [*claim.steps[-MAX_STEPS:], _step(message, event, src, dst, detail)]


def _exit(activation: Activation, message: Message) -> None:
    status, reason = message.integer("status"), message.integer("reason")
    if status is None or reason is None:
        return
    reason += 100 if reason < 100 and reason not in (4, 44) else 0
    activation.exit_reason, activation.exited, activation.exit_frame = reason, message.time, message.frame
    detail = EXIT_REASONS.get(reason, f"reason {reason}")
    if reason in (EXITED, DUMPED_CORE, 115):
        # The ad says it outright, and unlike the wait status it means the same on Windows.
        ad = message.ad("ad")
        code, signal = (None, None) if ad is None else (ad.integer("ExitCode"), ad.integer("ExitSignal"))
        if code is None and signal is None:
            code, signal = (None, status & 0x7F) if status & 0x7F else (status >> 8, None)
        activation.exit_code, activation.exit_signal = (code, None) if signal is None else (None, signal)
        detail = f"code {code}" if signal is None else f"signal {signal}"
    activation.add(_step(message, "evict" if reason in (102, 107) else "exit", "starter", "shadow", detail))


def _report(activation: Activation, message: Message, ad: Ad) -> None:
    """An event that the starter reports: the end of the job's process, or an error."""
    if ad.string("EventType") == "ActivationExecutionExit":
        activation.add(_step(message, "finish", "starter", "shadow", "the job's process ended"))
    elif ad.integer("EventTypeNumber") == _REMOTE_ERROR and ad.boolean("CriticalError") is not False:
        activation.error = mask_text(ad.string("ErrorMsg"))
        activation.hold_code, activation.hold_subcode = ad.integer("HoldReasonCode"), ad.integer("HoldReasonSubCode")
        held = activation.outcome() == "held"
        code = f"code {activation.hold_code}/{activation.hold_subcode or 0}: " if held else ""
        activation.add(_step(message, "hold" if held else "error", "starter", "shadow", code + activation.error))
