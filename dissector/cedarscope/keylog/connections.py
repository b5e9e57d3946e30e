"""Names the lasting TCP connections on which keys are used, so that a reader need not search for those keys."""

import os
import re
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from ipaddress import IPv6Address, ip_address
from pathlib import Path
from typing import Final, NamedTuple

from cedarscope.keylog.events import KeyUse
from cedarscope.keylog.recent import RecentKeys
from cedarscope.wire.keytext import connection_hint

# Most connections end sooner, and a capture that holds their packets holds their handshakes too.
LASTING_SECONDS: Final = 2.0
_SOCKET: Final = re.compile(r"socket:\[(\d+)\]")
_LOCAL, _REMOTE, _INODE = 1, 2, 9  # columns of /proc/PID/net/tcp


class _Socket(NamedTuple):
    pid: int
    inode: str
    key: str
    seen: float


class ConnectionHints:
    """Repeats a key's line with a `tcp=` hint, once for each lasting connection that uses the key."""

    def __init__(self, proc: Path = Path("/proc")) -> None:
        self._proc = proc
        self._recent = RecentKeys()
        self._waiting: list[_Socket] = []
        # A collector's table of sockets is slow to read, and new keys must not wait for that.
        self._thread = ThreadPoolExecutor(1)
        self._looking: Future[list[str]] | None = None

    def add(self, uses: set[KeyUse], now: float) -> None:
        for use in uses:
            with suppress(OSError):  # it is closed already
                socket = _SOCKET.fullmatch(os.readlink(f"{self._proc}/{use.pid}/fd/{use.descriptor}"))
                if socket and self._recent.add(f"{socket[1]} {use.key}".encode()):
                    self._waiting.append(_Socket(use.pid, socket[1], use.key, now))

    def take(self, now: float) -> list[str]:
        """The lines that are ready, without their time. Never waits."""
        if self._looking is None and self._waiting and now - self._waiting[0].seen >= 2 * LASTING_SECONDS:
            lasting = [socket for socket in self._waiting if now - socket.seen >= LASTING_SECONDS]
            del self._waiting[: len(lasting)]
            self._looking = self._thread.submit(self._lines, lasting)
        if self._looking is None or not self._looking.done():
            return []
        lines, self._looking = self._looking.result(), None
        return lines

    def finish(self) -> list[str]:
        """The lines of all connections that are still open, however young."""
        self._thread.shutdown()
        return (self._looking.result() if self._looking else []) + self._lines(self._waiting)

    def _lines(self, sockets: list[_Socket]) -> list[str]:
        tables: dict[str, dict[str, tuple[str, str]]] = {}
        lines = []
        for socket in sockets:
            process = self._proc / str(socket.pid)
            with suppress(OSError):  # it has exited
                network = os.readlink(process / "ns/net")
                if network not in tables:
                    tables[network] = _tcp_table(process)
                if ends := tables[network].get(socket.inode):
                    lines.append(f"{socket.key} tcp={connection_hint(*_endpoint(ends[0]), *_endpoint(ends[1]))}")
        return lines


def _tcp_table(process: Path) -> dict[str, tuple[str, str]]:
    """Both ends of each socket in the process's network, by inode."""
    table = {}
    for path in (process / "net").glob("tcp*"):  # tcp6 is absent where IPv6 is off
        for line in path.read_text().splitlines()[1:]:
            columns = line.split()
            table[columns[_INODE]] = columns[_LOCAL], columns[_REMOTE]
    return table


def _endpoint(text: str) -> tuple[str, int]:
    """The kernel prints an address as 32-bit words in the processor's byte order."""
    words, _, port = text.partition(":")
    address = ip_address(b"".join(int(word, 16).to_bytes(4, sys.byteorder) for word in re.findall(".{8}", words)))
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        address = address.ipv4_mapped
    return str(address), int(port, 16)
