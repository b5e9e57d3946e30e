"""Finds the files that hold HTCondor's key code: the library that daemons load, and the shadow.

`condor_shadow` is linked statically, so it is a copy of the library in its own right, and counts as one here.
"""

import os
import re
import stat
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from cedarscope.errors import CedarscopeError

FileId = tuple[int, int]  # device and inode

_MAPPING: Final = re.compile(rb"^(\w+)-(\w+) ..x. \S+ \S+ \S+ +(/.*libcondor_utils[^/\n]*\.so[^/\n]*)$", re.MULTILINE)
_REAL_ROOT: Final = re.compile(rb"^Uid:\t0\t", re.MULTILINE)
_PARENT: Final = re.compile(rb"^PPid:\t(\d+)", re.MULTILINE)
_SHADOW: Final = "condor_shadow"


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


@dataclass(frozen=True)
class _Daemon:
    library: Library
    shadow: Path | None  # where its installation keeps the shadow; None for a shadow itself
    parent: str  # the id of that process


class DaemonScanner:
    """Scans the processes in `pids` and their installations' shadows, or with None every process named condor_*."""

    def __init__(self, pids: Iterable[int] | None, proc: Path = Path("/proc")) -> None:
        self._proc = proc
        self._pids = None if pids is None else {str(pid) for pid in pids}
        # Reading a memory map is slow, and an access point runs thousands of shadows.
        self._known: dict[tuple[str, FileId], _Daemon] = {}
        for pid in self._pids or ():
            self._require_daemon(pid)

    def scan(self) -> list[Library]:
        """One entry for each process that runs the code now, and for each shadow that is installed beside one."""
        running = {name for name in os.listdir(self._proc) if name.isdigit()}
        if self._pids is not None:
            self._pids &= running  # a later process with the same id is not the one that was named
            if not self._pids:
                return []
        daemons = self._daemons(running)
        chosen = list(daemons.values()) if self._pids is None else _named_and_their_shadows(daemons, self._pids)
        # A shadow makes its keys as it starts, and may be gone by the next scan, so it is probed before it runs.
        installed = [shadow for daemon in chosen if (shadow := self._installed_shadow(daemon))]
        return [daemon.library for daemon in chosen] + installed

    def _daemons(self, pids: Iterable[str]) -> dict[str, _Daemon]:
        known = {}
        for pid in pids:
            with suppress(OSError):  # it has just exited
                if self._is_named(pid) or self._is_htcondor(pid):
                    # After an upgrade the master runs a new program under its old id.
                    process = pid, file_id(os.stat(f"{self._proc}/{pid}/exe"))
                    if daemon := self._known.get(process) or self._inspect(pid):
                        known[process] = daemon
        self._known = known
        return {pid: daemon for (pid, _), daemon in known.items()}

    def _is_named(self, pid: str) -> bool:
        return self._pids is not None and pid in self._pids

    def _is_htcondor(self, pid: str) -> bool:
        with open(f"{self._proc}/{pid}/comm", "rb", buffering=0) as name:
            return name.read(7) == b"condor_"

    def _inspect(self, pid: str) -> _Daemon | None:
        process = self._proc / pid
        program = (process / "exe").readlink()
        if mapping := _MAPPING.search((process / "maps").read_bytes()):
            # maps pads addresses with zeros; map_files does not.
            path = process / "map_files" / f"{int(mapping[1], 16):x}-{int(mapping[2], 16):x}"
            name, shadow = os.fsdecode(mapping[3]), _shadow_beside(process, program)
        elif program.name.removesuffix(" (deleted)") == _SHADOW:
            path, name, shadow = process / "exe", str(program), None
        else:
            return None
        file, facts = path.stat(), (process / "status").read_bytes()
        trusted = self._is_named(pid) or file.st_uid == 0 or bool(_REAL_ROOT.search(facts))
        parent = match[1].decode() if (match := _PARENT.search(facts)) else ""
        return _Daemon(Library(file_id(file), f"{name} (process {pid})", path, trusted), shadow, parent)

    def _installed_shadow(self, daemon: _Daemon) -> Library | None:
        if daemon.shadow is None or not daemon.library.trusted:
            return None
        try:
            file = daemon.shadow.stat()
        except OSError:  # this installation has none
            return None
        # Anyone can load root's library into a program that stands beside a shadow of their own.
        if not stat.S_ISREG(file.st_mode) or (file.st_uid != 0 and self._pids is None):
            return None
        _, _, *inside_root = daemon.shadow.relative_to(self._proc).parts
        return Library(file_id(file), str(Path("/", *inside_root)), daemon.shadow, trusted=True)

    def _require_daemon(self, pid: str) -> None:
        try:
            daemon = self._inspect(pid)
        except FileNotFoundError as error:
            raise CedarscopeError(f"there is no process {pid}") from error
        except OSError as error:
            raise CedarscopeError(f"cannot inspect process {pid}: {error.strerror}") from error
        if not daemon:
            raise CedarscopeError(f"process {pid} is not an HTCondor daemon: it has not loaded libcondor_utils")


def _shadow_beside(process: Path, program: Path) -> Path:
    """The path leads through the process's own root, because the process may be in a container."""
    root = (process / "root").readlink()
    inside_root = program.relative_to(root if program.is_relative_to(root) else "/")
    return process / "root" / inside_root.parent.parent / "sbin" / _SHADOW


def _named_and_their_shadows(daemons: dict[str, _Daemon], pids: set[str]) -> list[_Daemon]:
    """A running shadow need not be the installed one: an upgrade replaces it, and the knob SHADOW can name another."""
    named = [daemons[pid] for pid in pids if pid in daemons]
    libraries = {daemon.library.identity for daemon in named}
    parents = {pid for pid, daemon in daemons.items() if daemon.library.identity in libraries}
    return named + [daemon for daemon in daemons.values() if daemon.shadow is None and daemon.parent in parents]
