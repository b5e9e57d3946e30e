"""Print the collector's ads as condor_status would have, replayed from the updates in the capture."""

import argparse
import json
from collections.abc import Iterator

from cedarscope.cli import complain, options
from cedarscope.cli.constraint import compile_constraint
from cedarscope.cli.progress import explain_nothing, follow, status_of_listing
from cedarscope.pipeline.reading import Reading
from cedarscope.pool.ads import AdChange, Entry
from cedarscope.pool.state import Pool, PoolObserver
from cedarscope.protocol.events import Event, Observer
from cedarscope.reports import ads as report
from cedarscope.reports.text import json_line

_VANTAGE = "the central manager"


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    options.add_listing(parser)
    parser.add_argument("--at", dest="until", type=options.Moment, metavar="TIME", help="the table at this time")
    parser.add_argument("--long", action="store_true", help="every attribute; with --history, every change")
    parser.add_argument(
        "--af", "-af", nargs="+", type=_attribute, metavar="ATTR", help="only these attributes' values, an ad a line"
    )
    parser.add_argument("--constraint", metavar="EXPR", help="only ads for which this ClassAd expression is true")
    parser.add_argument("--history", metavar="NAME", help="what each message did to the ad of this name")
    options.add_show_secrets(parser)


def _attribute(text: str) -> str:
    if not text.isidentifier():
        raise argparse.ArgumentTypeError(f"{text!r} is not an attribute's name; expressions are not evaluated")
    return text


class _Until(Observer):
    """Shows the pool only what happened up to a moment."""

    def __init__(self, pool: Pool, moment: options.Moment | None) -> None:
        self.pool = pool
        self.moment = moment
        self.reading: Reading | None = None

    def limit_time(self) -> float:
        return self.moment.at(self.reading.capture.first) if self.moment and self.reading else float("inf")

    def event(self, event: Event) -> None:
        if event.time <= self.limit_time():
            self.pool.event(event)


class _History(PoolObserver):
    def __init__(self, name: str) -> None:
        self._name = name.lower()
        self.changes: list[AdChange] = []

    def ad_changed(self, change: AdChange) -> None:
        name = change.entry.name.lower()
        if name == self._name or name.startswith(f"{self._name}."):  # the domain may be left out
            self.changes.append(change)


def run(args: argparse.Namespace) -> int:
    history = _History(args.history or "")
    pool = Pool([history] if args.history else [])
    until = _Until(pool, args.until)
    reading = until.reading = Reading(args.capture, args.keys, until if args.until else pool)
    selection = options.Selection(args, reading.capture, pool.directory)
    if args.history:
        _print_history(args, reading, pool, history, selection)
        return status_of_listing(reading, pool)

    holds = compile_constraint(args.constraint, complain) if args.constraint else None
    for _ in follow(reading):
        pass
    time = min(until.limit_time(), reading.engine.sink.now())
    entries = [
        entry
        for entry in pool.ads.entries(time)
        if selection.has_host(entry.source)
        and selection.has_time(entry.heard, entry.heard)
        and (holds is None or holds(entry.stored()))
    ]
    for line in _table(args, entries, time):
        print(line)
    if not entries:
        explain_nothing("ads", reading, _VANTAGE, seen=bool(args.until or pool.ads.entries(time)))
    return status_of_listing(reading, pool)


def _table(args: argparse.Namespace, entries: list[Entry], time: float) -> Iterator[str]:
    if args.json:
        wanted = {name.lower() for name in args.af or ()}
        yield "["
        for number, entry in enumerate(entries, 1):
            ad = entry.stored().to_dict(args.show_secrets)
            chosen = {name: value for name, value in ad.items() if name.lower() in wanted} if wanted else ad
            yield json.dumps(chosen, separators=(",\n  ", ": ")) + "," * (number < len(entries))
        yield "]"
    elif args.af:
        yield from (report.values_line(entry.stored(), args.af, args.show_secrets) for entry in entries)
    elif args.long:
        yield from ("\n".join(report.long_lines(entry.stored(), args.show_secrets)) for entry in entries)
    elif entries:
        yield from report.table_lines(entries, time)


def _print_history(
    args: argparse.Namespace, reading: Reading, pool: Pool, history: _History, selection: options.Selection
) -> None:
    count = 0
    for _ in follow(reading, bar=False):
        for change in history.changes:
            if selection.has_time(change.time, change.time) and selection.has_host(change.entry.source):
                count += 1
                if args.json:
                    print(json_line(report.change_json(change, args.show_secrets)))
                else:
                    print("\n".join(report.change_lines(change, pool.directory, args.show_secrets, args.long)))
        history.changes.clear()
    if not count and pool.ads.entries(pool.time):
        complain(f"no ad named {args.history} was updated; without --history, this command lists the names")
    elif not count:
        explain_nothing("updates", reading, _VANTAGE, seen=bool(args.until))
