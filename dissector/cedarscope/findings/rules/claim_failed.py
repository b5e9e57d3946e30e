"""Claims, activations and reconnects that a startd refuses."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.job_causes import TRANSFER_OF_THE_RUN, UNREACHABLE
from cedarscope.findings.kind import MACHINES, RUN, TRANSFERS, Cause, Kind, Threshold
from cedarscope.findings.occurrence import INFERRED, OBSERVED, WARNING, Occurrence
from cedarscope.findings.rule import Rule, RuleSetting, concern
from cedarscope.findings.words import duration, job_name, quote, sentence
from cedarscope.pool.claims import BARE_ANSWER, MatchUnreachable
from cedarscope.pool.run import FAILED, Run
from cedarscope.pool.run_table import RunBegan, RunReviewed, RunSettled
from cedarscope.pool.runs import RunEnded
from cedarscope.protocol.commands import CLIENT, REQUEST_CLAIM, SERVER
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionOpened
from cedarscope.records.excerpt import Excerpt

_ONE_CYCLE: Final = 0.9  # seconds; refusals this close come from one stale view of the machine
_ACTIVATES_WITHIN: Final = 3.0  # seconds after a granted claim
_RETRIES_LAST: Final = 18.0  # seconds that a shadow tries again while the last starter cleans up
_FORGOTTEN: Final = 1200.0  # seconds after which a refusal is no longer part of a streak


def _is_gone(_: Occurrence, effect: Occurrence) -> bool:
    return effect.variant == "gone"


KIND: Final = Kind(
    name="claim-failed",
    family=TRANSFERS,
    severity=WARNING,
    rule="A startd refuses `claim_refusals` claims or activations in a row, a job is matched to a machine that is "
    "gone, or a new shadow cannot reconnect to its job",
    keyless="inferred",
    log_line="Request was NOT accepted for claim",
    advice="Compare START on the machine with its ad in the collector, which may be stale; the StartLog says why.",
    thresholds=(Threshold("claim_refusals", 3.0, "refusals in a row between one schedd and one host"),),
    explained_by=(Cause("job-disconnected", RUN), TRANSFER_OF_THE_RUN, Cause(UNREACHABLE, MACHINES, 5.0, _is_gone)),
)


class _Streak:
    """Refusals with no success between them."""

    count: int = 0

    def __init__(self, time: float) -> None:
        self.first = time
        self.last = 0.0
        self.frames: list[int] = []


class ClaimFailed(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self._streaks: Bounded[tuple[str, str, str], _Streak] = self.bus.table()  # by what was refused, and machines
        self._unproven: Bounded[str, Excerpt] = self.bus.table()  # by session: sealed answers that what follows tells
        self._not_reconnected: set[int] = set()  # the runs for which that has been reported
        self.bus.read("REQUEST_CLAIM_REPLY", "code", self._claim_answered)
        self.bus.subscribe(RunReviewed, self._reviewed)
        self.bus.subscribe(RunSettled, self._settled)
        self.bus.subscribe(MatchUnreachable, self._unreachable)
        self.bus.subscribe(ConnectionOpened, self._opened)
        self.bus.subscribe(RunBegan, self._run_began)
        self.bus.subscribe(RunEnded, self._run_ended)

    def _key(self, what: str, connection: ConnectionRecord) -> tuple[str, str, str]:
        return what, self.party(connection, CLIENT).name(), self.party(connection, SERVER).name()

    def _end_streak(self, what: str, connection: ConnectionRecord) -> None:
        if self._streaks.items:
            self._streaks.pop(self._key(what, connection))

    def _opened(self, event: ConnectionOpened) -> None:
        connection = event.connection
        if not self._unproven.items or connection.command == REQUEST_CLAIM:
            return
        answer = self._unproven.pop(connection.session.removeprefix("filetrans."))
        if answer is not None:
            self._end_streak("claim", answer.connection)

    def _claim_answered(self, answer: Excerpt) -> None:
        connection, code = answer.connection, answer.integer("code")
        if code == 0:
            self._refused("claim", connection, OBSERVED, answer.time, answer.frame)
        elif code is None and answer.size <= BARE_ANSWER:  # a refusal, or a bare acceptance
            self._unproven.put(connection.session, answer)
            self.bus.timeout(answer.time + _ACTIVATES_WITHIN, lambda: self._never_used(answer))
        else:
            self._end_streak("claim", connection)

    def _never_used(self, answer: Excerpt) -> None:
        connection = answer.connection
        unused = self._unproven.get(connection.session) is not None
        if unused and not self.sight.is_blind(connection, answer.time):
            self._refused("claim", connection, INFERRED, answer.time, answer.frame)

    def _run_began(self, began: RunBegan) -> None:
        if began.run.connection is not None:
            self._end_streak("claim", began.run.connection)
            self._unproven.pop("")

    def _run_ended(self, ended: RunEnded) -> None:
        run, control = ended.run, ended.control
        if run.accepted:
            self._end_streak("activation", control)
        elif run.accepted is False and control.server_messages and control.is_whole():
            patience = 0.0 if any(step.event == "activation-refused" for step in run.steps) else _RETRIES_LAST
            time, frame = control.closing()
            self._refused("activation", control, INFERRED if control.sealed else OBSERVED, time, frame, patience)

    def _refused(
        self, what: str, connection: ConnectionRecord, certainty: str, time: float, frame: int, patience: float = 0.0
    ) -> None:
        key = self._key(what, connection)
        streak = self._streaks.get(key)
        if streak is None or time - streak.last > _FORGOTTEN:
            streak = self._streaks.put(key, _Streak(time))
        if time - streak.last < _ONE_CYCLE:
            return
        streak.count, streak.last, streak.frames = streak.count + 1, time, [*streak.frames[:20], frame]
        if streak.count < self.thresholds["claim_refusals"] or time - streak.first < patience:
            return
        verb = "refused" if certainty == OBSERVED else "apparently refused"
        summary = (
            f"{sentence(self.who(connection, SERVER))} {verb} {what}s from {self.who(connection, CLIENT)} again and "
            f"again ({streak.count} times in {duration(time - streak.first)}): jobs match that machine and do "
            "not start."
        )
        occurrence = self.draft_on(connection, SERVER, summary, streak.first, 0)
        occurrence.certainty, occurrence.variant, occurrence.last = certainty, what, time
        occurrence.frames, occurrence.evidence = streak.frames, {"refused": what, "refusals": streak.count}
        self.store.report(occurrence)

    def _unreachable(self, unreachable: MatchUnreachable) -> None:
        claim, dial = unreachable.claim, unreachable.dial
        matched = f"{job_name(claim.job)} was matched to {quote(claim.slot) or claim.startd.name()}"
        summary = f"{sentence(matched)}, but {claim.schedd.describe()} found no startd at {dial.endpoint(SERVER)}."
        occurrence = self.draft(summary, dial.tcp.started, dial.tcp.first_frame, claim.startd, claim.schedd)
        occurrence.job, occurrence.owner, occurrence.variant = claim.job, claim.owner, "gone"
        occurrence.brief = f"{matched}, which the collector still lists, and could not start"
        occurrence.evidence = {"refused": "connection", "job": claim.job}
        occurrence.log_line = "Failed to send REQUEST_CLAIM to startd"
        occurrence.advice = "Check that the machine is up. The collector offers it until its ad expires."
        self.store.report(occurrence)

    def _settled(self, settled: RunSettled) -> None:
        self._not_reconnected.discard(settled.run.id)

    def _reviewed(self, reviewed: RunReviewed) -> None:
        run = reviewed.run
        if run.reconnect != FAILED or run.id in self._not_reconnected:
            return
        if run.was_stopped_on_purpose(run.reconnect_at) or run.was_evicted() or run.is_data_slot:
            return
        reason = quote(run.reconnect_error) or None
        if reason is None and not _gave_up_at_once(run):
            return
        self._not_reconnected.add(run.id)
        summary = (
            f"{sentence(run.shadow().describe())} could not reconnect to {job_name(run.job, run.owner)} on "
            f"{run.claim.startd.host()}, so the job starts over"
        )
        summary += ": it asked for the starter, and then gave up the claim." if reason is None else f': "{reason}"'
        asked = [step.frame for step in run.steps if step.event.startswith("locate")]
        occurrence = self.draft(summary, run.reconnect_at, asked[-1] if asked else 0, run.claim.startd, run.shadow())
        concern(occurrence, run)
        if run.asked_on is not None:
            occurrence.cite(run.asked_on)
        occurrence.certainty, occurrence.variant = INFERRED if reason is None else OBSERVED, "reconnect"
        occurrence.evidence = {"refused": "reconnect", "reason": reason}
        occurrence.log_line = "Job reconnection failed"
        occurrence.advice = "See in the StartLog why the starter ended. If the lease ran out, raise job_lease_duration."
        self.store.report(occurrence)


def _gave_up_at_once(run: Run) -> bool:
    """With the answer sealed, a later request to stop may follow a reconnect that the capture missed."""
    stop = run.stop_from("shadow") or run.stop_from("schedd")
    return stop is not None and 0 <= stop.time - run.reconnect_at < _ACTIVATES_WITHIN
