"""The layers for what cannot be read as a message."""

import re
from typing import ClassVar

from scapy.fields import AnyField, Field, SignedLongField
from scapy.packet import Packet

from cedarscope.layers.classad import ClassAd, guessed_ad
from cedarscope.layers.display import CedarLayer, OpaqueField, finish_showing
from cedarscope.protocol.commands import COMMANDS
from cedarscope.wire.classad import Ad

# A line between two others is whole: neither the segment's edge nor a packet header has cut it.
_WHOLE_LINE = re.compile(rb"(?<=[ -~]\0)(?:ZKM\0)?[A-Za-z_]\w* = [^\0]+\0(?=[A-Za-z_])")


def has_attributes(data: bytes) -> bool:
    return b" = " in data and _WHOLE_LINE.search(data) is not None


class CedarData(CedarLayer):
    """Part of a message, ciphertext, a file's data, or a message that only its conversation could explain."""

    fields_desc: ClassVar[list[AnyField]] = [OpaqueField("data", b"")]

    def excerpt(self) -> ClassAd:
        """The whole attributes that lie within the data. Few ads fit in one segment, so most are seen this way."""
        lines = b"".join(_WHOLE_LINE.findall(self.data))
        return guessed_ad(Ad(lines, 0, len(lines)))

    def brief(self) -> str:
        return f"CedarData {len(self.data):,} bytes"

    def _show_or_dump(
        self, dump: bool = False, indent: int = 3, lvl: str = "", label_lvl: str = "", first_call: bool = True
    ) -> str | None:
        shown = Packet._show_or_dump(CedarData(data=self.data), dump, indent, lvl, label_lvl, False) or ""
        shown += self.excerpt().attribute_lines(f"{label_lvl}{lvl}   |", dump)
        return finish_showing(self, shown, dump, indent, lvl, label_lvl, first_call)


class CedarNumber(CedarLayer):
    """An integer, alone or before an ad. Outside its conversation, a command is just like a size or a reply."""

    fields_desc: ClassVar[list[AnyField]] = [SignedLongField("value", 0)]

    def brief(self) -> str:
        command = COMMANDS.get(self.value)
        if command is None or not command.declared or command.request.declaration or self.payload:
            return f"CedarNumber {self.value}"
        return f"CedarNumber {self.value} ({command.name}?)"  # that command is nothing but its number


class CedarUnread(CedarLayer):
    """Stands for a message, or the rest of one, that a session could not read. It has no bytes."""

    fields_desc: ClassVar[list[AnyField]] = [
        Field("reason", ""),  # "encrypted" if no key fits, else "unknown"
        Field("expected", None),  # its type, if its place in the conversation says
        Field("size", 0),  # of the whole message's plaintext
    ]

    def self_build(self) -> bytes:
        return b""

    def brief(self) -> str:
        return f"CedarUnread {self.expected or 'message'}, {self.reason}, {self.size:,} bytes"
