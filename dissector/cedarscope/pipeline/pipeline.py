"""The one place that wires the stages: packets to records, and records to the pool and the findings."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from cedarscope.capture.facts import CaptureFacts
from cedarscope.findings.catalogue import CATALOGUE, FOLD_SECONDS, RULES
from cedarscope.findings.finding import Finding
from cedarscope.findings.rule import RuleSetting
from cedarscope.findings.settings import Settings
from cedarscope.findings.store import FindingStore
from cedarscope.logs.quotes import Quotes
from cedarscope.pipeline.engine import Engine
from cedarscope.pool.pool import Pool, PoolObserver
from cedarscope.protocol.context import FileSink
from cedarscope.protocol.coverage import Coverage
from cedarscope.protocol.events import Observer, Tee
from cedarscope.records.recorder import Needs, Recorder
from cedarscope.wire.keyring import KeyRing


class Analysis(NamedTuple):
    findings: list[Finding]  # worst first
    capture: CaptureFacts
    coverage: Coverage
    pool: Pool
    has_keys: bool
    notes: list[str]  # about the key files and the inputs
    muted: int = 0  # findings that the settings left out
    quotes: Mapping[int, Quotes] = MappingProxyType({})  # from the daemons' logs, by the finding's id


class Pipeline:
    """Give records to `pool.take`, or pour packets into an `engine`. With no settings, nothing is judged."""

    def __init__(
        self, capture: CaptureFacts, observers: Sequence[PoolObserver] = (), settings: Settings | None = None
    ) -> None:
        self.capture = capture
        self.pool = Pool(capture)
        chosen = self._settings = settings or Settings()
        self.store = FindingStore(self.pool, CATALOGUE.values(), chosen.thresholds[FOLD_SECONDS.name], chosen.mutes)
        for kind, rule in () if settings is None else RULES:
            rule(RuleSetting(kind, self.pool, self.store, chosen.thresholds))
        for observer in observers:
            observer.attach(self.pool)

    def engine(self, ring: KeyRing, files: FileSink | None = None, tap: Observer | None = None) -> Engine:
        return recording_engine(self.pool.needs(), self.pool.take, ring, files, tap)

    def analysis(self, coverage: Coverage, has_keys: bool, notes: list[str]) -> Analysis:
        findings, muted = self.store.findings(), self.store.muted()
        if self.capture.exports:
            from cedarscope.pipeline.read_back import with_carried  # few captures are exports

            findings, muted = with_carried(findings, muted, self.capture, self._settings)
        return Analysis(findings, self.capture, coverage, self.pool, has_keys, notes, muted)


def recording_engine(
    needs: Needs, emit: Callable[[Any], None], ring: KeyRing, files: FileSink | None = None, tap: Observer | None = None
) -> Engine:
    """Packets in, records out. A `tap` sees the decoder's own events, as the export must to write their bytes again."""
    recorder = Recorder(needs, emit)
    return Engine(recorder if tap is None else Tee(recorder, tap), ring, files)
