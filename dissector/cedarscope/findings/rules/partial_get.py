"""A sender that leaves in the middle of a file."""

from typing import Final

from cedarscope.findings.kind import TRANSFERS, Kind
from cedarscope.findings.occurrence import ERROR
from cedarscope.findings.rule import Rule, RuleSetting
from cedarscope.findings.transfer_words import EARLIER_TRANSFER, LOST_PATH, STALL, report_cut
from cedarscope.pool.transfers import TransferBroke

KIND: Final = Kind(
    name="partial-get",
    family=TRANSFERS,
    severity=ERROR,
    rule="The sender closes before a file has reached its announced size",
    keyless="inferred",
    log_line="get_file(): ERROR: received N bytes, expected M!",
    advice="Read the closing side's log at that time.",
    explained_by=(EARLIER_TRANSFER, LOST_PATH, STALL),
)


class PartialGet(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self.bus.subscribe(TransferBroke, self._broke)

    def _broke(self, broke: TransferBroke) -> None:
        if broke.is_cut() and broke.left_file_short():
            report_cut(self, broke)
