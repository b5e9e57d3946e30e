"""What the families of rules share."""

from collections.abc import Callable
from heapq import heappop, heappush
from typing import Final, TypeVar

from cedarscope.capture.facts import CaptureFacts
from cedarscope.findings.docket import Docket, add_consequence
from cedarscope.findings.settings import Settings
from cedarscope.findings.words import log_of, quote
from cedarscope.pool.directory import daemon_of
from cedarscope.pool.state import Pool
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.protocol.connection import Connection

# Seconds that a verdict waits for the packets that may explain it. With a tick each second, it is out within two.
SETTLE: Final = 0.3
SETTLE_CONSEQUENCE: Final = 0.5  # for one that a settled verdict may explain
MAX_TRACKED: Final = 100_000  # entries in any one of the rules' tables

# What keeps one host's messages from another, and so explains their absence.
OBSTACLES: Final = (
    *("mtu-black-hole", "connection-dropped", "connect-failed", "shared-port-target-missing", "daemon-unresponsive"),
    *("auth-failed", "permission-denied", "policy-mismatch"),
)

_K = TypeVar("_K")
_V = TypeVar("_V")


class Court:
    """What all the rules work with: the pool, the findings so far, verdicts put off, and the capture's blind spots."""

    def __init__(self, pool: Pool, capture: CaptureFacts, settings: Settings, docket: Docket) -> None:
        self.pool = pool
        self.capture = capture
        self.settings = settings
        self.docket = docket
        self.blind_spots: dict[tuple[str, str], float] = {}  # when two hosts last had traffic that could not be told
        self._agenda: list[tuple[float, int, bool, Callable[[], None]]] = []
        self._entered = 0

    def put_off(self, until: float, verdict: Callable[[], None], timeout: bool = False) -> None:
        """A `timeout` says that nothing happened until then, so it lapses if the capture ends sooner."""
        self._entered += 1
        heappush(self._agenda, (until, self._entered, timeout, verdict))

    def sit(self, time: float) -> None:
        while self._agenda and self._agenda[0][0] <= time:
            heappop(self._agenda)[3]()

    def adjourn(self, time: float) -> None:
        while self._agenda:
            until, _, timeout, verdict = heappop(self._agenda)
            if until <= time or not timeout:
                verdict()


class Rules:
    def __init__(self, court: Court) -> None:
        self.court = court
        self.pool = court.pool
        self.docket = court.docket
        self.settings = court.settings

    def note_blind_spot(self, connection: Connection, time: float) -> None:
        if not self.is_blind(connection.client, connection.server, time):
            self.track(self.court.blind_spots, pair(connection.client, connection.server), time)

    def is_blind(self, one: str, other: str, since: float) -> bool:
        """Whether something between two hosts may have gone unrecognised, so that its absence proves nothing."""
        return self.court.blind_spots.get(pair(one, other), -1.0) >= since

    def is_consequence(self, causes: tuple[str, ...], since: float, connection: Connection, text: str) -> bool:
        """Adds `text` to a finding between the same two hosts that explains it, if there is one."""
        cause = self.docket.cause(causes, since, connection.client, connection.server)
        if cause is not None:
            add_consequence(cause, text)
        return cause is not None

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


def pair(one: str, other: str) -> tuple[str, str]:
    return (one, other) if one < other else (other, one)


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
