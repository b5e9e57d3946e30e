"""Keeps the detail that the page draws and the analysis itself forgets.

What runs for each message is in `pool`, which is compiled.
"""

from cedarscope.findings.occurrence import Occurrence
from cedarscope.pool.activity import Activity
from cedarscope.pool.ad_samples import AdSamples
from cedarscope.pool.jobs import JobLives
from cedarscope.pool.pool import Pool, PoolObserver
from cedarscope.pool.transcripts import Transcripts
from cedarscope.pool.transfers import TransferEnded
from cedarscope.records.update import WITH_STATE
from cedarscope.reports.html.slowest import SlowestTransfers


class DetailKeeper(PoolObserver):
    def attach(self, pool: Pool) -> None:
        pool.ask_for(WITH_STATE, messages=True)
        self.transcripts = Transcripts(pool.bus)
        self.activity = Activity(pool.bus, pool.directory)
        self.ads = AdSamples(pool.bus)
        self.lives = JobLives()
        self.lives.attach(pool)
        self.transfers = SlowestTransfers()
        pool.bus.subscribe(TransferEnded, self.transfers.add)
        pool.bus.subscribe(Occurrence, self._reported)

    def _reported(self, occurrence: Occurrence) -> None:
        self.transcripts.cited.update(connection.id for connection in occurrence.connections)
        self.transcripts.cited.update(transfer.connection.id for transfer in occurrence.transfers)
        for change in occurrence.ad_changes:
            self.ads.pin(change)
