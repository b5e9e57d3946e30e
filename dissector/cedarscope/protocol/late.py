"""A sandbox transfer that was under way when the capture began."""

from contextlib import suppress
from typing import Final

from cedarscope.protocol import exported
from cedarscope.protocol.commands import CLIENT, FILETRANS_DOWNLOAD, FILETRANS_UPLOAD
from cedarscope.protocol.events import Fragment, Message
from cedarscope.protocol.expectations import EVENTUALLY, Closed, Dialogue, OutOfStep, allow, number, peek, tentative
from cedarscope.protocol.layout import FirstOf, Shape
from cedarscope.protocol.lengths import NUMBER, SHORTEST_FAILED_ACK, SealedUpload
from cedarscope.protocol.link import Link
from cedarscope.protocol.messages import FILE_DATA, TRANSFER_ACK, TRANSFER_ITEM
from cedarscope.protocol.sandbox import COMPLETE, FAILED, INPUT, OUTPUT, UNKNOWN_DIRECTION, Transfer, TransferredFile
from cedarscope.protocol.signs import TransferSigns
from cedarscope.protocol.transfers import further_sandboxes, reported
from cedarscope.protocol.upload import ITEMS, Upload
from cedarscope.wire.ciphers import AES, TAG_SIZE

_DIRECTIONS: Final = {FILETRANS_UPLOAD: INPUT, FILETRANS_DOWNLOAD: OUTPUT}
_DATA_OR_ITEM: Final = FirstOf(Shape("FILE_DATA"), TRANSFER_ITEM)
_SEALED_NUMBER_HEADER: Final = b"\x01" + (NUMBER + TAG_SIZE).to_bytes(4, "big")


def follow(link: Link, signs: TransferSigns) -> Dialogue[None]:
    connection, flow = link.connection, link.flow
    connection.cedar = True
    direction = _DIRECTIONS.get(connection.command, UNKNOWN_DIRECTION)
    transfer = Transfer(connection, direction, signs.sender, flow.started, flow.first_frame)
    transfer.joined_late, transfer.has_acks = True, signs.framed
    transfer.advance(connection.end(signs.sender).last_data, connection.end(signs.sender).sent)
    if signs.framed:
        connection.cipher = AES
    # If the decoder loses its place, what is left must not be taken for a second transfer.
    with suppress(OutOfStep):
        yield from reported(link, transfer, _to_its_end(link, transfer, signs))
        if transfer.outcome == COMPLETE:
            yield from further_sandboxes(link, signs.sender)


def _to_its_end(link: Link, transfer: Transfer, signs: TransferSigns) -> Dialogue[None]:
    connection, receiver = link.connection, link.connection.end(transfer.receiver)
    has_spoken = connection.client_messages if transfer.receiver == CLIENT else connection.server_messages
    go_aheads = receiver.sent if has_spoken else 0  # `sent` can be ahead of the bytes that have been read
    try:
        yield from _from_first_sign(link, transfer, signs)
    except Closed:
        # This late in a transfer, all that a receiver sends is its ack. One that is too short to hold an error shows
        # that the stream did end, in a part that the capture lacks.
        if 0 < receiver.sent - go_aheads < SHORTEST_FAILED_ACK and transfer.outcome != FAILED:
            transfer.has_holes, transfer.current = True, None
        raise


def _from_first_sign(link: Link, transfer: Transfer, signs: TransferSigns) -> Dialogue[None]:
    first = _UnsizedFile(link, transfer, signs.data)
    if signs.at_sealed_data:
        first.close(complete=True)
        first, transfer.sealed = _UnsizedFile(link, transfer, []), True
    item = signs.item
    if item is not None:
        first.close(complete=True)
    elif (item := (yield from first.read_to_end(signs.framed))) is None:
        if link.has_unread(transfer.receiver):
            Upload(link, transfer).note_giving_up((yield allow(transfer.receiver, TRANSFER_ACK)))
        raise Closed
    link.context.report(item)
    transfer.sealed = item.sealed
    if not item.sealed:
        if signs.after_item is not None:
            link.context.report(signs.after_item)
        yield from Upload(link, transfer).resume(number(item, "item"), signs.after_item)
    elif signs.framed:  # the older ciphers send data unframed, after a size that cannot be read
        yield from SealedUpload(link, transfer).resume(item)


class _UnsizedFile:
    """A file whose size went by before the capture began, or unread. Only the next item's number shows its end."""

    def __init__(self, link: Link, transfer: Transfer, pieces: list[Message]) -> None:
        self._link = link
        self._transfer = transfer
        self._size = 0
        self._captured = 0  # of the pieces that are not sealed, which one FILE_DATA message will stand for
        for piece in pieces:
            self._add(piece)

    def read_to_end(self, framed: bool) -> Dialogue[Message | None]:
        """Returns the next item's number, unreported, or None if the connection closes first."""
        link, transfer, sender = self._link, self._transfer, self._transfer.sender
        transfer.current = transfer.add_file(None)
        item: Message | None = None
        try:
            while item is None:
                if framed and transfer.sealed and link.context.sessions.ring.size:
                    yield from self._retry_keys_at_number()
                message = yield tentative(sender, _DATA_OR_ITEM, None, EVENTUALLY)
                # An empty file's marker is a number too, but it comes before any data.
                is_number = message.size == NUMBER and self._size > 0
                if is_number if message.sealed else message.integer("item") in ITEMS:
                    item = message
                    continue
                self._add(message)
                if message.sealed:
                    link.context.report(message)
        except Closed:
            pass
        finally:
            if item is None:
                self._add(link.take_fragment(sender))
            self.close(complete=item is not None)
        return item

    def _retry_keys_at_number(self) -> Dialogue[None]:
        """A file's data cannot confirm a key, but the number after it can."""
        sender = self._transfer.sender
        ahead = yield peek(sender, _DATA_OR_ITEM, len(_SEALED_NUMBER_HEADER))
        if ahead.fields["bytes"] == _SEALED_NUMBER_HEADER:
            self._link.channel(sender).retry_keys()

    def close(self, complete: bool) -> None:
        link, transfer = self._link, self._transfer
        if not self._size and transfer.current is None:
            return
        file: TransferredFile = transfer.current or transfer.add_file(None)
        missed = link.connection.end(transfer.sender).missed
        file.missed = missed - sum([earlier.missed for earlier in transfer.files])
        file.delivered, file.complete = self._size + file.missed, complete
        if complete:
            transfer.current = None
        if self._captured:
            time = link.time if complete else transfer.progress[-1][0]
            message = Message(link.connection, transfer.sender, file.delivered, time, link.frame)
            message.layout, message.captured = FILE_DATA, self._captured
            message.fields = exported.late_file_fields(file.delivered)
            link.context.report(message)

    def _add(self, piece: Message) -> None:
        if exported.is_late_file(piece):
            self._size += piece.fields["delivered"]
        else:  # a damaged message's size counts its holes, which are added later
            self._size += min(piece.size, piece.captured)
        if not isinstance(piece, Fragment):
            self._transfer.sealed = piece.sealed
        elif piece.unopened:
            self._link.context.report(piece)
            return
        if not piece.sealed:
            self._captured += piece.captured
