"""The collector's table of ads, replayed from updates and invalidations by the collector's own rules."""

import re
from typing import Final

from mypy_extensions import mypyc_attr

from cedarscope.protocol.commands import COMMANDS, INVALIDATE, MERGE_STARTD_AD, UPDATE, UPDATE_WITH_ACK
from cedarscope.protocol.events import Message
from cedarscope.wire.classad import SECRET_MARKER, Ad, ad_from_items, ad_from_lines
from cedarscope.wire.literals import integer_value, string_value

LIFETIME: Final = 900  # seconds: the default CLASSAD_LIFETIME
MAX_ADS: Final = 1_000_000

# What a change did.
UPDATED: Final = "updated"
MERGED: Final = "merged"
INVALIDATED: Final = "invalidated"
EXPIRED: Final = "expired"

SLOT: Final = "STARTD"
STARTD_DAEMON: Final = "STARTD_DAEMON"
# Attributes that join the name in a table's key.
_KEY_ATTRIBUTES: Final = {
    "SCHEDD": ("ScheddName",),
    "SUBMITTOR": ("ScheddName",),
    "GRID": ("HashName", "Owner", "ScheddName", "GridmanagerSelectionValue"),
    "ACCOUNTING": ("NegotiatorName",),
}
_COMMAND_WORDS: Final = ("UPDATE", "INVALIDATE", "MERGE", "AD", "ADS", "WITH", "ACK", "OWN")
_TABLES: Final = {
    command.name: "_".join([word for word in command.name.split("_") if word not in _COMMAND_WORDS])
    for command in COMMANDS.values()
    if command.topic in (UPDATE, INVALIDATE)
}
_EQUALITY: Final = re.compile(r'[\s(]*(?:TARGET\.)?(\w+) *(?:==|=\?=) *"([^"]*)"[\s)]*', re.IGNORECASE)
# What the collector makes of a hibernating slot's ad.
_OFFLINE: Final = (("Offline", "true"), ("State", '"Unclaimed"'), ("Activity", '"Idle"'))

_Key = tuple[str, int, str, str]  # the collector's address and port, the table, and what is unique within it


class Counters:
    """The collector keeps these for each sender of a name, and they outlive the ad."""

    total: int = 0
    sequenced: int = 0
    lost: int = 0


class Entry:
    """One name in one collector's table."""

    present: bool = False
    offline: bool = False  # made so by the collector, on an update with an ack
    sequence: int = -1  # its UpdateSequenceNumber, if it has one
    heard: float = 0.0

    def __init__(self, collector: str, table: str, name: str, ad: Ad, source: str) -> None:
        self.collector = collector
        self.table = table
        self.name = name
        self.ad = ad  # as last sent
        self.source = source  # the address that sent it
        self.counters = Counters()
        self.other_counters: dict[str, Counters] | None = None

    def is_stale(self, time: float) -> bool:
        if self.offline or self.ad.spelled("Offline") == "true":
            return False
        return time - self.heard > (integer_value(self.ad.spelled("ClassAdLifetime") or "") or LIFETIME)

    def stored(self) -> Ad:
        """The ad as the collector would return it."""
        counters = self.counters
        added = {"UpdatesTotal": counters.total, "UpdatesSequenced": counters.sequenced, "UpdatesLost": counters.lost}
        if self.ad.spelled("LastHeardFrom") is None:
            added["LastHeardFrom"] = int(self.heard)
        items = [(name, str(value)) for name, value in added.items()]
        if self.offline:
            items += _OFFLINE
        return _overlay(self.ad, ad_from_items(items))


@mypyc_attr(serializable=True)
class AdChange:
    """What one message, or the passing of time, did to an entry. `ad` is None if it was removed."""

    # The entry before. The ad is None if it was not in the table.
    previous: Ad | None = None
    previous_source: str = ""
    previous_sequence: int = -1
    previous_heard: float = 0.0
    was_offline: bool = False

    def __init__(self, kind: str, entry: Entry, message: Message | None, time: float) -> None:
        self.kind = kind
        self.entry = entry
        self.message = message
        self.time = time
        self.ad: Ad | None = None
        self.offline = False
        if entry.present:
            self.previous, self.previous_source, self.was_offline = entry.ad, entry.source, entry.offline
            self.previous_sequence, self.previous_heard = entry.sequence, entry.heard

    def same_run(self) -> bool:
        """Whether both ads came from one run of a daemon."""
        if self.previous is None or self.ad is None:
            return False
        started = self.ad.spelled("DaemonStartTime")
        return started is not None and started == self.previous.spelled("DaemonStartTime")

    def differences(self, show_secrets: bool = False) -> list[tuple[str, str | None, str | None]]:
        """Each attribute that differs between the two ads, with its expression before and after."""
        before = _expressions(self.previous, self.was_offline, show_secrets)
        after = _expressions(self.ad, self.offline, show_secrets)
        names = sorted(before.keys() | after.keys(), key=str.lower)
        return [(name, before.get(name), after.get(name)) for name in names if before.get(name) != after.get(name)]


class AdTable:
    def __init__(self) -> None:
        self._entries: dict[_Key, Entry] = {}
        self.overflowed = False

    def entries(self, time: float) -> list[Entry]:
        """What the collectors hold at `time`. A name that several hold is listed once, as last heard."""
        live = [item for item in self._entries.items() if item[1].present and not item[1].is_stale(time)]
        latest = {key[2:]: entry for key, entry in sorted(live, key=lambda item: item[1].heard)}
        return sorted(latest.values(), key=lambda entry: (entry.table, _natural(entry.name)))

    def present(self) -> list[Entry]:
        """A far cheaper `entries`: in no order, once for each collector, and with stale ads until `expire` runs."""
        return [entry for entry in self._entries.values() if entry.present]

    def update(self, message: Message, ad: Ad) -> AdChange | None:
        key, name = _key(message, ad, "MyType")
        collector, _, table, unique = key
        entry = self._entries.get(key)
        merging = message.type == COMMANDS[MERGE_STARTD_AD].name
        if not unique or (merging and (entry is None or not entry.present)):
            return None
        if entry is None:
            if len(self._entries) >= MAX_ADS:
                self.overflowed = True
                return None
            entry = self._entries[key] = Entry(collector, table, name, ad, message.src)
        change = AdChange(MERGED if merging else UPDATED, entry, message, message.time)
        if merging:
            change.ad = entry.ad = _without_repeats(_overlay(entry.ad, ad))
        else:
            change.ad = entry.ad = ad
            _count(entry, change, message.src)
            entry.present, entry.heard = True, message.time
            entry.offline = message.type == COMMANDS[UPDATE_WITH_ACK].name and ad.spelled("Offline") is None
        change.offline = entry.offline
        return change

    def invalidate(self, message: Message, query: Ad) -> list[AdChange]:
        key, _ = _key(message, query, "TargetType")
        if key[3]:  # it names one ad
            hit = [self._entries[key]] if key in self._entries else []
        else:
            requirements = query.expression("Requirements") or ""
            hit = [entry for at, entry in self._entries.items() if at[:3] == key[:3] and _meets(entry.ad, requirements)]
        return [_remove(INVALIDATED, entry, message, message.time) for entry in hit if entry.present]

    def expire(self, time: float) -> list[AdChange]:
        old = [item for item in self._entries.items() if time - item[1].heard > LIFETIME]
        changes = [_remove(EXPIRED, entry, None, time) for _, entry in old if entry.present and entry.is_stale(time)]
        for key, entry in old:
            if not entry.present:
                del self._entries[key]
        return changes


def _expressions(ad: Ad | None, offline: bool, show_secrets: bool) -> dict[str, str]:
    if ad is None:
        return {}
    expressions = dict(ad.items(show_secrets))
    if offline:
        expressions.update(_OFFLINE)
    return expressions


def _key(message: Message, ad: Ad, type_attribute: str) -> tuple[_Key, str]:
    """An ad's place among the collectors' tables, and its name."""
    table = _TABLES[message.layout.name]
    # Only a slot's update has a private ad, which saves most updates a look-up.
    if table == SLOT and "private" not in message.fields and ad.string(type_attribute) == "StartD":
        table = STARTD_DAEMON
    elif table == "GENERIC":
        table = ad.string(type_attribute).upper()
    name = string_value(ad.spelled("Name") or "") or ad.string("Name") or ad.string("Machine")
    if table == SLOT and name and "@" not in name and not ad.string("Name"):
        name += f":{ad.integer('SlotID') or ad.integer('VirtualMachineID') or ''}".rstrip(":")
    extra = _KEY_ATTRIBUTES.get(table)
    unique = name if extra is None else name + "".join([ad.string(attribute) for attribute in extra])
    return (message.dst, message.connection.port(1 - message.side), table, unique), name or unique


def _count(entry: Entry, change: AdChange, source: str) -> None:
    if source != entry.source:
        others = entry.other_counters = entry.other_counters or {}
        others[entry.source] = entry.counters
        entry.counters, entry.source = others.pop(source, Counters()), source
    sequence = integer_value(entry.ad.spelled("UpdateSequenceNumber") or "")
    entry.sequence = -1 if sequence is None else sequence
    counters, expected = entry.counters, change.previous_sequence + 1
    counters.total += 1
    if entry.sequence >= 0 and expected:
        counters.sequenced += 1
        if entry.sequence != expected and change.same_run():
            counters.lost += max(entry.sequence - expected, 1)  # an old or repeated number counts as one


def _remove(kind: str, entry: Entry, message: Message | None, time: float) -> AdChange:
    change = AdChange(kind, entry, message, time)
    entry.present = entry.offline = False
    return change


def _meets(ad: Ad, requirements: str) -> bool:
    """Daemons invalidate by equalities joined with &&. No other expression is evaluated, so it removes nothing."""
    if requirements.strip("() ").lower() == "true":
        return True
    terms = [_EQUALITY.fullmatch(term) for term in requirements.split("&&")]
    return all(term and ad.string(term[1]).lower() == term[2].lower() for term in terms)


def _overlay(ad: Ad, top: Ad) -> Ad:
    return _with_lines(ad, ad.lines() + top.lines())


def _with_lines(ad: Ad, lines: list[bytes]) -> Ad:
    changed = ad_from_lines(lines)
    changed.my_type, changed.target_type = ad.my_type, ad.target_type
    return changed


def _without_repeats(ad: Ad) -> Ad:
    """Drops the lines that later ones override, so that merge after merge does not grow an ad."""
    latest: dict[bytes, list[bytes]] = {}
    marker: list[bytes] = []
    for line in ad.lines():
        if line != SECRET_MARKER:
            latest[line.partition(b"=")[0].strip().lower()] = [*marker, line]
        marker = [line] if line == SECRET_MARKER else []
    return _with_lines(ad, [line for lines in latest.values() for line in lines])


def _natural(name: str) -> list[str]:
    """Sorts by host, and slot2 before slot10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(9), part) for part in reversed(name.split("@"))]
