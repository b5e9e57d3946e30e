"""The commands that carry sandboxes: between shadow and starter, and to and from the schedd's spool."""

from typing import Final

from cedarscope.protocol import messages
from cedarscope.protocol.commands import CLIENT, COMMANDS, FILETRANS_UPLOAD, SERVER
from cedarscope.protocol.events import GaveUp, Message, TransferEvent
from cedarscope.protocol.expectations import EVENTUALLY, Closed, Dialogue, OutOfStep, either, expect
from cedarscope.protocol.filedata import receive_file
from cedarscope.protocol.layout import FirstOf
from cedarscope.protocol.lengths import SealedUpload
from cedarscope.protocol.link import Link
from cedarscope.protocol.messages import FILE_SIZE
from cedarscope.protocol.sandbox import CUT, INPUT, MAX_FILES, OUTPUT, UNKNOWN_OUTCOME, Transfer, TransferredFile
from cedarscope.protocol.upload import Upload
from cedarscope.streams.flow import NOBODY
from cedarscope.wire.ciphers import AES
from cedarscope.wire.classad import Ad

_START_OR_JOB: Final = FirstOf(messages.TRANSFER_START, messages.SANDBOX_JOB)
_LONGEST_START: Final = 200


def job_id(ad: Ad | None) -> str | None:
    if ad is None:
        return None
    cluster, proc = ad.integer("ClusterId"), ad.integer("ProcId")
    return None if cluster is None or proc is None else f"{cluster}.{proc}"


def job_transfer(link: Link, request: Message) -> Dialogue[None]:
    is_input = link.connection.command == FILETRANS_UPLOAD
    transfer = _new(link, INPUT if is_input else OUTPUT, SERVER if is_input else CLIENT, None)
    transfer.key = request.string("transfer_key")
    yield from _sandbox(link, transfer, None)


def spool(link: Link) -> Dialogue[None]:
    ids = (yield expect(CLIENT, messages.SPOOL_JOBS)).fields.get("ids", [])
    jobs = [f"{cluster}.{proc}" for cluster, proc in zip(ids[::2], ids[1::2], strict=False)]
    while True:
        start = yield either(SERVER, messages.DONE, messages.TRANSFER_START, EVENTUALLY)
        if not start.from_client:
            return
        yield from _sandbox(link, _new(link, INPUT, CLIENT, jobs.pop(0) if jobs else None), start)


def retrieve(link: Link) -> Dialogue[None]:
    yield expect(SERVER, messages.SANDBOX_COUNT, EVENTUALLY)
    while True:
        job = yield either(CLIENT, messages.DONE, messages.SANDBOX_JOB)
        if job.from_client:
            return
        yield from _sandbox(link, _new(link, OUTPUT, SERVER, job_id(job.ad("job"))), None)


def further_sandboxes(link: Link, sender: int) -> Dialogue[None]:
    """After a transfer that was joined late: to or from a schedd's spool, one connection can carry many."""
    while True:
        message = yield either(1 - sender, messages.DONE, _START_OR_JOB)
        if message.side != sender:
            return
        if message.size > _LONGEST_START:  # a job's ad, which comes only when its output is retrieved
            yield from _sandbox(link, _new(link, OUTPUT, sender, job_id(message.ad("job"))), None)
        else:
            yield from _sandbox(link, _new(link, INPUT, sender, None), message)


def fetch_log(link: Link) -> Dialogue[None]:
    # The result shares its message with the size, unless the sender flushes in between.
    reply = yield expect(SERVER, messages.FETCHED)
    if reply.integer("result") == 0:
        sized = reply
        if "size" not in reply.fields:
            sized = yield expect(SERVER, FILE_SIZE)
        yield from lone_file(link, SERVER, sized)


def peek(link: Link) -> Dialogue[None]:
    """condor_tail: the reply lists the files whose ends follow."""
    reply = (yield expect(SERVER, COMMANDS[link.connection.command].steps[0].layout)).ad("reply")
    names = None if reply is None else reply.get("TransferFiles")
    if isinstance(names, list):
        for _ in names:
            yield from lone_file(link, SERVER, (yield expect(SERVER, FILE_SIZE)))
        yield expect(SERVER, messages.DONE)


def lone_file(link: Link, sender: int, sized: Message) -> Dialogue[None]:
    """A file that belongs to no sandbox, such as a fetched log."""
    yield from receive_file(link, _new(link, INPUT, sender, None), TransferredFile(None), sized, "size")


def _new(link: Link, direction: str, sender: int, job: str | None) -> Transfer:
    transfer = Transfer(link.connection, direction, sender, link.time, link.frame)
    transfer.job = job
    return transfer


def _sandbox(link: Link, transfer: Transfer, start: Message | None) -> Dialogue[None]:
    yield from reported(link, transfer, _from_start(link, transfer, start))


def _from_start(link: Link, transfer: Transfer, start: Message | None) -> Dialogue[None]:
    if start is None:
        start = yield expect(transfer.sender, messages.TRANSFER_START, EVENTUALLY)
    if not start.sealed:
        yield from Upload(link, transfer).run(start)
    elif link.connection.cipher == AES:
        yield from SealedUpload(link, transfer).run()
    else:
        transfer.sealed = True  # the older ciphers send data unframed, after a size that cannot be read


def reported(link: Link, transfer: Transfer, stream: Dialogue[None]) -> Dialogue[None]:
    """Follows a transfer's stream of files, between the events for its start and its end."""
    link.transfer = transfer
    link.context.observer.event(TransferEvent(transfer, False, link.time, link.frame))
    try:
        yield from stream
    except OutOfStep:
        transfer.has_holes, transfer.current = True, None
        _report_end(link, transfer)
        raise
    except Closed:
        unfinished = transfer.current is not None and not transfer.current.complete
        if transfer.outcome == UNKNOWN_OUTCOME and link.connection.closed_by() != NOBODY:
            transfer.outcome = CUT if unfinished or not transfer.has_holes else UNKNOWN_OUTCOME
        _report_end(link, transfer)
        raise
    _report_end(link, transfer)


def _report_end(link: Link, transfer: Transfer) -> None:
    link.transfer, transfer.ended, transfer.last_frame = None, link.time, link.frame
    if len(transfer.files) == MAX_FILES:
        detail = f"only the first {MAX_FILES:,} files of a transfer are listed"
        link.context.observer.event(GaveUp("files", detail, link.time, link.frame))
    link.context.observer.event(TransferEvent(transfer, True, link.time, link.frame))
