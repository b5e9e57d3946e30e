"""The socket pair between a startd and its starter: a loopback connection with no command and no security."""

from typing import Final

from cedarscope.protocol import messages
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.protocol.connection import PAYLOAD, Connection
from cedarscope.protocol.events import Message
from cedarscope.protocol.expectations import Dialogue, either_or_unknown
from cedarscope.protocol.layout import NO_SHAPE, Shape

FINAL_UPDATE: Final = 1  # the kinds above this one are requests, which the startd answers


def is_loopback(connection: Connection) -> bool:
    address = connection.client
    return address == connection.server and (address == "::1" or address.startswith("127."))


def follow(connection: Connection, last: Message | None) -> Dialogue[None]:
    """The startd is the client. `last` is the message that showed what the connection is."""
    connection.socket_pair, connection.stage = True, PAYLOAD
    while True:
        last = yield either_or_unknown(SERVER, messages.STARTER_UPDATE, _next_from_startd(last))


def _next_from_startd(last: Message | None) -> Shape:
    if last is None:
        return NO_SHAPE
    if last.side == CLIENT:
        return messages.STARTER_SECRETS if last.layout is messages.STARTER_SLOT else NO_SHAPE
    return messages.STARTER_UPDATE_REPLY if (last.integer("kind") or 0) > FINAL_UPDATE else NO_SHAPE
