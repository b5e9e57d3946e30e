"""A TCP connection from top to bottom: shared port, CCB, the handshake, the command, and whatever is left."""

from cedarscope.protocol import dialogues, messages, transfers
from cedarscope.protocol.authentication import authenticate
from cedarscope.protocol.calls import QUEUE_CALLS
from cedarscope.protocol.commands import (
    ACTIVATE_CLAIM,
    CCB_REGISTER,
    CLIENT,
    COMMANDS,
    DC_AUTHENTICATE,
    NEGOTIATE,
    QMGMT_WRITE_CMD,
    REVERSE_CONNECT,
    SERVER,
    SHARED_PORT_CONNECT,
    Command,
    DialogueKind,
)
from cedarscope.protocol.connection import OPENING, PAYLOAD, RAW, UNSEEN
from cedarscope.protocol.events import Message, Opened
from cedarscope.protocol.expectations import (
    EVENTUALLY,
    Closed,
    Dialogue,
    OutOfStep,
    allow,
    either_or_unknown,
    expect,
    tentative,
)
from cedarscope.protocol.handshake import handshake
from cedarscope.protocol.layout import NO_SHAPE, SEALED, UNKNOWN, FirstOf
from cedarscope.protocol.link import Link
from cedarscope.wire.keytext import connection_hint
from cedarscope.wire.session import Session


def converse(link: Link) -> Dialogue[None]:
    connection = link.connection
    try:
        if not link.from_start:
            raise OutOfStep
        while (yield from _command(link)):
            link.restart()
    except OutOfStep:
        if connection.stage != PAYLOAD:
            _join(link)
    except Closed:
        pass
    while not link.is_over():
        try:
            yield from _carry_on(link)
        except (OutOfStep, Closed):
            continue


def _command(link: Link) -> Dialogue[bool]:
    """Follows one command. Returns whether another conversation starts after it, on the same connection."""
    connection = link.connection
    first = yield from _preamble(link)
    request: Message | None = None
    if first.fields["command"] != DC_AUTHENTICATE:
        connection.handshake, connection.command, request = RAW, first.fields["command"], first
        link.end_handshake()
        connection.client_messages, connection.request_at = 1, first.time
    elif not (yield from handshake(link, first)):
        return False
    connection.stage = PAYLOAD
    link.context.observer.event(Opened(connection, link.time, link.frame))

    command = COMMANDS.get(connection.command)
    if command is None or not command.declared or command.number == DC_AUTHENTICATE:  # the last only makes a session
        return False
    shape = messages.REQUESTS[command.number]
    if request is None and command.has_request:
        request = yield expect(CLIENT, shape, EVENTUALLY)
    elif request is None and command.dialogue:
        request = yield allow(CLIENT, shape)
    if request is not None and request.layout is messages.AUTH_OFFER:
        yield from authenticate(connection, in_band=True)
        request = yield allow(CLIENT, shape)
    if request is None:
        yield from dialogues.script(command)
        return False
    return (yield from _payload(link, command, request))


def _preamble(link: Link) -> Dialogue[Message]:
    """Returns the first message that is meant for the daemon itself."""
    connection = link.connection
    connection.stage = OPENING
    while True:
        message = yield allow(CLIENT, messages.COMMAND)
        command = message.fields.get("command")
        if command == SHARED_PORT_CONNECT:
            connection.shared_port_id, connection.client_name = message.string("id"), message.string("client")
        elif command == REVERSE_CONNECT:
            connection.flip()
            connection.shared_port_id = connection.client_name = ""
        elif command is None:
            raise OutOfStep
        else:
            return message
        if connection.shared_port_id != "self":
            link.begin_handshake()


def _payload(link: Link, command: Command, request: Message) -> Dialogue[bool]:
    dialogue = command.dialogue
    if dialogue == DialogueKind.TRANSFER:
        yield from transfers.job_transfer(link, request)
    elif dialogue == DialogueKind.SPOOL:
        yield from transfers.spool(link)
    elif dialogue == DialogueKind.RETRIEVE:
        yield from transfers.retrieve(link)
    elif dialogue == DialogueKind.FETCH_LOG:
        yield from transfers.fetch_log(link)
    elif dialogue == DialogueKind.PEEK:
        yield from transfers.peek(link)
    elif dialogue == DialogueKind.ACTIVATION:
        yield from dialogues.activation(link, command)
    elif dialogue == DialogueKind.RECONNECT:
        yield from dialogues.reconnect(link, command, request)
    elif dialogue == DialogueKind.CCB_REQUEST:
        return (yield from dialogues.ccb_request(request))
    elif dialogue:
        yield from _open_ended(link, dialogue, request)
    else:
        yield from dialogues.script(command)
    return False


def _open_ended(link: Link, dialogue: str, last: Message | None) -> Dialogue[None]:
    """The dialogues that go on until the connection closes, and can be picked up at any message."""
    if dialogue == DialogueKind.UPDATES:
        yield from dialogues.updates()
    elif dialogue == DialogueKind.NEGOTIATION:
        yield from dialogues.negotiation()
    elif dialogue == DialogueKind.CCB_REGISTER:
        yield from dialogues.ccb_register()
    elif dialogue == DialogueKind.QUEUE:
        yield from dialogues.queue(link, last)
    elif dialogue in (DialogueKind.ACTIVATION, DialogueKind.RECONNECT):
        yield from dialogues.syscalls(link, last)
    while True:
        yield either_or_unknown(CLIENT, NO_SHAPE, NO_SHAPE)


def _join(link: Link) -> None:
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


def _carry_on(link: Link) -> Dialogue[None]:
    """Reads what is left after the command is over, or after the decoder lost its place."""
    connection = link.connection
    last: Message | None = None
    if connection.stage == UNSEEN and connection.dialogue() == DialogueKind.UPDATES and not connection.client_messages:
        # Skip what remains of the handshake. The first update has no number.
        shape = FirstOf(messages.LATER_UPDATE, COMMANDS[connection.command].request)
        while (yield either_or_unknown(CLIENT, shape, NO_SHAPE)).layout is UNKNOWN:
            pass
    while connection.stage == UNSEEN and connection.command < 0:
        last = yield tentative(CLIENT, messages.TELLTALE, messages.TELLTALE)
        link.context.report(last)
        _recognise(link, last)
    yield from _open_ended(link, connection.dialogue(), last)


def _recognise(link: Link, message: Message) -> None:
    """Takes a readable message as the sign of what its connection is for, and of which side is the client."""
    layout, connection = message.layout, link.connection
    if layout is UNKNOWN or layout is SEALED:
        return
    number = message.fields.get("command")
    if layout is messages.CCB_MESSAGE:
        if message.sealed:
            return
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
    link.context.observer.event(Opened(connection, link.time, link.frame))
