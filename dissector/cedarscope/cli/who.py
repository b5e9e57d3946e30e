"""Say who talks to the daemons and what it costs: by host, user, version, security, token, command or constraint."""

import argparse

from cedarscope.cli import complain, options
from cedarscope.cli.progress import explain_nothing, follow, status_of_listing
from cedarscope.pipeline.reading import Reading
from cedarscope.pool.usage import KEYS, UsageCounter
from cedarscope.reports.text import json_line
from cedarscope.reports.usage import usage_json, usage_lines


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    parser.add_argument(
        "--by", choices=KEYS, default="host", metavar="KEY", help=f"{', '.join(KEYS)} (default: %(default)s)"
    )
    options.add_listing(parser)


def run(args: argparse.Namespace) -> int:
    counter = UsageCounter(args.by, lambda first, last: selection.has_time(first, last))
    reading = Reading(args.capture, args.keys, [counter])
    selection = options.Selection(args, reading.capture, reading.pool.directory)
    for _ in follow(reading):
        pass
    rows = counter.rows(selection.has_party)
    if not rows:
        _explain_nothing(args, reading)
    elif args.json:
        for row in rows:
            print(json_line(usage_json(row)))
    else:
        print("\n".join(usage_lines(rows, args.by, args.zone, reading.capture.last)))
    return status_of_listing(reading, selection)


def _explain_nothing(args: argparse.Namespace, reading: Reading) -> None:
    is_narrowed = bool(args.host or args.since or args.until)
    if args.by == "token" and not is_narrowed and reading.pool.traffic.conversations():
        complain("no tokens to list: an IDTOKEN shows only as a session begins, and a SciToken is hidden in TLS")
    else:
        things = {"constraint": "queries", "token": "tokens"}.get(args.by, "requests")
        explain_nothing(things, reading, "the central manager or the access point", is_narrowed)
