"""What is to be written, kept on disk until the capture is over. It holds nothing that the export may not.

Events come only roughly in time order, and which are wanted is known only at the end, so this is a database.
"""

import pickle
import sqlite3
from collections.abc import Iterator
from enum import IntEnum, auto
from typing import NamedTuple

from cedarscope.streams.flow import Flow


class Kind(IntEnum):
    SYN = auto()
    ACCEPT = auto()
    MESSAGE = auto()
    DATAGRAM = auto()  # `data` is the whole frame
    GREETING = auto()  # DC_AUTHENTICATE, still without the mark
    SEALED = auto()  # a message of `size` bytes that no key opened
    UNFINISHED = auto()  # the first `size` bytes of a message
    DAMAGED = auto()  # a message of `size` bytes, part of which the capture lacks
    GAP = auto()
    FOREIGN = auto()  # `size` bytes that are not CEDAR
    ICMP = auto()
    FIN = auto()
    RESET = auto()
    OVER = auto()  # no packet: the connection's last record


class Record(NamedTuple):
    conversation: int
    kind: int
    end: int  # the sender, as an index of `Flow.ends`
    time: float
    frame: int  # in the original
    data: bytes = b""
    size: int = 0
    signed: bool = False  # its headers carried a MAC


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


_ORDER = f"time, kind > {Kind.ACCEPT:d}, kind > {Kind.FOREIGN:d}"  # at one instant: openings, data, then closings
_SCHEMA = f"""
PRAGMA journal_mode = OFF;
PRAGMA page_size = 32768;
CREATE TABLE record (conversation, kind, "end", time, frame, data, size, signed);
CREATE INDEX in_time ON record ({_ORDER});
CREATE TABLE conversation (id INTEGER PRIMARY KEY, caller, callee, port, first, last, cedar, plan);
CREATE TABLE sandbox (transfer, activation);
CREATE TABLE kept (id INTEGER PRIMARY KEY);
"""


class Spool:
    def __init__(self) -> None:
        self._db = sqlite3.connect("")  # a private file in the temporary folder, unlinked at once
        self._db.executescript(_SCHEMA)
        self._indexed = False

    def close(self) -> None:
        self._db.close()

    def add(self, record: Record) -> int:
        """Returns the record's row."""
        return self._db.execute("INSERT INTO record VALUES (?, ?, ?, ?, ?, ?, ?, ?)", record).lastrowid or 0

    def replace(self, row: int, data: bytes) -> None:
        self._db.execute("UPDATE record SET data = ? WHERE rowid = ?", (data, row))

    def describe(self, conversation: Conversation, plan: Plan | None = None) -> None:
        values = (*conversation, pickle.dumps(plan))
        self._db.execute("INSERT INTO conversation VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)

    def tie(self, transfer: int, activation: int) -> None:
        """Notes that one connection moves the sandbox of the job that runs on another."""
        self._db.execute("INSERT INTO sandbox VALUES (?, ?)", (transfer, activation))

    def conversations(self) -> Iterator[Conversation]:
        query = "SELECT id, caller, callee, port, first, last, cedar FROM conversation"
        return map(Conversation._make, self._db.execute(query))

    def plan(self, conversation: int) -> Plan:
        (stored,) = self._db.execute("SELECT plan FROM conversation WHERE id = ?", (conversation,)).fetchone()
        plan: Plan = pickle.loads(stored)
        return plan

    def keep(self, conversation: int) -> None:
        self._db.execute("INSERT INTO kept VALUES (?)", (conversation,))

    def keep_ties(self) -> None:
        """A job's connections stay together: without one of them, the others look like a fault."""
        for wanted, known in (("activation", "transfer"), ("transfer", "activation")):
            self._db.execute(f"INSERT OR IGNORE INTO kept SELECT {wanted} FROM sandbox WHERE {known} IN kept")

    def is_kept(self, conversation: int) -> bool:
        return self._db.execute("SELECT 1 FROM kept WHERE id = ?", (conversation,)).fetchone() is not None

    def at_frame(self, frame: int) -> tuple[int, Record] | None:
        """The last row made from a frame of the original."""
        return self._find("frame = ? ORDER BY rowid DESC", frame)

    def nearest(self, conversation: int, frame: int) -> tuple[int, Record] | None:
        return self._find("conversation = ? ORDER BY abs(frame - ?), rowid DESC", conversation, frame)

    def _find(self, condition: str, *values: int) -> tuple[int, Record] | None:
        if not self._indexed:  # most captures have no finding to look up
            self._db.execute("CREATE INDEX by_frame ON record (frame)")
            self._db.execute("CREATE INDEX by_conversation ON record (conversation, frame)")
            self._indexed = True
        query = f"SELECT rowid, * FROM record WHERE kind NOT IN ({Kind.GAP:d}, {Kind.OVER:d}) AND {condition} LIMIT 1"
        found = self._db.execute(query, values).fetchone()
        return None if found is None else (found[0], Record._make(found[1:]))

    def records(self) -> Iterator[tuple[int, Record]]:
        """Those kept, with their rows, in time order."""
        query = "SELECT rowid, * FROM record INDEXED BY in_time WHERE conversation IN kept"
        for found in self._db.execute(f"{query} ORDER BY {_ORDER}, rowid"):
            yield found[0], Record._make(found[1:])
