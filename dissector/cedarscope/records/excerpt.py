"""The few values of a message that the pool or a rule reads, with secrets masked.

A reader declares them by the message's type, as paths with spaces between them:

    {"job_exit": "status reason ad.ExitCode", "ACTIVATE_CLAIM": "claim_id #claim_id job.Owner"}

A path names a field, or an attribute of a field that is an ad. A leading `#` asks for a digest of the unmasked
value, which joins messages that share a secret and does not reveal it. A repeated field gives a tuple. A claim is an id
and an ad, so `slots` gives the ids and `slots.Name` the names.
"""

from collections.abc import Iterable, Mapping
from typing import Any, Final

from stringzilla import sha256

from cedarscope.capture.bounded import Bounded
from cedarscope.protocol.events import Message
from cedarscope.protocol.masking import masked_string
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.frozen import Frozen
from cedarscope.wire.classad import Ad
from cedarscope.wire.literals import value_of
from cedarscope.wire.primitives import untext
from cedarscope.wire.secrets import is_ordinary, mask_attribute, mask_expression, mask_secret

Paths = dict[str, list[str]]  # by the message's type

_MAX_REMEMBERED: Final = 2000  # secrets
_LONGEST_REMEMBERED: Final = 1000  # characters


class Excerpt(Frozen):
    def __init__(
        self,
        time: float,
        frame: int,
        connection: ConnectionRecord,
        type: str,
        side: int,
        size: int,
        sealed: bool,
        values: dict[str, Any],
    ) -> None:
        self.time = time
        self.frame = frame
        self.connection = connection
        self.type = type
        self.side = side  # the sender's
        self.size = size
        self.sealed = sealed
        self.values = values  # by path; None where the message lacks it

    @property
    def src(self) -> str:
        return self.connection.address(self.side)

    @property
    def dst(self) -> str:
        return self.connection.address(1 - self.side)

    def integer(self, path: str) -> int | None:
        value = self.values[path]
        return int(value) if isinstance(value, int) else None

    def boolean(self, path: str) -> bool | None:
        value = self.values[path]
        return bool(value) if isinstance(value, int) else None

    def string(self, path: str) -> str:
        value = self.values[path]
        return value if isinstance(value, str) else ""

    def expression(self, path: str) -> str:
        """The source of an expression that is no plain value, or else the string."""
        return self.string(path).removeprefix("/Expr(").removesuffix(")/")

    def job_id(self, field: str) -> str | None:
        """Such as "12.0", from the paths `FIELD.ClusterId` and `FIELD.ProcId`."""
        cluster, proc = self.integer(f"{field}.ClusterId"), self.integer(f"{field}.ProcId")
        return None if cluster is None or proc is None else f"{cluster}.{proc}"


def merge_paths(declarations: Iterable[Mapping[str, str]]) -> Paths:
    merged: Paths = {}
    for declared in declarations:
        for name, paths in declared.items():
            merged[name] = sorted({*merged.get(name, []), *paths.split()})
    return merged


class ValuePath:
    """A declared path, taken apart."""

    def __init__(self, text: str) -> None:
        field, _, attribute = text.removeprefix("#").partition(".")
        self.text = text
        self.field = field
        self.attribute = attribute
        self.wants_digest = text.startswith("#")
        self.is_ordinary = is_ordinary(attribute)


class ExcerptReader:
    def __init__(self, declared: Paths) -> None:
        self._paths = {name: [ValuePath(text) for text in paths] for name, paths in declared.items()}
        # A claim id is in several messages of each job, and is slow to mask and to digest.
        self._secrets: Bounded[str, tuple[str, str]] = Bounded(_MAX_REMEMBERED)

    def is_wanted(self, message: Message) -> bool:
        return message.layout.name in self._paths

    def read(self, message: Message, connection: ConnectionRecord) -> Excerpt:
        values = {path.text: self._value(message, path) for path in self._paths[message.layout.name]}
        time, frame = message.time, message.frame
        return Excerpt(time, frame, connection, message.type, message.side, message.size, message.sealed, values)

    def _value(self, message: Message, path: ValuePath) -> object:
        value = message.fields.get(path.field)
        if isinstance(value, list):
            return tuple([self._pick(item, path) for item in value])
        if isinstance(value, str) and not path.wants_digest:
            field = message.layout.field(path.field)
            if field.kind == "str":
                return masked_string(field, value, message.fields)
        return self._pick(value, path)

    def _pick(self, value: Any, path: ValuePath) -> object:
        if isinstance(value, tuple):
            value = value[1] if path.attribute else value[0]
        if isinstance(value, Ad):
            return _attribute(value, path)
        if isinstance(value, str):
            masked, digested = self._secret(value)
            return digested if path.wants_digest else masked
        return len(value) if isinstance(value, bytes) else value

    def _secret(self, value: str) -> tuple[str, str]:
        known = self._secrets.get(value)
        if known is None:
            known = mask_secret(value), digest(value)
            if len(value) <= _LONGEST_REMEMBERED:
                self._secrets.put(value, known)
        return known


def digest(secret: str) -> str:
    """Of the first word, since a match may bring further claim ids after its own."""
    return str(sha256(untext(secret.partition(" ")[0]))[:8].hex()) if secret else ""


def _attribute(ad: Ad, path: ValuePath) -> object:
    if path.wants_digest:
        return digest(ad.string(path.attribute))
    expression = ad.expression(path.attribute)
    if expression is None:
        return None
    return value_of(mask_expression(expression) if path.is_ordinary else mask_attribute(path.attribute, expression))
