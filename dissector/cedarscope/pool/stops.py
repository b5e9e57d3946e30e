"""What ends a run on purpose: requests to the startd, users' commands, holds, and a schedd's shutdown."""

from typing import Final

from cedarscope.pool.bus import Bus
from cedarscope.pool.claims import CLAIM_ID
from cedarscope.pool.directory import Directory
from cedarscope.pool.hold_codes import USER_REQUEST
from cedarscope.pool.late_runs import LateRuns
from cedarscope.pool.party import Party
from cedarscope.pool.queue import Queue, QueueEvent
from cedarscope.pool.run import FAILED, TRYING, Action, Claim, Run, Step, step_of
from cedarscope.pool.run_table import RunTable
from cedarscope.protocol.commands import CLIENT, SERVER, numbers_of
from cedarscope.records.events import ConnectionOpened
from cedarscope.records.excerpt import Excerpt
from cedarscope.records.update import Invalidation

_STOPS: Final = {
    "DEACTIVATE_CLAIM": "deactivate",
    "DEACTIVATE_CLAIM_FORCIBLY": "deactivate",
    "DEACTIVATE_CLAIM_JOB_DONE": "deactivate",
    "DEACTIVATE_CLAIM_FINAL_XFER": "deactivate",
    "RELEASE_CLAIM": "release",
}
_FAST_SHUTDOWNS: Final = set(numbers_of("DAEMON_OFF_FAST DAEMONS_OFF_FAST MASTER_OFF_FAST DC_OFF_FAST"))


class Stops:
    def __init__(self, bus: Bus, directory: Directory, queue: Queue, table: RunTable, late: LateRuns) -> None:
        self._directory = directory
        self._queue = queue
        self._table = table
        self._late = late
        bus.read(" ".join(_STOPS), CLAIM_ID, self._stop)
        bus.subscribe(QueueEvent, self._queue_event)
        bus.subscribe(ConnectionOpened, self._opened)
        bus.subscribe(Invalidation, self._invalidation)

    def _stop(self, message: Excerpt) -> None:
        claim = self._table.claims.named_in(message)
        step = self._stop_step(message, claim)
        claim.is_released = claim.is_released or (step.event == "release" and bool(claim.public_id))
        run = claim.run
        if run is None and not claim.has_run and not claim.steps:
            run = self._stopped_late(claim, message, step)
        if run is None:
            claim.add(step)
            return
        if not run.ended and not run.exited and not run.stopped_by and run.reconnect not in (TRYING, FAILED):
            run.stopped_by = message.type
            if message.type == "DEACTIVATE_CLAIM" and run.accepted:
                self._find_command(run, message)
        if run.reconnect == TRYING:
            run.reconnect = FAILED
        if run.connection is None and message.type != "DEACTIVATE_CLAIM":
            run.ended = run.ended or message.time
        if run.began_earlier and step.src == "shadow":
            self._table.set_shadow(run, message.connection.client_sinful)
        run.add(step)
        self._table.review(run)

    def _stopped_late(self, claim: Claim, message: Excerpt, step: Step) -> Run | None:
        """Only a shadow's request proves that a job ran, since an idle claim is released too."""
        if step.src == "shadow" and claim.public_id:
            return self._late.run_of(claim, message.connection, CLIENT, message.time)
        self._table.claims.set_parties(claim, message.connection, SERVER if step.src == "startd" else CLIENT)
        if nameless := self._late.nameless(claim, message.time):
            self._table.join(nameless[0], claim)
        return claim.run

    def _stop_step(self, message: Excerpt, claim: Claim) -> Step:
        event = _STOPS[message.type]
        sender = self._directory.daemon(message.connection, CLIENT) or ("shadow" if event == "deactivate" else "schedd")
        if message.src == claim.startd.address and message.src != claim.schedd.address:
            sender = "startd"
        return step_of(message, event, sender, "schedd" if sender == "startd" else "startd", message.type)

    def _find_command(self, run: Run, message: Excerpt) -> None:
        """Ties a run to the user's command that has just stopped it, where the ids did not."""
        schedd = self._queue.schedd(run.claim.schedd)
        command = self._queue.command_before(schedd, message.time)
        if command is None or run.action is not None or (command.jobs and run.job is not None):
            return
        unknown = [job for job in command.jobs if self._table.of_job(schedd, job) is None]
        if unknown or not command.jobs:
            run.action = command.action
        if len(unknown) == 1:
            self._table.name(run, unknown[0])

    def _queue_event(self, event: QueueEvent) -> None:
        run = self._table.of_job(event.schedd, event.job) if event.verb in ("removed", "held", "vacated") else None
        if run is None:
            return
        if event.verb == "held" and not event.by and event.hold_code != USER_REQUEST:
            run.hold_code = run.hold_code if run.is_held() else event.hold_code
            run.hold_subcode, run.hold_reason = event.hold_subcode, event.reason
            self._table.review(run)
        elif not run.ended and not run.exited:
            run.action = run.action or Action(event.time, event.verb, event.by, event.reason)

    def _opened(self, event: ConnectionOpened) -> None:
        connection = event.connection
        if connection.command in _FAST_SHUTDOWNS and connection.return_code in ("", "AUTHORIZED"):
            self._schedd_leaves(self._directory.party(connection, SERVER), event.time)

    def _invalidation(self, invalidation: Invalidation) -> None:
        if invalidation.type == "INVALIDATE_SCHEDD_ADS":
            self._schedd_leaves(self._directory.party(invalidation.connection, CLIENT), invalidation.time)

    def _schedd_leaves(self, schedd: Party, time: float) -> None:
        """In a fast shutdown it kills its shadows, so that their jobs run on until it is back."""
        for run in (*self._table.running.values(), *self._table.by_shadow.values()):
            if run.claim.schedd.shares_machine(schedd):
                run.schedd_left = time
