"""CEDAR's integers, reals and strings. Values carry no type tags, so the caller says what comes next."""

import math
import re
from collections.abc import Callable
from typing import Any, Final

import stringzilla
from librt.strings import read_i64_be
from mypy_extensions import mypyc_attr

Decrypt = Callable[[bytes], bytes]
# Given the first 8 encrypted bytes of a message, finds the key and returns a decrypting stream.
Unlock = Callable[[bytes], Decrypt | None]

# Compiled code looks up an imported name at each use, and a constant only once.
find: Final = stringzilla.find

NULL_STRING: Final = b"\xad"
_FRACTION: Final = 2147483647
_PLAIN_SECRET: Final = re.compile(rb"[ -~]{4,}\0")


class Malformed(Exception):
    """The bytes do not fit the layout. Never quotes them, since they may be secret."""


class Sealed(Exception):
    """The rest of the message is behind a secret that no key opens."""


def text(data: bytes) -> str:
    """CEDAR declares no character set, so keep every byte recoverable."""
    return data.decode("utf-8", "surrogateescape")


def untext(value: str) -> bytes:
    return value.encode("utf-8", "surrogateescape")


@mypyc_attr(free_list_len=1)
class Reader:
    """Reads the values of one message.

    `prefixed` says that the message was encrypted, which gives each string a length. `unlock` is set when it was not,
    but its connection may hold a key that encrypts each secret by itself.
    """

    def __init__(self, data: bytes, prefixed: bool = False, unlock: Unlock | None = None) -> None:
        self.data = data
        self.position = 0
        self.prefixed = prefixed
        self.unlock = unlock
        self.sealed = 0  # bytes at the end that lie behind a secret with no key
        self.too_many_attributes = False
        self.known_lines: dict[bytes, Any] | None = None  # for the ads that are read: see classad.KnownLines
        self._decrypt: Decrypt | None = None

    def was_encrypted(self) -> bool:
        """Whether the message, or at least its secrets, crossed the wire encrypted."""
        return self.prefixed or self._decrypt is not None

    def remaining(self) -> int:
        return len(self.data) - self.position

    def rewind(self, position: int) -> None:
        """Goes back to before any secret, to try another layout."""
        self.position = position
        self._decrypt = None

    def take(self, size: int) -> bytes:
        if size < 0 or size > self.remaining():
            raise Malformed
        self.position += size
        return self.data[self.position - size : self.position]

    def peek(self) -> int:
        if self.remaining() < 8:
            raise Malformed
        return read_i64_be(self.data, self.position)

    def integer(self) -> int:
        value = self.peek()
        self.position += 8
        return value

    def real(self) -> float:
        fraction, exponent = self.integer(), self.integer()
        if abs(fraction) > _FRACTION or abs(exponent) > 1023:
            raise Malformed
        return math.ldexp(fraction / _FRACTION, exponent)

    def string(self) -> bytes | None:
        if self.prefixed:
            return _unterminated(self.take(self.integer()))
        start = self.position
        if self.remaining() and self.data[start] in (0, 0xAD):
            self.position += 1
            return None if self.data[start] else b""
        stop: int = find(self.data, b"\0", start)
        if stop < 0:
            raise Malformed
        self.position = stop + 1
        return self.data[start:stop]

    def secret(self) -> bytes | None:
        if not self._at_ciphertext():
            return self.string()
        decrypt = self._stream()
        size = int.from_bytes(decrypt(self.take(8)))
        return _unterminated(decrypt(self.take(size)))

    def decrypt_rest(self) -> None:
        """The sender switches encryption on here, if it has a key."""
        if self._at_ciphertext() and not starts_with_integer(self.data[self.position : self.position + 8]):
            self.data = self.data[: self.position] + self._stream()(self.data[self.position :])
            self.prefixed = True

    def _at_ciphertext(self) -> bool:
        # Whether a key is installed is often not on the wire, so go by the bytes.
        if self.prefixed or self.unlock is None or self.remaining() < 8:
            return False
        return _PLAIN_SECRET.match(self.data, self.position) is None

    def _stream(self) -> Decrypt:
        # All the secrets of one message form a single cipher stream.
        if self._decrypt is None and self.unlock is not None:
            self._decrypt = self.unlock(self.data[self.position : self.position + 8])
        if self._decrypt is None:
            raise Sealed
        return self._decrypt


def _unterminated(data: bytes) -> bytes | None:
    if data == NULL_STRING:
        return None
    if not data.endswith(b"\0"):
        raise Malformed
    return data[:-1]


def starts_with_integer(data: bytes) -> bool:
    """Whether `data` opens with a small integer, as nearly every message does and ciphertext does once in 2^39."""
    return data.startswith((b"\0\0\0\0\0", b"\xff\xff\xff\xff\xff"))


def pack_integer(value: int) -> bytes:
    return value.to_bytes(8, signed=True)


def pack_real(value: float) -> bytes:
    fraction, exponent = math.frexp(value)
    scaled = round(fraction * _FRACTION)
    if abs(scaled) == _FRACTION - 1:  # a power of two as it was read: HTCondor rounds its fraction to just below a half
        scaled, exponent = scaled // 2, exponent + 1
    return pack_integer(scaled) + pack_integer(exponent)


def pack_string(value: bytes | None, prefixed: bool = False) -> bytes:
    data = NULL_STRING if value is None else value + b"\0"
    return pack_integer(len(data)) + data if prefixed else data
