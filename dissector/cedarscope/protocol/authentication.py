"""Steps over the authentication methods, noting what each reveals."""

from typing import Final

from cedarscope.protocol import messages
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.protocol.connection import AUTHENTICATING, Attempt, Connection
from cedarscope.protocol.events import Message
from cedarscope.protocol.expectations import PROMPTLY, Dialogue, OutOfStep, either, expect, number
from cedarscope.protocol.layout import FirstOf
from cedarscope.protocol.messages import AUTH_DONE, AUTH_NAME, AUTH_OFFER, AUTH_RECORD, AUTH_STATUS, METHODS
from cedarscope.streams.flow import NOBODY

_MAX_ATTEMPTS: Final = 32
_TLS_FAILURES: Final = (-1, 3)
_TLS_HOLDING: Final = 4
_TLS_ANSWER_STEP: Final = 4  # after a status and a hello from each side
_LONGEST_ALERT: Final = 64  # bytes, even if encrypted and led by a change of cipher
_KERBEROS_GRANT: Final = 1
_KERBEROS_MUTUAL: Final = 3
_KERBEROS_PROCEED: Final = 4
# Once a method's own messages are over, a lone number from the server means success, and one from the client failure.
_CLIENT_NEXT: Final = FirstOf(AUTH_OFFER, AUTH_RECORD, messages.AUTH_DATA)
_SERVER_NEXT: Final = FirstOf(AUTH_DONE, AUTH_RECORD, messages.AUTH_DATA)


def authenticate(connection: Connection, in_band: bool) -> Dialogue[bool]:
    """Follows the client's first offer, until a method succeeds or none is left. Returns whether a key was sent.

    An exchange that a command's handler runs `in_band` has no closing message.
    """
    stage, connection.stage = connection.stage, AUTHENTICATING
    has_key = False
    while not connection.method:
        chosen = number((yield expect(SERVER, messages.AUTH_CHOICE)), "method")
        if not chosen:
            connection.no_method_left = True
            return False
        if chosen not in METHODS or len(connection.attempts) >= _MAX_ATTEMPTS:
            raise OutOfStep
        attempt = Attempt(METHODS[chosen])
        connection.attempts.append(attempt)
        yield from _run(attempt)
        if in_band and attempt.failed_by == NOBODY:
            attempt.succeeded = True
        else:
            verdict = yield from _verdict(attempt)
            attempt.succeeded = verdict.layout is AUTH_DONE
            has_key = bool(verdict.integer("has_key"))
        connection.method = attempt.method if attempt.succeeded else ""
    if has_key:
        yield expect(SERVER, messages.AUTH_KEY)
    connection.stage = stage
    return has_key


def _verdict(attempt: Attempt) -> Dialogue[Message]:
    while True:
        if attempt.failed_by == NOBODY:
            message = yield either(SERVER, _SERVER_NEXT, _CLIENT_NEXT, PROMPTLY)
        else:
            message = yield either(CLIENT, _CLIENT_NEXT, _SERVER_NEXT, PROMPTLY)
        if message.layout is AUTH_DONE or message.layout is AUTH_OFFER:
            return message
        if attempt.failed_by == NOBODY and attempt.method in ("SSL", "SCITOKENS"):
            _note_tls(attempt, message)
        _check(attempt, message, message.integer("status") not in _TLS_FAILURES)


def _note_tls(attempt: Attempt, message: Message) -> None:
    records, status = message.fields.get("record"), message.integer("status")
    if not isinstance(records, bytes):
        return
    if status in _TLS_FAILURES:
        attempt.tls_last_words = records if len(records) <= _LONGEST_ALERT else b""
    elif message.side == CLIENT:
        attempt.tls_finished = attempt.tls_finished or status == _TLS_HOLDING
        if attempt.steps >= _TLS_ANSWER_STEP:
            attempt.tls_answer = max(attempt.tls_answer, len(records))


def _check(attempt: Attempt, message: Message, good: bool) -> bool:
    if not good and attempt.failed_by == NOBODY:
        attempt.failed_by = message.side
    if attempt.failed_by == NOBODY:
        attempt.steps += 1
    return good


def _status(attempt: Attempt, message: Message, good: int) -> bool:
    """Whether the status is the `good` one. Methods differ on whether that is 0 or 1."""
    return _check(attempt, message, message.integer("status") == good)


def _run(attempt: Attempt) -> Dialogue[None]:
    method = attempt.method
    if method in ("TOKEN", "PASSWORD"):
        first = yield expect(CLIENT, messages.AUTH_TOKEN if method == "TOKEN" else messages.AUTH_PASSWORD)
        attempt.identity, attempt.token = first.string("client"), first.string("token")
        _status(attempt, first, 0)
        _status(attempt, (yield expect(SERVER, messages.AUTH_CHALLENGE)), 0)
        _status(attempt, (yield expect(CLIENT, messages.AUTH_RESPONSE)), 0)
    elif method in ("FS", "FS_REMOTE"):
        yield expect(SERVER, messages.AUTH_PATH)
        _status(attempt, (yield expect(CLIENT, AUTH_NAME)), 0)
        _status(attempt, (yield expect(SERVER, AUTH_STATUS)), 0)
    elif method == "CLAIMTOBE":
        claim = yield expect(CLIENT, AUTH_NAME)
        attempt.identity = claim.string("name")
        if _status(attempt, claim, 1):
            _status(attempt, (yield expect(SERVER, AUTH_STATUS)), 1)
    elif method == "ANONYMOUS":
        _status(attempt, (yield expect(SERVER, AUTH_STATUS)), 1)
    elif method == "MUNGE":
        if _status(attempt, (yield expect(CLIENT, messages.AUTH_MUNGE)), 0):
            _status(attempt, (yield expect(SERVER, AUTH_STATUS)), 0)
    elif method == "KERBEROS":
        yield from _kerberos(attempt)
    elif method in ("SSL", "SCITOKENS"):
        _status(attempt, (yield expect(SERVER, AUTH_STATUS)), 0)
        _status(attempt, (yield expect(CLIENT, AUTH_STATUS)), 0)


def _kerberos(attempt: Attempt) -> Dialogue[None]:
    if not _status(attempt, (yield expect(CLIENT, AUTH_STATUS)), _KERBEROS_PROCEED):
        return
    # A client with no ticket for the service sends a bare status in place of its request.
    if not _status(attempt, (yield expect(CLIENT, FirstOf(AUTH_RECORD, AUTH_STATUS))), _KERBEROS_PROCEED):
        return
    if _status(attempt, (yield expect(SERVER, AUTH_STATUS)), _KERBEROS_MUTUAL):
        yield expect(SERVER, AUTH_RECORD)
        _status(attempt, (yield expect(CLIENT, AUTH_STATUS)), _KERBEROS_GRANT)
        _status(attempt, (yield expect(SERVER, AUTH_STATUS)), _KERBEROS_GRANT)
