"""Watches the decoder, and makes records of what the export may hold."""

from collections.abc import Iterable
from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.export import datagrams
from cedarscope.export.frames import Path
from cedarscope.export.record import Backlog, Conversation, Plan
from cedarscope.export.redact import Redactor
from cedarscope.export.transcript import Transcript
from cedarscope.protocol.connection import Connection
from cedarscope.protocol.events import Ended, Event, LostFragments, Message, Observer, Tick, TransferEvent, Waiting

_MAX_PATHS: Final = 100_000


class ExportTap(Observer):
    def __init__(self, backlog: Backlog) -> None:
        self._backlog = backlog
        self._redactor = Redactor()
        self._open: dict[int, Transcript] = {}
        self._ending: list[Transcript] = []  # the dialogue is over, but TCP may have more to say
        self._paths: Bounded[tuple[str, str], Path] = Bounded(_MAX_PATHS)  # of UDP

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
                transcript.close()
                del self._open[transcript.flow.number]
        self._ending = [transcript for transcript in self._ending if not transcript.flow.over]

    def finish(self, time: float) -> None:
        for transcript in self._open.values():
            transcript.close()

    def presume(self, number: int) -> tuple[Conversation, Plan]:
        """For a connection that is not over, and whose records cannot wait until it is."""
        transcript = self._open[number]
        transcript.presume_file()
        return transcript.conversation(), transcript.plan()

    def _transcript(self, connection: Connection) -> Transcript:
        flow = connection.flow
        assert flow is not None
        transcript = self._open.get(flow.number)
        if transcript is None:
            transcript = self._open[flow.number] = Transcript(self._backlog, connection, flow)
        return transcript

    def _datagrams(self, connection: Connection, event: Event, payloads: Iterable[bytes]) -> None:
        client, server, port = connection.client, connection.server, connection.server_port
        path = self._paths.get((client, server)) or self._paths.put((client, server), Path(client, server))
        for payload in payloads:
            frame = path.udp((connection.client_port, port), payload)
            self._backlog.add_datagram(client, server, port, event.time, event.frame, frame)
