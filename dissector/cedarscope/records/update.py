"""Updates and invalidations of ads, reduced to the few values that the pool and the rules need."""

import re
from sys import intern
from typing import Final, NamedTuple

from cedarscope.capture.bounded import Bounded
from cedarscope.protocol.commands import COMMANDS, INVALIDATE, UPDATE
from cedarscope.protocol.events import Message
from cedarscope.protocol.handshake import version_in
from cedarscope.records.capacity import Capacity, is_dynamic, read_capacity
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.frozen import Frozen
from cedarscope.wire.classad import Ad
from cedarscope.wire.literals import integer_value
from cedarscope.wire.secrets import mask_text

SLOT: Final = "STARTD"
STARTD_DAEMON: Final = "STARTD_DAEMON"
MAX_NAMES: Final = 100_000  # of one connection; a name that is forgotten only costs a fuller reading

# How much of each ad a reader asks for.
FEW_VALUES: Final = 0
WITH_STATE: Final = 1
WHOLE_AD: Final = 2

_REREAD_SECONDS: Final = 600.0
_SIZED_EVERY: Final = 4  # updates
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


class Origin(NamedTuple):
    """The daemon that made an ad, as the ad itself says."""

    sinful: str
    machine: str
    started: int  # its DaemonStartTime, or 0
    version: str
    lifetime: int  # its ClassAdLifetime, or 0
    forwarded: bool  # another collector has had the ad, and passed it on


class Update(Frozen):
    def __init__(
        self,
        time: float,
        frame: int,
        connection: ConnectionRecord,
        type: str,
        size: int,
        table: str,
        name: str,
        key: str,
        sequence: int,
        origin: Origin,
        written: int,
        offline: bool,
        state: str,
        activity: str,
        hibernation: str,
        ad: Ad | None,
        capacity: Capacity | None = None,
    ) -> None:
        self.time = time
        self.frame = frame
        self.connection = connection
        self.type = type
        self.size = size
        self.table = table
        self.name = name
        self.key = key  # what is unique within the table
        self.sequence = sequence  # its UpdateSequenceNumber, or -1
        self.origin = origin
        self.written = written  # its MyCurrentTime; 0 if it has none or is merely its connection's next
        self.offline = offline  # the ad itself says so
        self.state = state  # these two come only with WITH_STATE
        self.activity = activity
        self.hibernation = hibernation  # the HibernationState of an update that announces sleep
        self.ad = ad  # only with WHOLE_AD. It may hold secrets
        self.capacity = capacity  # of a slot, in only some of its updates


class Invalidation(NamedTuple):
    time: float
    frame: int
    connection: ConnectionRecord
    type: str
    size: int
    table: str
    key: str  # empty if it does not name one ad
    sinful: str
    # Daemons invalidate by equalities joined with &&, which are given in lower case. None is any other expression.
    equalities: tuple[tuple[str, str], ...] | None


class SealedUpdate(Frozen):
    """A message that no key opens, and that is an update or an invalidation going by its connection."""

    def __init__(self, time: float, frame: int, connection: ConnectionRecord, size: int) -> None:
        self.time = time
        self.frame = frame
        self.connection = connection
        self.size = size


class _Source:
    def __init__(self, origin: Origin, host: str, reread_at: float) -> None:
        self.origin = origin
        self.host = host
        self.reread_at = reread_at
        self.capacity: Capacity | None = None  # of the latest slot that was sized


class _Name:
    """One ad that a connection updates."""

    sequence: int | None = None  # of its latest update

    def __init__(self, table: str, name: str, key: str) -> None:
        self.table = table
        self.name = name
        self.key = key
        self.host = intern(name.rpartition("@")[2])


class UpdateReader:
    """Reads the ads of one connection.

    Each attribute costs a search of the whole ad. A daemon keeps its connection for life, so what it says of itself is
    read once, and again only when an update is not simply the next of its name.
    """

    def __init__(self, detail: int) -> None:
        self._detail = detail
        self._sources: dict[str, _Source] = {}  # by the message's type
        self._names: Bounded[str, _Name] = Bounded(MAX_NAMES)

    def update(self, message: Message, ad: Ad, connection: ConnectionRecord) -> Update:
        kind = message.layout.name
        known = self._name_of(message, ad)
        table, name, host, last = known.table, known.name, known.host, known.sequence
        number = integer_value(ad.spelled("UpdateSequenceNumber") or "")
        sequence = known.sequence = -1 if number is None else number
        source = self._sources.get(kind)
        is_next = last == sequence - 1
        # A slot keeps its size for life. Over UDP each update is the first of its connection.
        is_first = last is None and table == SLOT and (not connection.is_udp or sequence % _SIZED_EVERY == 1)
        written, offline, hibernation, state, activity = 0, False, "", "", ""
        if source is None or source.host != host or message.time > source.reread_at or source.origin.forwarded:
            source = self._sources[kind] = _Source(read_origin(ad), host, message.time + _REREAD_SECONDS)
            is_next = False
        if not is_next:
            written = _integer(ad, "MyCurrentTime")
            if _integer(ad, "DaemonStartTime") != source.origin.started:
                source.origin = read_origin(ad)
        if not is_next or self._detail != FEW_VALUES:
            offline = ad.spelled("Offline") == "true"
        if self._detail != FEW_VALUES:
            state, activity = intern(_text(ad, "State")), intern(_text(ad, "Activity"))
        capacity = None
        if is_first and not is_dynamic(name):
            capacity = source.capacity = read_capacity(ad, source.capacity)
        if kind == "UPDATE_STARTD_AD_WITH_ACK":
            hibernation = _text(ad, "HibernationState")
        return Update(
            message.time,
            message.frame,
            connection,
            kind,
            message.size,
            table,
            name,
            known.key,
            sequence,
            source.origin,
            written,
            offline,
            state,
            activity,
            hibernation,
            ad if self._detail == WHOLE_AD else None,
            capacity,
        )

    def _name_of(self, message: Message, ad: Ad) -> _Name:
        # Only a slot's update has a private ad, and a slot is known by its name alone.
        spelled = ad.spelled("Name") if "private" in message.fields else None
        if spelled and (known := self._names.get(spelled)) is not None:
            return known
        table, name, key = _place(message, ad, "MyType")
        if spelled and len(spelled) > 2:
            return self._names.put(spelled, _Name(table, name, key))
        return self._names.get(table + key) or self._names.put(table + key, _Name(table, name, key))


def record_invalidation(message: Message, query: Ad, connection: ConnectionRecord) -> Invalidation:
    table, _, key = _place(message, query, "TargetType")
    sinful, equalities = _text(query, "MyAddress"), _equalities(query.expression("Requirements") or "")
    return Invalidation(
        message.time, message.frame, connection, message.type, message.size, table, key, sinful, equalities
    )


def _place(message: Message, ad: Ad, type_attribute: str) -> tuple[str, str, str]:
    """An ad's table in the collector, its name, and its key there."""
    table = _TABLES[message.layout.name]
    # Only a slot's update has a private ad, which saves most updates a look-up.
    if table == SLOT and "private" not in message.fields and ad.string(type_attribute) == "StartD":
        table = STARTD_DAEMON
    elif table == "GENERIC":
        table = mask_text(ad.string(type_attribute)).upper()
    name = ad.string("Name")
    if not name and (name := ad.string("Machine")) and table == SLOT and "@" not in name:
        name += f":{ad.integer('SlotID') or ad.integer('VirtualMachineID') or ''}".rstrip(":")
    name, extra = mask_text(name), _KEY_ATTRIBUTES.get(table)
    key = name if extra is None else name + mask_text("".join([ad.string(attribute) for attribute in extra]))
    return table, name or key, key


def read_origin(ad: Ad) -> Origin:
    return Origin(
        sinful=_text(ad, "MyAddress"),
        machine=_text(ad, "Machine"),
        started=_integer(ad, "DaemonStartTime"),
        version=version_in(_text(ad, "CondorVersion")),
        lifetime=_integer(ad, "ClassAdLifetime"),
        forwarded=ad.spelled("LastHeardFrom") is not None,
    )


def _equalities(requirements: str) -> tuple[tuple[str, str], ...] | None:
    if requirements.strip("() ").lower() == "true":
        return ()
    terms = [_EQUALITY.fullmatch(term) for term in requirements.split("&&")]
    pairs = tuple([(term[1].lower(), mask_text(term[2]).lower()) for term in terms if term])
    return pairs if len(pairs) == len(terms) else None


def _text(ad: Ad, name: str) -> str:
    return mask_text(ad.spelled_string(name))


def _integer(ad: Ad, name: str) -> int:
    return integer_value(ad.spelled(name) or "") or 0
