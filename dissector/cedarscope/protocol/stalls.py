"""Whether a quiet connection is stuck, and on what."""

from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.protocol.connection import Connection
from cedarscope.protocol.events import Waiting
from cedarscope.protocol.expectations import PROMPTLY, Expectation
from cedarscope.streams.flow import End, Flow


def is_stuck(connection: Connection, flow: Flow, expected: Expectation) -> bool:
    client, server = connection.end(CLIENT), connection.end(SERVER)
    if flow.syns and not flow.accepted and not client.sent and not server.packets:
        return True  # an unanswered SYN, which cannot show whether it is for CEDAR
    if flow.syns == client.packets > 1 and not server.sent:
        return True  # the answer does not reach the caller
    return connection.cedar and (bool(expected.owed) or _is_held_up(client) or _is_held_up(server))


def waiting(connection: Connection, flow: Flow, expected: Expectation, since: float, time: float) -> Waiting:
    event = Waiting(connection, since, time, flow.last_frame)
    if expected.owed:
        event.awaited, event.awaited_from, event.prompt = expected.awaited(), expected.side, expected.owed == PROMPTLY
    return event


def _is_held_up(end: End) -> bool:
    return bool(end.unacked_since or end.zero_window_since)
