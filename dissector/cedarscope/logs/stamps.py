"""The time with which HTCondor starts each line of a log."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

# The default; what old versions wrote, with no year; the usual DEBUG_TIME_FORMAT; and LOGS_USE_TIMESTAMP.
_STAMP = re.compile(
    rb"(\d\d?/\d\d?(?:/\d\d(?:\d\d)?)? \d\d:\d\d:\d\d"
    rb"|\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:Z|[-+]\d\d:?\d\d)?|\(?\d{10}\)?)"
    rb"(?: ?(\.\d{1,6}))? "
)


class Stamp(NamedTuple):
    wall: datetime  # with no zone unless the stamp gives one
    fraction: float
    length: int  # of its bytes


def stamp_of(line: bytes, near: datetime) -> Stamp | None:
    """None for a line that continues the one before. A stamp with no year gets the one that puts it nearest `near`."""
    match = _STAMP.match(line)
    wall = match and _wall(match[1], near)
    return Stamp(wall, float(match[2] or 0), match.end()) if match and wall else None


@lru_cache(maxsize=64)
def _wall(stamp: bytes, near: datetime) -> datetime | None:
    text = stamp.decode()
    try:
        if ":" not in text:
            return datetime.fromtimestamp(int(text.strip("()")), UTC)
        if "/" not in text:
            wall = datetime.fromisoformat(text)
        else:
            date, clock = text.split()
            month, day, *stated = map(int, date.split("/"))
            year = stated[0] + 2000 * (stated[0] < 100) if stated else near.year + round((near.month - month) / 12)
            wall = datetime.fromisoformat(f"{year:04}-{month:02}-{day:02} {clock}")
    except ValueError:
        return None
    return wall if 1970 < wall.year < 9999 else None
