"""Secrets that cross the network unencrypted."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.kind import SECURITY, Kind
from cedarscope.findings.occurrence import NOTE
from cedarscope.findings.rule import Rule, RuleSetting
from cedarscope.protocol.commands import CLIENT, SERVER, numbers_of
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionClosed, ConnectionOpened, UdpMessage

_CREDENTIAL_COMMANDS: Final = numbers_of(
    """STORE_CRED STORE_POOL_CRED DC_GET_SESSION_TOKEN DC_FINISH_TOKEN_REQUEST DC_EXCHANGE_SCITOKEN CREDD_GET_CRED
    CREDD_GET_TOKEN CREDD_GET_PASSWD"""
)

KIND: Final = Kind(
    name="cleartext-secret",
    family=SECURITY,
    severity=NOTE,
    rule="A claim id or credential crosses the network unencrypted",
    keyless="yes",
    log_line="",
    advice="Set SEC_DEFAULT_ENCRYPTION = REQUIRED on both hosts, with a method of authentication, and "
    "treat this capture as a secret.",
)


class CleartextSecret(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self._quiet_until: Bounded[str, float] = self.bus.table()  # by the client's address
        self.bus.subscribe(ConnectionOpened, self._opened)
        self.bus.subscribe(UdpMessage, self._udp_message)
        self.bus.subscribe(ConnectionClosed, self._closed)

    def _opened(self, event: ConnectionOpened) -> None:
        self._check(event.connection, event.time, event.frame)

    def _udp_message(self, message: UdpMessage) -> None:
        self._check(message.connection, message.time, message.frame)

    def _closed(self, event: ConnectionClosed) -> None:
        self._check(event.connection, event.connection.tcp.started, event.connection.tcp.first_frame)

    def _check(self, connection: ConnectionRecord, time: float, frame: int) -> None:
        credential = (
            not connection.cipher and connection.client_messages > 0 and connection.command in _CREDENTIAL_COMMANDS
        )
        if not (connection.exposed_secret or credential) or connection.client == connection.server:
            return
        if time < (self._quiet_until.get(connection.client) or 0.0):
            return
        self._quiet_until.put(connection.client, time + self.thresholds["fold_seconds"] / 2)
        summary = (
            f"A {'credential' if credential else 'claim id'} crossed unencrypted between "
            f"{self.who(connection, CLIENT)} and {self.who(connection, SERVER)}. Whoever reads it can use it."
        )
        occurrence = self.draft_on(connection, CLIENT, summary, time, frame)
        occurrence.folds_on, occurrence.evidence = [], {"command": connection.command_name()}
        self.store.report(occurrence)
