"""List every decoded message, one line each. #N is Wireshark's tcp.stream."""

import argparse
import math
import sys
from collections import deque

from cedarscope.cli import options
from cedarscope.cli.progress import explain_nothing, follow, status_of_listing
from cedarscope.errors import CedarscopeError
from cedarscope.pipeline.reading import Reading
from cedarscope.pool.pool import Pool, PoolObserver
from cedarscope.protocol.commands import COMMANDS, INVALIDATE, UPDATE, command_name
from cedarscope.protocol.layout import LAYOUTS
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import CaptureEnd, ConnectionClosed, Second
from cedarscope.records.message import MessageRecord
from cedarscope.reports.messages import MessageText

_DELAY = 1.0  # seconds of capture time
_MAX_WAITING = 5000


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    options.add_listing(parser)
    parser.add_argument("-v", "--verbose", action="store_true", help="also print each message's fields and ads")
    parser.add_argument(
        "--command", action="append", default=[], metavar="NAME", help="only this command (name or number) or type"
    )
    parser.add_argument("--connection", action="append", default=[], type=int, metavar="N", help="only connection #N")
    options.add_show_secrets(parser)


class _Listing(PoolObserver):
    """Prints each message a little late, when the rest of its handshake has told its command and its hosts' names."""

    def __init__(self, args: argparse.Namespace) -> None:
        text = MessageText(args.zone, args.show_secrets)
        self._render = text.json if args.json else text.verbose if args.verbose else text.line
        self._connections = args.connection
        self._takes_all = not (args.command or args.connection or args.host or args.since or args.until)
        self._names = {_known_name(name) for name in args.command}
        self._waiting: deque[MessageRecord] = deque()
        self._latest: dict[int, ConnectionRecord] = {}  # of the connections whose messages are waiting
        self.reading = Reading(args.capture, args.keys, [self])
        self.selection = options.Selection(args, self.reading.capture, self.reading.pool.directory)
        self.seen = self.listed = False

    def attach(self, pool: Pool) -> None:
        pool.ask_for(messages=True)
        pool.bus.subscribe(MessageRecord, self._message)
        pool.bus.subscribe(ConnectionClosed, self._closed)
        pool.bus.subscribe(Second, lambda second: self._print_until(second.time - _DELAY))
        pool.bus.subscribe(CaptureEnd, lambda _: self._print_until(math.inf))

    def _message(self, message: MessageRecord) -> None:
        self.seen = True
        self._waiting.append(message)
        self._latest[message.connection.id] = message.connection
        if len(self._waiting) > _MAX_WAITING:
            self._print(self._waiting.popleft())

    def _closed(self, event: ConnectionClosed) -> None:
        if event.connection.id in self._latest:
            self._latest[event.connection.id] = event.connection

    def _print_until(self, time: float) -> None:
        while self._waiting and self._waiting[0].time < time:
            self._print(self._waiting.popleft())
        self._latest = {each.connection.id: self._latest[each.connection.id] for each in self._waiting}

    def _print(self, message: MessageRecord) -> None:
        if (latest := self._latest[message.connection.id]) is not message.connection:
            message = message.on(latest)
        if self._takes_all or self._takes(message):
            self.listed = True
            sys.stdout.write(self._render(message) + "\n")

    def _takes(self, message: MessageRecord) -> bool:
        names, connections = self._names, self._connections
        return (
            (not names or message.type in names or _command_of(message) in names)
            and (not connections or message.connection.number() in connections)
            and self.selection.has_connection(message.connection)
            and self.selection.has_time(message.time, message.time)
        )


def run(args: argparse.Namespace) -> int:
    listing = _Listing(args)
    for _ in follow(listing.reading, bar=not sys.stdout.isatty()):
        pass
    if not listing.listed:
        explain_nothing("messages", listing.reading, "the central manager or the access point", listing.seen)
    return status_of_listing(listing.reading, listing.selection)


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
