"""Follows one TCP connection, segment by segment."""

from typing import Final

from mypy_extensions import i64

from cedarscope.capture.packet import Packet
from cedarscope.streams.copies import STAMPED_WINDOW
from cedarscope.streams.delivery import Delivery
from cedarscope.streams.direction import SHORTEST_PAUSE, SHORTEST_STEP, Direction, HeldSegment
from cedarscope.streams.flow import CALLEE, CALLER, NOBODY, Flow
from cedarscope.streams.header import ACK, FIN, RST, SYN, UNSET, TcpHeader
from cedarscope.streams.listener import Listener, StreamListener

GRACE: Final = 0.1  # how long the capture may lag in showing bytes that are already acknowledged
ONE_WAY_PATIENCE: Final = 3.0  # how long to wait for a retransmission where no ACK can be seen


def _give_up_one_way(seen: Direction, unseen: Direction, time: float) -> None:
    """Marks the holes that are not worth waiting for when only one direction is captured."""
    unseen.stale = unseen.end.acked
    for segment in seen.held:
        if time - segment.time < ONE_WAY_PATIENCE or segment.offset > seen.end.sent:
            break
        seen.stale = segment.offset


class TcpConnection:
    closed: bool = False
    unsettled: bool = False  # the last segment left something for `settle` to do
    settled_at: float = 0.0  # the time of the last packet that left nothing to wait for
    grace_ends: float = 0.0
    review_at: float = 0.0  # when to check whether it has aged out
    _last_syn: float = 0.0
    _last_syn_ack: float = 0.0

    def __init__(self, flow: Flow, caller_key: int, callee_key: int) -> None:
        self.flow = flow
        self.caller_key = caller_key  # address and port in one number
        self.callee_key = callee_key
        self.caller = Direction(CALLER, flow.ends[0])
        self.callee = Direction(CALLEE, flow.ends[1])
        self.delivery = Delivery(StreamListener(), self.caller, self.callee)

    def announce(self, listener: Listener, header: TcpHeader, time: float) -> None:
        """Tells the listener of the connection, before `segment` is given its first packet."""
        if header.flags & SYN:
            self._handshake(header, time)
        self.delivery.listener = listener.connection(self.flow)

    def is_replaced_by(self, header: TcpHeader, from_caller: bool, time: float) -> bool:
        """Whether this SYN or SYN-ACK belongs to a new connection between the same ports."""
        flow = self.flow
        direction = self.caller if from_caller else self.callee
        if self.closed and flow.accepted and time - flow.started > STAMPED_WINDOW:  # too late to be a stray copy
            return True
        if direction.origin != UNSET:
            return direction.origin != (header.sequence + 1) & 0xFFFFFFFF
        if header.flags & ACK:
            return from_caller or not 0 <= self.caller.offset(header.acknowledged) <= self.caller.end.sent
        return True

    def moves_on(self, from_caller: bool, packet: Packet, header: TcpHeader) -> bool:
        """Whether a segment does what none before it has, and so can be no copy. False does not say that it is one."""
        direction = self.caller if from_caller else self.callee
        peer = self.callee if from_caller else self.caller
        if self.closed or not direction.end.packets:
            return not self.closed
        if header.flags & (SYN | RST | ACK) != ACK or direction.origin == UNSET or peer.origin == UNSET:
            return False
        if header.payload < packet.end or header.flags & FIN:
            return direction.offset(header.sequence) == direction.end.sent and direction.fin_offset == UNSET
        return peer.end.acked < peer.offset(header.acknowledged) <= peer.end.sent

    def clock_stepped_since(self, from_caller: bool, header: TcpHeader, time: float) -> float:
        """If this segment shows that the capture's clock was set forward, the last time known to be before that."""
        direction = self.caller if from_caller else self.callee
        since = direction.end.last_data
        return since if time - since > SHORTEST_STEP and direction.has_outrun_sender(header.stamp, time) else 0.0

    def missed(self) -> int:
        return self.caller.end.missed + self.callee.end.missed

    def segment(self, from_caller: bool, packet: Packet, header: TcpHeader, time: float, frame: int) -> None:
        direction = self.caller if from_caller else self.callee
        peer = self.callee if from_caller else self.caller
        flags = header.flags
        sequence = header.sequence
        flow = self.flow
        end = direction.end
        if not self.unsettled:
            self.settled_at = flow.last_packet
        if flags & SYN:
            if end.packets or peer.end.packets:
                self._handshake(header, time)
            sequence = (sequence + 1) & 0xFFFFFFFF
        elif self._last_syn_ack and from_caller:
            if self._last_syn and not flags & RST:
                flow.round_trip = flow.callee_round_trip + time - self._last_syn_ack
            self._last_syn_ack = 0.0
        if not end.packets:
            end.ttl = packet.ttl
        end.packets += 1
        end.last_packet = flow.last_packet = time
        flow.last_frame = frame
        answers: i64 = 0
        if flags & ACK:
            answers = self._acknowledge(peer, header.acknowledged, time)
        if flags & RST:
            self._reset(direction, sequence, flags, packet.ttl, time, frame)
            return
        if header.window:
            end.zero_window_since = 0.0
        elif not end.zero_window_since:
            end.zero_window_since = time
        if header.payload < packet.end or flags & FIN:
            self._payload(direction, peer, packet, header, sequence, answers, time, frame)
        elif direction.origin != UNSET:  # a keep-alive's number is one short, so an empty segment sets no origin
            self._imply(direction, sequence, time)

    def settle(self, time: float, frame: int) -> None:
        """Hands on what can be, and closes the connection if it is over."""
        caller = self.caller
        callee = self.callee
        if not caller.end.packets:
            _give_up_one_way(callee, caller, time)
        elif not callee.end.packets:
            _give_up_one_way(caller, callee, time)
        self.delivery.drain(time, frame)
        complete = caller.next >= caller.end.sent and callee.next >= callee.end.sent
        self.unsettled = not complete or self.delivery.held_bytes > 0
        if (caller.finished and callee.finished) or (complete and self.flow.reset_by != NOBODY):
            self.close(time, frame)

    def begin_grace(self, time: float) -> bool:
        """Starts the wait for bytes that will not be sent again. False if there are none, or it is running."""
        if self.grace_ends or self.closed:
            return False
        for direction in (self.caller, self.callee):
            direction.overdue = direction.end.acked if self.flow.reset_by == NOBODY else direction.end.sent
            if direction.overdue > max(direction.next, direction.stale):
                self.grace_ends = time + GRACE
        return self.grace_ends > 0.0

    def end_grace(self) -> None:
        self.grace_ends = 0.0
        for direction in (self.caller, self.callee):
            direction.stale = max(direction.stale, direction.overdue)

    def close(self, time: float, frame: int) -> None:
        self.delivery.abandon(time, frame)
        self.closed = self.flow.over = True
        self.delivery.listener.close(time, frame)
        self.delivery.listener = StreamListener()  # the connection lingers, and the listener's state need not

    def _handshake(self, header: TcpHeader, time: float) -> None:
        flow = self.flow
        sequence = header.sequence
        if not header.flags & ACK:
            flow.syns += 1
            flow.initial_sequence = sequence
            self.caller.origin = (sequence + 1) & 0xFFFFFFFF
            self._last_syn = time
            return
        self.callee.origin = (sequence + 1) & 0xFFFFFFFF
        if self.caller.origin == UNSET:
            self.caller.origin = header.acknowledged
            flow.initial_sequence = (self.caller.origin - 1) & 0xFFFFFFFF
        if not flow.accepted:
            flow.accepted = self._last_syn_ack = time
            flow.callee_round_trip = time - self._last_syn if self._last_syn else 0.0

    def _acknowledge(self, direction: Direction, number: i64, time: float) -> i64:
        """Applies an ACK of `direction`'s bytes, and returns how many it covers."""
        if direction.origin == UNSET:
            direction.origin = number
        offset = self._imply(direction, number, time)
        if offset > direction.end.acked:
            direction.acknowledge(offset, time)
        return offset

    def _imply(self, direction: Direction, sequence: i64, time: float) -> i64:
        offset = direction.implied(sequence)
        if offset > direction.end.sent:
            self.unsettled = True
            if not self._extend(direction, offset, time):
                return 0
        return offset

    def _extend(self, direction: Direction, offset: i64, time: float) -> bool:
        moved = max(self.caller.end.last_data, self.callee.end.last_data) or self.flow.started
        if not direction.reach(offset, time):
            return False
        if not direction.end.unacked_since:
            direction.end.unacked_since = time
            direction.end.idle_before = time - moved
            if time - moved >= SHORTEST_PAUSE:
                peer = self.callee if direction is self.caller else self.caller
                direction.resume(peer.end, moved, self.flow.round_trip, time)
        return True

    def _payload(
        self,
        direction: Direction,
        peer: Direction,
        packet: Packet,
        header: TcpHeader,
        sequence: i64,
        answers: i64,
        time: float,
        frame: int,
    ) -> None:
        end = direction.end
        if direction.origin == UNSET:
            direction.origin = sequence
        start = header.payload
        size = packet.end - start
        offset = direction.offset(sequence)
        stop = offset + size
        recut = direction.is_recut(offset, packet.view, header.stamp)
        if size and offset < end.sent and not recut and not peer.end.zero_window_since:
            direction.repeat(offset, size, time)
        if direction.fin_offset != UNSET and stop > direction.fin_offset:
            return
        believed = stop <= end.sent or self._extend(direction, stop, time)
        if size > end.largest_acked and stop > min(direction.next, end.acked) and believed:
            direction.measure(size, stop)
        if offset == direction.next and answers <= peer.next and not direction.held:
            self.delivery.hand_on(direction, packet.block, start, packet.stop, packet.end, time, frame)
        elif stop > direction.next:
            self.unsettled = True
            if size:
                self.delivery.hold(
                    direction, HeldSegment(offset, packet.block[start : packet.stop], size, answers, time, frame)
                )
        if header.flags & FIN and not end.fin and stop >= end.sent - 1:
            direction.fin_answers = answers
            self._fin(direction, stop, time, frame)

    def _fin(self, direction: Direction, offset: i64, time: float, frame: int) -> None:
        end = direction.end
        offset = max(offset, direction.next)
        if offset > end.sent:  # no later packet can confirm a jump to a FIN, so the FIN itself counts as the second one
            self._extend(direction, offset, time)
        end.sent = direction.fin_offset = offset  # an ACK captured ahead of the FIN counted it as a byte
        if end.acked >= offset and end.acked:
            direction.acknowledge(offset, end.last_acked)
        end.fin = time
        direction.fin_frame = frame
        self._closing(direction, time, frame)

    def _reset(self, direction: Direction, sequence: i64, flags: i64, ttl: i64, time: float, frame: int) -> None:
        # A socket that aborts numbers its reset after its last byte. Any other reset only echoes a number.
        if flags & ACK and direction.origin != UNSET:
            self._imply(direction, sequence, time)
        if self.flow.reset_by == NOBODY:
            self.flow.reset_by = direction.index
            self.flow.reset_ttl = ttl
        self._closing(direction, time, frame)

    def _closing(self, direction: Direction, time: float, frame: int) -> None:
        self.unsettled = True
        if self.flow.closed_by == NOBODY:
            self.flow.closed_by = direction.index
            self.flow.closed_at = time
            self.flow.closed_frame = frame
