"""What the families of rules share."""

from typing import Final, TypeVar

from cedarscope.findings.docket import Docket
from cedarscope.findings.settings import Settings
from cedarscope.findings.words import log_of, quote
from cedarscope.pool.directory import daemon_of
from cedarscope.pool.state import Pool
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.protocol.connection import Connection

# Seconds that a verdict waits for the packets that may explain it. With a tick each second, it is out within two.
SETTLE: Final = 0.5
MAX_TRACKED: Final = 100_000  # entries in any one of the rules' tables

_K = TypeVar("_K")
_V = TypeVar("_V")


class Rules:
    def __init__(self, pool: Pool, docket: Docket, settings: Settings) -> None:
        self.pool = pool
        self.docket = docket
        self.settings = settings

    def who(self, connection: Connection, side: int) -> str:
        return quote(self.pool.directory.describe(connection, side))

    def host(self, address: str) -> str:
        return quote(self.pool.directory.host(address))

    def log(self, connection: Connection, side: int) -> str:
        """Such as "the ShadowLog on ap.pool.example"."""
        return quote(f"{log_of(daemon_of(connection, side))} on {self.pool.directory.name(connection.address(side))}")

    def track(self, table: dict[_K, _V], key: _K, value: _V) -> _V:
        """Stores a value. A full table forgets its older half."""
        if len(table) >= MAX_TRACKED:
            for old in list(table)[: MAX_TRACKED // 2]:
                del table[old]
            self.docket.limit("tracked", f"a rule follows at most {MAX_TRACKED:,} things at once", self.pool.time, 0)
        table[key] = value
        return value


def is_two_way(connection: Connection) -> bool:
    return connection.end(CLIENT).packets > 0 and connection.end(SERVER).packets > 0


def is_whole(connection: Connection) -> bool:
    """Whether the capture has every byte, so that what it does not show was not sent."""
    return is_two_way(connection) and not connection.end(CLIENT).missed and not connection.end(SERVER).missed


def closing(connection: Connection) -> tuple[float, int]:
    """The time and frame of the first FIN or reset, or else of the last packet."""
    flow = connection.flow
    assert flow is not None
    return (flow.closed_at, flow.closed_frame) if flow.closed_at else (flow.last_packet, flow.last_frame)


def close_verb(connection: Connection) -> str:
    closer = connection.closed_by()
    return "reset" if connection.reset_by() == closer and not connection.end(closer).fin else "closed"


def is_reset_by_stranger(connection: Connection) -> bool:
    """A reset whose TTL is not that of its supposed sender's packets was made on the path."""
    flow, side = connection.flow, connection.reset_by()
    if flow is None or side < 0 or side != connection.closed_by() or connection.end(side).fin:
        return False
    return abs(flow.reset_ttl - connection.end(side).ttl) > 1  # parallel routes may differ by a hop
