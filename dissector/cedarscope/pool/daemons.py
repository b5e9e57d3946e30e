"""The runs of each daemon that sends updates, and how each run ended.

With keys, an ad gives its daemon's name and start time. With none, the handshake of a new session gives its pid. Its
`sock` stays the same for as long as its master runs, since the master chooses it.
"""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.pool.advertisers import SMALLEST_UPDATE, Advertiser, Advertisers, Introduced
from cedarscope.pool.bus import Bus
from cedarscope.pool.directory import Directory
from cedarscope.pool.listings import TableListed, daemon_of_table
from cedarscope.pool.party import Party
from cedarscope.pool.sight import Sight
from cedarscope.pool.sinful import Sinful
from cedarscope.protocol.commands import CLIENT, COMMANDS, SERVER, UPDATE, numbers_of
from cedarscope.protocol.signs import WELL_KNOWN_PORT
from cedarscope.records.capacity import is_dynamic
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionClosed, ConnectionOpened
from cedarscope.records.frozen import Frozen
from cedarscope.records.listing import startd_of
from cedarscope.records.update import SLOT, STARTD_DAEMON, Invalidation, SealedUpdate, Update
from cedarscope.streams.flow import NOBODY

MAX_RUNS: Final = 20  # of one daemon; the latest are kept

# How a run ended.
GOODBYE: Final = "goodbye"  # it invalidated its ads
ORDERED: Final = "ordered"  # someone told it, or its master, to stop or restart
CLOSED: Final = "closed"  # its host closed its connection, with no goodbye
VANISHED: Final = "vanished"  # its connection was never closed, or it had none
UNSEEN: Final = "unseen"  # a goodbye could not have shown, or it is a master, which restarts with none

_MAX_PENDING: Final = 10_000
_TABLES: Final = (SLOT, STARTD_DAEMON, "SCHEDD", "MASTER", "NEGOTIATOR")
_MASTERS_UPDATE: Final = numbers_of("UPDATE_MASTER_AD")[0]
_DAEMONS: Final = ("startd", "schedd", "master", "negotiator")
_ORDERS: Final = set(
    numbers_of(
        """RESTART RESTART_PEACEFUL DAEMONS_OFF DAEMONS_OFF_FAST DAEMONS_OFF_PEACEFUL DAEMONS_OFF_FLEX DAEMON_OFF
        DAEMON_OFF_FAST DAEMON_OFF_PEACEFUL MASTER_OFF MASTER_OFF_FAST DC_OFF_GRACEFUL DC_OFF_FAST DC_OFF_PEACEFUL
        DC_OFF_FORCE"""
    )
)
ORDER_LASTS: Final = 600.0  # seconds from an order to the end of the run
_AT_ONCE: Final = 0.5  # seconds
_RECONNECTION: Final = 3.0  # seconds within which a daemon that is only reconfigured connects again
_BACKOFF: Final = 120.0  # seconds that a master may wait before it starts a daemon again, the first few times
_LAST_WORDS: Final = 10.0  # seconds by which a goodbye may come before a run's last sign of life


class DaemonRun:
    started: int = 0  # its DaemonStartTime, by its own clock, or 0
    pid: int = 0
    host: str = ""  # these two are of its own address
    sock: str = ""
    ending: str = ""  # one of the above, once the next run has been seen
    ended: float = 0.0  # when its connection closed, or else when it was last heard
    last_connection: ConnectionRecord | None = None
    advertiser: Advertiser | None = None  # until then

    def __init__(self, time: float, frame: int) -> None:
        self.first_seen = time
        self.frame = frame


class Daemon:
    name: str = ""  # as in its ads
    goodbye: float = 0.0  # when it last invalidated its own ad
    is_several: bool = False  # an earlier run was heard again, so these are several daemons that look alike

    def __init__(self, party: Party) -> None:
        self.party = party
        self.runs: list[DaemonRun] = []


class Restarted(Frozen):
    def __init__(self, daemon: Daemon, old: DaemonRun, new: DaemonRun, connection: ConnectionRecord) -> None:
        self.daemon = daemon
        self.old = old
        self.new = new
        self.connection = connection  # that showed the new run


class NotRestarted(Frozen):
    """What seemed to be one daemon's runs are alive together."""

    def __init__(self, daemon: Daemon) -> None:
        self.daemon = daemon


class OrderFoundLate(Frozen):
    """An order to stop or restart whose handshake the capture lacks in part, so that it shows only as it closes."""

    def __init__(self, connection: ConnectionRecord) -> None:
        self.connection = connection


class Daemons:
    def __init__(self, bus: Bus, sight: Sight, directory: Directory, advertisers: Advertisers) -> None:
        self._sight = sight
        self._bus = bus
        self._directory = directory
        self._advertisers = advertisers
        self._named: Bounded[tuple[str, str, str], Daemon] = bus.table("daemons", "daemons")  # by machine, kind, name
        self._placed: Bounded[str, Daemon] = bus.table("daemons", "daemons")
        self._orders: Bounded[str, float] = bus.table()  # by machine, by address, and by address and port
        self._unsigned: Bounded[str, float] = bus.table()  # by address: goodbyes that do not say whose they are
        self._unmet: Bounded[int, DaemonRun] = Bounded(_MAX_PENDING)  # by connection, until its first update
        self._left_open: Bounded[int, Daemon] = Bounded(_MAX_PENDING)  # by a connection of a run that seemed over
        self._closed_unnamed: Bounded[tuple[str, str, int], ConnectionRecord] = Bounded(_MAX_PENDING)
        self._master_connected: Bounded[str, float] = bus.table()  # by address
        bus.subscribe(ConnectionClosed, self._closed)
        bus.subscribe(ConnectionOpened, self._opened)
        bus.subscribe(Introduced, self._introduced)
        bus.subscribe(Update, self._update)
        bus.subscribe(SealedUpdate, self._sealed)
        bus.subscribe(Invalidation, self._invalidation)
        bus.subscribe(TableListed, self._listed)

    def all(self) -> list[Daemon]:
        return list(dict.fromkeys([*self._named.items.values(), *self._placed.items.values()]))

    def was_ordered(self, party: Party, start: float, end: float) -> bool:
        """Whether a daemon of this machine was last told to stop or restart in this span."""
        time = self._orders.get(party.name()) or self._orders.get(party.address) or 0.0
        return start <= time <= end

    def was_port_ordered(self, connection: ConnectionRecord, start: float, end: float) -> bool:
        """As `was_ordered`, for the daemons behind one port. An address that several names share gives no machine."""
        return start <= (self._orders.get(f"{connection.server} {connection.server_port}") or 0.0) <= end

    def _opened(self, event: ConnectionOpened) -> None:
        connection = event.connection
        if connection.command == _MASTERS_UPDATE and connection.has_start():
            self._master_connected.put(connection.client, event.time)
        if _is_order(connection):
            self._note_order(connection, event.time)
        elif connection.client_pid and _is_for_updates(connection):
            self._new_session(connection, event.time, event.frame)

    def _note_order(self, connection: ConnectionRecord, time: float) -> None:
        self._orders.put(self._directory.party(connection, SERVER).name(), time)
        self._orders.put(f"{connection.server} {connection.server_port}", time)

    def _new_session(self, connection: ConnectionRecord, time: float, frame: int) -> None:
        party = self._directory.party(connection, CLIENT)
        place = self._place(party, connection.client_sinful, connection.parent_id)
        if party.daemon not in _DAEMONS or not place:
            return
        # With keys the ad that follows says more, and tells a pilot from the one before it.
        if connection.return_code:
            return
        daemon = self._placed.get(place) or self._placed.put(place, Daemon(party))
        pid, sinful = connection.client_pid, self._directory.sinful(connection.client_sinful)
        if not daemon.runs and party.daemon != "master":
            self._recall_last_run(daemon, connection, time, _RECONNECTION)
        if not daemon.runs or (daemon.runs[-1].pid, daemon.runs[-1].sock) != (pid, sinful.sock):
            self._begin(daemon, connection, time, frame, sinful, 0)
        self._unmet.put(connection.id, daemon.runs[-1])

    def _place(self, party: Party, address: str, parent_id: str) -> str:
        """What a daemon has in common with its earlier runs, and with no other daemon."""
        sinful = self._directory.sinful(address)
        where = f"{party.name()} {party.daemon} {sinful.host}"
        if sinful.port == WELL_KNOWN_PORT and not sinful.has_ccb:  # only one master on a host can have this port
            return f"{where} {sinful.sock.partition('_')[0]}"
        return f"{where} {sinful.sock or parent_id}" if sinful.sock or parent_id else ""

    def _sealed(self, update: SealedUpdate) -> None:
        if self._unmet.items and (run := self._unmet.pop(update.connection.id)) is not None:
            run.advertiser = self._advertisers.on(update.connection)
        self._heard_on(update.connection)
        if update.size < SMALLEST_UPDATE and not update.connection.client_sinful:
            self._unsigned.put(update.connection.client, update.time)

    def _update(self, update: Update) -> None:
        self._heard_on(update.connection)

    def _heard_on(self, connection: ConnectionRecord) -> None:
        if self._left_open.items and (daemon := self._left_open.pop(connection.id)) is not None:
            self._several(daemon)

    def _introduced(self, introduced: Introduced) -> None:
        update, advertiser = introduced.update, introduced.advertiser
        origin = update.origin
        if update.table == "ACCOUNTING":  # a negotiator sends these in every cycle, and its own ad far more seldom
            update = update._replace(table="NEGOTIATOR", name=update.key.removeprefix(update.name))
        if update.table not in _TABLES or not update.name or origin.forwarded or not origin.started:
            return
        if advertiser.party.daemon == daemon_of_table(update.table):
            self._meet(update, advertiser.party, update.time).advertiser = advertiser

    def _listed(self, listed: TableListed) -> None:
        """A reply shows the runs that began before the capture, and have sent nothing in it yet."""
        for entry in listed.listed:
            if not entry.is_heard and entry.table in _TABLES and entry.update.origin.started:
                daemon = self._daemon(entry.sender, entry.table, entry.name)
                if not daemon.runs:
                    self._meet(entry.update, entry.sender, entry.update.time)

    def _daemon(self, party: Party, table: str, name: str) -> Daemon:
        name = startd_of(name) if table == SLOT and name.startswith("slot") else name
        key = (party.name(), daemon_of_table(table), name)
        daemon = self._named.get(key)
        if daemon is None:
            daemon = self._named.put(key, Daemon(party.as_daemon(key[1])))
            daemon.name = name
        return daemon

    def _meet(self, update: Update, party: Party, time: float) -> DaemonRun:
        daemon, started = self._daemon(party, update.table, update.name), update.origin.started
        for run in daemon.runs:
            if run.started == started:
                if run is not daemon.runs[-1] and time - daemon.runs[-1].first_seen > 1:
                    self._several(daemon)
                return run
        daemon.party = party
        if not daemon.runs and daemon.goodbye:  # all that the capture has of the earlier run is its goodbye
            daemon.runs.append(DaemonRun(daemon.goodbye, 0))
        elif 0 <= update.sequence <= 1 and not any(run.advertiser for run in daemon.runs):
            self._recall_last_run(daemon, update.connection, float(started), 0.0)
        sinful = self._directory.sinful(update.origin.sinful)
        return self._begin(daemon, update.connection, time, update.frame, sinful, started)

    def _closed(self, event: ConnectionClosed) -> None:
        connection = event.connection
        if _is_order(connection) and connection.missed():
            self._cut_order(connection, event.time)
        if connection.command >= 0 or connection.tcp.closed_by != CLIENT or connection.has_start():
            return
        # Its goodbye may have come just before the capture began.
        is_watched = connection.tcp.closed_at > self._sight.started() + 1
        if is_watched and not connection.end(SERVER).sent and not self._directory.is_shared(connection.client):
            self._closed_unnamed.put((connection.client, connection.server, connection.server_port), connection)

    def _cut_order(self, connection: ConnectionRecord, now: float) -> None:
        if not self.was_port_ordered(connection, connection.tcp.started, now):
            self._note_order(connection, connection.tcp.started)
            self._bus.publish(OrderFoundLate(connection))

    def _recall_last_run(self, daemon: Daemon, connection: ConnectionRecord, started: float, soonest: float) -> None:
        """A run that never said who it was shows only by closing its connection, while its master lives on."""
        key, now = (connection.client, connection.server, connection.server_port), connection.tcp.started
        closed, master_started = self._closed_unnamed.get(key), connection.parent_id.rpartition(":")[2]
        if closed is None or not master_started.isdecimal() or len(master_started) > 12:
            return
        # In a reconfiguration every daemon connects again, the master among them.
        if (self._master_connected.get(connection.client) or 0.0) > closed.tcp.closed_at - _LAST_WORDS:
            return
        if soonest <= now - closed.tcp.closed_at < min(_BACKOFF, started - int(master_started)):
            self._closed_unnamed.pop(key)
            daemon.runs = daemon.runs or [DaemonRun(closed.end(CLIENT).last_data or closed.tcp.closed_at, 0)]
            daemon.runs[-1].last_connection = closed

    def _invalidation(self, query: Invalidation) -> None:
        self._heard_on(query.connection)
        if query.table in _TABLES and query.key and not is_dynamic(query.key):
            party = self._directory.party(query.connection, CLIENT)
            machine = party.machine or self._directory.sinful(query.sinful).alias or query.key.rpartition("@")[2]
            if party.daemon != "tool":
                self._daemon(party._replace(machine=machine), query.table, query.key).goodbye = query.time

    def _begin(
        self, daemon: Daemon, connection: ConnectionRecord, time: float, frame: int, sinful: Sinful, started: int
    ) -> DaemonRun:
        run, earlier = DaemonRun(time, frame), daemon.runs
        run.started, run.host, run.sock = started, sinful.host, sinful.sock
        run.pid = connection.client_pid if _is_for_updates(connection) else 0
        daemon.runs = [*earlier[1 - MAX_RUNS :], run]
        if not earlier:
            return run
        old = earlier[-1]
        self._end(daemon, old, time)
        if old.ending in (VANISHED, UNSEEN) and old.host not in ("", run.host):  # two machines may have one name
            return run
        if old.ending == VANISHED and old.last_connection is not None:
            self._left_open.put(old.last_connection.id, daemon)
        if not daemon.is_several:
            self._bus.publish(Restarted(daemon, old, run, connection))
        return run

    def _several(self, daemon: Daemon) -> None:
        daemon.is_several = True
        self._bus.publish(NotRestarted(daemon))

    def _end(self, daemon: Daemon, run: DaemonRun, now: float) -> None:
        advertiser, run.advertiser = run.advertiser, None
        heard = run.ended = run.first_seen if advertiser is None else advertiser.heard
        goodbye = daemon.goodbye
        if advertiser is None or not daemon.name:  # its goodbye may have come on a connection that no key opens
            goodbye = max(goodbye, self._unsigned.get(daemon.party.address) or 0.0)
        connection = run.last_connection = run.last_connection if advertiser is None else advertiser.connection
        closed_by, is_unread = NOBODY, False
        if connection is not None:
            closed_by, is_unread = connection.closed_by(), connection.end(CLIENT).last_data > heard + _AT_ONCE
            run.ended = connection.closing()[0] if closed_by == CLIENT else heard
        # With no key, a dynamic slot's invalidation looks like a goodbye, unless the connection lasts beyond it.
        if advertiser is not None and not daemon.name and advertiser.leaving and run.ended - heard < _LAST_WORDS:
            goodbye = heard
        if goodbye >= max(heard - _LAST_WORDS, run.first_seen - _AT_ONCE):
            run.ending, run.ended = GOODBYE, max(run.ended, goodbye)
        elif self.was_ordered(daemon.party, max(self._sight.earlier_by(ORDER_LASTS, run.ended), run.first_seen), now):
            run.ending = ORDERED
        elif not (connection or daemon.name) or closed_by == SERVER or is_unread or daemon.party.daemon == "master":
            run.ending = UNSEEN
        else:
            run.ending = CLOSED if closed_by == CLIENT else VANISHED


def _is_order(connection: ConnectionRecord) -> bool:
    return connection.command in _ORDERS and connection.return_code in ("", "AUTHORIZED")


def _is_for_updates(connection: ConnectionRecord) -> bool:
    """A daemon's other sessions may be made by the processes that it forks."""
    command = COMMANDS.get(connection.wanted_command())
    return command is not None and command.topic == UPDATE
