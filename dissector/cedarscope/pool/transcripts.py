"""The start and the end of each conversation, kept on request for as long as a finding may come to cite it."""

from collections import deque
from typing import Final

from cedarscope.pool.bus import Bus
from cedarscope.pool.notes import Note, note_of, note_of_loss, note_of_update
from cedarscope.protocol.commands import UPDATE
from cedarscope.protocol.connection import RAW, UNSEEN
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import BrokenUdpMessage, ConnectionClosed, ConnectionOpened, Second
from cedarscope.records.message import MessageRecord
from cedarscope.records.update import Update

HEAD: Final = 28
TAIL: Final = 20
# Every daemon keeps a connection to the collector, and a finding brings along the updates that it is about.
UPDATES_AT_EACH_END: Final = 6
_CITED_WITHIN: Final = 90.0  # seconds after a connection's end, by when a finding about it has usually been raised
_MAX_UNCITED: Final = 5000  # ended connections that wait for that


class Transcript:
    updates: int = 0

    def __init__(self, connection: ConnectionRecord) -> None:
        self.connection = connection  # its latest record
        self._head: list[Note] = []
        self._tail: list[Note] = []

    def add(self, note: Note) -> None:
        tail, has_many_updates = self._tail, self.updates > UPDATES_AT_EACH_END
        notes = tail or self._head
        if notes and note.repeats(last := notes[-1]):
            last.count, last.size, last.last_frame = last.count + 1, last.size + note.size, note.frame
        elif len(self._head) < HEAD and not has_many_updates:
            self._head.append(note)
        else:
            tail.append(note)
            if len(tail) > (UPDATES_AT_EACH_END if has_many_updates else TAIL):
                tail.pop(0)
                tail[0].after_gap = True

    def notes(self) -> list[Note]:
        return self._head + self._tail


class Transcripts:
    """The pool must have been asked for messages."""

    def __init__(self, bus: Bus) -> None:
        self.all: dict[int, Transcript] = {}  # by connection
        self.cited: set[int] = set()  # the connections that are kept for good
        self._ended: deque[tuple[float, int]] = deque()
        bus.subscribe(MessageRecord, self._message)
        bus.subscribe(Update, self._update)
        bus.subscribe(BrokenUdpMessage, self._broken)
        bus.subscribe(ConnectionOpened, self._opened)
        bus.subscribe(ConnectionClosed, self._closed)
        bus.subscribe(Second, self._forget)

    def _message(self, message: MessageRecord) -> None:
        if not message.is_fragment and (message.layout.topic != UPDATE or "ad" not in message.fields):
            self._of(message.connection, message.time).add(note_of(message))

    def _update(self, update: Update) -> None:
        transcript = self._of(update.connection, update.time)
        transcript.updates += 1
        transcript.add(note_of_update(update))

    def _broken(self, event: BrokenUdpMessage) -> None:
        self._of(event.connection, event.time).add(note_of_loss(event))

    def _of(self, connection: ConnectionRecord, time: float) -> Transcript:
        transcript = self.all.get(connection.id)
        if transcript is None:
            transcript = self.all[connection.id] = Transcript(connection)
            if connection.is_udp:
                self._ended.append((time, connection.id))
        return transcript

    def _opened(self, event: ConnectionOpened) -> None:
        transcript = self.all.get(event.connection.id)
        if transcript is not None and event.connection.handshake != RAW and event.connection.stage != UNSEEN:
            for note in transcript.notes():
                note.in_handshake = True

    def _closed(self, event: ConnectionClosed) -> None:
        self._of(event.connection, event.time).connection = event.connection
        self._ended.append((event.time, event.connection.id))

    def _forget(self, second: Second) -> None:
        ended = self._ended
        while ended and (len(ended) > _MAX_UNCITED or second.time - ended[0][0] > _CITED_WITHIN):
            number = ended.popleft()[1]
            if number not in self.cited:
                self.all.pop(number, None)
