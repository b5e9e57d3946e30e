"""Writes the files of `capture`: a ring of packets, a ring of keys, and the manifest.

Nothing is buffered and the manifest is replaced whole, so the folder can be read whenever the writer is killed.
"""

import os
import struct
from collections import deque
from contextlib import closing, suppress
from typing import Final

from cedarscope.capture.manifest import MANIFEST, Drop, Manifest, manifest_text
from cedarscope.capture.pcap import RECORD_HEADER
from cedarscope.output.whole_file import WholeFile

MAX_KEY_BYTES: Final = 64 << 20
MAX_DROP_SPANS: Final = 1000
_FILES_IN_RING: Final = 16
_MANIFEST_SECONDS: Final = 2.0  # saving it waits for the disk, just when packets are being dropped
_RECORD: Final = struct.Struct("=III")  # seconds, microseconds and size


def _write(file: int, data: bytes | memoryview) -> None:
    while data:
        data = data[os.write(file, data) :]


class _Ring:
    """Numbered files that begin with `header`. The oldest are deleted to keep them all within `limit` bytes."""

    def __init__(self, folder: int, pattern: str, limit: int, header: bytes = b"", keeps_first: bool = False) -> None:
        self.file_limit = limit // _FILES_IN_RING
        self.size = 0
        self.deleted = 0
        self._folder, self._pattern, self._limit, self._header = folder, pattern, limit, header
        self._oldest = int(keeps_first)  # the place in `_sizes` of the file that is deleted next
        self._sizes: deque[int] = deque()
        self._file = self._begin_file()

    def room(self) -> int:
        """What the current file may still take."""
        return self.file_limit - self._sizes[-1]

    def rotate(self) -> None:
        full, self._file = self._file, self._begin_file()
        os.close(full)

    def write(self, data: bytes | memoryview) -> None:
        # The header of the next file must fit as well.
        while self.size + len(data) + len(self._header) > self._limit and len(self._sizes) > self._oldest + 1:
            self.deleted += 1
            with suppress(FileNotFoundError):  # the user has moved it away
                os.unlink(self._pattern.format(self.deleted + self._oldest), dir_fd=self._folder)
            self.size -= self._sizes[self._oldest]
            del self._sizes[self._oldest]
        _write(self._file, data)
        self._sizes[-1] += len(data)
        self.size += len(data)

    def close(self) -> None:
        os.close(self._file)

    def _begin_file(self) -> int:
        name = self._pattern.format(self.deleted + len(self._sizes) + 1)
        file = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=self._folder)
        _write(file, self._header)
        self._sizes.append(len(self._header))
        self.size += len(self._header)
        return file


class CaptureFolder:
    """`folder` is an open, empty folder. `limit` is for the packets, in bytes."""

    def __init__(self, folder: int, manifest: Manifest, pcap_header: bytes, limit: int) -> None:
        self._folder = folder
        self._manifest = manifest
        self._drops: list[Drop] = []
        self._is_stale = False
        self._saved_at = 0.0
        self._starts: deque[float] = deque()  # the time of the first packet in each file
        self._packets = _Ring(folder, "packets-{:06}.pcap", limit, pcap_header)
        self._keys: _Ring | None = None
        self._save_manifest()

    @property
    def has_lost_packets(self) -> bool:
        return self._packets.deleted > 0

    @property
    def has_lost_keys(self) -> bool:
        return self._keys is not None and self._keys.deleted > 0

    def add_packets(self, records: bytes) -> None:
        rest = memoryview(records)
        while rest:
            size = _whole_records(rest, self._packets.room()) if self._starts else 0
            if not size:
                self._begin_packet_file(rest)
                size = _whole_records(rest, self._packets.room()) or RECORD_HEADER + _RECORD.unpack_from(rest)[2]
            deleted = self._packets.deleted
            self._packets.write(rest[:size])
            for _ in range(self._packets.deleted - deleted):
                self._starts.popleft()
                self._set_drops([drop for drop in self._drops if drop.end >= self._starts[0]])
            rest = rest[size:]

    def add_keys(self, lines: list[str]) -> None:
        """Keys outlive the packets beside them, since a session that was logged once can last for days.

        The first file is never deleted: it has the sessions that were already open, which are the longest-lived.
        """
        if self._keys is None:
            self._keys = _Ring(self._folder, "keys-{:06}.log", MAX_KEY_BYTES, keeps_first=True)
        text = "".join(f"{line}\n" for line in lines).encode()
        if len(text) > self._keys.room():
            self._keys.rotate()
        self._keys.write(text)

    def add_drop(self, drop: Drop) -> None:
        drops = [*self._drops, drop]
        if len(drops) > 1:
            gap, at = min((drops[at].start - drops[at - 1].end, at) for at in range(1, len(drops)))
            if gap <= 0 or len(drops) > MAX_DROP_SPANS:
                before, after = drops[at - 1], drops[at]
                drops[at - 1 : at + 1] = [Drop(before.start, after.end, before.packets + after.packets)]
        self._set_drops(drops)

    def refresh_manifest(self, now: float) -> None:
        if self._is_stale and now - self._saved_at >= _MANIFEST_SECONDS:
            self._saved_at = now
            self._save_manifest()

    def close(self) -> None:
        self._packets.close()
        if self._keys is not None:
            self._keys.close()
        if self._is_stale:
            self._save_manifest()

    def _begin_packet_file(self, records: memoryview) -> None:
        if self._starts:
            self._packets.rotate()
        seconds, microseconds, _ = _RECORD.unpack_from(records)
        self._starts.append(seconds + microseconds / 1e6)

    def _set_drops(self, drops: list[Drop]) -> None:
        self._is_stale = self._is_stale or drops != self._drops
        self._drops = drops

    def _save_manifest(self) -> None:
        with closing(WholeFile(MANIFEST, dir_fd=self._folder)) as whole:
            whole.file.write(manifest_text(self._manifest._replace(drops=self._drops)).encode())
            whole.keep()
        self._is_stale = False


def _whole_records(records: memoryview, room: int) -> int:
    """The size of as many of the first records as fit."""
    if len(records) <= room:
        return len(records)
    size = 0
    while (longer := size + RECORD_HEADER + _RECORD.unpack_from(records, size)[2]) <= room:
        size = longer
    return size
