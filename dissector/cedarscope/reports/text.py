"""What all text reports share. Anything from the wire passes through `safe` before it reaches a terminal."""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Final, TextIO

_YEAR_10000: Final = 253_402_300_799
COMPACT: Final = json.JSONEncoder(separators=(",", ":"), check_circular=False)
_STYLES: Final = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "cyan": 36}


def safe(text: str) -> str:
    """Escapes whatever a terminal would act on or hide: controls, direction marks and bytes that are not UTF-8."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else _escape(character) for character in text)


def _escape(character: str) -> str:
    return f"\\x{ord(character) - 0xDC00:02x}" if 0xDC80 <= ord(character) <= 0xDCFF else ascii(character)[1:-1]


def paint(text: str, *styles: str) -> str:
    if not _has_colour(sys.stdout):
        return text
    return f"\x1b[{';'.join(str(_STYLES[style]) for style in styles)}m{text}\x1b[0m"


@lru_cache(maxsize=1)
def _has_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def table(header: Sequence[str], rows: Iterable[Sequence[str]], indent: str = "") -> list[str]:
    """Aligned lines, made safe. A heading that starts with `>` aligns its column to the right."""
    titles = [title.removeprefix(">") for title in header]
    widths = [len(title) for title in titles]
    # A row waits as one string, in a fifth of the memory that its cells would take. A safe cell has no tab.
    lines = ["\t".join(titles)]
    for row in rows:
        cells = [safe(cell) for cell in row]
        widths = [max(width, len(cell)) for width, cell in zip(widths, cells, strict=True)]
        lines.append("\t".join(cells))
    aligners = [str.rjust if title.startswith(">") else str.ljust for title in header]
    for at, line in enumerate(lines):
        columns = zip(line.split("\t"), widths, aligners, strict=True)
        lines[at] = indent + "  ".join([align(cell, width) for cell, width, align in columns]).rstrip()
    lines[0] = paint(lines[0], "dim")
    return lines


def iso_time(time: float) -> str:
    # A damaged capture can hold any time at all.
    micros = round(time * 1e6) if 0 < time < _YEAR_10000 else 0
    return f"{_iso_second(micros // 1_000_000)}.{str(micros % 1_000_000).zfill(6)}Z"


@lru_cache(maxsize=64)
def _iso_second(second: int) -> str:
    return f"{datetime.fromtimestamp(second, UTC):%Y-%m-%dT%H:%M:%S}"


def byte_size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if count < 1000:
            return f"{count:.{0 if unit == 'B' else 1}f} {unit}"
        count /= 1000
    return f"{count:.1f} TB"


def json_line(value: object) -> str:
    return COMPACT.encode(value)
