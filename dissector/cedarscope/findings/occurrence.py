"""One time that something went wrong. A finding is the occurrences of one cause."""

from typing import Final

from cedarscope.pool.ads import AdChange
from cedarscope.pool.party import Party
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.transfer import TransferRecord

ERROR: Final = "error"
WARNING: Final = "warning"
NOTE: Final = "note"
SEVERITIES: Final = (ERROR, WARNING, NOTE)  # worst first

OBSERVED: Final = "observed"
INFERRED: Final = "inferred"

# Who can put it right.
ADMIN: Final = "admin"
USER: Final = "user"
NETWORK: Final = "network"


class Occurrence:
    """A rule fills it in and reports it. Its text is masked, but may hold any character that the wire did."""

    severity: str = ERROR
    certainty: str = OBSERVED
    advice: str = ""
    log_line: str = ""  # what the admin has probably seen in a daemon's log
    fix_by: str = ADMIN
    job: str | None = None
    owner: str = ""  # of the job
    count: int = 1  # more where like occurrences were only counted

    # For folding and explaining.
    variant: str = ""  # only occurrences of one variant fold into one finding
    brief: str = ""  # how it is told among the consequences of another, such as "updates stopped"
    run: int = 0  # the first control connection of the job's run that it concerns
    transfer_started: float = 0.0  # if it is about a transfer

    # The store keeps these.
    finding_id: int = 0
    is_withdrawn: bool = False
    over: float = 0.0  # when it was seen to end

    def __init__(self, name: str, summary: str, time: float, frame: int, parties: list[Party]) -> None:
        self.name = name
        self.summary = summary
        self.first = time
        self.last = time
        self.since = time  # the start of the span in which something is said not to have happened
        self.frames = [frame] if frame else []
        self.parties = parties  # the one that it is about comes first
        self.folds_on = parties  # it joins a finding whose occurrences all share one of these
        self.evidence: dict[str, object] = {}  # JSON values
        self.connection_ids: list[int] = []
        # What it is about, for reports to draw. Only the first occurrences of a finding keep these.
        self.connections: list[ConnectionRecord] = []
        self.transfers: list[TransferRecord] = []
        self.ad_changes: list[AdChange] = []
        self.cause: Occurrence | None = None  # what explains it, and so is reported in its place
        self.consequences: list[Occurrence] = []
        self.counted_in: Occurrence | None = None  # set if it was not kept, and only added to that one's count

    def cite(self, connection: ConnectionRecord) -> None:
        """Adds a connection, or puts a later record of it in the earlier one's place."""
        if connection.id not in self.connection_ids:
            self.connection_ids.append(connection.id)
            self.connections.append(connection)
        else:
            self.connections = [connection if old.id == connection.id else old for old in self.connections]

    def stands(self) -> bool:
        """Whether it is reported in its own right."""
        return not self.is_withdrawn and self.cause is None

    def all_consequences(self) -> list["Occurrence"]:
        standing = [effect for effect in self.consequences if not effect.is_withdrawn]
        return [found for effect in standing for found in (effect, *effect.all_consequences())]
