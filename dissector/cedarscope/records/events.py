"""The records of time passing, and of connections opening, waiting and closing."""

from typing import NamedTuple, Protocol, runtime_checkable

from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.frozen import Frozen
from cedarscope.records.query import Query
from cedarscope.records.transfer import TransferRecord


@runtime_checkable
class Record(Protocol):
    """What every record has. `frame` is 0 in those that no one packet brought about."""

    @property
    def time(self) -> float: ...

    @property
    def frame(self) -> int: ...


class Second(Frozen):
    """Time has passed. It comes at most once a second, after that second's `Wait` and `WaitOver` records."""

    def __init__(self, time: float, frame: int = 0) -> None:
        self.time = time
        self.frame = frame


class CaptureEnd(Frozen):
    """The last record. Every connection has closed before it."""

    def __init__(self, time: float, frame: int = 0) -> None:
        self.time = time
        self.frame = frame


class Lapse(Frozen):
    """The capture may not have been watching at some time since `start`. `streams.listener` lists the signs."""

    def __init__(self, time: float, start: float, sign: str, frame: int = 0) -> None:
        self.time = time
        self.start = start
        self.sign = sign
        self.frame = frame


class LimitReached(Frozen):
    """One of cedarscope's own limits made it give something up."""

    def __init__(self, time: float, frame: int, name: str, detail: str) -> None:
        self.time = time
        self.frame = frame
        self.name = name
        self.detail = detail


class TroubledLookup(NamedTuple):
    """A DNS query of any program went badly. `protocol.events.LookupTrouble` explains the fields."""

    time: float
    frame: int
    client: str
    server: str
    query: bytes
    asked_at: float
    code: int


class ConnectionOpened(Frozen):
    """A TCP connection's handshake is over, as far as can be seen. Queries are too many and too brief to get one."""

    def __init__(self, time: float, frame: int, connection: ConnectionRecord) -> None:
        self.time = time
        self.frame = frame
        self.connection = connection


class ConnectionClosed(Frozen):
    """A TCP connection, CEDAR or not, has settled: closed, aged out, or at the capture's end. It comes once for each.

    If a message was still owed, `awaited` is its type and `awaited_from` its sender.
    """

    def __init__(
        self,
        time: float,
        frame: int,
        connection: ConnectionRecord,
        awaited: str,
        awaited_from: int,
        mid_message: bool,
        query: Query | None,
    ) -> None:
        self.time = time
        self.frame = frame
        self.connection = connection
        self.awaited = awaited
        self.awaited_from = awaited_from
        self.mid_message = mid_message
        self.query = query  # what its client asked for, if it is a query that could be read


class Wait(NamedTuple):
    """A connection has been stuck for a second: a message is owed, or a SYN or data goes unanswered.

    It comes again in each second in which the connection has a packet, until its `WaitOver`.
    """

    time: float
    frame: int
    connection: ConnectionRecord
    since: float  # when new bytes last arrived
    awaited: str
    awaited_from: int
    prompt: bool  # a healthy peer would have sent it at once
    transfer: TransferRecord | None
    in_file: bool


class WaitOver(Frozen):
    """The connection has moved on, closed, or reached the capture's end."""

    def __init__(self, time: float, frame: int, connection: ConnectionRecord) -> None:
        self.time = time
        self.frame = frame
        self.connection = connection


class UdpMessage(Frozen):
    """A whole UDP message. The records of what it says follow."""

    def __init__(self, time: float, frame: int, connection: ConnectionRecord, size: int, sealed: bool) -> None:
        self.time = time
        self.frame = frame
        self.connection = connection
        self.size = size
        self.sealed = sealed


class BrokenUdpMessage(NamedTuple):
    """A UDP message never became whole. It is timed by its last fragment, though reported later."""

    time: float
    frame: int
    connection: ConnectionRecord
    seen: int  # fragments
    total: int  # 0 if the last fragment is among the missing
    cut_off: bool  # the capture ended before the receiver would have given up
