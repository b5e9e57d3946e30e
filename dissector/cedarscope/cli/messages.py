"""List every decoded message, one line each. #N is Wireshark's tcp.stream."""

import argparse
import sys

from cedarscope.cli import options
from cedarscope.cli.progress import explain_nothing, follow, status_of_listing
from cedarscope.errors import CedarscopeError
from cedarscope.pipeline.reading import Reading
from cedarscope.pool.pool import Pool, PoolObserver
from cedarscope.protocol.commands import COMMANDS, INVALIDATE, UPDATE, command_name
from cedarscope.protocol.layout import LAYOUTS
from cedarscope.records.events import CaptureEnd, ConnectionClosed, Second
from cedarscope.records.message import MessageRecord
from cedarscope.reports.listing import MessageListing
from cedarscope.reports.messages import MessageText


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    options.add_listing(parser)
    parser.add_argument("-v", "--verbose", action="store_true", help="also print each message's fields and ads")
    parser.add_argument(
        "--command", action="append", default=[], metavar="NAME", help="only this command (name or number) or type"
    )
    parser.add_argument("--connection", action="append", default=[], type=int, metavar="N", help="only connection #N")
    options.add_show_secrets(parser)


class _Lister(PoolObserver):
    def __init__(self, args: argparse.Namespace) -> None:
        text = MessageText(args.zone, args.show_secrets)
        render = text.json if args.json else text.verbose if args.verbose else text.line
        takes_all = not (args.command or args.connection or args.host or args.since or args.until)
        self._connections = args.connection
        self._names = {_known_name(name) for name in args.command}
        self.listing = MessageListing(render, sys.stdout.write, None if takes_all else self._takes)
        self.reading = Reading(args.capture, args.keys, [self])
        self.selection = options.Selection(args, self.reading.capture, self.reading.pool.directory)

    def attach(self, pool: Pool) -> None:
        pool.ask_for(messages=True)
        pool.bus.subscribe(MessageRecord, self.listing.message)
        pool.bus.subscribe(ConnectionClosed, self.listing.closed)
        pool.bus.subscribe(Second, self.listing.second)
        pool.bus.subscribe(CaptureEnd, self.listing.end)

    def _takes(self, message: MessageRecord) -> bool:
        names, connections = self._names, self._connections
        return (
            (not names or message.type in names or _command_of(message) in names)
            and (not connections or message.connection.number() in connections)
            and self.selection.has_connection(message.connection)
            and self.selection.has_time(message.time, message.time)
        )


def run(args: argparse.Namespace) -> int:
    lister = _Lister(args)
    for _ in follow(lister.reading, bar=not sys.stdout.isatty()):
        pass
    if not lister.listing.listed:
        explain_nothing("messages", lister.reading, "the central manager or the access point", lister.listing.seen)
    return status_of_listing(lister.reading, lister.selection)


def _command_of(message: MessageRecord) -> str:
    # A socket kept open to the collector carries other commands than the one that opened it.
    return message.type if message.layout.topic in (UPDATE, INVALIDATE) else message.connection.command_name()


def _known_name(text: str) -> str:
    if text.isdecimal():
        return command_name(int(text))
    names = {name.upper(): name for name in (*LAYOUTS, *(command.name for command in COMMANDS.values()))}
    if text.upper() not in names:
        raise CedarscopeError(f"no command or message type is named {text}; try one such as UPDATE_STARTD_AD")
    return names[text.upper()]
