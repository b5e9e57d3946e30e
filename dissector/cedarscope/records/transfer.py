"""A sandbox transfer as it stood at one moment."""

from typing import Final, NamedTuple

from cedarscope.protocol.sandbox import Transfer, TransferredFile
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.excerpt import digest
from cedarscope.records.frozen import Frozen
from cedarscope.wire.secrets import mask_text


class FileRecord(Frozen):
    """One item of a transfer, as in `protocol.sandbox.TransferredFile`."""

    def __init__(
        self,
        name: str | None,
        kind: str,
        announced: int | None,
        delivered: int | None,
        missed: int,
        complete: bool,
        url: str,
    ) -> None:
        self.name = name
        self.kind = kind
        self.announced = announced
        self.delivered = delivered
        self.missed = missed
        self.complete = complete
        self.url = url


class UrlRecord(Frozen):
    """What a plug-in said of one URL."""

    def __init__(self, url: str, succeeded: bool, error: str, http_status: int | None) -> None:
        self.url = url
        self.succeeded = succeeded
        self.error = error
        self.http_status = http_status


class TimeSpent(NamedTuple):
    """Where a transfer's time went. These seconds add up to its length."""

    queue: float = 0.0  # waiting for the go-ahead of the shadow or the schedd
    sender: float = 0.0  # it sent nothing, though all was acknowledged and the receiver had room
    receiver: float = 0.0  # it had no room, or was slow to answer
    plugins: float = 0.0  # the starter was silent in a transfer that has URLs
    loss: float = 0.0  # waiting for lost packets to be sent again
    moving: float = 0.0  # the rest

    def parts(self) -> dict[str, float]:
        return {
            "queue": self.queue,
            "sender": self.sender,
            "receiver": self.receiver,
            "plugins": self.plugins,
            "loss": self.loss,
            "moving": self.moving,
        }


class TransferRecord(NamedTuple):
    """Comes when a transfer begins, and when it is `over`. `protocol.sandbox.Transfer` explains the other fields."""

    time: float
    frame: int
    over: bool
    connection: ConnectionRecord
    direction: str
    sender: int
    receiver: int
    started: float
    first_frame: int  # also tells it from every other transfer
    outcome: str
    job: str | None = None  # the pool fills it in, unless the connection names it
    key_digest: str = ""
    final: bool | None = None
    sealed: bool = False
    has_acks: bool = False
    has_holes: bool = False
    ended: float = 0.0
    last_frame: int = 0
    waited: float = 0.0
    waiting_for_go_ahead: bool = False
    failed_side: int = -1
    hold_code: int | None = None
    hold_subcode: int | None = None
    reason: str = ""
    try_again: bool = False
    out_of_turn: bool = False
    suspect: bool = False
    unclear_ack: bool = False
    joined_late: bool = False
    delegation_failed: bool = False
    url_results: tuple[UrlRecord, ...] = ()
    current: FileRecord | None = None
    files: tuple[FileRecord, ...] = ()
    progress: tuple[tuple[float, int], ...] = ()
    # The pool fills these in, the last three once it is over.
    owner: str = ""
    is_common: bool = False  # it stages the common files of a cluster's jobs, so `job` is only the number of their slot
    spent: TimeSpent = TimeSpent()
    sent: int = 0  # the sender's bytes on the wire, each counted once
    resent: int = 0

    def changed(self, **changes: object) -> "TransferRecord":
        """As `_replace`, which takes several times as long over so many fields."""
        values: list[object] = list(self)
        for name, value in changes.items():
            values[_PLACES[name]] = value
        return TransferRecord._make(values)

    def has_urls(self) -> bool:
        return bool(self.url_results) or any(file.kind == "url" for file in self.files)

    def delivered(self) -> int:
        return sum([file.delivered or 0 for file in self.files])


_PLACES: Final = {name: place for place, name in enumerate(TransferRecord._fields)}


def record_transfer(
    transfer: Transfer, connection: ConnectionRecord, over: bool, time: float, frame: int
) -> TransferRecord:
    # With so many fields, naming each would take longer than all the rest.
    return TransferRecord(
        time,
        frame,
        over,
        connection,
        transfer.direction,
        transfer.sender,
        transfer.receiver,
        transfer.started,
        transfer.first_frame,
        transfer.outcome,
        transfer.job,
        digest(transfer.key),
        transfer.final,
        transfer.sealed,
        transfer.has_acks,
        transfer.has_holes,
        transfer.ended,
        transfer.last_frame,
        transfer.waited,
        transfer.waiting_for_go_ahead,
        transfer.failed_side,
        transfer.hold_code,
        transfer.hold_subcode,
        transfer.reason,
        transfer.try_again,
        transfer.out_of_turn,
        transfer.suspect,
        transfer.unclear_ack,
        transfer.joined_late,
        transfer.delegation_failed,
        tuple([UrlRecord(r.url, r.succeeded, r.error, r.http_status) for r in transfer.url_results]),
        None if transfer.current is None else _record_file(transfer.current),
        tuple([_record_file(file) for file in transfer.files]),
        tuple(transfer.progress),
    )


def _record_file(file: TransferredFile) -> FileRecord:
    name = None if file.name is None else mask_text(file.name)
    return FileRecord(name, file.kind, file.announced, file.delivered, file.missed, file.complete, file.url)
