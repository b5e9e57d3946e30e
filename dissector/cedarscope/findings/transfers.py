"""Sandbox transfers that are cut or fail."""

from typing import Final

from cedarscope.findings.docket import draft_on
from cedarscope.findings.finding import INFERRED, NOTE, OBSERVED, WARNING, Finding
from cedarscope.findings.rules import (
    SETTLE,
    SETTLE_CONSEQUENCE,
    Court,
    Rules,
    close_verb,
    closing,
    is_reset_by_stranger,
    is_two_way,
)
from cedarscope.findings.words import counted, quote, sentence
from cedarscope.pool.activation import Activation
from cedarscope.pool.directory import daemon_of
from cedarscope.protocol.commands import CLIENT, FILETRANS_UPLOAD, SERVER, DialogueKind
from cedarscope.protocol.connection import Connection
from cedarscope.protocol.sandbox import COMPLETE, CUT, FAILED, INPUT, OUTPUT, UNKNOWN_OUTCOME, Transfer
from cedarscope.streams.flow import NOBODY
from cedarscope.wire.ciphers import AES

_TOGETHER: Final = 2.0  # seconds within which a process's sockets close when it ends
_HANDSHAKE: Final = 4000  # bytes; a side that sent more has got as far as the files
_LOST_PATH: Final = ("mtu-black-hole", "connection-dropped")
TRANSFER_FAULTS: Final = ("partial-get", "early-close", "transfer-failed")
_TRANSFER_CODES: Final = (12, 13)  # the receiver failed; the sender did
_FIRST_VACATE_CODE: Final = 1000


class Transfers(Rules):
    def __init__(self, court: Court) -> None:
        super().__init__(court)
        self._on: dict[Connection, tuple[Transfer, Activation | None]] = {}

    def began(self, transfer: Transfer) -> None:
        if transfer.connection.dialogue() == DialogueKind.TRANSFER:
            self.track(self._on, transfer.connection, (transfer, self.pool.jobs.activation_of(transfer)))

    def over(self, transfer: Transfer) -> None:
        activation = self.pool.jobs.activation_of(transfer)
        stated = transfer.outcome == FAILED or (transfer.outcome == CUT and not transfer.has_holes)
        if stated or (transfer.suspect and (activation is None or activation.ended)):
            self._put_off(transfer, activation)

    def ended(self, connection: Connection) -> None:
        if connection.dialogue() == DialogueKind.TRANSFER and connection.closed_by() != NOBODY:
            transfer, activation = self._on.get(connection) or (unread_transfer(connection), None)
            if transfer.outcome != COMPLETE:
                self.court.put_off(self.pool.time + SETTLE, lambda: self._judge_unread(transfer, activation))
        self._on.pop(connection, None)

    def _judge_unread(self, transfer: Transfer, activation: Activation | None) -> None:
        """However little could be read, a transfer that runs to its end has the receiver's ack as its last bytes."""
        if transfer.suspect or not (
            transfer.outcome == UNKNOWN_OUTCOME or (transfer.outcome == CUT and transfer.has_holes)
        ):
            return
        connection = transfer.connection
        sender, receiver = connection.end(transfer.sender), connection.end(transfer.receiver)
        has_acks = transfer.has_acks or transfer.sealed or connection.cipher == AES
        if has_acks and sender.last_data > receiver.last_data and sender.sent > _HANDSHAKE:
            self._judge(transfer, activation)

    def activation_ended(self, activation: Activation) -> None:
        for transfer in [transfer for transfer in activation.transfers if transfer.suspect][:1]:
            self._put_off(transfer, activation)
        if activation.hold_code in _TRANSFER_CODES:
            self.court.put_off(activation.ended + SETTLE_CONSEQUENCE, lambda: self._held(activation))

    def _put_off(self, transfer: Transfer, activation: Activation | None) -> None:
        self.court.put_off(self.pool.time + SETTLE, lambda: self._judge(transfer, activation))

    def _judge(self, transfer: Transfer, activation: Activation | None) -> None:
        earlier = [] if activation is None else activation.transfers[:1]
        if earlier and earlier[0] is not transfer and earlier[0].outcome in (CUT, FAILED):
            text = f"the transfer of {sandbox_name(transfer)} then failed too"
            if self.is_consequence(TRANSFER_FAULTS, earlier[0].started, transfer.connection, text):
                return
        if transfer.suspect:
            self._probably_failed(transfer, activation)
        elif transfer.outcome == FAILED and not transfer.out_of_turn:
            self._failed(transfer, activation)
        elif is_two_way(transfer.connection) and not is_reset_by_stranger(transfer.connection):
            self._cut(transfer, activation)

    def _held(self, activation: Activation) -> None:
        """The starter's own report stands in for an ack that the capture lacks."""
        control = activation.connection
        if control is None or self.docket.cause(TRANSFER_FAULTS, activation.ended - 60, control.client, control.server):
            return
        summary = (
            f"The starter on {self.host(control.server)} reported that a transfer of job {activation.job} failed (hold "
            f'code {activation.hold_code}, subcode {activation.hold_subcode or 0}): "{quote(activation.error)}"'
        )
        finding = draft_on(control, "transfer-failed", OBSERVED, summary, *closing(control))
        finding.evidence = {
            "job": activation.job,
            "hold_code": activation.hold_code,
            "hold_subcode": activation.hold_subcode,
            "reason": quote(activation.error),
        }
        self.docket.file(finding, f"{control.client} {activation.hold_code} {activation.hold_subcode}")

    def _cut(self, transfer: Transfer, activation: Activation | None) -> None:
        connection = transfer.connection
        closer = transfer.receiver if transfer.out_of_turn else connection.closed_by()
        time, frame = closing(connection)
        if self.is_consequence(
            _LOST_PATH, time - 900, connection, f"the transfer of {sandbox_name(transfer)} was given up"
        ):
            return
        file = transfer.current
        short = closer == transfer.sender and (
            transfer.outcome == UNKNOWN_OUTCOME or (file is not None and not file.complete)
        )
        inferred = transfer.outcome == UNKNOWN_OUTCOME or transfer.has_holes or (short and transfer.sealed)
        verb = close_verb(connection) if closer == connection.closed_by() else "abandoned"
        summary = (
            f"{sentence(self.who(connection, closer))} {verb} the connection while {_doing(transfer, closer)} "
            f"{self.who(connection, 1 - closer)}: {_position(transfer)}."
        )
        name = "partial-get" if short else "early-close"
        finding = draft_for(transfer, name, INFERRED if inferred else OBSERVED, summary, time, frame)
        finding.evidence |= {"closed_by": connection.address(closer), "awaited": _awaited(transfer), **_sizes(transfer)}
        finding.advice = f"Read {self.log(connection, closer)} at that time: the close came from there."
        self._explain(finding, transfer, activation, closer)
        self.docket.file(finding, f"{connection.address(closer)} {transfer.direction} {finding.severity}")

    def _explain(self, finding: Finding, transfer: Transfer, activation: Activation | None, closer: int) -> None:
        """Adds why a transfer was cut, where the rest of the job's traffic tells."""
        connection = transfer.connection
        daemon = quote(daemon_of(connection, closer)) or "process"
        if transfer.out_of_turn:
            finding.summary += f' It first said why, in an ack that the sender does not log: "{quote(transfer.reason)}"'
            finding.evidence |= _failure(transfer) | {"out_of_turn_ack": True}
            finding.advice = (
                f"Fix what that reason names, on {self.host(connection.address(closer))}. The network is fine."
            )
        elif activation is not None and _was_stopped(activation, finding.first):
            finding.severity = NOTE
            finding.summary += " The job had been told to stop, so the transfer was interrupted on purpose."
            finding.evidence["interrupted"] = True
        elif activation is not None and _went_away(activation, connection.address(closer), finding.first):
            finding.summary += (
                f" The job's control connection closed from the same side at that moment, so the {daemon} itself "
                "went away; the network did not fail."
            )
            finding.evidence["process_ended"] = True
            finding.advice = (
                f"Read {self.log(connection, closer)} at that time, and its parent's log for its exit status. "
                "Look for a crash, the out-of-memory killer, a restart or a removal of the job."
            )

    def _failed(self, transfer: Transfer, activation: Activation | None) -> None:
        connection, side = transfer.connection, transfer.failed_side
        arrived = side == transfer.receiver and bool(transfer.files) and all(file.complete for file in transfer.files)
        who, sandbox = self.who(connection, side), sandbox_name(transfer)
        if arrived:
            summary = f"Every byte of {sandbox} reached {who}, which then could not write it to disk"
        else:
            summary = f"{sentence(who)} could not {'send' if side == transfer.sender else 'receive'} {sandbox}"
        code = transfer.hold_code or 0
        if 0 < code < _FIRST_VACATE_CODE and not transfer.try_again:
            summary += f" (hold code {code}, subcode {transfer.hold_subcode or 0})"
        summary += f': "{quote(transfer.reason)}". ' if transfer.reason else ". "
        summary += f"The connection to {self.who(connection, 1 - side)} worked, so it is not the network or a firewall."
        finding = draft_for(transfer, "transfer-failed", OBSERVED, summary, transfer.ended, transfer.last_frame)
        finding.evidence |= _failure(transfer) | {"delivered": transfer.delivered()}
        if not code:
            finding.advice = f"Read {self.log(connection, side)} at that time."
        else:
            finding.advice = f"On {self.host(connection.address(side))}, check the path, its permissions and the quota."
            finding.log_line += f" ... Code {code} Subcode {transfer.hold_subcode or 0}"
        if activation is not None and _was_stopped(activation, transfer.ended) and transfer.try_again:
            finding.severity = NOTE
        self.docket.file(finding, f"{connection.address(side)} {code} {transfer.hold_subcode}")

    def _probably_failed(self, transfer: Transfer, activation: Activation | None) -> None:
        connection = transfer.connection
        summary = (
            f"The transfer of {sandbox_name(transfer)} from {self.who(connection, transfer.sender)} to "
            f"{self.who(connection, transfer.receiver)} probably failed: it ran to its end, but closed with an ack "
            "long enough to hold an error. The connection worked, so it is not the network or a firewall."
        )
        finding = draft_for(transfer, "transfer-failed", INFERRED, summary, transfer.ended, transfer.last_frame)
        finding.evidence["delivered"] = transfer.delivered()
        finding.advice = "Read the job's hold reason (condor_q -hold), or give --keys to see the path and the error."
        # The last word of a good job is the shadow's ack of its exit, and of a failed one the starter's error.
        control = None if activation is None else activation.connection
        unanswered = control is not None and control.end(SERVER).last_data > control.end(CLIENT).last_data
        finding.severity = WARNING if unanswered else NOTE
        self.docket.file(finding, f"{connection.server} {transfer.direction} sealed")


def unread_transfer(connection: Connection) -> Transfer:
    """Stands for a transfer of which the capture shows only the command."""
    assert connection.flow is not None
    direction, sender = (INPUT, SERVER) if connection.command == FILETRANS_UPLOAD else (OUTPUT, CLIENT)
    return Transfer(connection, direction, sender, connection.flow.started, connection.flow.first_frame)


def draft_for(transfer: Transfer, name: str, certainty: str, summary: str, time: float, frame: int) -> Finding:
    finding = draft_on(transfer.connection, name, certainty, summary, time, frame)
    finding.transfers = [transfer]
    finding.evidence = {"job": transfer.job, "direction": transfer.direction}
    return finding


def sandbox_name(transfer: Transfer) -> str:
    job = f"job {transfer.job}" if transfer.job else "a job"
    saved = (
        transfer.direction == OUTPUT
        and transfer.final is False
        and transfer.connection.dialogue() == DialogueKind.TRANSFER
    )
    return f"the files that {job} saved at an eviction or checkpoint" if saved else f"{job}'s {transfer.direction}"


def _doing(transfer: Transfer, side: int) -> str:
    return (
        f"sending {sandbox_name(transfer)} to"
        if side == transfer.sender
        else f"receiving {sandbox_name(transfer)} from"
    )


def _position(transfer: Transfer) -> str:
    file = transfer.current
    if transfer.outcome == UNKNOWN_OUTCOME:
        sent = transfer.connection.end(transfer.sender).sent
        return f"the stream stopped after about {sent:,} bytes, and the receiver never confirmed it"
    if file is not None and file.name is not None and file.announced is not None:
        where = f"{'near' if transfer.has_holes else 'at'} byte {file.delivered or 0:,}"
        return f"{quote(file.name)} stopped {where} of {file.announced:,}"
    if file is not None:
        return f"a file stopped at byte {file.delivered or 0:,} (its name and full size are encrypted)"
    done = counted(sum([file.complete for file in transfer.files]), "file")
    if transfer.files and not transfer.files[-1].complete and transfer.files[-1].name is not None:
        return f"it stopped after {done}, just before the data of {quote(transfer.files[-1].name)}"
    return f"it stopped after {done}, before the {_awaited(transfer)}"


def _awaited(transfer: Transfer) -> str:
    if transfer.current is not None or transfer.outcome == UNKNOWN_OUTCOME:
        return "rest of the file"
    return "go-ahead" if transfer.waiting_for_go_ahead else "end of the transfer"


def _sizes(transfer: Transfer) -> dict[str, object]:
    file = transfer.current or (transfer.files[-1] if transfer.files and not transfer.files[-1].complete else None)
    if file is None or transfer.outcome == UNKNOWN_OUTCOME:
        return {"file": None, "announced": None, "delivered": transfer.connection.end(transfer.sender).sent}
    name = None if file.name is None else quote(file.name)
    return {"file": name, "announced": file.announced, "delivered": file.delivered or 0}


def _failure(transfer: Transfer) -> dict[str, object]:
    return {
        "hold_code": transfer.hold_code,
        "hold_subcode": transfer.hold_subcode,
        "reason": quote(transfer.reason),
        "failed_side": "sender" if transfer.failed_side == transfer.sender else "receiver",
        "failed_host": transfer.connection.address(transfer.failed_side),
    }


def _was_stopped(activation: Activation, time: float) -> bool:
    """A request to stop proves nothing if it came after the cut: a shadow sends one after any failure."""
    return any(step.event in ("deactivate", "release") and step.time < time for step in activation.steps)


def _went_away(activation: Activation, host: str, time: float) -> bool:
    control = activation.connection
    if control is None or control.closed_by() == NOBODY or activation.error:
        return False
    return control.address(control.closed_by()) == host and abs(closing(control)[0] - time) <= _TOGETHER
