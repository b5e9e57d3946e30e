"""The ciphers themselves. Their library is slow to load, so this module is imported only once there is a key."""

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

_ZERO_IV: Final = bytes(8)


class PacketOpener:
    """One AES key, set up for GCM."""

    def __init__(self, material: bytes) -> None:
        self._decrypt: Callable[[bytes, bytes, bytes], bytes] = AESGCM(material).decrypt

    def open(self, nonce: bytes, sealed: bytes, associated: bytes) -> bytes | None:
        """The plaintext of a packet, if its tag is right."""
        decrypt = self._decrypt
        try:
            return decrypt(nonce, sealed, associated)
        except InvalidTag:
            return None


class AesState:
    """One AES key, set up for GCM and for single blocks."""

    def __init__(self, material: bytes) -> None:
        blocks = Cipher(algorithms.AES(material), modes.ECB())
        self.gcm = AESGCM(material)
        self.encrypt: Callable[[bytes], bytes] = blocks.encryptor().update
        self.decrypt: Callable[[bytes], bytes] = blocks.decryptor().update
        self.zero_nonce_mask = int.from_bytes(self.encrypt((1).to_bytes(16)))  # of a tag under twelve zero bytes


def blowfish_stream(material: bytes) -> Decrypt:
    return Cipher(Blowfish(material), CFB(_ZERO_IV)).decryptor().update


def triple_des_stream(material: bytes) -> Decrypt:
    return Cipher(TripleDES(_stretch(material)), CFB(_ZERO_IV)).decryptor().update


def _stretch(material: bytes) -> bytes:
    """3DES needs 24 bytes: a shorter key repeats, and the excess of a longer one is folded onto its start."""
    key = bytearray((material * 24)[:24])
    for index in range(24, len(material)):
        key[index % 24] ^= material[index]
    return bytes(key)


def hkdf(secret: bytes, salt: bytes, info: bytes) -> bytes:
    return HKDF(hashes.SHA256(), 32, salt, info).derive(secret)


def md5(data: bytes) -> bytes:
    return hashes.Hash.hash(hashes.MD5(), data)
