"""The folder of `--record`: private, bounded in size, and touched only where cedarscope wrote."""

import fcntl
import itertools
import json
import os
from contextlib import closing, suppress
from typing import Final

from cedarscope.errors import CedarscopeError
from cedarscope.live.privileges import Account
from cedarscope.output.whole_file import WholeFile

# The name and inode of each file written, oldest first. It lets a later run tell them from anything else.
LEDGER: Final = ".cedarscope-ledger"
MAX_FILES: Final = 1000


class ClipFolder:
    """Held open from the start, since the decoder's account may have no way to it by its path."""

    def __init__(self, path: str, account: Account | None, limit: int) -> None:
        self.path = path
        self.limit = limit
        self._written: dict[str, int] = {}
        with suppress(FileExistsError):
            os.mkdir(path, 0o700)
        self._descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise CedarscopeError(f"{path}: another cedarscope is recording there") from None
        if self._is_ours_alone():
            os.fchmod(self._descriptor, 0o700)
            if account is not None:
                os.fchown(self._descriptor, account.uid, account.gid)

    def load(self) -> None:
        """Takes over what earlier runs wrote, and proves that the folder can be written. Call it without privileges."""
        try:
            with suppress(FileNotFoundError), open(LEDGER, "rb", opener=self._open) as file:
                if os.fstat(file.fileno()).st_uid == os.geteuid():
                    self._written = {os.path.basename(name): inode for name, inode in json.load(file).items()}
            self._save_ledger()
        except OSError as error:
            raise CedarscopeError(
                f"cannot record in {self.path} as user {os.geteuid()}: {error.strerror}; name a new or empty folder"
            ) from None
        except (ValueError, AttributeError):
            raise CedarscopeError(f"{os.path.join(self.path, LEDGER)} is damaged; delete it") from None

    def create(self, stem: str, suffix: str, size: int) -> WholeFile:
        """A new file, for which the oldest make room for `size` bytes. Its `name` is within the folder."""
        self._prune(self.limit - size)
        names = itertools.chain([stem + suffix], (f"{stem}-{number}{suffix}" for number in itertools.count(2)))
        taken = set(os.listdir(self._descriptor))
        return WholeFile(next(name for name in names if name not in taken), dir_fd=self._descriptor)

    def keep(self, whole: WholeFile) -> None:
        """Gives a finished file its name. The ledger lists it first, so that no run leaves a file uncounted."""
        self._written[whole.name] = os.fstat(whole.file.fileno()).st_ino
        self._save_ledger()
        whole.keep()

    def close(self) -> None:
        os.close(self._descriptor)

    def _is_ours_alone(self) -> bool:
        """Whether it is new or as good as new. A link is never followed to change what it points to."""
        status = os.fstat(self._descriptor)
        direct = os.path.samestat(status, os.lstat(self.path.rstrip("/") or "/"))
        shared = status.st_mode & 0o1000  # such as an empty /tmp
        return direct and not shared and status.st_uid == os.geteuid() and not os.listdir(self._descriptor)

    def _prune(self, room: int) -> None:
        sizes = {}
        for name, inode in self._written.items():
            with suppress(FileNotFoundError):
                status = os.stat(name, dir_fd=self._descriptor, follow_symlinks=False)
                if status.st_ino == inode:
                    sizes[name] = status.st_size
        used = sum(sizes.values())
        for name in list(sizes):
            if used <= room and len(sizes) < MAX_FILES:
                break
            os.unlink(name, dir_fd=self._descriptor)
            used -= sizes.pop(name)
        self._written = {name: self._written[name] for name in sizes}

    def _save_ledger(self) -> None:
        with closing(WholeFile(LEDGER, dir_fd=self._descriptor)) as ledger:
            ledger.file.write(json.dumps(self._written).encode())
            ledger.keep()

    def _open(self, name: str, flags: int) -> int:
        return os.open(name, flags | os.O_NOFOLLOW, dir_fd=self._descriptor)
