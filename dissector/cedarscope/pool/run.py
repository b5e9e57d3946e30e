"""A claim, and one run of a job on it. A claim is activated once for each run, and serves many jobs in turn."""

from typing import Final, NamedTuple

from cedarscope.pool.party import Party
from cedarscope.protocol.commands import CLIENT
from cedarscope.protocol.sandbox import INPUT
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.excerpt import Excerpt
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
_FIRST_VACATE_CODE: Final = 1000  # from here on, a hold code gives the reason for a vacate and not for a hold


def exit_reason_name(reason: int) -> str:
    return _EXIT_REASONS.get(reason, f"reason {reason}")


class Step(NamedTuple):
    """One thing that happened to a job: an arrow from one daemon to another."""

    time: float
    frame: int
    event: str
    src: str
    dst: str
    detail: str = ""


def step_of(message: Excerpt, event: str, src: str, dst: str, detail: str = "") -> Step:
    return Step(message.time, message.frame, event, src, dst, detail)


class Claim:
    slot: str = ""
    job: str | None = None  # the job that it was matched or requested for; another may run
    global_job: str = ""
    last_seen: float = 0.0

    def __init__(self, public_id: str) -> None:
        self.public_id = public_id  # empty if it is hidden
        self.schedd = Party("", "")
        self.startd = Party("", "")
        self.steps: list[Step] = []  # those that no run has taken over yet
        self.run: Run | None = None  # the latest

    def add(self, step: Step) -> None:
        self.steps = [*self.steps[-MAX_STEPS:], step]


class Run:
    job: str | None = None
    global_job: str = ""
    owner: str = ""  # such as "alice"
    key_digest: str = ""  # of its transfer key
    accepted: bool | None = None
    executing: float = 0.0  # when the job began to run
    stopped_by: str = ""  # the command that asked for it to stop, if that came before its exit
    error: str = ""  # the starter's critical error
    hold_code: int | None = None
    hold_subcode: int | None = None
    exit_reason: int | None = None
    exit_code: int | None = None
    exit_signal: int | None = None
    exited: float = 0.0
    exit_frame: int = 0
    exit_acknowledged: float = 0.0
    ended: float = 0.0  # when its last control connection did; a reconnect clears it

    def __init__(self, claim: Claim, connection: ConnectionRecord | None) -> None:
        self.id = 0 if connection is None else connection.id
        self.claim = claim
        self.connection = connection  # its control connection, as last recorded; None for a claim never activated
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
        if transfer.over:
            self.settle_transfer(transfer)
        else:
            self.transfers = [*self.transfers[-MAX_STEPS:], transfer]
        self.add(_transfer_step(transfer))

    def settle_transfer(self, transfer: TransferRecord) -> None:
        """Puts a later record of one of its transfers in the earlier one's place."""
        self.transfers = [transfer if old.first_frame == transfer.first_frame else old for old in self.transfers]

    def was_told_to_stop(self, before: float) -> bool:
        """A request to stop proves nothing if it came after a failure, since a shadow sends one after any."""
        return any(step.event in ("deactivate", "release") and step.time < before for step in self.steps)

    def was_stopped_on_purpose(self, time: float) -> bool:
        """Whether what broke off at this time did so because a person or a policy ended the run."""
        return self.was_told_to_stop(time)

    def _was_cut(self) -> bool:
        connection = self.connection
        return connection is not None and connection.closed_by() == CLIENT and not connection.out_of_step

    def is_held(self) -> bool:
        return bool(self.hold_code and self.hold_code < _FIRST_VACATE_CODE)

    def outcome(self) -> str:
        if self.is_held():
            return "held"
        if self.exit_reason is not None and not self.exit_acknowledged and self._was_cut():
            return "exit not delivered"
        if self.exit_reason is not None:
            return "evicted" if self.exit_reason == KILLED and self.stopped_by else exit_reason_name(self.exit_reason)
        if self.connection is None:
            return "never activated"
        if self.accepted is False:
            return "refused"
        if not self.ended or self.connection.closed_by() == NOBODY:
            return "running"
        return "ended" if self.connection.sealed or self.connection.out_of_step else "disconnected"


def _transfer_step(transfer: TransferRecord) -> Step:
    src, dst = ("shadow", "starter") if transfer.direction == INPUT else ("starter", "shadow")
    stage, totals = "start", ""
    if transfer.over:
        files = sum([file.kind == "file" for file in transfer.files])
        stage, totals = transfer.outcome, f"{files:,} file{'s' * (files != 1)}, {transfer.delivered():,} bytes"
    detail = f"{totals}; {transfer.reason}".strip("; ")
    return Step(transfer.time, transfer.frame, f"{transfer.direction}-{stage}", src, dst, detail)
