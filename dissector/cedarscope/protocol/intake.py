"""Makes a `Message` of what a channel has read, and accounts for the bytes that it took."""

from cedarscope.protocol import messages
from cedarscope.protocol.commands import CLIENT
from cedarscope.protocol.connection import PAYLOAD, UNSEEN, Connection
from cedarscope.protocol.context import Context
from cedarscope.protocol.events import LimitReached, Message
from cedarscope.protocol.expectations import Expectation
from cedarscope.protocol.layout import UNKNOWN, FirstOf, Layout, Result, Shape
from cedarscope.wire.channel import MAX_MESSAGE, READABLE, SEALED, TOO_LARGE, Channel


def take_message(
    context: Context,
    connection: Connection,
    side: int,
    channel: Channel,
    expected: Expectation,
    time: float,
    frame: int,
) -> Message:
    """The message is reported too, unless the connection has yet to show any CEDAR."""
    shape = expected.shape(side)
    assert shape is not None
    message = Message(connection, side, channel.size, time, frame)
    captured, channel.captured = channel.captured, 0
    if expected.body is not None:
        message.layout, message.size = messages.FILE_DATA, expected.body.delivered
        message.fields["delivered"] = expected.body.delivered
        context.coverage.of(connection).decoded += captured
    elif channel.outcome == READABLE and channel.reader is not None:
        context.decode(message, shape, channel.reader, captured)
        channel.reader = None
    elif channel.outcome == SEALED:
        context.seal(message, _only_layout(shape), captured)
    else:
        context.coverage.of(connection).unknown += captured
        connection.out_of_step = True
        if channel.outcome == TOO_LARGE:
            detail = f"a message of over {MAX_MESSAGE >> 20} MiB was not decoded"
            context.observer.event(LimitReached("message-size", detail, time, frame))
    connection.cedar = connection.cedar or message.layout is not UNKNOWN
    if connection.stage in (PAYLOAD, UNSEEN):
        _count(connection, side, time)
    if connection.cedar:
        context.observer.event(message)
    else:  # its bytes count only if the connection turns out to be CEDAR
        context.coverage.of(connection).unknown -= captured
        channel.captured = captured
    return message


def account_unread(context: Context, connection: Connection, channel: Channel) -> None:
    """For the bytes that a channel took and will make no message of."""
    if channel.protection.has_key():
        context.coverage.of(connection).unknown += channel.captured
    else:
        context.coverage.of(connection).encrypted += channel.captured
    channel.captured = 0


def _count(connection: Connection, side: int, time: float) -> None:
    if side == CLIENT:
        connection.client_messages += 1
        connection.request_at = connection.request_at or time
    else:
        connection.server_messages += 1
        connection.reply_at = connection.reply_at or time


def _only_layout(shape: Shape) -> Layout | None:
    """What a sealed message must be, going by its place in the conversation."""
    if isinstance(shape, FirstOf) and shape is not messages.TELLTALE:
        return _only_layout(shape.alternatives[0])
    if isinstance(shape, Result):
        return shape.success
    return shape if isinstance(shape, Layout) else None
