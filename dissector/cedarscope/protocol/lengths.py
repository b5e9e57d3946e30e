"""A sandbox's stream of files under AES with no key, read from the lengths of its messages."""

from typing import Final

from cedarscope.protocol.events import Message
from cedarscope.protocol.expectations import EVENTUALLY, Dialogue, Expectation, OutOfStep, either, expect
from cedarscope.protocol.layout import Shape
from cedarscope.protocol.link import Link
from cedarscope.protocol.sandbox import COMPLETE, UNKNOWN_OUTCOME, Transfer, TransferredFile

NUMBER: Final = 8  # an item's number, an alive interval, a mode
SIZE: Final = 16  # a file's size and its chunk size
CHUNK: Final = 262_144
# A successful ack holds a result and a few counters. A failed one adds two codes and a sentence with addresses in it.
SUSPECT_ACK: Final = 260

# These name what is awaited; a sealed message fits any of them.
_ITEM: Final = Shape("TRANSFER_ITEM")
_GO_AHEAD: Final = Shape("GO_AHEAD")
_DATA: Final = Shape("FILE_DATA")
_ACK: Final = Shape("TRANSFER_ACK")


class SealedUpload:
    def __init__(self, link: Link, transfer: Transfer) -> None:
        self._link = link
        self._transfer = transfer
        self._sender = transfer.sender

    def run(self) -> Dialogue[None]:
        transfer = self._transfer
        transfer.sealed = transfer.has_acks = True
        first = True
        message = yield self._next(_ITEM)
        while True:
            if message.size != NUMBER:
                raise OutOfStep
            # An item's number is followed by a name, and the closing 0 by an ack. Who speaks next tells them apart.
            second = yield self._next(_ITEM)
            message = yield either(transfer.receiver, _ACK, _ITEM, EVENTUALLY)
            if message.side == transfer.receiver:
                transfer.suspect = max(second.size, message.size) >= SUSPECT_ACK
                transfer.outcome = UNKNOWN_OUTCOME if transfer.suspect else COMPLETE
                return
            file = transfer.add_file(None)
            if first:
                message, first = (yield from self._go_aheads(message)), False
            message = yield from self._body(file, message)

    def _next(self, shape: Shape) -> Expectation:
        return expect(self._sender, shape, EVENTUALLY)

    def _go_aheads(self, asked: Message) -> Dialogue[Message]:
        """Passes over both halves, which every version with AES runs only once. Returns the message after them."""
        transfer = self._transfer
        transfer.waiting_for_go_ahead = True
        while (yield expect(transfer.receiver, _GO_AHEAD, EVENTUALLY)).size != NUMBER:
            pass
        granted = yield self._next(_GO_AHEAD)
        message = yield self._next(_GO_AHEAD)
        while message.size != NUMBER and _may_be_go_ahead(granted, message):
            granted, message = message, (yield self._next(_GO_AHEAD))
        transfer.waiting_for_go_ahead = False
        transfer.waited = granted.time - asked.time
        return message

    def _body(self, file: TransferredFile, message: Message) -> Dialogue[Message]:
        """Reads an item from the first message of its body, and returns the next item's number."""
        file.kind = "directory" if message.size == NUMBER else "url"  # unless a size follows
        file.complete = True
        message = yield self._next(_ITEM)
        if message.size != SIZE:
            return message
        file.kind, file.complete, file.delivered = "file", False, 0
        self._transfer.current = file
        delivered = 0
        try:
            while (message := (yield self._next(_DATA))).size == CHUNK:
                delivered += CHUNK
            # After whole chunks, eight bytes are far more often the next number than the file's end.
            at_next_item = bool(delivered) and message.size == NUMBER
            delivered += 0 if at_next_item else message.size
        finally:
            file.delivered = delivered + self._link.channel(self._sender).partial_size()
        # An empty file's marker is eight bytes too.
        file.delivered = None if delivered == NUMBER else delivered
        file.complete, self._transfer.current = True, None
        return message if at_next_item else (yield self._next(_ITEM))


def _may_be_go_ahead(previous: Message, message: Message) -> bool:
    # A URL follows its go-ahead at once, whereas a sender that is still queued speaks seconds apart.
    return message.time - previous.time > 1
