"""Who is who: host names and daemons, as the traffic itself gives them. No name is ever looked up."""

import re
from functools import lru_cache
from typing import Final

from cedarscope.protocol.commands import CLIENT, COMMANDS, INVALIDATE, QUERY, SERVER, UPDATE, numbers_of
from cedarscope.protocol.connection import Connection

MAX_HOSTS: Final = 200_000
WELL_KNOWN_PORT: Final = 9618

_SINFUL: Final = re.compile(r"<\[?([^\]?>]*?)\]?:(\d{1,5})[?>]")
_ALIAS: Final = re.compile(r"[?&;]alias=([\w.-]{1,253})", re.ASCII)
_SOCK: Final = re.compile(r"[?&;]sock=([\w.-]+)", re.ASCII)
_DAEMONS: Final = ("collector", "negotiator", "master", "schedd", "startd", "shadow", "starter", "credd", "dagman")
# The client and the server of commands that only one pair uses. An empty client may be any.
_PAIRS: Final = {
    ("negotiator", "schedd"): "NEGOTIATE",
    ("negotiator", "startd"): "MATCH_INFO",
    ("schedd", "startd"): "REQUEST_CLAIM",
    ("shadow", "startd"): "ACTIVATE_CLAIM",
    ("shadow", "schedd"): "TRANSFER_QUEUE_REQUEST RECYCLE_SHADOW",
    ("starter", "shadow"): "FILETRANS_UPLOAD FILETRANS_DOWNLOAD",
    ("startd", "collector"): "UPDATE_STARTD_AD UPDATE_STARTD_AD_WITH_ACK INVALIDATE_STARTD_ADS",
    ("schedd", "collector"): "UPDATE_SCHEDD_AD UPDATE_SUBMITTOR_AD INVALIDATE_SCHEDD_ADS INVALIDATE_SUBMITTOR_ADS",
    ("master", "collector"): "UPDATE_MASTER_AD INVALIDATE_MASTER_ADS",
    ("negotiator", "collector"): """UPDATE_NEGOTIATOR_AD UPDATE_ACCOUNTING_AD INVALIDATE_NEGOTIATOR_ADS
        INVALIDATE_ACCOUNTING_ADS""",
    ("", "startd"): """DEACTIVATE_CLAIM DEACTIVATE_CLAIM_FORCIBLY DEACTIVATE_CLAIM_JOB_DONE DEACTIVATE_CLAIM_FINAL_XFER
        DRAIN_JOBS CANCEL_DRAIN_JOBS""",
    ("", "schedd"): """ACT_ON_JOBS SPOOL_JOB_FILES SPOOL_JOB_FILES_WITH_PERMS TRANSFER_DATA TRANSFER_DATA_WITH_PERMS
        QUERY_SCHEDD_HISTORY QUERY_JOB_ADS QUERY_JOB_ADS_WITH_AUTH QMGMT_READ_CMD QMGMT_WRITE_CMD""",
    ("", "negotiator"): "GET_PRIORITY GET_PRIORITY_ROLLUP GET_RESLIST",
    ("", "collector"): "CCB_REGISTER CCB_REQUEST",
}
_PARTIES: Final = {number: pair for pair, names in _PAIRS.items() for number in numbers_of(names)}
_COLLECTOR_COMMANDS: Final = 100  # its commands are numbered below this; other daemons take queries too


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
    is_about_ads = command is not None and command.topic in (UPDATE, INVALIDATE, QUERY)
    return "collector" if side == SERVER and is_about_ads and number < _COLLECTOR_COMMANDS else ""


@lru_cache(maxsize=4096)
def _daemon_at(sinful: str) -> str:
    match = _SOCK.search(sinful)
    prefix = match[1].partition("_")[0] if match else ""
    if prefix.startswith("slot"):  # a starter's socket is named for its slot
        return "starter"
    return prefix if prefix in _DAEMONS else ""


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
