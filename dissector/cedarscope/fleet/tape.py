"""What a worker sends back: compressed records, which are unpacked only as they are used."""

import io
import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import zstandard

from cedarscope.capture.facts import CaptureFacts

# The tapes of all hosts are read at once, so each may hold only a little unpacked.
_BATCH = 32
_COMPRESSION = zstandard.ZstdCompressionParameters.from_level(1, window_log=17)
_READ_SIZE = 8192

NO_CONNECTION = -1


class Kind:
    """A record is (time, kind, the connection's number on this tape, its changes, the event)."""

    EVENT = 0
    STATE = 1  # changes that came with no event
    LAST_STATE = 2
    SECOND = 3  # the waits that follow replace the host's earlier ones
    WAIT = 4  # a `Waiting` that holds for each tick until then
    TICK = 5


Record = tuple[float, int, int, Any, Any]


class View(NamedTuple):
    """What one host saw of a connection or UDP message."""

    start: float
    stop: float
    number: int
    route: tuple[object, ...]  # the same in every view of it
    mark: int  # tells it from others on that route; -1 if this view does not show it
    quality: tuple[int, ...]
    packets: int
    coverage: tuple[int, int, int, int]


@dataclass(repr=False)  # an executor may log its results
class Host:
    """One host's decoded capture."""

    files: list[str]
    facts: CaptureFacts
    stopped: float  # the time of its last packet
    connections: int
    views: bytes  # in order of their starts
    events: bytes
    ending: bytes  # what the capture's end brought about


class Tape:
    def __init__(self) -> None:
        self._compressor = zstandard.ZstdCompressor(compression_params=_COMPRESSION).compressobj()
        self._data = bytearray()
        self._batch: list[object] = []

    def add(self, item: object) -> None:
        self._batch.append(item)
        if len(self._batch) == _BATCH:
            self._flush()

    def close(self) -> bytes:
        self._flush()
        return bytes(self._data) + self._compressor.flush()

    def _flush(self) -> None:
        self._data += self._compressor.compress(pickle.dumps(self._batch, pickle.HIGHEST_PROTOCOL))
        self._batch = []


def play(tape: bytes) -> Iterator[Any]:
    stream = io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(tape), _READ_SIZE)
    while stream.peek(1):
        yield from pickle.load(stream)
