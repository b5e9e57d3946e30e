"""Who is who: host names and daemons, as the traffic itself gives them. No name is ever looked up."""

import re
from functools import lru_cache
from typing import Final

from cedarscope.protocol.commands import CLIENT, COMMANDS, INVALIDATE, QUERY, SERVER, UPDATE
from cedarscope.protocol.connection import Connection

MAX_HOSTS: Final = 200_000
WELL_KNOWN_PORT: Final = 9618

_SINFUL: Final = re.compile(r"<\[?([^\]?>]*?)\]?:(\d{1,5})[?>]")
_ALIAS: Final = re.compile(r"[?&;]alias=([\w.-]{1,253})", re.ASCII)
_SOCK: Final = re.compile(r"[?&;]sock=([\w.-]+)", re.ASCII)
_DAEMONS: Final = ("collector", "negotiator", "master", "schedd", "startd", "shadow", "starter", "credd", "dagman")
# The client and the server of commands that only one pair uses.
_PARTIES: Final = {
    416: ("negotiator", "schedd"),
    440: ("negotiator", "startd"),
    442: ("schedd", "startd"),
    444: ("shadow", "startd"),
    507: ("shadow", "schedd"),
    510: ("shadow", "schedd"),
    61000: ("starter", "shadow"),
    61001: ("starter", "shadow"),
    **dict.fromkeys((403, 404, 413, 512, 513, 561), ("", "startd")),
    **dict.fromkeys((478, 480, 486, 488, 489, 515, 516, 519, 1111, 1112), ("", "schedd")),
    **dict.fromkeys((451, 463, 514), ("", "negotiator")),
    **dict.fromkeys((67, 68), ("", "collector")),
    **dict.fromkeys((0, 13, 60), ("startd", "collector")),
    **dict.fromkeys((1, 11, 14, 18), ("schedd", "collector")),
    **dict.fromkeys((2, 15), ("master", "collector")),
    **dict.fromkeys((49, 51, 77, 79), ("negotiator", "collector")),
}


@lru_cache(maxsize=4096)
def endpoint_of(sinful: str) -> tuple[str, int] | None:
    match = _SINFUL.match(sinful)
    return (match[1], int(match[2])) if match else None


def daemon_of(connection: Connection, side: int) -> str:
    """Such as "startd" or "tool", or nothing if the traffic does not say."""
    if side == CLIENT:
        stated = (connection.subsystem or connection.client_name.partition(" ")[0]).lower()
        named = stated if stated.isalpha() else _daemon_at(connection.client_sinful)
    else:
        named = _daemon_at(f"?sock={connection.shared_port_id}") or _daemon_at(connection.server_sinful)
    if named:
        return named
    number = connection.auth_command if connection.auth_command >= 0 else connection.command
    if number in _PARTIES:
        return _PARTIES[number][side]
    command = COMMANDS.get(number)
    to_collector = command is not None and command.topic in (UPDATE, INVALIDATE, QUERY) and number < 100
    return "collector" if side == SERVER and to_collector else ""


@lru_cache(maxsize=4096)
def _daemon_at(sinful: str) -> str:
    match = _SOCK.search(sinful)
    prefix = match[1].partition("_")[0] if match else ""
    return prefix if prefix in _DAEMONS else "starter" if prefix.startswith("slot") else ""


class Directory:
    def __init__(self) -> None:
        self.names: dict[str, str] = {}  # by address
        self._endpoints: set[tuple[str, int]] = set()

    def name(self, address: str) -> str:
        return self.names.get(address, address)

    def host(self, address: str) -> str:
        """Such as "ep1.pool.example (192.0.2.11)"."""
        name = self.names.get(address)
        return f"{name} ({address})" if name else address

    def describe(self, connection: Connection, side: int) -> str:
        """Such as "the startd on ep1.pool.example (192.0.2.11)"."""
        daemon, host = daemon_of(connection, side), self.host(connection.address(side))
        return f"{'a' if daemon == 'tool' else 'the'} {daemon} on {host}" if daemon else host

    def is_condor_port(self, address: str, port: int) -> bool:
        return port == WELL_KNOWN_PORT or (address, port) in self._endpoints

    def learn_connection(self, connection: Connection) -> None:
        if not connection.flipped:
            self._learn_endpoint((connection.server, connection.server_port))
        self.learn_sinful(connection.client_sinful, connection.client)
        self.learn_sinful(connection.server_sinful, connection.server)

    def learn_sinful(self, sinful: str, speaks_from: str = "") -> None:
        """A daemon's address. `speaks_from` is where its packets come from, if that is known."""
        endpoint = endpoint_of(sinful)
        if endpoint is None:
            return
        self._learn_endpoint(endpoint)
        address = speaks_from or endpoint[0]
        if address not in self.names and (alias := _ALIAS.search(sinful)):
            self.learn_name(address, alias[1])

    def learn_name(self, address: str, name: str) -> None:
        if name and len(self.names) < MAX_HOSTS:
            self.names.setdefault(address, name)

    def _learn_endpoint(self, endpoint: tuple[str, int]) -> None:
        if len(self._endpoints) >= MAX_HOSTS:  # without shared port, each shadow and starter has its own
            self._endpoints.clear()
        self._endpoints.add(endpoint)
