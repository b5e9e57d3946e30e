"""The daemons whose ads stand still in the collector's replies, for the rule `updates-stopped`.

The rule itself learns a daemon's interval from its updates. One that dies early in the capture, or that reports to a
child collector, never shows its own, but its LastHeardFrom tells.
"""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.occurrence import Occurrence
from cedarscope.findings.rule import Rule
from cedarscope.findings.words import duration, sentence
from cedarscope.pool.ads import LIFETIME, Entry
from cedarscope.pool.advertisers import SHORTEST_TIMER, USUAL_INTERVAL, Introduced
from cedarscope.pool.listings import TableListed, daemon_of_table
from cedarscope.pool.party import Party
from cedarscope.records.frozen import Frozen
from cedarscope.records.listing import Listing

_LOOK_COST: Final = 0.001  # seconds of packet time between looks at one table, for each daemon
_MOSTLY: Final = 0.8  # the share of a silence in which others must have been heard


class _Reported(Frozen):
    def __init__(self, occurrence: Occurrence, heard: int, started: int) -> None:
        self.occurrence = occurrence
        self.heard = heard
        self.started = started


class StaleAds:
    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self._pool = rule.pool
        self._reported: Bounded[str, _Reported] = rule.bus.table()  # by machine
        self._next_look: dict[str, float] = {}  # by table
        rule.bus.subscribe(TableListed, self._listed)
        rule.bus.subscribe(Introduced, self._introduced)

    def _listed(self, listed: TableListed) -> None:
        listing, advertisers = listed.listing, self._pool.advertisers
        entries = [entry for entry in listed.listed if entry.listed_heard]
        if len(entries) < 2 or listing.time < self._next_look.get(listing.table, 0.0):
            return
        self._next_look[listing.table] = listing.time + len(advertisers.all.items) * _LOOK_COST
        latest = {_maker_of(entry): entry for entry in sorted(entries, key=lambda entry: entry.listed_heard)}
        intervals = {daemon: advertisers.interval_of(daemon) for daemon in {daemon for _, daemon in latest}}
        heard = {
            (each.party.name(), each.party.daemon): each.heard
            for each in advertisers.all.items.values()
            if each.interval >= SHORTEST_TIMER
        }
        newest = max([entry.listed_heard for entry in entries])
        for (machine, daemon), entry in latest.items():
            if self._reported.get(machine) is not None:
                self._heard_again(machine, daemon, float(entry.listed_heard), entry.update.origin.started)
            elif (machine, daemon) not in heard and _should_be_refreshed(entry):
                interval, since = _interval_of(entry, intervals[daemon]), entry.listed_heard
                lifetime = float(entry.update.origin.lifetime)
                patience = max(interval * self._rule.thresholds["silent_intervals"], lifetime)
                # The second test is by the collector's clock alone, which the capture's need not agree with.
                if listing.time - since > patience and newest - since > patience * _MOSTLY:
                    is_up = heard.get((machine, "master"), 0.0) > listing.time - patience / 2
                    self._report(entry, listing, interval, is_up)

    def _report(self, entry: Entry, listing: Listing, interval: float, is_up: bool) -> None:
        (machine, daemon), silent, directory = _maker_of(entry), listing.time - entry.listed_heard, self._pool.directory
        address = directory.machines.get(machine) or directory.sinful(entry.update.origin.sinful).host
        party, start = Party(machine, address, daemon), max(float(entry.listed_heard), self._pool.sight.started())
        summary = (
            f"{sentence(party.describe())} has not been heard for at least {duration(silent)}, going by LastHeardFrom "
            f"in the collector's replies, though an update is due every {duration(interval)}. It is still listed, so "
            "it gave no goodbye, and the collector heard from others."
        )
        occurrence = self._rule.draft(summary, start, listing.frame, party, entry.collector.party)
        if is_up:
            occurrence.summary += " Its master is heard, so the host is up."
            occurrence.advice = f"Read the MasterLog on {machine}, for how the daemon ended or why it hangs."
        occurrence.cite(listing.connection)
        occurrence.last, occurrence.brief = listing.time, "updates stopped"
        occurrence.folds_on = [entry.collector.party]
        occurrence.evidence = {"interval_seconds": round(interval, 1), "silent_seconds": round(silent)}
        occurrence.evidence["daemons"] = [daemon]
        self._rule.store.report(occurrence)
        self._reported.put(machine, _Reported(occurrence, entry.listed_heard, entry.update.origin.started))

    def _introduced(self, introduced: Introduced) -> None:
        if self._reported.items:
            update = introduced.update
            self._heard_again(update.origin.machine, daemon_of_table(update.table), update.time, update.origin.started)

    def _heard_again(self, machine: str, daemon: str, time: float, started: int) -> None:
        reported = self._reported.get(machine)
        if reported is None or daemon != reported.occurrence.parties[0].daemon or time <= reported.heard:
            return
        self._reported.pop(machine)
        occurrence = reported.occurrence
        if time - reported.heard < LIFETIME and started == reported.started:  # its interval is longer than the pool's
            self._rule.store.withdraw(occurrence)
        else:
            occurrence.summary += f" It was heard again after {duration(time - reported.heard)}."
            occurrence.last = max(occurrence.last, time)
            self._rule.store.end(occurrence, occurrence.last)


def _maker_of(entry: Entry) -> tuple[str, str]:
    """The machine and the daemon that made an ad, whoever passed it on."""
    return entry.update.origin.machine or entry.name.rpartition("@")[2], daemon_of_table(entry.table)


def _should_be_refreshed(entry: Entry) -> bool:
    """An ad with no start time is not a daemon's own, and that of a sleeping machine is meant to stand still."""
    is_asleep = entry.offline or entry.update.offline or entry.update.type == "UPDATE_STARTD_AD_WITH_ACK"
    return bool(entry.update.origin.started) and not is_asleep and not entry.absent


def _interval_of(entry: Entry, of_the_pool: float) -> float:
    """The pool's interval, if the ad's own count of updates since its daemon started agrees."""
    update = entry.update
    is_alike = (
        update.sequence >= 3 and (entry.listed_heard - update.origin.started) / update.sequence < 1.5 * of_the_pool
    )
    is_passed_on = entry.is_heard and update.origin.forwarded  # a child collector may leave out updates
    return of_the_pool if is_alike and not is_passed_on else max(of_the_pool, USUAL_INTERVAL)
