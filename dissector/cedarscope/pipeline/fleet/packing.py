"""Packs a worker's results tightly, in a form that is unpacked only as it is used."""

import io
import pickle
from collections.abc import Iterator
from typing import Any

import zstandard

# The results of all hosts are read at once, so each may hold only a little unpacked.
_BATCH = 64
_COMPRESSION = zstandard.ZstdCompressionParameters.from_level(1, window_log=17)
_READ_SIZE = 8192


class Packer:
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


def unpack(packed: bytes) -> Iterator[Any]:
    stream = io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(packed), _READ_SIZE)
    while stream.peek(1):
        yield from pickle.load(stream)
