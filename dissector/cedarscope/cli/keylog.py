"""Record the session keys of this host's HTCondor daemons, as root and with no restart."""

import argparse
import sys
from pathlib import Path
from typing import BinaryIO

from cedarscope.cli.tapping import catch_stop_signals
from cedarscope.errors import CedarscopeError
from cedarscope.keylog.feed import CATCH_UP_SECONDS, KeyFeed, print_note
from cedarscope.keylog.logfile import copy_keys, open_key_log


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Runs until Ctrl-C. Whoever holds the key log can read the recorded traffic, and can act as these daemons"
        " and their peers while the sessions last: guard it like the pool's signing key."
    )
    parser.add_argument(
        "-o", "--output", required=True, metavar="FILE", help="append keys to FILE, with mode 0600; - for a pipe"
    )
    parser.add_argument(
        "--pid",
        type=int,
        action="append",
        default=[],
        help="probe only this process's HTCondor: its library and its shadow, in all who share them (repeatable)",
    )
    parser.add_argument(
        "--catch-up",
        type=_seconds,
        default=CATCH_UP_SECONDS,
        metavar="SECONDS",
        help="how long to look for sessions that are already open, at a cost per packet (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> int:
    with KeyFeed.start(pids=args.pid, catch_up=args.catch_up) as feed:
        catch_stop_signals(feed.stop)  # after a second signal too, the prober removes the probes
        try:
            with _open_output(args.output) as log:
                count = copy_keys(feed, log)
        except BrokenPipeError:
            return 0
        except OSError as error:
            raise CedarscopeError(f"cannot write keys to {args.output}: {error.strerror}") from error
    print_note(f"key lines written: {count:,}; probes removed")
    return 0


def _seconds(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number of seconds, not {text!r}")
    return int(text)


def _open_output(name: str) -> BinaryIO:
    return open(sys.stdout.fileno(), "wb", closefd=False) if name == "-" else open_key_log(Path(name))
