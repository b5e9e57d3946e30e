"""The few values of a message that the pool or a rule reads, with secrets masked.

A reader declares them by the message's type, as paths with spaces between them:

    {"job_exit": "status reason ad.ExitCode", "ACTIVATE_CLAIM": "claim_id #claim_id job.Owner"}

A path names a field, or an attribute of a field that is an ad. A leading `#` asks for a digest of the unmasked
value, which joins messages that share a secret and does not reveal it. A repeated field gives a tuple. A claim is an id
and an ad, so `slots` gives the ids and `slots.Name` the names.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from stringzilla import sha256

from cedarscope.protocol.events import Message
from cedarscope.protocol.masking import masked_string
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.frozen import Frozen
from cedarscope.wire.classad import Ad
from cedarscope.wire.literals import value_of
from cedarscope.wire.primitives import untext
from cedarscope.wire.secrets import mask_attribute, mask_secret

Paths = dict[str, list[str]]  # by the message's type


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


def record_excerpt(message: Message, connection: ConnectionRecord, paths: list[ValuePath]) -> Excerpt:
    values = {path.text: _read(message, path) for path in paths}
    return Excerpt(
        message.time,
        message.frame,
        connection,
        message.type,
        message.side,
        message.size,
        message.sealed,
        values,
    )


def digest(secret: str) -> str:
    """Of the first word, since a match may bring further claim ids after its own."""
    return str(sha256(untext(secret.partition(" ")[0]))[:8].hex()) if secret else ""


def _read(message: Message, path: ValuePath) -> object:
    value = message.fields.get(path.field)
    if isinstance(value, list):
        return tuple([_pick(item, path.attribute, path.wants_digest) for item in value])
    if isinstance(value, str) and not path.wants_digest:
        return masked_string(message.layout.field(path.field), value, message.fields)
    return _pick(value, path.attribute, path.wants_digest)


def _pick(value: Any, attribute: str, wants_digest: bool) -> object:
    if isinstance(value, tuple):
        value = value[1] if attribute else value[0]
    if isinstance(value, Ad):
        if wants_digest:
            return digest(value.string(attribute))
        expression = value.expression(attribute)
        return None if expression is None else value_of(mask_attribute(attribute, expression))
    if isinstance(value, str):
        return digest(value) if wants_digest else mask_secret(value)
    return len(value) if isinstance(value, bytes) else value
