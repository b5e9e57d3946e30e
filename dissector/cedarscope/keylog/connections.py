"""Names the lasting TCP connections on which keys are used, so that a reader need not search for those keys."""

import os
import re
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Final, NamedTuple

from cedarscope.keylog.events import KeyUse
from cedarscope.keylog.recent import RecentKeys
from cedarscope.keylog.tcp_table import TcpSocket, tcp_sockets
from cedarscope.wire.keytext import connection_hint

# Most connections end sooner, and a capture that holds their packets holds their handshakes too.
LASTING_SECONDS: Final = 2.0
_SOCKET: Final = re.compile(r"socket:\[(\d+)\]")


class _KeyedSocket(NamedTuple):
    pid: int
    inode: str
    key: str
    seen: float


class ConnectionHints:
    """Repeats a key's line with a `tcp=` hint, once for each lasting connection that uses the key."""

    def __init__(self, proc: Path = Path("/proc")) -> None:
        self._proc = proc
        self._recent = RecentKeys()
        self._waiting: list[_KeyedSocket] = []
        # A collector's table of sockets is slow to read, and new keys must not wait for that.
        self._thread = ThreadPoolExecutor(1)
        self._looking: Future[list[str]] | None = None

    def add(self, uses: set[KeyUse], now: float) -> None:
        for use in uses:
            with suppress(OSError):  # it is closed already
                socket = _SOCKET.fullmatch(os.readlink(f"{self._proc}/{use.pid}/fd/{use.descriptor}"))
                if socket and self._recent.add(f"{socket[1]} {use.key}".encode()):
                    self._waiting.append(_KeyedSocket(use.pid, socket[1], use.key, now))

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

    def _lines(self, sockets: list[_KeyedSocket]) -> list[str]:
        tables: dict[str, dict[str, TcpSocket]] = {}  # by network, and then by inode
        lines = []
        for socket in sockets:
            process = self._proc / str(socket.pid)
            with suppress(OSError):  # it has exited
                network = os.readlink(process / "ns/net")
                if network not in tables:
                    tables[network] = {each.inode: each for each in tcp_sockets(process)}
                if found := tables[network].get(socket.inode):
                    lines.append(f"{socket.key} tcp={_hint(found)}")
        return lines


def _hint(socket: TcpSocket) -> str:
    return connection_hint(*_address_and_port(socket.local()), *_address_and_port(socket.remote()))


def _address_and_port(end: bytes) -> tuple[str, int]:
    return str(ip_address(end[:-2])), int.from_bytes(end[-2:])
