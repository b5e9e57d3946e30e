"""The lab's network: a namespace for each host, joined by a bridge, with no route out."""

import re
import secrets
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

from .shell import LabError, run

HOSTS = {"cm": 1, "ap": 2, "ap2": 3, "cm2": 4, "ep1": 11, "ep2": 12, "ep3": 13, "ep4": 14, "desk": 50}
SWITCH = "switch"
"""The namespace of the bridge br0. Each of its ports is named after the host plugged into it."""
NAT = "nat"
"""The namespace of the router. It has a port on the switch, and a bridge br0 of its own for the hosts behind it."""
NAT_ADDRESS = "192.0.2.100"
_GATEWAY = "10.0.0.254"


def address(host: str) -> str:
    return f"192.0.2.{HOSTS[host]}"


def address6(host: str) -> str:
    return f"2001:db8::{HOSTS[host]}"


def private_address(host: str) -> str:
    """The address that a host has if it is behind NAT."""
    return f"10.0.0.{HOSTS[host]}"


class Network(ExitStack):
    """A context manager: all that it made is gone when it exits."""

    def __init__(self) -> None:
        super().__init__()
        self.tag = f"lab{secrets.token_hex(4)}"
        self.behind_nat: list[str] = []

    def __enter__(self) -> Self:
        self._add_namespace(SWITCH)
        self.net(SWITCH, "ip link add br0 up type bridge")
        return self

    def namespace(self, host: str) -> str:
        return f"{self.tag}-{host}"

    def in_network(self, host: str) -> list[str]:
        """The words to put before one of this machine's own programs, to run it in a host's network."""
        return ["ip", "netns", "exec", self.namespace(host)]

    def net(self, host: str, command: str) -> str:
        """Run a shell command made of this machine's own tools (ip, nft, tc, ss) in a host's network."""
        return run(*self.in_network(host), "sh", "-ec", command)

    def _add_namespace(self, host: str) -> None:
        run("ip", "netns", "add", self.namespace(host))
        self.callback(run, "ip", "netns", "del", self.namespace(host))
        self.net(host, "ip link set lo up")

    def attach(self, host: str, offload: bool, nat: bool) -> None:
        """Give a host its network. Without segmentation offload, frames have at most 1,514 bytes, as on a wire."""
        if nat:
            if not self.behind_nat:
                self._add_router()
            self.behind_nat.append(host)
            self._wire(host, private_address(host), offload)
            self.net(host, f"ip route add default via {_GATEWAY}")
        else:
            self._wire(host, address(host), offload)
            self.net(host, f"ip addr add {address6(host)}/64 dev eth0 nodad")

    def _wire(self, host: str, ip: str, offload: bool) -> None:
        self._add_namespace(host)
        self.net(self._bridge_of(host), f"ip link add {host} up type veth peer name eth0 netns {self.namespace(host)}")
        self.plug(host)
        self.net(host, f"ip addr add {ip}/24 dev eth0; ip link set eth0 up")
        if not offload:
            self.net(host, "ethtool -K eth0 tx off tso off gso off")

    def _add_router(self) -> None:
        self._wire(NAT, NAT_ADDRESS, offload=False)
        self.net(NAT, f"ip link add br0 up type bridge; ip addr add {_GATEWAY}/24 dev br0")
        self.net(NAT, "sysctl -qw net.ipv4.ip_forward=1")
        chain = "add table ip lab; add chain ip lab out { type nat hook postrouting priority 100; }"
        self.net(NAT, f"nft '{chain}; add rule ip lab out oifname eth0 masquerade'")

    def _bridge_of(self, host: str) -> str:
        return NAT if host in self.behind_nat else SWITCH

    def seen_as(self, host: str) -> str:
        """The address that a host's packets bear on the switch."""
        return NAT_ADDRESS if host in self.behind_nat else address(host)

    def plug(self, host: str) -> None:
        self.net(self._bridge_of(host), f"ip link set {host} master br0")

    def unplug(self, host: str) -> None:
        """Lose all that a host sends and is sent. Its link stays up, so it is not told."""
        self.net(self._bridge_of(host), f"ip link set {host} nomaster")

    def slow(self, host: str, rate: str = "2mbit") -> None:
        """Limit what a host sends, so that a transfer lasts long enough to be interrupted."""
        self.net(host, f"tc qdisc add dev eth0 root tbf rate {rate} burst 16k limit 1m")
        self.net(host, "sysctl -qw net.ipv4.tcp_wmem='4096 16384 65536'")

    def firewall(self, host: str, rule: str) -> None:
        """Apply an nftables rule to the packets that reach a host from the bridge."""
        chain = "add table inet lab; add chain inet lab input { type filter hook input priority 0; }"
        self.net(host, f"nft '{chain}; add rule inet lab input iifname eth0 {rule}'")

    @contextmanager
    def capture(self, path: Path, host: str = SWITCH, options: str = "-i br0") -> Iterator[None]:
        """Run tcpdump for the length of the block. By default it sees all that passes between hosts."""
        argv = [*self.in_network(host), "tcpdump", "-n", "-Z", "root", "-B", "65536", "-w", str(path), *options.split()]
        with subprocess.Popen(argv, stderr=subprocess.PIPE, text=True) as tcpdump:
            assert tcpdump.stderr
            try:
                if not any("listening" in line for line in tcpdump.stderr):
                    raise LabError(f"tcpdump {options} did not start on {host}")
                yield
                time.sleep(1.2)  # the kernel hands packets over once a second
            finally:
                tcpdump.terminate()
            if not re.search(r"^0 packets dropped", totals := tcpdump.stderr.read(), re.MULTILINE):
                raise LabError(f"the capture is incomplete: {totals}")
