"""Watches the decoder, and spools what the export may hold."""

from collections.abc import Iterable

from cedarscope.export import datagrams
from cedarscope.export.frames import Path
from cedarscope.export.redact import Redactor
from cedarscope.export.spool import Conversation, Kind, Record, Spool
from cedarscope.export.transcript import Transcript
from cedarscope.protocol.connection import Connection
from cedarscope.protocol.events import Ended, Event, LostFragments, Message, Observer, Tick, TransferEvent, Waiting
from cedarscope.streams.flow import CALLER


class ExportTap(Observer):
    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._redactor = Redactor()
        self._open: dict[int, Transcript] = {}
        self._ending: list[Transcript] = []  # the dialogue is over, but TCP may have more to say
        self._udp: dict[tuple[str, str, int], tuple[Conversation, Path]] = {}

    def message(self, message: Message) -> None:
        connection = message.connection
        unopened = message.sealed and not message.fields and connection.encrypted
        payload = None if unopened else self._redactor.payload(message)
        if connection.flow is None:
            self._datagrams(connection, message, datagrams.whole(message, payload))
        else:
            self._transcript(connection).message(message, payload)

    def lost_fragments(self, event: LostFragments) -> None:
        self._datagrams(event.connection, event, datagrams.incomplete(event))

    def transfer(self, event: TransferEvent) -> None:
        if event.over:
            self._transcript(event.transfer.connection).transfer_over(event.transfer)

    def waiting(self, event: Waiting) -> None:
        self._transcript(event.connection).dialling()

    def ended(self, event: Ended) -> None:
        transcript = self._transcript(event.connection)
        transcript.ended(event)
        self._ending.append(transcript)

    def tick(self, event: Tick) -> None:
        for transcript in self._ending:
            if transcript.flow.over:
                self._open.pop(transcript.flow.number).close()
        self._ending = [transcript for transcript in self._ending if not transcript.flow.over]

    def finish(self, time: float) -> None:
        for transcript in self._open.values():
            transcript.close()
        for conversation, _ in self._udp.values():
            self._spool.describe(conversation)

    def _transcript(self, connection: Connection) -> Transcript:
        flow = connection.flow
        assert flow is not None
        if flow.number not in self._open:
            self._open[flow.number] = Transcript(self._spool, connection, flow)
        return self._open[flow.number]

    def _datagrams(self, connection: Connection, event: Event, payloads: Iterable[bytes]) -> None:
        key = (connection.client, connection.server, connection.server_port)
        conversation, path = self._udp.get(key) or (
            Conversation(-1 - len(self._udp), *key, event.time, event.time, True),
            Path(connection.client, connection.server),
        )
        first, last = min(conversation.first, event.time), max(conversation.last, event.time)
        self._udp[key] = (conversation._replace(first=first, last=last), path)
        for payload in payloads:
            frame = path.udp((connection.client_port, connection.server_port), payload)
            self._spool.add(Record(conversation.id, Kind.DATAGRAM, CALLER, event.time, event.frame, frame))
