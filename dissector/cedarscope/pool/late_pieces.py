"""The pieces that a run from before the capture shows: sealed calls, bursts of activity, and silent closes."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.pool.bus import MAX_TRACKED
from cedarscope.pool.run import Run
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.excerpt import Excerpt
from cedarscope.streams.flow import NOBODY

TOGETHER: Final = 1.0  # seconds
_AFTER_A_CLOSE: Final = 2.0  # seconds within which a daemon acts on a lost connection
_KEPT: Final = 10.0  # seconds for which a piece waits for the others
_MAX_RECENT: Final = 256  # for one pair of hosts
_SHORTEST_UPDATE: Final = 200  # bytes of a starter's report on its job
_LONGEST_UPDATE: Final = 50_000
_BARE_REPLIES: Final = (8, 24)  # with no key, the first message of a direction may seem 16 bytes longer

_Hosts = tuple[str, str]


class SealedCalls:
    """Tells a sealed control connection by its lengths: one side always asks, and the other answers with a number."""

    def __init__(self) -> None:
        # By connection: the side that spoke first, and the size of its unanswered message. NOBODY rules it out.
        self._calls: Bounded[int, tuple[int, int]] = Bounded(MAX_TRACKED)

    def starter_side(self, message: Excerpt) -> int:
        """NOBODY, until a message shows that this is a control connection."""
        connection = message.connection
        caller, size = self._calls.get(connection.id) or (message.side, 0)
        if caller == NOBODY:
            return NOBODY
        if (message.side == caller) == bool(size) or connection.client == connection.server:
            self._calls.put(connection.id, (NOBODY, 0))
            return NOBODY
        self._calls.put(connection.id, (caller, message.size if message.side == caller else 0))
        is_update = _SHORTEST_UPDATE <= size <= _LONGEST_UPDATE and message.size in _BARE_REPLIES
        return caller if is_update else NOBODY

    def forget(self, connection: ConnectionRecord) -> None:
        self._calls.pop(connection.id)


class Pieces:
    """What has lately happened between each pair of hosts."""

    def __init__(self) -> None:
        self._stirs: Bounded[_Hosts, list[tuple[float, Run]]] = Bounded(MAX_TRACKED)
        self._closes: Bounded[_Hosts, list[ConnectionRecord]] = Bounded(MAX_TRACKED)

    def stir(self, run: Run, time: float) -> None:
        """Notes that more than a routine update happened to a run."""
        hosts = _hosts(run.claim.schedd.address, run.claim.startd.address)
        earlier = (self._stirs.get(hosts) or [])[-_MAX_RECENT:]
        kept = [each for each in earlier if not each[1].is_settled and (each[1] is not run or time - each[0] < _KEPT)]
        self._stirs.put(hosts, [*kept, (time, run)])

    def stirred(self, one: str, other: str, time: float, within: float = TOGETHER) -> list[Run]:
        """The runs between two hosts to which something happened at about this time, nearest first."""
        near = [(abs(at - time), run) for at, run in self._stirs.get(_hosts(one, other)) or []]
        near = sorted([each for each in near if each[0] <= within], key=_distance)
        return [run.merged_into or run for _, run in near]

    def note_close(self, connection: ConnectionRecord) -> None:
        """A control connection may show nothing but its end, since a running job is silent for minutes."""
        if connection.closed_by() != NOBODY and not connection.end(CLIENT).sent + connection.end(SERVER).sent:
            hosts = _hosts(connection.client, connection.server)
            earlier, since = (self._closes.get(hosts) or [])[-_MAX_RECENT:], connection.closing()[0] - _KEPT
            self._closes.put(hosts, [*[each for each in earlier if each.closing()[0] > since], connection])

    def take_close(self, shadow: str, starter: str, time: float, closer: str) -> ConnectionRecord | None:
        """A silent connection that `closer` ended just before this time, with the shadow as its client."""
        closes = self._closes.get(_hosts(shadow, starter)) or []
        for at in range(len(closes) - 1, -1, -1):
            connection = closes[at]
            is_just_before = 0 <= time - connection.closing()[0] <= _AFTER_A_CLOSE
            if is_just_before and connection.address(connection.closed_by()) == closer:
                del closes[at]
                return connection if connection.client == shadow else turned_round(connection)
        return None


def turned_round(connection: ConnectionRecord) -> ConnectionRecord:
    """With its sides swapped, for a connection that CCB reversed before the capture began."""
    tcp = connection.tcp
    ends = (tcp.ends[1], tcp.ends[0])
    return connection._replace(
        tcp=tcp._replace(ends=ends, closed_by=_other(tcp.closed_by), reset_by=_other(tcp.reset_by)),
        client=connection.server,
        client_port=connection.server_port,
        server=connection.client,
        server_port=connection.client_port,
        client_messages=connection.server_messages,
        server_messages=connection.client_messages,
        flipped=not connection.flipped,
    )


def _other(side: int) -> int:
    return side if side == NOBODY else 1 - side


def _hosts(one: str, other: str) -> _Hosts:
    return (one, other) if one < other else (other, one)


def _distance(near: tuple[float, Run]) -> float:
    return near[0]
