"""Joins connections into each job's life: by claim id, by transfer key, and with no keys by session id."""

from collections.abc import Callable
from typing import Final

from cedarscope.pool.activation import MAX_STEPS, Activation, Claim, Step, step_of
from cedarscope.pool.claims import Claims, claim_of_session
from cedarscope.pool.directory import daemon_of
from cedarscope.pool.syscalls import note_hang_up, note_message
from cedarscope.protocol.commands import CLIENT, SERVER, DialogueKind
from cedarscope.protocol.connection import UNSEEN, Connection
from cedarscope.protocol.events import Ended, Message, TransferEvent
from cedarscope.protocol.sandbox import INPUT, Transfer
from cedarscope.protocol.transfers import job_id
from cedarscope.streams.flow import NOBODY
from cedarscope.wire.classad import Ad
from cedarscope.wire.secrets import session_of

_STOPS: Final = {
    "DEACTIVATE_CLAIM": "deactivate",
    "DEACTIVATE_CLAIM_FORCIBLY": "deactivate",
    "DEACTIVATE_CLAIM_JOB_DONE": "deactivate",
    "DEACTIVATE_CLAIM_FINAL_XFER": "deactivate",
    "RELEASE_CLAIM": "release",
}


class Jobs:
    """Calls `on_new` with each activation when it begins, and `on_end` whenever its syscall connection ends."""

    def __init__(self, on_new: Callable[[Activation], None], on_end: Callable[[Activation], None]) -> None:
        self._on_new = on_new
        self._on_end = on_end
        self._running: dict[Connection, Activation] = {}
        self._by_transfer_key: dict[str, Activation] = {}
        self._of_transfer: dict[Transfer, Activation] = {}
        self.claims = Claims(self._claim_dropped)

    def activation_of(self, transfer: Transfer) -> Activation | None:
        """Known from a transfer's first event until after its last."""
        return self._of_transfer.get(transfer)

    def message(self, message: Message) -> None:
        kind, connection = message.type, message.connection
        activation = self._running.get(connection)
        is_late_call = (
            connection.stage == UNSEEN and message.layout.topic and connection.dialogue() == DialogueKind.ACTIVATION
        )
        # The job began before the capture did. After a close, nothing would end a new activation.
        if activation is None and is_late_call and connection.closed_by() == NOBODY:
            activation = self._begin(self.claims.named_in(message), connection)
        if activation is not None:
            note_message(activation, message)
            if kind == "get_job_info_reply":
                self._read_job(activation, message.ad("job"))
        elif kind in _STOPS:
            self._stop(message)
        elif connection.flow is None:
            return  # the rest need a reply. Over UDP none comes, and no `Ended` would let go of them
        elif kind in ("PERMISSION_AND_AD", "PERMISSION"):
            self.claims.match(message)
        elif kind == "REQUEST_CLAIM":
            self.claims.request(message)
        elif kind == "REQUEST_CLAIM_REPLY":
            self.claims.answer(message)
        elif kind == "ACTIVATE_CLAIM":
            self._activate(message)
        elif kind == "CA_CMD":
            self._claim_action(message)

    def transfer(self, event: TransferEvent) -> None:
        transfer = event.transfer
        if not event.over and (owner := self._owner(transfer)) is not None:
            self._of_transfer[transfer] = owner
            transfer.job = owner.job
            owner.transfers = [*owner.transfers[-MAX_STEPS:], transfer]
        if (activation := self._of_transfer.get(transfer)) is not None:
            activation.add(_transfer_step(event))

    def forget(self, transfer: Transfer) -> None:
        self._of_transfer.pop(transfer, None)

    def ended(self, event: Ended) -> None:
        connection = event.connection
        self.claims.ended(connection)
        activation = self._running.pop(connection, None)
        if activation is None or activation.connection is not connection:  # a reconnect may have replaced it
            return
        activation.ended = activation.claim.last_seen = event.time
        note_hang_up(activation, connection)
        self._on_end(activation)

    def _claim_dropped(self, claim: Claim) -> None:
        if claim.activation is not None:
            self._by_transfer_key.pop(claim.activation.transfer_key, None)
        elif claim.steps:
            self._begin(claim, None)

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
        activation = self._begin(self.claims.named_in(message), message.connection)
        self._read_job(activation, message.ad("job"))
        activation.add(step_of(message, "activate", "shadow", "startd"))

    def _read_job(self, activation: Activation, ad: Ad | None) -> None:
        if ad is None:
            return
        if (job := job_id(ad)) is not None:
            activation.ad, activation.job, activation.global_job = ad, job, ad.string("GlobalJobId")
        if key := ad.string("TransferKey"):
            self._by_transfer_key.pop(activation.transfer_key, None)
            activation.transfer_key = key
            self._by_transfer_key[key] = activation

    def _claim_action(self, message: Message) -> None:
        ad = message.ad("request")
        if ad is None:  # sealed, but a starter is asked for little else
            if daemon_of(message.connection, SERVER) == "starter":
                self._reconnect(message)
        elif ad.string("Command") == "CA_RECONNECT_JOB":
            self._reconnect(message)
        elif ad.string("Command") == "CA_LOCATE_STARTER":
            claim = self.claims.named_in(message, ad.string("ClaimId"))
            claim.global_job, claim.execute_host = ad.string("GlobalJobId"), message.dst
            self.claims.expect_reconnect(message.connection, claim)

    def _reconnect(self, message: Message) -> None:
        connection = message.connection
        claim = self.claims.take_reconnect(connection)
        if claim is None or session_of(f"{connection.session}#"):  # a claim's own session is surer than the hosts
            claim = self.claims.named_in(message)
        activation = claim.activation or self._begin(claim, connection)
        if activation.job is None and claim.global_job.count("#") == 2:  # schedd#job#time
            activation.job, activation.global_job = claim.global_job.split("#")[1], claim.global_job
        activation.connection, activation.accepted, activation.ended = connection, True, 0.0
        self._running[connection] = activation
        self._read_job(activation, message.ad("request"))
        activation.add(step_of(message, "reconnect", "shadow", "starter"))

    def _stop(self, message: Message) -> None:
        claim = self.claims.named_in(message)
        step, activation = _stop_step(message, claim), claim.activation
        if activation is None:
            claim.add(step)
            return
        if not activation.ended and not activation.exited:
            activation.stopped_by = activation.stopped_by or message.type
        activation.add(step)

    def _owner(self, transfer: Transfer) -> Activation | None:
        connection = transfer.connection
        if connection.dialogue() != DialogueKind.TRANSFER:
            return None
        if transfer.key in self._by_transfer_key:
            return self._by_transfer_key[transfer.key]
        if public_id := claim_of_session(connection):
            claim = self.claims.with_id(public_id)
            return None if claim is None else claim.activation
        return self._owner_by_hosts(connection)

    def _owner_by_hosts(self, connection: Connection) -> Activation | None:
        """Without match sessions: the job of the shadow that it dials, or else the only one between the two hosts."""
        candidates = []
        for carrier, activation in self._running.items():
            if carrier.client != connection.server or carrier.server != connection.client or activation.transfer_key:
                continue
            if connection.server_sinful and carrier.client_sinful == connection.server_sinful:
                return activation
            candidates.append(activation)
        return candidates[0] if len(candidates) == 1 else None


def _stop_step(message: Message, claim: Claim) -> Step:
    event = _STOPS[message.type]
    sender = daemon_of(message.connection, CLIENT) or ("shadow" if event == "deactivate" else "schedd")
    if message.src == claim.execute_host and message.src != claim.submit_host:
        sender = "startd"
    return step_of(message, event, sender, "schedd" if sender == "startd" else "startd", message.type)


def _transfer_step(event: TransferEvent) -> Step:
    transfer = event.transfer
    src, dst = ("shadow", "starter") if transfer.direction == INPUT else ("starter", "shadow")
    stage, totals = "start", ""
    if event.over:
        files = sum([file.kind == "file" for file in transfer.files])
        stage, totals = transfer.outcome, f"{files:,} file{'s' * (files != 1)}, {transfer.delivered():,} bytes"
    detail = f"{totals}; {transfer.reason}".strip("; ")
    return Step(event.time, event.frame, f"{transfer.direction}-{stage}", src, dst, detail)
