"""What an export is rebuilt from. None of it holds anything that the export may not."""

from typing import Final, NamedTuple

from mypy_extensions import mypyc_attr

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


class ExportRecord:
    """There is one for each message, and a NamedTuple is slow to make."""

    def __init__(
        self,
        time: float,
        row: int,
        conversation: int,
        kind: int,
        end: int,
        frame: int,
        size: int,
        signed: bool,
        data: bytes,
    ) -> None:
        self.time = time
        self.row = row  # from 1, in the order of their making
        self.conversation = conversation
        self.kind = kind
        self.end = end  # the sender, as an index of `Flow.ends`
        self.frame = frame  # in the original
        self.size = size
        self.signed = signed  # its headers carried a MAC
        self.data = data


def order_of(record: ExportRecord) -> tuple[float, int, int]:
    """That in which records are written. At one instant, openings come first, then data, then closings."""
    return record.time, 0 if record.kind <= ACCEPT else 1 if record.kind <= FOREIGN else 2, record.row


class EndPlan(NamedTuple):
    address: str
    port: int
    ttl: int
    last_packet: float
    acked_until: float  # what it sent later was never acknowledged


class Plan(NamedTuple):
    """How to rebuild a TCP connection. `streams.flow.Flow` explains the fields that it also has."""

    ends: tuple[EndPlan, EndPlan]
    sequence: int  # that of both SYNs
    round_trip: float
    reset_by: int
    reset_ttl: int
    icmp: str
    icmp_from: str
    sealed: bool  # it keeps its cipher's framing, around filler
    tagged: bool  # that cipher is AES


class Conversation(NamedTuple):
    """A TCP connection, or all the UDP messages from one host to one port."""

    id: int  # the flow's number, and negative for UDP
    caller: str
    callee: str
    port: int
    first: float
    last: float
    cedar: bool


@mypyc_attr(allow_interpreted_subclasses=True)
class RecordQueue:
    """The latest records, which wait to be put in order. A subclass says where they go from here."""

    def __init__(self, room: int = MAX_WAITING) -> None:
        """Beyond `room` bytes, the oldest records are passed on."""
        self._room = room
        self.waiting: dict[int, ExportRecord] = {}  # by row
        self.waiting_bytes = 0
        self._rows = 0

    def add(
        self, conversation: int, kind: int, end: int, time: float, frame: int, data: bytes, size: int, signed: bool
    ) -> int:
        """Returns the record's row."""
        row = self._rows = self._rows + 1
        self.waiting[row] = ExportRecord(time, row, conversation, kind, end, frame, size, signed, data)
        self.waiting_bytes += len(data) + _OVERHEAD
        if self.waiting_bytes > self._room:
            ordered = self.in_order()
            self.pass_on(ordered[: len(ordered) * 3 // 4 + 1])
        return row

    def add_datagram(self, caller: str, callee: str, port: int, time: float, frame: int, data: bytes) -> None:
        self.add(-1, DATAGRAM, 0, time, frame, data, 0, False)

    def replace(self, row: int, data: bytes) -> None:
        """For a small record. One that has been passed on stays as it was."""
        if (record := self.waiting.get(row)) is not None:
            self.waiting_bytes += len(data) - len(record.data)
            record.data = data

    def in_order(self) -> list[ExportRecord]:
        """Those that wait."""
        return sorted(self.waiting.values(), key=order_of)

    def describe(self, conversation: Conversation, plan: Plan | None) -> None:
        """A conversation has had its last record."""

    def pass_on(self, records: list[ExportRecord]) -> None:
        """Takes some of the waiting records away, which are given in order. A subclass extends it."""
        for record in records:
            del self.waiting[record.row]
            self.waiting_bytes -= len(record.data) + _OVERHEAD
