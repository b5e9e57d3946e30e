"""List each sandbox transfer with its files and outcome, and optionally save the files."""

import argparse
import sys
from pathlib import Path

from cedarscope.cli import complain, options
from cedarscope.cli.progress import explain_nothing, follow, status_of_listing
from cedarscope.findings.words import counted
from cedarscope.output.extract import Extractor
from cedarscope.output.whole_file import PARTIAL
from cedarscope.pipeline.reading import Reading
from cedarscope.pool.pool import Pool, PoolObserver
from cedarscope.pool.transfers import TransferEnded
from cedarscope.records.transfer import TransferRecord
from cedarscope.reports.text import json_line
from cedarscope.reports.transfer_totals import TransferTotals
from cedarscope.reports.transfers import transfer_json, transfer_lines


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    options.add_listing(parser)
    parser.add_argument("--job", metavar="ID", help="only this job's, such as 12.0")
    parser.add_argument("--totals", action="store_true", help="only the totals by host and by user")
    parser.add_argument(
        "--extract",
        type=Path,
        metavar="DIR",
        help=f"save the files, in a new folder for each transfer; those not whole end in {PARTIAL}",
    )


class _Listing(PoolObserver):
    def __init__(self, args: argparse.Namespace) -> None:
        self._args = args
        self.extractor = Extractor(args.extract, self._wanted_on) if args.extract else None
        self.reading = Reading(args.capture, args.keys, [self], files=self.extractor)
        self.selection = options.Selection(args, self.reading.capture, self.reading.pool.directory)
        self.totals = TransferTotals()
        self.listed = 0
        self.passed_over = False
        self.sealed = 0

    def attach(self, pool: Pool) -> None:
        pool.bus.subscribe(TransferEnded, self._ended)

    def _ended(self, ended: TransferEnded) -> None:
        transfer = ended.transfer
        folder = self.extractor.folder_of(transfer) if self.extractor else None
        if not self._is_wanted(transfer):
            self.passed_over = True
            return
        self.listed += 1
        self.sealed += transfer.sealed
        self.totals.add(transfer, self.reading.pool.directory)
        if self._args.totals:
            return
        if self._args.json:
            print(json_line(transfer_json(transfer) | ({"folder": str(folder)} if folder else {})))
        else:
            print("\n".join(transfer_lines(transfer, self.reading.pool.directory, self._args.zone)))

    def _wanted_on(self, connection: int) -> TransferRecord | None:
        transfer = self.reading.pool.transfers.on(connection)
        return transfer if transfer is not None and self._is_wanted(transfer) else None

    def _is_wanted(self, transfer: TransferRecord) -> bool:
        return (
            self._args.job in (None, transfer.job)
            and self.selection.has_connection(transfer.connection)
            and self.selection.has_time(transfer.started, transfer.ended or self.reading.engine.sink.now())
        )


def run(args: argparse.Namespace) -> int:
    listing = _Listing(args)
    for _ in follow(listing.reading, bar=not sys.stdout.isatty()):
        pass
    if args.totals and args.json:
        for row in listing.totals.rows():
            print(json_line(row))
    elif not args.json and listing.listed > (0 if args.totals else 1):
        print("\n".join(listing.totals.lines()))
    if not listing.listed:
        explain_nothing("transfers", listing.reading, "the access point or the execute host", listing.passed_over)
    elif extractor := listing.extractor:
        sys.stdout.flush()
        sealed = f"; no key for {counted(listing.sealed, 'transfer')}" if listing.sealed else ""
        complain(
            f"saved in {args.extract}: {counted(extractor.whole, 'whole file')}, {extractor.partial:,} partial{sealed}"
        )
    return status_of_listing(listing.reading, listing.selection)
