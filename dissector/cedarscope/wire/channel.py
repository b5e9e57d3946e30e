"""One direction of a TCP connection: bytes in, messages out.

The channel reads no further than the end of a message, because the conversation may then change how the next is framed.
"""

from collections.abc import Callable
from typing import Final

from librt.strings import read_u32_be
from mypy_extensions import i64

from cedarscope.wire.boundary import HEADER, MAX_PACKET, SIGNED_HEADER, BoundarySearch, FileEndSearch
from cedarscope.wire.primitives import Decrypt, Reader
from cedarscope.wire.protection import Protection, Undecided
from cedarscope.wire.session import Session

MAX_MESSAGE: Final = 512 << 20  # a query's whole reply is one message; 50,000 slots make about 300 MiB
PIECE_COST: Final = 100  # what keeping some bytes takes, besides themselves
_SMALL_PART: Final = 1000
_MAX_HANDSHAKE_PACKETS: Final = 1000  # packets; a handshake has a few dozen
_MAX_END_FLAG: Final = 10
_PLAIN: Final = Protection()  # it has no state

# What `Channel.outcome` can be.
NOTHING: Final = 0
READABLE: Final = 1
SEALED: Final = 2  # of known size, but no key fits
DAMAGED: Final = 3  # part of it is missing or fails its tag
TOO_LARGE: Final = 4
BODY_DONE: Final = 5
LOST: Final = 6  # not a message: the place of the next header is unknown
FOUND: Final = 7  # not a message: a search has found the next header


class Body:
    """A file's data, which the channel counts or hands on piece by piece instead of building messages."""

    def __init__(self, size: int, framed: bool, write: Callable[[int, bytes], None] | None) -> None:
        self.size = size
        self.framed = framed  # in packets under AES, and bare otherwise
        self.write = write  # takes an offset and the bytes there
        self.delivered = 0
        self.missed = 0  # of those delivered, how many the capture lacks


class Channel:
    """Others read its public attributes, and change them only through its methods."""

    def __init__(self) -> None:
        self.protection = _PLAIN
        self.handshake_packets: list[bytes] | None = []  # the handshake's packets, which AES authenticates
        self.captured: i64 = 0  # bytes taken and not yet accounted for
        self.searched: i64 = 0  # bytes taken since the search for a boundary began

        # The result, which stays until the next `take` or `miss`.
        self.outcome = NOTHING
        self.size = 0
        self._reader: Reader | None = None
        self._replay = b""

        self._body: Body | None = None
        self._header_size: i64 = HEADER
        self._search: BoundarySearch | None = None
        self._undecided: Session | None = None
        self._decrypt: Decrypt | None = None
        # The packet being read.
        self._header = b""
        self._length: i64 = 0
        self._left: i64 = 0
        self._last = False
        self._keeping = False
        self._pieces: list[bytes] = []
        self._holes = 0
        # The message being read.
        self._parts: list[bytes] = []
        self._so_far = 0
        self._state = READABLE

    def protect(self, protection: Protection, signed: bool | None) -> None:
        """Applies from the next packet. With `signed` unknown, the header size is found from the bytes."""
        self.protection = protection
        self.handshake_packets = None
        self._header_size = SIGNED_HEADER if signed else HEADER
        if signed is None:
            self._search = BoundarySearch((HEADER, SIGNED_HEADER), at_boundary=True)

    def join(self, session: Session) -> None:
        """Neither the next boundary nor the protection is known."""
        self.handshake_packets = None
        self._undecided = session
        self.protection = Undecided(session, False)
        self._start_search()

    def retry_keys(self) -> None:
        """After `join`, tries every key again on the next packet."""
        if self._undecided is not None:
            self._undecided.search_again()

    def skip_unframed_file(self) -> None:
        """Takes all that comes for a file's data, until a transfer's next item."""
        self._search = FileEndSearch()

    def searched_since_hole(self) -> int:
        return 0 if self._search is None else self._search.skipped + self._search.held()

    def in_unframed_file(self) -> bool:
        return isinstance(self._search, FileEndSearch)

    def begin_handshake(self) -> None:
        self.handshake_packets = []

    def end_handshake(self) -> None:
        self.handshake_packets = None

    def pop_captured(self) -> int:
        """The bytes taken since the last call, which the caller now accounts for."""
        captured, self.captured = self.captured, 0
        return captured

    def pop_reader(self) -> Reader | None:
        """The message, if the outcome is READABLE."""
        reader, self._reader = self._reader, None
        return reader

    def pop_replay(self) -> bytes:
        """If the outcome is FOUND, the bytes from the boundary on. They must be taken again."""
        replay, self._replay = self._replay, b""
        return replay

    def pass_over(self, size: int) -> None:
        """Takes bytes without reading them."""
        self.captured += size

    def give_up_body(self) -> None:
        self._body = None

    def expect_body(self, body: Body) -> None:
        self._body = body
        self._decrypt = self.protection.raw_stream() if body.write is not None else None

    def in_message(self) -> bool:
        return bool(self._left or self._so_far or self._header)

    def unfinished(self) -> int:
        """How much of its message the current packet has brought so far."""
        return max(0, self._length - self._left - self.protection.overhead()) if self._left else 0

    def partial_size(self) -> int:
        return self._so_far + self.unfinished()

    def held(self) -> int:
        """The memory that it takes for bytes that are not a message yet."""
        kept = sum([len(piece) + PIECE_COST for piece in self._pieces + self._parts + (self.handshake_packets or [])])
        return kept + (0 if self._search is None else self._search.held())

    def take(self, block: bytes, start: i64, stop: i64, time: float) -> i64:
        """Reads `block[start:stop]` until there is an outcome, and returns how far it got."""
        self.outcome = NOTHING
        if self._search is not None:
            self._feed_search(self._search, block[start:stop])
            return stop
        at = start
        body = self._body
        if body is not None and not body.framed:
            at += min(int(stop - start), body.size - body.delivered)  # an announced size can overflow an i64 sum
            self._raw(body, at - start, block[start:at] if body.write is not None else None)
        while at < stop and self.outcome == NOTHING:
            if not self._left:
                at = self._read_header(block, at, stop)
                continue
            size = min(self._left, stop - at)
            if self._keeping:
                self._pieces.append(block[at : at + size])
            at += size
            self._left -= size
            if not self._left:
                self._end_packet(time)
        self.captured += at - start
        return at

    def miss(self, size: int, time: float) -> int:
        """Passes over a gap until there is an outcome, and returns how much of it that took."""
        self.outcome = NOTHING
        body = self._body
        if body is not None and not body.framed:
            size = min(size, body.size - body.delivered)
            body.missed += size
            if self._decrypt is not None:
                body.write = None  # the cipher stream is out of step
            self._raw(body, size, None)
        elif self._left:
            size = min(size, self._left)
            self._left -= size
            self._holes += size
            if not self._left:
                self._end_packet(time)
        else:
            self._lose_step()
        return size

    def _raw(self, body: Body, size: int, data: bytes | None) -> None:
        if data is not None and body.write is not None:
            body.write(body.delivered, data if self._decrypt is None else self._decrypt(data))
        self._advance(body, size)

    def _advance(self, body: Body, size: int) -> None:
        body.delivered += size
        if body.delivered >= body.size:
            self._body = None
            self.outcome = BODY_DONE

    def _read_header(self, block: bytes, at: i64, stop: i64) -> i64:
        if len(self._header) == 0 and at + self._header_size <= stop:
            self._begin_packet(block, at)
            return at + self._header_size
        size = min(self._header_size - len(self._header), stop - at)
        self._header += block[at : at + size]
        if len(self._header) == self._header_size:
            self._begin_packet(self._header, 0)
        return at + size

    def _begin_packet(self, block: bytes, at: i64) -> None:
        """Takes the whole header that starts at this place."""
        length = i64(read_u32_be(block, at + 1))
        if block[at] > _MAX_END_FLAG or length == 0 or length > MAX_PACKET:
            self._lose_step()
            return
        self._last = block[at] != 0
        self._length = self._left = length
        body = self._body
        wanted = self._state == READABLE if body is None else body.write is not None
        self._keeping = wanted and self.protection.worth_keeping()
        if self._keeping:
            self._header = block[at : at + self._header_size]

    def _end_packet(self, time: float) -> None:
        part = self._open(time) if self._keeping and not self._holes else None
        size = self.protection.skip(self._length) if part is None else len(part)
        holes, self._holes, self._header = self._holes, 0, b""
        if self._keeping:
            self._pieces.clear()
        body = self._body
        if body is not None:
            if part is not None and body.write is not None:
                body.write(body.delivered, part)
            elif holes or self._keeping:
                body.missed += size
            self._advance(body, size)
            return
        self._so_far += size
        if part is None:
            if self._state == READABLE:
                self._state = DAMAGED if self.protection.has_key() else SEALED
        elif self._so_far > MAX_MESSAGE:
            self._state, self._parts = TOO_LARGE, []
        elif self._parts and len(self._parts[-1]) < _SMALL_PART:  # tiny packets would cost many times their size
            self._parts[-1] += part
        else:
            self._parts.append(part)
        if self._last:
            self._end_message()

    def _open(self, time: float) -> bytes | None:
        payload = self._pieces[0] if len(self._pieces) == 1 else b"".join(self._pieces)
        if self.handshake_packets is not None and len(self.handshake_packets) < _MAX_HANDSHAKE_PACKETS:
            self.handshake_packets.append(self._header + payload)
        if not self._so_far:
            self.protection = self.protection.settle(self._header, payload, time)
        return self.protection.open(self._header, payload, time)

    def _end_message(self) -> None:
        self.outcome = self._state
        if self._state == READABLE:
            self._reader = self.protection.reader(self._parts[0] if len(self._parts) == 1 else b"".join(self._parts))
            self.outcome = SEALED if self._reader is None else READABLE
        self.size, self._so_far, self._state = self._so_far, 0, READABLE
        if self._parts:
            self._parts.clear()

    def _lose_step(self) -> None:
        self.outcome = LOST
        self._body = None
        self.protection.lose_step()
        self._start_search()

    def _start_search(self) -> None:
        unsure = self._undecided is not None or (self._search is not None and len(self._search.header_sizes) > 1)
        if self.in_unframed_file():
            self.skip_unframed_file()
        else:
            self._search = BoundarySearch((HEADER, SIGNED_HEADER) if unsure else (self._header_size,))
        self._header, self._pieces, self._parts = b"", [], []
        self._left = 0
        self._holes = self._so_far = 0
        self._state = READABLE

    def _feed_search(self, search: BoundarySearch, segment: bytes) -> None:
        self.captured += len(segment)
        self.searched += len(segment)
        found = search.add(segment)
        if found is None:
            if search.at_boundary and search.skipped:
                self._lose_step()
            return
        self.captured -= len(found)
        self.searched = 0
        self.outcome, self._replay, self._search = FOUND, found, None
        self._header_size = search.header_size
        if self._undecided is not None:
            self.protection = Undecided(self._undecided, search.header_size == SIGNED_HEADER)
