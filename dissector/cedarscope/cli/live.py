"""Watch an interface, or a capture piped in, and report findings as they happen."""

import argparse
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing, redirect_stdout
from ipaddress import ip_address
from typing import Protocol

from cedarscope.capture.source import STDIN
from cedarscope.cli import complain
from cedarscope.cli.options import add_keys, add_zone
from cedarscope.cli.progress import status_of
from cedarscope.cli.settings import add_settings, settings_of
from cedarscope.cli.tapping import add_buffer, catch_stop_signals, drop_privileges, mebibytes
from cedarscope.errors import CedarscopeError
from cedarscope.keylog.feed import KeyFeed
from cedarscope.live import privileges
from cedarscope.live.clip_folder import ClipFolder
from cedarscope.live.interface import DEFAULT_FILTER, Interface
from cedarscope.live.keys import LiveKeys
from cedarscope.live.pipe import Pipe
from cedarscope.live.printing import Output, closing_lines
from cedarscope.live.status import Status, StatusReader
from cedarscope.live.tap import Tap
from cedarscope.live.watch import Watch
from cedarscope.pipeline.keyfiles import load_keys
from cedarscope.wire.keyring import KeyRing

_REFRESH_SECONDS = 1.0
_REFRESH_SHARE = 0.05  # of the time, at most; a very large pool is shown less often


class Display(Protocol):
    def show(self, status: Status) -> None: ...

    def close(self) -> None: ...


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Runs until Ctrl-C or SIGTERM, and ends with the summary. For example: sudo cedarscope live -i any --keylog,"
        " or: ssh HOST sudo tcpdump -U -i any -w - port 9618 or port 53 or icmp or icmp6 | cedarscope live -i -"
    )
    add = parser.add_argument
    add("-i", "--interface", required=True, metavar="IFACE", help="an interface, any, or - for a capture piped in")
    add("-f", "--filter", metavar="EXPR", help=f"the kernel's filter, as for tcpdump (default: {DEFAULT_FILTER})")
    add_buffer(parser)
    add("--user", help="the account that decodes (default: the one that ran sudo, or nobody)")
    add("--keylog", action="store_true", help="read the session keys of this host's daemons, in memory only")
    add(
        "--pid",
        type=int,
        action="append",
        default=[],
        help="with --keylog, probe only the HTCondor library that this process has loaded (repeatable)",
    )
    add_keys(parser)
    add_zone(parser)
    add("--json", action="store_true", help="print one JSON object for each finding; the summary goes to stderr")
    add("--metrics", type=_endpoint, metavar="[ADDR:]PORT", help="serve Prometheus metrics, by default on 127.0.0.1")
    add("--record", metavar="DIR", help="save the packets around each finding in this folder")
    add(
        "--record-limit",
        type=mebibytes,
        default=1024,
        metavar="MIB",
        help="delete the oldest saved packets to stay under this (default: %(default)s MiB)",
    )
    add_settings(parser)


def run(args: argparse.Namespace) -> int:
    _check(args)
    output = Output(args.json, args.zone, complain)
    with ExitStack() as stack:
        watch, displays = _open(args, output, stack)
        stopped = catch_stop_signals()
        output.begin()
        reader, next_refresh = StatusReader(watch), 0.0
        while not stopped and not watch.over:
            if displays and time.monotonic() >= next_refresh:
                next_refresh = _refresh(reader, displays)
            output.announce(watch.step())
        output.announce(watch.finish())
    output.release()
    with redirect_stdout(sys.stderr if args.json else sys.stdout):
        print("\n" * output.has_lines + "\n".join(closing_lines(watch.analysis(), args.zone)))
    if watch.failure:
        sys.stdout.flush()
        raise CedarscopeError(watch.failure)
    return status_of(watch.capture)


def _check(args: argparse.Namespace) -> None:
    if args.pid and not args.keylog:
        raise CedarscopeError("--pid chooses what --keylog probes; add --keylog")
    if args.interface == STDIN and args.filter is not None:
        raise CedarscopeError("-f filters an interface; give the filter to the program that writes the pipe")
    if args.interface == STDIN and (sys.stdin is None or sys.stdin.isatty()):
        raise CedarscopeError(
            "-i - reads a capture from a pipe, as in:"
            " tcpdump -U -w - port 9618 or port 53 or icmp or icmp6 | cedarscope live -i -"
        )


def _open(args: argparse.Namespace, output: Output, stack: ExitStack) -> tuple[Watch, list[Display]]:
    """Does all that takes privilege, and then gives it up."""
    settings, account, ring = settings_of(args), privileges.choose_account(args.user, bool(args.record)), KeyRing()
    for note in load_keys(ring, args.keys):
        output.note(note)
    keys = None
    if args.keylog:  # before the capture, so that no packet is older than the probes
        keys = LiveKeys(stack.enter_context(KeyFeed.start(pids=args.pid, on_note=output.note)), ring)
    displays = _open_displays(args, output, stack)
    tap = _open_tap(args, output, stack)
    folder = (
        stack.enter_context(closing(ClipFolder(args.record, account, args.record_limit << 20))) if args.record else None
    )
    drop_privileges(account)
    if folder is not None:
        folder.load()
    if args.interface != STDIN:
        output.note(f"watching {tap.name}" + (f" as {account.name}" if account else ""))
    return Watch(tap, ring, settings, output.note, keys, folder), displays


def _open_tap(args: argparse.Namespace, output: Output, stack: ExitStack) -> Tap:
    if args.interface == STDIN:
        return Pipe(output.note)
    expression = DEFAULT_FILTER if args.filter is None else args.filter
    return stack.enter_context(closing(Interface(args.interface, expression, args.buffer << 20)))


def _open_displays(args: argparse.Namespace, output: Output, stack: ExitStack) -> list[Display]:
    displays: list[Display] = []
    if args.metrics:
        from cedarscope.live.metrics import Metrics

        displays.append(metrics := stack.enter_context(closing(Metrics(*args.metrics))))
        output.note(f"serving {metrics.url}")
    if output.on_screen:
        from cedarscope.live.dashboard import Dashboard

        displays.append(stack.enter_context(closing(Dashboard(output.notes, args.zone))))
    return displays


def _refresh(reader: StatusReader, displays: Sequence[Display]) -> float:
    """Returns when to do so again."""
    began = time.monotonic()
    status = reader.read()
    for display in displays:
        display.show(status)
    return began + max(_REFRESH_SECONDS, (time.monotonic() - began) / _REFRESH_SHARE)


def _endpoint(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    try:
        address = ip_address("127.0.0.1" if host in ("", "localhost") else host.strip("[]"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{host!r} is not an IP address, such as 0.0.0.0 or [::1]") from None
    if not port.isdecimal() or int(port) > 0xFFFF:
        raise argparse.ArgumentTypeError(f"{port!r} is not a port; write 9718 or 0.0.0.0:9718")
    return str(address), int(port)
