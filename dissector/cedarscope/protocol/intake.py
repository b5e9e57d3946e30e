"""Makes a `Message` of what a channel has read."""

from cedarscope.protocol import messages
from cedarscope.protocol.connection import Connection
from cedarscope.protocol.context import Context
from cedarscope.protocol.events import Fragment, GaveUp, Message
from cedarscope.protocol.expectations import Expectation
from cedarscope.protocol.layout import UNKNOWN, FirstOf, Layout, Result, Shape
from cedarscope.wire.channel import MAX_MESSAGE, SEALED, TOO_LARGE, Channel


def read_message(
    context: Context,
    connection: Connection,
    side: int,
    channel: Channel,
    expected: Expectation,
    time: float,
    frame: int,
) -> Message:
    shape = expected.shape(side)
    assert shape is not None
    message = Message(connection, side, channel.size, time, frame)
    message.captured = channel.captured
    if expected.body is not None:
        message.layout, message.size = messages.FILE_DATA, expected.body.delivered
        message.fields["delivered"] = expected.body.delivered
    elif (reader := channel.pop_reader()) is not None:
        context.decode(message, shape, reader)
    elif channel.outcome == SEALED:
        message.seal(None if expected.tentative else _only_layout(shape))
    else:
        connection.out_of_step = True
        if channel.outcome == TOO_LARGE:
            detail = f"a message of over {MAX_MESSAGE >> 20} MiB was not decoded"
            context.observer.event(GaveUp("message-size", detail, time, frame))
    connection.cedar = connection.cedar or message.layout is not UNKNOWN
    if connection.cedar:  # otherwise its bytes stay with the channel, in case the connection turns out to be CEDAR
        channel.pop_captured()
    return message


def read_fragment(connection: Connection, side: int, channel: Channel, time: float, frame: int) -> Fragment:
    """The bytes that a channel took and will make no message of. There may be none."""
    fragment = Fragment(connection, side, channel.pop_captured(), time, frame)
    fragment.captured = fragment.size
    if not channel.protection.has_key():
        fragment.unopened = fragment.size
    return fragment


def _only_layout(shape: Shape) -> Layout | None:
    """What a sealed message must be, going by its place in the conversation."""
    if isinstance(shape, FirstOf):
        return _only_layout(shape.alternatives[0])
    if isinstance(shape, Result):
        return shape.success
    return shape if isinstance(shape, Layout) else None
