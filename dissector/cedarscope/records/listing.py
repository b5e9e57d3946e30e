"""A collector's replies to queries, reduced to a few values of each ad.

A busy collector sends far more ads in replies than it gets in updates, so only some replies are read. The choice
depends only on the earlier replies between the same two hosts, which no split of the work among processes separates.
"""

import re
from typing import Final, NamedTuple

from cedarscope.capture.bounded import Bounded
from cedarscope.protocol.commands import COMMANDS, numbers_of
from cedarscope.protocol.connection import Connection
from cedarscope.protocol.events import Message
from cedarscope.records.capacity import Capacity, amount, is_dynamic, read_capacity, word
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.update import SLOT, STARTD_DAEMON, WHOLE_AD, Origin, read_origin
from cedarscope.wire.classad import Ad
from cedarscope.wire.secrets import mask_text

# The tables whose ads stand for a daemon or a slot, with the MyType of their ads.
MY_TYPES: Final = {
    SLOT: "Machine",
    STARTD_DAEMON: "StartD",
    "SCHEDD": "Scheduler",
    "MASTER": "DaemonMaster",
    "NEGOTIATOR": "Negotiator",
    "COLLECTOR": "Collector",
}
_TABLES: Final = {name.lower(): table for table, name in MY_TYPES.items()} | {"slot": SLOT}
_NEGOTIATORS_QUERIES: Final = numbers_of("QUERY_ANY_ADS QUERY_MULTIPLE_PVT_ADS")
_QUERIES: Final = _NEGOTIATORS_QUERIES + numbers_of(
    """QUERY_STARTD_ADS QUERY_SCHEDD_ADS QUERY_MASTER_ADS QUERY_NEGOTIATOR_ADS QUERY_COLLECTOR_ADS QUERY_MULTIPLE_ADS
    QUERY_GENERIC_ADS"""
)
QUERY_TYPES: Final = {COMMANDS[number].name + suffix for number in _QUERIES for suffix in ("", "_REPLY")}

# After a reply is read, those to the same query are passed over for a time that grows with the cost of reading it.
_PAUSE: Final = 3.0  # seconds
_PAUSE_PER_AD: Final = 0.1
_LONGEST_PAUSE: Final = 240.0
_MOST_EMPTY: Final = 10  # empty replies that are read in one pause, since their number is evidence
# Any number of hosts may run tools, so their large replies are read only in the first part of each period.
_LARGE: Final = 1000  # ads
_PERIOD: Final = 600.0  # seconds
_OPEN_PART: Final = 30.0
_MAX_QUERIES: Final = 100_000
_MAX_TYPE: Final = 40  # characters
_EMPTY_REPLY: Final = 8  # bytes: just the number that ends the list

_BY_TYPE: Final = re.compile(r'(?:TARGET\.)?MyType=="(\w+)"', re.IGNORECASE)
_BY_NAME: Final = re.compile(r'[\s(]*(?:TARGET\.)?Name *== *"([^"]*)"[\s)]*', re.IGNORECASE)
_BRACKETS: Final = re.compile(r"[\s()]+")


class Listed(NamedTuple):
    """One ad of a reply. A value that the query did not ask for is 0, empty or False."""

    table: str
    name: str
    origin: Origin
    heard: int  # its LastHeardFrom, by the collector's clock
    sequence: int
    state: str
    activity: str
    is_absent: bool
    is_offline: bool
    is_idle: bool  # the whole of it is free for a job
    capacity: Capacity | None
    ad: Ad | None  # only with WHOLE_AD. It may hold secrets


class Listing(NamedTuple):
    time: float
    frame: int
    connection: ConnectionRecord
    type: str
    asked: float  # when the query was sent
    query_size: int
    is_empty: bool  # known even with no key
    is_sealed: bool
    table: str  # if the query is of just one
    sought: str  # the name, if the query is a look-up of one daemon
    whole_tables: tuple[str, ...]  # those of which every ad was asked for, so that one not listed is not there
    is_projected: bool  # only some attributes were asked for
    ads: tuple[Listed, ...]


class ListingReader:
    def __init__(self, detail: int) -> None:
        self._keeps_ads = detail == WHOLE_AD
        self._queries: dict[Connection, Message] = {}  # those not yet answered
        # By the two hosts, the command, and the query's size, which tells most queries apart with no search.
        self._paused_until: Bounded[tuple[str, str, int, int], float] = Bounded(_MAX_QUERIES)
        self._empty: Bounded[tuple[str, str, int, int], tuple[float, int]] = Bounded(_MAX_QUERIES)

    def read(self, message: Message) -> Listing | None:
        """Takes each message whose type is among `QUERY_TYPES`."""
        connection = message.connection
        if message.from_client:
            if connection.flow is not None:
                self._queries[connection] = message
            return None
        query = self._queries.pop(connection, None)
        if query is None:
            return None
        ads: list[Ad] = message.fields.get("ads") or []
        key = (connection.client, connection.server, connection.command, query.size)
        if message.size == _EMPTY_REPLY:
            self._paused_until.pop(key)  # the next reply with an ad in it is news
            until, count = self._empty.get(key) or (0.0, 0)
            if message.time >= until:
                until, count = message.time + _PAUSE, 0
            if count >= _MOST_EMPTY:
                return None
            self._empty.put(key, (until, count + 1))
        elif message.sealed:
            # All that it can show is an end to empty replies, or that this collector has a schedd that another lacks.
            if self._empty.pop(key) is None and not self._is_due_look_up(key, message):
                return None
        elif message.time < (self._paused_until.get(key) or 0.0) or _is_thinned_out(message, len(ads)):
            return None
        else:
            self._paused_until.put(key, message.time + min(_PAUSE + _PAUSE_PER_AD * len(ads), _LONGEST_PAUSE))
        return self._listing(query, message, ads)

    def _is_due_look_up(self, key: tuple[str, str, int, int], reply: Message) -> bool:
        if reply.layout.name != "QUERY_SCHEDD_ADS_REPLY" or reply.time < (self._paused_until.get(key) or 0.0):
            return False
        self._paused_until.put(key, reply.time + _LONGEST_PAUSE)
        return True

    def forget(self, connection: Connection) -> None:
        self._queries.pop(connection, None)

    def _listing(self, request: Message, reply: Message, ads: list[Ad]) -> Listing:
        query = None if reply.sealed else request.ad("query")
        table, sought, is_projected = "", "", False
        whole: list[str] = []
        listed: list[Listed] = []
        if query is not None:
            targets = query.string("TargetType").lower().replace(",", " ").split()
            table = _TABLES.get(targets[0], "") if len(targets) == 1 else ""
            sought = _sought(query, table)
            is_projected = any(query.expression(f"{prefix}Projection") is not None for prefix in ["", *targets])
            if sought and not table and len(targets) == 1:  # a daemon whose ads are not followed, such as a credd
                table = mask_text(targets[0])[:_MAX_TYPE].upper()
            # A look-up of a startd is answered from one table or another, depending on the collector's version.
            elif not (sought and table == SLOT):
                origins: dict[str, Origin] = {}  # these two are by daemon
                sizes: dict[str, Capacity | None] = {}
                listed = [each for ad in ads if (each := self._listed(ad, table, origins, sizes)) is not None]
            # An ad that lacks its name or its type could be any, and then the reply does not say which are missing.
            needs = "Name" if table else "MyType"
            if not sought and (len(listed) == len(ads) or all(ad.spelled(needs) and ad.spelled("Name") for ad in ads)):
                whole = [found for target in targets for found in _whole_tables(query, target)]
        return Listing(
            time=reply.time,
            frame=reply.frame,
            connection=ConnectionRecord(reply.connection, reply.frame),
            type=reply.type,
            asked=request.time,
            query_size=request.size,
            is_empty=reply.size == _EMPTY_REPLY,
            is_sealed=query is None,
            table=table,
            sought=sought,
            whole_tables=tuple(whole),
            is_projected=is_projected,
            ads=tuple(listed),
        )

    def _listed(
        self, ad: Ad, table: str, origins: dict[str, Origin], sizes: dict[str, Capacity | None]
    ) -> Listed | None:
        stated = ad.spelled_string("MyType") or ad.my_type.decode(errors="replace")
        table, name = _TABLES.get(stated.lower(), table), mask_text(ad.string("Name"))
        if not table or not name:
            return None
        daemon = table + (startd_of(name) if table == SLOT else name)
        origin = origins.get(daemon)
        if origin is None or not origin.sinful:
            origin = origins[daemon] = read_origin(ad)._replace(forwarded=True)
        state, activity, capacity = "", "", None
        if table == SLOT:
            state, activity = word(ad, "State"), word(ad, "Activity")
            if not is_dynamic(name):
                capacity = sizes[daemon] = read_capacity(ad, sizes.get(daemon))
        is_offline = ad.spelled("Offline") == "true"
        return Listed(
            table,
            name,
            origin,
            max(int(amount(ad, "LastHeardFrom")), 0),
            int(amount(ad, "UpdateSequenceNumber")),
            state,
            activity,
            ad.spelled("Absent") == "true",
            is_offline,
            capacity is not None and not is_offline and _is_idle(ad, state, capacity),
            capacity,
            ad if self._keeps_ads else None,
        )


def startd_of(slot: str) -> str:
    """The name of a slot's startd: ep1 for slot1@ep1, and pilot7@ep1 for slot1@pilot7@ep1."""
    return slot.partition("@")[2] or slot


def _is_thinned_out(reply: Message, count: int) -> bool:
    return count > _LARGE and reply.connection.command not in _NEGOTIATORS_QUERIES and reply.time % _PERIOD > _OPEN_PART


def _sought(query: Ad, table: str) -> str:
    name = query.string("LocationQuery")
    # Older tools say only what the name must be. For a slot that is an ordinary use of condor_status.
    if not name and table != SLOT and (match := _BY_NAME.fullmatch(query.expression("Requirements") or "")):
        name = match[1]
    return mask_text(name)


def _whole_tables(query: Ad, target: str) -> list[str]:
    """In a query of several tables, each may have a limit and a constraint of its own."""
    if query.expression("LimitResults") is not None or query.expression(f"{target}LimitResults") is not None:
        return []
    constraint = query.expression(f"{target}Requirements") or query.expression("Requirements") or "true"
    terms = _BRACKETS.sub("", constraint).lower()
    if terms == "true":
        types = list(_TABLES) if target == "any" else [target]
    elif target == "any" and "&&" not in terms and "!" not in terms and "?" not in terms:
        types = [match[1] for term in terms.split("||") if (match := _BY_TYPE.fullmatch(term))]
    else:
        return []
    return list(dict.fromkeys([_TABLES[name] for name in types if name in _TABLES]))


def _is_idle(ad: Ad, state: str, capacity: Capacity) -> bool:
    is_whole = not capacity.is_partitionable or amount(ad, "Cpus") >= capacity.cpus
    return is_whole and state in ("Unclaimed", "Owner")
