"""A schedd that runs all the jobs it may. It offers the negotiator no more, so no rejection shows why they wait."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.kind import TRANSFERS, Kind, Threshold
from cedarscope.findings.occurrence import NOTE, WARNING, Occurrence
from cedarscope.findings.rule import Rule, RuleSetting
from cedarscope.findings.words import counted, quote, sentence
from cedarscope.protocol.commands import CLIENT
from cedarscope.records.excerpt import Excerpt

KIND: Final = Kind(
    name="schedd-at-limit",
    family=TRANSFERS,
    severity=WARNING,
    rule="A schedd's ad shows idle jobs, and as many shadows as MAX_JOBS_RUNNING allows. A note until that has lasted "
    "`at_limit_seconds`",
    keyless="no",
    log_line="Reached MAX_JOBS_RUNNING",
    advice="Raise MAX_JOBS_RUNNING if that host has the memory for more shadows, or submit from another access point.",
    thresholds=(Threshold("at_limit_seconds", 10.0, "a schedd stays at MAX_JOBS_RUNNING for this long"),),
)


class ScheddAtLimit(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self._reported: Bounded[str, Occurrence] = self.bus.table()  # by the schedd's name
        paths = "ad.Name ad.Machine ad.MaxJobsRunning ad.ShadowsRunning ad.TotalIdleJobs"
        self.bus.read("UPDATE_SCHEDD_AD", paths, self._updated)

    def _updated(self, update: Excerpt) -> None:
        name, limit = update.string("ad.Name"), update.integer("ad.MaxJobsRunning")
        shadows, idle = update.integer("ad.ShadowsRunning"), update.integer("ad.TotalIdleJobs")
        if limit is None or shadows is None or idle is None:
            return
        occurrence = self._reported.get(name)
        if shadows < limit or idle <= 0:
            if occurrence is not None:
                self._reported.pop(name)
                self.store.end(occurrence, update.time)
            return
        is_new = occurrence is None
        if occurrence is None:
            occurrence = self._draft(update)
        occurrence.last = update.time
        occurrence.severity = WARNING if update.time - occurrence.first >= self.thresholds["at_limit_seconds"] else NOTE
        occurrence.summary = (
            f"{sentence(occurrence.parties[0].describe())} has reached its MAX_JOBS_RUNNING of {limit:,}, with "
            f"{counted(idle, 'job')} idle. At that limit it starts no job, however many slots are free."
        )
        occurrence.evidence = {"schedd": quote(name), "limit": limit, "shadows": shadows, "idle": idle}
        if is_new:
            self._reported.put(name, self.store.report(occurrence))
        else:
            self.store.revise(occurrence)

    def _draft(self, update: Excerpt) -> Occurrence:
        schedd = self.party(update.connection, CLIENT)
        if schedd.daemon == "collector":  # it only forwards the ad
            machine = quote(update.string("ad.Machine"))
            schedd = schedd._replace(machine=machine, address=self.pool.directory.machines.get(machine) or "")
        occurrence = self.draft("", update.time, update.frame, schedd.as_daemon("schedd"))
        occurrence.cite(update.connection)
        occurrence.folds_on = occurrence.parties[:1]
        return occurrence
