"""Two sides whose security settings cannot be reconciled."""

from typing import Final

from cedarscope.findings.handshakes import BROKEN_OTHERWISE, draft_refusal
from cedarscope.findings.kind import CONNECTION, SECURITY, Cause, Kind
from cedarscope.findings.occurrence import ERROR, INFERRED, OBSERVED
from cedarscope.findings.rule import Rule, RuleSetting
from cedarscope.findings.words import quote, sentence
from cedarscope.pool.connections import IrregularClose
from cedarscope.pool.party import daemon_of_command
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.protocol.connection import POLICY
from cedarscope.records.connection import ConnectionRecord
from cedarscope.streams.flow import NOBODY
from cedarscope.wire.classad import Ad

_DEMANDS: Final = ("Authentication", "Encryption", "Integrity")

KIND: Final = Kind(
    name="policy-mismatch",
    family=SECURITY,
    severity=ERROR,
    rule="The server closes on a security policy that it cannot meet, or no method or cipher is shared",
    keyless="inferred",
    log_line="Unable to reconcile!",
    advice="Compare SEC_*_ENCRYPTION, _INTEGRITY, _AUTHENTICATION and _CRYPTO_METHODS on both sides.",
    explained_by=(BROKEN_OTHERWISE, Cause("request-refused", CONNECTION)),
)


class PolicyMismatch(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self.bus.subscribe(IrregularClose, self._closed)

    def _closed(self, irregular: IrregularClose) -> None:
        connection = irregular.closed.connection
        offer = connection.offer
        if offer is None or connection.out_of_step or connection.return_code:
            return
        if (unshared := _unshared(offer, connection.policy)) and connection.closed_by() != NOBODY:
            self._mismatch(connection, offer, OBSERVED, unshared)
        elif connection.stage == POLICY and connection.policy is None and connection.was_read_then_closed():
            self._hung_up(connection, offer)

    def _hung_up(self, connection: ConnectionRecord, offer: Ad) -> None:
        """A daemon hangs up in just the same way on a command that it does not know."""
        demands = [offer.string(name) for name in _DEMANDS]
        if "NEVER" not in demands and "REQUIRED" not in demands:  # any server can meet such a policy
            return
        handler = daemon_of_command(connection.command, SERVER)
        is_known = bool(handler) and handler == self.party(connection, SERVER).daemon
        asked = ", ".join([f"{name.lower()} {quote(offer.string(name))}" for name in _DEMANDS])
        why = f"the server read the client's policy ({asked}) and hung up"
        if "NEVER" not in demands and not is_known:
            why += f", as it also would if it did not know the command {connection.command_name()}"
        self._mismatch(connection, offer, INFERRED, why)

    def _mismatch(self, connection: ConnectionRecord, offer: Ad, certainty: str, why: str) -> None:
        client, server = self.who(connection, CLIENT), self.who(connection, SERVER)
        occurrence = draft_refusal(
            self, connection, f"{sentence(client)} and {server} cannot agree on security: {why}."
        )
        occurrence.certainty = occurrence.variant = certainty
        names = (*_DEMANDS, "CryptoMethods", "AuthMethods")
        occurrence.evidence["client_policy"] = {name: quote(offer.string(name)) for name in names}
        self.store.report(occurrence)


def _unshared(offer: Ad, policy: Ad | None) -> str:
    """What the server's answer shows that the two sides lack in common."""
    if policy is None:
        return ""
    if "YES" in (policy.string("Encryption"), policy.string("Integrity")) and not policy.string("CryptoMethods"):
        return f"they share no cipher, and the client offers only {quote(offer.string('CryptoMethods')) or 'none'}"
    has_method = policy.string("AuthMethodsList") or policy.string("AuthMethods")
    if policy.string("Authentication") == "YES" and not has_method:
        return f"they share no authentication method, and the client offers only {quote(offer.string('AuthMethods'))}"
    return ""
