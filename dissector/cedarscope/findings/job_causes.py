"""The findings that explain those about jobs."""

from typing import Final

from cedarscope.findings.kind import OBSTACLES, RUN, Cause
from cedarscope.findings.occurrence import NOTE, Occurrence
from cedarscope.findings.transfer_words import TRANSFER_FAULTS

_FOLLOWS_WITHIN: Final = 120.0  # seconds from a transfer's fault to the end of the run that it brings down


def _is_recent_fault(cause: Occurrence, effect: Occurrence) -> bool:
    return cause.severity != NOTE and effect.first - cause.last <= _FOLLOWS_WITHIN


TRANSFER_OF_THE_RUN: Final = Cause(f"{TRANSFER_FAULTS} transfer-stalled", RUN, when=_is_recent_fault)
UNREACHABLE: Final = f"{OBSTACLES} ccb-failed unreachable-address"
