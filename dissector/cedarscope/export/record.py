"""What an export is rebuilt from. None of it holds anything that the export may not."""

from typing import Final, NamedTuple

from cedarscope.streams.flow import Flow

MAX_WAITING: Final = 8 << 20  # bytes
_OVERHEAD: Final = 300  # bytes of memory that a record costs besides its data

# The kinds of record.
SYN: Final = 0
ACCEPT: Final = 1
MESSAGE: Final = 2
DATAGRAM: Final = 3  # `data` is the whole frame
GREETING: Final = 4  # DC_AUTHENTICATE, still without the mark
SEALED: Final = 5  # a message of `size` bytes that no key opened
UNFINISHED: Final = 6  # the first `size` bytes of a message
DAMAGED: Final = 7  # a message of `size` bytes, part of which the capture lacks
GAP: Final = 8
FOREIGN: Final = 9  # `size` bytes that are not CEDAR
ICMP: Final = 10
FIN: Final = 11
RESET: Final = 12
OVER: Final = 13  # no packet: the connection's last record


class Record(NamedTuple):
    """Records sort in the order in which they are written."""

    time: float
    phase: int  # at one instant, openings come first, then data, then closings
    row: int  # from 1, in the order of their making
    conversation: int
    kind: int
    end: int  # the sender, as an index of `Flow.ends`
    frame: int  # in the original
    size: int
    signed: bool  # its headers carried a MAC
    data: bytes


class Plan(NamedTuple):
    """How to rebuild a TCP connection."""

    flow: Flow
    sealed: bool  # it keeps its cipher's framing, around filler
    tagged: bool  # that cipher is AES
    acked_until: tuple[float, float]  # by end: what it sent later was never acknowledged


class Conversation(NamedTuple):
    """A TCP connection, or all the UDP messages from one host to one port."""

    id: int  # the flow's number, and negative for UDP
    caller: str
    callee: str
    port: int
    first: float
    last: float
    cedar: bool


class Backlog:
    """The latest records, which wait to be put in order. A subclass says where they go from here."""

    def __init__(self, room: int = MAX_WAITING) -> None:
        """Beyond `room` bytes, the oldest records are passed on."""
        self._room = room
        self.waiting: dict[int, Record] = {}  # by row
        self.waiting_bytes = 0
        self._rows = 0

    def add(
        self, conversation: int, kind: int, end: int, time: float, frame: int, data: bytes, size: int, signed: bool
    ) -> int:
        """Returns the record's row."""
        row = self._rows = self._rows + 1
        phase = 0 if kind <= ACCEPT else 1 if kind <= FOREIGN else 2
        self.waiting[row] = Record(time, phase, row, conversation, kind, end, frame, size, signed, data)
        self.waiting_bytes += len(data) + _OVERHEAD
        if self.waiting_bytes > self._room:
            ordered = sorted(self.waiting.values())
            self.pass_on(ordered[: len(ordered) * 3 // 4 + 1])
        return row

    def add_datagram(self, caller: str, callee: str, port: int, time: float, frame: int, data: bytes) -> None:
        self.add(-1, DATAGRAM, 0, time, frame, data, 0, False)

    def replace(self, row: int, data: bytes) -> None:
        """For a small record. One that has been passed on stays as it was."""
        if (old := self.waiting.get(row)) is not None:
            self.waiting[row] = old._replace(data=data)
            self.waiting_bytes += len(data) - len(old.data)

    def describe(self, conversation: Conversation, plan: Plan | None) -> None:
        """A conversation has had its last record."""

    def pass_on(self, records: list[Record]) -> None:
        """Takes some of the waiting records away, which are given in order. A subclass extends it."""
        for record in records:
            del self.waiting[record.row]
            self.waiting_bytes -= len(record.data) + _OVERHEAD
