"""The ad table, and one ad's history, as text and JSON."""

from collections.abc import Iterable, Sequence

from cedarscope.findings.words import clipped
from cedarscope.pool.ads import EXPIRED, AdChange, Entry
from cedarscope.pool.directory import Directory
from cedarscope.reports.text import clock_time, duration, iso_time, paint, safe, table
from cedarscope.wire.classad import Ad
from cedarscope.wire.literals import string_value, value_of

# These differ in every update, and would bury the changes that matter.
_ROUTINE = ("MyCurrentTime", "UpdateSequenceNumber", "ClockMin", "ClockDay", "LastHeardFrom")
_ROUTINE_PREFIXES = ("MonitorSelf", "Recent", "DaemonCore", "DC", "Stats", "TotalTime")
_MAX_VALUE = 60


def table_lines(entries: Sequence[Entry], time: float) -> list[str]:
    header = ("Type", "Name", "State", ">Seq", ">Updates", ">Lost", ">Age", "From")
    return table(header, [_row(entry, time) for entry in entries])


def _row(entry: Entry, time: float) -> list[str]:
    ad = entry.ad
    offline = entry.offline or ad.spelled("Offline") == "true"
    state = "Offline" if offline else "/".join(filter(None, map(ad.spelled_string, ("State", "Activity"))))
    sequence = "" if entry.sequence < 0 else str(entry.sequence)
    counts = [f"{entry.counters.total:,}", f"{entry.counters.lost:,}"]
    return [ad.string("MyType"), entry.name, state, sequence, *counts, duration(time - entry.heard), entry.source]


def long_lines(ad: Ad, show_secrets: bool) -> list[str]:
    items = sorted(ad.items(show_secrets), key=lambda item: item[0].lower())
    return [*(safe(f"{name} = {expression}") for name, expression in items), ""]


def values_line(ad: Ad, names: Iterable[str], show_secrets: bool) -> str:
    """As `condor_status -af`, except that an expression is printed, not evaluated."""
    expressions = {name.lower(): expression for name, expression in ad.items(show_secrets)}
    found = [expressions.get(name.lower(), "undefined") for name in names]
    return safe(" ".join(text if (value := string_value(text)) is None else value for text in found))


def change_json(change: AdChange, show_secrets: bool) -> dict[str, object]:
    message = change.message
    differences = change.differences(show_secrets) if change.ad is not None else []
    return {
        "time": iso_time(change.time),
        "frame": message and message.frame,
        "type": message and message.type,
        "src": message and message.src,
        "name": change.entry.name,
        "change": change.kind,
        "offline": change.offline,
        "attributes": {
            name: {"before": before and value_of(before), "after": after and value_of(after)}
            for name, before, after in differences
        },
    }


def change_lines(change: AdChange, directory: Directory, show_secrets: bool, everything: bool) -> list[str]:
    message, ad = change.message, change.ad
    kind = (ad or change.entry.ad).string("MyType")
    if message is None:
        return [safe(f"{clock_time(change.time)}  {EXPIRED}: the {kind} ad outlived its lifetime with no update")]
    sequence = ad and ad.spelled("UpdateSequenceNumber")
    origin = f"from {directory.host(message.src)}, frame {message.frame}" + (f", seq {sequence}" if sequence else "")
    lines = [f"{clock_time(change.time)}  {paint(message.type, 'bold')} {safe(origin)}"]
    if ad is None:
        what = f"the {'offline ' if change.was_offline else ''}{safe(kind)} ad"
        return [*lines, paint(f"    removes {what}, or makes it Absent under EXPIRE_INVALIDATED_ADS", "red")]
    if change.previous is None:
        return [
            *lines,
            safe(f"    adds the {kind} ad{', Offline,' * change.offline} with {len(ad.items())} attributes"),
        ]
    if change.offline != change.was_offline:
        note = "the collector marks it Offline" if change.offline else "replaces the offline ad: Offline is lost"
        lines.append(paint(f"    {note}", "yellow"))
    differences = change.differences(show_secrets)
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
