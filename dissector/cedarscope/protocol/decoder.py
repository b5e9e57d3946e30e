"""The protocol stage as a whole: streams in, events out."""

from cedarscope.protocol.context import Context, FileSink
from cedarscope.protocol.conversation import converse
from cedarscope.protocol.dns import DNS_PORT, LookupTimer
from cedarscope.protocol.events import CaptureLapse, GaveUp, Observer, Tick
from cedarscope.protocol.guard import Guard, GuardedLink
from cedarscope.protocol.link import Link
from cedarscope.protocol.sessions import MAX_SESSIONS
from cedarscope.protocol.udp import UdpDecoder
from cedarscope.streams.flow import Flow
from cedarscope.streams.listener import Listener, StreamListener
from cedarscope.wire.datagram import Datagram
from cedarscope.wire.keyring import MAX_CLAIMS, KeyRing


class Decoder(Listener):
    def __init__(self, observer: Observer, ring: KeyRing, files: FileSink | None = None) -> None:
        self._context = Context(observer, ring, files or FileSink())
        self._udp = UdpDecoder(self._context)
        self._lookups = LookupTimer(observer)
        self._guard = Guard(observer)
        self._active: set[Link] = set()  # those that may be stuck
        self.coverage = self._context.coverage

    def connection(self, flow: Flow) -> StreamListener:
        return GuardedLink(Link(flow, self._context, converse, self._active), self._guard)

    def datagram(
        self, src: str, src_port: int, dst: str, dst_port: int, data: bytes, size: int, time: float, frame: int
    ) -> None:
        if dst_port == DNS_PORT or src_port == DNS_PORT:
            self._lookups.receive(src, src_port, dst, dst_port, data, time, frame)
            return
        arrival = Datagram(src, src_port, dst, dst_port, time, frame)
        arrival.truncated = len(data) < size
        try:
            self._udp.receive(arrival, data)
        except Exception as error:
            self._guard.failed(error, f"a UDP message from {src}", time, frame)

    def tick(self, time: float) -> None:
        for link in sorted(self._active, key=_number):
            try:
                link.tick(time)
            except Exception as error:
                self._guard.link_failed(link, error, time, link.frame)
        self._udp.give_up(time, cut_off=False)
        self._lookups.tick(time)
        self._context.sessions.tick(time)
        self._context.observer.event(Tick(time, 0))

    def lapse(self, sign: str, start: float, end: float) -> None:
        self._context.observer.event(CaptureLapse(sign, start, end))

    def limit(self, name: str, detail: str, time: float, frame: int) -> None:
        self._context.observer.event(GaveUp(name, detail, time, frame))

    def end(self, time: float) -> None:
        """Call after the reassembler has closed every connection."""
        self._udp.give_up(time, cut_off=False)
        self._udp.give_up(float("inf"), cut_off=True)
        sessions = self._context.sessions
        if sessions.overflowed:
            self.limit("sessions", f"of over {MAX_SESSIONS:,} sessions, the older ones were forgotten", time, 0)
        if sessions.ring.overflowed:
            self.limit("claim-ids", f"of over {MAX_CLAIMS:,} claim ids, the older ones were forgotten", time, 0)
        if count := sessions.ring.cut_short:
            stopped = f"for {count:,} sessions the search stopped before it had tried all {sessions.ring.size:,} keys"
            self.limit("key-trials", f"{stopped}, so the key log may hold theirs", time, 0)
        self._context.observer.finish(time)


def _number(link: Link) -> int:
    return link.flow.number
