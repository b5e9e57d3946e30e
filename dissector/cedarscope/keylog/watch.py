"""Keeps probes on the libraries that are in use, as daemons come and go."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import BinaryIO, Final

from cedarscope.errors import CedarscopeError
from cedarscope.keylog.daemons import FileId, Library, file_id
from cedarscope.keylog.probes import Probe, plan_probes
from cedarscope.keylog.tracefs import Trace

# Probes outlast a restart of the daemons, but not for ever: they pin the file and its container's mount.
UNUSED_SECONDS: Final = 60.0


@dataclass
class _Watched:
    found: float
    last_used: float
    events: dict[str, Probe] = field(default_factory=dict)  # none, if the library cannot be probed


class LibraryWatch:
    """Per-packet probes stay on a library for its first `catch_up` seconds; the constructor's, while it is in use."""

    def __init__(self, trace: Trace, catch_up: float, on_note: Callable[[str], None]) -> None:
        self._trace = trace
        self._catch_up = catch_up
        self._on_note = on_note
        self._watched: dict[tuple[FileId, bool], _Watched] = {}

    @property
    def probing(self) -> bool:
        return any(watched.events for watched in self._watched.values())

    def update(self, in_use: Iterable[Library], now: float) -> list[str]:
        """Probe new libraries and release unused ones. Returns, once for each, why a library cannot be probed."""
        problems = []
        for library in in_use:
            key = library.identity, library.trusted  # refusing a user's process must not shut out root's
            if key in self._watched:
                self._watched[key].last_used = now
                continue
            watched = _Watched(found=now, last_used=now)
            try:
                self._probe(library, watched)
            except (FileNotFoundError, ProcessLookupError):
                continue  # the process has exited; another may have the same library
            except (CedarscopeError, OSError) as error:
                problems.append(f"cannot probe {library.name}: {error}")
            self._watched[key] = watched
        self._release(now)
        return problems

    def _probe(self, library: Library, watched: _Watched) -> None:
        if not library.trusted:
            raise CedarscopeError("neither it nor the process belongs to root; `keylog --pid` reads it all the same")
        with _open_unchanged(library) as file:
            for probe in plan_probes(file):
                if self._catch_up > 0 or not probe.per_packet:
                    watched.events[self._trace.add(file, probe)] = probe
        self._on_note(f"reading session keys from {library.name}")

    def _release(self, now: float) -> None:
        for key, watched in list(self._watched.items()):
            unused = now - watched.last_used > UNUSED_SECONDS
            caught_up = now - watched.found > self._catch_up
            for event, probe in list(watched.events.items()):
                if unused or (caught_up and probe.per_packet):
                    self._trace.remove(event)
                    del watched.events[event]
            if unused:
                del self._watched[key]


def _open_unchanged(library: Library) -> BinaryIO:
    """Checks before it opens, because opening a pipe or a device that has taken the file's place could hang."""
    descriptor = os.open(library.path, os.O_PATH)
    try:
        if file_id(os.fstat(descriptor)) != library.identity:
            raise ProcessLookupError  # the process id or the path has passed to another since the scan
        return open(f"/proc/self/fd/{descriptor}", "rb")
    finally:
        os.close(descriptor)
