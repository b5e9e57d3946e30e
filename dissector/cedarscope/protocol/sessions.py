"""What crosses connections: sessions by id, and the claim secrets seen in readable traffic."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.protocol import exported
from cedarscope.protocol.commands import UPDATE
from cedarscope.protocol.events import Message
from cedarscope.wire.keyring import KeyRing
from cedarscope.wire.keytext import add_claims
from cedarscope.wire.session import Session

MAX_SESSIONS: Final = 200_000
LIFETIME: Final = 86_400  # seconds; HTCondor's default for a daemon's session
_SWEEP_INTERVAL: Final = 60.0


class Sessions:
    def __init__(self, ring: KeyRing) -> None:
        self.ring = ring
        self._by_id: Bounded[str, Session] = Bounded(MAX_SESSIONS)
        self._learned: Bounded[int, bool] = Bounded(MAX_SESSIONS)  # hashes of the texts whose claim ids the ring has
        self._swept = 0.0

    @property
    def overflowed(self) -> bool:
        return self._by_id.overflowed

    def remember(self, session_id: str, session: Session, expires: float) -> None:
        session.expires = expires
        self._by_id.put(session_id, session)

    def resume(self, session_id: str, cipher: str, time: float) -> Session:
        """The session of that id. `cipher` is what the client names, which may be a key that it does not have."""
        session = self._by_id.get(session_id)
        if session is None:
            session = Session(self.ring, cipher)
            self.remember(session_id, session, time + LIFETIME)
        elif cipher and (session.cipher or not session.fresh):
            session.cipher = cipher
        if (secret := self.ring.secret_of_claim(session_id)) and secret != session.claim_secret:
            session.set_claim(secret)
        session.time = time
        return session

    def learn(self, message: Message, encrypted: bool) -> None:
        """Adds the claim ids in a message to the ring, which opens their sessions from here on."""
        layout = message.layout
        if layout.topic == UPDATE:
            private, ad = message.ad("private"), message.ad("ad")
            if private is not None:
                self._learn(message, private.spelled("ClaimId") or private.spelled("Capability"), encrypted)
            elif ad is not None:
                self._learn(message, ad.spelled("Capability"), encrypted)
                self._learn(message, ad.spelled("_condor_PrivRemoteAdminCapability"), encrypted)
        elif layout.name == "get_sec_session_info_reply":
            for use in ("reconnect", "transfer"):
                if secret := message.string(f"{use}_key"):
                    self.ring.add_claim(message.string(f"{use}_id"), secret)
        elif layout.has_secret:
            self._learn(message, message.string("claim_id"), encrypted)
            for claim_id, _ in message.fields.get("slots", ()):
                self._learn(message, claim_id, encrypted)
            if "leftovers" in message.fields:
                self._learn(message, message.fields["leftovers"][0], encrypted)

    def _learn(self, message: Message, text: str | None, encrypted: bool) -> None:
        if not text or "#" not in text:
            return
        if exported.is_masked_claim(text):
            message.connection.exposed_secret |= exported.secrets_were_clear(message.connection)
            return
        if not encrypted:
            message.connection.exposed_secret = True
        # Every update of a slot repeats its claim id.
        if hash(text) not in self._learned.items:
            self._learned.put(hash(text), True)
            add_claims(self.ring, text)

    def tick(self, time: float) -> None:
        if time - self._swept >= _SWEEP_INTERVAL:
            self._swept = time
            for session_id in [key for key, session in self._by_id.items.items() if session.expires <= time]:
                self._by_id.pop(session_id)
