"""HTCondor's use of its three ciphers."""

from typing import TYPE_CHECKING, Final

from stringzilla import sha256

from cedarscope.wire.primitives import Decrypt

if TYPE_CHECKING:
    from cedarscope.wire.decryption import AesState, PacketOpener

AES: Final = "AES"
BLOWFISH: Final = "BLOWFISH"
TRIPLE_DES: Final = "3DES"
IV_SIZE: Final = 16
TAG_SIZE: Final = 16


class Key:
    """A session key."""

    def __init__(self, cipher: str, material: bytes) -> None:
        self.cipher = cipher
        self.material = material
        self._aes: AesState | None = None

    def opener(self) -> "PacketOpener":
        from cedarscope.wire.decryption import PacketOpener

        return PacketOpener(self.material)

    def aes(self) -> "AesState":
        if self._aes is None:
            from cedarscope.wire.decryption import AesState

            self._aes = AesState(self.material)
        return self._aes

    def stream(self) -> Decrypt:
        """Blowfish and 3DES run in 64-bit CFB from a zero IV, and restart with each message."""
        from cedarscope.wire.decryption import blowfish_stream, triple_des_stream

        return blowfish_stream(self.material) if self.cipher == BLOWFISH else triple_des_stream(self.material)


def claim_keys(secret: bytes) -> list[Key]:
    """Every key that a session made from a claim id can use. `secret` is the id's hex digits, as text."""
    from cedarscope.wire.decryption import hkdf, md5

    stretched, short = hkdf(secret, b"htcondor", b"keygen"), md5(secret)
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
