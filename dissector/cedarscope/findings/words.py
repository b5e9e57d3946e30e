"""The phrases that summaries share, and reports with them."""

from collections.abc import Sequence
from typing import Final

from cedarscope.records.clipping import clipped
from cedarscope.records.connection import ConnectionRecord
from cedarscope.wire.secrets import mask_text

MAX_QUOTE: Final = 400
CAPTURE_COMMAND: Final = "sudo cedarscope capture -o incident"


def quote(text: str) -> str:
    """Text from the wire, masked and bounded."""
    return clipped(mask_text(text), MAX_QUOTE)


def sentence(text: str) -> str:
    """Capitalises an opening article, and leaves an opening host name as it is."""
    return text[0].upper() + text[1:] if text.startswith(("the ", "a ", "job ")) else text


def job_name(job: str | None, owner: str = "") -> str:
    """Such as "job 12.0 of alice"."""
    if not job:
        return "a job"
    return f"job {job} of {quote(owner)}" if owner else f"job {job}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.{1 if seconds < 0.01 else 0}f} ms"
    if seconds < 120:
        return f"{seconds:.1f} s" if seconds < 9.95 else f"{seconds:.0f} s"
    if seconds < 7200:
        return f"{seconds / 60:.0f} min"
    if seconds < 172_800:
        return f"{seconds / 3600:.{1 if seconds < 35_820 else 0}f} h"
    return f"{seconds / 86_400:.0f} days"


def some(words: Sequence[str], most: int = 4, separator: str = ", ") -> str:
    """For a table or a label, such as "a, b, c", or "a, b and 7 more"."""
    return separator.join(words[:most]) + (f" and {len(words) - most:,} more" if len(words) > most else "")


def listed(words: Sequence[str], most: int = 4) -> str:
    """As `some`, for a sentence: "a, b and c"."""
    return f"{', '.join(words[:-1])} and {words[-1]}" if 1 < len(words) <= most else some(words, most)


def close_verb(connection: ConnectionRecord) -> str:
    closer = connection.closed_by()
    return "reset" if connection.reset_by() == closer and not connection.end(closer).fin else "closed"
