"""Reads, edits, builds and writes captures for tests. A capture is a plain list of `Frame`s.

frames = read(path)
write(tmp_path / "edited.pcap", duplicate(snap(frames[:300], 96)))

talk = Conversation().connect().send(CALLER, b"request").send(CALLEE, b"reply").close()
write(tmp_path / "built.pcap", talk.frames)
"""

import struct
from ipaddress import ip_address
from typing import NamedTuple

import dpkt

from cedarscope.capture import Capture, PacketSink
from cedarscope.capture.packet import ETHERNET, TCP, UDP, Packet, address_text
from cedarscope.capture.writer import PcapngWriter
from cedarscope.streams.flow import CALLEE, CALLER
from cedarscope.streams.header import ACK, FIN, RST, SYN
from cedarscope.streams.reassembler import Reassembler
from support.pcap_writer import PcapWriter

START = 1_700_000_000.0
MACS = bytes.fromhex("020000000002 020000000001")


class Headers(NamedTuple):
    """What a test may select frames by. Whatever a frame lacks is empty."""

    src: str = ""
    dst: str = ""
    protocol: int = 0
    sport: int = 0
    dport: int = 0
    flags: int = 0
    payload: bytes = b""


class Frame(NamedTuple):
    time: float
    data: bytes
    cut: int = 0  # bytes that the snap length took off
    link: int = ETHERNET

    @property
    def length(self):
        return len(self.data) + self.cut

    @property
    def headers(self):
        packet = Packet()
        if not packet.read(self.link, self.data, 0, len(self.data), self.length, self.time):
            return Headers()
        hosts = address_text(packet.source), address_text(packet.destination), packet.protocol
        body = packet.block[packet.start : packet.stop]
        if packet.protocol == TCP:
            return Headers(*hosts, *struct.unpack_from("!HH", body), body[13], body[(body[12] >> 4) * 4 :])
        if packet.protocol == UDP:
            return Headers(*hosts, *struct.unpack_from("!HH", body), 0, body[8:])
        return Headers(*hosts)


class _Collector(PacketSink):
    def __init__(self):
        self.frames = []

    def packet(self, link, block, start, stop, length, time, frame):
        self.frames.append(Frame(time, block[start:stop], length - (stop - start), link))


def read(*paths):
    collector = _Collector()
    for _ in Capture(paths).feed(collector):
        pass
    return collector.frames


def write(path, frames):
    """Writes pcapng if the name says so, else pcap. Returns `path`."""
    with open(path, "wb") as file:
        if str(path).endswith(".pcapng"):
            writer = PcapngWriter(file)
            for frame in frames:
                writer.write(frame.data, frame.time, frame.length, frame.link)
        else:
            writer = PcapWriter(file, frames[0].link if frames else ETHERNET)
            for frame in frames:
                writer.write(frame.data, frame.time, frame.length)
    return path


def replay(frames, listener):
    """Reassembles the frames into `listener`, with no file between. Returns the listener."""
    reassembler = Reassembler(listener)
    for frame in frames:
        reassembler.push(frame.data, frame.time, frame.link, frame.length)
    reassembler.end()
    return listener


# Edits. Each returns a new list; to cut a capture between packets, slice it.


def drop(frames, *numbers):
    """Without the frames of these Wireshark numbers, which count from 1."""
    return [frame for number, frame in enumerate(frames, 1) if number not in numbers]


def snap(frames, size):
    return [frame._replace(data=frame.data[:size], cut=max(frame.cut, frame.length - size)) for frame in frames]


def one_direction(frames, src):
    return [frame for frame in frames if frame.headers.src == src]


def shift(frames, seconds):
    return [frame._replace(time=frame.time + seconds) for frame in frames]


def merge(*captures):
    return sorted((frame for frames in captures for frame in frames), key=lambda frame: frame.time)


def duplicate(frames, delay=1e-5):
    return merge(frames, shift(frames, delay))


def cut_file(path, missing):
    """Takes bytes off the end of a file, as when tcpdump is killed. Returns `path`."""
    path.write_bytes(path.read_bytes()[:-missing])
    return path


def _outer(protocol, payload):
    return ip("198.51.100.1", "198.51.100.2", protocol, payload)


def _ip_in_ip(data):
    return _outer(41 if data[14] >> 4 == 6 else 4, data[14:])


# By name: the link type, and what becomes of an Ethernet frame.
ENCAPSULATIONS = {
    "ethernet": (ETHERNET, lambda data: data),
    "vlan": (ETHERNET, lambda data: data[:12] + bytes.fromhex("8100 0007") + data[12:]),
    "qinq": (ETHERNET, lambda data: data[:12] + bytes.fromhex("88a8 0009 8100 0007") + data[12:]),
    "padded": (ETHERNET, lambda data: data + bytes(10)),
    "vxlan": (ETHERNET, lambda data: _outer(UDP, _udp(50000, 4789, bytes.fromhex("08000000 00002a00") + data))),
    "gre": (ETHERNET, lambda data: _outer(47, bytes(2) + data[12:])),
    "gretap": (ETHERNET, lambda data: _outer(47, bytes.fromhex("a000 6558 00000000 0000002a") + data)),
    "erspan1": (ETHERNET, lambda data: _outer(47, bytes.fromhex("0000 88be") + data)),
    "erspan2": (ETHERNET, lambda data: _outer(47, bytes.fromhex("1000 88be 00000001 10") + bytes(7) + data)),
    "erspan3": (ETHERNET, lambda data: _outer(47, bytes.fromhex("1000 22eb 00000001 20") + bytes(11) + data)),
    "ipip": (ETHERNET, _ip_in_ip),
    "null": (0, lambda data: struct.pack("<I", 30 if data[14] >> 4 == 6 else 2) + data[14:]),
    "raw": (101, lambda data: data[14:]),
    "sll": (113, lambda data: bytes.fromhex("0000 0001 0006") + data[6:12] + bytes(2) + data[12:]),
    "sll2": (276, lambda data: data[12:14] + bytes.fromhex("0000 00000002 0001 00 06") + bytes(8) + data[14:]),
}


def _as_ethernet(frame):
    """The recordings are Ethernet, or Linux cooked version 2 where they were made with `-i any`."""
    return {ETHERNET: frame.data, 276: MACS + frame.data[:2] + frame.data[20:]}[frame.link]


def encapsulate(frames, name):
    link, wrap = ENCAPSULATIONS[name]
    return [frame._replace(data=wrap(_as_ethernet(frame)), link=link) for frame in frames]


def fragment(frames, size=512):
    """Splits each IP packet into fragments of `size` payload bytes, a multiple of 8."""
    return [
        frame._replace(data=data, link=ETHERNET)
        for ident, frame in enumerate(frames, 2)
        for data in _fragments(_as_ethernet(frame), size, ident & 0xFFFF)
    ]


def _fragments(data, size, ident):
    packet = dpkt.ethernet.Ethernet(data).data
    if not isinstance(packet, dpkt.ip.IP | dpkt.ip6.IP6) or len(packet.data) <= size:
        yield data
        return
    payload = bytes(packet.data)
    for offset in range(0, len(payload), size):
        piece = payload[offset : offset + size]
        more = offset + size < len(payload)
        if packet.v == 4:
            yield ip(packet.src, packet.dst, packet.p, piece, packet.id, packet.ttl, mf=more, offset=offset // 8)
        else:
            header = struct.pack("!BxHI", packet.p, offset | more, ident)
            yield ip(packet.src, packet.dst, 44, header + piece, ttl=packet.hlim)


# Building. TCP and UDP checksums are left at zero.


def ip(src, dst, protocol, payload, ident=0, ttl=64, **ipv4_fields):
    """The bytes of an Ethernet frame with an IPv4 or IPv6 packet."""
    src, dst = ip_address(src).packed, ip_address(dst).packed
    if len(src) == 16:
        return MACS + struct.pack("!HIHBB", 0x86DD, 6 << 28, len(payload), protocol, ttl) + src + dst + payload
    packet = dpkt.ip.IP(src=src, dst=dst, p=protocol, id=ident, ttl=ttl, data=payload)
    for name, value in ipv4_fields.items():
        setattr(packet, name, value)
    return MACS + b"\x08\x00" + bytes(packet)


def _udp(sport, dport, payload):
    return struct.pack("!HHH2x", sport, dport, len(payload) + 8) + payload


def datagram(payload, time=START, src=("192.0.2.11", 40000), dst=("192.0.2.1", 9618), ident=0):
    return Frame(time, ip(src[0], dst[0], UDP, _udp(src[1], dst[1], payload), ident))


def icmp_error(about, src, kind, code):
    """The ICMP or ICMPv6 error that `src` sends just after the frame `about`."""
    body = struct.pack("!BB6x", kind, code) + about.data[14:62]
    return Frame(about.time + 1e-4, ip(src, about.headers.src, 58 if ":" in src else 1, body))


class Conversation:
    """A scripted TCP connection. `end` is CALLER or CALLEE, and each step returns the conversation."""

    def __init__(
        self, caller=("192.0.2.11", 40000), callee=("192.0.2.1", 9618), time=START, sequences=(1000, 5000), mss=1448
    ):
        self.ends = (caller, callee)
        self.time = time
        self.next = list(sequences)  # each end's next sequence number
        self.mss = mss
        self.frames = []

    def segment(self, end, payload=b"", flags=ACK, seq=None, ack=None, window=65535, ttl=64, stamp=None):
        """One packet, 0.1 ms after the last. With `seq` given, the end's own count stays as it is."""
        (src, sport), (dst, dport) = self.ends[end], self.ends[1 - end]
        if seq is None:
            seq = self.next[end]
            self.next[end] += len(payload) + bool(flags & (SYN | FIN))
        if ack is None:
            ack = self.next[1 - end] if flags & ACK else 0
        options = b"" if stamp is None else struct.pack("!4BI4x", 1, 1, 8, 10, stamp)
        header = struct.pack("!HHIIBBH4x", sport, dport, seq % 2**32, ack % 2**32, 80 + 4 * len(options), flags, window)
        header += options
        self.time += 1e-4
        self.frames.append(Frame(self.time, ip(src, dst, TCP, header + payload, 2 + len(self.frames) % 65534, ttl)))
        return self

    def connect(self):
        return self.segment(CALLER, flags=SYN).segment(CALLEE, flags=SYN | ACK).ack(CALLER)

    def send(self, end, data, acked=True):
        for at in range(0, len(data), self.mss):
            self.segment(end, data[at : at + self.mss])
        return self.ack(1 - end) if acked else self

    def skip(self, end, size):
        """Bytes that were sent, but are left out of the capture."""
        self.next[end] += size
        return self

    def ack(self, end, window=65535):
        return self.segment(end, window=window)

    def wait(self, seconds):
        self.time += seconds
        return self

    def fin(self, end):
        return self.segment(end, flags=FIN | ACK)

    def close(self, first=CALLER):
        return self.fin(first).fin(1 - first).ack(first)

    def reset(self, end, ttl=64):
        return self.segment(end, flags=RST | ACK, ttl=ttl)
