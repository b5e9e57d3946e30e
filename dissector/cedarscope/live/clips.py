"""Keeps the latest packets in memory, and saves those around each finding."""

import os
import time
from collections import deque
from collections.abc import Callable
from typing import Final

from cedarscope.capture.sink import PacketSink
from cedarscope.capture.writer import PcapngWriter
from cedarscope.findings.finding import Finding
from cedarscope.live.clip_folder import ClipFolder

RING_BYTES: Final = 32 << 20
BEFORE_SECONDS: Final = 120.0
AFTER_SECONDS: Final = 5.0
_OVERHEAD: Final = 256  # charged for each packet: more than its tuple in memory, or its block's framing on disk

Kept = tuple[bytes, float, int, int, int]  # data, time, length on the wire, link type, frame number


class Clip:
    """One file. Findings that come while it is open share it."""

    def __init__(self, folder: ClipFolder, finding: Finding, now: float, room: int) -> None:
        stem = f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime(now))}-{finding.name}"
        self.whole = folder.create(stem, ".pcapng", room)
        self.path = os.path.join(folder.path, self.whole.name)
        self.room = room
        self.until = now
        self._writer = PcapngWriter(self.whole.file)
        self._comments: dict[int, list[str]] = {}

    def include(self, finding: Finding, now: float) -> None:
        self.until = now + AFTER_SECONDS
        for frame in finding.frames:
            self._comments.setdefault(frame, []).append(f"{finding.name}: {finding.summary}")

    def write(self, packet: Kept) -> None:
        data, moment, length, link, frame = packet
        comments = self._comments.pop(frame, [])
        self.room -= len(data) + _OVERHEAD + sum(len(comment) for comment in comments)
        if self.room >= 0:
            self._writer.write(data, moment, length, link, comments)


class ClipSaver(PacketSink):
    """Stands before the engine. Nothing is written from inside it: call `save` between pieces of input."""

    def __init__(self, sink: PacketSink, folder: ClipFolder, on_note: Callable[[str], None]) -> None:
        self._sink = sink
        self._folder = folder
        self._on_note = on_note
        self._ring_limit = min(RING_BYTES, folder.limit // 4)
        self._ring: deque[Kept] = deque()
        self._ring_bytes = 0
        self._fresh: list[Kept] = []  # since the last `save`
        self._clip: Clip | None = None

    def packet(self, link: int, block: bytes, start: int, stop: int, length: int, time: float, frame: int) -> None:
        self._fresh.append((block[start:stop], time, length, link, frame))
        self._sink.packet(link, block, start, stop, length, time, frame)
        self.duplicates = self._sink.duplicates

    def save(self, findings: list[Finding], now: float) -> None:
        """`findings` are the new ones. A full disk costs the file, and never the watch."""
        try:
            self._write(findings, now)
        except OSError as error:
            self._give_up(error)
        self._keep_fresh()

    def close(self) -> None:
        """Finishes the open file, which only now appears in the folder."""
        if self._clip is None:
            return
        try:
            self._folder.keep(self._clip.whole)
        except OSError as error:
            self._give_up(error)
        self._clip = None

    def _give_up(self, error: OSError) -> None:
        self._on_note(f"cannot save packets in {self._folder.path}: {error.strerror}")
        if self._clip is not None:
            self._clip.whole.close()
            self._clip = None

    def _write(self, findings: list[Finding], now: float) -> None:
        if self._clip is not None and self._clip.room < self._ring_limit // 2 and findings:
            self.close()  # too little would follow the new findings
        packets = self._fresh
        if self._clip is None:
            if not findings:
                return
            self._clip = Clip(self._folder, findings[0], now, 2 * self._ring_limit)
            earliest = min(finding.first for finding in findings) - BEFORE_SECONDS
            packets = [packet for packet in self._ring if packet[1] >= earliest] + packets
        clip = self._clip
        for finding in findings:
            clip.include(finding, now)
        for packet in packets:
            clip.write(packet)
        for name in dict.fromkeys(finding.name for finding in findings):
            self._on_note(f"saving the packets around {name} in {clip.path}")
        if now >= clip.until or clip.room <= 0:
            self.close()

    def _keep_fresh(self) -> None:
        self._ring += self._fresh
        self._ring_bytes += sum([len(packet[0]) + _OVERHEAD for packet in self._fresh])
        self._fresh = []
        while self._ring_bytes > self._ring_limit:
            self._ring_bytes -= len(self._ring.popleft()[0]) + _OVERHEAD
