"""Finds a packet boundary in mid-stream, and whether headers carry a MAC. Nothing on the wire marks either."""

import re
from typing import Final

from librt.strings import read_u32_be

from cedarscope.wire.primitives import find

HEADER: Final = 5
SIGNED_HEADER: Final = 21
OPENING_SIZE: Final = HEADER + 8  # a header and a command number
MAX_PACKET: Final = 1 << 20  # HTCondor's own limit
_FULL_PACKET: Final = 4000  # only a packet that fills the 4 KiB send buffer is followed by more of its message
_FULL_HEADER: Final = re.compile(rb"\0\0\0[\x0f-\xff]")
# A transfer's next item: a message of one number, with or without a MAC, and the header of a name or an ack.
# Encrypted, the number can be any bytes, but two zeros in a row are far more likely to come from a program file.
_NEXT_ITEM: Final = re.compile(
    rb"(?s)\x01\0\0\0\x08(.{16})??(?:\0{7}[\0-\x06]|\0{6}\x03\xe7|(?!.{0,6}\0\0).{8})\x01\0\0[\0-\x0f]."
)
_NEXT_ITEM_SIZE: Final = SIGNED_HEADER + 8 + HEADER
_MAX_CANDIDATES: Final = 32
_GREETINGS: Final = ((75).to_bytes(8), (60010).to_bytes(8))  # shared port, and the security handshake

_NO: Final = 0
_MAYBE: Final = 1
_YES: Final = 2


def plausible_length(data: bytes, at: int) -> int:
    """The payload length in the header at `at`, or 0 if no sender would write that header."""
    flag, length = data[at], read_u32_be(data, at + 1)
    return length if flag <= 1 and length <= MAX_PACKET and (flag or length >= _FULL_PACKET) else 0


def _first_zeros(data: bytes) -> int:
    """Each header that is looked for has three zeros, and this passes over other bytes far faster than a pattern."""
    at: int = find(data, b"\0\0\0")
    return at if at >= 0 else len(data)


class BoundarySearch:
    """Collects segments until headers chain from some offset."""

    def __init__(self, header_sizes: tuple[int, ...], at_boundary: bool = False) -> None:
        self.header_sizes = header_sizes
        self.header_size = 0  # once found
        self.at_boundary = at_boundary  # the first byte starts a message, and only the header size is in question
        self.skipped = 0
        self._buffer = bytearray()
        self._candidates: list[tuple[int, int]] = []  # offset, and how many whole packets must follow it

    def held(self) -> int:
        return len(self._buffer)

    def add(self, segment: bytes) -> bytes | None:
        """Returns the bytes from the boundary on, once it is found."""
        start = len(self._buffer)
        self._buffer += segment
        # A sender that keeps up starts a segment with each packet, so those offsets need the least proof.
        self._candidates.append((start, 1))
        first = _first_zeros(segment)
        if (item := _NEXT_ITEM.search(segment, max(first - 1, 1))) is not None:
            self._candidates.append((start + item.start(), 2))
        for match in _FULL_HEADER.finditer(segment, max(first, 1)):
            if len(self._candidates) >= _MAX_CANDIDATES:
                break
            self._candidates.append((start + match.start(), 2))
        self._candidates.sort()
        alive = []
        for offset, needed in self._candidates:
            verdicts = [self._chains(offset, size, needed) for size in self.header_sizes]
            if _YES in verdicts:
                self.header_size = self.header_sizes[verdicts.index(_YES)]
                self.skipped += offset
                return bytes(self._buffer[offset:])
            if _MAYBE in verdicts:
                alive.append((offset, needed))
        dropped = alive[0][0] if alive else len(self._buffer)
        del self._buffer[:dropped]
        self.skipped += dropped
        self._candidates = [(offset - dropped, needed) for offset, needed in alive[:_MAX_CANDIDATES]]
        return None

    def _chains(self, at: int, header_size: int, needed: int) -> int:
        size = len(self._buffer)
        packets = 0
        while at + HEADER <= size and packets <= needed:
            length = plausible_length(bytes(self._buffer[at : at + HEADER]), 0)
            if not length:
                return _NO
            at += header_size + length
            packets += 1
        # Either the packets end just where the segment does, or one more header than needed has followed.
        return _YES if packets > needed or (at == size and packets == needed) else _MAYBE


class FileEndSearch(BoundarySearch):
    """For a file's unframed data, which can look like anything. Only a transfer's next item counts as a boundary."""

    def __init__(self) -> None:
        super().__init__((HEADER, SIGNED_HEADER))
        self._tail = b""

    def add(self, segment: bytes) -> bytes | None:
        data = self._tail + segment
        item = _NEXT_ITEM.search(data, max(_first_zeros(data) - 1, 0))
        if item is None:
            self._tail = data[1 - _NEXT_ITEM_SIZE :]
            return None
        self.header_size = HEADER if item[1] is None else SIGNED_HEADER
        return data[item.start() :]


def opens_with_command(head: bytes, first_bytes: bool) -> bool:
    """Whether `head` is a header and a command number: any at a connection's start, and otherwise a greeting."""
    if len(head) < OPENING_SIZE or plausible_length(head, 0) < 8:
        return False
    return head[HEADER:] in _GREETINGS or (first_bytes and head.startswith(bytes(5), HEADER))
