"""Whole messages for `sniff`. The engine reassembles and decrypts, since Scapy's TCPSession fills holes with zeros."""

from collections import deque
from collections.abc import Iterator

from scapy.config import conf
from scapy.error import warning
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.inet6 import IPv6
from scapy.packet import Packet
from scapy.sessions import DefaultSession
from scapy.supersocket import IterSocket, SuperSocket

from cedarscope.capture.packet import RAW
from cedarscope.capture.writer import SNAP_LENGTH
from cedarscope.layers.message import message_layer
from cedarscope.layers.opaque import CedarUnread
from cedarscope.pipeline.engine import Engine
from cedarscope.pipeline.keyfiles import load_keys
from cedarscope.pipeline.reading import Paths, listed
from cedarscope.protocol.events import LimitReached, Message, Observer
from cedarscope.protocol.layout import SEALED, UNKNOWN
from cedarscope.wire.keyring import KeyRing

_MAX_IP_PAYLOAD = 65_000  # a longer message gets lengths of 0, as under segmentation offload


class _Inbox(Observer):
    def __init__(self) -> None:
        self.packets: deque[Packet] = deque()

    def message(self, message: Message) -> None:
        # At once, since a connection that CCB reverses has its ends swapped just after this message.
        self.packets.append(_packet(message))

    def limit(self, event: LimitReached) -> None:
        warning("CEDAR: %s", event.detail)


class CedarSession(DefaultSession):
    """Makes `sniff` yield one packet for each CEDAR message: its addresses, its ports and its layer.

    `keys` names one or more key files, as `--keys` does. Each file or interface is followed by itself.
    """

    def __init__(self, keys: Paths = ()) -> None:
        super().__init__()
        self._ring = KeyRing()
        for note in load_keys(self._ring, listed(keys)):
            warning("%s", note)
        self._inbox = _Inbox()
        self._engines: dict[SuperSocket, Engine] = {}

    def recv(self, sock: SuperSocket) -> Iterator[Packet]:
        if sock not in self._engines:
            self._engines[sock] = Engine(self._inbox, self._ring)
        try:
            _pour(sock, self._engines[sock])
        except EOFError:
            self._engines.pop(sock).end()
            yield from self._deliver()
            raise
        yield from self._deliver()

    def flush(self) -> list[Packet]:
        """Ends every connection and returns what was still held. For a sniff that stopped before its input ended."""
        while self._engines:
            self._engines.popitem()[1].end()
        return list(self._deliver())

    def _deliver(self) -> Iterator[Packet]:
        while self._inbox.packets:
            yield self._inbox.packets.popleft()


def _pour(sock: SuperSocket, engine: Engine) -> None:
    """Moves one frame into the engine."""
    if isinstance(sock, IterSocket):
        frame = next(sock.iter, None)  # its recv would drop the packet's time
        if frame is None:
            raise EOFError
        data = bytes(frame)
    else:
        # Scapy would cut the frame at 65,535 bytes, and spend most of its time on layers that the engine reads again.
        frame = sock.recv(SNAP_LENGTH, stop_dissection_after=Packet)
        if frame is None:
            return
        data = frame.original
    link = RAW if isinstance(frame, IP | IPv6) else conf.l2types.layer2num.get(type(frame))
    if link is not None:
        engine.sink.push(data, float(frame.time), link, frame.wirelen or 0)


def _packet(message: Message) -> Packet:
    connection = message.connection
    sport, dport = connection.client_port, connection.server_port
    if not message.from_client:
        sport, dport = dport, sport
    length = 0 if message.size > _MAX_IP_PAYLOAD else None
    packet: Packet
    if ":" in message.src:
        packet = IPv6(src=message.src, dst=message.dst, plen=length)
    else:
        packet = IP(src=message.src, dst=message.dst, len=length)
    if connection.flow is None:
        packet.add_payload(UDP(sport=sport, dport=dport, len=length))
    else:
        packet.add_payload(TCP(sport=sport, dport=dport, flags="PA"))
    for layer in _layers(message):
        packet.add_payload(layer)
    for layer in packet.iterpayloads():
        layer.time = message.time
    return packet


def _layers(message: Message) -> Iterator[Packet]:
    has_type = message.layout is not UNKNOWN and message.layout is not SEALED
    if has_type and (message.fields or not message.sealed):
        yield message_layer(message.type).from_fields(message.fields, message.prefixed)
    if message.sealed or not has_type:
        reason = "encrypted" if message.sealed else "unknown"
        yield CedarUnread(reason=reason, expected=message.type if has_type else None, size=message.size)
