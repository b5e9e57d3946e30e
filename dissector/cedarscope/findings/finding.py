"""One thing that went wrong, with its repeats folded in."""

from typing import Final

from cedarscope.pool.ads import AdChange
from cedarscope.protocol.connection import Connection
from cedarscope.protocol.sandbox import Transfer

ERROR: Final = "error"
WARNING: Final = "warning"
NOTE: Final = "note"
SEVERITIES: Final = (ERROR, WARNING, NOTE)  # worst first

OBSERVED: Final = "observed"
INFERRED: Final = "inferred"


class Finding:
    """All text is masked of secrets, but may hold any character that the wire did."""

    def __init__(self, name: str, severity: str, certainty: str, summary: str, advice: str, time: float) -> None:
        self.name = name
        self.severity = severity
        self.certainty = certainty
        self.summary = summary
        self.advice = advice
        self.log_line = ""  # what the admin has probably seen in a daemon's log
        self.hosts: list[str] = []  # the parties' addresses
        self.count = 1
        self.first = time
        self.last = time
        self.frames: list[int] = []
        self.evidence: dict[str, object] = {}  # JSON values
        # A few of what it is about, for reports to draw.
        self.connections: list[Connection] = []
        self.transfers: list[Transfer] = []
        self.ad_changes: list[AdChange] = []

    def __repr__(self) -> str:
        return f"<Finding {self.severity} {self.name}: {self.summary!r}>"
