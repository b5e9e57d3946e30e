"""Idle jobs that no slot can take, however long they wait."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.fitting import Offer, Unmet, fitting, ip_versions, special_terms
from cedarscope.findings.kind import TRANSFERS, Kind, Threshold
from cedarscope.findings.occurrence import ADMIN, INFERRED, NOTE, OBSERVED, USER, WARNING, Occurrence
from cedarscope.findings.rule import Rule, RuleSetting
from cedarscope.findings.words import counted, job_name, listed, quote, sentence
from cedarscope.pool.ads import Entry
from cedarscope.pool.negotiation import NO_MATCH, IdleJob, JobMatched, JobRejected, Request
from cedarscope.records.capacity import is_dynamic
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.listing import startd_of
from cedarscope.records.update import SLOT

_SURVEY_COST: Final = 0.002  # seconds of packet time between surveys of the slots, for each ad
_WHOLE_FOR: Final = 900.0  # seconds for which a listing of every slot is trusted
_MAX_VERDICTS: Final = 1000  # kinds of request that are compared with one survey
_ANALYZE: Final = "condor_q -better-analyze {} shows which slots each of its conditions leaves."

KIND: Final = Kind(
    name="job-unmatched",
    family=TRANSFERS,
    severity=WARNING,
    rule="A job finds no match in `unmatched_cycles` negotiation cycles in a row, and no slot meets its requests or "
    "all that do stand idle. A note if the capture does not show the slots",
    keyless="no",
    log_line="no match found",
    advice="Run condor_q -better-analyze on the job.",
    fix_by=USER,
    thresholds=(Threshold("unmatched_cycles", 3.0, "a job is rejected in this many negotiation cycles in a row"),),
)


class _Survey:
    """The pool's slots at one moment."""

    size: int = 0  # how many slots, apart from dynamic ones
    cost: int = 0  # how many entries it went through
    is_whole: bool = False  # no slot can be missing from it

    def __init__(self, time: float) -> None:
        self.time = time
        self.offers: dict[Offer, bool] = {}  # each with whether all such slots are idle
        self.verdicts: dict[tuple[Request, frozenset[int]], Unmet | None] = {}


# Where every slot that is large enough stands idle, an expression is the cause.
_OWN_REQUIREMENTS: Final = Unmet("requirements", "", "requirements")
_EITHER_SIDE: Final = Unmet("requirements or START", "", "")  # its words are the START that the slots share, if any


class JobUnmatched(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self._reported: Bounded[IdleJob, Occurrence] = self.bus.table()
        self._survey = _Survey(0.0)
        self.bus.subscribe(JobRejected, self._rejected)
        self.bus.subscribe(JobMatched, lambda matched: self._withdraw(matched.job))

    def _withdraw(self, job: IdleJob) -> None:
        if (occurrence := self._reported.pop(job)) is not None:
            self.store.withdraw(occurrence)

    def _rejected(self, rejected: JobRejected) -> None:
        job = rejected.job
        if job.reason != NO_MATCH:  # a slot would take it, but for a limit, a quota or another user's priority
            self._withdraw(job)
        elif job.cycles >= self.thresholds["unmatched_cycles"] and not job.is_flocking:
            survey = self._current_survey()
            unmet = self._unmet(job, rejected.connection, survey)
            if unmet is None and survey.offers:
                self._withdraw(job)
            else:
                self._report(rejected, unmet if survey.is_whole else None, survey)

    def _current_survey(self) -> _Survey:
        now, survey = self.pool.time, self._survey
        if now - survey.time < max(0.5, survey.cost * _SURVEY_COST):
            return survey
        survey = self._survey = _Survey(now)
        collectors = self.pool.ads.collectors()
        # A slot that has lately gone may be back, as when its machine restarts.
        slots = [entry for each in collectors for entry in each.entries.values() if entry.table == SLOT]
        slots = [entry for entry in slots if not entry.is_rejected and (entry.present or not is_dynamic(entry.name))]
        survey.cost = sum([len(each.entries) for each in collectors])
        in_use = {startd_of(entry.name) for entry in slots if is_dynamic(entry.name)}
        is_sized = True
        for entry in [entry for entry in slots if not is_dynamic(entry.name)]:
            if entry.capacity is None:
                is_sized = False
                continue
            versions = ip_versions(self.pool.directory.sinful(entry.update.origin.sinful).addresses)
            offer = Offer(entry.capacity, entry.update.origin.machine, versions)
            survey.offers[offer] = survey.offers.get(offer, True) and _is_idle(entry, in_use, now)
            survey.size += 1
        was_listed = any(now - each.listed_whole.get(SLOT, 0.0) < _WHOLE_FOR for each in collectors)
        survey.is_whole = is_sized and bool(survey.offers) and (was_listed or self._has_heard_all(slots))
        return survey

    def _has_heard_all(self, slots: list[Entry]) -> bool:
        """Whether the capture has watched a collector for long enough to have an update of every slot."""
        pool, start = self.pool, self.sight.started()
        collectors = {entry.collector for entry in slots if entry.is_heard}
        # One collector counts as two if it is reached by both IP versions.
        started = [each.party for each in pool.ads.collectors() if pool.collectors.was_seen_to_start(each)]
        if any(party.shares_machine(collector.party) for party in started for collector in collectors):
            return not self.sight.may_have_lost(start, pool.time)
        # On an execute host that is also an access point, only that host's own updates pass.
        heard = [each for each in pool.advertisers.all.items.values() if each.collector in collectors]
        if len({each.party.name() for each in heard}) < 2:
            return False
        start = max([start, *[outage.seen for outage in pool.collectors.outages()]])
        watched = pool.time - start - self.sight.unwatched(start, pool.time)
        return watched > 2 * pool.advertisers.interval_of("startd")

    def _unmet(self, job: IdleJob, connection: ConnectionRecord, survey: _Survey) -> Unmet | None:
        if not survey.offers:
            return None
        key = (job.request, self._ip_versions(job, connection))
        if key not in survey.verdicts and len(survey.verdicts) < _MAX_VERDICTS:
            found = fitting(key[0], key[1], list(survey.offers))
            if isinstance(found, Unmet):
                survey.verdicts[key] = found
            elif all(survey.offers[offer] for offer in found):
                starts = {offer.capacity.start for offer in found}
                start = starts.pop() if len(starts) == 1 else ""
                survey.verdicts[key] = _OWN_REQUIREMENTS if start == "true" else _EITHER_SIDE._replace(words=start)
            else:
                survey.verdicts[key] = None
        unmet = survey.verdicts.get(key)
        # Slots that are idle at each look may still be taken by short jobs in between.
        is_idle = unmet is not None and unmet.need in (_OWN_REQUIREMENTS.need, _EITHER_SIDE.need)
        return None if is_idle and self.pool.negotiation.last_match >= job.since else unmet

    def _ip_versions(self, job: IdleJob, connection: ConnectionRecord) -> frozenset[int]:
        """The schedd's, from its own address. A connection that was joined late does not give it."""
        address = connection.server_sinful
        for collector in self.pool.ads.collectors():
            entry = collector.entries.get(("SCHEDD", job.global_job.partition("#")[0], ""))
            if not address and entry is not None:
                address = entry.update.origin.sinful
        return ip_versions(self.pool.directory.sinful(address).addresses)

    def _report(self, rejected: JobRejected, unmet: Unmet | None, survey: _Survey) -> None:
        job, owner = rejected.job, quote(rejected.job.owner)
        variant = "" if unmet is None else f"{unmet.need} {owner * bool(unmet.setting)}"
        occurrence = self._reported.get(job)
        if occurrence is not None and occurrence.variant != variant:
            self._withdraw(job)
            occurrence = None
        is_new = occurrence is None
        if occurrence is None:
            occurrence = self.draft("", job.since, rejected.frame, job.schedd, job.negotiator)
            occurrence.cite(rejected.connection)
            occurrence.job, occurrence.variant, occurrence.folds_on = job.job, variant, [job.schedd]
        occurrence.last = job.rejected
        occurrence.owner = owner
        occurrence.evidence = {"owner": owner, "reason": NO_MATCH, "cycles": job.cycles, "jobs_alike": job.alike}
        _tell(occurrence, job, unmet, survey.size)
        if is_new:
            self._reported.put(job, self.store.report(occurrence))
        else:
            self.store.revise(occurrence)


def _is_idle(entry: Entry, in_use: set[str], now: float) -> bool:
    if not entry.present or entry.offline or entry.absent or startd_of(entry.name) in in_use:
        return False
    if now - entry.listed_at < _WHOLE_FOR:
        return entry.is_idle
    return entry.capacity is not None and entry.capacity.is_partitionable


def _tell(occurrence: Occurrence, job: IdleJob, unmet: Unmet | None, slots: int) -> None:
    alike = f", with {job.alike - 1:,} more like it," if job.alike > 1 else ""
    opening = (
        f"{sentence(job_name(job.job, job.owner))} on {job.schedd.name()}{alike} was rejected in "
        f'{counted(job.cycles, "negotiation cycle")} in a row with "{NO_MATCH}"'
    )
    analyze, terms = _ANALYZE.format(job.job), special_terms(job.request)
    occurrence.certainty = OBSERVED
    if unmet is None:
        occurrence.severity, occurrence.certainty, occurrence.fix_by = NOTE, INFERRED, ADMIN
        occurrence.summary = (
            f"{opening}. A full pool gives that answer too, and this capture does not show all the slots."
        )
        occurrence.advice = f"{analyze} A capture on the central manager, with its loopback, would tell."
        if terms:
            occurrence.summary += f" Beyond the usual, it requires {_conditions(terms)}."
            occurrence.advice += _hint(terms)
        return
    occurrence.evidence |= {"unmet": unmet.need, "slots": slots}
    if unmet is _OWN_REQUIREMENTS:
        wanted = quote(job.request.requirements) or "they are too long to show"
        occurrence.summary = (
            f"{opening}, though every slot that is large enough for it is unclaimed and takes any job. So no slot "
            f"meets its requirements: {f'beyond the usual, {_conditions(terms)}' if terms else wanted}."
        )
        occurrence.advice = f"{quote(job.owner) or 'Its owner'} should correct the job's requirements. {analyze}"
        occurrence.advice += _hint(terms)
        return
    if unmet.need == _EITHER_SIDE.need:
        occurrence.certainty, occurrence.fix_by = INFERRED, ADMIN
        occurrence.summary = f"{opening}, though every slot that is large enough for it is unclaimed. " + (
            f"It requires nothing unusual, so it is probably their START that turns it down: {quote(unmet.words)}"
            if unmet.words and job.request.requirements and not terms
            else "So either its requirements turn those slots down, or their START expression turns it down."
        )
        occurrence.evidence["requirements"] = quote(job.request.requirements)
        occurrence.advice = f"{analyze} With -reverse, it shows the slots' side."
        return
    occurrence.summary = f"{opening}, and waiting will not help: {unmet.words}."
    if unmet.setting:
        occurrence.advice = (
            f"{quote(job.owner) or 'Its owner'} should change {unmet.setting} and submit again, or edit the job with "
            "condor_qedit. Otherwise the pool needs such a machine."
        )
    else:
        occurrence.fix_by = ADMIN
        occurrence.advice = (
            f"Give {job.schedd.name()} an IP version that the machines have (ENABLE_IPV4, ENABLE_IPV6). The negotiator "
            "matches a job only to a slot that its schedd can reach."
        )


def _conditions(terms: list[str]) -> str:
    return listed([quote(term) for term in terms])


def _hint(terms: list[str]) -> str:
    if any(term.lower() == "target.filesystemdomain == my.filesystemdomain" for term in terms):
        return " Unless the hosts share a file system and a FILESYSTEM_DOMAIN, it needs should_transfer_files = YES."
    return ""
