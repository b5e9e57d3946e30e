"""What is known of one sandbox transfer, as plain data."""

from typing import Final

from cedarscope.protocol.connection import Connection
from cedarscope.streams.flow import NOBODY

INPUT: Final = "input"
OUTPUT: Final = "output"
UNKNOWN_DIRECTION: Final = "unknown"  # only the command says which it is, and that went by before the capture began

COMPLETE: Final = "complete"
FAILED: Final = "failed"  # a side said so
CUT: Final = "cut"  # the connection closed first
UNKNOWN_OUTCOME: Final = "unknown"  # still running, or the capture does not show

MAX_FILES: Final = 1_000_000
_MAX_SAMPLES: Final = 256
_MAX_URL_RESULTS: Final = 1000  # beyond these, only one failure is kept


class TransferredFile:
    """One item of a transfer. Name and announced size are None where encryption hides them."""

    kind: str = "file"  # or "directory", "url", "credential"
    announced: int | None = None
    delivered: int | None = None  # counted by sequence numbers
    missed: int = 0  # of those, the bytes that the capture lacks
    complete: bool = False
    url: str = ""

    def __init__(self, name: str | None) -> None:
        self.name = name


class UrlResult:
    """What a plug-in said of one URL. Both texts are already masked."""

    def __init__(self, url: str, succeeded: bool, error: str, http_status: int | None) -> None:
        self.url = url
        self.succeeded = succeeded
        self.error = error
        self.http_status = http_status


class Transfer:
    job: str | None = None  # filled in by the pool stage, unless the connection names it
    key: str = ""  # the secret that ties it to its activation; never shown
    final: bool | None = None  # False for input, and for output saved at a checkpoint or eviction
    sealed: bool = False  # read from message lengths alone
    has_acks: bool = False  # False before 6.7.20, and while the dialect is unknown
    has_holes: bool = False  # the capture lacks part of it, so files may be missing from the list
    joined_late: bool = False  # it began before the capture, so `started` and the files cover only what came since

    outcome: str = UNKNOWN_OUTCOME
    ended: float = 0.0
    last_frame: int = 0
    waited: float = 0.0  # for go-aheads, which is where the transfer queue shows
    waiting_for_go_ahead: bool = False
    current: TransferredFile | None = None  # the file whose data is flowing, or was when it stopped

    failed_side: int = NOBODY
    hold_code: int | None = None
    hold_subcode: int | None = None
    reason: str = ""  # already masked
    try_again: bool = False
    out_of_turn: bool = False  # the receiver gave up before the sender had finished
    suspect: bool = False  # sealed, with an ack long enough to hold an error
    unclear_ack: bool = False  # sealed, with an ack whose length fits both an error and the counters of plug-ins
    delegation_failed: bool = False  # `failed_side` could not do its part of delegating an X.509 proxy

    def __init__(self, connection: Connection, direction: str, sender: int, time: float, frame: int) -> None:
        self.connection = connection
        self.direction = direction
        self.sender = sender
        self.receiver = 1 - sender
        self.started = time
        self.first_frame = frame
        self.files: list[TransferredFile] = []
        self.url_results: list[UrlResult] = []
        self.progress: list[tuple[float, int]] = [(time, 0)]  # the sender's bytes on the wire, over time
        self._sent = 0
        self._step = 0.001

    def add_file(self, name: str | None) -> TransferredFile:
        file = TransferredFile(name)
        if len(self.files) < MAX_FILES:
            self.files.append(file)
        else:
            self.has_holes = True
        return file

    def add_url_result(self, result: UrlResult) -> None:
        if len(self.url_results) < _MAX_URL_RESULTS or (not result.succeeded and self.url_results[-1].succeeded):
            self.url_results.append(result)

    def fail_delegation(self, side: int) -> None:
        if self.failed_side == NOBODY:
            step = "sign a delegation of" if side == self.sender else "make the request to delegate"
            self.outcome, self.failed_side, self.delegation_failed = FAILED, side, True
            self.reason = f"it could not {step} the X.509 proxy"

    def delivered(self) -> int:
        return sum([file.delivered or 0 for file in self.files])

    def advance(self, time: float, size: int) -> None:
        """Keeps a bounded number of points, always including the last before any pause."""
        self._sent += size
        points = self.progress
        if len(points) > 1 and time - points[-2][0] < self._step:
            points[-1] = (time, self._sent)
            return
        points.append((time, self._sent))
        if len(points) > _MAX_SAMPLES:
            self._step *= 4
            kept = [points[0]]
            for index in range(1, len(points) - 1):
                if points[index + 1][0] - kept[-1][0] >= self._step:
                    kept.append(points[index])
            self.progress = [*kept, points[-1]]
