"""Reads gzip with zlib-ng, several times faster than zlib. Its own file class loses the end of a file cut short."""

import io
from typing import Final

from zlib_ng import zlib_ng

GZIP_FORMAT: Final = 16 + zlib_ng.MAX_WBITS
CHUNK: Final = 16384  # small, since damage costs all that its chunk held


class Gunzip:
    def __init__(self, file: io.BufferedReader) -> None:
        self._file = file
        self._member = zlib_ng.decompressobj(GZIP_FORMAT)

    def read1(self, size: int) -> bytes:
        """As in `gzip.GzipFile`: up to `size` bytes, none at the end, or EOFError."""
        while True:
            member = self._member
            packed = (member.unused_data if member.eof else member.unconsumed_tail) or self._file.read1(CHUNK)
            if member.eof:
                if not packed:
                    return b""
                self._member = zlib_ng.decompressobj(GZIP_FORMAT)
            if data := self._member.decompress(packed, size):
                return data
            if not packed and not self._member.eof:
                raise EOFError
