"""The key log on disk: only its owner can read it, and an earlier log is never lost."""

import os
import re
import select
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Final

from cedarscope.errors import CedarscopeError
from cedarscope.keylog.feed import CATCH_UP_SECONDS, KeyFeed

_PRIVATE: Final = 0o600
_SAMPLE_BYTES: Final = 1 << 16
_START_OF_LOG: Final = re.compile(rb"(?:[ \t]*(?:#.*)?\n)*(?:\Z|(?:AES|BLOWFISH|3DES) )")


def open_key_log(path: Path) -> BinaryIO:
    """Open `path` for appending, with mode 0600."""
    try:
        if path.is_symlink():
            raise CedarscopeError(f"{path} is a symbolic link; name the file itself, or - for standard output")
        with open(path, "a+b", buffering=0, opener=_open_privately) as log:
            _check_fit_for_keys(path, log)
            if os.fstat(log.fileno()).st_mode & (stat.S_IRWXG | stat.S_IRWXO):
                return _replace_with_private_copy(path, log)
            os.fchmod(log.fileno(), _PRIVATE)
            _end_last_line(log)
            return open(os.dup(log.fileno()), "ab")
    except OSError as error:
        raise CedarscopeError(f"cannot write keys to {path}: {error.strerror}") from error


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NOCTTY, _PRIVATE)


def _check_fit_for_keys(path: Path, log: BinaryIO) -> None:
    status = os.fstat(log.fileno())
    if not stat.S_ISREG(status.st_mode):
        raise CedarscopeError(f"{path} is not a regular file; use - to write keys to a pipe")
    if status.st_uid != os.geteuid():
        raise CedarscopeError(f"{path} belongs to another user, who could read the keys; name a new file")
    if status.st_nlink > 1:
        raise CedarscopeError(f"{path} has other hard links; name a new file")
    if not _START_OF_LOG.match(os.pread(log.fileno(), _SAMPLE_BYTES, 0)):
        raise CedarscopeError(f"{path} exists and is not a key log; name a new file")


def _replace_with_private_copy(path: Path, log: BinaryIO) -> BinaryIO:
    """A chmod would not shut out a reader who already has the file open."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        copy_path = Path(folder, path.name)
        with open(copy_path, "xb", opener=_open_privately) as copy:
            log.seek(0)
            shutil.copyfileobj(log, copy)
        copy_path.replace(path)
    return open_key_log(path)


def _end_last_line(log: BinaryIO) -> None:
    """A full disk can leave half a line, which would spoil the next key."""
    size = os.fstat(log.fileno()).st_size
    if size and os.pread(log.fileno(), 1, size - 1) != b"\n":
        log.write(b"\n")


def copy_keys(feed: KeyFeed, log: BinaryIO) -> int:
    """Write keys as they come, until the feed ends or the reader of a pipe leaves. Returns how many."""
    poller = select.poll()
    poller.register(feed, select.POLLIN)
    poller.register(log, 0)  # reports a broken pipe even while no key comes
    count = 0
    while not feed.ended and log.fileno() not in dict(poller.poll()):
        lines = feed.read()
        log.write("".join(f"{line}\n" for line in lines).encode())
        log.flush()
        count += len(lines)
    return count


@contextmanager
def record_keys(path: Path, libraries: Iterable[Path], *, new_only: bool = False) -> Iterator[None]:
    """While the block runs, append to `path` the keys of every process that loads one of `libraries`.

    `new_only` misses no key if the daemons start inside the block, and costs them nothing per packet.
    """
    with (
        KeyFeed.start(libraries=libraries, catch_up=0 if new_only else CATCH_UP_SECONDS) as feed,
        open_key_log(path) as log,
        ThreadPoolExecutor(1) as thread,
    ):
        copying = thread.submit(copy_keys, feed, log)
        try:
            yield
        finally:
            feed.stop()
        copying.result()
