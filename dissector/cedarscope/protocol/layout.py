"""How a message's layout is declared, read and written.

A layout is a list such as `"secret claim_id, int version, ad job"`. The kinds are:

    int, real, str   the primitives
    byte             an integer of one byte
    secret           a string that is encrypted by itself where possible, and shown masked
    hidden           a plain string that is shown masked
    ad, bare         a ClassAd, with and without its trailer
    claim            a secret and an ad
    blob, rest       bytes, after their count or up to the end of the message; only their length is shown
    encrypt          no bytes: encryption is on from here, if there is a key

`int?` is present only if bytes remain, `int*` repeats while they do, and `ad[1]` repeats while preceded by the int 1.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Final

from cedarscope.wire.classad import pack_ad, read_ad
from cedarscope.wire.primitives import Malformed, Reader, Sealed, pack_integer, pack_real, pack_string, text, untext

Fields = dict[str, Any]

ONCE: Final = ""
OPTIONAL: Final = "?"
REPEATED: Final = "*"
TAGGED: Final = "["
# The leading numbers that select a layout. They are kept among the fields, so no layout may use these names.
SELECTORS: Final = ("command", "call")

_FIELD: Final = re.compile(r"(\w+)([?*\[]?)(?:(-?\d+)\])? (\w+)")


class Field:
    def __init__(self, declaration: str) -> None:
        match = _FIELD.fullmatch(declaration)
        assert match, declaration
        self.kind: str = match[1]
        self.count: str = match[2]
        self.tag = int(match[3] or 0)
        self.name: str = match[4]

    def read(self, reader: Reader, fields: Fields) -> None:
        if self.kind == "encrypt":
            reader.decrypt_rest()
        elif not self.count or (self.count == OPTIONAL and reader.remaining()):
            fields[self.name] = self.read_value(reader)
        elif self.count != OPTIONAL:
            values: list[object] = []
            fields[self.name] = values
            while reader.remaining() and (self.count == REPEATED or reader.peek() == self.tag):
                if self.count == TAGGED:
                    reader.position += 8
                values.append(self.read_value(reader))

    def read_value(self, reader: Reader) -> object:
        kind = self.kind
        if kind == "ad":
            return read_ad(reader)
        if kind == "int":
            return reader.integer()
        if kind in ("str", "hidden", "secret"):
            value = reader.secret() if kind == "secret" else reader.string()
            return None if value is None else text(value)
        if kind == "claim":
            return text(reader.secret() or b""), read_ad(reader)
        if kind == "real":
            return reader.real()
        if kind == "byte":
            return reader.take(1)[0]
        if kind == "bare":
            return read_ad(reader, False)
        return reader.take(reader.integer() if kind == "blob" else reader.remaining())

    def pack(self, fields: Mapping[str, Any], prefixed: bool = False) -> bytes:
        if self.name not in fields:
            return b""
        if self.count in (ONCE, OPTIONAL):
            return self.pack_value(fields[self.name], prefixed)
        tag = pack_integer(self.tag) if self.count == TAGGED else b""
        return b"".join([tag + self.pack_value(value, prefixed) for value in fields[self.name]])

    def pack_value(self, value: Any, prefixed: bool = False) -> bytes:
        kind = self.kind
        if kind in ("ad", "bare"):
            return pack_ad(value, prefixed, kind == "ad")
        if kind == "int":
            return pack_integer(value)
        if kind == "byte":
            return bytes([value])
        if kind == "real":
            return pack_real(value)
        if kind == "claim":
            return pack_string(untext(value[0]), prefixed) + pack_ad(value[1], prefixed)
        if kind in ("blob", "rest"):
            return (pack_integer(len(value)) if kind == "blob" else b"") + bytes(value)
        return pack_string(None if value is None else untext(value), prefixed)


class Shape:
    """What the next message may be."""

    def __init__(self, name: str) -> None:
        self.name = name

    def read(self, reader: Reader, fields: Fields) -> "Layout":
        """Reads a whole message into `fields`, and returns the layout that it had."""
        raise Malformed


LAYOUTS: Final[dict[str, "Layout"]] = {}


class Layout(Shape):
    """One type of message. `topic` groups the types that their readers treat alike."""

    def __init__(self, name: str, declaration: str, topic: str = "") -> None:
        super().__init__(name)
        assert name not in LAYOUTS, name
        LAYOUTS[name] = self
        self.declaration = declaration
        self.topic = topic
        self.has_secret = "secret" in declaration or "claim" in declaration
        self._fields: list[Field] | None = None

    def __reduce__(self) -> tuple[object, tuple[str]]:
        return layout_named, (self.name,)

    def fields(self) -> list[Field]:
        # Parsed on first use: there are hundreds of layouts, and a capture has a few dozen.
        if self._fields is None:
            self._fields = [Field(part) for part in self.declaration.split(", ") if part]
        return self._fields

    def field(self, name: str) -> Field:
        return next(field for field in self.fields() if field.name == name)

    def read(self, reader: Reader, fields: Fields) -> "Layout":
        self.read_start(reader, fields)
        if reader.remaining():
            raise Malformed
        return self

    def read_start(self, reader: Reader, fields: Fields) -> None:
        try:
            for field in self.fields():
                field.read(reader, fields)
        except Sealed:
            reader.sealed = reader.remaining()
            reader.position += reader.sealed

    def pack(self, fields: Mapping[str, Any], prefixed: bool = False) -> bytes:
        """The message as it is before encryption. `prefixed` gives the form that encryption calls for."""
        numbers = [pack_integer(fields[name]) for name in SELECTORS if name in fields]
        return b"".join(numbers + [field.pack(fields, prefixed) for field in self.fields()])


def layout_named(name: str) -> Layout:
    return LAYOUTS[name]


class Numbered(Shape):
    """A leading number says what follows."""

    def __init__(self, selector: str, table: dict[int, Shape]) -> None:
        super().__init__(selector)
        self.table = table

    def read(self, reader: Reader, fields: Fields) -> Layout:
        number = reader.integer()
        fields[self.name] = number
        shape = self.table.get(number)
        if shape is None:
            raise Malformed
        return shape.read(reader, fields)


class FirstOf(Shape):
    """The first alternative that fits with nothing left over."""

    def __init__(self, *alternatives: Shape) -> None:
        super().__init__(alternatives[0].name)
        self.alternatives = alternatives

    def read(self, reader: Reader, fields: Fields) -> Layout:
        start, before = reader.position, fields.copy()
        for shape in self.alternatives:
            try:
                return shape.read(reader, fields)
            except Malformed:
                if shape is self.alternatives[-1]:  # its leading number, if it has one, may still be reported
                    break
                reader.rewind(start)
                fields.clear()
                fields.update(before)
        raise Malformed


class Confirmed(Shape):
    """A guess that fits only if its ad has `attribute`, with one of `values` if any are given.

    Credentials travel in ads too, alone or after a small number, and only their place in a conversation marks them.
    """

    def __init__(self, guess: Shape, attribute: str, values: Iterable[int] = ()) -> None:
        super().__init__(guess.name)
        self.guess = guess
        self.attribute = attribute
        self.values = tuple(values)

    def read(self, reader: Reader, fields: Fields) -> Layout:
        layout = self.guess.read(reader, fields)
        ad = fields.get("ad")  # an ad that is partly encrypted is missing, so none of it can be shown
        if ad is None or (ad.integer(self.attribute) in self.values if self.values else ad.expression(self.attribute)):
            return layout
        raise Malformed


class Result(Shape):
    """The reply to a call: a negative leading number brings an error in place of the results."""

    def __init__(self, success: Layout, failure: Layout) -> None:
        super().__init__(success.name)
        self.success = success
        self.failure = failure

    def read(self, reader: Reader, fields: Fields) -> Layout:
        failed = reader.data.startswith(b"\xff\xff\xff\xff", reader.position)
        return (self.failure if failed else self.success).read(reader, fields)


NO_SHAPE: Final = Shape("")
UNKNOWN: Final = Layout("UNKNOWN", "")
SEALED: Final = Layout("SEALED", "")
