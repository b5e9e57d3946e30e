"""Keeps, within fixed bounds, the detail that the page draws and the analysis itself forgets."""

from collections import deque
from weakref import WeakKeyDictionary

from cedarscope.pool.ads import AdChange, Entry
from cedarscope.pool.state import PoolObserver
from cedarscope.protocol.connection import RAW, UNSEEN, Connection
from cedarscope.protocol.events import LostFragments, Message, Opened, TransferEvent
from cedarscope.reports.html.timeline import Activity
from cedarscope.reports.html.transcript import Note, Transcript, note_of, note_of_loss

MAX_ADS = 50  # of each kind: routine and eventful
MAX_CHANGES = 8  # of each ad


class Recorder(PoolObserver):
    def __init__(self) -> None:
        # Which connections matter is known only at the end, so a transcript lasts as long as anything, such as a
        # finding, holds on to its connection.
        self.transcripts: WeakKeyDictionary[Connection, Transcript] = WeakKeyDictionary()
        self.activity = Activity()
        self.eventful_ads: dict[Entry, deque[AdChange]] = {}  # the latest to be removed or to change state
        self.routine_ads: dict[Entry, deque[AdChange]] = {}  # the first to be seen

    def message(self, message: Message) -> None:
        self._add(message.connection, note_of(message))

    def lost_fragments(self, event: LostFragments) -> None:
        self._add(event.connection, note_of_loss(event))

    def _add(self, connection: Connection, note: Note) -> None:
        transcript = self.transcripts.get(connection)
        if transcript is None:
            transcript = self.transcripts[connection] = Transcript()
        transcript.add(note)
        self.activity.count(connection, note.time)

    def opened(self, event: Opened) -> None:
        transcript = self.transcripts.get(event.connection)
        if transcript is not None and event.connection.handshake != RAW and event.connection.stage != UNSEEN:
            transcript.end_handshake()

    def transfer(self, event: TransferEvent) -> None:
        if event.over:
            self.activity.cover(event.transfer.connection, event.transfer.started, event.time)

    def ad_changed(self, change: AdChange) -> None:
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
    if change.ad is None or change.offline != change.was_offline:
        return True
    return change.previous is not None and change.ad.spelled("State") != change.previous.spelled("State")
