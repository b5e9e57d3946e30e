"""Reads the files that `--keys` names."""

import os
from collections.abc import Iterable

from cedarscope.errors import CedarscopeError
from cedarscope.wire.keyring import KeyRing
from cedarscope.wire.keytext import KEYPRINTF, add_line

_NAMED_LINES = 5


def load_keys(ring: KeyRing, paths: Iterable[str | os.PathLike[str]]) -> list[str]:
    """Fills the ring, and returns a note for each file with lines that are not keys. No line is ever quoted."""
    notes, empty = [], ""
    for path in paths:
        before = ring.total()
        try:
            with open(path, encoding="utf-8-sig", errors="replace") as lines:
                bad = _read(ring, lines)
        except PermissionError:
            raise CedarscopeError(f"{path}: permission denied; if root recorded it, take it with chown") from None
        except OSError as error:
            raise CedarscopeError(f"{path}: {error.strerror}") from None
        if len(bad) > 1 and ring.total() == before:
            raise CedarscopeError(
                f"{path}: no keys, from line {bad[0]} on; expected UTF-8 text with CIPHER HEX, claim ids or KEYPRINTF"
            )
        if bad:
            named = ", ".join(map(str, bad[:_NAMED_LINES]))
            more = f" and {len(bad) - _NAMED_LINES:,} more" if len(bad) > _NAMED_LINES else ""
            notes.append(f"{path}: not a key, so skipped: line {named}{more}")
        elif not ring.total():
            empty = f"{path}: it holds no keys"
    return [*notes, empty] if empty and not ring.total() else notes


def _read(ring: KeyRing, lines: Iterable[str]) -> list[int]:
    """Returns the numbers of the lines that should have been keys. In a daemon's log, none should."""
    log, bad, is_daemon_log = ring.new_log(), [], False
    for number, line in enumerate(lines, 1):
        is_daemon_log = is_daemon_log or KEYPRINTF in line
        if not add_line(ring, log, line):
            bad.append(number)
    return [] if is_daemon_log else bad
