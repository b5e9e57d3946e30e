"""Running jobs that a policy removes. Such a job leaves the queue, so its owner finds no hold to read."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.kind import TRANSFERS, Kind
from cedarscope.findings.occurrence import NOTE, USER, WARNING
from cedarscope.findings.rule import Rule, RuleSetting, concern
from cedarscope.findings.words import job_name, quote, sentence
from cedarscope.pool.party import Party
from cedarscope.pool.queue import QueueEvent

# How HTCondor begins the reason, unless the policy gives one of its own.
_OWN_POLICY: Final = "The job attribute "
_POOL_POLICY: Final = "The system macro "
_EXIT_POLICY: Final = "OnExitRemove"  # this is how every job that ends leaves the queue

KIND: Final = Kind(
    name="job-removed",
    family=TRANSFERS,
    severity=WARNING,
    rule="A shadow removes its running job because of a policy. A note if that is the job's own periodic_remove",
    keyless="no",
    log_line="Job was aborted",
    advice="Compare the job with SYSTEM_PERIODIC_REMOVE on its access point, and with its own periodic_remove.",
    fix_by=USER,
)


class JobRemoved(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self._reported: Bounded[tuple[Party, str], bool] = self.bus.table()  # a shadow writes the reason twice
        self.bus.subscribe(QueueEvent, self._queue_event)

    def _queue_event(self, event: QueueEvent) -> None:
        if event.verb != "removed" or self._reported.get((event.schedd, event.job)):
            return
        self._reported.put((event.schedd, event.job), True)
        if not event.is_from_shadow or not event.reason or _EXIT_POLICY in event.reason:
            return
        name = job_name(event.job, event.owner)
        shadow, reason = event.schedd.as_daemon("shadow"), quote(event.reason)
        summary = (
            f'{sentence(name)} was removed while it ran, by a policy that {shadow.describe()} applied: "{reason}".'
        )
        occurrence = self.draft(summary, event.time, event.frame, shadow)
        occurrence.job, occurrence.owner, occurrence.brief = event.job, event.owner, f"{name} was removed"
        concern(occurrence, self.pool.runs.of_job(event.schedd, event.job))
        occurrence.variant, occurrence.evidence = event.owner, {"job": event.job, "reason": reason}
        if event.reason.startswith(_OWN_POLICY):
            occurrence.severity, occurrence.variant = NOTE, f"{event.owner} own"
            occurrence.advice = "If that was not meant, its owner should change periodic_remove."
        elif event.reason.startswith(_POOL_POLICY):
            occurrence.advice = (
                f"Its owner should keep the job within that limit. If it is too strict, change it on {shadow.name()}."
            )
        self.store.report(occurrence)
