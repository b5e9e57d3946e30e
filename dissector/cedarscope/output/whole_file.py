"""The one way to write an output file: it gets its name only once it is whole."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import BinaryIO

from cedarscope.errors import CedarscopeError

PRIVATE = 0o600
PUBLIC = 0o666  # less the umask
PARTIAL = ".partial"


class WholeFile:
    """Write to `file`, call `keep`, and always `close`. Until `keep`, an earlier file of that name is untouched.

    The bytes go to a file with no name, which the kernel removes however the process ends. Where there are no such
    files (NFS, macOS, Windows) they go to a visible `.partial` file, which stays if the process is killed.
    """

    def __init__(self, name: str, mode: int = PRIVATE, dir_fd: int | None = None) -> None:
        """With `dir_fd`, the name is within that open folder. A symbolic link of that name is replaced."""
        self.name = name
        self._dir_fd = dir_fd
        folder = os.path.dirname(name) or "."
        self._draft = os.path.join(folder, f"cedarscope-{os.urandom(6).hex()}{PARTIAL}")
        unnamed = _open_unnamed(folder, mode, dir_fd)
        self._is_unnamed = unnamed is not None
        self.file: BinaryIO = unnamed or open(  # noqa: SIM115
            self._draft, "xb", opener=lambda path, flags: os.open(path, flags, mode, dir_fd=dir_fd)
        )

    def keep(self) -> None:
        """Gives the file its name, and closes it."""
        self.file.flush()
        os.fsync(self.file.fileno())  # some file systems report a full disk only now
        if self._is_unnamed:
            try:
                self._link(self.name)
            except FileExistsError:
                self._link(self._draft)  # only a rename can replace a file
            else:
                self.file.close()
                return
        self.file.close()
        os.replace(self._draft, self.name, src_dir_fd=self._dir_fd, dst_dir_fd=self._dir_fd)

    def close(self) -> None:
        """Discards the file unless it was kept."""
        with suppress(OSError):  # the last bytes may not fit, and are not wanted
            self.file.close()
        with suppress(FileNotFoundError):
            os.unlink(self._draft, dir_fd=self._dir_fd)

    def _link(self, name: str) -> None:
        descriptor = self.file.fileno()
        # The kernel ignores `src_dir_fd` for an absolute path, but without one Python does not follow the link.
        os.link(f"/proc/self/fd/{descriptor}", name, src_dir_fd=descriptor, dst_dir_fd=self._dir_fd)


def _open_unnamed(folder: str, mode: int, dir_fd: int | None) -> BinaryIO | None:
    if not os.path.isdir("/proc/self/fd"):  # not Linux, or no way to name the file later
        return None
    try:
        return open(os.open(folder, os.O_TMPFILE | os.O_WRONLY, mode, dir_fd=dir_fd), "wb")
    except OSError as error:
        if error.errno == errno.EOPNOTSUPP:
            return None
        raise


@contextmanager
def write_whole(path: str | os.PathLike[str], mode: int = PRIVATE) -> Iterator[BinaryIO]:
    """For a path that the user named. The file is kept if the block ends without an exception.

    A symbolic link is followed, a pipe or device is written to directly, and a replaced file gets no wider access.
    """
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as device:
                yield device
            return
        if os.path.exists(path):
            mode &= stat.S_IMODE(os.stat(path).st_mode)
        with closing(WholeFile(os.path.realpath(path), mode)) as whole:
            yield whole.file
            whole.keep()
    except BrokenPipeError:
        raise  # the reader has had enough, which is no error
    except OSError as error:
        raise CedarscopeError(f"cannot write {os.fspath(path)}: {error.strerror}") from None
