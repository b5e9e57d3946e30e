"""The bytes of one input, decompressed, a block at a time."""

import io
import os
import stat
import sys
from collections.abc import Callable
from typing import Any, Final

from cedarscope.capture.reopening import ReopeningFile
from cedarscope.errors import CedarscopeError

STDIN: Final = "-"


def display_name(path: str) -> str:
    """A path as it may appear in a one-line message."""
    if path == STDIN:
        return "standard input"
    return path if path.isprintable() else ascii(path)


def _gzip(file: io.BufferedReader) -> tuple[Any, type[Exception]]:
    from zlib_ng import zlib_ng

    from cedarscope.capture.gunzip import Gunzip

    return Gunzip(file), zlib_ng.error  # type: ignore[return-value]  # its stub declares an instance


def _xz(file: io.BufferedReader) -> tuple[Any, type[Exception]]:
    import lzma

    return lzma.open(file), lzma.LZMAError


def _bzip2(file: io.BufferedReader) -> tuple[Any, type[Exception]]:
    import bz2

    return bz2.open(file), OSError


def _zstd(file: io.BufferedReader) -> tuple[Any, type[Exception]]:
    import zstandard

    return zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True), zstandard.ZstdError


# By magic number. Each gives a stream with `read1`, and the error that it raises for damaged data.
DECOMPRESSORS: Final[dict[bytes, Callable[[io.BufferedReader], tuple[Any, type[Exception]]]]] = {
    b"\x1f\x8b": _gzip,
    b"\xfd7zXZ": _xz,
    b"BZh": _bzip2,
    b"\x28\xb5\x2f\xfd": _zstd,
}


class Source:
    """An open file or pipe."""

    def __init__(self, path: str, block_size: int, hold_open: bool = True) -> None:
        self.name = display_name(path)
        self.block_size = block_size
        self.offset = 0  # plain bytes read so far
        self.cut_short = False  # the compressed data stopped before its end
        self.error = ""  # why the rest could not be read
        self.compressed = False
        self._position = 0
        self._corrupt: type[Exception] = OSError
        if path == STDIN and sys.stdin is None:
            raise CedarscopeError("standard input is closed")
        try:
            raw: io.RawIOBase
            if hold_open or path == STDIN or not os.path.isfile(path):
                raw = io.FileIO(sys.stdin.fileno(), closefd=False) if path == STDIN else io.FileIO(path)
                self.regular: bool = stat.S_ISREG(os.fstat(raw.fileno()).st_mode)
            else:
                raw = ReopeningFile(path)
                self.regular = True
            self._file: io.BufferedReader = io.BufferedReader(raw)
            head = self._file.peek()
        except OSError as error:
            raise CedarscopeError(f"{self.name}: {error.strerror}") from None
        self._read: Callable[[int], bytes] = self._file.read1
        for magic, decompressor in DECOMPRESSORS.items():
            if head.startswith(magic):
                stream, self._corrupt = decompressor(self._file)
                self._read = stream.read1
                self.compressed = True

    def progress(self) -> int:
        """How much of the input, as stored, has been read since the last call."""
        before = self._position
        self._position = self._file.tell() if self.regular else self.offset
        return self._position - before

    def extend(self, block: bytes, start: int) -> bytes:
        """`block[start:]` and the bytes after it. It grows no longer once the input has ended."""
        kept = len(block) - start
        # Blocks of one size let malloc reuse their memory; unequal ones cost a page fault for every other page.
        size = max(self.block_size, 2 * kept)
        if self.regular and not self.compressed:
            return self._reread(kept, size) or block[start:]
        pieces = [block[start:]]
        goal = self.offset + size - kept
        while self.offset < goal and (piece := self._next_piece(goal - self.offset)):
            pieces.append(piece)
            self.offset += len(piece)
            if not self.regular:  # a pipe may have nothing more for a long time
                break
        return b"".join(pieces)

    def close(self) -> None:
        self._file.close()

    def _reread(self, kept: int, size: int) -> bytes:
        # Reading the unfinished record again saves copying a whole block to join it on.
        try:
            self._file.seek(-kept, os.SEEK_CUR)
            block = self._file.read(size)
        except OSError as error:
            self.error = str(error)
            return b""
        self.offset += len(block) - kept
        return block

    def _next_piece(self, size: int) -> bytes:
        if self.error or self.cut_short:
            return b""
        try:
            return self._read(size)
        except EOFError:
            self.cut_short = True
        except (OSError, self._corrupt) as error:
            self.error = str(error)
        return b""
