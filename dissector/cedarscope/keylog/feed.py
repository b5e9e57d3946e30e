"""The caller's end of the pipe from the prober.

The prober writes key-log lines. Its own messages are comment lines among them, so one pipe keeps both in order.
It stops when its standard input closes, which needs no privilege and also happens when the caller dies.
"""

import os
import select
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Final, Self

from cedarscope.errors import CedarscopeError

READY: Final = "# ready"
NOTE: Final = "# note: "
ERROR: Final = "# error: "
# How long keys are also read when they are used, which finds the sessions opened before the probes. An idle
# session may be resumed at any time until it expires, by default after a day; see docs/keys.md.
CATCH_UP_SECONDS: Final = 25 * 3600
_PIPE_BYTES: Final = 1 << 16


def print_note(text: str) -> None:
    print(f"cedarscope: {text}", file=sys.stderr, flush=True)


def _prober_command(pids: Iterable[int], libraries: Iterable[Path], catch_up: float) -> list[str]:
    # -P: root must not import from whatever directory it was started in.
    command = [sys.executable, "-P", "-m", "cedarscope.keylog.prober", f"--catch-up={catch_up}"]
    return command + [f"--pid={pid}" for pid in pids] + [f"--library={library}" for library in libraries]


class KeyFeed:
    """Key-log lines from a separate root process. After `start` the caller may drop its privileges.

    with KeyFeed.start() as feed:
        while not feed.ended:
            select.select([feed], [], [])
            lines = feed.read()
    """

    def __init__(self, command: Sequence[str], on_note: Callable[[str], None]) -> None:
        self.ended = False
        self._on_note = on_note
        self._ready = False
        self._failure = "the process that reads session keys was stopped"
        self._partial = b""
        # Its own session keeps Ctrl-C, and a kill of the caller's process group, from cutting its clean-up short.
        self._prober = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, start_new_session=True
        )
        assert self._prober.stdin and self._prober.stdout
        self._lifeline, self._pipe = self._prober.stdin, self._prober.stdout
        self._poller = select.poll()
        self._poller.register(self._pipe, select.POLLIN)
        try:
            while not self._ready:
                self._accept(self._pipe.readline())  # unbuffered, so the first keys stay in the pipe
        except BaseException:
            self.close()
            raise

    @classmethod
    def start(
        cls,
        *,
        pids: Iterable[int] = (),
        libraries: Iterable[Path] = (),
        catch_up: float = CATCH_UP_SECONDS,
        on_note: Callable[[str], None] = print_note,
    ) -> Self:
        """Return once the probes are set, or raise CedarscopeError with what is missing.

        Probes the libraries and shadows of `pids`, and the files in `libraries`; with neither, all of this host's.
        Sessions that are already open are looked for during `catch_up` seconds. `on_note` gets one-line diagnostics.
        """
        if sys.platform != "linux":
            raise CedarscopeError("reading session keys needs Linux uprobes; run this on a Linux host of the pool")
        if os.geteuid() != 0:
            raise CedarscopeError("reading session keys needs root; run this with sudo")
        return cls(_prober_command(pids, libraries, catch_up), on_note)

    def fileno(self) -> int:
        """Readable when `read` has something to do."""
        return self._pipe.fileno()

    def read(self) -> list[str]:
        """The key lines that have arrived, without newlines. Never blocks. Raises once if the prober ends unasked."""
        if self.ended or not self._poller.poll(0):
            return []
        return self._accept(self._pipe.read(_PIPE_BYTES))

    def stop(self) -> None:
        """Ask the prober to finish. `read` then gives the last keys and sets `ended`."""
        self._lifeline.close()

    def close(self) -> None:
        """Return once the probes are gone. Unread keys are dropped."""
        self.stop()
        if not self._pipe.closed:
            self._pipe.read()
            self._pipe.close()
        self._prober.wait()
        self.ended = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _accept(self, data: bytes) -> list[str]:
        if not data:
            self.ended = True
            if not self._lifeline.closed:
                raise CedarscopeError(self._failure)
        *lines, self._partial = (self._partial + data).split(b"\n")
        keys = []
        for line in map(bytes.decode, lines):
            if line == READY:
                self._ready = True
            elif line.startswith(NOTE):
                self._on_note(line.removeprefix(NOTE))
            elif line.startswith(ERROR):
                self._failure = line.removeprefix(ERROR)
            else:
                keys.append(line)
        return keys
