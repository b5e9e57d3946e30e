"""Handshakes that end in a refusal, and secrets sent in the clear."""

from typing import Final

from cedarscope.findings.docket import draft_on
from cedarscope.findings.finding import INFERRED, OBSERVED, WARNING, Finding
from cedarscope.findings.rules import Court, Rules, closing, is_whole
from cedarscope.findings.tokens import diagnose
from cedarscope.findings.words import quote, sentence
from cedarscope.protocol.commands import CLIENT, COMMANDS, SERVER, command_name
from cedarscope.protocol.connection import AUTHENTICATING, NEW, PAYLOAD, POLICY, RESUMING, Attempt, Connection
from cedarscope.protocol.events import Ended, Message
from cedarscope.streams.flow import NOBODY
from cedarscope.wire.classad import Ad

_AT_ONCE: Final = 2.0  # seconds; a refusal closes sooner, and a timeout later
_ONE_OCCASION: Final = 3.0  # seconds; a burst of commands meets one stale session together
_CREDENTIAL_COMMANDS: Final = (479, 497, 60046, 60048, 60052, 81001, 81004, 81099)
_DEMANDS: Final = ("Authentication", "Encryption", "Integrity")


class Security(Rules):
    def __init__(self, court: Court) -> None:
        super().__init__(court)
        self._rejections: dict[tuple[str, str, str], tuple[int, float]] = {}  # how many occasions, and the last
        self._exposing: dict[str, float] = {}

    def refused(self, event: Ended) -> bool:
        """Judges a closed connection, and returns whether security is why it closed."""
        connection = event.connection
        if connection.return_code == "DENIED":
            self._denied(connection, OBSERVED)
        elif connection.return_code == "SID_NOT_FOUND":
            self._stale(connection, SERVER, connection.session, OBSERVED, *closing(connection))
        elif connection.stage == PAYLOAD:
            return self._judge_sealed_verdict(event)
        elif connection.offer is None or connection.out_of_step:
            return False
        elif (unshared := _unshared(connection.offer, connection.policy)) and connection.closed_by() != NOBODY:
            self._mismatch(connection, OBSERVED, unshared)
        elif connection.stage == AUTHENTICATING and (connection.no_method_left or _gave_up(event)):
            self._auth_failed(connection)
        elif connection.stage == POLICY and connection.policy is None and read_then_closed(connection):
            asked = ", ".join([f"{name.lower()} {quote(connection.offer.string(name))}" for name in _DEMANDS])
            self._mismatch(connection, INFERRED, f"the server read the client's policy ({asked}) and hung up")
        elif connection.stage == RESUMING and read_then_closed(connection):
            self._stale(connection, SERVER, connection.session, INFERRED, *closing(connection))
        else:
            return False
        return True

    def _judge_sealed_verdict(self, event: Ended) -> bool:
        connection, command = event.connection, COMMANDS.get(event.connection.command)
        if connection.handshake != NEW or connection.return_code or command is None or not command.level:
            return False
        if connection.client_messages or connection.server_messages or event.mid_message or not is_whole(connection):
            return False
        server = connection.end(SERVER)
        closed = server.fin or (server.last_packet if connection.reset_by() == SERVER else 0.0)
        if not (command.has_request or command.dialogue) or not 0 <= closed - server.last_data < _AT_ONCE:
            return False
        self._denied(connection, INFERRED)
        return True

    def _denied(self, connection: Connection, certainty: str) -> None:
        number = connection.auth_command if connection.auth_command >= 0 else connection.command
        level = COMMANDS[number].level if number in COMMANDS else ""
        stated = [attempt.identity for attempt in connection.attempts if attempt.succeeded]
        user = quote(connection.user or "".join(stated))
        summary = (
            f"{sentence(self.who(connection, SERVER))} {'denied' if certainty == OBSERVED else 'apparently denied'} "
            f"{command_name(number)} to {self.who(connection, CLIENT)}"
        )
        if connection.method:
            summary += f", which had authenticated with {connection.method}{f' as {user}' if user else ''}"
        summary += (
            "." if certainty == OBSERVED else ": it sent one sealed reply and closed, and the payload never came."
        )
        finding = _draft(connection, "permission-denied", certainty, summary)
        finding.evidence |= {"level": level, "user": user, "method": connection.method}
        if level:
            finding.advice = f"Check ALLOW_{level} and DENY_{level} on {self.host(connection.server)}"
            finding.advice += ", and the token's scopes." if connection.method == "TOKEN" else "."
        self.docket.file(finding, connection.server)

    def _auth_failed(self, connection: Connection) -> None:
        tried = ", ".join([f"{attempt.method} ({_quitter(attempt)} gave up)" for attempt in connection.attempts])
        summary = f"{sentence(self.who(connection, CLIENT))} could not authenticate to {self.who(connection, SERVER)}."
        finding = _draft(connection, "auth-failed", OBSERVED, summary)
        finding.evidence["methods"] = [{"method": a.method, "gave_up": _quitter(a)} for a in connection.attempts]
        problem = ""
        for attempt in [attempt for attempt in connection.attempts if attempt.method == "TOKEN"][-1:]:
            token = diagnose(attempt, connection.policy, finding.first)
            problem, finding.advice, finding.evidence["token"] = token.problem, token.advice, token.evidence
            finding.summary += f" {token.text}"
        finding.summary += f" It tried {tried}." if tried else " It had no usable method to offer."
        self.docket.file(finding, f"{connection.server} {problem}")

    def _mismatch(self, connection: Connection, certainty: str, why: str) -> None:
        client, server = self.who(connection, CLIENT), self.who(connection, SERVER)
        summary = f"{sentence(client)} and {server} cannot agree on security: {why}."
        finding = _draft(connection, "policy-mismatch", certainty, summary)
        if connection.offer is not None:
            names = (*_DEMANDS, "CryptoMethods", "AuthMethods")
            finding.evidence["client_policy"] = {name: quote(connection.offer.string(name)) for name in names}
        self.docket.file(finding, f"{connection.server} {certainty}")

    def key_invalidated(self, message: Message) -> None:
        session = message.string("session")
        self._stale(message.connection, CLIENT, session, OBSERVED, message.time, message.frame)

    def _stale(self, connection: Connection, side: int, session: str, certainty: str, time: float, frame: int) -> None:
        """`side` is the one that does not know the session."""
        server, client = self.who(connection, side), self.who(connection, 1 - side)
        summary = f"{sentence(server)} did not know the security session that {client} tried to resume"
        finding = draft_on(connection, "stale-session", certainty, summary, time, frame)
        finding.evidence = {"session": quote(session.partition("\n")[0])}
        key = (server, client, connection.client_sinful[:200] if side == SERVER else str(connection.server_port))
        count, last = self._rejections.get(key, (0, 0.0))
        # A claim's session ends with the claim, so those are rejected now and then in any pool.
        if time - last > _ONE_OCCASION and "<" not in session:
            count = count + 1 if time - last < self.settings["fold_seconds"] else 1
            self.track(self._rejections, key, (count, time))
        if count >= self.settings["stale_repeats"]:
            finding.severity = WARNING
            finding.summary += f", on {count} occasions. It keeps restarting, or two daemons share its address."
        else:
            finding.summary += ". That is normal after a restart: the client makes a new one."
        self.docket.file(finding, connection.address(side))

    def check_exposure(self, connection: Connection, time: float, frame: int) -> None:
        credential = connection.command in _CREDENTIAL_COMMANDS and connection.client_messages and not connection.cipher
        if not (connection.exposed_secret or credential) or connection.client == connection.server:
            return
        if time < self._exposing.get(connection.client, 0.0):
            return
        self.track(self._exposing, connection.client, time + self.settings["fold_seconds"] / 2)
        summary = (
            f"A {'credential' if credential else 'claim id'} crossed unencrypted between "
            f"{self.who(connection, CLIENT)} and {self.who(connection, SERVER)}. Whoever reads it can use it."
        )
        finding = draft_on(connection, "cleartext-secret", OBSERVED, summary, time, frame)
        finding.evidence = {"command": connection.command_name()}
        self.docket.file(finding, "")


def read_then_closed(connection: Connection) -> bool:
    """Whether the server took in all that the client sent, then closed. Closing on unread bytes sends a reset."""
    client, server = connection.end(CLIENT), connection.end(SERVER)
    closed = connection.closed_by() == SERVER and bool(server.fin) and connection.reset_by() != SERVER
    return closed and is_whole(connection) and not server.sent and client.acked >= client.sent


def _draft(connection: Connection, name: str, certainty: str, summary: str) -> Finding:
    finding = draft_on(connection, name, certainty, summary, *closing(connection))
    finding.evidence = {"command": connection.command_name(), "client": connection.client}
    return finding


def _gave_up(event: Ended) -> bool:
    """Older clients close after their last method, without offering "none"."""
    connection = event.connection
    if not connection.attempts or connection.attempts[-1].failed_by == NOBODY or connection.closed_by() == NOBODY:
        return False
    last_data = max(connection.end(CLIENT).last_data, connection.end(SERVER).last_data)
    return event.awaited != "AUTH_CHOICE" and closing(connection)[0] - last_data < _AT_ONCE


def _quitter(attempt: Attempt) -> str:
    return "client" if attempt.failed_by == CLIENT else "server"


def _unshared(offer: Ad, policy: Ad | None) -> str:
    """What the server's answer shows that the two sides lack in common."""
    if policy is None:
        return ""
    if "YES" in (policy.string("Encryption"), policy.string("Integrity")) and not policy.string("CryptoMethods"):
        return f"they share no cipher, and the client offers only {quote(offer.string('CryptoMethods')) or 'none'}"
    if policy.string("Authentication") == "YES" and not (
        policy.string("AuthMethodsList") or policy.string("AuthMethods")
    ):
        return f"they share no authentication method, and the client offers only {quote(offer.string('AuthMethods'))}"
    return ""
