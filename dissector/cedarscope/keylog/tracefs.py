"""One run's uprobes and trace buffer in the kernel's tracefs (Documentation/trace/uprobetracer.rst).

A run's trace instance and its group of probes share a name. The kernel refuses to remove an instance that
has an open file, so that tells a live run from a dead one, across containers and with no file of ours.
"""

import ctypes
import errno
import fcntl
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Final

from cedarscope.errors import CedarscopeError
from cedarscope.keylog.probes import Probe

TRACEFS: Final = Path("/sys/kernel/tracing")

_RUN_NAME: Final = "cedarscope_[0-9a-f]{16}"
_BUFFER_KB: Final = 16_384  # over all processors
_LEAST_KB_PER_CPU: Final = 512
_READ_BYTES: Final = 1 << 16
_READS_PER_BATCH: Final = 256
# An instance starts with the top-level options, which anyone's tracing may have changed.
_OPTIONS: Final = (
    "context-info",
    "irq-info",
    "norecord-tgid",
    "nolatency-format",
    "noraw",
    "nohex",
    "nobin",
    "overwrite",
    "disable_on_free",
)

_CLONE_NEWNS: Final = 0x20000
_MS_REC_SLAVE: Final = 0x4000 | 0x80000


def mount() -> None:
    """Make tracefs available. If the host has not mounted it, only this process and its children see the mount."""
    if not (TRACEFS / "instances").exists():
        libc = ctypes.CDLL(None, use_errno=True)
        if (
            libc.unshare(_CLONE_NEWNS)
            or libc.mount(None, b"/", None, ctypes.c_ulong(_MS_REC_SLAVE), None)
            or libc.mount(b"tracefs", bytes(TRACEFS), b"tracefs", ctypes.c_ulong(0), None)
        ):
            raise CedarscopeError(
                f"cannot mount tracefs on {TRACEFS}: {os.strerror(ctypes.get_errno())}; reading session keys needs"
                " a kernel with tracing, and root on the host itself, outside any container"
            )
    if not (TRACEFS / "uprobe_events").exists():
        raise CedarscopeError("this kernel has no uprobes (CONFIG_UPROBE_EVENTS), which reading session keys needs")


def clear_dead_runs() -> int:
    """Remove the buffers and probes of every run that has ended. Returns how many runs there were."""
    with _exclusive():
        cleared = set()
        for instance in (TRACEFS / "instances").iterdir():
            if re.fullmatch(_RUN_NAME, instance.name):
                with _unless_busy():
                    instance.rmdir()
                    cleared.add(instance.name)
        defined = (TRACEFS / "uprobe_events").read_text(errors="replace")
        for run, event in re.findall(rf"^p:({_RUN_NAME})/(\w+) ", defined, re.MULTILINE):
            if not (TRACEFS / "instances" / run).exists():
                with _unless_busy():
                    _define(f"-:{run}/{event}")
                    cleared.add(run)
        return len(cleared)


class Trace:
    """A trace instance of our own, so that no other user of tracefs sees keys or is disturbed."""

    def __init__(self) -> None:
        self._name = f"cedarscope_{secrets.token_hex(8)}"
        self._instance = TRACEFS / "instances" / self._name
        self._defined = 0
        with _exclusive():
            self._instance.mkdir()
            self._pipe = os.open(self._instance / "trace_pipe", os.O_RDONLY | os.O_NONBLOCK)
        # When this closes, however we die, the kernel stops recording and frees the buffer.
        self._free_on_close = os.open(self._instance / "free_buffer", os.O_WRONLY)

    def start_recording(self) -> None:
        for option in _OPTIONS:
            _write(self._instance / "trace_options", option)
        _write(self._instance / "trace_clock", "mono")
        _write(self._instance / "buffer_size_kb", str(max(_LEAST_KB_PER_CPU, _BUFFER_KB // (os.cpu_count() or 1))))

    def add(self, library: BinaryIO, probe: Probe) -> str:
        """Set a probe in every process that has loaded `library`, or will. Returns its name."""
        self._defined += 1
        event = f"key{self._defined}"
        # By descriptor: the file may be deleted, or have a path only inside a container.
        _define(f"p:{self._name}/{event} /proc/self/fd/{library.fileno()}:{probe.offset:#x} {probe.fetch}")
        self._enable(event, "1")
        return event

    def remove(self, event: str) -> None:
        self._enable(event, "0")
        with _unless_busy():
            _define(f"-:{self._name}/{event}")

    def stop_recording(self) -> None:
        _write(self._instance / "tracing_on", "0")

    def read(self) -> bytes:
        """A bounded batch of trace text; empty when there is none."""
        chunks: list[bytes] = []
        with suppress(BlockingIOError):
            while len(chunks) < _READS_PER_BATCH and (chunk := os.read(self._pipe, _READ_BYTES)):
                chunks.append(chunk)
        return b"".join(chunks)

    def close(self) -> None:
        os.close(self._free_on_close)
        os.close(self._pipe)
        clear_dead_runs()

    def _enable(self, event: str, value: str) -> None:
        _write(self._instance / "events" / self._name / event / "enable", value)


def _define(command: str) -> None:
    _write(TRACEFS / "uprobe_events", command)


def _write(path: Path, line: str) -> None:
    """Never with O_TRUNC, which on uprobe_events deletes everybody's probes; and "a" mode's seek fails there."""
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND)
    try:
        os.write(descriptor, f"{line}\n".encode())
    finally:
        os.close(descriptor)


@contextmanager
def _exclusive() -> Iterator[None]:
    """Keeps one run from clearing another that has made its instance and not yet opened it."""
    descriptor = os.open(TRACEFS / "instances", os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def _unless_busy() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
