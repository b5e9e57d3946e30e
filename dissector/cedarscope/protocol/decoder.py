"""The protocol stage as a whole: streams in, events out."""

from cedarscope.protocol.context import Context, FileSink
from cedarscope.protocol.conversation import converse
from cedarscope.protocol.events import LimitReached, Observer, Tick
from cedarscope.protocol.guard import Guard, GuardedLink
from cedarscope.protocol.link import Link
from cedarscope.protocol.udp import UdpDecoder
from cedarscope.streams.flow import Flow
from cedarscope.streams.listener import Listener, StreamListener
from cedarscope.wire.datagram import Datagram
from cedarscope.wire.keyring import KeyRing


class Decoder(Listener):
    def __init__(self, observer: Observer, ring: KeyRing, files: FileSink | None = None) -> None:
        self._context = Context(observer, ring, files or FileSink())
        self._udp = UdpDecoder(self._context)
        self._guard = Guard(observer)
        self._active: set[Link] = set()  # those that may be stuck
        self.coverage = self._context.coverage

    def connection(self, flow: Flow) -> StreamListener:
        return GuardedLink(Link(flow, self._context, converse, self._active), self._guard)

    def datagram(
        self, src: str, src_port: int, dst: str, dst_port: int, data: bytes, size: int, time: float, frame: int
    ) -> None:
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
        self._context.sessions.tick(time)
        self._context.observer.event(Tick(time, 0))

    def limit(self, name: str, detail: str, time: float, frame: int) -> None:
        self._context.observer.event(LimitReached(name, detail, time, frame))

    def end(self, time: float) -> None:
        """Call after the reassembler has closed every connection."""
        self._udp.give_up(time, cut_off=False)
        self._udp.give_up(float("inf"), cut_off=True)
        if count := self._context.sessions.ring.cut_short:
            self.limit("key-trials", f"the search for {count:,} sessions' keys stopped before the last key", time, 0)
        self._context.observer.finish(time)


def _number(link: Link) -> int:
    return link.flow.number
