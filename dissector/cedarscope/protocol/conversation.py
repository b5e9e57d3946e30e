"""A TCP connection from top to bottom: shared port, CCB, the handshake, the command, and whatever is left."""

from cedarscope.protocol import dialogues, messages, midstream, socketpair, transfers
from cedarscope.protocol.authentication import authenticate
from cedarscope.protocol.commands import (
    CLIENT,
    COMMANDS,
    DC_AUTHENTICATE,
    REVERSE_CONNECT,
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
)
from cedarscope.protocol.handshake import handshake
from cedarscope.protocol.layout import NO_SHAPE, UNKNOWN, FirstOf
from cedarscope.protocol.link import Link


def converse(link: Link) -> Dialogue[None]:
    connection = link.connection
    try:
        if not link.from_start:
            raise OutOfStep
        while (yield from _command(link)):
            link.restart()
    except OutOfStep:
        if connection.stage != PAYLOAD:
            midstream.join(link)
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
    if first.layout is messages.STARTER_SLOT:
        link.end_handshake()
        yield from socketpair.follow(connection, first)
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
    shape = messages.LOOPBACK_OPENING if socketpair.is_loopback(connection) else messages.COMMAND
    while True:
        message = yield allow(CLIENT, shape)
        command = message.fields.get("command")
        if command == SHARED_PORT_CONNECT:
            connection.shared_port_id, connection.client_name = message.string("id"), message.string("client")
        elif command == REVERSE_CONNECT:
            connection.flip()
            connection.shared_port_id = connection.client_name = ""
        elif command is None and (message.sealed or message.layout is not messages.STARTER_SLOT):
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
    if dialogue == DialogueKind.QUEUE:
        yield from dialogues.queue(link, last)
    elif dialogue in (DialogueKind.ACTIVATION, DialogueKind.RECONNECT):
        yield from dialogues.syscalls(link, last)
    yield dialogues.STREAMS_OF_MESSAGES.get(dialogue, dialogues.NOTHING_KNOWN)


def _carry_on(link: Link) -> Dialogue[None]:
    """Reads what is left after the command is over, or after the decoder lost its place."""
    connection = link.connection
    last: Message | None = None
    if connection.stage == UNSEEN and connection.dialogue() == DialogueKind.UPDATES and not connection.client_messages:
        # Skip what remains of the handshake. The first update has no number.
        shape = FirstOf(messages.LATER_UPDATE, COMMANDS[connection.command].request)
        while (yield either_or_unknown(CLIENT, shape, NO_SHAPE)).layout is UNKNOWN:
            pass
    if connection.stage == UNSEEN and (connection.command < 0 or connection.dialogue() == DialogueKind.TRANSFER):
        last = yield from midstream.identify(link)
    if connection.socket_pair:
        yield from socketpair.follow(connection, last)
    yield from _open_ended(link, connection.dialogue(), last)
