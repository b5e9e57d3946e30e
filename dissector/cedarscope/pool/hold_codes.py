"""The codes that say why a job was held or vacated. HTCondor numbers both in one series."""

from typing import Final

USER_REQUEST: Final = 1
SUBMITTED_ON_HOLD: Final = 15
SPOOLING_INPUT: Final = 16
CLAIM_DEACTIVATED: Final = 1009  # all that a starter knows when the access point ends its job
PREEMPT: Final = 1011
_FIRST_VACATE: Final = 1000
_VACATE_SUBCODE: Final = -1000  # this and those below it turn any hold into a vacate
_BY_THE_STARTD: Final = (1010, PREEMPT, 1013, 1014, 1015, 1016, 1017, 1018, 1019, 1037)
_BY_POLICY: Final = (PREEMPT, 1018, 1019)

_MEANINGS: Final = {
    USER_REQUEST: "a user asked for it",
    3: "the job's own policy expression was true",
    4: "the job's credential is corrupt",
    5: "the job's own policy expression was undefined",
    6: "the job's process could not be started",
    7: "the job's output file could not be opened",
    8: "the job's input file could not be opened",
    9: "the job's output stream could not be opened",
    10: "the job's input stream could not be opened",
    12: "a transfer failed",
    13: "a transfer failed",
    14: "the job's initial directory cannot be used",
    SUBMITTED_ON_HOLD: "it was submitted on hold",
    SPOOLING_INPUT: "its input is being spooled",
    19: "a prepare hook failed",
    20: "it missed its deferral time",
    21: "the startd's WANT_HOLD was true",
    22: "the job's log could not be opened",
    23: "the user's account could not be used",
    26: "the pool's SYSTEM_PERIODIC_HOLD was true",
    27: "the pool's policy expression was undefined",
    32: "its input is too large",
    33: "its output is too large",
    34: "it used more memory or disk than it asked for",
    35: "its Docker image cannot be used",
    36: "a checkpoint failed",
    45: "the container failed its test",
    46: "it ran longer than allowed_job_duration",
    47: "it ran longer than allowed_execute_duration",
    1002: "the shadow failed",
    1006: "the startd refused the activation",
    1007: "the starter failed",
    1008: "the shadow could not reconnect",
    1010: "an administrator vacated the slot",
    PREEMPT: "the startd's PREEMPT was true",
    1012: "the startd failed",
    1013: "the startd was shut down",
    1014: "the machine was drained",
    1016: "the machine went to sleep",
    1017: "the claim was released",
    1018: "the startd's RANK preferred another job",
    1019: "a user with better priority took the slot",
}


def meaning_of(code: int | None) -> str:
    return "" if code is None else _MEANINGS.get(code, f"code {code}")


def is_hold(code: int | None, subcode: int | None) -> bool:
    return code is not None and 0 < code < _FIRST_VACATE and (subcode or 0) > _VACATE_SUBCODE


def is_eviction(code: int | None) -> bool:
    """Whether the startd chose to end the run."""
    return code in _BY_THE_STARTD


def is_preemption(code: int | None) -> bool:
    """Whether a standing policy ended the run, and so may do it again."""
    return code in _BY_POLICY
