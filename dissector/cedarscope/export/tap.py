"""Watches the decoder, and makes records of what the export may hold."""

from collections.abc import Iterable
from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.export import datagrams
from cedarscope.export.frames import Route
from cedarscope.export.record import Conversation, Plan, RecordQueue
from cedarscope.export.redact import Redactor
from cedarscope.export.transcriber import Transcriber
from cedarscope.protocol.connection import Connection
from cedarscope.protocol.events import Ended, Event, LostFragments, Message, Observer, Tick, TransferEvent, Waiting

_MAX_ROUTES: Final = 100_000


class ExportTap(Observer):
    def __init__(self, queue: RecordQueue) -> None:
        self._queue = queue
        self._redactor = Redactor()
        self._open: dict[int, Transcriber] = {}
        self._ending: list[Transcriber] = []  # the dialogue is over, but TCP may have more to say
        self._routes: Bounded[tuple[str, str], Route] = Bounded(_MAX_ROUTES)  # of UDP

    def message(self, message: Message) -> None:
        connection = message.connection
        unopened = message.sealed and not message.fields and connection.encrypted
        payload = None if unopened else self._redactor.payload(message)
        if connection.flow is None:
            self._datagrams(connection, message, datagrams.whole(message, payload))
        else:
            self._transcriber(connection).message(message, payload)

    def lost_fragments(self, event: LostFragments) -> None:
        self._datagrams(event.connection, event, datagrams.incomplete(event))

    def transfer(self, event: TransferEvent) -> None:
        if event.over:
            self._transcriber(event.transfer.connection).transfer_over(event.transfer)

    def waiting(self, event: Waiting) -> None:
        self._transcriber(event.connection).dialling()

    def ended(self, event: Ended) -> None:
        transcriber = self._transcriber(event.connection)
        transcriber.ended(event)
        self._ending.append(transcriber)

    def tick(self, event: Tick) -> None:
        for transcriber in self._ending:
            if transcriber.flow.over:
                transcriber.close()
                del self._open[transcriber.flow.number]
        self._ending = [transcriber for transcriber in self._ending if not transcriber.flow.over]

    def finish(self, time: float) -> None:
        for transcriber in self._open.values():
            transcriber.close()

    def presume(self, number: int) -> tuple[Conversation, Plan]:
        """For a connection that is not over, and whose records cannot wait until it is."""
        transcriber = self._open[number]
        transcriber.presume_file()
        return transcriber.conversation(), transcriber.plan()

    def _transcriber(self, connection: Connection) -> Transcriber:
        flow = connection.flow
        assert flow is not None
        transcriber = self._open.get(flow.number)
        if transcriber is None:
            transcriber = self._open[flow.number] = Transcriber(self._queue, connection, flow)
        return transcriber

    def _datagrams(self, connection: Connection, event: Event, payloads: Iterable[bytes]) -> None:
        client, server, port = connection.client, connection.server, connection.server_port
        route = self._routes.get((client, server)) or self._routes.put((client, server), Route(client, server))
        for payload in payloads:
            frame = route.udp((connection.client_port, port), payload)
            self._queue.add_datagram(client, server, port, event.time, event.frame, frame)
