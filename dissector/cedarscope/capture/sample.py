"""The first packets of a host's capture, each as a fingerprint by which another host's capture can recognise it."""

import zlib
from collections.abc import Sequence
from typing import Final

from librt.strings import read_i64_be, read_u32_be
from librt.vecs import append, vec
from mypy_extensions import i64

from cedarscope.capture.inputs import Input, open_reader
from cedarscope.capture.packet import TCP, UDP, Packet

BLOCK_SIZE: Final = 1 << 16
# Of two captures of one route, the later one's first packets are also in the other. So only these are searched for.
LANDMARKS_PER_ROUTE: Final = 32
LANDMARKS_PER_FLOW: Final = 4  # so that one connection that the other capture's filter left out does not use them up
_MIN_DATAGRAM: Final = 128  # bytes; with no IP id, a shorter one may well be sent alike by two hosts
_MIX: Final = 0x2545F4914F6CDD1D
_MASK: Final = 0x3FFFFFFFFFFFFFFF  # gives the same result whether or not products wrap, as they do once compiled

Route = tuple[int, int]  # the source and destination addresses


class Sample:
    def __init__(self) -> None:
        self.fingerprints = vec[i64]()
        self.times = vec[float]()
        self.landmarks: dict[int, Route] = {}  # by fingerprint
        self.cost = 0  # one for each packet read, and one more for each whole KiB of it
        self.is_whole = True
        self._on_route: dict[Route, int] = {}
        self._on_flow: dict[tuple[Route, int], int] = {}

    def read(self, files: Sequence[Input], budget: int) -> None:
        """Adds the packets of consecutive files, until they have cost `budget`."""
        packet, limit = Packet(), self.cost + budget
        self._on_route, self._on_flow = {}, {}
        for file in files:
            reader = open_reader(file.path, BLOCK_SIZE)
            try:
                while self.cost < limit:
                    if reader.advance():
                        self.cost += 1 + (reader.stop - reader.start >> 10)
                        if packet.read(
                            reader.link, reader.block, reader.start, reader.stop, reader.length, reader.time
                        ):
                            self._add(packet, reader.time)
                    elif not reader.refill():
                        break
            finally:
                reader.source.close()
            if self.cost >= limit:
                self.is_whole = False
                break
        self._on_route, self._on_flow = {}, {}

    def _add(self, packet: Packet, time: float) -> None:
        fingerprint = _fingerprint(packet)
        if not fingerprint or not time:
            return
        self.fingerprints = append(self.fingerprints, fingerprint)
        self.times = append(self.times, time)
        route = (packet.source, packet.destination)
        on_route = self._on_route.get(route, 0)
        if on_route >= LANDMARKS_PER_ROUTE:
            return
        ports: int = read_u32_be(packet.block, packet.start)
        on_flow = self._on_flow.get((route, ports), 0)
        if on_flow < LANDMARKS_PER_FLOW and fingerprint not in self.landmarks:
            self.landmarks[fingerprint] = route
            self._on_route[route] = on_route + 1
            self._on_flow[route, ports] = on_flow + 1


def _fingerprint(packet: Packet) -> i64:
    """0 if it has none. It leaves out the addresses and ports, which NAT changes.

    It also leaves out a segment's length, so that a large one matches the first of the pieces that offload cuts from
    it. A retransmission differs in its TCP timestamp, or else in its IP id.
    """
    block = packet.block
    at: i64 = packet.start
    ident: i64 = packet.ident
    if packet.protocol == TCP and at + 20 <= packet.stop:
        numbers = read_i64_be(block, at + 4)  # the sequence and acknowledgement numbers
        if block[at + 12] >> 4 < 8:
            return (numbers * _MIX + ident) & _MASK
        if at + 32 <= packet.stop:  # where the timestamp is, in Linux's SYNs too
            return (numbers * _MIX + read_i64_be(block, at + 24)) & _MASK
    elif packet.protocol == UDP and at + (8 if ident else _MIN_DATAGRAM) < packet.stop:
        checksum: i64 = zlib.crc32(block[at + 8 : packet.stop])
        return (checksum * _MIX + ident) & _MASK
    return 0
