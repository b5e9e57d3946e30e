"""A client that a daemon does not authorize, or a daemon that its client does not."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.certificates import NO_CLIENT_CERTIFICATE, sent_no_certificate
from cedarscope.findings.handshakes import AT_ONCE, BROKEN_OTHERWISE, add_method_failures, draft_refusal
from cedarscope.findings.kind import SECURITY, Kind
from cedarscope.findings.method_failure import MethodFailure
from cedarscope.findings.methods import diagnose_failures
from cedarscope.findings.occurrence import ERROR, INFERRED, OBSERVED, Occurrence
from cedarscope.findings.rule import Rule, RuleSetting
from cedarscope.findings.tokens import diagnose_scopes
from cedarscope.findings.words import quote, sentence
from cedarscope.pool.connections import IrregularClose
from cedarscope.pool.party import TOOLS, Party
from cedarscope.protocol.commands import CLIENT, COMMANDS, SERVER, command_name
from cedarscope.protocol.connection import NEW, PAYLOAD, RESUMED
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionClosed

_DAEMON_HANG_UPS: Final = 2  # in a row; a single one may be a daemon that is stopping
_TOOL_HANG_UPS: Final = 3
_LOOKUP_REMEMBERED: Final = 60.0  # seconds

KIND: Final = Kind(
    name="permission-denied",
    family=SECURITY,
    severity=ERROR,
    rule="The server answers DENIED; or, sealed, it answers once and closes on a command that owes a payload; or a "
    "client keeps hanging up just after a good handshake",
    keyless="inferred",
    log_line="PERMISSION DENIED to",
    advice="Check the ALLOW_ and DENY_ settings for that command's level on the server.",
    explained_by=(BROKEN_OTHERWISE,),
)


class PermissionDenied(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        # The hang-ups in a row, by client and server. Those that have been reported are kept up to the threshold.
        self._hang_ups: Bounded[tuple[Party, Party], list[Occurrence]] = self.bus.table()
        self.bus.subscribe(IrregularClose, self._closed)
        self.bus.subscribe(ConnectionClosed, self._any_closed)

    def _closed(self, irregular: IrregularClose) -> None:
        connection = irregular.closed.connection
        if connection.return_code == "DENIED":
            self._denied(connection, OBSERVED)
        elif _is_sealed_denial(irregular.closed):
            self._denied(connection, INFERRED)
        elif _is_hang_up(irregular.closed):
            self._hung_up(connection)

    def _denied(self, connection: ConnectionRecord, certainty: str) -> None:
        number = connection.wanted_command()
        level = COMMANDS[number].level if number in COMMANDS else ""
        user = quote(connection.stated_user())
        summary = (
            f"{sentence(self.who(connection, SERVER))} {'denied' if certainty == OBSERVED else 'apparently denied'} "
            f"{command_name(number)} to {self.who(connection, CLIENT)}"
        )
        if connection.method:
            summary += f", which had authenticated with {connection.method}{f' as {user}' if user else ''}"
        summary += (
            "." if certainty == OBSERVED else ": it sent one sealed reply and closed, and the payload never came."
        )
        occurrence = draft_refusal(self, connection, summary)
        occurrence.certainty = certainty
        occurrence.evidence |= {"level": level, "user": user, "method": connection.method}
        if level:
            occurrence.advice = f"Check ALLOW_{level} and DENY_{level} on {self.party(connection, SERVER).host()}"
            occurrence.advice += ", or ALLOW_DAEMON if those are unset." if level.startswith("ADVERTISE") else "."
        if failures := _diagnose_identity(connection, level, occurrence.first):
            add_method_failures(occurrence, failures)
            if connection.method == "TOKEN":
                occurrence.log_line = "resulted in a limited authorization which did not include this command"
        else:
            self._add_failed_lookup(occurrence, connection)
        if certainty == INFERRED and connection.closed_by() == CLIENT:
            occurrence.advice += " The client closed first, so if the server logs no denial, check its ALLOW_CLIENT."
        self.store.report(occurrence)

    def _add_failed_lookup(self, occurrence: Occurrence, connection: ConnectionRecord) -> None:
        for lookup in self.pool.dns.failed(connection.server, connection.tcp.started - _LOOKUP_REMEMBERED):
            if lookup.subject == connection.client:
                occurrence.summary += (
                    f" The server's host got no name for {connection.client} from the name server {lookup.server}, so "
                    "an entry that gives host names cannot match it."
                )
                occurrence.evidence["name_server"] = lookup.server
                occurrence.frames.append(lookup.frame)
                return

    def _hung_up(self, connection: ConnectionRecord) -> None:
        client, server = self.party(connection, CLIENT), self.party(connection, SERVER)
        summary = (
            f"{sentence(client.describe())} keeps hanging up on {server.describe()} just after a good handshake, "
            f"without sending its {connection.command_name()}. A client does that when it does not trust the server's "
            "identity."
        )
        time, frame = connection.closing()
        occurrence = self.draft_on(connection, CLIENT, summary, time, frame)
        occurrence.certainty, occurrence.variant, occurrence.folds_on = INFERRED, "client", [client]
        occurrence.log_line = "DENIED authorization of server"
        occurrence.advice = f"Check ALLOW_CLIENT and DENY_CLIENT on {client.host()}"
        is_match = connection.session.startswith("<")
        occurrence.advice += ": in this session the server's user name ends in @matchsession." if is_match else "."
        occurrence.evidence = {"command": connection.command_name(), "client": connection.client, "level": "CLIENT"}
        earlier = self._hang_ups.get((client, server)) or []
        earlier = [each for each in earlier if time - each.first < self.thresholds["fold_seconds"]]
        needed = _TOOL_HANG_UPS if client.daemon in TOOLS else _DAEMON_HANG_UPS
        streak = self._hang_ups.put((client, server), [*earlier[-needed:], occurrence])
        for each in streak if len(streak) >= needed else []:
            if not each.finding_id:
                self.store.report(each)

    def _any_closed(self, event: ConnectionClosed) -> None:
        connection = event.connection
        if self._hang_ups.items and connection.client_messages and connection.tcp.accepted:
            key = (self.party(connection, CLIENT), self.party(connection, SERVER))
            streak = self._hang_ups.get(key)
            # An older connection that only closes now says nothing of whom the client trusts today.
            if streak is not None and connection.tcp.started > streak[0].first:
                self._hang_ups.pop(key)


def _diagnose_identity(connection: ConnectionRecord, level: str, time: float) -> dict[str, MethodFailure]:
    """By method: why the client has an identity that cannot do, where that is the cause and not the server's lists."""
    passed = [attempt for attempt in connection.attempts if attempt.succeeded]
    if not passed:
        return diagnose_failures(connection, time) if connection.attempts else {}
    if connection.method == "SSL" and sent_no_certificate(passed[0]):
        # It may have come to SSL only because a better method failed, and then that is the one to mend.
        failures = {method: found for method, found in diagnose_failures(connection, time).items() if method != "FS"}
        if any(found.was_set_up for found in failures.values()):
            return failures
        anonymous = NO_CLIENT_CERTIFICATE._replace(text="It sent no SSL certificate, so it has no identity.")
        return {"SSL": anonymous} | ({"TOKEN": failures["TOKEN"]} if "TOKEN" in failures else {})
    if connection.method == "TOKEN":
        scopes = diagnose_scopes(passed[0], level)
        return {} if scopes is None else {"TOKEN": scopes}
    if connection.method in ("SSL", "SCITOKENS") and connection.user.endswith("@unmapped"):
        what = "certificate's subject" if connection.method == "SSL" else "SciToken's issuer and subject"
        advice = f"Add a line for it that begins with {connection.method} to the server's CERTIFICATE_MAPFILE."
        return {connection.method: MethodFailure("unmapped", f"The server maps its {what} to no user.", advice)}
    return {}


def _sent_no_payload(event: ConnectionClosed) -> bool:
    """Whether the handshake was completed, for a command that has a payload, and nothing followed."""
    connection, command = event.connection, COMMANDS.get(event.connection.command)
    if connection.stage != PAYLOAD or command is None or not (command.has_request or command.dialogue):
        return False
    has_more = connection.client_messages or connection.server_messages or event.mid_message
    return bool(command.level) and not has_more and connection.is_whole()


def _is_sealed_denial(event: ConnectionClosed) -> bool:
    connection = event.connection
    if connection.handshake != NEW or connection.return_code or not _sent_no_payload(event):
        return False
    server = connection.end(SERVER)
    closed = server.fin or (server.last_packet if connection.reset_by() == SERVER else 0.0)
    return 0 <= closed - server.last_data < AT_ONCE


def _is_hang_up(event: ConnectionClosed) -> bool:
    connection = event.connection
    if connection.return_code != "AUTHORIZED" or connection.handshake not in (NEW, RESUMED):
        return False
    if connection.closed_by() != CLIENT or event.awaited_from != CLIENT or not _sent_no_payload(event):
        return False
    # A client that had waited for the handshake may have run out of time.
    return connection.closing()[0] - connection.tcp.started < AT_ONCE
