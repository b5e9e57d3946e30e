"""The kernel's table of TCP sockets, as /proc prints it."""

import sys
from pathlib import Path
from typing import Final, NamedTuple

_LOCAL, _REMOTE, _STATE, _INODE = 1, 2, 3, 9  # columns
_LISTEN: Final = "0A"
_MAPPED_IPV4: Final = bytes(10) + b"\xff\xff"


class TcpSocket(NamedTuple):
    """Its ends stay text until asked for, since a collector has a socket for every daemon of its pool."""

    local_text: str
    remote_text: str
    listening: bool
    inode: str

    def local(self) -> bytes:
        """An address and then a port, as in a packet."""
        return _end(self.local_text)

    def remote(self) -> bytes:
        return _end(self.remote_text)


def tcp_sockets(process: Path) -> list[TcpSocket]:
    """All in the network of the process whose folder this is, whoever holds them."""
    tables = [path for path in (process / "net/tcp", process / "net/tcp6") if path.exists()]  # IPv6 may be off
    rows = [line.split() for path in tables for line in path.read_text().splitlines()[1:]]
    return [TcpSocket(row[_LOCAL], row[_REMOTE], row[_STATE] == _LISTEN, row[_INODE]) for row in rows]


def _end(text: str) -> bytes:
    """The kernel prints each 32-bit word of an address as a number in this machine's byte order."""
    words, port = text.split(":")
    address = b"".join(int(words[at : at + 8], 16).to_bytes(4, sys.byteorder) for at in range(0, len(words), 8))
    return address.removeprefix(_MAPPED_IPV4) + bytes.fromhex(port)
