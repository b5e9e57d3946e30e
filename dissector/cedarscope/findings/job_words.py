"""What the rules about jobs share."""

from typing import Final

from cedarscope.findings.kind import OBSTACLES, RUN, Cause
from cedarscope.findings.transfer_words import TRANSFER_FAULTS
from cedarscope.pool.run import Run

TRANSFER_OF_THE_RUN: Final = Cause(f"{TRANSFER_FAULTS} transfer-stalled missing-output", RUN)
UNREACHABLE: Final = f"{OBSTACLES} ccb-failed unreachable-address"


def job_name(run: Run) -> str:
    """Such as "job 12.0 of alice"."""
    if run.job is None:
        return "a job"
    return f"job {run.job} of {run.owner}" if run.owner else f"job {run.job}"
