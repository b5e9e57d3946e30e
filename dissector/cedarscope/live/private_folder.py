"""Makes the folder of `capture`, which no user but the one who ran it can read."""

import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Final

from cedarscope.errors import CedarscopeError
from cedarscope.live.privileges import Account, unused_account

_PRIVATE: Final = 0o700


@contextmanager
def private_folder(path: str) -> Iterator[tuple[int, Account]]:
    """Needs root. Gives the open folder, and the account that is to write in it.

    That is the user who ran sudo. Root's own folder is written under an id that no account has, and becomes root's
    afterwards: as `nobody`, the keys would be open to every service and job that also runs as `nobody`.
    """
    caller = _sudo_user()
    account = caller or unused_account()
    with ExitStack() as stack:
        descriptor = _open_empty(path, caller.uid if caller else 0)
        stack.callback(os.close, descriptor)
        _give(descriptor, path, account)
        if caller is None:
            stack.enter_context(_returned_to_root(descriptor, account))
        yield descriptor, account


def _sudo_user() -> Account | None:
    uid = os.environ.get("SUDO_UID", "0")
    gid = os.environ.get("SUDO_GID", uid)
    if not all(number.isdecimal() and int(number) < 0xFFFFFFFF for number in (uid, gid)):
        raise CedarscopeError("SUDO_UID or SUDO_GID is not an id, so it is unclear whose the folder should be")
    return Account(os.environ.get("SUDO_USER", uid), int(uid), int(gid)) if int(uid) else None


def _open_empty(path: str, owner: int) -> int:
    """A folder that exists is taken only if nobody can have prepared it, and nothing is lost by taking it."""
    name = os.path.normpath(path) if os.path.basename(path) in ("", ".") else path  # or a final link would be followed
    with suppress(FileExistsError):
        os.mkdir(name, _PRIVATE)
    if os.path.islink(name):
        raise CedarscopeError(f"{path} is a symbolic link; name a new folder")
    descriptor = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    status = os.fstat(descriptor)
    if os.listdir(descriptor):
        problem = "is not empty"
    elif status.st_uid not in (0, owner) or status.st_mode & (stat.S_ISVTX | stat.S_IWOTH):
        problem = "is another user's, or shared"
    else:
        return descriptor
    os.close(descriptor)
    raise CedarscopeError(f"{path} {problem}; name a new folder")


def _give(descriptor: int, path: str, account: Account) -> None:
    with suppress(PermissionError):  # what counts is the result, since some file systems ignore these calls instead
        os.fchmod(descriptor, _PRIVATE)
        os.fchown(descriptor, account.uid, account.gid)
    status = os.fstat(descriptor)
    if status.st_uid != account.uid or status.st_mode & 0o777 != _PRIVATE or os.listdir(descriptor):
        raise CedarscopeError(f"{path} cannot be made private; name a new folder on a local disk")


@contextmanager
def _returned_to_root(descriptor: int, account: Account) -> Iterator[None]:
    """Leaves a child that keeps root, reads nothing, and acts when this process ends, even if it is killed."""
    reader, writer = os.pipe()
    if child := os.fork():
        os.close(reader)
        try:
            yield
        finally:
            os.close(writer)
            os.waitpid(child, 0)
        return
    try:
        os.setsid()
        os.fchdir(descriptor)
        os.dup2(reader, 0)
        os.closerange(1, os.sysconf("SC_OPEN_MAX"))  # the prober and the reader of our output wait for these to close
        os.read(0, 1)
        os.chown(".", 0, 0)
        for entry in os.scandir():
            if entry.stat(follow_symlinks=False).st_uid == account.uid:
                os.chown(entry.name, 0, 0, follow_symlinks=False)
    finally:
        os._exit(0)
