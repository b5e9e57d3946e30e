"""A whole message, for the readers that ask. It is the one record that holds secrets."""

from typing import Any

from cedarscope.protocol.commands import CLIENT
from cedarscope.protocol.events import Fragment, Message
from cedarscope.protocol.layout import Layout
from cedarscope.protocol.masking import shown_fields
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.frozen import Frozen
from cedarscope.wire.classad import Ad


class MessageRecord(Frozen):
    """One CEDAR message, timed by its last packet. `fields` holds secrets as they are; `shown` masks them."""

    def __init__(
        self,
        time: float,
        frame: int,
        connection: ConnectionRecord,
        side: int,
        layout: Layout,
        size: int,
        sealed: bool,
        fields: dict[str, Any],
        prefixed: bool,
        is_fragment: bool,
    ) -> None:
        self.time = time
        self.frame = frame
        self.connection = connection  # as far as it was known when the message came
        self.side = side  # the sender's
        self.layout = layout
        self.size = size  # of its plaintext, known even when sealed
        self.sealed = sealed  # some or all of its fields are missing for want of a key
        self.fields = fields
        self.prefixed = prefixed  # it was decrypted, so each of its strings had a length
        self.is_fragment = is_fragment  # unknown bytes that a close or a hole kept from making a whole message

    def __repr__(self) -> str:
        return f"<Message {self.type} in frame {self.frame}>"

    @property
    def type(self) -> str:
        return self.layout.name

    @property
    def from_client(self) -> bool:
        return self.side == CLIENT

    @property
    def src(self) -> str:
        return self.connection.address(self.side)

    @property
    def dst(self) -> str:
        return self.connection.address(1 - self.side)

    def ad(self, name: str) -> Ad | None:
        value = self.fields.get(name)
        return value if isinstance(value, Ad) else None

    def integer(self, name: str) -> int | None:
        value = self.fields.get(name)
        return value if isinstance(value, int) else None

    def string(self, name: str) -> str:
        value = self.fields.get(name)
        return value if isinstance(value, str) else ""

    def shown(self, show_secrets: bool = False) -> dict[str, Any]:
        """The fields as JSON values."""
        return shown_fields(self.layout, self.fields, show_secrets)


def record_message(message: Message, connection: ConnectionRecord) -> MessageRecord:
    return MessageRecord(
        message.time,
        message.frame,
        connection,
        message.side,
        message.layout,
        message.size,
        message.sealed,
        message.fields,
        message.prefixed,
        isinstance(message, Fragment),
    )


def on_later(message: MessageRecord, later: ConnectionRecord) -> MessageRecord:
    """The same message with a later record of its connection, whose roles may have turned out reversed."""
    if later is message.connection:
        return message
    side = message.side ^ message.connection.flipped ^ later.flipped
    return MessageRecord(
        message.time,
        message.frame,
        later,
        side,
        message.layout,
        message.size,
        message.sealed,
        message.fields,
        message.prefixed,
        message.is_fragment,
    )
