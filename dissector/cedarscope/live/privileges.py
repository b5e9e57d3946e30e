"""Gives up root, so that what comes off the wire is parsed with no privilege."""

import ctypes
import grp
import os
import pwd
import resource
import sys
from collections.abc import Callable
from typing import Final, NamedTuple

from cedarscope.errors import CedarscopeError

_FALLBACK: Final = "nobody"
_RESERVED_IDS: Final = range(65533, 65519, -1)  # useradd, Debian and systemd give these to no account
_PR_SET_DUMPABLE: Final = 4
_PR_SET_NO_NEW_PRIVS: Final = 38
_CAPABILITY_VERSION_3: Final = 0x20080522


class Account(NamedTuple):
    name: str
    uid: int
    gid: int


def choose_account(wanted: str | None, writes_files: bool = False) -> Account | None:
    """Whom to become: the named user, the one who ran sudo, or nobody. None if this process is not root.

    Jobs often run as nobody and could read its files, so a process that writes any takes an unused id instead.
    """
    if os.geteuid() != 0:
        if wanted is not None and _look_up(wanted).uid != os.geteuid():
            raise CedarscopeError(f"becoming {wanted} needs root; run this with sudo, or leave out --user")
        return None
    if wanted is None:
        caller = os.environ.get("SUDO_UID", "0")
        if caller == "0" and writes_files:
            return unused_account()
        wanted = _FALLBACK if caller == "0" else caller
    account = _look_up(wanted)
    if account.uid == 0:
        raise CedarscopeError("packets are never decoded as root; name another account with --user")
    return account


def unused_account() -> Account:
    for number in _RESERVED_IDS:
        if not _is_known(pwd.getpwuid, number) and not _is_known(grp.getgrgid, number):
            return Account(f"user {number}", number, number)
    raise CedarscopeError("there is no unused user id to own the files; name an account with --user")


def _is_known(look_up: Callable[[int], object], number: int) -> bool:
    try:
        look_up(number)
    except KeyError:
        return False
    return True


def _look_up(user: str) -> Account:
    try:
        entry = pwd.getpwuid(int(user)) if user.isdecimal() else pwd.getpwnam(user)
    except (KeyError, OverflowError):
        raise CedarscopeError(f"there is no user {user}; name one with --user") from None
    return Account(entry.pw_name, entry.pw_uid, entry.pw_gid)


def drop(account: Account | None) -> None:
    """For good. Call it before any thread starts, and after every import: the account may not be able to read them."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core file would put keys on disk
    if account is not None:
        try:
            os.setgroups([])
            os.setgid(account.gid)
            os.setuid(account.uid)
        except OSError as error:
            raise CedarscopeError(f"cannot become {account.name}: {error.strerror}") from None
    if sys.platform == "linux":
        _lock_down()


def _lock_down() -> None:
    """Sheds capabilities that did not come with root, and hides our memory from the account's other processes."""
    libc = ctypes.CDLL(None, use_errno=True)
    header, no_capabilities = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)()
    zero, one = ctypes.c_ulong(0), ctypes.c_ulong(1)
    if (
        libc.capset(header, no_capabilities)
        or libc.prctl(_PR_SET_NO_NEW_PRIVS, one, zero, zero, zero)
        or libc.prctl(_PR_SET_DUMPABLE, zero, zero, zero, zero)
    ):
        raise CedarscopeError(f"cannot give up privileges: {os.strerror(ctypes.get_errno())}")
