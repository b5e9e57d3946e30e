"""The totals of transfers by host and by user, as text and JSON."""

from cedarscope.findings.words import duration
from cedarscope.pool.directory import Directory
from cedarscope.protocol.sandbox import CUT, FAILED
from cedarscope.records.transfer import TimeSpent, TransferRecord
from cedarscope.reports.text import byte_size, table

_MAX_ROWS = 20  # of each table in text


class _Total:
    def __init__(self) -> None:
        self.transfers = 0
        self.broken = 0
        self.delivered = 0
        self.seconds = TimeSpent().parts()

    def add(self, transfer: TransferRecord) -> None:
        self.transfers += 1
        self.broken += transfer.outcome in (FAILED, CUT)
        self.delivered += transfer.delivered()
        for cause, seconds in transfer.spent.parts().items():
            self.seconds[cause] += seconds


class TransferTotals:
    """A transfer counts for the hosts at both its ends."""

    def __init__(self) -> None:
        self._by: dict[str, dict[str, _Total]] = {"host": {}, "user": {}}

    def add(self, transfer: TransferRecord, directory: Directory) -> None:
        hosts = {directory.party(transfer.connection, side).name() for side in (transfer.sender, transfer.receiver)}
        for by, name in [*(("host", host) for host in hosts), ("user", transfer.owner)]:
            self._by[by].setdefault(name, _Total()).add(transfer)

    def rows(self) -> list[dict[str, object]]:
        return [
            {
                "by": by,
                "name": name or None,
                "transfers": total.transfers,
                "broken": total.broken,
                "delivered": total.delivered,
                "spent": {cause: round(seconds, 6) for cause, seconds in total.seconds.items()},
            }
            for by in self._by
            for name, total in self._ranked(by)
        ]

    def lines(self) -> list[str]:
        lines = []
        for by, totals in self._by.items():
            if not any(totals):  # with no keys, no owner is known
                continue
            heads = (by, ">transfers", ">failed or cut", ">delivered", ">time", "most of it")
            lines += table(heads, [_row(name, total) for name, total in self._ranked(by)[:_MAX_ROWS]], "")
            if len(totals) > _MAX_ROWS:
                lines.append(f"and {len(totals) - _MAX_ROWS:,} more, which --totals --json lists")
            lines.append("")
        return lines[:-1]

    def _ranked(self, by: str) -> list[tuple[str, _Total]]:
        return sorted(self._by[by].items(), key=lambda item: (-item[1].delivered, item[0]))


def _row(name: str, total: _Total) -> list[str]:
    seconds, most = sum(total.seconds.values()), max(total.seconds, key=total.seconds.__getitem__)
    counts = [f"{total.transfers:,}", f"{total.broken:,}", byte_size(total.delivered), duration(seconds)]
    return [name or "(hidden)", *counts, f"{most} ({total.seconds[most] / seconds:.0%})" if seconds else "-"]
