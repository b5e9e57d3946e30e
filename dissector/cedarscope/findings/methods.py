"""Which of a connection's failed authentication methods is the one to mend, and why it failed."""

from typing import Final

from cedarscope.findings.certificates import diagnose_tls
from cedarscope.findings.method_failure import MethodFailure
from cedarscope.findings.tokens import diagnose_token, no_token
from cedarscope.protocol.commands import CLIENT
from cedarscope.records.connection import AttemptRecord, ConnectionRecord
from cedarscope.streams.flow import NOBODY

_USUAL: Final = ("TOKEN", "SSL")  # the methods that nearly every pool relies on
_INCIDENTAL: Final = ("KERBEROS", "SCITOKENS")  # a user may hold these credentials for some other service
_CHOSEN_LIST: Final = 2  # a longer list of methods is HTCondor's default, and says nothing of what the admin meant
_MOST_TOLD: Final = 2


def diagnose_failures(connection: ConnectionRecord, time: float) -> dict[str, MethodFailure]:
    """By method: those that were set up and failed; or else the likeliest of those for which the client had nothing."""
    failed = [attempt for attempt in connection.attempts if not attempt.succeeded and attempt.failed_by != NOBODY]
    found = {attempt.method: _diagnose(attempt, connection, time) for attempt in failed}
    if _lacks_tokens(connection):
        found = {"TOKEN": no_token(connection.policy)} | found
    told = [method for method in found if found[method].was_set_up]
    if told and "TOKEN" in found and all(method in _INCIDENTAL for method in told):
        told = ["TOKEN", *told]
    told = told or [method for method in _USUAL if method in found]
    told = told or [method for method in found if method != "FS"] or list(found)
    return {method: found[method] for method in told[:_MOST_TOLD]}


def _lacks_tokens(connection: ConnectionRecord) -> bool:
    """A client with no token at all takes that method off its list."""
    if connection.offer is None or connection.policy is None or not connection.policy.string("IssuerKeys"):
        return False
    offered = connection.offer.string("AuthMethods").split(",")
    return len(offered) > _CHOSEN_LIST and "TOKEN" not in offered


def _diagnose(attempt: AttemptRecord, connection: ConnectionRecord, time: float) -> MethodFailure:
    method = attempt.method
    if method == "TOKEN":
        return diagnose_token(attempt, connection.policy, time)
    if method in ("SSL", "SCITOKENS"):
        return diagnose_tls(attempt)
    if method in ("FS", "FS_REMOTE"):
        return _file_system(attempt, connection)
    if method == "KERBEROS":
        return _kerberos(attempt)
    if method == "MUNGE":
        return _munge(attempt)
    if method == "PASSWORD":
        return _password(attempt)
    return MethodFailure("failed", f"{method} failed.", "Read both sides' logs at D_SECURITY.", False)


def _file_system(attempt: AttemptRecord, connection: ConnectionRecord) -> MethodFailure:
    knob = "FS_LOCAL_DIR (/tmp by default)" if attempt.method == "FS" else "FS_REMOTE_DIR"
    if attempt.method == "FS" and connection.client != connection.server:
        text = "FS works only within one host, and this client is on another."
        advice = "Give both sides a method that works between hosts, such as IDTOKENS, in SEC_*_AUTHENTICATION_METHODS."
        return MethodFailure("remote", text, advice, False)
    if attempt.failed_by == CLIENT:
        text = f"For {attempt.method}, the client could not make the directory that the server asked for."
        return MethodFailure("unwritable", text, f"Check that {knob} exists, is writable and has room.")
    text = f"For {attempt.method}, the server did not find or accept the directory that the client made."
    advice = f"Check that both see the same {knob}, and the same users: a container or PrivateTmp separates them."
    return MethodFailure("unseen", text, advice)


def _kerberos(attempt: AttemptRecord) -> MethodFailure:
    if attempt.failed_by != CLIENT:
        advice = "Check KERBEROS_SERVER_KEYTAB and KERBEROS_MAP_FILE on the server, and that the two clocks agree."
        return MethodFailure("rejected", "The server rejected the client's Kerberos ticket.", advice)
    if not attempt.steps:
        advice = "Run klist and kinit as the user; for a daemon, check its keytab (KERBEROS_SERVER_KEYTAB)."
        return MethodFailure("missing", "The client has no Kerberos credentials for that server.", advice, False)
    advice = "Check that the KDC has the server's principal (KERBEROS_SERVER_SERVICE), and the server's reverse DNS."
    return MethodFailure("service", "The client could not complete Kerberos for the server's principal.", advice)


def _munge(attempt: AttemptRecord) -> MethodFailure:
    if attempt.failed_by == CLIENT:
        text = "The client could not make a MUNGE credential."
        return MethodFailure("missing", text, "Check that munged runs on the client: munge -n.")
    advice = "Check that munged runs on the server, with the same munge.key and time: munge -n | ssh SERVER unmunge."
    return MethodFailure("rejected", "The server rejected the client's MUNGE credential.", advice)


def _password(attempt: AttemptRecord) -> MethodFailure:
    advice = "Give both hosts the same pool password, in a SEC_PASSWORD_FILE that only root can read."
    if attempt.failed_by != CLIENT:
        return MethodFailure("server-missing", "The server could not use its pool password.", advice)
    if not attempt.steps:
        return MethodFailure("missing", "The client could not start PASSWORD authentication.", advice, False)
    return MethodFailure("mismatch", "The client's pool password is not the server's, or it cannot read it.", advice)
