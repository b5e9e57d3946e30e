"""A file that holds no descriptor between reads, so that any number can be read side by side."""

import errno
import io
import os
from typing import Any

from mypy_extensions import mypyc_attr


@mypyc_attr(native_class=False)
class ReopeningFile(io.RawIOBase):
    def __init__(self, path: str) -> None:
        self._path = path
        self._status = os.stat(path)
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._position}[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        with io.FileIO(self._path) as file:
            if not os.path.samestat(os.fstat(file.fileno()), self._status):
                raise OSError(errno.ESTALE, "the file was replaced while it was being read")
            file.seek(self._position)
            count = file.readinto(buffer) or 0
        self._position += count
        return count
