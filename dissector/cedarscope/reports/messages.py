"""Messages as text and JSON."""

from cedarscope.findings.words import clipped
from cedarscope.protocol.commands import DialogueKind, command_name
from cedarscope.protocol.layout import SELECTORS, UNKNOWN
from cedarscope.protocol.masking import masked_fields
from cedarscope.protocol.messages import METHODS
from cedarscope.records.message import MessageRecord
from cedarscope.reports.text import iso_time, paint, safe
from cedarscope.wire.classad import Ad
from cedarscope.wire.literals import string_value
from cedarscope.wire.primitives import text
from cedarscope.wire.secrets import mask_text
from cedarscope.zone import Zone

_BRIEF = 100  # characters of detail on a message's line
# What tells the ads of a type of message apart.
_HEADLINES = {
    "POLICY": ("Authentication", "Encryption", "Integrity", "CryptoMethods"),
    "SESSION": ("ReturnCode", "User"),
    "RESUMED": ("ReturnCode",),
    "TRANSFER_START": ("SandboxSize",),
    "GO_AHEAD": ("Result", "HoldReason"),
    "TRANSFER_ACK": ("Result", "HoldReasonCode", "HoldReasonSubCode", "HoldReason"),
}
_ANY_HEADLINE = ("Name", "GlobalJobId", "TargetType", "Command", "EventType", "JobState", "ErrorMsg")


def message_json(message: MessageRecord, show_secrets: bool = False) -> dict[str, object]:
    connection = message.connection
    return {
        "time": iso_time(message.time),
        "frame": message.frame,
        "connection": connection.number(),
        "src": message.src,
        "dst": message.dst,
        "src_port": connection.port(message.side),
        "dst_port": connection.port(1 - message.side),
        "command": connection.command_name() or None,
        "type": message.type,
        "size": message.size,
        "sealed": message.sealed,
        "fragment": message.is_fragment,
        "fields": message.shown(show_secrets),
    }


def message_line(message: MessageRecord, zone: Zone) -> str:
    connection = message.connection
    number = connection.number()
    route = f"{connection.endpoint(message.side)} > {connection.endpoint(1 - message.side)}"
    where = f"{message.frame:>6} {zone.stamp(message.time)} {'udp' if number is None else f'#{number}':<5} {route:<37}"
    brief = clipped(_brief(message), _BRIEF)
    return f"{where} {paint(message.type, 'bold')} {safe(brief)}".rstrip()


def field_lines(message: MessageRecord, show_secrets: bool = False) -> list[str]:
    lines: list[str] = []
    for name, value in (message.fields if show_secrets else masked_fields(message.layout, message.fields)).items():
        for item in value if isinstance(value, list) else [value]:
            for part in item if isinstance(item, tuple) else (item,):
                if isinstance(part, Ad):
                    lines += [f"    {name}:", *map(_ad_line, part.lines())]
                else:
                    lines.append(f"    {name}: {safe(_scalar(part))}")
    return lines


def _ad_line(line: bytes) -> str:
    return f"        {safe(text(line))}"


def _brief(message: MessageRecord) -> str:
    connection, kind = message.connection, message.type
    if message.is_fragment:
        return f"{message.size:,} bytes, part of a message"
    if message.layout is UNKNOWN:
        number = message.integer("command")
        return f"{message.size:,} bytes" + ("" if number is None else f", {command_name(number)}")
    if message.sealed and not message.fields:
        return f"{message.size:,} bytes, encrypted"
    if (offer := message.ad("policy")) is not None and kind == "DC_AUTHENTICATE":
        how = "resumes a session" if offer.spelled("Sid") else "new session"
        return f"for {command_name(offer.integer('Command') or 0)}, {how}"
    if kind in ("AUTH_OFFER", "AUTH_CHOICE"):
        mask = message.integer("methods") or message.integer("method") or 0
        return ",".join(name for bit, name in METHODS.items() if mask & bit) or "none"
    if (
        (ad := message.ad("ad")) is not None
        and message.layout.topic
        and connection.dialogue() != DialogueKind.ACTIVATION
    ):
        sequence = ad.spelled("UpdateSequenceNumber")
        return mask_text(f"{ad.string('Name')} seq {sequence}" if sequence else ad.string("Name"))
    return " ".join(filter(None, _field_briefs(message)))


def _field_briefs(message: MessageRecord) -> list[str]:
    fields = message.fields
    plain = {name: value for name, value in fields.items() if not isinstance(value, Ad | list)}
    briefs = [_headline(value, message.type) for value in fields.values() if isinstance(value, Ad)]
    for name, value in masked_fields(message.layout, plain).items():
        if name not in SELECTORS and not isinstance(value, tuple):
            briefs.append(f"{name}={_scalar(value)}")
    return briefs + [f"{name}={len(value):,}" for name, value in fields.items() if isinstance(value, list) and value]


def _headline(ad: Ad, kind: str) -> str:
    found = [(name, ad.spelled(name)) for name in _HEADLINES.get(kind, _ANY_HEADLINE)]
    shown = [f"{name}={mask_text(string_value(value) or value)}" for name, value in found if value is not None]
    return " ".join(shown if kind in _HEADLINES else shown[:1])


def _scalar(value: object) -> str:
    return f"({len(value):,} bytes)" if isinstance(value, bytes) else str(value)
