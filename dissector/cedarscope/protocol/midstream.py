"""Finds out what a connection is for when the capture lacks its start."""

from cedarscope.protocol import late, messages, socketpair
from cedarscope.protocol.calls import QUEUE_CALLS
from cedarscope.protocol.commands import ACTIVATE_CLAIM, CCB_REGISTER, CLIENT, NEGOTIATE, QMGMT_WRITE_CMD, SERVER
from cedarscope.protocol.connection import UNSEEN, Connection
from cedarscope.protocol.events import Message, Opened
from cedarscope.protocol.expectations import Dialogue, tentative
from cedarscope.protocol.layout import SEALED, UNKNOWN
from cedarscope.protocol.link import Link
from cedarscope.protocol.signs import TransferSigns, is_guess
from cedarscope.wire.keytext import connection_hint
from cedarscope.wire.session import Session


def join(link: Link) -> None:
    """The handshake, or part of it, is missing: go by the look of the bytes."""
    connection, sessions = link.connection, link.context.sessions
    connection.stage, connection.out_of_step = UNSEEN, True
    if connection.session:
        session = sessions.resume(connection.session, "", link.time)
    else:
        session = Session(sessions.ring, connection.cipher)
    caller, callee = link.flow.ends
    session.set_connection(connection_hint(caller.address, caller.port, callee.address, callee.port))
    for side in (CLIENT, SERVER):
        link.channel(side).join(session)


def identify(link: Link) -> Dialogue[Message | None]:
    """Reads up to the message that shows the purpose, and returns it. A file transfer is followed to its end."""
    connection = link.connection
    known = messages.LOOPBACK_TELLTALE if socketpair.is_loopback(connection) else messages.TELLTALE
    signs = TransferSigns(link, known)
    try:
        while not signs.found:
            message = yield tentative(CLIENT, signs.shape(CLIENT), signs.shape(SERVER))
            if not _is_telltale(message):
                signs.add(message)
                continue
            signs.release()
            link.context.report(message)
            if connection.command < 0:
                _take_purpose(connection, message)
                if not connection.socket_pair:
                    link.context.observer.event(Opened(connection, link.time, link.frame))
                return message
    finally:
        if not signs.found:
            signs.release()
    yield from late.follow(link, signs)
    return None


def _is_telltale(message: Message) -> bool:
    layout = message.layout
    if layout is UNKNOWN or layout is SEALED or is_guess(message):
        return False
    return not (message.sealed and (layout is messages.CCB_MESSAGE or layout is messages.STARTER_UPDATE))


def _take_purpose(connection: Connection, message: Message) -> None:
    """Notes what the connection is for, and which side is its client."""
    number = message.fields.get("command")
    if message.layout is messages.STARTER_UPDATE:
        connection.socket_pair, sender = True, SERVER
    elif message.layout is messages.CCB_MESSAGE:
        connection.command, sender = CCB_REGISTER, message.side
    elif number is None:
        is_queue = message.fields["call"] in QUEUE_CALLS
        connection.command, sender = (QMGMT_WRITE_CMD, CLIENT) if is_queue else (ACTIVATE_CLAIM, SERVER)
    elif number in messages.LATER_UPDATE.table:
        connection.command, sender = number, CLIENT
    else:
        connection.command = NEGOTIATE
        sender = SERVER if number in messages.SCHEDD_SAYS.table else CLIENT
    if message.side != sender:
        connection.flip()
