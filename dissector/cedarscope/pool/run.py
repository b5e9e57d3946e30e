"""A claim, and one run of a job on it. A claim is activated once for each run, and serves many jobs in turn."""

from typing import Final

from cedarscope.pool.hold_codes import CLAIM_DEACTIVATED, is_eviction, is_hold, meaning_of
from cedarscope.pool.party import Party
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.protocol.sandbox import COMPLETE, INPUT, OUTPUT
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.excerpt import Excerpt
from cedarscope.records.frozen import Frozen
from cedarscope.records.transfer import TransferRecord
from cedarscope.streams.flow import NOBODY

MAX_STEPS: Final = 1000  # kept for one run; a job that checkpoints for weeks keeps its first and last ones

# Reasons in job_exit.
EXCEPTION: Final = 4
LOG_FAILED: Final = 44
EXITED: Final = 100
KILLED: Final = 102
DUMPED_CORE: Final = 103
EVICTED: Final = 107
CLAIM_CLOSING: Final = 115
_EXIT_REASONS: Final = {
    EXCEPTION: "exception",
    LOG_FAILED: "log write failed",
    EXITED: "exited",
    101: "checkpointed",
    KILLED: "killed",
    DUMPED_CORE: "dumped core",
    105: "out of memory",
    EVICTED: "evicted",
    108: "not started",
    109: "bad status",
    110: "could not be executed",
    112: "held",
    113: "removed",
    114: "missed its deferral time",
    CLAIM_CLOSING: "exited, claim closing",
    116: "reconnect failed",
}
_RAN_TO_ITS_END: Final = (EXITED, DUMPED_CORE, CLAIM_CLOSING)

# How a reconnect went.
TRYING: Final = "trying"
SUCCEEDED: Final = "succeeded"
FAILED: Final = "failed"

_GRACEFUL_STOP: Final = "DEACTIVATE_CLAIM"  # the other forms also follow a good job or a failure
_TOGETHER: Final = 2.0  # seconds within which the messages that end one run come
_LAST_WORDS: Final = 2.0  # seconds between the reply to an evicted starter's last call and its close
_SHUTDOWN: Final = 10.0  # seconds from an order to shut down fast to the end of the shadows
_CLEAN_UP: Final = 5.0  # seconds between that close and the startd's release of the claim


def exit_reason_name(reason: int) -> str:
    return _EXIT_REASONS.get(reason, f"reason {reason}")


class Step(Frozen):
    """One thing that happened to a job: an arrow from one daemon to another."""

    def __init__(self, time: float, frame: int, event: str, src: str, dst: str, detail: str = "") -> None:
        self.time = time
        self.frame = frame
        self.event = event
        self.src = src
        self.dst = dst
        self.detail = detail


def step_of(message: Excerpt, event: str, src: str, dst: str, detail: str = "") -> Step:
    return Step(message.time, message.frame, event, src, dst, detail)


class Action(Frozen):
    """A person's command, such as condor_rm."""

    def __init__(self, time: float, verb: str, by: str, reason: str) -> None:
        self.time = time
        self.verb = verb  # "removed", "held", "released" or "vacated"; nothing if the command was sealed
        self.by = by
        self.reason = reason


class Loss(Frozen):
    """A control connection that ended with no exit, and not on purpose."""

    def __init__(self, side: str, control: ConnectionRecord) -> None:
        self.side = side  # that went: "starter", "shadow", or "path" if neither closed it
        self.control = control


class Claim:
    slot: str = ""
    job: str | None = None  # the job that it was matched or requested for; another may run
    global_job: str = ""
    owner: str = ""
    last_seen: float = 0.0
    has_run: bool = False
    is_released: bool = False

    def __init__(self, public_id: str) -> None:
        self.public_id = public_id  # empty if it is hidden
        self.schedd = Party("", "")
        self.startd = Party("", "")
        self.steps: list[Step] = []  # those that no run has taken over yet
        self.run: Run | None = None  # the latest, until it has settled

    def add(self, step: Step) -> None:
        self.steps = [*self.steps[-MAX_STEPS:], step]


class Run:
    job: str | None = None
    global_job: str = ""
    owner: str = ""  # such as "alice"
    key_digest: str = ""  # of its transfer key
    shadow_address: str = ""
    earlier_starts: int = 0  # of the job, by its own ad
    began_earlier: bool = False  # than the capture
    is_parallel: bool = False  # its shadow has several starters
    is_data_slot: bool = False  # it only holds the common files of other jobs, and never exits
    accepted: bool | None = None
    executing: float = 0.0  # when the job began to run
    last_call: float = 0.0  # of the starter
    process_end: Step | None = None  # of a process that may or may not be the job's own

    stopped_by: str = ""  # the command that asked for it to stop, if that came before its exit
    action: Action | None = None
    schedd_left: float = 0.0  # when its schedd said goodbye, or its host was told to shut down fast
    error: str = ""  # the starter's critical error
    error_at: float = 0.0
    hold_code: int | None = None
    hold_subcode: int | None = None
    hold_reason: str = ""
    vacate_code: int | None = None
    vacate_reason: str = ""
    exit_reason: int | None = None
    exit_code: int | None = None
    exit_signal: int | None = None
    exited: float = 0.0
    exit_frame: int = 0
    exit_acknowledged: float = 0.0
    ended: float = 0.0  # when its last control connection did; a reconnect clears it

    loss: Loss | None = None  # as of its last review
    reconnect: str = ""
    reconnect_at: float = 0.0
    reconnect_error: str = ""
    reconnected_by: str = ""  # the address of the shadow that tried
    asked_on: ConnectionRecord | None = None  # where it last asked the startd for its starter
    replaced: ConnectionRecord | None = None  # the control connection before a reconnect
    successor: "Run | None" = None  # the next activation of the claim, if it came with this run unfinished

    is_settled: bool = False
    merged_into: "Run | None" = None

    def __init__(self, number: int, claim: Claim, connection: ConnectionRecord | None) -> None:
        self.id = number  # that of its first connection; 0 for a claim that was never activated
        self.claim = claim
        # Its control connection as last recorded, with the shadow as the client. None if the capture has none.
        self.connection = connection
        self.steps: list[Step] = []
        self.transfers: list[TransferRecord] = []

    def shadow(self) -> Party:
        return self.claim.schedd.as_daemon("shadow")

    def starter(self) -> Party:
        return self.claim.startd.as_daemon("starter")

    def add(self, step: Step) -> None:
        if len(self.steps) >= MAX_STEPS:
            del self.steps[MAX_STEPS // 2]
        self.steps.append(step)

    def add_transfer(self, transfer: TransferRecord) -> None:
        if any(old.first_frame == transfer.first_frame for old in self.transfers):
            self.settle_transfer(transfer)
        else:
            self.transfers = [*self.transfers[-MAX_STEPS:], transfer]
        self.add(_transfer_step(transfer))

    def settle_transfer(self, transfer: TransferRecord) -> None:
        """Puts a later record of one of its transfers in the earlier one's place."""
        self.transfers = [transfer if old.first_frame == transfer.first_frame else old for old in self.transfers]

    def stop_from(self, sender: str) -> Step | None:
        """The first request from this daemon to end the run or its claim."""
        stops = [step for step in self.steps if step.src == sender and step.event in ("deactivate", "release")]
        return stops[0] if stops else None

    def was_told_to_stop(self, before: float) -> bool:
        """A request to stop proves nothing if it came after a failure, since a shadow sends one after any."""
        return any(step.event in ("deactivate", "release") and step.time < before for step in self.steps)

    def was_stopped_on_purpose(self, time: float) -> bool:
        """Whether what broke off at this time did so because a person or a policy ended the run."""
        if self.was_told_to_stop(time) or (self.action is not None and self.action.time <= time):
            return True
        if self._was_shut_down(time):
            return True
        if any(step.event == "vacate" and step.time <= time for step in self.steps):
            return True
        closed_at = self.connection.closing()[0] if self.connection is not None and self.ended else 0.0
        if self.error or (self.exited or closed_at or time) - time > _TOGETHER:
            return False
        if self.was_evicted():
            return True
        # A shadow cuts its transfers first, and only then asks the starter to stop.
        stop = self.stop_from("shadow")
        if stop is None or stop.time - time > _TOGETHER or self.reconnect:
            return False
        return self.is_parallel or self.is_data_slot or stop.detail == _GRACEFUL_STOP

    def _was_shut_down(self, time: float) -> bool:
        return bool(self.schedd_left) and -_TOGETHER <= time - self.schedd_left <= _SHUTDOWN

    def was_evicted(self) -> bool:
        """Whether the startd ended it, by its policy or on a command."""
        if is_eviction(self.vacate_code) or self.vacate_code == CLAIM_DEACTIVATED:
            return is_eviction(self.vacate_code)
        if self.exit_reason in (KILLED, EVICTED):  # older starters give no reason
            return not self.stopped_by and self.action is None and self.stop_from("startd") is not None
        control, release = self.connection, self.stop_from("startd")
        if control is None or release is None or not self.ended or self.error or self.exited:
            return False
        # A startd also gives up an old claim after a crash, but then the starter has not said goodbye.
        closed_at, last_reply = control.closing()[0], control.end(CLIENT).last_data
        said_goodbye = closed_at - last_reply <= _LAST_WORDS and last_reply >= control.end(SERVER).last_data
        has_sent_output = any(each.direction == OUTPUT and each.outcome == COMPLETE for each in self.transfers)
        has_input = any(each.direction == INPUT for each in self.transfers)
        return said_goodbye and abs(release.time - closed_at) <= _CLEAN_UP and has_input and not has_sent_output

    def _was_cut(self) -> bool:
        connection = self.connection
        return connection is not None and connection.closed_by() == CLIENT and not connection.out_of_step

    def is_held(self) -> bool:
        return is_hold(self.hold_code, self.hold_subcode)

    def has_finished(self) -> bool:
        """Whether the job's process is known to have run to its end."""
        return self.exit_reason in _RAN_TO_ITS_END

    def is_over(self) -> bool:
        """Whether it has ended for good, so that no reconnect will bring it back."""
        is_given_up = self.claim.is_released or self.claim.run is not self or self.stop_from("shadow") is not None
        return bool(self.ended) and (bool(self.exited) or is_given_up)

    def outcome(self) -> str:
        if self.is_held():
            return "held"
        if self.action is not None and self.action.verb in ("removed", "held") and not self.has_finished():
            return self.action.verb
        if self.exit_reason is not None and not self.exit_acknowledged and self._was_cut():
            return "exit not delivered"
        if self.exit_reason is not None and self.exit_reason not in (KILLED, EVICTED):
            return exit_reason_name(self.exit_reason)
        if self.accepted is False:
            return "refused"
        if not self.id:
            is_tried = any(step.event in ("claim", "unreachable") for step in self.steps)
            return "never activated" if is_tried else "matched"
        if self.was_evicted() or (self.action is not None and self.action.verb == "vacated"):
            return "evicted"
        if self.error:
            return "failed"
        if self.reconnect in (TRYING, FAILED):
            return "stopped" if self.was_told_to_stop(self.reconnect_at) else "disconnected"
        if self.loss is not None and self.ended:
            return "disconnected"
        if self.stopped_by == _GRACEFUL_STOP or (self.stopped_by and self.exit_reason is not None):
            return "stopped"
        if self.exit_reason is not None:
            return exit_reason_name(self.exit_reason)
        return self._outcome_with_no_exit()

    def _outcome_with_no_exit(self) -> str:
        control = self.connection
        if control is None:
            last = self.transfers[-1] if self.transfers else None
            has_sent_output = last is not None and bool(last.final) and last.outcome == COMPLETE
            return "ended" if self.ended or has_sent_output else "out of sight"
        if not self.ended or control.closed_by() == NOBODY:
            return "ended" if self.claim.is_released else "running"
        if self._was_shut_down(self.ended) and self.stop_from("shadow") is None:
            return "disconnected"
        is_expected = self.is_parallel or self.is_data_slot
        return "ended" if control.sealed or control.out_of_step or is_expected else "disconnected"

    def reason(self) -> str:
        """Why it ended before the job did, in words, or nothing."""
        if self.is_held():
            return self.hold_reason or meaning_of(self.hold_code)
        if self.has_finished():
            return ""
        if self.action is not None:
            return self.action.reason or "a user's command"
        if self.error:
            return self.error
        if self.loss is not None and self.ended:
            return "the connection was lost" if self.loss.side == "path" else f"the {self.loss.side} went away"
        if self.outcome() == "disconnected" and self._was_shut_down(self.ended):
            return "its schedd was shut down"
        if self.was_evicted() and not is_eviction(self.vacate_code):
            return "the startd took the slot back"
        if self.vacate_code not in (None, CLAIM_DEACTIVATED):
            return self.vacate_reason or meaning_of(self.vacate_code)
        return "the access point ended it, as for a removal, a hold or a vacate" if self.outcome() == "stopped" else ""


def _transfer_step(transfer: TransferRecord) -> Step:
    src, dst = ("shadow", "starter") if transfer.direction == INPUT else ("starter", "shadow")
    stage, totals = "start", ""
    if transfer.over:
        files = sum([file.kind == "file" for file in transfer.files])
        stage, totals = transfer.outcome, f"{files:,} file{'s' * (files != 1)}, {transfer.delivered():,} bytes"
    detail = f"{totals}; {transfer.reason}".strip("; ")
    return Step(transfer.time, transfer.frame, f"{transfer.direction}-{stage}", src, dst, detail)
