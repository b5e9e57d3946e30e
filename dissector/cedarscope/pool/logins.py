"""As whom each connection's client acts. A session is authenticated once, and later connections only name it."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.pool.bus import Bus
from cedarscope.pool.traffic import NONE, method_of
from cedarscope.protocol.connection import NEW, RESUMED
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionClosed, ConnectionOpened
from cedarscope.records.frozen import Frozen
from cedarscope.wire.secrets import mask_text

UNAUTHENTICATED: Final = "unauthenticated@unmapped"  # as HTCondor calls such a client
MAX_SESSIONS: Final = 20_000  # each run of a tool leaves one behind; those in use are kept longest
_MAX_USER: Final = 400  # characters


class Login(Frozen):
    """Each field is empty where the capture does not show it."""

    def __init__(self, user: str, method: str, token: str) -> None:
        self.user = user
        self.method = method  # as HTCondor names it, or "none"
        self.token = token  # the header and claims of the token that was accepted


class Logins:
    def __init__(self, bus: Bus) -> None:
        self._sessions: Bounded[str, Login] = Bounded(MAX_SESSIONS)
        self._masked: Bounded[str, str] = Bounded(MAX_SESSIONS)
        bus.subscribe(ConnectionOpened, lambda event: self._learn(event.connection))
        bus.subscribe(ConnectionClosed, lambda event: self._learn(event.connection))

    def of(self, connection: ConnectionRecord) -> Login:
        if connection.handshake == NEW:
            return self._sessions.get(connection.session) or self._read(connection)
        if connection.handshake == RESUMED and (login := self._sessions.pop(connection.session)) is not None:
            return self._sessions.put(connection.session, login)
        return self._read(connection)

    def _learn(self, connection: ConnectionRecord) -> None:
        if connection.handshake == NEW and connection.session:
            self._sessions.put(connection.session, self._read(connection))

    def _read(self, connection: ConnectionRecord) -> Login:
        """With no key the server's name for the user is hidden, but some methods state it in the clear."""
        user, method, token = connection.user, method_of(connection), ""
        for attempt in connection.attempts:
            if attempt.succeeded:
                user, token = user or attempt.identity, attempt.token
        if not user:
            return Login(UNAUTHENTICATED if method == NONE else "", method, token)
        return Login(self._masked.get(user) or self._masked.put(user, mask_text(user)[:_MAX_USER]), method, token)
