"""HTCondor's use of its three ciphers."""

from collections.abc import Callable
from typing import Final

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.decrepit.ciphers.algorithms import Blowfish, TripleDES
from cryptography.hazmat.decrepit.ciphers.modes import CFB
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from cedarscope.wire.primitives import Decrypt

AES: Final = "AES"
BLOWFISH: Final = "BLOWFISH"
TRIPLE_DES: Final = "3DES"
IV_SIZE: Final = 16
TAG_SIZE: Final = 16
_SHA256: Final = hashes.SHA256()


class AesState:
    """One AES key, set up for GCM and for single blocks."""

    def __init__(self, material: bytes) -> None:
        blocks = Cipher(algorithms.AES(material), modes.ECB())
        self.gcm = AESGCM(material)
        self.encrypt: Callable[[bytes], bytes] = blocks.encryptor().update
        self.decrypt: Callable[[bytes], bytes] = blocks.decryptor().update
        self.zero_nonce_mask = int.from_bytes(self.encrypt((1).to_bytes(16)))  # of a tag under twelve zero bytes


class Key:
    """A session key."""

    def __init__(self, cipher: str, material: bytes) -> None:
        self.cipher = cipher
        self.material = material
        self._aes: AesState | None = None

    def aes(self) -> AesState:
        if self._aes is None:
            self._aes = AesState(self.material)
        return self._aes

    def stream(self) -> Decrypt:
        """Blowfish and 3DES run in 64-bit CFB from a zero IV, and restart with each message."""
        algorithm = Blowfish(self.material) if self.cipher == BLOWFISH else TripleDES(_stretch(self.material))
        return Cipher(algorithm, CFB(bytes(8))).decryptor().update


def open_packet(aead: AESGCM, nonce: bytes, sealed: bytes, associated: bytes) -> bytes | None:
    """The plaintext of an AES-GCM packet, if its tag is right."""
    try:
        return aead.decrypt(nonce, sealed, associated)
    except InvalidTag:
        return None


def _stretch(material: bytes) -> bytes:
    """3DES needs 24 bytes: a shorter key repeats, and the excess of a longer one is folded onto its start."""
    key = bytearray((material * 24)[:24])
    for index in range(24, len(material)):
        key[index % 24] ^= material[index]
    return bytes(key)


def claim_keys(secret: bytes) -> list[Key]:
    """Every key that a session made from a claim id can use. `secret` is the id's hex digits, as text."""
    stretched = HKDF(hashes.SHA256(), 32, b"htcondor", b"keygen").derive(secret)
    short = hashes.Hash.hash(hashes.MD5(), secret)
    return [Key(AES, stretched), Key(BLOWFISH, short), Key(TRIPLE_DES, short), Key(TRIPLE_DES, stretched[:16])]


class HandshakeDigest:
    """One direction's plaintext packets. Their digest binds the handshake to the first AES packet each way."""

    def __init__(self, packets: list[bytes] | None) -> None:
        self._packets = packets
        self._digest = b""

    def digest(self) -> bytes:
        if not self._digest:
            self._digest = sha256(b"".join(self._packets)) if self._packets else bytes(32)
        return self._digest


def sha256(data: bytes) -> bytes:
    return hashes.Hash.hash(_SHA256, data)
