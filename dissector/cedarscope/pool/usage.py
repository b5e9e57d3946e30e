"""Who talks to the daemons and what that costs, grouped by one key."""

from collections.abc import Callable
from typing import Any, Final, NamedTuple

from cedarscope.capture.bounded import Bounded
from cedarscope.errors import CedarscopeError
from cedarscope.pool.costs import Charge, Cost, Costs
from cedarscope.pool.party import Party
from cedarscope.pool.pool import Pool, PoolObserver
from cedarscope.pool.token_claims import claims_of
from cedarscope.pool.traffic import NONE, cipher_of
from cedarscope.pool.versions import Versions
from cedarscope.protocol.commands import CLIENT, COMMANDS, QUERY, SERVER
from cedarscope.records.connection import ConnectionRecord

KEYS: Final = ("host", "user", "version", "auth", "token", "command", "constraint")
MAX_CELLS: Final = 500_000
ENCRYPTED: Final = "encrypted"  # by a cipher that the capture does not name

Key = tuple[tuple[str, Any], ...]


class Usage(NamedTuple):
    """One row of `who`. Each list starts with the one that made the most requests."""

    key: dict[str, Any]  # what the row is about; a value is None where the capture does not show it
    hosts: list[str]  # names, or addresses where no name is known
    daemons: list[str]  # of those hosts
    users: list[str]
    commands: list[str]
    servers: list[str]  # the hosts that were asked
    requests: int
    bytes: int  # both ways
    daemon_seconds: float  # until the replies began, or until a query was given up
    slowest_seconds: float
    unanswered: int
    refused: int
    first: float
    last: float


class _Cell(NamedTuple):
    """The finest division of the costs. Hosts' names and versions may be learned late, so rows are made at the end."""

    key: Key
    client: Party
    server: Party
    user: str
    command: str


class _Row:
    def __init__(self, cost: Cost) -> None:
        self.cost = Cost(cost.first, cost.last)
        self.names: list[dict[str, int]] = [{}, {}, {}, {}, {}]  # the requests of each, in the order of Usage's lists

    def add(self, cost: Cost, *names: str) -> None:
        self.cost.add(cost)
        for counts, name in zip(self.names, names, strict=False):
            if name:
                counts[name] = counts.get(name, 0) + cost.requests

    def usage(self, key: Key) -> Usage:
        hosts, daemons, users, commands, servers = [_most_first(counts) for counts in self.names]
        cost = self.cost
        return Usage(
            key=dict(key),
            hosts=hosts,
            daemons=daemons,
            users=users,
            commands=commands,
            servers=servers,
            requests=cost.requests,
            bytes=cost.bytes,
            daemon_seconds=round(cost.seconds, 6),
            slowest_seconds=round(cost.slowest, 6),
            unanswered=cost.unanswered,
            refused=cost.refused,
            first=cost.first,
            last=cost.last,
        )


class UsageCounter(PoolObserver):
    """Raises `CedarscopeError` for a key that is not one of KEYS."""

    def __init__(self, by: str, has_time: Callable[[float, float], bool] = lambda first, last: True) -> None:
        if by not in KEYS:
            raise CedarscopeError(f"cannot group by {by!r}; choose from {', '.join(KEYS)}")
        self._by = by
        self._has_time = has_time
        self._versions: Versions | None = None

    def attach(self, pool: Pool) -> None:
        self._pool = pool
        self._cells: Bounded[_Cell, Cost] = pool.bus.table("usage", "kinds of request", MAX_CELLS)
        Costs(pool, self._has_time, self._charge)
        if self._by == "version":
            self._versions = Versions(pool.bus, pool.directory)

    def rows(self, has_party: Callable[[Party], bool] = lambda party: True) -> list[Usage]:
        """The heaviest first, except for the oldest version and the token that expires soonest."""
        rows: dict[Key, _Row] = {}
        versions = self._version_rows(rows, has_party)
        for cell, cost in self._cells.items.items():
            if not has_party(cell.client) and (self._by == "version" or not has_party(cell.server)):
                continue
            host, key = self._name(cell.client), cell.key
            if self._by == "host":
                key = (("host", host), *key)
            elif self._by == "version" and key[0][1] is None:
                key = (("version", _version_of(versions, host, cell.client.daemon)),)
            row = rows.get(key) or rows.setdefault(key, _Row(cost))
            row.add(cost, host, cell.client.daemon, cell.user, cell.command, self._name(cell.server))
        return _ranked([row.usage(key) for key, row in rows.items()], self._by)

    def _version_rows(self, rows: dict[Key, _Row], has_party: Callable[[Party], bool]) -> dict[str, dict[str, str]]:
        """Adds each daemon, though it may have asked for nothing. Returns the latest versions, by host and daemon."""
        latest: dict[str, dict[str, str]] = {}
        seen = [] if self._versions is None else list(self._versions.seen.items.items())
        for (party, version), (first, last) in sorted(seen, key=lambda item: item[1][1]):
            latest.setdefault(self._name(party), {})[party.daemon] = version
            if has_party(party) and self._has_time(first, last):
                key, nothing = (("version", version),), Cost(first, last)
                (rows.get(key) or rows.setdefault(key, _Row(nothing))).add(nothing, self._name(party), party.daemon)
        return latest

    def _name(self, party: Party) -> str:
        return party.machine or self._pool.directory.name(party.address)

    def _charge(self, charge: Charge) -> None:
        connection, directory = charge.connection, self._pool.directory
        client, server = directory.party(connection, CLIENT), directory.party(connection, SERVER)
        user = self._pool.logins.of(connection).user
        if (key := self._key(charge, server.daemon)) is not None:
            cell = _Cell(key, client, server, user, charge.command)
            (self._cells.get(cell) or self._cells.put(cell, Cost(charge.cost.first, charge.cost.last))).add(charge.cost)

    def _key(self, charge: Charge, server: str) -> Key | None:
        """None if the charge has no place under this key."""
        connection, by, to = charge.connection, self._by, ("to", server or None)
        login = self._pool.logins.of(connection)
        if by == "host":
            return (to,)
        if by == "user":
            return (("user", login.user or _session_user(login.method)), to)
        if by == "command":
            return (("command", charge.command), to)
        if by == "version":
            return (("version", connection.client_version or None),)
        if by == "auth":
            cipher = _cipher(connection)
            return (
                ("method", login.method or None),
                ("cipher", cipher or None),
                ("weakness", _weakness(login.method, cipher)),
            )
        if by == "token":
            offered = [attempt for attempt in connection.attempts if attempt.token]
            charge.cost.refused |= any(attempt.failed_by >= 0 and not attempt.succeeded for attempt in offered)
            token = login.token or (offered[-1].token if offered else "")
            return tuple(claims_of(token)._asdict().items()) if token else None
        query, command = charge.query, COMMANDS.get(connection.command)
        if query is None and (command is None or command.topic != QUERY):
            return None
        constraint = None if query is None else query.constraint
        projection = None if query is None else query.projection
        return (("constraint", constraint), ("projection", projection), ("command", charge.command), to)


def _session_user(method: str) -> str | None:
    """These sessions are made from a shared secret, and no handshake names their user."""
    return {"FAMILY": "(a daemon's own family)", "MATCH": "(a claim's holder)"}.get(method)


def _cipher(connection: ConnectionRecord) -> str:
    if cipher := cipher_of(connection):
        return cipher
    if connection.handshake:
        return ""
    # The capture lacks the handshake, so only the bytes themselves can tell.
    if connection.encrypted or connection.sealed:
        return connection.cipher or ENCRYPTED
    return NONE if connection.client_messages and connection.command >= 0 else ""


def _weakness(method: str, cipher: str) -> str | None:
    of_method = {NONE: "no identity", "ANONYMOUS": "no identity", "CLAIMTOBE": "any name is believed"}.get(method)
    of_cipher = {NONE: "readable on the wire", "3DES": "old cipher", "BLOWFISH": "old cipher"}.get(cipher)
    return ", ".join([text for text in (of_method, of_cipher) if text]) or None


def _version_of(versions: dict[str, dict[str, str]], host: str, daemon: str) -> str | None:
    """A daemon that never said is taken to run what all the others of its host do."""
    known = versions.get(host, {})
    shared = set(known.values())
    return known.get(daemon) or (shared.pop() if len(shared) == 1 else None)


def _most_first(counts: dict[str, int]) -> list[str]:
    return sorted(counts, key=lambda name: (-counts[name], name))


def _ranked(rows: list[Usage], by: str) -> list[Usage]:
    requests, size = max(sum([row.requests for row in rows]), 1), max(sum([row.bytes for row in rows]), 1)
    # Under a second in all, the daemons' time is noise and must not decide the order.
    seconds = max(sum([row.daemon_seconds for row in rows], 0.0), 1.0)
    rows.sort(key=lambda row: -(row.requests / requests + row.bytes / size + row.daemon_seconds / seconds))
    if by == "version":
        rows.sort(key=lambda row: _numbers(row.key["version"] or ""))
    elif by == "token":
        rows.sort(key=lambda row: float("inf") if row.key["expires"] is None else float(row.key["expires"]))
    elif by == "auth":
        rows.sort(key=lambda row: row.key["weakness"] is None)
    return rows


def _numbers(version: str) -> list[float]:
    return [float(part) if part.isdecimal() else float("inf") for part in version.split(".")]
