"""Keeps, within fixed bounds, the detail that the page draws and the analysis itself forgets."""

from collections import deque

from cedarscope.findings.occurrence import Occurrence
from cedarscope.pool.ads import AdChange, Entry
from cedarscope.pool.pool import Pool, PoolObserver
from cedarscope.protocol.connection import RAW, UNSEEN
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import BrokenUdpMessage, ConnectionClosed, ConnectionOpened, Second
from cedarscope.records.message import MessageRecord
from cedarscope.records.transfer import TransferRecord
from cedarscope.records.update import WHOLE_AD
from cedarscope.reports.html.timeline import Activity
from cedarscope.reports.html.transcript import Note, Transcript, note_of, note_of_loss

MAX_ADS = 50  # of each kind: routine and eventful
MAX_CHANGES = 8  # of each ad
_CITED_WITHIN = 90.0  # seconds after a connection's end, by when a finding that is about it has usually been raised
_MAX_UNCITED = 5000  # ended connections that wait for that


class DetailKeeper(PoolObserver):
    def __init__(self) -> None:
        self.transcripts: dict[int, Transcript] = {}  # by connection
        self.activity = Activity()
        self.eventful_ads: dict[Entry, deque[AdChange]] = {}  # the latest to be removed or to change state
        self.routine_ads: dict[Entry, deque[AdChange]] = {}  # the first to be seen
        self._ended: deque[tuple[float, int]] = deque()
        self._cited: set[int] = set()

    def attach(self, pool: Pool) -> None:
        pool.ask_for(WHOLE_AD, messages=True)
        pool.bus.subscribe(MessageRecord, self._message)
        pool.bus.subscribe(BrokenUdpMessage, lambda broken: self._add(broken.connection, note_of_loss(broken)))
        pool.bus.subscribe(ConnectionOpened, self._opened)
        pool.bus.subscribe(ConnectionClosed, self._closed)
        pool.bus.subscribe(TransferRecord, self._transfer)
        pool.bus.subscribe(AdChange, self._ad_changed)
        pool.bus.subscribe(Occurrence, self._reported)
        pool.bus.subscribe(Second, self._forget)

    def _message(self, message: MessageRecord) -> None:
        if not message.is_fragment:
            self._add(message.connection, note_of(message))

    def _add(self, connection: ConnectionRecord, note: Note) -> None:
        transcript = self.transcripts.get(connection.id)
        if transcript is None:
            transcript = self.transcripts[connection.id] = Transcript(connection)
            if connection.is_udp:
                self._ended.append((note.time, connection.id))
        transcript.add(note)
        self.activity.count(connection, note.time)

    def _opened(self, event: ConnectionOpened) -> None:
        transcript = self.transcripts.get(event.connection.id)
        if transcript is not None and event.connection.handshake != RAW and event.connection.stage != UNSEEN:
            transcript.end_handshake()

    def _closed(self, event: ConnectionClosed) -> None:
        connection = event.connection
        self.transcripts.setdefault(connection.id, Transcript(connection)).connection = connection
        self._ended.append((event.time, connection.id))

    def _reported(self, occurrence: Occurrence) -> None:
        self._cited.update(connection.id for connection in occurrence.connections)
        self._cited.update(transfer.connection.id for transfer in occurrence.transfers)

    def _forget(self, second: Second) -> None:
        while self._ended and (len(self._ended) > _MAX_UNCITED or second.time - self._ended[0][0] > _CITED_WITHIN):
            number = self._ended.popleft()[1]
            if number not in self._cited:
                self.transcripts.pop(number, None)

    def _transfer(self, transfer: TransferRecord) -> None:
        if transfer.over:
            self.activity.cover(transfer.connection, transfer.started, transfer.time)

    def _ad_changed(self, change: AdChange) -> None:
        entry = change.entry
        if _is_eventful(change):
            earlier = self.eventful_ads.pop(entry, None) or self.routine_ads.pop(entry, None)
            self.eventful_ads[entry] = earlier or deque(maxlen=MAX_CHANGES)
            if len(self.eventful_ads) > MAX_ADS:
                del self.eventful_ads[next(iter(self.eventful_ads))]
        elif entry not in self.eventful_ads and len(self.routine_ads) < MAX_ADS:
            self.routine_ads.setdefault(entry, deque(maxlen=MAX_CHANGES))
        changes = self.eventful_ads.get(entry, self.routine_ads.get(entry))
        if changes is not None:
            changes.append(change)


def _is_eventful(change: AdChange) -> bool:
    if change.after is None or change.is_offline() != change.was_offline():
        return True
    return change.before is not None and change.after.update.state != change.before.update.state
