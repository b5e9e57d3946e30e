"""Has the kernel leave out other programs' UDP and busiest connections, so that they cost no copy and no buffer.

The program is assembled here and attached directly, because `pcap_setfilter` discards packets while it changes filters.
"""

import ctypes
import socket
import struct
from contextlib import suppress
from typing import Final

from cedarscope.capture.packet import ETHERNET, TCP, UDP
from cedarscope.capture.writer import SNAP_LENGTH
from cedarscope.live.traffic import lookups
from cedarscope.live.traffic.signatures import DATAGRAM_STARTS
from cedarscope.streams.header import SYN

MAX_INSTRUCTIONS: Final = 500  # the old and the new program must both fit in optmem_max, which may be 20 kB
LEFT_OUT_SECONDS: Final = 10.0  # then the connection is seen again, and earns its place again if it is still busy
_SO_ATTACH_FILTER: Final = 26
_IPV4_ROUTE: Final = 12  # bytes

# Classic BPF, from linux/bpf_common.h. An instruction is a code, how far to jump if true and if false, and an operand.
Instruction = tuple[int, int, int, int]
_LOAD_WORD, _LOAD_HALF, _LOAD_BYTE, _LOAD_SAVED, _SAVE = 0x20, 0x28, 0x30, 0x60, 0x02
_AND, _JUMP, _IF_EQUAL, _RETURN = 0x54, 0x05, 0x15, 0x06
_PASS: Final = (_RETURN, 0, 0, SNAP_LENGTH)
_DROP: Final = (_RETURN, 0, 0, 0)


class KernelFilter:
    def __init__(self, descriptor: int, link: int) -> None:
        """`descriptor` is the capture's socket."""
        self._descriptor = descriptor
        self._ip_at = 14 if link == ETHERNET else 0  # libpcap adds a cooked header only after the kernel's filter
        self._until: dict[bytes, float] = {}  # by route
        self._attach(_program([], self._ip_at))

    def update(self, busy: list[bytes], now: float) -> None:
        """`busy` has routes to leave out, for as many as there is room."""
        until = {route: moment for route, moment in self._until.items() if moment > now}
        room = MAX_INSTRUCTIONS - sum(len(_drop(route)) for route in until) if busy else 0
        for route in busy:
            if route not in until and len(_drop(route)) <= room:
                until[route] = now + LEFT_OUT_SECONDS
                room -= len(_drop(route))
        if until != self._until:
            self._until = until
            self._attach(_program(list(until), self._ip_at))

    def _attach(self, program: list[Instruction]) -> None:
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *instruction) for instruction in program))
        # If the kernel refuses, the earlier program stays, and the packets are left out later at more cost.
        with socket.fromfd(self._descriptor, socket.AF_PACKET, socket.SOCK_RAW) as tap, suppress(OSError):
            tap.setsockopt(
                socket.SOL_SOCKET, _SO_ATTACH_FILTER, struct.pack("HP", len(program), ctypes.addressof(code))
            )


def _program(routes: list[bytes], ip: int) -> list[Instruction]:
    """A SYN always passes, since it begins another connection."""
    ipv4 = [
        *_pass_unless(_LOAD_HALF, ip + 6, 0x3FFF, 0),  # not a fragment
        *_judge_udp(ip + 9, ip + 20),
        *_pass_unless(_LOAD_BYTE, ip + 9, 0xFF, TCP),
        *_pass_unless(_LOAD_BYTE, ip + 20 + 13, SYN, 0),
        *_drop_any([route for route in routes if len(route) == _IPV4_ROUTE], ip + 12),
    ]
    ipv6 = [
        *_pass_unless(_LOAD_BYTE, ip, 0xF0, 0x60),
        *_judge_udp(ip + 6, ip + 40),
        *_pass_unless(_LOAD_BYTE, ip + 6, 0xFF, TCP),
        *_pass_unless(_LOAD_BYTE, ip + 40 + 13, SYN, 0),
        *_drop_any([route for route in routes if len(route) != _IPV4_ROUTE], ip + 8),
    ]
    return [(_LOAD_BYTE, 0, 0, ip), (_IF_EQUAL, 1, 0, 0x45), (_JUMP, 0, 0, len(ipv4)), *ipv4, *ipv6]


def _pass_unless(load: int, at: int, mask: int, value: int) -> list[Instruction]:
    return [(load, 0, 0, at), (_AND, 0, 0, mask), (_IF_EQUAL, 1, 0, value), _PASS]


def _judge_udp(protocol_at: int, udp: int) -> list[Instruction]:
    """Passes a datagram that may be DNS or CEDAR, and drops any other. What is not UDP goes on to what follows."""
    wanted = [(_LOAD_HALF, udp, lookups.PORT), (_LOAD_HALF, udp + 2, lookups.PORT)]
    wanted += [(_LOAD_WORD, udp + 8, start) for start in DATAGRAM_STARTS]
    tests: list[Instruction] = []
    for load, at, value in wanted:
        tests += [(load, 0, 0, at), (_IF_EQUAL, 0, 1, int.from_bytes(value)), _PASS]
    return [(_LOAD_BYTE, 0, 0, protocol_at), (_IF_EQUAL, 0, len(tests) + 1, UDP), *tests, _DROP]


def _drop_any(routes: list[bytes], route_at: int) -> list[Instruction]:
    program: list[Instruction] = []
    for word in range(len(routes[0]) // 4 if routes else 0):
        program += [(_LOAD_WORD, 0, 0, route_at + 4 * word), (_SAVE, 0, 0, word)]
    return [*program, *(instruction for route in routes for instruction in _drop(route)), _PASS]


def _drop(route: bytes) -> list[Instruction]:
    """Compares the saved words with the route's, ports first, and at a difference goes on to what follows."""
    program: list[Instruction] = []
    for word in reversed(range(len(route) // 4)):
        value = int.from_bytes(route[4 * word : 4 * word + 4])
        program += [(_LOAD_SAVED, 0, 0, word), (_IF_EQUAL, 0, 2 * word + 1, value)]
    return [*program, _DROP]
