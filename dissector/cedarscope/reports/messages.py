"""Messages as text and JSON."""

from json.encoder import encode_basestring_ascii as json_string
from typing import Final

from cedarscope.protocol.commands import DialogueKind, command_name
from cedarscope.protocol.layout import SELECTORS, UNKNOWN, Fields, Layout
from cedarscope.protocol.masking import masked_fields, shown_fields
from cedarscope.protocol.messages import METHODS
from cedarscope.records.clipping import clipped
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.message import MessageRecord
from cedarscope.reports.ad_text import COMPACT, AdJson, AdText, ad_line
from cedarscope.reports.text import iso_time, json_line, paint, safe
from cedarscope.wire.classad import Ad
from cedarscope.wire.literals import string_value
from cedarscope.wire.secrets import mask_text
from cedarscope.zone import Zone

_BOOLEANS: Final = ("false", "true")
_BRIEF: Final = 100  # characters of detail on a message's line
_MAX_ROUTES: Final = 1000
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


class _Route:
    """What is said of every message that one side of a connection sends."""

    def __init__(self, connection: ConnectionRecord) -> None:
        self.connection = connection  # the record that it was said of
        self.words = ""  # each is made when it is first needed
        self.json = ""


class MessageText:
    """Renders the messages of one listing, which may have millions."""

    def __init__(self, zone: Zone, show_secrets: bool = False) -> None:
        self._zone = zone
        self._show_secrets = show_secrets
        self._ad_text = AdText(show_secrets)
        self._ad_json = AdJson(COMPACT, show_secrets)
        self._types: dict[Layout, str] = {}  # as painted
        self._routes: dict[int, _Route] = {}

    def line(self, message: MessageRecord) -> str:
        layout, route = message.layout, self._route(message)
        if (kind := self._types.get(layout)) is None:
            kind = self._types[layout] = paint(layout.name, "bold")
        route.words = route.words or _route_words(message.connection, message.side)
        stamp, brief = self._zone.stamp(message.time), safe(clipped(_brief(message), _BRIEF))
        return f"{str(message.frame).rjust(6)} {stamp} {route.words} {kind} {brief}".rstrip()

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
        route = self._route(message)
        route.json = route.json or _route_json(message.connection, message.side)
        parts = [
            f'{{"time":"{iso_time(message.time)}","frame":{message.frame},{route.json},'
            f'"type":{json_string(message.layout.name)},"size":{message.size},"sealed":{_BOOLEANS[message.sealed]},'
            f'"fragment":{_BOOLEANS[message.is_fragment]},"fields":{{'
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

    def _route(self, message: MessageRecord) -> _Route:
        connection, side = message.connection, message.side
        route = self._routes.get(key := 2 * connection.id + side)
        if route is None or route.connection is not connection:
            if len(self._routes) >= _MAX_ROUTES:
                self._routes.clear()
            route = self._routes[key] = _Route(connection)
        return route


def _route_words(connection: ConnectionRecord, side: int) -> str:
    number = "udp" if connection.is_udp else f"#{connection.tcp.number}"
    ends = f"{connection.endpoint(side)} > {connection.endpoint(1 - side)}"
    return f"{number.ljust(5)} {ends.ljust(37)}"


def _route_json(connection: ConnectionRecord, side: int) -> str:
    number, command = connection.number(), connection.command_name()
    return (
        f'"connection":{"null" if number is None else number},'
        f'"src":{json_string(connection.address(side))},"dst":{json_string(connection.address(1 - side))},'
        f'"src_port":{connection.port(side)},"dst_port":{connection.port(1 - side)},'
        f'"command":{json_string(command) if command else "null"}'
    )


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
    connection, kind, fields = message.connection, message.layout.name, message.fields
    if message.is_fragment:
        return f"{message.size:,} bytes, part of a message"
    if message.layout is UNKNOWN:
        number = message.integer("command")
        return f"{message.size:,} bytes" + ("" if number is None else f", {command_name(number)}")
    if message.sealed and not fields:
        return f"{message.size:,} bytes, encrypted"
    if kind == "DC_AUTHENTICATE" and isinstance(offer := fields.get("policy"), Ad):
        how = "resumes a session" if offer.spelled("Sid") else "new session"
        return f"for {command_name(offer.integer('Command') or 0)}, {how}"
    if kind in ("AUTH_OFFER", "AUTH_CHOICE"):
        mask = message.integer("methods") or message.integer("method") or 0
        return ",".join([name for bit, name in METHODS.items() if mask & bit]) or "none"
    if (
        message.layout.topic
        and isinstance(ad := fields.get("ad"), Ad)
        and connection.dialogue() != DialogueKind.ACTIVATION
    ):
        sequence = ad.spelled("UpdateSequenceNumber")
        return mask_text(f"{ad.string('Name')} seq {sequence}" if sequence else ad.string("Name"))
    return " ".join([brief for brief in _field_briefs(message) if brief])


def _field_briefs(message: MessageRecord) -> list[str]:
    briefs, counts, plain = [], [], {}
    for name, value in message.fields.items():
        if isinstance(value, Ad):
            briefs.append(_headline(value, message.layout.name))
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
