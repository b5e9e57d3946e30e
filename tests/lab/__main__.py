"""python -m tests.lab: build a root, list the scenarios, record them."""

import argparse
import os
import signal
import subprocess
import sys
from pathlib import Path

from .index import write_index
from .recorder import parse_name, record
from .roots import SUITES, make_root
from .scenarios import SCENARIOS
from .security import SECURITY
from .shell import LabError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m tests.lab", description="Real HTCondor pools: see docs/lab.md.")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("list", help="list the scenarios and security modes")
    commands.add_parser("index", help="rewrite the table in pcaps/README.md")
    root = commands.add_parser("make-root", help="build a Debian tree with HTCondor in it")
    root.add_argument("suite", choices=SUITES, help="; ".join(f"{name}: {holds}" for name, holds in SUITES.items()))
    root.add_argument("root", type=Path)
    recording = commands.add_parser("record", help="record scenarios, each into OUT/NAME")
    recording.add_argument("root", type=Path, metavar="ROOT", help="a tree built by make-root")
    recording.add_argument("out", type=Path, metavar="OUT")
    recording.add_argument("names", nargs="+", metavar="NAME", help="SCENARIO.SECURITY, such as healthy.stock")
    recording.add_argument("--seed", type=int, default=0, help="varies the names and sizes of files")
    return parser


def _run(args: argparse.Namespace) -> None:
    if args.command == "list":
        for title, scenario in SCENARIOS.items():
            print(f"{title:28}{scenario.story}")
        print("\nSecurity modes:", *SECURITY)
    elif args.command == "index":
        write_index()
    elif os.geteuid():
        raise LabError(f"{args.command} needs root")
    elif args.command == "make-root":
        make_root(args.suite, args.root)
    else:
        for name in args.names:  # refuse a slip now, not after minutes of recording
            parse_name(name)
        for name in args.names:
            print(f"recording {name}", file=sys.stderr)
            record(args.root, args.out / name, args.seed)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # take the pool down, as Ctrl-C does
    try:
        _run(_parser().parse_args())
    except (LabError, OSError, subprocess.TimeoutExpired) as error:
        sys.exit(f"lab: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
