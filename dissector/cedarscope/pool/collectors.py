"""The runs of each collector, and the daemons that were missing from its table after it restarted.

A collector sends no updates of its own here, but it names each session for its process: `cm:2417:1798894815:7` is the
eighth that process 2417 made. A client that resumes a session shows that name even with no key.
"""

import re
from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.pool.ads import AdTable, Collector
from cedarscope.pool.advertisers import USUAL_INTERVAL, Advertisers, Introduced
from cedarscope.pool.bus import Bus
from cedarscope.pool.directory import Directory
from cedarscope.pool.listings import TableListed
from cedarscope.pool.party import Party
from cedarscope.protocol.commands import CLIENT, SERVER, DialogueKind
from cedarscope.protocol.connection import NEW, PAYLOAD
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionClosed, ConnectionOpened
from cedarscope.records.frozen import Frozen

MAX_OUTAGES: Final = 100  # of one collector; the latest are kept
_SESSION: Final = re.compile(r"[^:<#]{1,253}:(\d{1,10}):(\d{9,11}):(\d{1,12})")
_LISTED_DAEMONS: Final = ("startd", "schedd")
_ONE_STOP: Final = 5.0  # seconds within which a process that ends closes all its sockets
_RECALLED: Final = 3600.0  # seconds for which a closed connection may explain a refused session
_RECENT: Final = 3 * USUAL_INTERVAL  # a daemon that was silent for longer was not in the table anyway


class Gap:
    """One daemon's time out of the table."""

    refused: float = 0.0  # when its update was turned away for its old session
    back: float = 0.0

    def __init__(self, party: Party, interval: float) -> None:
        self.party = party
        self.interval = interval  # between its updates, or 0.0


class Outage:
    """One restart of a collector. It is published when it becomes known."""

    is_doubted: bool = False  # the earlier run answered again, so two collectors share the address

    def __init__(self, collector: Collector, stopped: float, connection: ConnectionRecord, time: float) -> None:
        self.collector = collector
        self.stopped = stopped  # when it closed its connections, or else when the new run was first seen
        self.seen = time
        self.connection = connection  # that showed it
        self.pids: list[int] = []  # the old and the new, as far as they are known
        self.gaps: dict[tuple[str, str], Gap] = {}  # by machine and daemon


class _History:
    pid: int = 0  # of the current run, or 0 if that is not known
    made: int = 0  # the time and the number of its latest session
    number: int = 0
    saw_start: bool = False

    def __init__(self) -> None:
        self.outages: list[Outage] = []
        self.ended: dict[int, int] = {}  # the pids of earlier runs, each with the time of its latest known session
        self.refused: list[tuple[ConnectionRecord, float]] = []  # not yet explained, each with the close before it


class _Session(Frozen):
    def __init__(self, pid: int, made: int, number: int) -> None:
        self.pid = pid
        self.made = made
        self.number = number


class Collectors:
    def __init__(self, bus: Bus, directory: Directory, ads: AdTable, advertisers: Advertisers) -> None:
        self._bus = bus
        self._directory = directory
        self._ads = ads
        self._advertisers = advertisers
        self._histories: Bounded[Collector, _History] = bus.table()
        self._cut: Bounded[tuple[str, str], float] = bus.table()  # when a server last closed a client's idle connection
        self._has_outages = False
        bus.subscribe(ConnectionOpened, self._opened)
        bus.subscribe(ConnectionClosed, self._closed)
        bus.subscribe(TableListed, self._listed)
        bus.subscribe(Introduced, self._introduced)

    def outages(self) -> list[Outage]:
        found = [outage for history in self._histories.items.values() for outage in history.outages]
        return [outage for outage in found if not outage.is_doubted]

    def was_seen_to_start(self, collector: Collector) -> bool:
        """Whether the capture has its very first session, and so every daemon that has reported to it."""
        history = self._histories.get(collector)
        return history is not None and history.saw_start and not history.outages

    def _history(self, collector: Collector) -> _History:
        return self._histories.get(collector) or self._histories.put(collector, _History())

    def _opened(self, event: ConnectionOpened) -> None:
        connection = event.connection
        if connection.dialogue() == DialogueKind.UPDATES and connection.has_start():
            collector = self._ads.collector_of(connection)
            self._accepted(collector, connection, event.time)
            self._heard(collector, self._directory.party(connection, CLIENT), event.time)

    def _listed(self, listed: TableListed) -> None:
        self._accepted(listed.collector, listed.listing.connection, listed.listing.time)

    def _introduced(self, introduced: Introduced) -> None:
        if self._has_outages:
            self._heard(introduced.advertiser.collector, introduced.advertiser.party, introduced.update.time)

    def _heard(self, collector: Collector, party: Party, time: float) -> None:
        for outage in self._history(collector).outages:
            gap = outage.gaps.get((party.name(), party.daemon))
            if gap is not None and not gap.back:
                gap.back = time

    def _accepted(self, collector: Collector, connection: ConnectionRecord, time: float) -> None:
        session = _session_of(connection)
        if session is None or connection.return_code != "AUTHORIZED":
            return
        history = self._history(collector)
        history.saw_start = history.saw_start or (connection.handshake == NEW and session.number == 0)
        if session.pid != history.pid and session.made <= history.ended.get(session.pid, -1):
            if connection.tcp.started > history.outages[-1].seen:
                history.outages[-1].is_doubted = True
            return
        # In a container each run may have the same pid, but it numbers its sessions from 0 again.
        is_renumbered = session.made > history.made and session.number < history.number
        if history.pid and (session.pid != history.pid or is_renumbered):
            self._restarted(collector, history, connection, time, history.pid)
        elif not history.pid and history.refused:
            old = _session_of(history.refused[0][0])
            if old is not None and old.pid != session.pid:
                self._restarted(collector, history, connection, time, old.pid)
        if history.outages and len(history.outages[-1].pids) == 1:
            history.outages[-1].pids.append(session.pid)
        history.pid = session.pid
        if session.made >= history.made:
            history.made, history.number = session.made, session.number

    def _closed(self, event: ConnectionClosed) -> None:
        connection = event.connection
        if connection.return_code == "SID_NOT_FOUND":
            if connection.dialogue() == DialogueKind.UPDATES:
                self._refused(connection, event.time)
        elif connection.tcp.closed_by == SERVER and (
            not connection.has_start()
            or (connection.stage == PAYLOAD and connection.dialogue() == DialogueKind.UPDATES)
        ):
            self._cut.put((connection.server, connection.client), connection.tcp.closed_at)

    def _refused(self, connection: ConnectionRecord, time: float) -> None:
        collector, session = self._ads.collector_of(connection), _session_of(connection)
        history, cut = self._history(collector), self._cut.get((connection.server, connection.client)) or 0.0
        if session is None:
            return
        cut = cut if time - cut < _RECALLED else 0.0
        if history.outages and session.pid != history.pid and _is_from_before(session, history):
            self._note_refusal(history.outages[-1], connection, cut)
        elif cut and history.pid not in (0, session.pid):
            self._restarted(collector, history, connection, time, session.pid).pids.append(history.pid)
            self._note_refusal(history.outages[-1], connection, cut)
        elif cut:
            # One session may merely have expired. Two that went just when their connections were closed are no chance.
            alike = [(other, at) for other, at in history.refused if abs(at - cut) < _ONE_STOP]
            history.refused = [*[pair for pair in alike if pair[0].session != connection.session], (connection, cut)]
            if len(history.refused) > 1:
                self._restarted(collector, history, connection, time, session.pid)

    def _restarted(
        self, collector: Collector, history: _History, connection: ConnectionRecord, time: float, old_pid: int
    ) -> Outage:
        refused, history.refused = history.refused, []
        outage = Outage(collector, min([connection.tcp.started, *[at for _, at in refused]]), connection, time)
        outage.pids.append(old_pid)
        for each in self._advertisers.all.items.values():
            is_live = not each.leaving and 0 <= outage.stopped - each.heard < _RECENT
            if each.collector is collector and each.party.daemon in _LISTED_DAEMONS and is_live:
                outage.gaps[each.party.name(), each.party.daemon] = Gap(each.party, each.timer)
        for entry in collector.entries.values():
            is_live = entry.present and not (entry.offline or entry.absent)
            if is_live and not entry.is_heard and entry.sender.daemon in _LISTED_DAEMONS:
                outage.gaps.setdefault((entry.sender.name(), entry.sender.daemon), Gap(entry.sender, 0.0))
        for earlier, cut in refused:
            self._note_refusal(outage, earlier, cut)
        if history.pid in (0, old_pid):
            history.ended[old_pid] = history.made if history.pid else int(outage.stopped)
            history.pid = history.made = history.number = 0
        history.outages = [*history.outages[1 - MAX_OUTAGES :], outage]
        history.ended = dict(list(history.ended.items())[-MAX_OUTAGES:])
        self._has_outages = True
        self._ads.forget(collector, outage.stopped)
        self._bus.publish(outage)
        return outage

    def _note_refusal(self, outage: Outage, connection: ConnectionRecord, cut: float) -> None:
        party = self._directory.party(connection, CLIENT)
        history = self._history(outage.collector)
        earlier = [other.seen for other in history.outages if other is not outage]
        if cut > max([0.0, *earlier]):
            outage.stopped = min(outage.stopped, cut)
        if party.daemon in _LISTED_DAEMONS:
            gap = outage.gaps.setdefault((party.name(), party.daemon), Gap(party, 0.0))
            gap.refused = gap.refused or connection.tcp.started


def _session_of(connection: ConnectionRecord) -> _Session | None:
    match = _SESSION.fullmatch(connection.session)
    return None if match is None else _Session(int(match[1]), int(match[2]), int(match[3]))


def _is_from_before(session: _Session, history: _History) -> bool:
    """Whether a run that is known to have ended made it."""
    return session.pid in history.ended or session.pid in history.outages[-1].pids[:1]
