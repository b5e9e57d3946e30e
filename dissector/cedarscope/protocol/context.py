"""What all the conversations of one capture share."""

from collections.abc import Callable

from mypy_extensions import mypyc_attr

from cedarscope.protocol import exported
from cedarscope.protocol.connection import Connection
from cedarscope.protocol.coverage import Coverage
from cedarscope.protocol.events import Fragment, GaveUp, Message, Observer
from cedarscope.protocol.layout import UNKNOWN, Shape
from cedarscope.protocol.sandbox import Transfer, TransferredFile
from cedarscope.protocol.sessions import Sessions
from cedarscope.wire.classad import MAX_ATTRIBUTES, Ad, KnownLines
from cedarscope.wire.keyring import KeyRing
from cedarscope.wire.primitives import Malformed, Reader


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
        self._known_lines: KnownLines = {}

    def note_offer(self, offer: Ad) -> bool:
        """Takes note of the ad of a DC_AUTHENTICATE, and returns whether it comes from an export."""
        version = exported.version_of(offer)
        self.coverage.export_version = max(self.coverage.export_version, version)
        return version > 0

    def decode(self, message: Message, shape: Shape, reader: Reader) -> None:
        """Fills in a readable message."""
        reader.known_lines = self._known_lines
        try:
            message.layout = shape.read(reader, message.fields)
        except Malformed:
            # Only the leading number is kept: bytes that fit no layout are never shown.
            message.fields = {name: message.fields[name] for name in ("command", "call") if name in message.fields}
            if reader.too_many_attributes:
                detail = f"an ad of over {MAX_ATTRIBUTES:,} attributes was not decoded"
                self.observer.event(GaveUp("attributes", detail, message.time, message.frame))
            return
        if reader.prefixed:
            message.prefixed = message.connection.encrypted = True
        if reader.sealed:
            message.sealed = message.connection.sealed = True
            message.unopened = reader.sealed
        self.sessions.learn(message, reader.was_encrypted())

    def report(self, message: Message) -> None:
        """Counts a message's bytes and tells the observer. No byte is counted as unknown in any other way."""
        opened = message.captured - message.unopened
        if message.layout is not UNKNOWN:
            self._count(message.connection, opened, message.unopened, 0, 0)
        else:
            self._count(message.connection, 0, message.unopened, opened, 0)
            if not opened and isinstance(message, Fragment):
                return
        self.observer.event(message)

    def count_cut_file(self, connection: Connection, size: int) -> None:
        """The data of a file that was cut short is accounted for, though no message stands for it."""
        self._count(connection, size, 0, 0, 0)

    def count_missed(self, connection: Connection, size: int) -> None:
        self._count(connection, 0, 0, 0, size)

    def _count(self, connection: Connection, decoded: int, encrypted: int, unknown: int, missed: int) -> None:
        connection.coverage.add(decoded, encrypted, unknown, missed)
        self.coverage.add(decoded, encrypted, unknown, missed)
