"""What a rule's file declares: its finding's name and words, its thresholds, what explains it, and what it must see."""

from collections.abc import Callable
from typing import Final, NamedTuple

from cedarscope.findings.occurrence import ADMIN, Occurrence
from cedarscope.records.frozen import Frozen

# The families, in the manual's order.
TRANSFERS: Final = "Transfers and jobs"
COLLECTOR: Final = "The collector"
SECURITY: Final = "Security"
NETWORK_OR_DAEMON: Final = "Network, or daemon?"
FAMILIES: Final = (TRANSFERS, COLLECTOR, SECURITY, NETWORK_OR_DAEMON)

# What a cause must have in common with the occurrence that it explains.
CONNECTION: Final = "connection"
RUN: Final = "run"  # of a job
MACHINES: Final = "machines"  # the occurrence's first two
CULPRIT: Final = "culprit"  # the cause is about a machine that is a party to the occurrence


class Cause(Frozen):
    """Findings that explain this one, and so are reported in its place. It makes no difference which comes first."""

    def __init__(
        self, names: str, same: str, within: float = 0.0, when: Callable[[Occurrence, Occurrence], bool] | None = None
    ) -> None:
        self.names = names  # with spaces between them
        self.same = same
        self.within = within  # seconds that may pass between the cause's end and the occurrence's `since`
        self.when = when  # a further test of the cause and the occurrence


class Threshold(Frozen):
    def __init__(self, name: str, default: float, meaning: str) -> None:
        self.name = name
        self.default = default
        self.meaning = meaning


class Kind(NamedTuple):
    name: str
    family: str
    severity: str  # the usual one
    rule: str
    keyless: str  # what is possible on an encrypted pool with no keys
    log_line: str
    advice: str  # a rule that knows more gives its own
    fix_by: str = ADMIN
    thresholds: tuple[Threshold, ...] = ()
    explained_by: tuple[Cause, ...] = ()
    # For a finding that rests on something being absent: the share of the time from an occurrence's `since` to its
    # `last` that may lie in holes of the capture. With more, the occurrence is withdrawn.
    tolerated_holes: float = 1.0


# What keeps one host's messages from another, and so explains their absence.
OBSTACLES: Final = """mtu-black-hole connection-dropped connect-failed shared-port-target-missing daemon-unresponsive
    auth-failed permission-denied policy-mismatch"""
