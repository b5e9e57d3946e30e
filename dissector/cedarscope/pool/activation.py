"""A claim, and one run of a job on it. One claim runs many jobs in turn, so the unit to follow is the activation."""

from typing import Final

from cedarscope.protocol.commands import CLIENT
from cedarscope.protocol.connection import Connection
from cedarscope.protocol.events import Message
from cedarscope.protocol.sandbox import Transfer
from cedarscope.streams.flow import NOBODY
from cedarscope.wire.classad import Ad

MAX_STEPS: Final = 1000  # kept for one activation; a job that checkpoints for weeks keeps its first and last ones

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


class Step:
    """One thing that happened to a job: an arrow from one daemon to another."""

    def __init__(self, time: float, frame: int, event: str, src: str, dst: str, detail: str = "") -> None:
        self.time = time
        self.frame = frame
        self.event = event
        self.src = src
        self.dst = dst
        self.detail = detail


def step_of(message: Message, event: str, src: str, dst: str, detail: str = "") -> Step:
    return Step(message.time, message.frame, event, src, dst, detail)


class Claim:
    slot: str = ""
    job: str | None = None  # the job that it was matched or requested for; another may run
    global_job: str = ""
    submit_host: str = ""
    execute_host: str = ""
    last_seen: float = 0.0

    def __init__(self, public_id: str) -> None:
        self.public_id = public_id  # empty if it is hidden
        self.steps: list[Step] = []  # those that no activation has taken over yet
        self.activation: Activation | None = None  # the latest

    def add(self, step: Step) -> None:
        self.steps = [*self.steps[-MAX_STEPS:], step]


class Activation:
    job: str | None = None
    global_job: str = ""
    ad: Ad | None = None  # the job's
    transfer_key: str = ""  # never shown

    accepted: bool | None = None
    executing: float = 0.0  # when the job began to run
    stopped_by: str = ""  # the command that asked for it to stop, if that came before its exit
    error: str = ""  # the starter's critical error, masked
    hold_code: int | None = None
    hold_subcode: int | None = None
    exit_reason: int | None = None
    exit_code: int | None = None
    exit_signal: int | None = None
    exited: float = 0.0
    exit_frame: int = 0
    exit_acknowledged: float = 0.0
    ended: float = 0.0  # when its last syscall connection did; a reconnect clears it

    def __init__(self, claim: Claim, connection: Connection | None) -> None:
        self.claim = claim
        self.connection = connection  # carries its syscalls; None for a claim that was never activated
        self.steps: list[Step] = []
        self.transfers: list[Transfer] = []

    def add(self, step: Step) -> None:
        if len(self.steps) >= MAX_STEPS:
            del self.steps[MAX_STEPS // 2]
        self.steps.append(step)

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
