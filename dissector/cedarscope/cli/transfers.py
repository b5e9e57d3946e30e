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
from cedarscope.pool.state import Pool, PoolObserver
from cedarscope.protocol.events import TransferEvent
from cedarscope.protocol.sandbox import Transfer
from cedarscope.reports.text import json_line
from cedarscope.reports.transfers import transfer_json, transfer_lines


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    options.add_listing(parser)
    parser.add_argument("--job", metavar="ID", help="only this job's, such as 12.0")
    parser.add_argument(
        "--extract",
        type=Path,
        metavar="DIR",
        help=f"save the files, in a new folder for each transfer; those not whole end in {PARTIAL}",
    )


class _Listing(PoolObserver):
    def __init__(self, args: argparse.Namespace) -> None:
        self._args = args
        self.pool = Pool([self])
        self.extractor = Extractor(args.extract, self._is_wanted) if args.extract else None
        self.reading = Reading(args.capture, args.keys, self.pool, self.extractor)
        self._selection = options.Selection(args, self.reading.capture, self.pool.directory)
        self.listed = 0
        self.passed_over = False
        self.sealed = 0

    def transfer(self, event: TransferEvent) -> None:
        transfer = event.transfer
        if not event.over:
            return
        folder = self.extractor.folder_of(transfer) if self.extractor else None
        if not self._is_wanted(transfer):
            self.passed_over = True
            return
        self.listed += 1
        self.sealed += transfer.sealed
        if self._args.json:
            print(json_line(transfer_json(transfer) | ({"folder": str(folder)} if folder else {})))
        else:
            print("\n".join(transfer_lines(transfer, self.pool.directory)))

    def _is_wanted(self, transfer: Transfer) -> bool:
        return (
            self._args.job in (None, transfer.job)
            and self._selection.has_host(transfer.connection.client, transfer.connection.server)
            and self._selection.has_time(transfer.started, transfer.ended or self.pool.time)
        )


def run(args: argparse.Namespace) -> int:
    listing = _Listing(args)
    for _ in follow(listing.reading, bar=not sys.stdout.isatty()):
        pass
    if not listing.listed:
        explain_nothing("transfers", listing.reading, "the access point or the execute host", listing.passed_over)
    elif extractor := listing.extractor:
        sys.stdout.flush()
        sealed = f"; no key for {counted(listing.sealed, 'transfer')}" if listing.sealed else ""
        complain(
            f"saved in {args.extract}: {counted(extractor.whole, 'whole file')}, {extractor.partial:,} partial{sealed}"
        )
    return status_of_listing(listing.reading, listing.pool)
