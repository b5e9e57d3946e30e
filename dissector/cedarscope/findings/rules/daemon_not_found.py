"""Look-ups of a daemon that the collector does not list."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.kind import COLLECTOR, CULPRIT, OBSTACLES, Cause, Kind, Threshold
from cedarscope.findings.occurrence import INFERRED, NOTE, WARNING, Occurrence
from cedarscope.findings.rule import Rule, RuleSetting
from cedarscope.findings.words import counted, duration, listed, quote, sentence
from cedarscope.pool.ads import EXPIRED, FORGOTTEN, INVALIDATED, Collector, Entry, Removal
from cedarscope.pool.advertisers import Advertiser
from cedarscope.pool.listings import TableListed, daemon_of_table
from cedarscope.pool.party import Party
from cedarscope.protocol.commands import CLIENT
from cedarscope.records.listing import Listing
from cedarscope.records.update import SLOT, STARTD_DAEMON

_STARTING: Final = 60.0  # seconds within which a daemon that is listed after all was only starting
_REVIEWED: Final = 10.0  # seconds between searches of the pool for one name
_SEARCH_COST: Final = 0.001  # seconds of packet time, for each ad and daemon that is searched
_MAX_COMPARED: Final = 1000  # names that a misspelling is compared with
# With no key, a look-up of a schedd is known by its size: it names the attributes that a client needs to connect.
_SEALED_REPLY: Final = "QUERY_SCHEDD_ADS_REPLY"
_SMALLEST_LOOK_UP: Final = 290
_LARGEST_LOOK_UP: Final = 480
_REMOVALS: Final = {
    INVALIDATED: "Its ad was invalidated {} earlier, as when a daemon is shut down.",
    EXPIRED: "Its ad expired {} earlier, for want of updates.",
    FORGOTTEN: "The collector restarted {} earlier, and has had no update from it since.",
}


def _is_about_it(cause: Occurrence, effect: Occurrence) -> bool:
    """A fault of the one that asks, or of another of the collector's clients, does not empty the reply."""
    return len(effect.parties) > 2 and cause.parties[0].shares_machine(effect.parties[2])


def _emptied_the_table(restart: Occurrence, effect: Occurrence) -> bool:
    return restart.parties[0].daemon == "collector" and effect.evidence.get("removed") == FORGOTTEN


KIND: Final = Kind(
    name="daemon-not-found",
    family=COLLECTOR,
    severity=WARNING,
    rule="`empty_look_ups` look-ups of one named daemon come back empty. A note if it is listed within a minute",
    keyless="inferred, for a schedd",
    log_line="Can't find address for schedd",
    advice="Check the name, that the daemon is running, and that COLLECTOR_HOST is the same on both hosts.",
    thresholds=(Threshold("empty_look_ups", 3.0, "this many look-ups of one daemon find nothing"),),
    explained_by=(
        Cause(OBSTACLES + " ad-rejected updates-stopped", CULPRIT, 1800.0, _is_about_it),
        Cause("daemon-restarted", CULPRIT, 0.0, _is_about_it),
        Cause("daemon-restarted", CULPRIT, 660.0, _emptied_the_table),
    ),
)


class _Search:
    """The look-ups of one name at one collector, since it was last found."""

    misses: int = 0
    reviewed: float = 0.0
    occurrence: Occurrence | None = None
    explanation: str = ""

    def __init__(self, first: Listing) -> None:
        self.first = first


class DaemonNotFound(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self._searches: Bounded[tuple[Collector, str, str], _Search] = self.bus.table()
        self._work_until = 0.0  # searches of a large pool are rationed by packet time
        self._listed_by: Bounded[tuple[str, str], Collector] = self.bus.table()  # the latest to find each name
        self.bus.subscribe(TableListed, self._listed)

    def _listed(self, event: TableListed) -> None:
        listing = event.listing
        if listing.sought and listing.table:
            key = (event.collector, listing.table, listing.sought.lower())
        elif _may_be_look_up(listing):
            key = (event.collector, "", str(listing.query_size))
        else:
            return
        search = self._searches.get(key)
        if not listing.is_empty:
            self._listed_by.put(key[1:], event.collector)
            if search is not None:
                self._searches.pop(key)
                self._found(search, listing.time)
            return
        if search is None or (listing.time - search.first.time > self.thresholds["fold_seconds"] and search.misses < 2):
            search = self._searches.put(key, _Search(listing))
        search.misses += 1
        if search.misses >= self.thresholds["empty_look_ups"]:
            self._not_found(search, listing, event.collector)

    def _found(self, search: _Search, time: float) -> None:
        occurrence = search.occurrence
        if occurrence is not None:
            occurrence.summary += f" It was found {duration(time - occurrence.first)} after the first."
            if time - occurrence.first < _STARTING:
                occurrence.severity = NOTE
            self.store.end(occurrence, time)

    def _not_found(self, search: _Search, listing: Listing, collector: Collector) -> None:
        client, occurrence = self.party(listing.connection, CLIENT), search.occurrence
        is_new, kind = occurrence is None, daemon_of_table(listing.table) or "schedd"
        if occurrence is None:
            occurrence = search.occurrence = self.draft("", search.first.time, listing.frame, collector.party, client)
            occurrence.cite(listing.connection)
            occurrence.variant, occurrence.folds_on = f"{kind} {listing.sought}", [collector.party]
            occurrence.log_line, occurrence.brief = f"Can't find address for {kind}", f"look-ups of the {kind} failed"
        if listing.time - search.reviewed >= _REVIEWED and self._work_until < listing.time + _REVIEWED:
            search.reviewed = listing.time
            work = (len(collector.entries) + len(self.pool.advertisers.all.items)) * _SEARCH_COST
            self._work_until = max(self._work_until, listing.time) + work
            search.explanation = self._explain(occurrence, listing, collector, kind)
        what = f"the {kind} {quote(listing.sought)}" if listing.sought else "a schedd, whose name only keys would show"
        occurrence.summary = (
            f"{sentence(collector.party.describe())} found nothing for {counted(search.misses, 'look-up')} of {what}, "
            f"the latest from {client.host()}. {search.explanation}"
        ).rstrip()
        occurrence.last = listing.time
        occurrence.evidence |= {"daemon": kind, "name": quote(listing.sought) or None, "look_ups": search.misses}
        if listing.is_sealed:
            occurrence.certainty = INFERRED
        if is_new:
            self.store.report(occurrence)
        else:
            self.store.revise(occurrence)

    def _explain(self, occurrence: Occurrence, listing: Listing, collector: Collector, kind: str) -> str:
        """Also gives the advice, and adds the daemon to the parties if it is known."""
        name = listing.sought.lower()
        removal = self.pool.ads.removals.get((listing.table, listing.sought))
        if removal is not None and removal.kind in _REMOVALS and removal.collector.shares_machine(collector.party):
            return self._removed(occurrence, removal)
        other_one = self._listed_by.get((listing.table, name or str(listing.query_size)))
        if other_one is not None and not other_one.party.shares_machine(collector.party):
            return _listed_elsewhere(occurrence, collector.party, other_one.party)
        if kind == "credd":
            occurrence.advice = (
                "condor_submit needs a credd for jobs with credentials (SEC_CREDENTIAL_PRODUCER, use_oauth_services). "
                "Check that CREDD is in DAEMON_LIST on the access point, and read its MasterLog."
            )
        senders = [each for each in self.pool.advertisers.all.items.values() if _may_be(each, kind, name)]
        here = [each for each in senders if each.collector.party.shares_machine(collector.party)]
        if senders and not here:
            party, other = senders[-1].party, senders[-1].collector.party
            _add(occurrence, party)
            occurrence.advice = (
                f"Make COLLECTOR_HOST on {party.name()} include {collector.party.name()}, or have the client ask "
                f"{other.name()} (-pool)."
            )
            return f"{sentence(party.describe())} reports to another collector, on {other.host()}."
        if name:
            _add(occurrence, here[-1].party if here else Party(name.rpartition("@")[2], "", kind))
        tables = (SLOT, STARTD_DAEMON) if kind == "startd" else (listing.table,)
        names = [entry.name for entry in collector.entries.values() if _is_listed(entry, tables)][:_MAX_COMPARED]
        from difflib import get_close_matches  # seldom needed, and slow to import

        alike = [other for other in names if name in other.lower()] or get_close_matches(name[:253], names, 2, 0.85)
        if name and (alike := [quote(other) for other in alike if other.lower() != name]):
            occurrence.advice = f"Check the name that the client gives. {self.kind.advice}"
            return f"It does list {listed(alike)}."
        return ""

    def _removed(self, occurrence: Occurrence, removal: Removal) -> str:
        _add(occurrence, removal.sender)
        occurrence.evidence["removed"] = removal.kind
        occurrence.advice = f"Check that the daemon is running: read the MasterLog on {removal.sender.name()}."
        return _REMOVALS[removal.kind].format(duration(max(occurrence.first - removal.time, 0.0)))


def _listed_elsewhere(occurrence: Occurrence, lacking: Party, listing: Party) -> str:
    occurrence.advice = (
        f"Make that daemon's COLLECTOR_HOST include {lacking.name()}, or take that collector out of the clients' "
        "COLLECTOR_HOST. If it is included, read the CollectorLog there."
    )
    return (
        f"The collector on {listing.host()} does answer such a look-up, so the result depends on which one a client "
        "asks."
    )


def _may_be_look_up(listing: Listing) -> bool:
    is_sized = _SMALLEST_LOOK_UP <= listing.query_size <= _LARGEST_LOOK_UP
    return listing.is_sealed and listing.type == _SEALED_REPLY and is_sized


def _may_be(advertiser: Advertiser, kind: str, name: str) -> bool:
    party = advertiser.party
    return party.daemon == kind and not advertiser.leaving and name.rpartition("@")[2] in ("", party.machine.lower())


def _is_listed(entry: Entry, tables: tuple[str, ...]) -> bool:
    return entry.present and entry.table in tables and not entry.is_rejected


def _add(occurrence: Occurrence, party: Party) -> None:
    if len(occurrence.parties) == 2:
        occurrence.parties.append(party)
