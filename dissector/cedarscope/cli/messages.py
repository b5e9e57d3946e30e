"""List every decoded message, one line each. Times are UTC, and #N is Wireshark's tcp.stream."""

import argparse
import sys

from cedarscope.cli import options
from cedarscope.cli.progress import explain_nothing, follow, status_of_listing
from cedarscope.errors import CedarscopeError
from cedarscope.pool.state import Pool, PoolObserver
from cedarscope.protocol.commands import COMMANDS, INVALIDATE, UPDATE, command_name
from cedarscope.protocol.events import Message
from cedarscope.protocol.layout import LAYOUTS
from cedarscope.reading import Reading
from cedarscope.reports.messages import field_lines, message_json, message_line
from cedarscope.reports.text import json_line


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    options.add_listing(parser)
    parser.add_argument("-v", "--verbose", action="store_true", help="also print each message's fields and ads")
    parser.add_argument(
        "--command", action="append", default=[], metavar="NAME", help="only this command (name or number) or type"
    )
    parser.add_argument("--connection", action="append", default=[], type=int, metavar="N", help="only connection #N")
    options.add_show_secrets(parser)


class _Queue(PoolObserver):
    def __init__(self) -> None:
        self.messages: list[Message] = []

    def message(self, message: Message) -> None:
        self.messages.append(message)


def run(args: argparse.Namespace) -> int:
    names = {_known_name(name) for name in args.command}
    queue = _Queue()
    pool = Pool([queue])
    reading = Reading(args.capture, args.keys, pool)
    selection = options.Selection(args, reading.capture, pool.directory)
    seen = listed = False
    for _ in follow(reading, bar=not sys.stdout.isatty()):
        for message in queue.messages:
            if (
                (not names or message.type in names or _command_of(message) in names)
                and (not args.connection or message.connection.number() in args.connection)
                and selection.has_host(message.src, message.dst)
                and selection.has_time(message.time, message.time)
            ):
                listed = True
                sys.stdout.write(_render(message, args) + "\n")
        seen = seen or bool(queue.messages)
        queue.messages.clear()
    if not listed:
        explain_nothing("messages", reading, "the central manager or the access point", seen)
    return status_of_listing(reading, pool)


def _render(message: Message, args: argparse.Namespace) -> str:
    if args.json:
        return json_line(message_json(message, args.show_secrets))
    return "\n".join([message_line(message), *(field_lines(message, args.show_secrets) if args.verbose else ())])


def _command_of(message: Message) -> str:
    # A socket kept open to the collector carries other commands than the one that opened it.
    return message.type if message.layout.topic in (UPDATE, INVALIDATE) else message.connection.command_name()


def _known_name(text: str) -> str:
    if text.isdecimal():
        return command_name(int(text))
    names = {name.upper(): name for name in (*LAYOUTS, *(command.name for command in COMMANDS.values()))}
    if text.upper() not in names:
        raise CedarscopeError(f"no command or message type is named {text}; try one such as UPDATE_STARTD_AD")
    return names[text.upper()]
