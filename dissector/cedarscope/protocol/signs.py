"""Tells a file transfer from other traffic, on a connection whose start is not in the capture.

Each sign is one that no query reply, update stream or remote call gives:

- A whole message of exactly one AES chunk, right after another message from the same side.
- An item's number and then a name, or the closing 0 and then an ack.
- With no key, the lengths of a number, a name, a mode and a size, with nothing from the peer in between.
- A long run of bytes with no framing, on HTCondor's own port, while the peer is silent.
"""

from typing import Final

from cedarscope.protocol import exported
from cedarscope.protocol.events import Fragment, Message
from cedarscope.protocol.layout import UNKNOWN, Confirmed, FirstOf, Shape
from cedarscope.protocol.lengths import CHUNK, NUMBER, SIZE
from cedarscope.protocol.link import Link
from cedarscope.protocol.messages import FILE_DATA, FILE_NAME, TRANSFER_ACK, TRANSFER_ITEM
from cedarscope.protocol.upload import DIRECTORY, FILE_ITEMS, FINISHED, URL
from cedarscope.streams.flow import NOBODY

WELL_KNOWN_PORT: Final = 9618
# Item 4 is left out: a server that chooses FS authentication also sends a 4 and then a path.
_NAMED_ITEMS: Final = (*FILE_ITEMS, URL, DIRECTORY)
_ACK: Final = Confirmed(TRANSFER_ACK, "Result")
_MAX_HELD: Final = 256


def is_guess(message: Message) -> bool:
    """Whether it was read as part of a transfer, which other messages have yet to confirm."""
    layout = message.layout
    return layout is TRANSFER_ITEM or layout is FILE_NAME or layout is TRANSFER_ACK or layout is FILE_DATA


class TransferSigns:
    """Holds back the unknown messages that may be a transfer's, so that they are reported as what they prove to be."""

    def __init__(self, link: Link, known: Shape) -> None:
        self.found = False
        self.sender = NOBODY
        self.data: list[Message] = []  # may be pieces of a file; the sealed ones have been reported
        self.item: Message | None = None
        self.after_item: Message | None = None  # the name or the ack that confirmed the item
        self.at_sealed_data = False  # the lengths showed a file's size message, so its data is next
        self.framed = False  # the data comes in AES chunks

        self._link = link
        self._known = known
        self._anything: Shape = FirstOf(known, TRANSFER_ITEM, FILE_DATA)
        self._sizes: list[int] = []  # of the sender's last messages
        self._is_whole = False  # the next message is seen from its start
        self._whole_held = 0

    def shape(self, side: int) -> Shape:
        if self.item is None or side != self.sender:
            return self._anything
        return FirstOf(self._known, _ACK if self.item.integer("item") == FINISHED else FILE_NAME, TRANSFER_ITEM)

    def add(self, message: Message) -> None:
        if message.side != self.sender:
            self.release()
            self.sender, self._is_whole = message.side, not isinstance(message, Fragment)
        if isinstance(message, Fragment):
            self._add_fragment(message)
        elif self.item is not None and _confirms_item(message):
            self.found, self.after_item = True, message
        else:
            self._add_message(message)

    def release(self) -> None:
        """Reports what is held as unknown after all."""
        self._report_held()
        self._sizes = []

    def _add_fragment(self, fragment: Fragment) -> None:
        if self.item is not None or len(self.data) >= _MAX_HELD:
            self.release()
        self._is_whole = False
        self.data.append(fragment)
        connection = fragment.connection
        is_unframed = self._link.channel(self.sender).in_unframed_file()
        self.found = is_unframed and WELL_KNOWN_PORT in (connection.client_port, connection.server_port)

    def _add_message(self, message: Message) -> None:
        is_whole, self._is_whole = self._is_whole, True
        sizes = self._sizes = [*self._sizes[-3:], message.size]
        item = message.integer("item")
        if self.item is not None:
            self._report_held()
        if item is not None and (item == FINISHED or item in _NAMED_ITEMS):
            self.item = message
            return
        if message.sealed:
            self._hand_on_sealed(message)
        if exported.is_late_file(message):
            self.found = True
        elif is_whole and message.size == CHUNK and len(sizes) > 1:
            self.found = self.framed = True
        elif message.sealed and self._announces_file(sizes):
            self.found = self.framed = self.at_sealed_data = True
            del self.data[-3:]
            return
        elif is_whole:
            # Before a sign can come a file's last chunk and, if they are sealed, a number, a name and a mode.
            if self._whole_held >= (4 if message.sealed else 1):
                self._report_held()
            self._whole_held += 1
        self.data.append(message)

    def _announces_file(self, sizes: list[int]) -> bool:
        # A capture of one direction hides the replies that would tell remote calls of these lengths apart.
        is_two_way = self._link.connection.end(1 - self.sender).packets > 0
        return is_two_way and len(sizes) == 4 and [sizes[0], sizes[2], sizes[3]] == [NUMBER, NUMBER, SIZE]

    def _hand_on_sealed(self, message: Message) -> None:
        """A sealed message never waits, since it may be an update. What was skipped just before it is sealed too."""
        if self.data and isinstance(skipped := self.data[-1], Fragment):
            skipped.unopened = skipped.captured
        self._link.context.report(message)

    def _report_held(self) -> None:
        for message in self.data if self.item is None else [*self.data, self.item]:
            if not message.sealed:
                self._link.context.report(_unconfirmed(message))
        self.data, self.item, self._whole_held = [], None, 0


def _confirms_item(message: Message) -> bool:
    name = message.string("name")
    return not message.sealed and (message.layout is TRANSFER_ACK or (bool(name) and name.isprintable()))


def _unconfirmed(message: Message) -> Message:
    if is_guess(message):
        message.layout, message.fields = UNKNOWN, {}
    return message
