"""The phrases that summaries share, and reports with them."""

from typing import Final

from cedarscope.wire.secrets import mask_text

MAX_QUOTE: Final = 400
TCPDUMP: Final = "sudo tcpdump -i any -s 0 -B 65536 -w pool.pcap port 9618 or port 53 or icmp or icmp6"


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


def log_of(daemon: str) -> str:
    """Such as "the ShadowLog"."""
    if daemon in ("", "tool", "submit"):
        return "the log"
    return "the " + {"schedd": "Sched", "startd": "Start"}.get(daemon, daemon.capitalize()) + "Log"
