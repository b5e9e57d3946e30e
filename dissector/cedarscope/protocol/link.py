"""Drives one TCP connection's dialogue: frames the bytes that it asks for, and holds back those that it has not yet."""

from collections.abc import Callable
from typing import Final

from mypy_extensions import i64

from cedarscope.protocol.backlog import FIN, Backlog
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.protocol.connection import Connection
from cedarscope.protocol.context import Context
from cedarscope.protocol.events import Ended, Fragment, GaveUp, Message, TransferEvent
from cedarscope.protocol.expectations import NOT_OWED, Closed, Dialogue, Expectation, OutOfStep
from cedarscope.protocol.intake import read_fragment, read_message
from cedarscope.protocol.layout import UNKNOWN
from cedarscope.protocol.sandbox import Transfer
from cedarscope.protocol.stalls import is_stuck, waiting
from cedarscope.streams.flow import CALLEE, CALLER, NOBODY, Flow
from cedarscope.streams.listener import StreamListener
from cedarscope.wire.boundary import OPENING_SIZE, opens_with_command
from cedarscope.wire.channel import FOUND, LOST, NOTHING, Channel

MAX_BACKLOG: Final = 16 << 20  # bytes that one side may send while the dialogue waits for the other
MAX_FOREIGN: Final = 32 << 10  # bytes searched for CEDAR on a connection that has shown none
_MIN_UNFRAMED: Final = 256 << 10  # bytes that may be a file: by then, ssh under condor_ssh_to_job would have answered
_MAX_UNDECIDED: Final = 4 << 20  # the most that Linux sends by default before it needs an ACK
_QUIET: Final = 1.0  # seconds with no new bytes, after which a stuck connection is reported
_EXPECTS_NOTHING: Final = Expectation(CLIENT, NOT_OWED, None, None)


class Link(StreamListener):
    """An `end` is TCP's caller or callee, and a `side` the command's client or server. `flipped` relates them."""

    def __init__(
        self, flow: Flow, context: Context, converse: Callable[["Link"], Dialogue[None]], active: set["Link"]
    ) -> None:
        caller, callee = flow.ends
        self.flow = flow
        self.context = context
        self.connection = Connection(caller.address, caller.port, callee.address, callee.port, flow)
        self.from_start = bool(flow.syns or flow.accepted)
        self.paced = True  # the capture shows the pace of file data, and the TCP windows that explain a stall
        self.transfer: Transfer | None = None
        self.time = flow.started  # of the last bytes read
        self.frame = flow.first_frame

        self._converse = converse
        self._reading = False  # from the first bytes on
        self._dialogue: Dialogue[None] | None = None  # while it is reading, until what it expects is lasting
        self._expected = _EXPECTS_NOTHING
        self._channels = [Channel(), Channel()]
        self._backlog = Backlog()
        self._has_sent = [False, False]
        self._finished = [False, False]
        self._ignoring = False  # it is not CEDAR, or its dialogue is over
        self._cut: Ended | None = None  # made when a FIN comes in place of a message
        self._ended = False
        self._active = active  # the links that get ticks
        self._last_data = flow.started
        self._is_active = True  # spares each packet a look-up in the set
        active.add(self)

    # What a dialogue uses.

    def channel(self, side: int) -> Channel:
        return self._channels[side ^ self.connection.flipped]

    def has_unread(self, side: int) -> bool:
        return self._backlog.has_bytes(side ^ self.connection.flipped)

    def is_over(self) -> bool:
        return self._finished[CALLER] and self._finished[CALLEE]

    def begin_handshake(self) -> None:
        """AES authenticates the packets from here on, so they are kept."""
        for channel in self._channels:
            channel.begin_handshake()

    def end_handshake(self) -> None:
        for channel in self._channels:
            channel.end_handshake()

    def take_fragment(self, side: int) -> Fragment:
        """What a side has sent since its last message, unreported."""
        end = self.connection.end(side)
        return read_fragment(self.connection, side, self.channel(side), end.last_data, self.flow.last_frame)

    def restart(self) -> None:
        """Another conversation begins, in plaintext."""
        self._drop_channels()
        self.connection.method = ""

    # What the guard uses.

    def held(self) -> int:
        """The memory that its unfinished messages and handshake take."""
        ads = sum([len(ad.data) for ad in (self.connection.offer, self.connection.policy) if ad is not None])
        return ads + self._backlog.size + self._channels[CALLER].held() + self._channels[CALLEE].held()

    def abandon(self) -> None:
        """Stops reading, and lets go of what is held. That and all later bytes count as unknown."""
        connection, dialogue, transfer = self.connection, self._dialogue, self.transfer
        connection.out_of_step, connection.offer, connection.policy = True, None, None
        self._stop_reading()
        self._is_active, self.transfer = False, None
        self._active.discard(self)
        if dialogue is not None:
            dialogue.close()
        for end in (CALLER, CALLEE):
            self._channels[end].pass_over(self._backlog.clear(end))
        self._drop_channels()
        if transfer is not None:
            transfer.has_holes, transfer.current, transfer.ended = True, None, self.time
            transfer.last_frame = self.frame
            self.context.observer.event(TransferEvent(transfer, True, self.time, self.frame))

    # What the reassembler calls.

    def data(self, end: i64, block: bytes, start: i64, stop: i64, time: float, frame: int) -> None:
        if not self._reading and not self._ignoring:
            self._begin(end, block[start : min(stop, start + OPENING_SIZE)])
        if self._ignoring:
            self._channels[end].pass_over(stop - start)
            return
        self._arrive(end, stop - start, time)
        # The usual case: the dialogue is waiting for just these bytes, so they are never copied.
        while start < stop and self._is_waiting_for(end):
            channel = self._channels[end]
            start = channel.take(block, start, stop, time)
            if channel.outcome != NOTHING:
                self._settle(end, time, frame)
        if start < stop:
            self._backlog.add(end, block[start:stop], 0, time, frame)
        if self._backlog.size:
            self._drain()
        channel = self._channels[end]
        if channel.searched > MAX_FOREIGN or (not self.connection.cedar and channel.captured > MAX_FOREIGN):
            self._no_framing(end, time, frame)

    def gap(self, end: int, size: int, time: float, frame: int) -> None:
        if not self._reading and not self._ignoring:
            self._begin(end, b"")
        if not self._ignoring:
            self._arrive(end, size, time)
            self._backlog.add(end, b"", size, time, frame)
            self._drain()

    def finish(self, end: int, time: float, frame: int) -> None:
        if self._reading and not self._ignoring and not self._finished[end]:
            if self._is_waiting_for(end):
                self._take_fin(end, time, frame)
            else:
                self._backlog.add(end, b"", FIN, time, frame)
            self._drain()

    def close(self, time: float, frame: int) -> None:
        self.finish(CALLER, time, frame)
        self.finish(CALLEE, time, frame)
        self._active.discard(self)
        self._reading, self._dialogue = False, None
        if self.connection.cedar:
            self._report_fragments()
            self.context.count_missed(self.connection, self.flow.ends[CALLER].missed + self.flow.ends[CALLEE].missed)
        self._end(self._cut or Ended(self.connection, "", NOBODY, False, time, frame))

    def tick(self, time: float) -> None:
        """Reports the connection if it is stuck, and otherwise stops watching it until more bytes come."""
        if self._ended or not is_stuck(self.connection, self.flow, self._expected):
            self._is_active = False
            self._active.discard(self)
        elif time - self._last_data >= _QUIET:
            event = waiting(self.connection, self.flow, self._expected, self._last_data, time)
            event.transfer = self.transfer
            event.in_file = self.transfer is not None and self.transfer.current is not None and self.paced
            self.context.observer.event(event)

    # Feeding the dialogue.

    def _begin(self, end: int, head: bytes) -> None:
        """Decides from the first bytes whether this can be CEDAR, and whether its start is in the capture."""
        opens = end == CALLER and opens_with_command(head, self.from_start)
        if self.from_start and end == CALLER and len(head) == OPENING_SIZE and not opens:
            self._ignoring = True
            return
        self.from_start = opens or (self.from_start and end == CALLER and bool(head))
        self.connection.cedar = opens
        self._reading, self._dialogue = True, self._converse(self)
        self._expected = next(self._dialogue)

    def _no_framing(self, end: int, time: float, frame: int) -> None:
        """A long stretch has had no packet boundary. It is another protocol, or the middle of a file."""
        channel, flow, peer = self._channels[end], self.flow, self.flow.ends[1 - end]
        if self._expected.tentative and not (flow.syns or flow.accepted or self._has_sent[1 - end]):
            if channel.in_unframed_file():
                return
            # Holes hide the framing of any stream, and a capture of one direction hides the peer's answers.
            if channel.searched > _MIN_UNFRAMED and channel.searched_since_hole() > MAX_FOREIGN and peer.packets:
                channel.skip_unframed_file()
                self._resume(Fragment(self.connection, end ^ self.connection.flipped, 0, time, frame), None)
            if channel.searched < _MAX_UNDECIDED:
                return
        if not self.connection.cedar:
            self._ignoring = True
            self._drop_channels()

    def _arrive(self, end: i64, size: i64, time: float) -> None:
        self._last_data = time
        self._has_sent[end] = True
        if not self._is_active:
            self._is_active = True
            self._active.add(self)
        if self.transfer is not None and end ^ self.connection.flipped == self.transfer.sender:
            self.transfer.advance(time, size)

    def _expects(self, end: i64) -> bool:
        expected = self._expected
        return (expected.client if end ^ self.connection.flipped == CLIENT else expected.server) is not None

    def _is_waiting_for(self, end: i64) -> bool:
        return not self._backlog.size and self._expects(end) and not self._expected.peek

    def _drain(self) -> None:
        while self._reading:
            end = self._next_to_read()
            if self._can_never_come():
                self._close_dialogue()
            elif end != NOBODY and (not self._expected.peek or self._peek(end)):
                self._step(end)
            elif self._backlog.size > MAX_BACKLOG:
                detail = f"{MAX_BACKLOG >> 20} MiB came while the other side's message was due"
                self.context.observer.event(GaveUp("backlog", detail, self.time, self.frame))
                self._lose_step()
            else:
                break
        if self._cut is not None:
            self._end(self._cut)

    def _next_to_read(self) -> int:
        """The end whose bytes are in the backlog and expected, or NOBODY."""
        from_caller = self._backlog.first(CALLER) if self._expects(CALLER) else None
        from_callee = self._backlog.first(CALLEE) if self._expects(CALLEE) else None
        if from_caller is None:
            return NOBODY if from_callee is None else CALLEE
        return CALLER if from_callee is None or from_caller.order < from_callee.order else CALLEE

    def _step(self, end: int) -> None:
        if not self._expects(end) or self._expected.peek:  # a peek has just moved the dialogue on
            return
        channel, segment = self._channels[end], self._backlog.first(end)
        assert segment is not None
        if segment.gap == FIN:
            self._backlog.remove_first(end)
            self._take_fin(end, segment.time, segment.frame)
            return
        if segment.gap:
            segment.gap -= channel.miss(segment.gap, segment.time)
        else:
            segment.position = channel.take(segment.data, segment.position, len(segment.data), segment.time)
        if not segment.gap and segment.position == len(segment.data):
            self._backlog.remove_first(end)
        self._settle(end, segment.time, segment.frame)

    def _take_fin(self, end: int, time: float, frame: int) -> None:
        self._finished[end] = True
        self.time, self.frame = time, frame
        if self._channels[end].in_message() and not self._expected.owed:
            self._note_cut("message", end ^ self.connection.flipped)

    def _peek(self, end: int) -> bool:
        """Shows the dialogue the bytes that it wants to look at, if they have come."""
        data = self._backlog.peek(end, self._expected.peek)
        if data is None:
            return False
        message = Message(self.connection, self._expected.side, 0, self.time, self.frame)
        message.fields["bytes"] = data
        self._resume(message, None)
        return True

    def _settle(self, end: int, time: float, frame: int) -> None:
        """Acts on what a channel has come up with."""
        channel, connection, expected = self._channels[end], self.connection, self._expected
        if channel.outcome == NOTHING:
            return
        side = end ^ connection.flipped
        if channel.outcome == FOUND:
            connection.cedar = True
            self._backlog.put_back(end, channel.pop_replay(), time, frame)
            skipped = read_fragment(connection, side, channel, time, frame)
            if expected.tentative:
                self._resume(skipped, None)
            else:
                self.context.report(skipped)
            return
        self.time, self.frame = time, frame
        if channel.outcome != LOST:
            message = read_message(self.context, connection, side, channel, expected, time, frame)
            connection.count_message(side, time)
            if connection.cedar and not expected.tentative:
                self.context.report(message)
            if message.layout is not UNKNOWN or expected.tolerant:
                self._resume(message, None)
                return
        if expected.tolerant:
            connection.out_of_step = True
        else:
            self._lose_step()

    def _resume(self, message: Message | None, error: Exception | None) -> None:
        dialogue = self._dialogue
        if dialogue is None:
            if error is not None:
                self._stop_reading()
            return
        try:
            if message is not None:
                self._expected = dialogue.send(message)
            elif error is not None:
                self._expected = dialogue.throw(error)
        except StopIteration:
            self._stop_reading()
        if self._expected.lasting:
            self._dialogue = None
        elif self._expected.body is not None:
            self.channel(self._expected.side).expect_body(self._expected.body)

    def _stop_reading(self) -> None:
        self._expected, self._dialogue = _EXPECTS_NOTHING, None
        self._reading, self._ignoring = False, True

    # When things go wrong.

    def _lose_step(self) -> None:
        self.connection.out_of_step = True
        self.channel(self._expected.side).give_up_body()
        self._resume(None, OutOfStep())

    def _can_never_come(self) -> bool:
        expected = self._expected
        if expected.owed or expected.client is None or expected.server is None:
            return self._finished[expected.side ^ self.connection.flipped]
        return self.is_over()

    def _close_dialogue(self) -> None:
        expected = self._expected
        if expected.owed:
            self._note_cut(expected.awaited(), expected.side)
        if expected.body is not None:
            channel = self.channel(expected.side)
            channel.give_up_body()
            self.context.count_cut_file(self.connection, channel.pop_captured())
        self._resume(None, Closed())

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
            self._report_fragments()
        self._channels = [Channel(), Channel()]

    def _report_fragments(self) -> None:
        for side in (CLIENT, SERVER):
            if self.channel(side).captured:
                self.context.report(self.take_fragment(side))
