"""Messages as text and JSON."""

from json.encoder import encode_basestring_ascii as json_string
from typing import Final

from cedarscope.protocol.commands import DialogueKind, command_name
from cedarscope.protocol.layout import SELECTORS, UNKNOWN, Fields, Layout
from cedarscope.protocol.masking import masked_fields, shown_fields
from cedarscope.protocol.messages import METHODS
from cedarscope.records.clipping import clipped
from cedarscope.records.message import MessageRecord
from cedarscope.reports.ad_text import AdJson, AdText, ad_line
from cedarscope.reports.text import COMPACT, iso_time, json_line, paint, safe
from cedarscope.wire.classad import Ad
from cedarscope.wire.literals import string_value
from cedarscope.wire.secrets import mask_text
from cedarscope.zone import Zone

_BOOLEANS: Final = ("false", "true")
_BRIEF: Final = 100  # characters of detail on a message's line
# What tells the ads of a type of message apart.
_HEADLINES: Final = {
    "POLICY": ("Authentication", "Encryption", "Integrity", "CryptoMethods"),
    "SESSION": ("ReturnCode", "User"),
    "RESUMED": ("ReturnCode",),
    "TRANSFER_START": ("SandboxSize",),
    "GO_AHEAD": ("Result", "HoldReason"),
    "TRANSFER_ACK": ("Result", "HoldReasonCode", "HoldReasonSubCode", "HoldReason"),
}
_ANY_HEADLINE: Final = ("Name", "GlobalJobId", "TargetType", "Command", "EventType", "JobState", "ErrorMsg")


class MessageText:
    """Renders the messages of one listing, which may have millions."""

    def __init__(self, zone: Zone, show_secrets: bool = False) -> None:
        self._zone = zone
        self._show_secrets = show_secrets
        self._ad_text = AdText(show_secrets)
        self._ad_json = AdJson(COMPACT, show_secrets)
        self._types: dict[Layout, str] = {}  # as painted

    def line(self, message: MessageRecord) -> str:
        connection, side, layout = message.connection, message.side, message.layout
        if (kind := self._types.get(layout)) is None:
            kind = self._types[layout] = paint(layout.name, "bold")
        number = "udp" if connection.is_udp else f"#{connection.tcp.number}"
        route = f"{connection.endpoint(side)} > {connection.endpoint(1 - side)}"
        stamp, brief = self._zone.stamp(message.time), safe(clipped(_brief(message), _BRIEF))
        return f"{str(message.frame).rjust(6)} {stamp} {number.ljust(5)} {route.ljust(37)} {kind} {brief}".rstrip()

    def verbose(self, message: MessageRecord) -> str:
        """Its line, and then its fields and ads."""
        parts = [self.line(message)]
        plain = _without_ads(message.fields)
        if plain and not self._show_secrets:
            plain = masked_fields(message.layout, plain)
        for name, unmasked in message.fields.items():
            if name not in plain:
                for ad in unmasked if isinstance(unmasked, list) else [unmasked]:
                    parts.append(f"\n    {name}:")
                    self._ad_text.add(ad, parts)
                continue
            value = plain[name]
            for item in value if isinstance(value, list) else [value]:
                for part in list(item) if isinstance(item, tuple) else [item]:
                    if isinstance(part, Ad):  # that of a claim
                        parts += [f"\n    {name}:", *map(ad_line, part.lines())]
                    else:
                        parts.append(f"\n    {name}: {safe(_scalar(part))}")
        return "".join(parts)

    def json(self, message: MessageRecord) -> str:
        """Its `fields` are the JSON of `MessageRecord.shown`."""
        connection, side = message.connection, message.side
        number, command = connection.number(), connection.command_name()
        parts = [
            f'{{"time":"{iso_time(message.time)}","frame":{message.frame},'
            f'"connection":{"null" if number is None else number},'
            f'"src":{json_string(message.src)},"dst":{json_string(message.dst)},'
            f'"src_port":{connection.port(side)},"dst_port":{connection.port(1 - side)},'
            f'"command":{json_string(command) if command else "null"},"type":{json_string(message.type)},'
            f'"size":{message.size},"sealed":{_BOOLEANS[message.sealed]},"fragment":{_BOOLEANS[message.is_fragment]},'
            f'"fields":{{'
        ]
        plain = _without_ads(message.fields)
        if plain:
            plain = shown_fields(message.layout, plain, self._show_secrets)
        for name, value in message.fields.items():
            parts.append(f',"{name}":' if len(parts) > 1 else f'"{name}":')
            if name in plain:
                parts.append(_json(plain[name]))
            elif isinstance(value, list):
                for index, ad in enumerate(value):
                    parts.append("," if index else "[")
                    self._ad_json.add(ad, parts)
                parts.append("]")
            else:
                self._ad_json.add(value, parts)
        parts.append("}}")
        return "".join(parts)


def _json(value: object) -> str:
    """The encoder takes far longer to start than a number or a string takes to write."""
    if isinstance(value, str):
        return json_string(value)
    return str(value) if type(value) is int else json_line(value)


def _without_ads(fields: Fields) -> Fields:
    """Leaves out each ad and each list of ads, which `AdText` shows from their masked attributes."""
    return {
        name: value
        for name, value in fields.items()
        if not isinstance(value[0] if isinstance(value, list) and value else value, Ad)
    }


def _brief(message: MessageRecord) -> str:
    connection, kind = message.connection, message.type
    if message.is_fragment:
        return f"{message.size:,} bytes, part of a message"
    if message.layout is UNKNOWN:
        number = message.integer("command")
        return f"{message.size:,} bytes" + ("" if number is None else f", {command_name(number)}")
    if message.sealed and not message.fields:
        return f"{message.size:,} bytes, encrypted"
    if kind == "DC_AUTHENTICATE" and (offer := message.ad("policy")) is not None:
        how = "resumes a session" if offer.spelled("Sid") else "new session"
        return f"for {command_name(offer.integer('Command') or 0)}, {how}"
    if kind in ("AUTH_OFFER", "AUTH_CHOICE"):
        mask = message.integer("methods") or message.integer("method") or 0
        return ",".join([name for bit, name in METHODS.items() if mask & bit]) or "none"
    if (
        message.layout.topic
        and (ad := message.ad("ad")) is not None
        and connection.dialogue() != DialogueKind.ACTIVATION
    ):
        sequence = ad.spelled("UpdateSequenceNumber")
        return mask_text(f"{ad.string('Name')} seq {sequence}" if sequence else ad.string("Name"))
    return " ".join([brief for brief in _field_briefs(message) if brief])


def _field_briefs(message: MessageRecord) -> list[str]:
    briefs, counts, plain = [], [], {}
    for name, value in message.fields.items():
        if isinstance(value, Ad):
            briefs.append(_headline(value, message.type))
        elif not isinstance(value, list):
            plain[name] = value
        elif value:
            counts.append(f"{name}={len(value):,}")
    if plain:
        for name, value in masked_fields(message.layout, plain).items():
            if name not in SELECTORS and not isinstance(value, tuple):
                briefs.append(f"{name}={_scalar(value)}")
    return briefs + counts


def _headline(ad: Ad, kind: str) -> str:
    shown = []
    for name in _HEADLINES.get(kind, _ANY_HEADLINE):
        if (value := ad.spelled(name)) is not None:
            shown.append(f"{name}={mask_text(string_value(value) or value)}")
            if kind not in _HEADLINES:
                break
    return " ".join(shown)


def _scalar(value: object) -> str:
    return f"({len(value):,} bytes)" if isinstance(value, bytes) else str(value)
