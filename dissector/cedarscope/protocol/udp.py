"""Commands over UDP: one message each, with no reply."""

from zlib import crc32

from cedarscope.protocol import messages
from cedarscope.protocol.commands import CLIENT, COMMANDS, DC_AUTHENTICATE, UPDATE_STARTD_AD
from cedarscope.protocol.connection import PAYLOAD, RAW, RESUMED, Connection
from cedarscope.protocol.context import Context
from cedarscope.protocol.events import Fragment, GaveUp, LostFragments, Message, Opened
from cedarscope.protocol.handshake import describe_client
from cedarscope.protocol.layout import NO_SHAPE, Shape
from cedarscope.wire.classad import read_ad
from cedarscope.wire.datagram import (
    ENCRYPTED,
    FRAGMENT_HEADER,
    FRAGMENT_MAGIC,
    MAX_PENDING_BYTES,
    SECURITY_MAGIC,
    SIGNED,
    Datagram,
    Defragmenter,
    Envelope,
)
from cedarscope.wire.primitives import Malformed, Reader, Sealed
from cedarscope.wire.session import Session


class UdpDecoder:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._defragmenter = Defragmenter()

    def receive(self, arrival: Datagram, data: bytes) -> None:
        if data.startswith(FRAGMENT_MAGIC) and len(data) >= FRAGMENT_HEADER.size:
            if (whole := self._defragmenter.add(arrival, data)) is not None:
                self._decode(whole, whole.payload())
            elif self._defragmenter.overfull():
                detail = f"over {MAX_PENDING_BYTES >> 20} MiB of UDP messages were waiting for a fragment"
                self._context.observer.event(GaveUp("udp-fragments", detail, arrival.time, arrival.frame))
                self.give_up(float("inf"), cut_off=True)
        elif data.startswith(SECURITY_MAGIC) or is_raw_command(data):
            arrival.captured = len(data)
            self._decode(arrival, data)

    def give_up(self, time: float, cut_off: bool) -> None:
        for datagram in self._defragmenter.expire(time):
            connection = _connection(datagram)
            fragment = Fragment(connection, CLIENT, datagram.captured, datagram.time, datagram.frame)
            fragment.captured = datagram.captured
            if datagram.fragments.get(0, b"").startswith(SECURITY_MAGIC):
                fragment.unopened = datagram.captured
            self._context.report(fragment)
            seen = len(datagram.fragments)
            event = LostFragments(connection, seen, datagram.count, cut_off, datagram.time, datagram.frame)
            self._context.observer.event(event)

    def _decode(self, datagram: Datagram, payload: bytes) -> None:
        context, connection = self._context, _connection(datagram)
        connection.checksum = -1 if datagram.truncated else crc32(payload)
        message = Message(connection, CLIENT, len(payload), datagram.time, datagram.frame)
        message.captured = datagram.captured
        try:
            reader = self._open(message, Envelope(payload))
            if datagram.truncated:
                raise Malformed
            context.decode(message, self._greet(message, reader), reader)
        except Sealed:
            message.seal(None)
        except Malformed:
            pass  # it is reported as UNKNOWN
        connection.command = message.fields.get("command", connection.command)
        context.observer.event(Opened(connection, message.time, message.frame))
        context.report(message)

    def _open(self, message: Message, envelope: Envelope) -> Reader:
        connection, content = message.connection, envelope.content
        message.size = len(content)
        if not envelope.session:
            return Reader(content)
        connection.handshake, connection.signed = RESUMED, bool(envelope.flags & SIGNED)
        connection.session, connection.client_sinful = envelope.session, envelope.sender
        session = self._session(message)
        if not envelope.flags & ENCRYPTED:
            return Reader(content, False, session.unlock)
        decrypt = session.unlock(content[:8])
        if decrypt is None or session.older.key is None:
            raise Sealed
        connection.cipher = session.older.key.cipher
        return Reader(decrypt(content), True)

    def _greet(self, message: Message, reader: Reader) -> Shape:
        """Steps over the session's ad, if there is one, and returns the shape of the rest."""
        if reader.peek() != DC_AUTHENTICATE:
            return messages.COMMAND
        connection = message.connection
        reader.integer()
        offer = read_ad(reader)
        describe_client(connection, offer)
        if self._context.note_offer(offer):  # an export's ad names a cipher only if the message was encrypted
            connection.cipher = offer.spelled_string("CryptoMethods")
        connection.handshake, connection.offer = RESUMED, None
        reader.unlock = self._session(message).unlock
        return messages.REQUESTS.get(connection.command, NO_SHAPE)

    def _session(self, message: Message) -> Session:
        return self._context.sessions.resume(message.connection.session, "", message.time)


def is_raw_command(data: bytes) -> bool:
    """Nothing marks a bare command as CEDAR, so it must fit its layout exactly."""
    if not data.startswith(b"\0\0\0\0\0") or len(data) < 8:
        return False
    reader = Reader(data)
    try:
        if reader.peek() != DC_AUTHENTICATE:
            layout = messages.COMMAND.read(reader, {})
            # Runs of zeros in other protocols would read as updates with empty ads.
            return layout is not COMMANDS[UPDATE_STARTD_AD].request or any(data)
    except Malformed:
        return False
    return True


def _connection(datagram: Datagram) -> Connection:
    connection = Connection(datagram.src, datagram.src_port, datagram.dst, datagram.dst_port, None)
    connection.cedar, connection.stage, connection.handshake = True, PAYLOAD, RAW
    connection.process, connection.message_number = datagram.process, datagram.number
    connection.client_messages, connection.request_at = 1, datagram.time
    connection.out_of_step = datagram.truncated
    return connection
