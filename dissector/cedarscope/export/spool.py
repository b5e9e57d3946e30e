"""Keeps the records on disk until the capture is over, since which are wanted is known only then.

Nearly all come in time order, and go to a file in compressed blocks. The few that come late go to a database.
"""

import marshal
import math
import os
import pickle
import sqlite3
import tempfile
from bisect import bisect_left
from collections.abc import Iterator
from typing import Final, NamedTuple

from zstandard import ZstdCompressor, ZstdDecompressor

from cedarscope.errors import CedarscopeError
from cedarscope.export.record import (
    DATAGRAM,
    GAP,
    MAX_WAITING,
    OVER,
    Conversation,
    ExportRecord,
    Plan,
    RecordQueue,
    order_of,
)
from cedarscope.export.scope import Scope, is_in_window

_LARGE_FOLDER: Final = "/var/tmp"  # /tmp is often in memory
_NO_SHARING: Final = 2  # later versions of marshal keep a table of the objects seen, which is slower
_BLOCK: Final = 500_000  # bytes of data; a block that fits the processor's cache is quicker to pack and unpack
_FEW_LOOKUPS: Final = 1000  # each searches the list of blocks, so after this many all are indexed
_QUICK: Final = -1  # a level of compression; ads are so alike that it takes less time than writing them would
_COLUMNS: Final = 'time, "row", conversation, kind, "end", frame, size, signed'
_SCHEMA: Final = f"""
PRAGMA journal_mode = OFF;
CREATE TABLE late (phase, {_COLUMNS}, data);
CREATE TABLE place ({_COLUMNS});
CREATE INDEX by_frame ON place (frame);
CREATE INDEX by_conversation ON place (conversation, frame, "row");
CREATE TABLE conversation (id INTEGER PRIMARY KEY, caller, callee, port, first, last, cedar, plan);
CREATE TABLE sandbox (transfer, activation);
CREATE TABLE kept (id INTEGER PRIMARY KEY);
"""

_Row = tuple[float, int, int, int, int, int, int, int, bytes]  # the columns and the data; SQLite has no booleans


class _Block(NamedTuple):
    offset: int
    size: int
    first_frame: int  # the lowest among its records
    last_frame: int


def no_room(reason: object) -> CedarscopeError:
    return CedarscopeError(f"cannot use a temporary file: {reason}; set TMPDIR to a folder with room")


class Spool(RecordQueue):
    """Add every record, then call `finish`. Both of its files are private, and have no name."""

    def __init__(self, room: int = MAX_WAITING) -> None:
        super().__init__(room)
        folder = os.environ.get("TMPDIR") or _LARGE_FOLDER
        usable = folder if os.access(folder, os.W_OK) else None
        self._file = tempfile.TemporaryFile(dir=usable, buffering=0)  # noqa: SIM115
        self._db = sqlite3.connect("")
        self._db.executescript(_SCHEMA)
        self._compressor = ZstdCompressor(_QUICK)
        self._decompressor = ZstdDecompressor()
        self._blocks: list[_Block] = []
        self._unplaced: list[_Block] = []  # not yet in the table of places, since most captures have little to look up
        self._lookups = 0
        self._last: tuple[float, int, int] = (-math.inf, 0, 0)  # the order of the file's last record
        self._replaced: dict[int, bytes] = {}  # by row
        self._udp: dict[tuple[str, str, int], Conversation] = {}

    def close(self) -> None:
        self._db.close()
        self._file.close()

    def add_datagram(self, caller: str, callee: str, port: int, time: float, frame: int, data: bytes) -> None:
        known = self._udp.get((caller, callee, port))
        number, first, last = (known.id, known.first, known.last) if known else (-1 - len(self._udp), time, time)
        span = (min(first, time), max(last, time))
        self._udp[caller, callee, port] = Conversation(number, caller, callee, port, *span, True)
        self.add(number, DATAGRAM, 0, time, frame, data, 0, False)

    def replace(self, row: int, data: bytes) -> None:
        if row not in self.waiting:
            self._replaced[row] = data
        super().replace(row, data)

    def pass_on(self, records: list[ExportRecord]) -> None:
        super().pass_on(records)
        late = bisect_left(records, self._last, key=order_of)
        self._place(records[:late])
        rows = [(order_of(record)[1], *_row_of(record)) for record in records[:late]]
        self._db.executemany("INSERT INTO late VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
        block: list[ExportRecord] = []
        size = 0
        for record in records[late:]:
            block.append(record)
            size += len(record.data)
            if size > _BLOCK:
                self._store(block)
                block, size = [], 0
        self._store(block)
        if late < len(records):
            self._last = order_of(records[-1])

    def _store(self, records: list[ExportRecord]) -> None:
        if not records:
            return
        rows, frames = [_row_of(record) for record in records], [record.frame for record in records]
        block = memoryview(self._compressor.compress(marshal.dumps(rows, _NO_SHARING)))
        self._blocks.append(_Block(self._file.tell(), len(block), min(frames), max(frames)))
        try:
            while block:
                block = block[self._file.write(block) :]
        except OSError as error:
            raise no_room(error.strerror) from None

    def finish(self) -> None:
        self.pass_on(self.in_order())
        self._unplaced = list(self._blocks)
        for conversation in self._udp.values():
            self.describe(conversation, None)

    def describe(self, conversation: Conversation, plan: Plan | None) -> None:
        values = (*conversation, pickle.dumps(plan))
        self._db.execute("INSERT INTO conversation VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)

    def tie(self, transfer: int, activation: int) -> None:
        """Notes that one connection moves the sandbox of the job that runs on another."""
        self._db.execute("INSERT INTO sandbox VALUES (?, ?)", (transfer, activation))

    def conversations(self) -> Iterator[Conversation]:
        query = "SELECT id, caller, callee, port, first, last, cedar FROM conversation"
        for number, caller, callee, port, first, last, cedar in self._db.execute(query):
            yield Conversation(number, caller, callee, port, first, last, bool(cedar))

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

    def at_frame(self, frame: int) -> ExportRecord | None:
        """The last record made from a frame of the original, without its data."""
        self._lookups += 1
        if self._lookups > _FEW_LOOKUPS:
            self._place_all()
        for block in [block for block in self._unplaced if block.first_frame <= frame <= block.last_frame]:
            self._unplaced.remove(block)
            self._place(self._load(block))
        return self._find('frame = ? ORDER BY "row" DESC', frame)

    def nearest(self, conversation: int, frame: int) -> ExportRecord | None:
        self._place_all()
        before = self._find('conversation = ? AND frame <= ? ORDER BY frame DESC, "row" DESC', conversation, frame)
        after = self._find("conversation = ? AND frame > ? ORDER BY frame", conversation, frame)
        if after is None or (before is not None and frame - before.frame < after.frame - frame):
            return before
        return self._find('conversation = ? AND frame = ? ORDER BY "row" DESC', conversation, after.frame)

    def _find(self, condition: str, *values: int) -> ExportRecord | None:
        found = self._db.execute(f"SELECT *, x'' FROM place WHERE {condition} LIMIT 1", values).fetchone()
        return None if found is None else _from_row(found)

    def _place_all(self) -> None:
        while self._unplaced:
            self._place(self._load(self._unplaced.pop()))

    def _place(self, records: list[ExportRecord]) -> None:
        places = [_row_of(record)[:-1] for record in records if record.kind != GAP and record.kind != OVER]
        self._db.executemany("INSERT INTO place VALUES (?, ?, ?, ?, ?, ?, ?, ?)", places)

    def records(self, scope: Scope) -> Iterator[ExportRecord]:
        """Those kept, in order."""
        kept, replaced = {number for (number,) in self._db.execute("SELECT id FROM kept")}, self._replaced
        for record in self._all():
            if record.conversation in kept and is_in_window(record, scope):
                record.data = replaced.get(record.row, record.data)
                yield record

    def _all(self) -> Iterator[ExportRecord]:
        """Each late record sorts before some record of the file. `heapq.merge` would take several times as long."""
        rows = self._db.execute(f'SELECT {_COLUMNS}, data FROM late ORDER BY time, phase, "row"')
        latecomers = map(_from_row, rows)
        late = next(latecomers, None)
        for block in self._blocks:
            for record in self._load(block):
                while late is not None and order_of(late) < order_of(record):
                    yield late
                    late = next(latecomers, None)
                yield record

    def _load(self, block: _Block) -> list[ExportRecord]:
        self._file.seek(block.offset)
        rows: list[_Row] = marshal.loads(self._decompressor.decompress(self._file.read(block.size)))
        return [_from_row(row) for row in rows]


def _row_of(record: ExportRecord) -> _Row:
    return (
        record.time,
        record.row,
        record.conversation,
        record.kind,
        record.end,
        record.frame,
        record.size,
        int(record.signed),
        record.data,
    )


def _from_row(row: _Row) -> ExportRecord:
    time, number, conversation, kind, end, frame, size, signed, data = row
    return ExportRecord(time, number, conversation, kind, end, frame, size, bool(signed), data)
