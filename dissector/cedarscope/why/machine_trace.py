"""All that the pool and the findings hold of one machine."""

from collections import Counter

from cedarscope.findings.occurrence import Occurrence
from cedarscope.pipeline.pipeline import Analysis
from cedarscope.pool.ads import Entry
from cedarscope.pool.advertisers import Advertiser
from cedarscope.pool.collectors import Gap, Outage
from cedarscope.pool.listings import daemon_of_table
from cedarscope.pool.party import TOOLS, Party
from cedarscope.pool.pool import Pool
from cedarscope.records.capacity import is_dynamic
from cedarscope.records.update import SLOT
from cedarscope.why.machine_watch import AdEvent, MachineWatch, maker
from cedarscope.why.words import narrowed

_RUN_DAEMONS = ("schedd", "shadow", "startd", "starter")
_DAEMONS = ("startd", "schedd", "negotiator", "master")  # the first that a machine has is the one that is asked about


def advertisers_of(pool: Pool) -> list[Advertiser]:
    """With no key and no handshake, a starter's calls can pass for updates, but they go to a host with no collector."""
    kinds: dict[str, set[str]] = {}
    for use in pool.traffic.daemons.items.values():
        kinds.setdefault(use.address, set()).add(use.kind)
    others = {address for address, run in kinds.items() if "collector" not in run and not run.isdisjoint(_RUN_DAEMONS)}
    heard = [each for each in pool.advertisers.all.items.values() if each.party.daemon not in TOOLS]
    return [each for each in heard if each.connection.command >= 0 or each.collector.party.address not in others]


def last_full_listing(pool: Pool) -> float:
    """When a collector last listed every slot, or 0.0."""
    return max([each.listed_whole.get(SLOT, 0.0) for each in pool.ads.collectors()], default=0.0)


class MachineTrace:
    def __init__(self, machine: Party, watch: MachineWatch, analysis: Analysis) -> None:
        pool = analysis.pool
        self.machine, self.slot, self._directory = machine, watch.subject.slot, pool.directory
        self.findings = narrowed(analysis.findings, lambda each: any(map(self.has, each.parties)))
        self.advertisers = [each for each in advertisers_of(pool) if self.has(each.party)]
        entries = [entry for each in pool.ads.collectors() for entry in each.entries.values()]
        self.entries = [entry for entry in entries if self.has(maker(entry, pool.directory))]
        self.daemons = [each for each in pool.daemons.all() if self.has(each.party)]
        histories = [events for party, events in watch.ad_events.items.items() if self.has(party)]
        self.ad_events = sorted([event for events in histories for event in events], key=lambda event: event.time)
        self.runs = sum((runs for party, runs in watch.runs.items.items() if self.has(party)), Counter[str]())
        self.kinds = self._kinds(analysis)
        self.daemon = next((kind for kind in _DAEMONS if kind in self.kinds), "")
        self._collectors = {each.party.address for each in pool.ads.collectors()}
        self.outages = pool.collectors.outages()

    def has(self, party: Party) -> bool:
        """Behind a NAT, a party with no name may be any of the machines, so it is none of the named ones."""
        return self._directory.named(party).name().lower() == self.machine.name().lower()

    def _kinds(self, analysis: Analysis) -> set[str]:
        traffic = analysis.pool.traffic
        parties = [*map(traffic.party, traffic.daemons.items.values()), *(each.party for each in self.advertisers)]
        parties += [party for finding in self.findings for party in finding.parties]
        tables = {each.table for each in self.entries} | {each.table for each in self.ad_events}
        kinds = {party.daemon for party in parties if self.has(party)} | set(map(daemon_of_table, tables))
        return kinds | {"startd"} if self.runs else kinds

    def senders(self) -> list[Advertiser]:
        """The daemon that is asked about, and those that do not say what they are. The last heard comes last."""
        senders = [each for each in self.advertisers if each.party.daemon in (self.daemon, "")]
        return sorted(senders, key=lambda each: each.heard)

    def is_asked_about(self, table: str, name: str) -> bool:
        """The ads by which an admin finds the machine, or the slot."""
        if self.slot:
            return f"@{self.slot}@" in f"@{name.lower()}"
        return (table == SLOT and not is_dynamic(name)) if self.daemon == "startd" else table.lower() == self.daemon

    def main_entries(self) -> list[Entry]:
        return [entry for entry in self.entries if self.is_asked_about(entry.table, entry.name)]

    def main_events(self) -> list[AdEvent]:
        return [event for event in self.ad_events if self.is_asked_about(event.table, event.name)]

    def last_heard(self) -> float:
        """By the collector, going by its replies as well as by the capture. 0.0 if never."""
        entries = self.main_entries()
        times = [float(entry.listed_heard) for entry in entries] + [e.update.time for e in entries if e.is_heard]
        return max([0.0, *times, *(each.heard for each in self.senders())])

    def gaps(self) -> list[tuple[Outage, Gap]]:
        """Its times out of the table of a collector that restarted."""
        gaps = [(outage, gap) for outage in self.outages for gap in outage.gaps.values()]
        return [(outage, gap) for outage, gap in gaps if self.has(gap.party) and gap.party.daemon == self.daemon]

    def occurrences(self, names: str) -> list[Occurrence]:
        """Those of these findings that involve the daemon that is asked about, or led to one that does."""
        found = [each for finding in self.findings if finding.name in names.split() for each in finding.occurrences]
        return sorted(filter(self._involves_the_daemon, found), key=lambda each: each.last)

    def _involves_the_daemon(self, occurrence: Occurrence) -> bool:
        parties = [party for each in (occurrence, *occurrence.all_consequences()) for party in each.parties]
        # A silence or a rejection is told once for a whole machine, under the first daemon that met it.
        daemons = _DAEMONS if occurrence.name in ("updates-stopped", "ad-rejected") else (self.daemon,)
        return any(self.has(party) and party.daemon in (*daemons, "") for party in parties)

    def is_a_collector(self, party: Party) -> bool:
        """A dial that fails names no daemon, so it counts if it was for another host, with a collector."""
        return party.daemon == "collector" or (
            not party.daemon and party.address in self._collectors and not self.has(party)
        )
