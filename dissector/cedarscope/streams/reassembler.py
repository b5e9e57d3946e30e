"""The stage's entry point: frames in, calls on a `Listener` out."""

from math import inf
from typing import Final

from librt.strings import read_u16_be
from mypy_extensions import i64

from cedarscope.capture.packet import ETHERNET, ICMP, ICMPV6, MAX_HEADERS, RAW, TCP, UDP, Packet, address_text
from cedarscope.capture.sink import PacketSink
from cedarscope.streams.clock import STEP, Clock
from cedarscope.streams.connection import TcpConnection
from cedarscope.streams.copies import Copies
from cedarscope.streams.flow import End, Flow
from cedarscope.streams.header import ACK, RST, SYN, TcpHeader
from cedarscope.streams.icmp import error_name
from cedarscope.streams.listener import CLOCK_STEP, SILENCE, Listener
from cedarscope.streams.table import ConnectionTable

TICK: Final = 1.0
EARLIEST: Final = 1e-6  # 0.0 means never


def _end(key: int) -> End:
    return End(address_text(key >> 16), key & 0xFFFF)


def _key(address: int, port: i64) -> int:
    """One end of a connection, as its address and port in one number."""
    return address << 16 | int(port)


def _is_first_syn(packet: Packet) -> bool:
    return packet.start + 14 <= packet.stop and packet.block[packet.start + 13] & (SYN | ACK | RST) == SYN


class _DoubtedFrame:
    """A frame that is stamped well after the one before it. Only the next one tells whether its stamp is right."""

    def __init__(
        self, link: i64, block: bytes, start: i64, stop: i64, length: i64, time: float, frame: int, view: i64
    ) -> None:
        self.link = link
        self.data = block[start:stop]
        self.length = length
        self.time = time
        self.frame = frame
        self.view = view


class Reassembler(PacketSink):
    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._table = ConnectionTable(listener)
        self._copies = Copies()
        self._packet = Packet()
        self._header = TcpHeader()
        self._quoted = Packet()  # the one inside an ICMP error
        self._flows = 0
        self._frame = 0
        self._now = EARLIEST  # never goes back
        self._packet_clock = Clock()
        self._tick_clock = Clock()  # apart, since live packets arrive later than their times say
        self._last_stamp = 0.0  # as the capture gives it
        self._last_packet = 0.0
        self._doubted: _DoubtedFrame | None = None
        self._next_tick = 0.0
        self._next_timer = 0.0

    def push(self, data: bytes, time: float, link: i64 = ETHERNET, length: i64 = 0) -> None:
        """Handles one frame at once, under the next number. `length` is its size on the wire, if `data` was cut."""
        self._take(link, data, 0, len(data), max(length, len(data)), time, self._frame + 1, self.view)

    def packet(self, link: i64, block: bytes, start: i64, stop: i64, length: i64, time: float, frame: int) -> None:
        if self._doubted is not None:
            self._release(time)
        if self._last_stamp and time - self._last_stamp > STEP:
            self._doubted = _DoubtedFrame(link, block, start, stop, length, time, frame, self.view)
        else:
            self._take(link, block, start, stop, length, time, frame, self.view)

    def _release(self, next_stamp: float) -> None:
        doubted, self._doubted = self._doubted, None
        if doubted is not None:
            time = doubted.time if next_stamp > doubted.time - STEP else max(next_stamp, self._last_stamp)
            data = doubted.data
            self._take(doubted.link, data, 0, len(data), doubted.length, time, doubted.frame, doubted.view)

    def _take(
        self, link: i64, block: bytes, start: i64, stop: i64, length: i64, stamp: float, frame: int, view: i64
    ) -> None:
        self._last_stamp = stamp
        time = self._packet_clock.steady(stamp)
        if self._last_packet and time - self._last_packet > TICK:
            self._pass_silence(time)
        self._last_packet = time
        self._advance(time)
        self._frame = frame
        packet = self._packet
        packet.view = view
        if not packet.read(link, block, start, stop, length, self._now):
            return
        if packet.protocol == TCP:
            self._tcp(packet)
        elif packet.protocol == UDP:
            self._udp(packet)
        elif packet.protocol in (ICMP, ICMPV6):
            self._icmp(packet)

    def tick(self, time: float) -> None:
        """Lets time pass on a silent wire. Listeners hear of it once a second, however often it is called."""
        self._release(inf)
        self._advance(self._tick_clock.steady(time))

    def now(self) -> float:
        """The time as listeners are told it, which never goes back."""
        return self._now

    def end(self) -> None:
        """Hands on what is still held, and closes every connection."""
        self._release(inf)
        self._report_skipped()
        self._table.close_all(self._now, self._frame)

    def _pass_silence(self, until: float) -> None:
        # Two more ticks show what is left stuck, at the times when a busier capture would have shown it.
        for _ in range(2):
            if self._next_tick <= min(self._last_packet + 2 * TICK, until - TICK):
                self._advance(self._next_tick)
        self._listener.lapse(SILENCE, self._last_packet, until)

    def _advance(self, time: float) -> None:
        if time < self._now:
            time = self._now
        if time >= self._next_timer:
            self._run_timers(time)
        self._now = time

    def _run_timers(self, time: float) -> None:
        if time >= self._next_tick:
            # Ticks fall on whole seconds, so that those of merged captures follow from those of each.
            second = time - time % TICK
            self._end_graces(second)
            self._now = max(self._now, second)
            self._next_tick = second + TICK
            self._listener.tick(self._now)
            self._report_skipped()
            self._table.age(self._now, self._frame)
        self._end_graces(time)
        self._schedule()

    def _end_graces(self, time: float) -> None:
        table = self._table
        while 0.0 < table.next_grace_end() <= time:
            self._now = max(self._now, table.next_grace_end())
            table.end_next_grace(self._now)

    def _schedule(self) -> None:
        self._next_timer = min(self._next_tick, self._table.next_grace_end() or self._next_tick)

    def _report_skipped(self) -> None:
        fragments = self._packet.fragments
        if fragments.overflows:
            detail = f"gave up on {fragments.overflows:,} fragmented IP packets"
            self._listener.limit("ip-fragments", detail, self._now, self._frame)
            fragments.overflows = 0
        if self._packet.too_deep:
            detail = f"skipped {self._packet.too_deep:,} packets with over {MAX_HEADERS} nested headers"
            self._listener.limit("nested-headers", detail, self._now, self._frame)
            self._packet.too_deep = 0

    def _tcp(self, packet: Packet) -> None:
        header = self._header
        if not header.read(packet):
            return
        sender = _key(packet.source, header.source_port)
        receiver = _key(packet.destination, header.destination_port)
        connection = self._table.find(sender, receiver)
        is_new = connection is None or connection.moves_on(sender == connection.caller_key, packet, header)
        if self._copies.segment(packet, header.size, self._now, is_new):
            # A host really does answer each segment in flight with the same reset.
            if self.duplicates or not header.flags & RST:
                self.duplicates += 1
            return
        if connection is None:
            connection = self._open(sender, receiver, header)
        elif header.flags & SYN and connection.is_replaced_by(header, sender == connection.caller_key, self._now):
            self._table.close(connection, self._now, self._frame)
            connection = self._open(sender, receiver, header)
        elif connection.closed:
            return
        elif since := connection.clock_stepped_since(sender == connection.caller_key, header, self._now):
            self._listener.lapse(CLOCK_STEP, since, self._now)
        connection.segment(sender == connection.caller_key, packet, header, self._now, self._frame)
        if connection.unsettled:
            self._table.settle(connection, self._now, self._frame)
            self._schedule()

    def _open(self, sender: int, receiver: int, header: TcpHeader) -> TcpConnection:
        has_higher_port = (sender & 0xFFFF) >= (receiver & 0xFFFF)  # the best guess, with no SYN to go by
        from_caller = (not header.flags & ACK) if header.flags & SYN else has_higher_port
        caller, callee = (sender, receiver) if from_caller else (receiver, sender)
        connection = TcpConnection(
            Flow(self._flows, _end(caller), _end(callee), self._now, self._frame), caller, callee
        )
        self._flows += 1
        self._table.add(connection, self._now, self._frame)
        connection.announce(self._listener, header, self._now)
        return connection

    def _udp(self, packet: Packet) -> None:
        block = packet.block
        at = packet.start
        if at + 8 > packet.stop:
            return
        stated: int = read_u16_be(block, at + 4)
        size = min(stated or packet.end - at, packet.end - at) - 8
        if size < 0:
            return
        if self._copies.datagram(packet, self._now):
            self.duplicates += 1
            return
        self._listener.datagram(
            address_text(packet.source),
            read_u16_be(block, at),
            address_text(packet.destination),
            read_u16_be(block, at + 2),
            block[at + 8 : min(packet.stop, at + 8 + size)],
            size,
            self._now,
            self._frame,
        )

    def _icmp(self, packet: Packet) -> None:
        start = packet.start + 8
        if start >= packet.stop:
            return
        name = error_name(packet.protocol, packet.block[packet.start], packet.block[packet.start + 1])
        quoted = self._quoted
        if not name or not quoted.read(RAW, packet.block, start, packet.stop, packet.end - start, self._now):
            return
        if quoted.protocol == TCP and quoted.start + 4 <= quoted.stop:
            sender = _key(quoted.source, i64(read_u16_be(quoted.block, quoted.start)))
            receiver = _key(quoted.destination, i64(read_u16_be(quoted.block, quoted.start + 2)))
            connection = self._table.find(sender, receiver)
            if (connection is None or connection.closed) and _is_first_syn(quoted):
                # A SYN to a neighbour that does not answer ARP never leaves its host, so this is its only trace.
                quoted.view = packet.view
                self._tcp(quoted)
                connection = self._table.find(sender, receiver)
            if connection is not None and not connection.closed:
                connection.flow.icmp = name
                connection.flow.icmp_from = address_text(packet.source)
