"""Record this host's HTCondor traffic and session keys in one private folder, as root and with no restart."""

import argparse
import os
import shlex
import sys
import time
from contextlib import ExitStack, closing, suppress

from cedarscope.api import analyze
from cedarscope.capture.source import STDIN
from cedarscope.cli import complain
from cedarscope.cli.options import add_zone
from cedarscope.cli.progress import status_of
from cedarscope.cli.tapping import add_buffer, catch_stop_signals, drop_privileges, mebibytes, release_stop_signals
from cedarscope.errors import CedarscopeError
from cedarscope.keylog.feed import KeyFeed
from cedarscope.live.capture_folder import CaptureFolder
from cedarscope.live.capturing import Capturing
from cedarscope.live.host import describe_host
from cedarscope.live.interface import Interface
from cedarscope.live.private_folder import private_folder
from cedarscope.live.traffic.filter import TrafficFilter
from cedarscope.live.traffic.sockets import find_sockets
from cedarscope.reports.summary import summary_lines
from cedarscope.reports.text import safe

_EVERY_PACKET = ""
_NO_TRAFFIC = """No HTCondor traffic was seen, on any port.
Idle daemons can be silent for five minutes. Record for longer, or repeat what goes wrong while it records."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Runs until Ctrl-C or SIGTERM, and ends with the verdict. For example: sudo cedarscope capture -o incident."
        " Whoever holds the folder's keys can read its traffic, and can act as these daemons while the sessions last."
    )
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="DIR", help="a new or empty folder; only you will be able to read it")
    add("--seconds", type=_seconds, default=float("inf"), metavar="N", help="stop after this long")
    add("-i", "--interface", default="any", metavar="IFACE", help="the interface to record (default: %(default)s)")
    add(
        "--limit",
        type=mebibytes,
        default=1024,
        metavar="MIB",
        help="delete the oldest packets to stay under this (default: %(default)s MiB)",
    )
    add_buffer(parser)
    add_zone(parser)
    keys = parser.add_mutually_exclusive_group()
    keys.add_argument(
        "--pid",
        type=int,
        action="append",
        default=[],
        help="read keys only from the HTCondor installation that this process runs from (repeatable)",
    )
    keys.add_argument("--no-keys", action="store_true", help="record packets only, and set no probes")


def run(args: argparse.Namespace) -> int:
    _check(args)
    with ExitStack() as until_exit:
        with ExitStack() as until_stopped:
            feed = _start_keys(args, until_stopped)  # before the capture, so that no packet is older than the probes
            tap = until_stopped.enter_context(closing(Interface(args.interface, _EVERY_PACKET, args.buffer << 20)))
            # After the capture has begun, so that a connection is either among these or shows its start.
            traffic = TrafficFilter(tap.link, find_sockets(args.pid, _note))
            manifest = describe_host(args.interface)
            descriptor, account = until_exit.enter_context(private_folder(args.output))
            stopped = catch_stop_signals()
            drop_privileges(account)
            os.fchdir(descriptor)  # the account may have no way to the folder by its path
            folder = CaptureFolder(descriptor, manifest, tap.read_file_header(), args.limit << 20)
            failure = _record(args, tap, Capturing(tap, traffic, feed, folder, _note), folder, stopped)
        release_stop_signals()
        status = _print_verdict(args)
    if failure:
        raise CedarscopeError(failure)
    return status


def _check(args: argparse.Namespace) -> None:
    if not args.output:
        raise CedarscopeError("-o is empty; name a new folder")
    if args.interface == STDIN:
        raise CedarscopeError("capture records an interface; to read a pipe, use `live -i -` or `analyze -`")
    if sys.platform != "linux":
        raise CedarscopeError("capture needs Linux; elsewhere, record with tcpdump")
    if os.geteuid() != 0:
        raise CedarscopeError("capture needs root; run this with sudo")


def _start_keys(args: argparse.Namespace, stack: ExitStack) -> KeyFeed | None:
    if args.no_keys:
        return None
    try:
        return stack.enter_context(KeyFeed.start(pids=args.pid, on_note=_note))
    except CedarscopeError as error:
        raise CedarscopeError(f"{error} (--no-keys records packets only)") from None


def _record(
    args: argparse.Namespace, tap: Interface, capturing: Capturing, folder: CaptureFolder, stopped: list[int]
) -> str:
    """Returns why the recording ended early, if it did."""
    deadline = time.monotonic() + args.seconds
    until = "until Ctrl-C" if args.seconds == float("inf") else f"for {args.seconds:g} s"
    _note(f"recording {tap.name} in {args.output} {until}")
    try:
        with closing(folder):
            while not stopped and not tap.ended and time.monotonic() < deadline:
                capturing.step()
            capturing.finish()
    except OSError as error:
        return f"the recording ended early: cannot write in {args.output}: {error.strerror}"
    return tap.failure


def _print_verdict(args: argparse.Namespace) -> int:
    path = os.path.join(".", args.output) if args.output.startswith("-") else args.output
    _note(f"saved {args.output}; now analyzing it, which Ctrl-C skips")
    try:
        analysis = analyze(".")
        print("\n".join(summary_lines(analysis, args.zone)) if analysis.capture.packets else _NO_TRAFFIC)
    finally:
        print(f"\nNext: cedarscope analyze {safe(shlex.quote(path))}", flush=True)
    return status_of(analysis.capture)


def _note(text: str) -> None:
    with suppress(OSError):  # the terminal has gone, and the recording matters more
        complain(text)


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if float(text) > 0:
            return float(text)
    raise argparse.ArgumentTypeError(f"expected a number of seconds above 0, not {text!r}")
