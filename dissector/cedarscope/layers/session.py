"""Whole messages for `sniff`. The engine reassembles and decrypts, since Scapy's TCPSession fills holes with zeros."""

from collections import deque
from collections.abc import Iterator

from scapy.config import conf
from scapy.error import warning
from scapy.fields import FlagValue
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.inet6 import IPv6
from scapy.packet import Packet
from scapy.sessions import DefaultSession
from scapy.supersocket import IterSocket, SuperSocket
from scapy.utils import PcapNgReader, PcapReader

from cedarscope.capture.packet import RAW
from cedarscope.capture.writer import SNAP_LENGTH
from cedarscope.layers.blank import blank_layer
from cedarscope.layers.message import message_layer
from cedarscope.layers.opaque import CedarUnread
from cedarscope.pipeline.engine import Engine
from cedarscope.pipeline.keyfiles import load_keys
from cedarscope.pipeline.reading import Paths, as_list
from cedarscope.protocol.events import GaveUp, Message, Observer
from cedarscope.protocol.layout import SEALED, UNKNOWN
from cedarscope.wire.keyring import KeyRing

_MAX_IP_PAYLOAD = 65_000  # a longer message gets lengths of 0, as under segmentation offload
_LINK_TYPE = 0xFFFF  # the upper bits of a pcap file's field describe a frame check sequence
_PUSH_ACK = 0x18
_TCP_FLAGS = TCP.flags.names


class _Inbox(Observer):
    def __init__(self) -> None:
        self.packets: deque[Packet] = deque()

    def message(self, message: Message) -> None:
        # At once, since a connection that CCB reverses has its ends swapped just after this message.
        self.packets.append(_packet(message))

    def limit(self, event: GaveUp) -> None:
        warning("CEDAR: %s", event.detail)


class CedarSession(DefaultSession):
    """Makes `sniff` yield one packet for each CEDAR message: its addresses, its ports and its layer.

    `keys` names one or more key files, as `--keys` does. Each file or interface is followed by itself.
    """

    def __init__(self, keys: Paths = ()) -> None:
        super().__init__()
        self._ring = KeyRing()
        for note in load_keys(self._ring, as_list(keys)):
            warning("%s", note)
        self._inbox = _Inbox()
        self._engines: dict[SuperSocket, Engine] = {}

    def recv(self, sock: SuperSocket) -> Iterator[Packet]:
        if sock not in self._engines:
            self._engines[sock] = Engine(self._inbox, self._ring)
        try:
            _feed(sock, self._engines[sock])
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


def _feed(sock: SuperSocket | PcapReader, engine: Engine) -> None:
    """Moves one frame into the engine."""
    # From a file, the bare record will do. Scapy would make a packet of it, at several times the cost of decoding it.
    if isinstance(sock, PcapNgReader):
        data, record = sock._read_packet(SNAP_LENGTH)
        # A simple packet block has no time.
        time = engine.sink.now() if record.tshigh is None else ((record.tshigh << 32) + record.tslow) / record.tsresol
        engine.sink.push(data, time, record.linktype, record.wirelen)
    elif isinstance(sock, PcapReader):
        data, (seconds, ticks, length, _) = sock._read_packet(SNAP_LENGTH)
        rate = 1_000_000_000 if sock.nano else 1_000_000
        engine.sink.push(data, (seconds * rate + ticks) / rate, sock.linktype & _LINK_TYPE, length)
    else:
        _feed_packet(sock, engine)


def _feed_packet(sock: SuperSocket, engine: Engine) -> None:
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
        packet = blank_layer(IPv6, {"plen": length, "src": message.src, "dst": message.dst})
    else:
        packet = blank_layer(IP, {"options": [], "len": length, "src": message.src, "dst": message.dst})
    transport: Packet
    if connection.flow is None:
        transport = blank_layer(UDP, {"sport": sport, "dport": dport, "len": length})
    else:
        transport = blank_layer(TCP, {"sport": sport, "dport": dport, "flags": FlagValue(_PUSH_ACK, _TCP_FLAGS)})
    below: Packet = packet
    below.time = message.time
    for layer in (transport, *_layers(message)):
        below.add_payload(layer)
        layer.time = message.time
        below = layer
    return packet


def _layers(message: Message) -> Iterator[Packet]:
    has_type = message.layout is not UNKNOWN and message.layout is not SEALED
    if has_type and (message.fields or not message.sealed):
        yield message_layer(message.type).from_fields(message.fields, message.prefixed)
    if message.sealed or not has_type:
        reason = "encrypted" if message.sealed else "unknown"
        expected = message.type if has_type else None
        yield blank_layer(CedarUnread, {"reason": reason, "expected": expected, "size": message.size})
