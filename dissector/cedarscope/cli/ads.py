"""Print the collector's ads as condor_status would have, from the updates and query replies in the capture."""

import argparse
import os
from collections.abc import Iterator

from cedarscope.cli import complain, options
from cedarscope.cli.constraint import compile_constraint
from cedarscope.cli.moment import Moment
from cedarscope.cli.progress import explain_nothing, follow, status_of_listing
from cedarscope.errors import CedarscopeError
from cedarscope.pipeline.reading import Reading
from cedarscope.pool.ads import AdChange, Entry
from cedarscope.pool.pool import Pool, PoolObserver
from cedarscope.records.events import Second
from cedarscope.records.update import WHOLE_AD
from cedarscope.reports import ads as report
from cedarscope.reports.ad_text import SPREAD, AdJson
from cedarscope.reports.text import json_line
from cedarscope.zone import Zone

_VANTAGE = "the central manager"


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    options.add_listing(parser)
    parser.add_argument("--at", dest="until", type=Moment, metavar="TIME", help="the table at this time")
    parser.add_argument("--long", action="store_true", help="every attribute; with --history, every change")
    parser.add_argument(
        "--af", "-af", nargs="+", type=_attribute, metavar="ATTR", help="only these attributes' values, an ad a line"
    )
    parser.add_argument("--constraint", metavar="EXPR", help="only ads for which this ClassAd expression is true")
    parser.add_argument("--history", metavar="NAME", help="what each message did to the ad of this name")
    options.add_show_secrets(parser)


def _attribute(text: str) -> str:
    if not text.isidentifier() and os.path.exists(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not an attribute's name; put the capture before --af")
    if not text.isidentifier():
        raise argparse.ArgumentTypeError(f"{text!r} is not an attribute's name; expressions are not evaluated")
    return text


class _Replay(PoolObserver):
    """Asks for whole ads, stops the pool at the moment asked for, and collects the changes to the ad of one name."""

    def __init__(self, moment: Moment | None, zone: Zone, name: str) -> None:
        self._moment = moment
        self._zone = zone
        self._name = name.lower()
        self.changes: list[AdChange] = []

    def attach(self, pool: Pool) -> None:
        pool.ask_for(ad_detail=WHOLE_AD)
        if self._name:
            pool.bus.subscribe(AdChange, self._changed)
        if (moment := self._moment) is not None:

            def stop(_: Second) -> None:  # the moment may count from the capture's start, which is known only now
                pool.stop_at = moment.end(pool.sight.capture.first, self._zone)

            pool.bus.subscribe(Second, stop)

    def _changed(self, change: AdChange) -> None:
        name = change.entry.name.lower()
        if name == self._name or name.startswith(f"{self._name}."):  # the domain may be left out
            self.changes.append(change)


def run(args: argparse.Namespace) -> int:
    if args.history and (args.af or args.constraint):
        raise CedarscopeError("--history shows every change to one ad, so it takes neither --af nor --constraint")
    replay = _Replay(args.until, args.zone, args.history or "")
    reading = Reading(args.capture, args.keys, [replay])
    pool = reading.pool
    selection = options.Selection(args, reading.capture, pool.directory)
    if args.history:
        _print_history(args, reading, replay, selection)
        return status_of_listing(reading, selection)
    holds = compile_constraint(args.constraint, complain) if args.constraint else None
    for _ in follow(reading):
        if reading.engine.sink.now() > pool.stop_at:
            break
    time = min(pool.stop_at, reading.engine.sink.now())
    entries = [
        entry
        for entry in pool.ads.entries(time)
        if selection.has_party(entry.sender)
        and selection.has_time(entry.update.time, entry.update.time)
        and (holds is None or holds(entry.stored()))
    ]
    for line in _table(args, entries, time):
        print(line)
    if not entries:
        explain_nothing("ads", reading, _VANTAGE, seen=bool(args.until or pool.ads.entries(time)))
    return status_of_listing(reading, selection)


def _table(args: argparse.Namespace, entries: list[Entry], time: float) -> Iterator[str]:
    if args.json:
        ads = AdJson(SPREAD, args.show_secrets, args.af or ())
        yield "["
        for number, entry in enumerate(entries, 1):
            parts: list[str] = []
            ads.add(entry.stored(), parts)
            yield "".join([*parts, "," * (number < len(entries))])
        yield "]"
    elif args.af:
        yield from (report.values_line(entry.stored(), args.af, args.show_secrets) for entry in entries)
    elif args.long:
        yield from ("\n".join(report.long_lines(entry.stored(), args.show_secrets)) for entry in entries)
    elif entries:
        yield from report.table_lines(entries, time)


def _print_history(args: argparse.Namespace, reading: Reading, history: _Replay, selection: options.Selection) -> None:
    pool, count = reading.pool, 0
    for _ in follow(reading, bar=False):
        for change in history.changes:
            if selection.has_time(change.time, change.time) and selection.has_party(change.entry.sender):
                count += 1
                if args.json:
                    print(json_line(report.change_json(change, args.show_secrets)))
                else:
                    print(
                        "\n".join(report.change_lines(change, pool.directory, args.zone, args.show_secrets, args.long))
                    )
        history.changes.clear()
    if not count and pool.ads.entries(pool.time):
        complain(f"no ad named {args.history} was updated; without --history, this command lists the names")
    elif not count:
        explain_nothing("updates", reading, _VANTAGE, seen=bool(args.until))
