"""The base of every rule."""

from cedarscope.findings.kind import Kind
from cedarscope.findings.occurrence import Occurrence
from cedarscope.findings.store import FindingStore
from cedarscope.pool.party import Party
from cedarscope.pool.pool import Pool
from cedarscope.pool.run import Run
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.frozen import Frozen


class RuleSetting(Frozen):
    def __init__(self, kind: Kind, pool: Pool, store: FindingStore, thresholds: dict[str, float]) -> None:
        self.kind = kind
        self.pool = pool
        self.store = store
        self.thresholds = thresholds


class Rule:
    """A subclass subscribes, in its `__init__`, to the records and facts that it reads."""

    def __init__(self, setting: RuleSetting) -> None:
        self.kind = setting.kind
        self.pool = setting.pool
        self.bus = setting.pool.bus
        self.sight = setting.pool.sight
        self.store = setting.store
        self.thresholds = setting.thresholds

    def party(self, connection: ConnectionRecord, side: int) -> Party:
        return self.pool.directory.party(connection, side)

    def who(self, connection: ConnectionRecord, side: int) -> str:
        return self.party(connection, side).describe()

    def draft(self, summary: str, time: float, frame: int, *parties: Party) -> Occurrence:
        """An occurrence with the declared severity and advice, to refine and report. It is about the first party."""
        kind = self.kind
        occurrence = Occurrence(kind.name, summary, time, frame, list(dict.fromkeys(parties)))
        occurrence.severity, occurrence.advice = kind.severity, kind.advice
        occurrence.log_line, occurrence.fix_by = kind.log_line, kind.fix_by
        return occurrence

    def draft_on(self, connection: ConnectionRecord, side: int, summary: str, time: float, frame: int) -> Occurrence:
        """As `draft`, about one side of a connection."""
        occurrence = self.draft(summary, time, frame, self.party(connection, side), self.party(connection, 1 - side))
        occurrence.cite(connection)
        return occurrence


def concern(occurrence: Occurrence, run: Run | None) -> None:
    """Marks an occurrence as being about a job's run."""
    if run is not None:
        occurrence.run, occurrence.owner = run.id, run.owner or occurrence.owner
        if not run.is_data_slot:
            occurrence.job = run.job or occurrence.job
