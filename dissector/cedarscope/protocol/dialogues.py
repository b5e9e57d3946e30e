"""What follows a command's first message, apart from file transfer."""

from typing import Final

from cedarscope.protocol import calls, messages
from cedarscope.protocol.calls import QUEUE_CALL, QUEUE_CALLS, SYSCALL, SYSCALLS
from cedarscope.protocol.commands import CLIENT, COMMANDS, PROXY_CONNECT, REVERSE_CONNECT, SERVER, Command, DialogueKind
from cedarscope.protocol.events import Message
from cedarscope.protocol.expectations import (
    EVENTUALLY,
    NOT_OWED,
    PROMPTLY,
    Dialogue,
    Expectation,
    allow,
    either_or_unknown,
    expect,
    from_now_on,
)
from cedarscope.protocol.layout import NO_SHAPE, Numbered
from cedarscope.protocol.link import Link
from cedarscope.protocol.transfers import lone_file

ACCEPTED: Final = 1
_HELLO: Final = Numbered("command", {REVERSE_CONNECT: COMMANDS[REVERSE_CONNECT].request})

# The dialogues in which each message stands alone.
STREAMS_OF_MESSAGES: Final[dict[str, Expectation]] = {
    # A daemon keeps its socket to the collector, and sends each later update or invalidation as one message.
    DialogueKind.UPDATES: from_now_on(messages.LATER_UPDATE, NO_SHAPE),
    # Every message starts with its own number, and the socket is kept between rounds.
    DialogueKind.NEGOTIATION: from_now_on(messages.NEGOTIATOR_SAYS, messages.SCHEDD_SAYS),
    # Heartbeats, requests and their results are bare ads, either way.
    DialogueKind.CCB_REGISTER: from_now_on(messages.CCB_MESSAGE, messages.CCB_MESSAGE),
    # These carry a credential or a daemon's private state, so they are counted but never taken apart.
    DialogueKind.OPAQUE: from_now_on(messages.OPAQUE, messages.OPAQUE),
}
NOTHING_KNOWN: Final = from_now_on(NO_SHAPE, NO_SHAPE)


def script(command: Command) -> Dialogue[Message | None]:
    """Follows a command's declared messages, and returns the last."""
    message = None
    for step in command.steps:
        message = yield expect(step.side, step.layout, _owed(step.flags))
        while "*" in step.flags or "+" in step.flags:
            yield allow(step.side, step.layout)
    return message


def _owed(flags: str) -> int:
    if "?" in flags or "*" in flags:
        return NOT_OWED
    return EVENTUALLY if "~" in flags else PROMPTLY


def ccb_request(request: Message) -> Dialogue[bool]:
    """Returns whether the broker goes on to relay another conversation over this connection."""
    answer = yield allow(SERVER, messages.CCB_MESSAGE)
    ad, reply = request.ad("request"), answer.ad("ad")
    if ad is None or reply is None or not reply.boolean("Result"):
        return False
    if ad.boolean("CCBStreamingRequired"):
        yield expect(SERVER, _HELLO, EVENTUALLY)
        return True
    return request.connection.command == PROXY_CONNECT


def activation(link: Link, command: Command) -> Dialogue[None]:
    reply = yield from script(command)
    if reply is not None and (reply.sealed or reply.integer("code") == ACCEPTED):
        yield from syscalls(link, None)


def reconnect(link: Link, command: Command, request: Message) -> Dialogue[None]:
    ad = request.ad("request")
    yield from script(command)
    if ad is None or ad.string("Command") == "CA_RECONNECT_JOB":
        yield from syscalls(link, None)


def syscalls(link: Link, first: Message | None) -> Dialogue[None]:
    """The starter has inherited the server's socket, and makes the calls."""
    yield from _calls(link, SERVER, SYSCALL, SYSCALLS, first)


def queue(link: Link, first: Message | None) -> Dialogue[None]:
    yield from _calls(link, CLIENT, QUEUE_CALL, QUEUE_CALLS, first)


def _calls(
    link: Link, caller: int, requests: Numbered, table: dict[int, calls.Call], message: Message | None
) -> Dialogue[None]:
    """Requests and their replies. Any request is a place to start from, so a lost message costs only its call."""
    callee = 1 - caller
    while True:
        if message is None or message.side != caller or not message.layout.topic:
            message = yield either_or_unknown(caller, requests, NO_SHAPE)
            continue
        request, call = message, table.get(message.fields["call"])
        if call is not None and call.number == calls.GET_DELEGATED_PROXY:
            yield expect(caller, messages.DELEGATION)
            yield expect(callee, messages.DELEGATION)
        if call is None or call.reply is None or _wants_no_ack(request):
            message = None
            continue
        message = yield either_or_unknown(callee, call.reply, requests, EVENTUALLY)
        rval = message.integer("rval") if message.side == callee else None
        if call.number == calls.PUTFILE and rval is not None and rval >= 0 and request.integer("length"):
            yield expect(caller, messages.PUTFILE_DATA)
            yield expect(callee, messages.DONE)
        elif call.number in calls.SEND_SPOOL_FILE and rval == 0:
            yield from lone_file(link, caller, (yield expect(caller, messages.FILE_SIZE)))


def _wants_no_ack(request: Message) -> bool:
    return request.fields["call"] == calls.SET_ATTRIBUTE_2 and bool((request.integer("flags") or 0) & calls.NO_ACK)
