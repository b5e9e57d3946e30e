"""CEDAR over UDP: fragments, and the security header."""

import struct
from typing import Final

from cedarscope.wire.primitives import Malformed, Reader, text

FRAGMENT_MAGIC: Final = b"MaGic6.0"
SECURITY_MAGIC: Final = b"CRAP"
# The magic, whether it is the last, its number, its length, the sending process, and that process's message number.
FRAGMENT_HEADER: Final = struct.Struct(">8s?HH10sH")
# The magic, flags, and the lengths of the MAC key's id and the encryption key's id.
SECURITY_HEADER: Final = struct.Struct(">4sHHH")
SIGNED: Final = 1
ENCRYPTED: Final = 2
MAC_SIZE: Final = 16

PATIENCE: Final = 10.0  # seconds that a receiver waits for the next fragment
MAX_PENDING_BYTES: Final = 64 << 20
_FRAGMENT_COST: Final = 500  # what keeping one takes besides its bytes


class Datagram:
    """One UDP message, whole or not."""

    def __init__(self, src: str, src_port: int, dst: str, dst_port: int, time: float, frame: int) -> None:
        self.src = src
        self.src_port = src_port
        self.dst = dst
        self.dst_port = dst_port
        self.time = time
        self.frame = frame
        self.process = b""  # only fragmented messages say which process sent them, and give a number
        self.number = -1
        self.fragments: dict[int, bytes] = {}
        self.count = 0  # of fragments, once the last has been seen
        self.captured = 0
        self.truncated = False  # by the snap length

    def payload(self) -> bytes:
        return b"".join([self.fragments[number] for number in sorted(self.fragments)])


class Defragmenter:
    def __init__(self) -> None:
        self._pending: dict[tuple[str, str, bytes, int], Datagram] = {}
        self._bytes = 0

    def add(self, arrival: Datagram, data: bytes) -> Datagram | None:
        """Returns the message that this fragment completes."""
        _, last, index, _, process, number = FRAGMENT_HEADER.unpack_from(data)
        key = (arrival.src, arrival.dst, process, number)
        message = self._pending.setdefault(key, arrival)
        if index in message.fragments:
            return None
        message.process, message.number, message.time, message.frame = process, number, arrival.time, arrival.frame
        message.fragments[index] = data[FRAGMENT_HEADER.size :]
        message.captured += len(data)
        message.truncated |= arrival.truncated
        self._bytes += len(data) + _FRAGMENT_COST
        if last:
            message.count = index + 1
        if len(message.fragments) == message.count and max(message.fragments) < message.count:
            return self._remove(key)
        return None

    def overfull(self) -> bool:
        return self._bytes > MAX_PENDING_BYTES

    def expire(self, time: float) -> list[Datagram]:
        """The messages that the receiver has given up on by `time`."""
        return [self._remove(key) for key, message in list(self._pending.items()) if time - message.time > PATIENCE]

    def _remove(self, key: tuple[str, str, bytes, int]) -> Datagram:
        message = self._pending.pop(key)
        self._bytes -= message.captured + _FRAGMENT_COST * len(message.fragments)
        return message


class Envelope:
    """A message's security header, and what follows it."""

    def __init__(self, payload: bytes) -> None:
        self.flags = 0
        self.session = ""
        self.sender = ""  # its command address
        self.content = payload
        if payload.startswith(SECURITY_MAGIC):
            if len(payload) < SECURITY_HEADER.size:
                raise Malformed
            reader = Reader(payload)
            _, self.flags, mac_id_size, key_id_size = SECURITY_HEADER.unpack(reader.take(SECURITY_HEADER.size))
            key_id = b""
            if self.flags & SIGNED:
                key_id = reader.take(mac_id_size + MAC_SIZE)[:mac_id_size]
            if self.flags & ENCRYPTED:
                key_id = reader.take(key_id_size)
            self.session, _, self.sender = text(key_id).partition(",")
            self.content = reader.take(reader.remaining())
