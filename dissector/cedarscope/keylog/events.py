"""From the kernel's trace text to key-log lines, each key once."""

import re
import struct
from collections.abc import Callable
from typing import Final, NamedTuple

from cedarscope.capture.bounded import Bounded
from cedarscope.keylog.recent import RecentKeys

# HTCondor's number for a cipher: its name, and the lengths of its session keys. Other lengths belong to
# the inner keys of authentication methods, which open no traffic.
_CIPHERS: Final = {1: ("BLOWFISH", (16, 24)), 2: ("3DES", (16, 24)), 3: ("AES", (32,))}
_LONGEST_KEY: Final = 4096  # of any KeyInfo; a vector that seems longer was not a vector
_MAX_PROCESSES: Final = 100_000

_EVENT: Final = re.compile(
    rb"-(\d+) +\[\d+\] \S+ +(\d+\.\d+): \w+: \(0x[0-9a-f]+\) (?:socket=(\d+)|"
    rb"cipher=(\d+) (?:length=(\d+)|begin=(\d+) end=(\d+))"
    rb" k0=0x([0-9a-f]{1,16}) k1=0x([0-9a-f]{1,16}) k2=0x([0-9a-f]{1,16}) k3=0x([0-9a-f]{1,16}))\n"
)
_LOST: Final = re.compile(rb"^CPU:\d+ \[LOST (?:(\d+) )?EVENTS\]$", re.MULTILINE)


class KeyUse(NamedTuple):
    pid: int
    descriptor: int  # of the socket
    key: str  # as its line begins


class TraceParser:
    def __init__(self, on_note: Callable[[str], None]) -> None:
        self._on_note = on_note
        self._recent = RecentKeys()
        self._sockets: Bounded[bytes, bytes] = Bounded(_MAX_PROCESSES)  # of the packet that each process has begun
        self._uses: set[KeyUse] = set()
        self._partial = b""
        self._layout_reported = False

    def feed(self, text: bytes, clock_offset: float) -> list[str]:
        """Lines for the keys not seen before. `clock_offset` turns the trace's clock into Unix time."""
        text = self._partial + text
        self._partial = text[text.rfind(b"\n") + 1 :]
        if lost := sum(int(count or 1) for count in _LOST.findall(text.removesuffix(self._partial))):
            self._on_note(f"the kernel dropped {lost:,} probe events, so some keys may be missing")
        lines = []
        for pid, stamp, socket, cipher, length, begin, end, *words in _EVENT.findall(text):
            if socket:
                self._sockets.put(pid, socket)
                continue
            size = int(length) if length else self._vector_size(int(begin), int(end))
            name, sizes = _CIPHERS.get(int(cipher), ("", ()))
            if size in sizes:
                key = struct.pack("<4Q", *[int(word, 16) for word in words])[:size]
                if self._recent.add(cipher + key):
                    lines.append(f"{name} {key.hex()} time={float(stamp) + clock_offset:.6f}")
                if socket := self._sockets.pop(pid):
                    self._uses.add(KeyUse(int(pid), int(socket), f"{name} {key.hex()}"))
        return lines

    def take_uses(self) -> set[KeyUse]:
        """Which key followed the start of a packet on which socket, since the last call."""
        uses, self._uses = self._uses, set()
        return uses

    def _vector_size(self, begin: int, end: int) -> int:
        if not 0 <= end - begin <= _LONGEST_KEY and not self._layout_reported:
            self._layout_reported = True
            self._on_note("this build of HTCondor stores keys in an unknown layout: only new sessions' keys are read")
        return end - begin
