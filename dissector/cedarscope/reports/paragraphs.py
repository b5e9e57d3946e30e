"""Paragraphs, wrapped to the terminal."""

import shutil
import textwrap
from collections.abc import Sequence

from cedarscope.reports.text import paint, safe

INDENT = "  "
_LABEL_WIDTH = 13
_NARROWEST, _WIDEST = 40, 110
_MAX_LINES = 12  # of one paragraph; text from the wire can be of any length


def section(title: str, paragraphs: Sequence[str]) -> list[str]:
    return ["", paint(title, "bold"), *(line for text in paragraphs for line in wrapped(text, INDENT))]


def labelled(label: str, text: str, columns: int = _LABEL_WIDTH) -> list[str]:
    start = f"{INDENT}{label}:".ljust(columns)
    return hanging(paint(start, "bold"), len(start), text)


def hanging(start: str, columns: int, text: str) -> list[str]:
    lines = wrapped(text, " " * columns)
    return [start + lines[0][columns:], *lines[1:]] if lines else []


def width() -> int:
    return min(max(shutil.get_terminal_size().columns, _NARROWEST), _WIDEST)


def wrapped(text: str, indent: str = "") -> list[str]:
    """Host names, paths and settings are never split, so that they can be copied and searched for."""
    lines = textwrap.wrap(
        safe(text),
        width(),
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return lines if len(lines) <= _MAX_LINES else [*lines[:_MAX_LINES], f"{indent}..."]
