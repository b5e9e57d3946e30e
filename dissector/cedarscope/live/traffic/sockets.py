"""Asks the kernel which sockets HTCondor holds. Nothing on the wire tells that of an open, encrypted connection."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Final, NamedTuple

from cedarscope.keylog.tcp_table import TcpSocket, tcp_sockets

_NO_INODE: Final = "0"
_NOT_CEDAR: Final = ("condor_exec", "condor_ssh_to_job")  # some versions run every job as condor_exec.exe


class Sockets(NamedTuple):
    """HTCondor's TCP sockets at one moment. An end is an address and then a port, as in a packet."""

    ports: set[bytes]  # on which it listens
    connections: list[tuple[bytes, bytes]]  # the caller's end, then the callee's


def find_sockets(pids: Iterable[int], on_note: Callable[[str], None], proc: Path = Path("/proc")) -> Sockets:
    """Those in this process's network, and in the networks of `pids`, which may run in containers. Needs root."""
    networks = {os.readlink(proc / pid / "ns/net"): proc / pid for pid in ["self", *map(str, pids)]}
    inodes: set[str] = set()
    refused = 0
    for process in proc.glob("[0-9]*"):
        try:
            if _is_htcondor(process) and os.readlink(process / "ns/net") in networks:
                inodes.update(_socket_inodes(process))
        except PermissionError:
            refused += 1
        except OSError:
            continue  # it has just exited
    if refused:
        on_note(f"the kernel hides the sockets of {refused:,} daemons; connections that are already open may be missed")
    found = Sockets(set(), [])
    for process in networks.values():
        table = tcp_sockets(process)
        found.ports.update(one.local()[-2:] for one in table if one.listening and one.inode in inodes)
        accepted = _accepted(table, inodes)
        # No process holds a connection that waits to be accepted, or that the shared port is just handing on.
        # But sshd holds that of a condor_ssh_to_job.
        not_ours = {one.inode for one in accepted} - inodes - {_NO_INODE}
        taken_over = not_ours & _held_by_other_programs(proc) if not_ours else set()
        found.connections.extend((one.remote(), one.local()) for one in accepted if one.inode not in taken_over)
        made = [one for one in table if one.inode in inodes and not one.listening and one not in accepted]
        found.connections.extend((one.local(), one.remote()) for one in made)
    return found


def _accepted(table: list[TcpSocket], inodes: set[str]) -> dict[TcpSocket, None]:
    """The connections to the sockets on which HTCondor listens."""
    listeners = {one.local(): one.inode in inodes for one in table if one.listening}

    def is_htcondors(end: bytes) -> bool:
        on_any_address = bytes(len(end) - 2) + end[-2:]
        return listeners.get(end, listeners.get(on_any_address, False))

    return dict.fromkeys(one for one in table if not one.listening and is_htcondors(one.local()))


def _held_by_other_programs(proc: Path) -> set[str]:
    inodes: set[str] = set()
    for process in proc.glob("[0-9]*"):
        with suppress(OSError):  # it has just exited, or is hidden from us
            if not _is_htcondor(process):
                inodes.update(_socket_inodes(process))
    return inodes


def _is_htcondor(process: Path) -> bool:
    if not (process / "comm").read_bytes().startswith(b"condor_"):
        return False
    name = os.path.basename(os.readlink(process / "exe")).removesuffix(" (deleted)")
    if name.startswith("condor_shadow"):  # it is linked statically
        return True
    return not name.startswith(_NOT_CEDAR) and b"libcondor_utils" in (process / "maps").read_bytes()


def _socket_inodes(process: Path) -> Iterator[str]:
    for descriptor in os.listdir(process / "fd"):
        with suppress(FileNotFoundError):  # it has just been closed
            target = os.readlink(f"{process}/fd/{descriptor}")
            if target.startswith("socket:["):
                yield target.removeprefix("socket:[").removesuffix("]")
