"""The protocol's declarations, written out as the Lua module `declared`."""

from collections.abc import Iterator, Mapping
from struct import Struct
from types import ModuleType

from cedarscope.findings.catalogue import CATALOGUE
from cedarscope.protocol import calls, commands, dialogues, exported, lengths, masking, messages, socketpair, upload
from cedarscope.protocol.layout import LAYOUTS, NO_SHAPE, Confirmed, Field, FirstOf, Layout, Numbered, Result, Shape
from cedarscope.wire import boundary, channel, ciphers, classad, datagram, secret_names, secrets

# The constants that the runtime uses, under their Python names.
_CONSTANTS: dict[ModuleType, str] = {
    boundary: "HEADER SIGNED_HEADER MAX_PACKET",
    channel: "MAX_MESSAGE",
    ciphers: "AES IV_SIZE TAG_SIZE",
    classad: "MAX_ATTRIBUTES SECRET_MARKER",
    datagram: "FRAGMENT_MAGIC FRAGMENT_HEADER SECURITY_MAGIC SECURITY_HEADER SIGNED ENCRYPTED MAC_SIZE PATIENCE",
    secrets: "HIDDEN MIN_BLOB SURE_BLOB",
    secret_names: "SECRET_PREFIXES SECRET_WORDS SECRET_ENDINGS READABLE_ENDINGS SERVER_ATTRIBUTES",
    masking: "EXPRESSION_FIELDS",
    commands: "CLIENT SERVER UPDATE REVERSE_CONNECT SHARED_PORT_CONNECT PROXY_CONNECT DC_AUTHENTICATE FILETRANS_UPLOAD",
    calls: "GET_DELEGATED_PROXY PUTFILE SET_ATTRIBUTE_2 NO_ACK SEND_SPOOL_FILE SYSCALL QUEUE_CALL",
    exported: "EXPORT_MARK OMITTED",
    messages: "METHODS COMMAND LATER_UPDATE NEGOTIATOR_SAYS SCHEDD_SAYS NEW_AD NO_NEW_AD TELLTALE "
    "LOOPBACK_OPENING LOOPBACK_TELLTALE",
    dialogues: "ACCEPTED",
    socketpair: "FINAL_UPDATE",
    upload: "FINISHED FILE_ITEMS CREDENTIAL URL DIRECTORY OTHER ITEMS ANSWERED_SUBCOMMANDS KEEP_WAITING ALWAYS "
    "EMPTY_MARKER MAX_MODE",
    lengths: "NUMBER SIZE CHUNK",
}
# The findings that one connection, or one sender's updates, is enough to be sure of.
FINDINGS = (
    "partial-get",
    "transfer-failed",
    "reordered-update",
    "auth-failed",
    "permission-denied",
    "stale-session",
)
_FIELD_TYPES = {"int": "int64", "byte": "int64", "real": "double"}
_NOT_VALUES = ("ad", "bare", "encrypt")


def declarations() -> Iterator[str]:
    """The module's lines."""
    writer = _Writer()
    yield "local L = {}"
    yield "local declared = { layouts = L }"
    for name, layout in _layouts().items():
        table = {"name": name, "topic": layout.topic, "fields": layout.fields()}
        yield f"L.{name} = {writer.record(table)}"
    for name, value in _tables():
        yield from writer.assignment(f"declared.{name}", value)
    yield "return declared"


def _layouts() -> dict[str, Layout]:
    return dict(sorted(LAYOUTS.items()))


def _tables() -> Iterator[tuple[str, object]]:
    yield "NO_SHAPE", NO_SHAPE
    yield "SIDES", {commands.CLIENT: "client", commands.SERVER: "server"}
    for module, names in _CONSTANTS.items():
        for name in names.split():
            yield name, getattr(module, name)
    yield "commands", dict(sorted(commands.COMMANDS.items()))
    for name, table in (("syscall_replies", calls.SYSCALLS), ("queue_replies", calls.QUEUE_CALLS)):
        yield name, {number: call.reply for number, call in table.items() if call.reply is not None}
    yield "value_types", _value_types()
    yield "findings", {name: {"severity": CATALOGUE[name].severity, "rule": CATALOGUE[name].rule} for name in FINDINGS}


def _value_types() -> dict[str, str]:
    """The type of each field name's filter. A name that layouts use for several types is text."""
    types: dict[str, str] = {}
    for layout in LAYOUTS.values():
        for field in layout.fields():
            if field.kind not in _NOT_VALUES:
                wanted = _FIELD_TYPES.get(field.kind, "string")
                types[field.name] = wanted if types.get(field.name, wanted) == wanted else "string"
    return dict(sorted(types.items()))


class _Writer:
    """Writes values as Lua. A shape that has been given a name is referred to by it from then on."""

    def __init__(self) -> None:
        self._names: dict[Shape, str] = {layout: f"L.{name}" for name, layout in LAYOUTS.items()}

    def assignment(self, target: str, value: object) -> Iterator[str]:
        if isinstance(value, Numbered):
            yield f"{target} = {self.record({'selector': Field(f'int {value.name}')})}"
            yield from self.assignment(f"{target}.table", value.table)
        elif isinstance(value, dict):
            yield f"{target} = {{"
            yield from (f"  [{self.value(key)}] = {self.value(item)}," for key, item in value.items())
            yield "}"
        else:
            yield f"{target} = {self.value(value)}"
        if isinstance(value, Shape):
            self._names[value] = target

    def record(self, members: Mapping[str, object]) -> str:
        """Members that are False, None or empty text are left out, which makes them false in Lua too."""
        kept = {name: item for name, item in members.items() if item is not False and item not in (None, "")}
        return _table([f"{name} = {self.value(item)}" for name, item in kept.items()])

    def value(self, value: object) -> str:
        match value:
            case bool():
                return str(value).lower()
            case int() | float():
                return str(value)
            case str():
                return _string(value.encode())
            case bytes():
                return _string(value)
            case Struct():
                return str(value.size)
            case list():
                return _table([self.value(item) for item in value])
            case tuple() | frozenset():
                return _table([f"[{self.value(item)}] = true" for item in sorted(value)])
            case Shape() if value in self._names:
                return self._names[value]
        return self.record(_members(value))


def _members(value: object) -> Mapping[str, object]:
    match value:
        case dict():
            return value
        case Field():
            tag = value.tag if value.count == "[" else None
            return {"kind": value.kind, "name": value.name, "count": value.count, "tag": tag}
        case FirstOf():
            return {"alternatives": list(value.alternatives)}
        case Confirmed():
            return {"guess": value.guess, "attribute": value.attribute, "values": value.values or None}
        case Result():
            return {"success": value.success, "failure": value.failure}
        case commands.ScriptStep():
            owed, repeats = not set(value.flags) & set("?*"), bool(set(value.flags) & set("*+"))
            return {"side": value.side, "layout": value.layout, "owed": owed, "repeats": repeats}
        case commands.Command():
            return {name: getattr(value, name) for name in ("name", "dialogue", "has_request", "steps")}
    assert value is NO_SHAPE, value
    return {}


def _table(items: list[str]) -> str:
    return f"{{ {', '.join(items)} }}" if items else "{}"


def _string(data: bytes) -> str:
    plain = [chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03}" for byte in data]
    return f'"{"".join(plain)}"'
