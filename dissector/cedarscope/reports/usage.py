"""The rows of `who`, as text and JSON."""

from collections.abc import Sequence

from cedarscope.findings.words import counted, duration, some
from cedarscope.pool.logins import UNAUTHENTICATED
from cedarscope.pool.usage import Usage
from cedarscope.records.clipping import clipped
from cedarscope.reports.text import byte_size, iso_time, paint, safe, table
from cedarscope.zone import Zone

MAX_ROWS = 50
_MAX_EXPRESSION = 600  # characters
_UNKNOWN = "(unknown)"
_COST = (">requests", ">bytes", ">daemon", ">slowest")
_DAEMON_TIME = "daemon: how long the daemon took to begin its replies, in all."
_NOT_SHOWN = {
    "user": "its session began before the capture, or its name is hidden",
    "version": "the capture has no handshake or readable ad of that daemon",
    "method": "its session began before the capture, or it needs keys to be linked to its start",
    "constraint": "the query is encrypted, or was never sent",
}


def usage_json(row: Usage) -> dict[str, object]:
    key = {name: iso_time(value) if isinstance(value, int) else value for name, value in row.key.items()}
    rest = row._asdict() | {"first": iso_time(row.first), "last": iso_time(row.last)}
    return key | {name: value for name, value in rest.items() if name != "key"}


def usage_lines(rows: Sequence[Usage], by: str, zone: Zone, end: float) -> list[str]:
    """`end` is that of the capture, from which the tokens' lifetimes are counted."""
    shown = rows[:MAX_ROWS]
    if by == "constraint":
        lines = [line for row in shown for line in _query_lines(row)]
    elif by == "token":
        lines = [line for row in shown for line in _token_lines(row, zone, end)]
    else:
        cells = [_cells(row, by) for row in shown]
        lines = [*table(list(cells[0]), [list(each.values()) for each in cells]), ""]
    notes = [f"... and {counted(len(rows) - len(shown), 'more row')}; --json lists all."] * (len(rows) > len(shown))
    notes += [_DAEMON_TIME] * (by not in ("version", "auth", "token"))
    notes += [
        f"{_UNKNOWN} {name}: {reason}."
        for name, reason in _NOT_SHOWN.items()
        if any(row.key.get(name, "") is None for row in shown)
    ]
    if any(UNAUTHENTICATED in row.users for row in shown) and by == "user":
        notes.append(f"{UNAUTHENTICATED}: the client gave no name; try --by host or --by constraint.")
    return [*lines, *(paint(note, "dim") for note in notes)] if notes else lines[:-1]


def _cells(row: Usage, by: str) -> dict[str, str]:
    """By their headings."""
    key = {name: value or _UNKNOWN for name, value in row.key.items()}
    hosts = _some(row.hosts, 2)
    if by == "version":
        return key | {
            ">hosts": f"{len(row.hosts):,}",
            "daemons": _some(sorted(row.daemons), 8),
            "on": _some(row.hosts, 4),
        }
    if by == "auth":
        key["weakness"] = row.key["weakness"] or "-"
        return key | {">requests": f"{row.requests:,}", "from": hosts, "to": _some(row.servers, 2)}
    times = [duration(seconds) if seconds else "-" for seconds in (row.daemon_seconds, row.slowest_seconds)]
    cost = dict(zip(_COST, (f"{row.requests:,}", byte_size(row.bytes), *times), strict=True))
    mostly = {"mostly": row.commands[0]}
    others = {
        "host": mostly | {"users": _some(row.users, 2)},
        "user": mostly | {"from": hosts},
        "command": {"from": hosts},
    }
    return key | cost | others[by]


def _some(names: Sequence[str], most: int) -> str:
    return some(names, most) or "-"


def _query_lines(row: Usage) -> list[str]:
    constraint, projection = row.key["constraint"], row.key["projection"]
    cost = f"{counted(row.requests, 'request')}, {byte_size(row.bytes)}"
    if row.daemon_seconds:
        cost += f", daemon {duration(row.daemon_seconds)}, slowest {duration(row.slowest_seconds)}"
    cost += f", {row.unanswered:,} unanswered" if row.unanswered else ""
    return _entry(
        f"{row.key['command']} to the {row.key['to'] or 'daemon'} on {some(row.servers, 2)}: {cost}",
        constraint=_UNKNOWN if constraint is None else clipped(constraint, _MAX_EXPRESSION),
        projection="" if projection is None else clipped(projection, _MAX_EXPRESSION) or "none, so whole ads",
        users=some(row.users),
        hosts=some(row.hosts),
    )


def _token_lines(row: Usage, zone: Zone, end: float) -> list[str]:
    key, expires = row.key, row.key["expires"]
    if expires is None:
        life = "never expires"
    elif expires > end:
        life = f"expires {zone.dated(expires)}, {duration(expires - end)} after the capture's end"
    else:
        life = f"expired {zone.dated(expires)}"
    issued = "" if key["issued"] is None else f"{zone.dated(key['issued'])} "
    return _entry(
        f"{key['subject'] or _UNKNOWN}: {life}",
        issued=f"{issued}by {key['issuer'] or _UNKNOWN} with the key {key['key_id']}",
        id=key["token_id"],
        scope=key["scope"] or "not limited",
        used=f"for {counted(row.requests, 'request')}" + (f", {row.refused:,} refused" if row.refused else ""),
        hosts=some(row.hosts),
    )


def _entry(title: str, **facts: str) -> list[str]:
    return [paint(safe(title), "bold"), *(f"  {name:<11} {safe(text)}" for name, text in facts.items() if text), ""]
