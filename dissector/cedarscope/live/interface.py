"""Packets from a network interface.

libpcap's own `pcap_dump` is the callback, and it writes to a stream in memory. So no Python runs for a packet until
the capture reader takes it, a block at a time, as it would from a file.
"""

import ctypes
import os
import select
import socket
import time
from typing import Final

from cedarscope.capture.arriving import ArrivingCapture
from cedarscope.capture.manifest import Drop
from cedarscope.capture.merge import BLOCK_SIZE
from cedarscope.capture.packet import LINK_TYPES
from cedarscope.capture.writer import SNAP_LENGTH
from cedarscope.errors import CedarscopeError
from cedarscope.live import libpcap
from cedarscope.protocol.signs import WELL_KNOWN_PORT

# What a filter on ports misses: ICMP errors, and the fragments of an IP packet after its first.
_PORTLESS: Final = (
    "icmp[0] == 3 or icmp[0] == 11 or (ip6[6] == 58 and ip6[40] < 4) or ip[6:2] & 0x1fff != 0 or ip6[6] == 44"
)
DEFAULT_FILTER: Final = f"port {WELL_KNOWN_PORT} or port 53 or {_PORTLESS}"

_HANDOVER_MS: Final = 25  # the kernel hands over a partly filled block after this long, or at worst twice as long
IN_KERNEL_SECONDS: Final = 0.1  # so an earlier packet is not still there
_PACKETS_A_CALL: Final = 256
_NAMED_INTERFACES: Final = 12


class Interface:
    """A `Tap`. Only opening it takes privilege."""

    ended = False
    failure = ""
    counts_drops = True

    def __init__(self, name: str, expression: str, buffer_size: int) -> None:
        self.name = name
        self._pcap = libpcap.load()
        self._dump = ctypes.cast(self._pcap.pcap_dump, ctypes.c_void_p)
        self._reason = ctypes.create_string_buffer(libpcap.ERRBUF_SIZE)
        self._dropped = 0
        self._counted = time.time()
        self._emptied = 0.0
        self._handle = self._pcap.pcap_create(os.fsencode(name), self._reason)
        if not self._handle:
            raise CedarscopeError(f"cannot capture on {name}: {os.fsdecode(self._reason.value)}")
        self._stream = libpcap.MemoryStream()
        try:
            self._activate(buffer_size)
            self._filter(expression)
            self._dumper = self._pcap.pcap_dump_fopen(self._handle, self._stream.file)
        except CedarscopeError:
            self.close()
            raise
        self.link: int = self._pcap.pcap_datalink(self._handle)
        self.descriptor: int = self._pcap.pcap_get_selectable_fd(self._handle)

    def read(self, timeout: float) -> bytes:
        select.select([self.descriptor], [], [], timeout)
        self._emptied = time.time()
        while self._stream.size() < BLOCK_SIZE:
            count = self._pcap.pcap_dispatch(self._handle, _PACKETS_A_CALL, self._dump, self._dumper)
            if count < 0:
                self.ended, self.failure = True, f"cannot go on capturing on {self.name}: {self._error()}"
            if count <= 0:
                break
        return self._stream.take()

    def read_file_header(self) -> bytes:
        """Called before `read`, it leaves only whole records for that to give."""
        return self._stream.take()

    def new_drop(self) -> Drop | None:
        statistics = libpcap.Statistics()
        if self._pcap.pcap_stats(self._handle, statistics):
            return None
        drop = Drop(self._counted, time.time(), (statistics.dropped - self._dropped) & 0xFFFFFFFF)
        self._dropped, self._counted = statistics.dropped, drop.end
        return drop if drop.packets else None

    def silent_until(self, capture: ArrivingCapture, now: float) -> float:
        return self._emptied - IN_KERNEL_SECONDS

    def finish(self, capture: ArrivingCapture) -> None:
        """Every piece ends with a whole packet, so there is nothing to tell."""

    def close(self) -> None:
        self._pcap.pcap_close(self._handle)
        self._stream.close()

    def _activate(self, buffer_size: int) -> None:
        pcap, handle = self._pcap, self._handle
        pcap.pcap_set_snaplen(handle, SNAP_LENGTH)
        pcap.pcap_set_promisc(handle, self.name != "any")  # a mirror port gets frames for other hosts
        pcap.pcap_set_timeout(handle, _HANDOVER_MS)
        pcap.pcap_set_buffer_size(handle, buffer_size)
        status = pcap.pcap_activate(handle)
        if status == libpcap.ERROR_PERM_DENIED:
            raise CedarscopeError(f"capturing on {self.name} needs root; run this with sudo")
        if status == libpcap.ERROR_NO_SUCH_DEVICE:
            names = [name for _, name in socket.if_nameindex()][:_NAMED_INTERFACES]
            raise CedarscopeError(f"there is no interface {self.name}; try {', '.join(names)} or any")
        if status < 0:
            reason = self._error() or pcap.pcap_statustostr(status).decode()
            raise CedarscopeError(f"cannot capture on {self.name}: {reason}")
        if (link := pcap.pcap_datalink(handle)) not in LINK_TYPES:
            raise CedarscopeError(f"cannot decode link type {link} of {self.name}; try -i any")
        if pcap.pcap_setnonblock(handle, True, self._reason):
            raise CedarscopeError(f"cannot capture on {self.name}: {os.fsdecode(self._reason.value)}")

    def _filter(self, expression: str) -> None:
        program = libpcap.Program()
        if self._pcap.pcap_compile(self._handle, program, os.fsencode(expression), True, libpcap.NETMASK_UNKNOWN):
            raise CedarscopeError(f"bad filter {expression!r}: {self._error()}")
        refused = self._pcap.pcap_setfilter(self._handle, program)
        self._pcap.pcap_freecode(program)
        if refused:
            raise CedarscopeError(f"cannot set the filter on {self.name}: {self._error()}")

    def _error(self) -> str:
        return os.fsdecode(self._pcap.pcap_geterr(self._handle))
