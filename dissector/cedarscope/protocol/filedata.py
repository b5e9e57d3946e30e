"""One file's data, in a sandbox or by itself."""

from cedarscope.protocol import exported
from cedarscope.protocol.events import Message
from cedarscope.protocol.expectations import Dialogue, OutOfStep, expect, file_data, number
from cedarscope.protocol.link import Link
from cedarscope.protocol.messages import FILE_DATA, FILE_EMPTY
from cedarscope.protocol.sandbox import Transfer, TransferredFile
from cedarscope.wire.channel import Body


def receive_file(
    link: Link, transfer: Transfer, file: TransferredFile, sized: Message, field: str, marked: bool = True
) -> Dialogue[None]:
    """Reads the data that follows the message with its size. An empty file is `marked` by a message of its own."""
    size, chunk, sender = number(sized, field), sized.integer("chunk"), transfer.sender
    if size < 0:
        raise OutOfStep
    file.announced, file.delivered, transfer.current = size, 0, file
    if exported.omits_data(sized):
        yield from exported.omitted_file(sender, file, size)
    else:
        in_sandbox = link.transfer is transfer
        body = Body(size, chunk is not None, link.context.files.begin(transfer, file) if in_sandbox else None)
        try:
            if size:
                yield file_data(sender, FILE_DATA, body)
            elif marked:
                yield expect(sender, FILE_EMPTY)
        finally:
            file.delivered = min(size, body.delivered + link.channel(sender).unfinished())
            file.missed, file.complete = body.missed, body.delivered == size
            if in_sandbox:
                link.context.files.end(transfer, file)
    file.complete, transfer.current = True, None
