"""Several inputs as one capture, in time order."""

import heapq
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Final

from mypy_extensions import i64

from cedarscope.capture.facts import CaptureFacts
from cedarscope.capture.inputs import find_inputs, open_reader
from cedarscope.capture.manifest import describe
from cedarscope.capture.offsets import apply_offsets, offsets_of
from cedarscope.capture.packet import LINK_TYPES
from cedarscope.capture.reader import CaptureReader
from cedarscope.capture.sink import PacketSink

BLOCK_SIZE: Final = 1 << 18  # small enough to stay in the processor's cache while it is decoded
SMALL_BLOCK_SIZE: Final = 1 << 16  # for each further input, once many are open together
MANY_OPEN: Final = 8
MAX_DESCRIPTORS: Final = 64  # further files are opened anew for each block; a process may have as few as 256
NEVER: Final = 1e300


class Capture(CaptureFacts):
    """Files, folders of rotated files, folders of such folders, or "-" for standard input."""

    position: int = 0  # input bytes read, out of `size`

    def __init__(self, inputs: Sequence[str | os.PathLike[str]], offsets: Mapping[str, float] | None = None) -> None:
        """`offsets` are as `estimate_offsets` gives them, perhaps for more hosts. By default they are estimated."""
        super().__init__()
        self._inputs, unread = find_inputs([os.fspath(path) for path in inputs])
        self.clock_offsets = apply_offsets(self._inputs, offsets_of(self._inputs) if offsets is None else offsets)
        self._inputs.sort(key=lambda item: item.first)
        self.damage = "; ".join(unread)
        self.dropped = describe(self, inputs)
        self.paths = [item.path for item in self._inputs]
        self.last_frames: list[int] = []  # if filled in, one for each path, each input's frames count on from its own
        sizes = [item.size for item in self._inputs]
        self.size = sum(sizes) if all(sizes) else 0
        self._last_starts = {os.path.dirname(item.path): item.first for item in self._inputs}  # by folder
        self._link: i64 = -1
        self._frame = 0
        self._open: dict[int, CaptureReader] = {}  # by index in `_inputs`

    def feed(self, sink: PacketSink) -> Iterator[None]:
        """Pushes every packet into `sink`, yielding after each block of input and before any wait for a pipe."""
        # Each input waits here under the time of its next packet, and is opened when its turn first comes.
        turns = [(item.first, index) for index, item in enumerate(self._inputs)]
        try:
            while turns:
                index = heapq.heappop(turns)[1]
                if index in self._open:
                    reader = self._open[index]
                    if self.last_frames:
                        self._frame = self.last_frames[index]
                    ready = self._pour(reader, sink, turns[0][0] if turns else NEVER)
                    if self.last_frames:
                        self.last_frames[index] = self._frame
                else:
                    reader = self._begin(index)
                    ready = reader.advance()
                while not ready:
                    self.duplicates = sink.duplicates
                    self.position += reader.source.progress()
                    yield
                    if not reader.refill():
                        self._close(index)
                        break
                    ready = reader.advance()
                if ready:
                    heapq.heappush(turns, (reader.time + reader.clock_offset, index))
        finally:
            for reader in self._open.values():
                reader.source.close()

    def _begin(self, index: int) -> CaptureReader:
        block_size = BLOCK_SIZE if len(self._open) < MANY_OPEN else SMALL_BLOCK_SIZE
        reader = open_reader(self._inputs[index].path, block_size, len(self._open) < MAX_DESCRIPTORS)
        reader.clock_offset = self._inputs[index].offset
        views = {other.view for other in self._open.values()}
        while reader.view in views:
            reader.view += 1
        self._open[index] = reader
        return reader

    def _pour(self, reader: CaptureReader, sink: PacketSink, until: float) -> bool:
        """Pushes the reader's packet and those after it up to a time. False if its block ran out first."""
        sink.view = reader.view
        while True:
            time = reader.time + reader.clock_offset
            if time > self.last:
                self.last = time
            if time < self.first or self.first == 0.0:
                self.first = time or self.first
            if reader.stop - reader.start < reader.length:
                self.truncated += 1
                self.snap_length = max(self.snap_length, reader.stop - reader.start)
            if reader.link != self._link:
                self._link = reader.link
                if reader.link not in LINK_TYPES:
                    self.unsupported.add(reader.link)
            self.packets += 1
            self._frame += 1 + reader.other_frames
            reader.other_frames = 0
            sink.packet(reader.link, reader.block, reader.start, reader.stop, reader.length, time, self._frame)
            if not reader.advance():
                return False
            if reader.time + reader.clock_offset >= until:
                return True

    def _close(self, index: int) -> None:
        reader = self._open.pop(index)
        self.position += reader.source.progress()
        self.dropped += reader.dropped()
        self.exports += reader.exports
        self.cut_short = self.cut_short or reader.cut_short()
        self.damage = self.damage or reader.damage
        if self._last_starts[os.path.dirname(self.paths[index])] <= self.last:  # so no rotated file follows
            self.stops.append(self.last)
        reader.source.close()
