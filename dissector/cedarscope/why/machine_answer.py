"""Finds the machines that a question is about, or says why the capture shows none."""

from difflib import get_close_matches
from functools import partial

from cedarscope.findings.occurrence import NOTE, Occurrence
from cedarscope.findings.words import duration, listed
from cedarscope.pipeline.pipeline import Analysis
from cedarscope.pool.advertisers import USUAL_INTERVAL
from cedarscope.pool.party import TOOLS, Party
from cedarscope.pool.pool import Pool
from cedarscope.reports.overview_limits import hosts_of, place_of, vantage_of
from cedarscope.why.answer import MAX_STORIES, Answer
from cedarscope.why.machine_story import machine_story
from cedarscope.why.machine_trace import MachineTrace, advertisers_of, last_full_listing
from cedarscope.why.machine_watch import MachineWatch, maker
from cedarscope.why.words import (
    as_clause,
    capture_length,
    capture_on,
    capture_span,
    is_sealed,
    narrowed,
    why_sealed,
    with_full_stop,
)
from cedarscope.zone import Zone

_SUGGESTED = 3
_MAX_COMPARED = 20_000  # names, those that start most alike first


def machine_answer(watch: MachineWatch, analysis: Analysis, zone: Zone) -> Answer:
    subject, pool = watch.subject, analysis.pool
    known = _known(analysis)
    machines = _fitting(watch, known, pool)
    if not machines:
        return _not_shown(watch, known, analysis, zone)
    stories = [machine_story(MachineTrace(each, watch, analysis), analysis, zone) for each in machines[:MAX_STORIES]]
    answer = stories[0].answer
    if len(machines) > 1:
        names = listed([each.machine or "some that give no name" for each in machines], 8)
        answer = f"{subject} is not one machine: it fits {names}. To ask about one, give its full name."
    return Answer(str(subject), "machine", answer, stories, len(machines) - len(stories))


def _known(analysis: Analysis) -> list[Party]:
    pool, directory = analysis.pool, analysis.pool.directory
    parties = [Party(*pair) for pair in directory.machines.items.items()]
    parties += [directory.at(address) for address in directory.addresses.items if not directory.is_shared(address)]
    parties += [each.party for each in pool.advertisers.all.items.values()]
    parties += [maker(entry, directory) for each in pool.ads.collectors() for entry in each.entries.values()]
    parties += [removal.sender for removal in pool.ads.removals.items.values()]
    parties += [party for finding in analysis.findings for party in finding.parties]
    return list(dict.fromkeys(directory.named(party).as_daemon("") for party in dict.fromkeys(parties)))


def _fitting(watch: MachineWatch, known: list[Party], pool: Pool) -> list[Party]:
    subject, directory = watch.subject, pool.directory
    fitting = [party for party in (*known, *watch.runs.items) if watch.fits(party)]
    if not fitting:  # it may be the name of an ad, and of no machine
        entries = [entry for each in pool.ads.collectors() for entry in each.entries.values() if watch.fits_ad(entry)]
        fitting = [*(maker(entry, directory).as_daemon("") for entry in entries), *watch.ad_events.items]
    if not fitting and subject.is_address and directory.addresses.get(subject.host) is not None:
        fitting = [Party("", subject.host)]
    machines: dict[str, Party] = {}
    for party in fitting:
        machines.setdefault(directory.named(party).name().lower(), directory.named(party))
    if subject.host in machines and not subject.is_address:
        return [machines[subject.host]]
    return sorted(machines.values(), key=lambda party: (not party.machine, party.machine))


def _not_shown(watch: MachineWatch, known: list[Party], analysis: Analysis, zone: Zone) -> Answer:
    subject, pool = watch.subject, analysis.pool
    opening, vantage = f"This capture cannot tell of {subject}", vantage_of(pool)
    advertisers = advertisers_of(pool)
    nameless = sorted({each.party.address for each in advertisers if not pool.directory.named(each.party).machine})
    listing = last_full_listing(pool)
    watched = capture_length(analysis)
    unseen = [capture_on(subject.host, "To see whether its daemons try to reach the collector")]
    related = [] if subject.is_address else narrowed(analysis.findings, partial(_names_nobody, pool))
    if not pool.traffic.conversations() and not related:
        answer = f"{opening}: it holds no HTCondor traffic."
        unseen.insert(0, capture_on("the central manager", "To see what the collector hears"))
    elif nameless and not subject.is_address and is_sealed(analysis):
        answer = (
            f"{opening} by name: daemons that were connected before it began give their names only in encrypted ads, "
            f"and {why_sealed(analysis)}. Ask by address: updates come from {listed(nameless, 8)}."
        )
        unseen = [capture_on(place_of(pool, "collector", "the central manager"), "To have the keys")]
    elif related:
        answer = (
            f"{opening} by name: nothing in it gives that name. It may be a host that shows only by its address: "
            f"{with_full_stop(as_clause(related[0].summary))}"
        )
        unseen = ["Ask by its address, since a daemon that never gets through does not give its name."]
    elif vantage and vantage not in hosts_of(pool, "collector"):
        answer = f"{opening}: it was made on {vantage}, which had no traffic with it."
        unseen = [capture_on(place_of(pool, "collector", "the central manager"), "To see its updates")]
    elif listing:
        answer = (
            f"{subject} is missing: the collector's list of every slot at "
            f"{zone.second(listing)} lacks it, and nothing in the capture's {watched} gives that name."
        )
    elif vantage and not nameless and len({each.party.name() for each in advertisers}) > 1 and _has_heard_all(analysis):
        answer = (
            f"{subject} sends the collector nothing: others were heard in the capture's {watched}, and it never was."
        )
    else:
        answer = (
            f"{opening}: nothing in its {watched} comes from it or names it. An idle machine sends an update only "
            f"every {duration(USUAL_INTERVAL)} by default."
        )
    return Answer(str(subject), "machine", answer, [], 0, _near(watch, known), tuple(unseen), tuple(related))


def _has_heard_all(analysis: Analysis) -> bool:
    """Whether the capture watched for long enough to have an update of every machine."""
    pool, (start, end) = analysis.pool, capture_span(analysis)
    watched = end - start - pool.sight.unwatched(start, end)
    return watched > 2 * max(USUAL_INTERVAL, pool.advertisers.interval_of("startd"))


def _names_nobody(pool: Pool, occurrence: Occurrence) -> bool:
    return occurrence.severity != NOTE and any(_is_nameless(party, pool) for party in occurrence.parties)


def _is_nameless(party: Party, pool: Pool) -> bool:
    return party.daemon not in ("collector", *TOOLS) and not pool.directory.named(party).machine


def _near(watch: MachineWatch, known: list[Party]) -> tuple[str, ...]:
    host = watch.subject.host
    if watch.subject.is_address:
        names = {party.address: party.host() for party in known}
    else:  # compared without their domain, which would make all of a pool's names alike
        host = host.partition(".")[0]
        names = {party.machine.lower().partition(".")[0]: party.machine for party in known if party.machine}
    compared = sorted(names, key=lambda name: (name[:2] != host[:2], name))[:_MAX_COMPARED]
    return tuple(sorted(names[name] for name in get_close_matches(host, compared, _SUGGESTED, 0.6)))
