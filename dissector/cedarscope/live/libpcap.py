"""The few calls of the system's libpcap that a capture needs, and the C library's memory streams."""

import ctypes
import ctypes.util
from ctypes import POINTER, c_char_p, c_int, c_long, c_size_t, c_uint, c_void_p
from typing import Any, Final

from cedarscope.errors import CedarscopeError

ERRBUF_SIZE: Final = 256
NETMASK_UNKNOWN: Final = 0xFFFFFFFF
ERROR_NO_SUCH_DEVICE: Final = -5
ERROR_PERM_DENIED: Final = -8


class Program(ctypes.Structure):
    _fields_ = (("length", c_uint), ("instructions", c_void_p))


class Statistics(ctypes.Structure):
    _fields_ = (("received", c_uint), ("dropped", c_uint), ("dropped_by_interface", c_uint))


# Each function's result, then its arguments.
_PCAP: Final[dict[str, tuple[Any, ...]]] = {
    "pcap_create": (c_void_p, c_char_p, c_char_p),
    "pcap_set_snaplen": (c_int, c_void_p, c_int),
    "pcap_set_promisc": (c_int, c_void_p, c_int),
    "pcap_set_timeout": (c_int, c_void_p, c_int),
    "pcap_set_buffer_size": (c_int, c_void_p, c_int),
    "pcap_activate": (c_int, c_void_p),
    "pcap_datalink": (c_int, c_void_p),
    "pcap_compile": (c_int, c_void_p, POINTER(Program), c_char_p, c_int, c_uint),
    "pcap_setfilter": (c_int, c_void_p, POINTER(Program)),
    "pcap_freecode": (None, POINTER(Program)),
    "pcap_setnonblock": (c_int, c_void_p, c_int, c_char_p),
    "pcap_get_selectable_fd": (c_int, c_void_p),
    "pcap_dump_fopen": (c_void_p, c_void_p, c_void_p),
    "pcap_dispatch": (c_int, c_void_p, c_int, c_void_p, c_void_p),
    "pcap_stats": (c_int, c_void_p, POINTER(Statistics)),
    "pcap_geterr": (c_char_p, c_void_p),
    "pcap_statustostr": (c_char_p, c_int),
    "pcap_close": (None, c_void_p),
}
_LIBC: Final[dict[str, tuple[Any, ...]]] = {
    "open_memstream": (c_void_p, POINTER(c_void_p), POINTER(c_size_t)),
    "fflush": (c_int, c_void_p),
    "ftell": (c_long, c_void_p),
    "rewind": (None, c_void_p),
    "fclose": (c_int, c_void_p),
    "free": (None, c_void_p),
}


def _declare(library: ctypes.CDLL, functions: dict[str, tuple[Any, ...]]) -> ctypes.CDLL:
    for name, (result, *arguments) in functions.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


def load() -> ctypes.CDLL:
    name = ctypes.util.find_library("pcap")
    if name is None:
        raise CedarscopeError("capturing needs libpcap: install libpcap0.8 (Debian, Ubuntu) or libpcap (Red Hat)")
    return _declare(ctypes.CDLL(name), _PCAP)


class MemoryStream:
    """A C `FILE` that collects what is written to it."""

    def __init__(self) -> None:
        self._libc = _declare(ctypes.CDLL(None), _LIBC)
        self._buffer, self._size = c_void_p(), c_size_t()
        self.file: int = self._libc.open_memstream(self._buffer, self._size)
        if not self.file:
            raise MemoryError

    def size(self) -> int:
        return int(self._libc.ftell(self.file))

    def take(self) -> bytes:
        """What was written since the last call."""
        self._libc.fflush(self.file)
        data = ctypes.string_at(self._buffer, self._size.value)
        self._libc.rewind(self.file)
        return data

    def close(self) -> None:
        self._libc.fclose(self.file)
        self._libc.free(self._buffer)
