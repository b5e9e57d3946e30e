"""Drives one TCP connection's dialogue: frames the bytes that it asks for, and holds back those that it has not yet."""

from collections import deque
from collections.abc import Callable
from copy import copy
from typing import Final

from cedarscope.protocol import messages
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.protocol.connection import PAYLOAD, UNSEEN, Connection
from cedarscope.protocol.context import Context
from cedarscope.protocol.events import Ended, LimitReached, Message, TransferEvent, Waiting
from cedarscope.protocol.layout import UNKNOWN, FirstOf, Layout, Result, Shape
from cedarscope.protocol.sandbox import Transfer
from cedarscope.protocol.wants import NOT_OWED, PROMPTLY, Closed, Dialogue, OutOfStep, Want
from cedarscope.streams.flow import CALLEE, CALLER, NOBODY, End, Flow
from cedarscope.streams.listener import StreamListener
from cedarscope.wire import channel as outcomes
from cedarscope.wire.boundary import opens_with_command
from cedarscope.wire.channel import MAX_MESSAGE, PIECE_COST, Channel

MAX_BACKLOG: Final = 16 << 20  # bytes that one side may send while the dialogue waits for the other
MAX_FOREIGN: Final = 32 << 10  # bytes searched for CEDAR on a connection that has shown none
_FIN: Final = -1


class Segment:
    """Bytes, a gap or a FIN that the dialogue has not asked for yet."""

    def __init__(self, data: bytes, gap: int, time: float, frame: int, order: int) -> None:
        self.data = data
        self.gap = gap
        self.time = time
        self.frame = frame
        self.order = order
        self.position = 0


class Link(StreamListener):
    def __init__(
        self, flow: Flow, context: Context, converse: Callable[["Link"], Dialogue[None]], active: set["Link"]
    ) -> None:
        caller, callee = flow.ends
        self.flow = flow
        self.context = context
        self.connection = Connection(caller.address, caller.port, callee.address, callee.port, flow)
        self.from_start = bool(flow.syns or flow.accepted)
        self.exported = False
        self.transfer: Transfer | None = None
        self.time = flow.started  # of the last bytes read
        self.frame = flow.first_frame

        self._converse = converse
        self._dialogue: Dialogue[None] | None = None  # started by the first bytes
        self._want = Want(CLIENT, NOT_OWED, None, None)
        self._channels = [Channel(), Channel()]
        self._backlogs: list[deque[Segment]] = [deque(), deque()]
        self._backlog_size = 0
        self._order = 0
        self._finished = [False, False]
        self._foreign = False
        self._cut: Ended | None = None
        self._ended = False
        self._active = active
        self._last_data = flow.started
        self._is_active = True
        active.add(self)

    # What a dialogue uses.

    def channel(self, side: int) -> Channel:
        return self._channels[side ^ self.connection.flipped]

    def has_unread(self, side: int) -> bool:
        return any(segment.data for segment in self._backlogs[side ^ self.connection.flipped])

    def is_over(self) -> bool:
        return self._finished[CALLER] and self._finished[CALLEE]

    def restart(self) -> None:
        """Another conversation begins, in plaintext."""
        self._drop_channels()
        self.connection.method = ""

    # What the guard uses.

    def held(self) -> int:
        """The memory that its unfinished messages and handshake take."""
        ads = sum([len(ad.data) for ad in (self.connection.offer, self.connection.policy) if ad is not None])
        return ads + self._backlog_size + self._channels[CALLER].held() + self._channels[CALLEE].held()

    def abandon(self) -> None:
        """Stops reading, and lets go of what is held. That and all later bytes count as unknown."""
        connection, dialogue, transfer = self.connection, self._dialogue, self.transfer
        connection.out_of_step, connection.offer, connection.policy = True, None, None
        self._want, self._dialogue, self._foreign = Want(CLIENT, NOT_OWED, None, None), None, True
        self._is_active, self.transfer = False, None
        self._active.discard(self)
        if dialogue is not None:
            dialogue.close()
        for backlog in self._backlogs:
            while backlog:
                segment = backlog.pop()
                self._channels[CALLER].captured += len(segment.data) - segment.position
        self._backlog_size = 0
        self._drop_channels()
        if transfer is not None:
            transfer.has_holes, transfer.current, transfer.ended = True, None, self.time
            transfer.last_frame = self.frame
            self.context.observer.event(TransferEvent(transfer, True, self.time, self.frame))

    # What the reassembler calls.

    def data(self, end: int, block: bytes, start: int, stop: int, time: float, frame: int) -> None:
        if self._foreign or (self._dialogue is None and not self._begin(end, block[start : min(stop, start + 13)])):
            if self.connection.cedar:
                self.context.coverage.of(self.connection).unknown += stop - start
            return
        self._arrive(end, stop - start, time)
        # The usual case: the dialogue is waiting for just these bytes, so they are never copied.
        while start < stop and not self._backlog_size and self._wants(end) and not self._want.peek:
            channel = self._channels[end]
            start = channel.take(block, start, stop, time)
            if channel.outcome != outcomes.NOTHING or channel.replay:
                self._settle(end, time, frame)
        if start < stop:
            self._hold(end, block[start:stop], 0, time, frame)
        if self._backlog_size:
            self._drain()
        if not self.connection.cedar and self._channels[end].captured > MAX_FOREIGN:
            self._foreign = True
            self._drop_channels()

    def gap(self, end: int, size: int, time: float, frame: int) -> None:
        if not self._foreign and (self._dialogue is not None or self._begin(end, b"")):
            self._arrive(end, size, time)
            self._hold(end, b"", size, time, frame)
            self._drain()

    def finish(self, end: int, time: float, frame: int) -> None:
        if self._dialogue is not None and not self._foreign:
            self._hold(end, b"", _FIN, time, frame)
            self._drain()

    def close(self, time: float, frame: int) -> None:
        self.finish(CALLER, time, frame)
        self.finish(CALLEE, time, frame)
        self._active.discard(self)
        self._dialogue = None
        if self.connection.cedar:
            for end in (CALLER, CALLEE):
                self._account_unread(self._channels[end])
                self.context.coverage.of(self.connection).missed += self.flow.ends[end].missed
        self._end(self._cut or Ended(self.connection, "", NOBODY, False, time, frame))

    def tick(self, time: float) -> None:
        """Reports the connection if it is stuck, and otherwise stops watching it until more bytes come."""
        connection, want = self.connection, self._want
        client, server = connection.end(CLIENT), connection.end(SERVER)
        connecting = bool(self.flow.syns) and not self.flow.accepted and not client.sent and not server.packets
        troubled = want.owed or _is_held_up(client) or _is_held_up(server)
        if self._ended or not (connecting or (troubled and connection.cedar)):
            self._is_active = False
            self._active.discard(self)
        elif time - self._last_data >= 1:
            event = Waiting(connection, self._last_data, (copy(client), copy(server)), time, self.flow.last_frame)
            if want.owed:
                event.awaited, event.awaited_from, event.prompt = self._awaited(), want.side, want.owed == PROMPTLY
            event.transfer = self.transfer
            # An export lacks the pace of a file's data, and the windows and retransmissions that explain a stall.
            event.in_file = self.transfer is not None and self.transfer.current is not None and not self.exported
            self.context.observer.event(event)

    # Feeding the dialogue.

    def _begin(self, end: int, head: bytes) -> bool:
        """Decides from the first bytes whether this can be CEDAR, and whether its start is in the capture."""
        opens = end == CALLER and opens_with_command(head, self.from_start)
        if self.from_start and end == CALLER and len(head) == 13 and not opens:
            self._foreign = True
            return False
        self.from_start = opens or (self.from_start and end == CALLER and bool(head))
        self.connection.cedar = opens
        self._dialogue = self._converse(self)
        self._want = next(self._dialogue)
        return True

    def _arrive(self, end: int, size: int, time: float) -> None:
        self._last_data = time
        if not self._is_active:
            self._is_active = True
            self._active.add(self)
        if self.transfer is not None and end ^ self.connection.flipped == self.transfer.sender:
            self.transfer.advance(time, size)

    def _wants(self, end: int) -> bool:
        return self._want.shape(end ^ self.connection.flipped) is not None

    def _hold(self, end: int, data: bytes, gap: int, time: float, frame: int) -> None:
        self._order += 1
        self._backlogs[end].append(Segment(data, gap, time, frame, self._order))
        self._backlog_size += len(data) + PIECE_COST

    def _drain(self) -> None:
        while self._dialogue is not None:
            ready = [end for end in (CALLER, CALLEE) if self._backlogs[end] and self._wants(end)]
            if self._can_never_come():
                self._close_dialogue()
            elif ready and (not self._want.peek or self._peek(ready[0])):
                self._step(ready[0] if len(ready) == 1 else self._earlier())
            elif self._backlog_size > MAX_BACKLOG:
                self._limit("backlog", f"{MAX_BACKLOG >> 20} MiB came while the other side's message was due")
                self._lose_step()
            else:
                break
        if self._cut is not None:
            self._end(self._cut)

    def _earlier(self) -> int:
        return CALLER if self._backlogs[CALLER][0].order < self._backlogs[CALLEE][0].order else CALLEE

    def _step(self, end: int) -> None:
        if not self._wants(end) or self._want.peek:  # a peek has just moved the dialogue on
            return
        channel, segment = self._channels[end], self._backlogs[end][0]
        if segment.gap == _FIN:
            self._finished[end] = True
            channel.outcome, segment.gap = outcomes.NOTHING, 0
            self.time, self.frame = segment.time, segment.frame
            if channel.in_message() and not self._want.owed:
                self._note_cut("message", end ^ self.connection.flipped)
        elif segment.gap:
            segment.gap -= channel.miss(segment.gap, segment.time)
        else:
            segment.position = channel.take(segment.data, segment.position, len(segment.data), segment.time)
        if not segment.gap and segment.position == len(segment.data):
            self._backlogs[end].popleft()
            self._backlog_size -= len(segment.data) + PIECE_COST
        self._settle(end, segment.time, segment.frame)

    def _peek(self, end: int) -> bool:
        data, size = b"", self._want.peek
        for segment in self._backlogs[end]:
            data += segment.data[segment.position : segment.position + size]
            if segment.gap or len(data) >= size:
                message = Message(self.connection, self._want.side, 0, self.time, self.frame)
                message.fields["bytes"] = data[:size]
                self._resume(message, None)
                return True
        return False

    def _settle(self, end: int, time: float, frame: int) -> None:
        """Acts on what a channel has come up with."""
        channel = self._channels[end]
        if channel.replay:
            self.connection.cedar = True
            self._account_unread(channel)
            self._backlogs[end].appendleft(Segment(channel.replay, 0, time, frame, 0))
            self._backlog_size += len(channel.replay) + PIECE_COST
            channel.replay = b""
        elif channel.outcome != outcomes.NOTHING:
            self.time, self.frame = time, frame
            message = None if channel.outcome == outcomes.LOST else self._message(channel, end)
            if message is not None and (message.layout is not UNKNOWN or self._want.tolerant):
                self._resume(message, None)
            elif self._want.tolerant:
                self.connection.out_of_step = True
            else:
                self._lose_step()

    def _message(self, channel: Channel, end: int) -> Message:
        connection, context, want = self.connection, self.context, self._want
        side = end ^ connection.flipped
        shape = want.shape(side)
        assert shape is not None
        message = Message(connection, side, channel.size, self.time, self.frame)
        captured, channel.captured = channel.captured, 0
        if want.body is not None:
            message.layout, message.size = messages.FILE_DATA, want.body.delivered
            message.fields["delivered"] = want.body.delivered
            context.coverage.of(self.connection).decoded += captured
        elif channel.outcome == outcomes.READABLE and channel.reader is not None:
            context.decode(message, shape, channel.reader, captured)
            channel.reader = None
        elif channel.outcome == outcomes.SEALED:
            context.seal(message, _only_layout(shape), captured)
        else:
            context.coverage.of(self.connection).unknown += captured
            connection.out_of_step = True
            if channel.outcome == outcomes.TOO_LARGE:
                self._limit("message-size", f"a message of over {MAX_MESSAGE >> 20} MiB was not decoded")
        connection.cedar = connection.cedar or message.layout is not UNKNOWN
        if connection.stage in (PAYLOAD, UNSEEN):
            self._count(side)
        if connection.cedar:
            context.observer.event(message)
        else:  # its bytes count only if the connection turns out to be CEDAR
            context.coverage.of(connection).unknown -= captured
            channel.captured = captured
        return message

    def _count(self, side: int) -> None:
        connection = self.connection
        if side == CLIENT:
            connection.client_messages += 1
            connection.request_at = connection.request_at or self.time
        else:
            connection.server_messages += 1
            connection.reply_at = connection.reply_at or self.time

    def _resume(self, message: Message | None, error: Exception | None) -> None:
        dialogue = self._dialogue
        assert dialogue is not None
        try:
            if message is not None:
                self._want = dialogue.send(message)
            elif error is not None:
                self._want = dialogue.throw(error)
        except StopIteration:
            self._want, self._dialogue, self._foreign = Want(CLIENT, NOT_OWED, None, None), None, True
        if self._want.body is not None:
            self.channel(self._want.side).expect_body(self._want.body)

    # When things go wrong.

    def _lose_step(self) -> None:
        self.connection.out_of_step = True
        self.channel(self._want.side).body = None
        self._resume(None, OutOfStep())

    def _can_never_come(self) -> bool:
        want = self._want
        if want.owed or want.client is None or want.server is None:
            return self._finished[want.side ^ self.connection.flipped]
        return self.is_over()

    def _close_dialogue(self) -> None:
        want = self._want
        if want.owed:
            self._note_cut(self._awaited(), want.side)
        if want.body is not None:
            channel = self.channel(want.side)
            self.context.coverage.of(self.connection).decoded += channel.captured
            channel.captured, channel.body = 0, None
        self._resume(None, Closed())

    def _awaited(self) -> str:
        shape = self._want.shape(self._want.side)
        return shape.name if shape is not None else ""

    def _note_cut(self, awaited: str, side: int) -> None:
        if self._cut is None:
            partial = self.channel(side).in_message()
            self._cut = Ended(self.connection, awaited, side, partial, self.time, self.frame)

    def _end(self, event: Ended) -> None:
        if not self._ended:
            self._ended = True
            self.context.observer.event(event)

    def _drop_channels(self) -> None:
        if self.connection.cedar:
            for channel in self._channels:
                self._account_unread(channel)
        self._channels = [Channel(), Channel()]

    def _account_unread(self, channel: Channel) -> None:
        if channel.protection.has_key():
            self.context.coverage.of(self.connection).unknown += channel.captured
        else:
            self.context.coverage.of(self.connection).encrypted += channel.captured
        channel.captured = 0

    def _limit(self, name: str, detail: str) -> None:
        self.context.observer.event(LimitReached(name, detail, self.time, self.frame))


def _is_held_up(end: End) -> bool:
    return bool(end.unacked_since or end.zero_window_since)


def _only_layout(shape: Shape) -> Layout | None:
    """What a sealed message must be, going by its place in the conversation."""
    if isinstance(shape, FirstOf) and shape is not messages.TELLTALE:
        return _only_layout(shape.alternatives[0])
    if isinstance(shape, Result):
        return shape.success
    return shape if isinstance(shape, Layout) else None
