"""The transfers that took longest, and where their time went."""

from collections import Counter
from heapq import heappush, heappushpop
from typing import NamedTuple

from cedarscope.findings.words import duration
from cedarscope.pool.directory import Directory
from cedarscope.pool.transfers import TransferEnded
from cedarscope.records.transfer import TransferRecord
from cedarscope.reports.html.shares import Share, shares_of
from cedarscope.reports.text import byte_size

MAX_TRANSFERS = 10
DELAYS = {
    "queue": "transfer queue",
    "sender": "sender",
    "receiver": "receiver",
    "plugins": "URL plug-ins",
    "loss": "packet loss",
    "moving": "moving data",
}


class Row(NamedTuple):
    transfer: TransferRecord
    route: str
    size: str
    took: str
    mostly: str
    shares: list[Share]  # of the slowest one's time


class SlowestTransfers:
    def __init__(self) -> None:
        self.outcomes: Counter[str] = Counter()
        self.delivered = 0
        self._slowest: list[tuple[float, int, TransferRecord]] = []  # a heap

    def add(self, ended: TransferEnded) -> None:
        transfer = ended.transfer
        self.outcomes[transfer.outcome] += 1
        self.delivered += transfer.delivered()
        item = (transfer.ended - transfer.started, -self.outcomes.total(), transfer)
        if len(self._slowest) < MAX_TRANSFERS:
            heappush(self._slowest, item)
        else:
            heappushpop(self._slowest, item)

    def rows(self, directory: Directory) -> list[Row]:
        ranked = sorted(self._slowest, reverse=True)
        return [_row(transfer, seconds, ranked[0][0], directory) for seconds, _, transfer in ranked]


def _row(transfer: TransferRecord, seconds: float, longest: float, directory: Directory) -> Row:
    sender, receiver = (directory.party(transfer.connection, side) for side in (transfer.sender, transfer.receiver))
    spent = transfer.spent.parts()
    mostly = max(spent, key=lambda name: spent[name])
    return Row(
        transfer,
        f"{sender.name()} → {receiver.name()}",
        byte_size(transfer.delivered()),
        duration(max(seconds, 0.0)),
        DELAYS[mostly] if spent[mostly] else "",
        shares_of(spent, longest),
    )
