"""What all the conversations of one capture share."""

from collections.abc import Callable

from mypy_extensions import mypyc_attr

from cedarscope.protocol.connection import Connection
from cedarscope.protocol.events import LimitReached, Message, Observer
from cedarscope.protocol.layout import SEALED, UNKNOWN, Layout, Shape
from cedarscope.protocol.messages import EXPORT_MARK, FILLER_MARK
from cedarscope.protocol.sandbox import Transfer, TransferredFile
from cedarscope.protocol.sessions import Sessions
from cedarscope.wire.classad import MAX_ATTRIBUTES, Ad
from cedarscope.wire.keyring import KeyRing
from cedarscope.wire.literals import integer_value
from cedarscope.wire.primitives import Malformed, Reader


@mypyc_attr(serializable=True)
class Coverage:
    """The payload bytes of CEDAR conversations, each counted once."""

    decoded: int = 0
    encrypted: int = 0
    unknown: int = 0
    missed: int = 0  # sent, but not in the capture
    export_version: int = 0  # the latest format, if any of them came from an export
    # If set, each connection is counted here instead, so that those seen by two hosts can later be counted once.
    apart: "dict[Connection, Coverage] | None" = None

    def of(self, connection: Connection) -> "Coverage":
        if self.apart is None:
            return self
        return self.apart.get(connection) or self.apart.setdefault(connection, Coverage())


@mypyc_attr(allow_interpreted_subclasses=True)
class FileSink:
    """Receives the contents of transferred files. This one wants none, so they are only counted."""

    def begin(self, transfer: Transfer, file: TransferredFile) -> Callable[[int, bytes], None] | None:
        """Returns what to call with each offset and the bytes there."""
        return None

    def end(self, transfer: Transfer, file: TransferredFile) -> None:
        pass


class Context:
    def __init__(self, observer: Observer, ring: KeyRing, files: FileSink) -> None:
        self.observer = observer
        self.files = files
        self.sessions = Sessions(ring)
        self.coverage = Coverage()

    def is_export(self, offer: Ad) -> bool:
        """Whether the ad of a DC_AUTHENTICATE has an export's mark, whose version is then noted."""
        mark = offer.spelled(EXPORT_MARK) or offer.spelled(FILLER_MARK)
        if mark is not None:
            self.coverage.export_version = max(self.coverage.export_version, integer_value(mark) or 0)
        return mark is not None

    def decode(self, message: Message, shape: Shape, reader: Reader, captured: int) -> None:
        """Fills in a readable message, and accounts for the `captured` bytes that brought it."""
        connection = message.connection
        try:
            message.layout = shape.read(reader, message.fields)
        except Malformed:
            # Only the leading number is kept: bytes that fit no layout are never shown.
            message.fields = {name: message.fields[name] for name in ("command", "call") if name in message.fields}
            message.layout = UNKNOWN
            self.coverage.of(connection).unknown += captured
            if reader.too_many_attributes:
                detail = f"an ad of over {MAX_ATTRIBUTES:,} attributes was not decoded"
                self.observer.event(LimitReached("attributes", detail, message.time, message.frame))
            return
        if reader.prefixed:
            message.prefixed = connection.encrypted = True
        if reader.sealed:
            message.sealed = connection.sealed = True
            self.coverage.of(connection).encrypted += reader.sealed
        self.coverage.of(connection).decoded += captured - reader.sealed
        self.sessions.learn(message, reader.was_encrypted())

    def seal(self, message: Message, layout: Layout | None, captured: int) -> None:
        """Marks a message that no key opens. `layout` is what it must be, if its place in the conversation says."""
        message.layout = SEALED if layout is None else layout
        message.sealed = message.connection.sealed = message.connection.encrypted = True
        self.coverage.of(message.connection).encrypted += captured
