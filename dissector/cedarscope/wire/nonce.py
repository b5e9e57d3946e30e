"""Finds an AES-GCM packet's nonce from its key alone, for connections whose first packet is not in the capture.

The tag is GHASH(header, ciphertext) XOR AES(J0), and GHASH needs only the key, so J0 is one block decryption away.
For a 16-byte nonce N, J0 = (N * H + L) * H in GF(2^128), where H = AES(0) and L is the length block.
Any key gives some nonce, so the caller must confirm the key by other means.
"""

from typing import TYPE_CHECKING, Final

from cedarscope.wire.ciphers import TAG_SIZE

if TYPE_CHECKING:
    from cedarscope.wire.decryption import AesState

_ZERO_NONCE: Final = bytes(12)
_MODULUS: Final = 1 << 128 | 0x87
_LENGTH_BLOCK: Final = (128).to_bytes(16)
_BLOCKS: Final = 32  # of plaintext in an opening
_EACH_BLOCK: Final = int.from_bytes((1).to_bytes(16) * _BLOCKS)
_STEPS: Final = int.from_bytes(b"".join([step.to_bytes(16) for step in range(1, _BLOCKS + 1)]))
# For each last byte of J0 that the counters do not carry out of: their last bytes, to be joined by J0's other fifteen.
_LAST_BYTES: Final = [[b""] + [bytes([last + step + 1]) for step in range(_BLOCKS)] for last in range(256 - _BLOCKS)]


class Recovery:
    """One packet, made ready for many keys to be tried on it."""

    def __init__(self, header: bytes, sealed: bytes) -> None:
        self._header = header
        self._ciphertext = sealed[:-TAG_SIZE]
        self._tag = int.from_bytes(sealed[-TAG_SIZE:])
        self._head_size = min(len(self._ciphertext), 16 * _BLOCKS)
        self._head = int.from_bytes(self._ciphertext[: self._head_size])

    def _j0(self, aes: "AesState") -> bytes:
        # Sealing twice under one nonce gives the same ciphertext again, with a tag whose AES(J0) is known.
        seal = aes.gcm.encrypt
        once = seal(_ZERO_NONCE, self._ciphertext, None)
        tag = seal(_ZERO_NONCE, once[:-TAG_SIZE], self._header)[-TAG_SIZE:]
        return aes.decrypt((int.from_bytes(tag) ^ aes.zero_nonce_mask ^ self._tag).to_bytes(16))

    def opening(self, aes: "AesState") -> bytes:
        """The start of the plaintext: far cheaper than the nonce, and enough to reject a wrong key."""
        j0 = self._j0(aes)
        if j0[15] < len(_LAST_BYTES):
            counters = j0[:15].join(_LAST_BYTES[j0[15]])
        else:  # One sum makes them all. It is wrong if the 32-bit counter wraps among them, once in 2^27.
            counters = (int.from_bytes(j0) * _EACH_BLOCK + _STEPS).to_bytes(16 * _BLOCKS + 1)[1:]
        return (int.from_bytes(aes.encrypt(counters)[: self._head_size]) ^ self._head).to_bytes(self._head_size)

    def nonce(self, aes: "AesState") -> bytes:
        inverse = _invert(_element(aes.encrypt(bytes(16))))
        value = _multiply(_multiply(_element(self._j0(aes)), inverse) ^ _element(_LENGTH_BLOCK), inverse)
        return _reflect(value).to_bytes(16)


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
