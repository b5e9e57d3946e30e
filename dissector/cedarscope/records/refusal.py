"""A daemon's negative answer to a request. `protocol.replies` says how each reply gives one."""

from typing import Final, NamedTuple

from cedarscope.protocol.commands import command_name
from cedarscope.protocol.connection import PAYLOAD, Connection
from cedarscope.protocol.events import Message
from cedarscope.protocol.replies import CALL_FAILURES, LISTINGS, READERS, No, failed_call
from cedarscope.protocol.sealed_replies import COMMAND, SEALED_COMMANDS, SealedDialogue
from cedarscope.records.connection import ConnectionRecord
from cedarscope.wire.ciphers import AES
from cedarscope.wire.secrets import mask_text

_WATCHED: Final = frozenset([*READERS, *LISTINGS, *CALL_FAILURES])


class Refusal(NamedTuple):
    time: float
    frame: int
    connection: ConnectionRecord
    request: str  # a command's name, or that of a call to the job queue
    is_call: bool = False
    sealed: bool = False  # it was read from lengths, so the rest is unknown
    code: int = 0  # its meaning depends on the request
    errno: int = 0
    reason: str = ""
    subject: str = ""


class RefusalReader:
    """Each method returns the refusal that it finds, if any."""

    def __init__(self) -> None:
        # The latest call, or the latest part of a listing. Keeping it costs far less than reading each one.
        self._latest: dict[Connection, Message] = {}
        self._sealed: dict[Connection, SealedDialogue] = {}

    def message(self, message: Message) -> Refusal | None:
        connection, layout = message.connection, message.layout
        if connection.flow is None:
            return None
        if message.sealed and connection.cipher == AES:
            return self._sealed_message(message) if connection.command in SEALED_COMMANDS else None
        if layout.topic == "call":
            self._latest[connection] = message
        elif layout.name in _WATCHED:
            return self._reply(message)
        return None

    def close(self, connection: Connection, time: float, frame: int) -> Refusal | None:
        latest = self._latest.pop(connection, None) if self._latest else None
        if latest is not None and latest.type in LISTINGS:
            return _refusal(latest, command_name(connection.command), LISTINGS[latest.type](latest))
        dialogue = self._sealed.pop(connection, None) if self._sealed else None
        if dialogue is None or not (request := dialogue.close()):
            return None
        return Refusal(time, frame, ConnectionRecord(connection, frame), request, sealed=True)

    def _reply(self, message: Message) -> Refusal | None:
        connection, name = message.connection, message.type
        if name in LISTINGS:
            self._latest[connection] = message
            return None
        if name in READERS:
            return _refusal(message, command_name(connection.command), READERS[name](message))
        request = self._latest.pop(connection, None)
        refusal = None if request is None else _refusal(message, request.type, failed_call(request, message))
        return None if refusal is None else refusal._replace(is_call=True)

    def _sealed_message(self, message: Message) -> Refusal | None:
        connection = message.connection
        if connection.stage != PAYLOAD:
            return None
        dialogue = self._sealed.get(connection)
        if dialogue is None:
            dialogue = self._sealed[connection] = SealedDialogue(connection.command)
        if not (request := dialogue.add(message.side, message.size)):
            return None
        name, record = command_name(connection.command), ConnectionRecord(connection, message.frame)
        is_call = request != COMMAND
        return Refusal(message.time, message.frame, record, request if is_call else name, is_call, True)


def _refusal(message: Message, request: str, no: No | None) -> Refusal | None:
    if no is None:
        return None
    record, reason, subject = ConnectionRecord(message.connection, message.frame), no.reason, no.subject
    return Refusal(
        message.time,
        message.frame,
        record,
        request,
        False,
        False,
        no.code,
        no.errno,
        mask_text(reason),
        mask_text(subject),
    )
