"""Finds the HTCondor library that each running daemon has loaded."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from cedarscope.errors import CedarscopeError

FileId = tuple[int, int]  # device and inode

_MAPPING: Final = re.compile(rb"^(\w+)-(\w+) ..x. \S+ \S+ \S+ +(/.*libcondor_utils[^/\n]*\.so[^/\n]*)$", re.MULTILINE)
_REAL_ROOT: Final = re.compile(rb"^Uid:\t0\t", re.MULTILINE)


@dataclass(frozen=True)
class Library:
    identity: FileId
    name: str  # for messages
    path: Path  # opens the very file that is loaded, even if it is deleted or in a container
    trusted: bool  # root's own, or named by root. A job may bring its own HTCondor, which serves another pool


def file_id(status: os.stat_result) -> FileId:
    return status.st_dev, status.st_ino


def library_at(path: Path) -> Library:
    try:
        return Library(file_id(path.stat()), str(path), path, trusted=True)
    except OSError as error:
        raise CedarscopeError(f"cannot read {path}: {error.strerror}") from error


class DaemonScanner:
    """Scans the processes in `pids`, or with None every process named condor_*."""

    def __init__(self, pids: Iterable[int] | None, proc: Path = Path("/proc")) -> None:
        self._proc = proc
        self._pids = None if pids is None else {str(pid) for pid in pids}
        # Reading a memory map is slow, and an access point runs thousands of shadows.
        self._known: dict[tuple[str, FileId], Library] = {}
        for pid in self._pids or ():
            self._require_library(pid)

    def scan(self) -> list[Library]:
        """One entry for each process that has the library loaded now."""
        running = {name for name in os.listdir(self._proc) if name.isdigit()}
        if self._pids is not None:
            self._pids &= running  # a later process with the same id is not the one that was named
            running = self._pids
        known = {}
        for pid in running:
            with suppress(OSError):  # it has just exited
                if self._pids is not None or self._is_htcondor(pid):
                    # After an upgrade the master runs a new program under its old id.
                    process = pid, file_id(os.stat(f"{self._proc}/{pid}/exe"))
                    if library := self._known.get(process) or self._library_of(pid):
                        known[process] = library
        self._known = known
        return list(known.values())

    def _is_htcondor(self, pid: str) -> bool:
        with open(f"{self._proc}/{pid}/comm", "rb", buffering=0) as name:
            return name.read(7) == b"condor_"

    def _library_of(self, pid: str) -> Library | None:
        process = self._proc / pid
        mapping = _MAPPING.search((process / "maps").read_bytes())
        if not mapping:
            return None
        # maps pads addresses with zeros; map_files does not.
        path = process / "map_files" / f"{int(mapping[1], 16):x}-{int(mapping[2], 16):x}"
        status = path.stat()
        trusted = self._pids is not None or status.st_uid == 0 or _REAL_ROOT.search((process / "status").read_bytes())
        return Library(file_id(status), f"{os.fsdecode(mapping[3])} (process {pid})", path, bool(trusted))

    def _require_library(self, pid: str) -> None:
        try:
            library = self._library_of(pid)
        except FileNotFoundError as error:
            raise CedarscopeError(f"there is no process {pid}") from error
        except OSError as error:
            raise CedarscopeError(f"cannot inspect process {pid}: {error.strerror}") from error
        if not library:
            raise CedarscopeError(f"process {pid} is not an HTCondor daemon: it has not loaded libcondor_utils")
