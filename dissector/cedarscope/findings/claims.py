"""Claims, activations and reconnects that a startd refuses."""

from typing import Final

from cedarscope.findings.docket import draft_on
from cedarscope.findings.finding import INFERRED, OBSERVED
from cedarscope.findings.rules import SETTLE, Court, Rules, closing, is_whole
from cedarscope.findings.words import quote, sentence, span
from cedarscope.pool.activation import Activation
from cedarscope.pool.directory import daemon_of
from cedarscope.protocol.commands import CLIENT, RELEASE_CLAIM, REQUEST_CLAIM, SERVER
from cedarscope.protocol.connection import Connection
from cedarscope.protocol.events import Message

_ONE_CYCLE: Final = 0.9  # seconds; refusals this close come from one stale view of the machine
_ACTIVATES_WITHIN: Final = 3.0  # seconds after a granted claim
_RETRIES_LAST: Final = 18.0  # seconds that a shadow tries again while the last starter cleans up
_FORGOTTEN: Final = 1200.0  # seconds after which a refusal is no longer part of a row


class _Row:
    """Refusals with no success between them."""

    count: int = 0

    def __init__(self, time: float) -> None:
        self.first = time
        self.last = 0.0
        self.frames: list[int] = []


class Claims(Rules):
    def __init__(self, court: Court) -> None:
        super().__init__(court)
        self._rows: dict[tuple[str, str, str], _Row] = {}  # by what was refused, submit host and execute host
        self._unproven: dict[str, Connection] = {}  # by session: sealed answers that only what follows can tell

    def opened(self, connection: Connection, time: float, frame: int) -> None:
        if not self._unproven or connection.command == REQUEST_CLAIM:
            return
        asked = self._unproven.pop(connection.session.removeprefix("filetrans."), None)
        if asked is None:
            return
        if asked.command == REQUEST_CLAIM:
            self._rows.pop(("claim", asked.client, asked.server), None)
        elif connection.command == RELEASE_CLAIM and time - asked.reply_at < _ACTIVATES_WITHIN:
            self.court.put_off(time + SETTLE, lambda: self._not_reconnected(asked, None, time, frame))

    def claim_answered(self, message: Message) -> None:
        connection, code = message.connection, message.integer("code")
        if code == 0:
            self._refused("claim", connection, OBSERVED, message.time, message.frame)
        elif code is None and message.size <= 8:  # a refusal, or a bare acceptance
            self.track(self._unproven, connection.session, connection)
            self.court.put_off(message.time + _ACTIVATES_WITHIN, lambda: self._never_used(message), timeout=True)
        else:
            self._rows.pop(("claim", connection.client, connection.server), None)

    def _never_used(self, message: Message) -> None:
        connection = message.connection
        unused = connection.session in self._unproven
        if unused and not self.is_blind(connection.client, connection.server, message.time):
            self._refused("claim", connection, INFERRED, message.time, message.frame)

    def activation_began(self, activation: Activation) -> None:
        if activation.connection is not None:
            self._rows.pop(("claim", activation.connection.client, activation.connection.server), None)
            self._unproven.pop("", None)

    def activation_ended(self, activation: Activation) -> None:
        control = activation.connection
        if control is None:
            return
        if activation.accepted:
            self._rows.pop(("activation", control.client, control.server), None)
        elif activation.accepted is False and control.server_messages and is_whole(control):
            final = any(step.event == "activation-refused" for step in activation.steps)
            certainty = INFERRED if control.sealed else OBSERVED
            self._refused("activation", control, certainty, *closing(control), patience=0.0 if final else _RETRIES_LAST)

    def _refused(
        self, what: str, connection: Connection, certainty: str, time: float, frame: int, patience: float = 0.0
    ) -> None:
        key = (what, connection.client, connection.server)
        row = self._rows.get(key)
        if row is None or time - row.last > _FORGOTTEN:
            row = self.track(self._rows, key, _Row(time))
        if time - row.last < _ONE_CYCLE:
            return
        row.count, row.last, row.frames = row.count + 1, time, [*row.frames[:20], frame]
        if row.count < self.settings["claim_refusals"] or time - row.first < patience:
            return
        verb = "refused" if certainty == OBSERVED else "apparently refused"
        summary = (
            f"{sentence(self.who(connection, SERVER))} {verb} {what}s from {self.who(connection, CLIENT)} again and "
            f"again ({row.count} times in {span(time - row.first)}): jobs match that machine and do not start."
        )
        finding = draft_on(connection, "claim-failed", certainty, summary, row.first, 0)
        finding.last, finding.frames, finding.evidence = time, row.frames, {"refused": what, "refusals": row.count}
        self.docket.file(finding, f"{what} {connection.client}")

    def reconnect_answered(self, message: Message) -> None:
        connection, reply = message.connection, message.ad("reply")
        if daemon_of(connection, CLIENT) != "shadow":
            return
        if reply is not None and reply.string("Result") not in ("Success", ""):
            self._not_reconnected(connection, quote(reply.string("ErrorString")), message.time, message.frame)
        elif message.sealed and connection.session and daemon_of(connection, SERVER) == "startd":
            self.track(self._unproven, connection.session, connection)

    def _not_reconnected(self, connection: Connection, reason: str | None, time: float, frame: int) -> None:
        if reason is None and self.is_blind(connection.client, connection.server, connection.reply_at):
            return
        summary = (
            f"{sentence(self.who(connection, CLIENT))} could not reconnect to its job on "
            f"{self.host(connection.server)}, so the job starts over"
        )
        summary += ": it asked for the starter, and then gave up the claim." if reason is None else f': "{reason}"'
        finding = draft_on(connection, "claim-failed", INFERRED if reason is None else OBSERVED, summary, time, frame)
        finding.evidence = {"refused": "reconnect", "reason": reason}
        finding.log_line = "Job reconnection failed"
        finding.advice = "See in the StartLog why the starter ended. If the lease ran out, raise job_lease_duration."
        self.docket.file(finding, f"reconnect {connection.client}")
