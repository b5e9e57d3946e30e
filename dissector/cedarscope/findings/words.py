"""The phrases that summaries share, and reports with them."""

from collections.abc import Sequence
from typing import Final

from cedarscope.records.connection import ConnectionRecord
from cedarscope.wire.secrets import mask_text

MAX_QUOTE: Final = 400
CAPTURE_COMMAND: Final = "sudo cedarscope capture -o incident"


def quote(text: str) -> str:
    """Text from the wire, masked and bounded."""
    return clipped(mask_text(text), MAX_QUOTE)


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 3]}..."


def sentence(text: str) -> str:
    """Capitalises an opening article, and leaves an opening host name as it is."""
    return text[0].upper() + text[1:] if text.startswith(("the ", "a ", "job ")) else text


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def span(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s" if seconds < 9.95 else f"{seconds:.0f} s"
    if seconds < 7200:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.0f} h" if seconds < 172_800 else f"{seconds / 86_400:.0f} days"


def listed(words: Sequence[str], most: int = 4) -> str:
    """Such as "a, b and c", or "a, b and 7 more"."""
    shown = [*words[:most], f"{len(words) - most:,} more"] if len(words) > most else list(words)
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def close_verb(connection: ConnectionRecord) -> str:
    closer = connection.closed_by()
    return "reset" if connection.reset_by() == closer and not connection.end(closer).fin else "closed"
