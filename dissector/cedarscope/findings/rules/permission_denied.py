"""A client that a daemon does not authorize."""

from typing import Final

from cedarscope.findings.handshakes import AT_ONCE, BROKEN_OTHERWISE, draft_refusal
from cedarscope.findings.kind import SECURITY, Kind
from cedarscope.findings.occurrence import ERROR, INFERRED, OBSERVED
from cedarscope.findings.rule import Rule, RuleSetting
from cedarscope.findings.words import quote, sentence
from cedarscope.pool.connections import IrregularClose
from cedarscope.protocol.commands import CLIENT, COMMANDS, SERVER, command_name
from cedarscope.protocol.connection import NEW, PAYLOAD
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionClosed

KIND: Final = Kind(
    name="permission-denied",
    family=SECURITY,
    severity=ERROR,
    rule="The server answers DENIED; or, sealed, it answers once and closes on a command that owes a payload",
    keyless="inferred",
    log_line="PERMISSION DENIED to",
    advice="Check the ALLOW_ and DENY_ settings for that command's level on the server.",
    explained_by=(BROKEN_OTHERWISE,),
)


class PermissionDenied(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self.bus.subscribe(IrregularClose, self._closed)

    def _closed(self, irregular: IrregularClose) -> None:
        connection = irregular.closed.connection
        if connection.return_code == "DENIED":
            self._denied(connection, OBSERVED)
        elif _is_sealed_denial(irregular.closed):
            self._denied(connection, INFERRED)

    def _denied(self, connection: ConnectionRecord, certainty: str) -> None:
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
        occurrence = draft_refusal(self, connection, summary)
        occurrence.certainty = certainty
        occurrence.evidence |= {"level": level, "user": user, "method": connection.method}
        if level:
            occurrence.advice = f"Check ALLOW_{level} and DENY_{level} on {self.party(connection, SERVER).host()}"
            occurrence.advice += ", and the token's scopes." if connection.method == "TOKEN" else "."
        self.store.report(occurrence)


def _is_sealed_denial(event: ConnectionClosed) -> bool:
    connection, command = event.connection, COMMANDS.get(event.connection.command)
    if connection.stage != PAYLOAD or connection.handshake != NEW or connection.return_code:
        return False
    if command is None or not command.level or not (command.has_request or command.dialogue):
        return False
    if connection.client_messages or connection.server_messages or event.mid_message or not connection.is_whole():
        return False
    server = connection.end(SERVER)
    closed = server.fin or (server.last_packet if connection.reset_by() == SERVER else 0.0)
    return 0 <= closed - server.last_data < AT_ONCE
