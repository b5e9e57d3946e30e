"""What the user asked an export to keep."""

import math
from collections.abc import Callable
from typing import NamedTuple

from cedarscope.export.record import DATAGRAM, ExportRecord
from cedarscope.findings.occurrence import Occurrence


class Scope(NamedTuple):
    """A conversation must meet every condition."""

    has_host: Callable[[str, str], bool]
    is_about: Callable[[Occurrence], bool]  # whether the options name it, whichever conversations are kept
    subjects: list[set[int]]  # the conversations of the chosen jobs, and of the chosen findings
    since: float = 0.0
    until: float = math.inf


def is_in_window(record: ExportRecord, scope: Scope) -> bool:
    # A connection is kept from its start, which its later messages cannot be read without.
    return record.time <= scope.until and (record.time >= scope.since or record.kind != DATAGRAM)
