"""The ad table, and one ad's history, as text and JSON."""

from collections.abc import Iterable, Sequence

from cedarscope.findings.words import duration
from cedarscope.pool.ads import EXPIRED, FORGOTTEN, UNLISTED, AdChange, AdState, Entry
from cedarscope.pool.directory import Directory
from cedarscope.pool.whole_ads import OFFLINE_ITEMS
from cedarscope.protocol.commands import CLIENT
from cedarscope.records.clipping import clipped
from cedarscope.records.listing import MY_TYPES
from cedarscope.records.update import Update
from cedarscope.reports.text import iso_time, paint, safe, table
from cedarscope.wire.classad import Ad
from cedarscope.wire.literals import string_value, value_of
from cedarscope.zone import Zone

# These differ in every update, and would bury the changes that matter.
_ROUTINE = ("MyCurrentTime", "UpdateSequenceNumber", "ClockMin", "ClockDay", "LastHeardFrom")
_ROUTINE_PREFIXES = ("MonitorSelf", "Recent", "DaemonCore", "DC", "Stats", "TotalTime")
_MAX_VALUE = 60
_REMOVALS = {
    EXPIRED: "outlived its lifetime with no update",
    UNLISTED: "was missing from the collector's reply to a query",
    FORGOTTEN: "was lost when the collector restarted",
}


def table_lines(entries: Sequence[Entry], time: float) -> list[str]:
    header = ("Type", "Name", "State", ">Seq", ">Updates", ">Lost", ">Age", "From")
    return table(header, [_row(entry, time) for entry in entries])


def _row(entry: Entry, time: float) -> list[str]:
    update = entry.update
    state = "Offline" if entry.offline or update.offline else "/".join(filter(None, (update.state, update.activity)))
    sequence = "" if update.sequence < 0 else str(update.sequence)
    counts = [f"{entry.counters.total:,}", f"{entry.counters.lost:,}"]
    age, sender = duration(time - update.time), entry.sender.address
    if not entry.is_heard:
        counts, age, sender = ["", ""], age if entry.listed_heard else "", "(query reply)"
    return [_type_of(entry), entry.name, "Absent" if entry.absent else state, sequence, *counts, age, sender]


def _type_of(entry: Entry) -> str:
    return "" if entry.ad is None else str(entry.ad.get("MyType") or MY_TYPES.get(entry.table, ""))


def differences_of(change: AdChange, show_secrets: bool = False) -> list[tuple[str, str | None, str | None]]:
    """Each attribute that a change made differ, with its expression before and after."""
    before, after = _expressions(change.before, show_secrets), _expressions(change.after, show_secrets)
    names = sorted(before | after, key=str.lower)
    return [(name, before.get(name), after.get(name)) for name in names if before.get(name) != after.get(name)]


def _expressions(state: AdState | None, show_secrets: bool) -> dict[str, str]:
    if state is None or state.ad is None:
        return {}
    return dict(state.ad.items(show_secrets)) | dict(OFFLINE_ITEMS if state.offline else ())


def long_lines(ad: Ad, show_secrets: bool) -> list[str]:
    items = sorted(ad.items(show_secrets), key=lambda item: item[0].lower())
    return [*(safe(f"{name} = {expression}") for name, expression in items), ""]


def values_line(ad: Ad, names: Iterable[str], show_secrets: bool) -> str:
    """As `condor_status -af`, except that an expression is printed, not evaluated."""
    expressions = {name.lower(): expression for name, expression in ad.items(show_secrets)}
    found = [expressions.get(name.lower(), "undefined") for name in names]
    return safe(" ".join(text if (value := string_value(text)) is None else value for text in found))


def change_json(change: AdChange, show_secrets: bool) -> dict[str, object]:
    cause = change.cause
    differences = differences_of(change, show_secrets) if change.after is not None else []
    return {
        "time": iso_time(change.time),
        "frame": cause and cause.frame,
        "type": cause and cause.type,
        "src": cause and cause.connection.client,
        "name": change.entry.name,
        "change": change.kind,
        "offline": change.is_offline(),
        "attributes": {
            name: {"before": before and value_of(before), "after": after and value_of(after)}
            for name, before, after in differences
        },
    }


def change_lines(change: AdChange, directory: Directory, zone: Zone, show_secrets: bool, everything: bool) -> list[str]:
    cause, after, kind = change.cause, change.after, _type_of(change.entry)
    if cause is None:
        return [safe(f"{zone.stamp(change.time)}  {change.kind}: the {kind} ad {_REMOVALS[change.kind]}")]
    origin = f"from {directory.party(cause.connection, CLIENT).host()}, frame {cause.frame}"
    origin += f", seq {cause.sequence}" if isinstance(cause, Update) and cause.sequence >= 0 else ""
    lines = [f"{zone.stamp(change.time)}  {paint(cause.type, 'bold')} {safe(origin)}"]
    if after is None:
        what = f"the {'offline ' if change.was_offline() else ''}{safe(kind)} ad"
        return [*lines, paint(f"    removes {what}, or makes it Absent under EXPIRE_INVALIDATED_ADS", "red")]
    differences = differences_of(change, show_secrets)
    if change.before is None:
        count = len(after.ad.items()) if after.ad is not None else 0
        return [*lines, safe(f"    adds the {kind} ad{', Offline,' * after.offline} with {count} attributes")]
    if after.offline != change.was_offline():
        note = "the collector marks it Offline" if after.offline else "replaces the offline ad: Offline is lost"
        lines.append(paint(f"    {note}", "yellow"))
    shown = [difference for difference in differences if everything or not _is_routine(difference[0])]
    lines += [safe(f"    {name}: {_clip(old, everything)} -> {_clip(new, everything)}") for name, old, new in shown]
    if len(shown) < len(differences):
        lines.append(paint(f"    clocks and statistics changed: {len(differences) - len(shown)}", "dim"))
    return lines


def _is_routine(name: str) -> bool:
    return name in _ROUTINE or name.startswith(_ROUTINE_PREFIXES)


def _clip(expression: str | None, whole: bool) -> str:
    if expression is None:
        return "(not set)"
    return expression if whole else clipped(expression, _MAX_VALUE)
