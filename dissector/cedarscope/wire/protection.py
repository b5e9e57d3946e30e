"""How one direction of a connection is protected, and how to undo it."""

import re
from typing import TYPE_CHECKING, Final

from cedarscope.wire.ciphers import AES, IV_SIZE, TAG_SIZE, HandshakeDigest, Key
from cedarscope.wire.keybudget import RECOVERY_TRIAL, TAG_TRIAL
from cedarscope.wire.keyring import Search, Trial
from cedarscope.wire.nonce import Recovery
from cedarscope.wire.primitives import Decrypt, Reader, starts_with_integer
from cedarscope.wire.session import ON, Session

if TYPE_CHECKING:
    from cedarscope.wire.decryption import AesState, PacketOpener

_STRINGS: Final = re.compile(rb"(?:[\0\t\n\r -~]|[\xc2-\xf4][\x80-\xbf]{1,3})++")


def looks_plain(data: bytes) -> bool:
    """Whether `data` shows what ciphertext does not: a small integer, or nothing but text."""
    if data.startswith(b"\0\0\0") or starts_with_integer(data) or data.find(b"\0\0\0\0\0", 0, 4096) >= 0:
        return True
    return (data.endswith(b"\0") or len(data) > 64) and _STRINGS.fullmatch(data) is not None


class Protection:
    """No protection, and the interface of the others."""

    def worth_keeping(self) -> bool:
        """Whether the next packet may be readable. If not, its bytes are never copied."""
        return True

    def settle(self, header: bytes, payload: bytes, time: float) -> "Protection":
        """Shown the first packet of each message; returns the protection to use from there on."""
        return self

    def open(self, header: bytes, payload: bytes, time: float) -> bytes | None:
        """A packet's share of its message, or None if that cannot be read."""
        return payload

    def skip(self, length: int) -> int:
        """Passes over a packet, and returns the size of its share."""
        return length

    def overhead(self) -> int:
        """The bytes of the next packet's payload that come before its share."""
        return 0

    def reader(self, message: bytes) -> Reader | None:
        return Reader(message)

    def raw_stream(self) -> Decrypt | None:
        """Decrypts the unframed data that follows the last message, if that is encrypted."""
        return None

    def has_key(self) -> bool:
        return True

    def lose_step(self) -> None:
        """An unknown number of packets went by."""


class Cfb(Protection):
    """A Blowfish or 3DES session.

    Commands switch encryption on and off with no signal on the wire, so each message is judged by its bytes.
    """

    def __init__(self, session: Session) -> None:
        self.session = session
        self._encrypted = False
        self._key_unproven = session.older.key is not None  # it was found on an earlier connection

    def open(self, header: bytes, payload: bytes, time: float) -> bytes | None:
        self.session.time = time
        return payload

    def reader(self, message: bytes) -> Reader | None:
        self._encrypted = len(message) >= 8 or self.session.encryption == ON
        if not self._encrypted or looks_plain(message):
            self._encrypted = False
            return Reader(message, False, self.session.unlock)
        if self._key_unproven:
            self._key_unproven = False
            self.session.check_older_key(message[:8])
        decrypt = self.session.unlock(message[:8])
        if decrypt is None:
            return None
        plain = decrypt(message)
        self._encrypted = self.session.encryption == ON or looks_plain(plain)
        return Reader(plain, True) if self._encrypted else Reader(message, False, self.session.unlock)

    def raw_stream(self) -> Decrypt | None:
        key = self.session.older.key
        return key.stream() if self._encrypted and key is not None else None

    def has_key(self) -> bool:
        return not self._encrypted or self.session.older.key is not None


class Gcm(Protection):
    """An AES session. The first packet carries the IV, and its tag also covers both directions of the handshake."""

    def __init__(self, session: Session, handshake: list[HandshakeDigest] | None = None) -> None:
        """`handshake` is what this direction's sender sent and then what it received, if the capture has both."""
        self.session = session
        self._handshake = handshake  # until the first packet has passed
        self._key: Key | None = None
        self._opener: PacketOpener | None = None
        self._new_search: Search | None = None  # while the session's known key has not fitted this direction
        self._counter = 0  # the nonce's first four bytes
        self._rest = b""  # and its other twelve, once known

    def worth_keeping(self) -> bool:
        return self.session.aes.key is not None or self.session.ring.worth_trying(self.session.aes)

    def has_key(self) -> bool:
        return self.session.aes.key is not None and self._new_search is None

    def reader(self, message: bytes) -> Reader | None:
        return Reader(message, True)

    def overhead(self) -> int:
        return 0 if self._handshake is None else IV_SIZE

    def skip(self, length: int) -> int:
        size = length - TAG_SIZE - self.overhead()
        self.lose_step()
        self._counter = (self._counter + 1) & 0xFFFFFFFF
        return max(size, 0)

    def lose_step(self) -> None:
        self._handshake = None

    def open(self, header: bytes, payload: bytes, time: float) -> bytes | None:
        plain = self._open_next(header, payload)
        if plain is None and len(payload) > TAG_SIZE + self.overhead():
            if self._handshake is None:
                plain = self._recover(header, payload, time)
            else:
                bound = self._handshake[0].digest() + self._handshake[1].digest() + header
                plain = self._open_first(bound, payload, time)
        if plain is not None:
            self._new_search = None
            self.skip(len(payload))
        return plain

    def _open_next(self, header: bytes, payload: bytes) -> bytes | None:
        if self._opener is None:
            return None
        return self._opener.open(self._counter.to_bytes(4, "big") + self._rest, payload, header)

    def _adopt(self, key: Key, nonce: bytes) -> "PacketOpener":
        self._key = key
        self._opener = opener = key.opener()
        self._counter, self._rest = int.from_bytes(nonce[:4]), nonce[4:]
        return opener

    def _open_first(self, bound: bytes, payload: bytes, time: float) -> bytes | None:
        nonce, sealed = payload[:IV_SIZE], payload[IV_SIZE:]
        if (known := self.session.aes.key) is not None:
            if (plain := self._adopt(known, nonce).open(nonce, sealed, bound)) is not None:
                return plain
            # Either this packet is damaged, or the session's id has come back with a new key.
            self._key, self._new_search = None, self.session.new_search(aes=True)
        key = self._find(lambda key: key.opener().open(nonce, sealed, bound) is not None, time)
        return None if key is None else self._adopt(key, nonce).open(nonce, sealed, bound)

    def _find(self, trial: Trial, time: float, kind: int = TAG_TRIAL) -> Key | None:
        session, search = self.session, self._new_search
        if search is None:
            return session.aes.key or session.ring.find(session.aes, trial, time, kind, session.fresh)
        if kind == RECOVERY_TRIAL and session.aes.key is not None and trial(session.aes.key):
            return session.aes.key
        if session.ring.find(search, trial, time, kind) is not None:
            session.replace_key(search)
        return search.key

    def _recover(self, header: bytes, payload: bytes, time: float) -> bytes | None:
        """Opens a packet whose place in the stream is unknown."""
        recovery, start = Recovery(header, payload), payload[:48]
        key = self._key or self._find(lambda key: _may_open(key.aes(), recovery, start), time, RECOVERY_TRIAL)
        if key is None:
            return None
        aes = Key(AES, key.material).aes()  # the session's own key would keep this large state
        nonce = recovery.nonce(aes)
        # A damaged packet yields a nonce too, and with it garbage.
        is_sound = (nonce[4:] == self._rest) if self._rest else _has_integer(recovery.opening(aes))
        if is_sound:
            return self._adopt(key, nonce).open(nonce, payload, header)
        if not self._rest and starts_with_integer(plain := _as_first(aes, payload)):
            self._adopt(key, payload[:IV_SIZE])
            return plain
        return None


def _as_first(aes: "AesState", payload: bytes) -> bytes:
    """Decrypts a first packet without its tag, which cannot be checked when the handshake was missed."""
    if len(payload) <= IV_SIZE + TAG_SIZE:
        return b""
    return aes.gcm.encrypt(payload[:IV_SIZE], payload[IV_SIZE:-TAG_SIZE], None)[:-TAG_SIZE]


def _has_integer(plain: bytes) -> bool:
    """A packet from the middle of a message shows one too, since each string comes after its length."""
    return starts_with_integer(plain) or b"\0\0\0\0\0\0" in plain


def _may_open(aes: "AesState", recovery: Recovery, start: bytes) -> bool:
    return _has_integer(recovery.opening(aes)) or starts_with_integer(_as_first(aes, start))


class Undecided(Cfb):
    """A connection whose handshake was missed: plain until a message shows otherwise."""

    def __init__(self, session: Session, signed: bool) -> None:
        super().__init__(session)
        self._key_unproven = False  # its first message may be only the end of one, which proves nothing
        self._signed = signed
        self._messages = 0

    def settle(self, header: bytes, payload: bytes, time: float) -> Protection:
        session = self.session
        session.time = time
        # The first packet found may be from the middle of a message, and then no key can show that it fits.
        self._messages += 1
        doubtful = self._messages == 1 and bool(session.ring.size or session.claim_keys)
        if self._messages <= 2:
            session.search_again()
        if looks_plain(payload):
            return self
        may_be_aes = not self._signed and len(payload) > TAG_SIZE
        if may_be_aes and session.older.key is None and (gcm := Gcm(session)).worth_keeping():
            gcm.open(header, payload, time)
        if may_be_aes and session.aes.key is not None:
            return Gcm(session)
        if session.cipher != AES and session.unlock(payload[:8]) is not None:
            return Cfb(session)
        if doubtful:
            return self
        return Gcm(session) if may_be_aes else Cfb(session)
