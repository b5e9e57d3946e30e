"""A request that a daemon turns down, or a command that it does not know."""

import re
from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.kind import CONNECTION, MACHINES, TRANSFERS, Cause, Kind
from cedarscope.findings.occurrence import INFERRED, OBSERVED, USER, WARNING, Occurrence
from cedarscope.findings.refusal_causes import Meaning, meaning_of
from cedarscope.findings.rule import Rule, RuleSetting
from cedarscope.findings.unknown_commands import why_unknown
from cedarscope.findings.words import quote, sentence
from cedarscope.pool.connections import IrregularClose
from cedarscope.protocol.commands import CLIENT, SERVER, command_name, numbers_of
from cedarscope.protocol.sealed_replies import COMMIT
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionOpened, UdpMessage
from cedarscope.records.refusal import Refusal

_AFTER_SUBMISSION: Final = numbers_of("RESCHEDULE SPOOL_JOB_FILES_WITH_PERMS")
_FOLLOW_UP: Final = 1.0  # seconds within which a client that has submitted sends one of those
_NUMBERS: Final = re.compile(r"\d+")


def _is_token_request(_: Occurrence, effect: Occurrence) -> bool:
    """A daemon that is turned away asks for a token by itself."""
    return "TOKEN_REQUEST" in str(effect.evidence["request"])


KIND: Final = Kind(
    name="request-refused",
    family=TRANSFERS,
    severity=WARNING,
    rule="A daemon turns down a queue call, a job action, a spool or another request, or does not know a command. "
    "Naming a job that does not exist is no finding",
    keyless="inferred for submissions, spools, drains and user records",
    log_line="",
    advice="Act on the reason sent, or read the daemon's log at that time.",
    explained_by=(
        Cause("permission-denied", CONNECTION),
        Cause("auth-failed permission-denied", MACHINES, 60.0, _is_token_request),
    ),
)


class RequestRefused(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self._reported: Bounded[int, Occurrence] = self.bus.table()  # by connection
        self._long_commits: Bounded[tuple[str, str], Refusal] = self.bus.table()  # by client and schedd
        self._versions: Bounded[str, str] = self.bus.table()  # by a server's endpoint
        self.bus.subscribe(Refusal, self._refusal)
        self.bus.subscribe(ConnectionOpened, self._opened)
        self.bus.subscribe(UdpMessage, self._udp_message)
        self.bus.subscribe(IrregularClose, self._closed)

    def _opened(self, event: ConnectionOpened) -> None:
        connection = event.connection
        if connection.command in _AFTER_SUBMISSION or connection.auth_command in _AFTER_SUBMISSION:
            self._long_commits.pop((connection.client, connection.server))
        if connection.server_version:
            self._versions.put(connection.endpoint(SERVER), connection.server_version)

    def _udp_message(self, event: UdpMessage) -> None:
        if event.sealed:  # it may be a RESCHEDULE
            self._long_commits.pop((event.connection.client, event.connection.server))

    def _refusal(self, refusal: Refusal) -> None:
        connection = refusal.connection
        # Past a hole in the capture, a reply may belong to another call than the last one seen.
        if (refusal.is_call or refusal.sealed) and not connection.is_whole():
            return
        if refusal.sealed and refusal.request == COMMIT:
            self._long_commits.put((connection.client, connection.server), refusal)
            self.bus.timeout(refusal.time + _FOLLOW_UP, lambda: self._long_commit(refusal))
        else:
            self._judge(refusal)

    def _long_commit(self, refusal: Refusal) -> None:
        """The answer may have been only a warning, and then the client tells the schedd to look for matches."""
        connection = refusal.connection
        went_on = self._long_commits.get((connection.client, connection.server)) is None
        if not went_on and self.party(connection, CLIENT).daemon == "submit":
            self._judge(refusal)

    def _judge(self, refusal: Refusal) -> None:
        connection = refusal.connection
        meaning = meaning_of(refusal, self.party(connection, CLIENT), self.party(connection, SERVER))
        if meaning is None:
            return
        earlier = self._reported.get(connection.id)
        if earlier is None:
            self._reported.put(connection.id, self.store.report(self._draft(refusal, meaning)))
        elif refusal.reason and not earlier.evidence.get("reason"):  # a commit repeats a failure, with its reason
            earlier.summary += _said(refusal)
            earlier.evidence["reason"] = quote(refusal.reason)
            self.store.revise(earlier)

    def _draft(self, refusal: Refusal, meaning: Meaning) -> Occurrence:
        connection, user = refusal.connection, quote(refusal.connection.stated_user())
        summary = f"{sentence(self.who(connection, SERVER))} {'apparently ' * refusal.sealed}refused {meaning.what}"
        summary += f" from {self.who(connection, CLIENT)}" + (f", as {user}" if user else "")
        summary += (f": {meaning.why}." if meaning.why else ".") + _said(refusal)
        occurrence = self.draft_on(connection, SERVER, summary, refusal.time, refusal.frame)
        server = occurrence.parties[0]
        occurrence.severity, occurrence.fix_by, occurrence.folds_on = meaning.severity, meaning.fix_by, [server]
        occurrence.certainty = INFERRED if refusal.sealed else OBSERVED
        occurrence.advice = meaning.advice or f"Read {server.log()} at that time."
        occurrence.owner, occurrence.brief = user.partition("@")[0], f"{refusal.request} was refused"
        kind = _NUMBERS.sub("", quote(refusal.reason).replace(user, ""))
        occurrence.variant = f"{refusal.request} {refusal.code} {kind} {user if meaning.fix_by == USER else ''}"
        occurrence.evidence = {"request": refusal.request, "client": connection.client}
        known = {"user": user, "reason": quote(refusal.reason), "code": refusal.code, "errno": refusal.errno}
        occurrence.evidence |= {name: value for name, value in known.items() if value}
        return occurrence

    def _closed(self, irregular: IrregularClose) -> None:
        connection = irregular.closed.connection
        why = why_unknown(connection, self._versions.get(connection.endpoint(SERVER)) or "")
        if why is not None:
            self._unknown_command(connection, why)

    def _unknown_command(self, connection: ConnectionRecord, why: str) -> None:
        name = command_name(connection.wanted_command())
        summary = (
            f"{sentence(self.who(connection, SERVER))} hung up on {name} from {self.who(connection, CLIENT)}, as a "
            f"daemon does on a command that it does not know{f': {why}' if why else ''}."
        )
        time, frame = connection.closing()
        occurrence = self.draft_on(connection, SERVER, summary, time, frame)
        occurrence.certainty = OBSERVED if connection.return_code else INFERRED
        occurrence.variant, occurrence.folds_on = f"{name} unknown", occurrence.parties[:1]
        occurrence.evidence = {"request": name, "client": connection.client, "cause": "unknown-command"}
        occurrence.log_line = "UNREGISTERED COMMAND!"
        occurrence.advice = "Check which daemon the client was pointed at, and compare the two sides' versions."
        self.store.report(occurrence)


def _said(refusal: Refusal) -> str:
    return f' It said: "{quote(refusal.reason).strip().removesuffix(".")}".' if refusal.reason else ""
