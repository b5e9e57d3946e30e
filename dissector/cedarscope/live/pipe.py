"""Packets from another program, through standard input."""

import queue
import threading
import time
from collections.abc import Callable
from typing import Final

from cedarscope.capture.arriving import ArrivingCapture
from cedarscope.capture.manifest import Drop
from cedarscope.capture.merge import BLOCK_SIZE
from cedarscope.capture.source import STDIN, Source, display_name
from cedarscope.errors import CedarscopeError

# How much later than the one before a packet may arrive, with no silence between them: tcpdump waits up to a second.
JITTER_SECONDS: Final = 1.5
_QUEUED_PIECES: Final = 16


class Pipe:
    """A `Tap`. A thread does the reading, since a decompressor can block on a pipe that `select` calls ready."""

    name = display_name(STDIN)
    ended = False
    failure = ""
    counts_drops = False

    def __init__(self, on_note: Callable[[str], None]) -> None:
        self._on_note = on_note
        self._pieces: queue.Queue[bytes] = queue.Queue(_QUEUED_PIECES)
        self._thread = threading.Thread(target=self._pump, daemon=True)
        self._error, self._cut_short = "", False
        self._last_arrival = 0.0
        self._silent_from = 0.0  # in the capture's time, which may be another host's or long past
        self._advised = False

    def read(self, timeout: float) -> bytes:
        if self._thread.ident is None:  # not sooner, so that no input is read with privileges
            self._thread.start()
        try:
            piece = self._pieces.get(timeout=timeout)
        except queue.Empty:
            return b""
        self.ended = not piece
        self._last_arrival, self._silent_from = time.monotonic(), 0.0
        return piece

    def new_drop(self) -> Drop | None:
        return None

    def silent_until(self, capture: ArrivingCapture, now: float) -> float:
        silence = time.monotonic() - self._last_arrival - JITTER_SECONDS
        if silence <= 0 or not self._last_arrival:
            return 0.0
        if capture.in_mid_packet():  # the reply that we would call overdue may be in the writer's buffer
            if not self._advised:
                self._advised = True
                self._on_note("the input pauses in mid-packet, so findings will be late; give tcpdump -U")
            return 0.0
        self._silent_from = self._silent_from or now
        return self._silent_from + silence if capture.packets else 0.0

    def finish(self, capture: ArrivingCapture) -> None:
        if self.ended:
            capture.end(self._error, self._cut_short)

    def _pump(self) -> None:
        try:
            source = Source(STDIN, BLOCK_SIZE)
            while piece := source.extend(b"", 0):
                self._pieces.put(piece)
            self._error, self._cut_short = source.error, source.cut_short
        except CedarscopeError as error:
            self._error = str(error).removeprefix(f"{self.name}: ")
        finally:
            self._pieces.put(b"")
