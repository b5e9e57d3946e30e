"""What a capture's manifest says about this host."""

import os
import re
import socket
import time
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path
from zoneinfo import TZPATH

from cedarscope.capture.manifest import Manifest


def describe_host(interface: str) -> Manifest:
    return Manifest(ascii(socket.gethostname())[1:-1], _addresses(), _zone(), interface, [])


def _addresses() -> list[str]:
    """Read from the kernel's tables, since resolving the host's name would send a packet."""
    local = re.findall(r"-- (\S+)\n(?: +/.*\n)*? +/32 host LOCAL", Path("/proc/net/fib_trie").read_text())
    found: list[IPv4Address | IPv6Address] = [IPv4Address(text) for text in local]
    if (table := Path("/proc/net/if_inet6")).exists():
        found += [IPv6Address(bytes.fromhex(line.split()[0])) for line in table.read_text().splitlines()]
    return list(dict.fromkeys(str(one) for one in found if not one.is_loopback and not one.is_link_local))


def _zone() -> str:
    """The zone's name if it has one, since an offset is wrong once summer time begins or ends."""
    name = (os.environ.get("TZ") or os.path.realpath("/etc/localtime")).removeprefix(":").rpartition("zoneinfo/")[2]
    if not os.path.isabs(name) and any(Path(folder, name).is_file() for folder in TZPATH):
        return name
    offset = time.strftime("%z")
    return f"{offset[:3]}:{offset[3:]}"
