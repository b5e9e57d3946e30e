"""A sandbox's stream of files under AES with no key, read from the lengths of its messages."""

from typing import Final

from cedarscope.protocol.events import Message
from cedarscope.protocol.expectations import EVENTUALLY, Dialogue, Expectation, OutOfStep, either, expect, peek
from cedarscope.protocol.layout import Shape
from cedarscope.protocol.link import Link
from cedarscope.protocol.sandbox import COMPLETE, FAILED, Transfer, TransferredFile
from cedarscope.wire.boundary import HEADER, plausible_length

NUMBER: Final = 8  # an item's number, an alive interval, a mode
SIZE: Final = 16  # a file's size and its chunk size
CHUNK: Final = 262_144
# A successful ack holds a result and counters, which come to about 150 bytes at most. A failed one has 156 bytes
# of result and codes, and then a sentence that names a file or two addresses.
SHORTEST_FAILED_ACK: Final = 178
_PLUGIN_COUNTERS: Final = 70  # what one URL scheme can add to a successful ack
_MAX_SCHEMES: Final = 2  # allowed for; with more, a plug-in's quoted error could pass for counters
_SHORTEST_CERTIFICATE: Final = 400  # a request for an RSA key of 2,048 bits has about 600 bytes, and a chain more

# These name what is awaited; a sealed message fits any of them.
_ITEM: Final = Shape("TRANSFER_ITEM")
_GO_AHEAD: Final = Shape("GO_AHEAD")
_DATA: Final = Shape("FILE_DATA")
_ACK: Final = Shape("TRANSFER_ACK")
_DELEGATION: Final = Shape("DELEGATION")
_ANSWER: Final = Shape("TRANSFER_OTHER")


class SealedUpload:
    def __init__(self, link: Link, transfer: Transfer) -> None:
        self._link = link
        self._transfer = transfer
        self._sender = transfer.sender

    def run(self) -> Dialogue[None]:
        self._transfer.sealed = self._transfer.has_acks = True
        yield from self._items((yield self._next(_ITEM)), needs_go_ahead=True)

    def resume(self, item: Message) -> Dialogue[None]:
        """Picks the stream up at an item's number."""
        self._transfer.sealed = True
        yield from self._items(item, needs_go_ahead=False)

    def _items(self, message: Message, needs_go_ahead: bool) -> Dialogue[None]:
        transfer = self._transfer
        while True:
            if message.size != NUMBER:
                raise OutOfStep
            # An item's number is followed by a name, and the closing 0 by an ack. Who speaks next tells them apart.
            second = yield self._next(_ITEM)
            message = yield either(transfer.receiver, _ACK, _ITEM, EVENTUALLY)
            # A lone number is no ack: it turns away an unknown transfer key, or reports a failed delegation.
            is_ack = message.side == transfer.receiver and message.size != NUMBER
            if is_ack and (needs_go_ahead or not (yield from self._is_delegation(message))):
                self._judge_acks(max(second.size, message.size))
                return
            file = transfer.add_file(None)
            if needs_go_ahead:
                message, needs_go_ahead = (yield from self._go_aheads(message)), False
            if message.side == transfer.receiver:
                yield from self._credential(file, message)
                message = yield self._next(_ITEM)
            else:
                message = yield from self._body(file, message)

    def _is_delegation(self, message: Message) -> Dialogue[bool]:
        """Whether the receiver asks for a proxy. Its last ack can be as long, but no certificate answers that."""
        if message.size < _SHORTEST_CERTIFICATE:
            return False
        header = (yield peek(self._sender, _ITEM, HEADER)).fields["bytes"]
        return len(header) == HEADER and plausible_length(header, 0) >= _SHORTEST_CERTIFICATE

    def _credential(self, file: TransferredFile, request: Message) -> Dialogue[None]:
        """A side that fails sends a length of 0 in place of its certificate."""
        transfer = self._transfer
        file.kind = "credential"
        if request.size == NUMBER:
            transfer.fail_delegation(transfer.receiver)
        if (yield self._next(_DELEGATION)).size == NUMBER:
            transfer.fail_delegation(self._sender)
        file.complete = not transfer.delegation_failed

    def _judge_acks(self, longest: int) -> None:
        transfer = self._transfer
        if transfer.outcome == FAILED:
            return
        urls = sum([file.kind == "url" for file in transfer.files])
        # The items of a transfer that was joined late may have had any number of URLs before them.
        schemes = _MAX_SCHEMES if transfer.joined_late else min(urls, _MAX_SCHEMES)
        if longest < SHORTEST_FAILED_ACK:
            transfer.outcome = COMPLETE
        elif longest < SHORTEST_FAILED_ACK + schemes * _PLUGIN_COUNTERS:
            transfer.unclear_ack = True
        else:
            transfer.suspect = True

    def _next(self, shape: Shape) -> Expectation:
        return expect(self._sender, shape, EVENTUALLY)

    def _go_aheads(self, asked: Message) -> Dialogue[Message]:
        """Passes over both halves, which every version with AES runs only once. Returns the message after them."""
        transfer = self._transfer
        transfer.waiting_for_go_ahead = True
        while (yield expect(transfer.receiver, _GO_AHEAD, EVENTUALLY)).size != NUMBER:
            pass
        granted = yield self._next(_GO_AHEAD)
        body = either(self._sender, _GO_AHEAD, _DELEGATION, EVENTUALLY)  # for a proxy, the receiver speaks first
        message = yield body
        while message.side == self._sender and message.size != NUMBER and _may_be_go_ahead(granted, message):
            granted, message = message, (yield body)
        transfer.waiting_for_go_ahead = False
        transfer.waited = granted.time - asked.time
        return message

    def _body(self, file: TransferredFile, message: Message) -> Dialogue[Message]:
        """Reads an item from the first message of its body, and returns the next item's number."""
        file.kind = "directory" if message.size == NUMBER else "url"  # unless a size follows
        file.complete = True
        if message.size != NUMBER:
            message = yield either(self._sender, _ITEM, _ANSWER, EVENTUALLY)  # a request to sign URLs is answered
            return message if message.side == self._sender else (yield self._next(_ITEM))
        message = yield self._next(_ITEM)
        return (yield from self._data(file)) if message.size == SIZE else message

    def _data(self, file: TransferredFile) -> Dialogue[Message]:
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
