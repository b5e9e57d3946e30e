"""Two live daemons that advertise one name."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.kind import COLLECTOR, Kind
from cedarscope.findings.occurrence import ERROR
from cedarscope.findings.rule import Rule, RuleSetting
from cedarscope.findings.words import quote
from cedarscope.pool.ads import Entry
from cedarscope.pool.party import Party
from cedarscope.pool.sequences import AdReplaced, run_of
from cedarscope.records.update import Update

_MAX_RIVALS: Final = 8

KIND: Final = Kind(
    name="duplicate-name",
    family=COLLECTOR,
    severity=ERROR,
    rule="Two live daemons advertise one name, to a collector that keeps one ad of each (from 10.8 on)",
    keyless="no",
    log_line="",
    advice="Give each machine its own host name (NETWORK_HOSTNAME), or each daemon its own name (STARTD_NAME).",
)


class DuplicateName(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self._displaced: Bounded[Entry, list[str]] = self.bus.table()  # the daemon runs whose ad another's replaced
        self.bus.subscribe(AdReplaced, self._replaced)

    def _replaced(self, replaced: AdReplaced) -> None:
        """A restart replaces one run with another for good. With two live daemons, a replaced one comes back."""
        change, previous, update = replaced.change, replaced.previous, replaced.update
        entry, old, new = change.entry, run_of(previous.origin), run_of(update.origin)
        if previous.origin.forwarded != update.origin.forwarded:  # a late copy of the last run's ad
            return
        displaced = self._displaced.get(entry) or []
        self._displaced.put(entry, [*displaced[-_MAX_RIVALS:], old])
        if change.before is None or (old not in displaced and new not in displaced):
            return
        rivals = [self._maker(update, entry.sender), self._maker(previous, change.before.sender)]
        sources = sorted({rival.address for rival in rivals})
        both = f"both {' and '.join(sources)}" if len(sources) > 1 else f"two daemons behind {sources[0]}"
        summary = (
            f"The name {quote(entry.name)} is advertised by {both}. Each update replaces the other's ad, so the "
            f"collector on {entry.collector.party.host()} lists only one of them at a time."
        )
        occurrence = self.draft(summary, update.time, update.frame, *rivals, entry.collector.party)
        occurrence.cite(update.connection)
        occurrence.ad_changes, occurrence.folds_on = [change], [entry.collector.party]
        transport = "udp" if update.connection.is_udp else "tcp"
        occurrence.evidence = {"ad": quote(entry.name), "transport": transport, "sources": sources}
        self.store.report(occurrence)

    def _maker(self, update: Update, sender: Party) -> Party:
        if not update.origin.forwarded:
            return sender
        sinful = self.pool.directory.sinful(update.origin.sinful)
        return Party(sinful.alias, sinful.host or sender.address, sinful.daemon)
