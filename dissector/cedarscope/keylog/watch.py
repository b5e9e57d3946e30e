"""Keeps probes on the libraries that are in use, as daemons come and go."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Final

from cedarscope.errors import CedarscopeError
from cedarscope.keylog.daemons import FileId, Library, file_id
from cedarscope.keylog.probes import plan_probes
from cedarscope.keylog.tracefs import Trace

# Probes outlast a restart of the daemons, but not for ever: they pin the file and its container's mount.
UNUSED_SECONDS: Final = 60.0


@dataclass
class _Watched:
    last_used: float
    events: list[str] = field(default_factory=list)  # none, if the library cannot be probed


class LibraryWatch:
    def __init__(self, trace: Trace, new_only: bool, on_note: Callable[[str], None]) -> None:
        self._trace = trace
        self._new_only = new_only
        self._on_note = on_note
        self._watched: dict[FileId, _Watched] = {}

    @property
    def probing(self) -> bool:
        return any(watched.events for watched in self._watched.values())

    def update(self, in_use: Iterable[Library], now: float) -> list[str]:
        """Probe new libraries and release unused ones. Returns, once for each, why a library cannot be probed."""
        problems = []
        for library in sorted(in_use, key=lambda library: not library.trusted):
            if library.identity in self._watched:
                self._watched[library.identity].last_used = now
                continue
            try:
                self._watched[library.identity] = _Watched(now, self._probe(library))
            except (FileNotFoundError, ProcessLookupError):
                continue  # the process has exited; another may have the same library
            except (CedarscopeError, OSError) as error:
                self._watched[library.identity] = _Watched(now)
                problems.append(f"cannot probe {library.name}: {error}")
        for identity, watched in list(self._watched.items()):
            if now - watched.last_used > UNUSED_SECONDS:
                for event in self._watched.pop(identity).events:
                    self._trace.remove(event)
        return problems

    def _probe(self, library: Library) -> list[str]:
        if not library.trusted:
            raise CedarscopeError("neither it nor the process belongs to root; name the process to read its keys")
        with library.path.open("rb") as file:
            if file_id(os.fstat(file.fileno())) != library.identity:
                raise ProcessLookupError  # the id has passed to another process since the scan
            events = [self._trace.add(file, probe) for probe in plan_probes(file, self._new_only)]
        self._on_note(f"reading session keys from {library.name}")
        return events
