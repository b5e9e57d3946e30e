"""Finds an AES-GCM packet's nonce from its key alone, for connections whose first packet is not in the capture.

The tag is GHASH(header, ciphertext) XOR AES(J0), and GHASH needs only the key, so J0 is one block decryption away.
For a 16-byte nonce N, J0 = (N * H + L) * H in GF(2^128), where H = AES(0) and L is the length block.
Any key gives some nonce, so the caller must confirm the key by other means.
"""

from typing import Final

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from cedarscope.wire.ciphers import TAG_SIZE

_MODULUS: Final = 1 << 128 | 0x87
_LENGTH_BLOCK: Final = (128).to_bytes(16)
_BLOCKS: Final = 32  # of plaintext in an opening
_EACH_BLOCK: Final = int.from_bytes((1).to_bytes(16) * _BLOCKS)
_STEPS: Final = int.from_bytes(b"".join([step.to_bytes(16) for step in range(1, _BLOCKS + 1)]))


class Recovery:
    """What one key makes of one packet."""

    def __init__(self, material: bytes, header: bytes, sealed: bytes) -> None:
        cipher = Cipher(algorithms.AES(material), modes.ECB())
        self._encrypt = cipher.encryptor().update
        self._sealed = sealed
        # Sealing twice under one nonce gives the same ciphertext again, with a tag whose AES(J0) is known.
        aead = AESGCM(material)
        once = aead.encrypt(bytes(12), sealed[:-TAG_SIZE], None)
        tag = aead.encrypt(bytes(12), once[:-TAG_SIZE], header)[-TAG_SIZE:]
        ghash = _xor(tag, self._encrypt((1).to_bytes(16)))
        self._j0 = cipher.decryptor().update(_xor(ghash, sealed[-TAG_SIZE:]))

    def opening(self) -> bytes:
        """The start of the plaintext: far cheaper than the nonce, and enough to reject a wrong key."""
        # All the counter blocks in one sum. It is wrong if the 32-bit counter wraps among them, once in 2^27.
        counters = (int.from_bytes(self._j0) * _EACH_BLOCK + _STEPS).to_bytes(16 * _BLOCKS + 1)[1:]
        head = self._sealed[:-TAG_SIZE][: 16 * _BLOCKS]
        return _xor(head, self._encrypt(counters)[: len(head)])

    def nonce(self) -> bytes:
        inverse = _invert(_element(self._encrypt(bytes(16))))
        value = _multiply(_multiply(_element(self._j0), inverse) ^ _element(_LENGTH_BLOCK), inverse)
        return _reflect(value).to_bytes(16)


def _xor(left: bytes, right: bytes) -> bytes:
    return (int.from_bytes(left) ^ int.from_bytes(right)).to_bytes(len(left))


def _reflect(value: int) -> int:
    return int(f"{value:0128b}"[::-1], 2)


def _element(block: bytes) -> int:
    # GCM puts the lowest power first.
    return _reflect(int.from_bytes(block))


def _multiply(left: int, right: int) -> int:
    product = 0
    for bit in range(128):
        if right >> bit & 1:
            product ^= left
        left <<= 1
        if left >> 128:
            left ^= _MODULUS
    return product


def _invert(value: int) -> int:
    """The extended Euclidean algorithm, on polynomials over GF(2)."""
    other, inverse, other_inverse = _MODULUS, 1, 0
    while value > 1:
        shift = value.bit_length() - other.bit_length()
        if shift < 0:
            value, other, inverse, other_inverse, shift = other, value, other_inverse, inverse, -shift
        value ^= other << shift
        inverse ^= other_inverse << shift
    return inverse
