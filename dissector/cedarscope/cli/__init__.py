"""The `cedarscope` command. Each subcommand is a module with `configure` and `run`, imported only when it is used."""

import argparse
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from cedarscope.cli.version import version_line
from cedarscope.errors import CedarscopeError
from cedarscope.reports.text import safe

COMMANDS = {
    "capture": "record this host's HTCondor traffic and keys in a folder",
    "analyze": "say what is wrong, worst first",
    "why": "say why a job is idle, held or slow, or a machine is missing",
    "who": "say who talks to the daemons, and what it costs",
    "messages": "list every decoded message",
    "ads": "replay condor_status from the wire",
    "transfers": "list or extract the sandbox transfers",
    "jobs": "follow each job from match to exit",
    "live": "watch an interface and report findings as they happen",
    "keylog": "record the session keys of this host's daemons",
    "export": "write decrypted messages for Wireshark, or for sharing",
    "lua": "print or install the Wireshark dissector",
    "extcap": "what Wireshark runs to watch a pool, decrypted",
}
UNUSABLE = 2  # the exit status for bad usage or unreadable input


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="cedarscope",
        description="Reads HTCondor's network traffic and says what went wrong.",
        epilog="Start with: sudo cedarscope capture -o incident, and then: cedarscope analyze incident",
    )
    parser.add_argument("--version", action="version", version=version_line())
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    if words and words[0] in COMMANDS:
        module = import_module(f"cedarscope.cli.{words[0]}")
        subparser = subparsers.add_parser(words[0], description=module.__doc__)
        subparser.set_defaults(run=module.run)
        module.configure(subparser)
    else:
        for name, summary in COMMANDS.items():
            subparsers.add_parser(name, help=summary)
    args = parser.parse_args(words or ["--help"])
    if argv is not None:  # the process is not ours to tune
        return _run(args)
    gc.freeze()  # the modules are never garbage
    status = _run(args)
    gc.freeze()  # or else the interpreter would take a large pool's state apart, object by object, before it exits
    return status


def _run(args: argparse.Namespace) -> int:
    if sys.stdout is None:
        complain("standard output is closed; to discard it, send it to /dev/null")
        return UNUSABLE
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status: int = args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        _discard_output()
        return 128 + 13
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except CedarscopeError as error:
        complain(str(error))
        return UNUSABLE
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error))
        try:
            sys.stdout.flush()
        except OSError:
            _discard_output()
        return UNUSABLE
    return status


def _discard_output() -> None:
    """Python flushes once more on the way out, and would complain and change the exit status."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def complain(text: str) -> None:
    print(f"cedarscope: {safe(text)}", file=sys.stderr)
