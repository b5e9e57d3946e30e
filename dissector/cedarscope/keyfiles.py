"""Reads the files that `--keys` names."""

import os
from collections.abc import Iterable
from pathlib import Path

from cedarscope.errors import CedarscopeError
from cedarscope.wire.keyring import KeyRing
from cedarscope.wire.keytext import KEYPRINTF, add_line

_NAMED_LINES = 5


def load_keys(ring: KeyRing, paths: Iterable[str | os.PathLike[str]]) -> list[str]:
    """Fills the ring, and returns a note for each file with lines that are not keys. No line is ever quoted."""
    notes = []
    for path in paths:
        try:
            text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            raise CedarscopeError(f"{path}: {error.strerror}") from None
        log, before = ring.new_log(), ring.size + len(ring.claims)
        bad = [number for number, line in enumerate(text.split("\n"), 1) if not add_line(ring, log, line)]
        if not bad or KEYPRINTF in text:  # a daemon's log is mostly other lines
            continue
        if ring.size + len(ring.claims) == before and len(bad) > 1:
            raise CedarscopeError(
                f"{path}: no keys, from line {bad[0]} on; expected UTF-8 text with CIPHER HEX, claim ids or KEYPRINTF"
            )
        named = ", ".join(map(str, bad[:_NAMED_LINES])) + (
            f" and {len(bad) - _NAMED_LINES:,} more" * (len(bad) > _NAMED_LINES)
        )
        notes.append(f"{path}: not a key, so skipped: line {named}")
    return notes
