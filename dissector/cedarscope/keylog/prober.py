"""The root process that owns the probes. It sees no packet and writes no file; `feed` starts it and reads it."""

import argparse
import os
import resource
import select
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Final

from cedarscope.errors import CedarscopeError
from cedarscope.keylog import tracefs
from cedarscope.keylog.connections import ConnectionHints
from cedarscope.keylog.daemons import DaemonScanner, Library, library_at
from cedarscope.keylog.events import TraceParser
from cedarscope.keylog.feed import ERROR, NOTE, READY
from cedarscope.keylog.watch import LibraryWatch

# Reading on a timer spares the daemon the cost of waking us for every event.
_READ_SECONDS: Final = 0.025
_SCAN_SECONDS: Final = 1.0
_STOP_SIGNALS: Final = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)


def _send(*lines: str) -> None:
    data = "".join(f"{line}\n" for line in lines).encode()
    while data:
        data = data[os.write(sys.stdout.fileno(), data) :]


def _send_message(kind: str, text: str) -> None:
    # Any user can choose a library's path, so it must not carry a new line or a terminal's escape.
    _send(kind + text.encode("unicode_escape").decode())


def _note(text: str) -> None:
    _send_message(NOTE, text)


@contextmanager
def _cleaned_up_if_killed() -> Iterator[None]:
    """A child that removes the probes if this process is killed outright."""
    prober = os.getpid()
    reader, writer = os.pipe()
    if child := os.fork():
        try:
            yield
        finally:
            os.write(writer, b"done")
            os.waitpid(child, 0)
        return
    try:
        os.setsid()
        os.close(writer)
        if not os.read(reader, 1):
            while os.getppid() == prober:  # the kernel may not have closed its trace files yet
                time.sleep(0.01)
        tracefs.clear_dead_runs()
    finally:
        os._exit(0)


def _catch_stop_signals() -> int:
    """A descriptor that a stop signal makes readable. Nothing is interrupted, so no clean-up is cut short."""
    reader, writer = os.pipe2(os.O_NONBLOCK)
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    signal.set_wakeup_fd(writer)
    return reader


def _forward_keys(trace: tracefs.Trace, parser: TraceParser, hints: ConnectionHints) -> bool:
    """Whether there was anything to read."""
    text = trace.read()
    _send(*parser.feed(text, time.time() - time.monotonic()))
    hints.add(parser.take_uses(), time.monotonic())
    _send_dated(hints.take(time.monotonic()))
    return bool(text)


def _send_dated(lines: list[str]) -> None:
    _send(*(f"{line} time={time.time():.6f}" for line in lines))


def _set_first_probes(watch: LibraryWatch, in_use: list[Library]) -> None:
    problems = watch.update(in_use, time.monotonic())
    if problems and not watch.probing:
        raise CedarscopeError(problems[0])
    for problem in problems:
        _note(problem)
    if not watch.probing:
        _note("no HTCondor daemon is running on this host; waiting for one")


def _serve(pids: list[int], paths: list[Path], catch_up: float) -> None:
    stops = [sys.stdin.fileno(), _catch_stop_signals()]
    named = [library_at(path) for path in paths]
    scanner = DaemonScanner(pids if pids or paths else None)
    tracefs.mount()
    if tracefs.clear_dead_runs():
        _note("removed the probes that a killed run left behind")
    with _cleaned_up_if_killed(), closing(tracefs.Trace()) as trace:
        trace.start_recording()
        watch, parser, hints = LibraryWatch(trace, catch_up, _note), TraceParser(_note), ConnectionHints()
        _set_first_probes(watch, named + scanner.scan())
        _send(READY)
        scanned = time.monotonic()
        while not select.select(stops, [], [], _READ_SECONDS)[0]:
            _forward_keys(trace, parser, hints)
            if time.monotonic() - scanned > _SCAN_SECONDS:
                for problem in watch.update(named + scanner.scan(), time.monotonic()):
                    _note(problem)
                scanned = time.monotonic()
        trace.stop_recording()
        while _forward_keys(trace, parser, hints):
            pass
        _send_dated(hints.finish())


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--pid", type=int, action="append", default=[])
    parser.add_argument("--library", type=Path, action="append", default=[])
    parser.add_argument("--catch-up", type=float, required=True)
    args = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core file would put keys on disk
    with suppress(BrokenPipeError):  # the caller has gone, and so have the probes
        try:
            _serve(args.pid, args.library, args.catch_up)
        except CedarscopeError as error:
            _send_message(ERROR, str(error))
        except OSError as error:
            _send_message(ERROR, f"the kernel refused tracing ({error}); is it in lockdown, or is this a container?")


if __name__ == "__main__":
    main()
