"""A daemon's own address, which HTCondor calls a sinful string: `<192.0.2.1:9618?alias=cm.example&sock=collector>`."""

import re
from typing import Final

from cedarscope.records.frozen import Frozen

_ENDPOINT: Final = re.compile(r"<\[?([^\]?>]{0,253}?)\]?:(\d{1,5})[?>]")
_ALIAS: Final = re.compile(r"[?&;]alias=([\w.-]{1,253})", re.ASCII)
_SOCK: Final = re.compile(r"[?&;]sock=([\w.-]{1,253})", re.ASCII)
_ADDRESSES: Final = re.compile(r"[?&;]addrs=([^&;>]{1,2000})")
_DAEMONS: Final = ("collector", "negotiator", "master", "schedd", "startd", "shadow", "starter", "credd", "dagman")


class Sinful(Frozen):
    def __init__(
        self, host: str, port: int, alias: str, sock: str, daemon: str, addresses: tuple[str, ...], has_ccb: bool
    ) -> None:
        self.host = host  # empty if the text is no address
        self.port = port
        self.alias = alias
        self.sock = sock  # its name behind the shared port
        self.daemon = daemon  # as that name gives it away
        self.addresses = addresses  # every IP address that it offers
        self.has_ccb = has_ccb


def parse_sinful(text: str) -> Sinful:
    """Also takes a claim id, which starts with its startd's address."""
    text = text.partition(">")[0] + ">"
    endpoint, alias, sock, listed = (
        _ENDPOINT.match(text),
        _ALIAS.search(text),
        _SOCK.search(text),
        _ADDRESSES.search(text),
    )
    if endpoint is None:
        return Sinful("", 0, "", "", "", (), False)
    # The list is such as 192.0.2.1-9618+[2001-db8--1]-9618.
    others = [item.rpartition("-")[0].strip("[]").replace("-", ":") for item in listed[1].split("+")] if listed else []
    return Sinful(
        host=endpoint[1],
        port=int(endpoint[2]),
        alias=alias[1] if alias else "",
        sock=sock[1] if sock else "",
        daemon=daemon_of_sock(sock[1] if sock else ""),
        addresses=tuple(dict.fromkeys([endpoint[1], *others])),
        has_ccb="CCBID=" in text,
    )


def daemon_of_sock(sock: str) -> str:
    if not sock:
        return ""
    prefix = sock.partition("_")[0].rstrip("0123456789")  # child collectors are numbered
    if prefix == "slot":  # a starter's socket is named for its slot
        return "starter"
    return prefix if prefix in _DAEMONS else ""
