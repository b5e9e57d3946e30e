"""Wireshark's capture interface: a folder, this host or one reached by ssh, decrypted and with secrets masked.
Wireshark runs this command itself, once `cedarscope lua --install` has set it up."""

import argparse
import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from cedarscope import __version__
from cedarscope.capture.packet import ETHERNET
from cedarscope.capture.source import STDIN
from cedarscope.cli import UNUSABLE, complain
from cedarscope.errors import CedarscopeError

INTERFACE = "cedarscope"
OWN_COMMAND = (sys.executable, "-P", "-m", "cedarscope")  # -P: never import from the folder that it is started in
_HOST = re.compile(r"[\w\[][\w@.:%\[\]-]*", re.ASCII)  # so that ssh cannot take it for an option
# Nobody is there to answer a prompt, and a dead link must end the capture.
_SSH = ("ssh", "-T", "-o", "BatchMode=yes", "-o", "LogLevel=ERROR", "-o", "ServerAliveInterval=15", "--")
_OURS = "cedarscope: "  # starts our own errors
_PIPE_CLOSED = 141  # our exit status when the reader has gone


class _Option(NamedTuple):
    """One of ours, as the command line and Wireshark's dialog have it."""

    name: str
    display: str
    tooltip: str
    kind: str = "string"


_OPTIONS = (
    _Option("folder", "Capture folder or file", "read this, and do not watch an interface"),
    _Option("keys", "Key log", "more keys; a folder from `cedarscope capture` has its own"),
    _Option("ssh", "Remote host", "[USER@]HOST to run on; the paths are then that host's"),
    _Option("program", "Remote cedarscope", "its path, if it is not on the remote PATH"),
    _Option("interface", "Interface", "the one to watch (default: any)"),
    _Option("pid", "Daemon's process id", "read keys only from the HTCondor installation that it runs from"),
    _Option("keyless", "Read no keys", "watch without probing the daemons", "boolflag"),
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "For example: tshark -i cedarscope -o extcap.cedarscope.ssh:cm.example.org"
    for option in _OPTIONS:
        if option.kind == "boolflag":
            parser.add_argument(f"--{option.name}", action="store_true", help=option.tooltip)
        else:
            parser.add_argument(f"--{option.name}", default="", help=option.tooltip)
    add = parser.add_argument_group("what Wireshark passes; see extcap(4)").add_argument
    add("--extcap-interfaces", action="store_true", help="list the interface")
    add("--extcap-dlts", action="store_true", help="list its link type")
    add("--extcap-config", action="store_true", help="list its options")
    add("--extcap-interface", choices=[INTERFACE])
    add("--extcap-version", nargs="?", metavar="VERSION")
    add("--extcap-capture-filter", default="", metavar="EXPR", help="the kernel's filter, in place of the default")
    add("--capture", action="store_true", help="write the packets")
    add("--fifo", metavar="PATH", help="where to write them (default: standard output)")


def run(args: argparse.Namespace) -> int:
    if args.capture:
        # Wireshark shows an error only if the pipe has been opened, and stops this process once it is closed.
        with _open(args.fifo) if args.fifo else nullcontext(_standard_output()) as output:
            try:
                return _capture(args, output)
            except CedarscopeError as error:
                complain(str(error))
                return UNUSABLE
    if args.extcap_interfaces:
        print(f"extcap {{version={__version__}}}")
        print(f"interface {{value={INTERFACE}}}{{display=HTCondor, decrypted and masked}}")
    elif args.extcap_dlts:
        print(f"dlt {{number={ETHERNET}}}{{name=EN10MB}}{{display=Ethernet}}")
    elif args.extcap_config:
        for number, (name, display, tooltip, kind) in enumerate(_OPTIONS):
            print(f"arg {{number={number}}}{{call=--{name}}}{{display={display}}}{{tooltip={tooltip}}}{{type={kind}}}")
    elif not args.extcap_interface:  # with one, Wireshark is asking about a filter, and silence accepts it
        raise CedarscopeError("Wireshark runs this command; set that up with `cedarscope lua --install`")
    return 0


def _open(fifo: str) -> BinaryIO:
    if Path(fifo).is_file() and Path(fifo).stat().st_size:
        raise CedarscopeError(f"{fifo} is a file and not a pipe, so it will not be replaced")
    return open(fifo, "wb", opener=lambda path, flags: os.open(path, flags, 0o600))


def _standard_output() -> BinaryIO:
    if sys.stdout.isatty():
        raise CedarscopeError("the packets are binary; give --fifo, or use a pipe")
    return sys.stdout.buffer


def _capture(args: argparse.Namespace, output: BinaryIO) -> int:
    if args.folder and args.extcap_capture_filter:
        raise CedarscopeError("a capture filter is for an interface; with a folder, use a display filter")
    if STDIN in (args.folder, args.interface):
        raise CedarscopeError("Wireshark gives this command no input; name a folder or an interface")
    if args.pid and not args.pid.isdecimal():
        raise CedarscopeError(f"{args.pid!r} is not a process id")
    if args.ssh:
        hint = f"check that `ssh {args.ssh} {args.program or 'cedarscope'} --version` works with no prompt"
        return _delegate(_ssh_command(args), output, hint, f"on {args.ssh}: ")
    # The sources are imported late, since Wireshark lists the interface at each start and waits for it.
    if args.folder:
        from cedarscope.cli.extcap_folder import stream_folder

        return stream_folder(args, output)
    if sys.platform != "linux":
        raise CedarscopeError("watching this host needs Linux; name a remote host or a folder")
    if os.geteuid() != 0:
        command = [*OWN_COMMAND, *_forwarded(args)]
        return _delegate(["sudo", "-n", "--", *command], output, f"it needs sudo for: {shlex.join(command)}")
    from cedarscope.cli.extcap_interface import stream_interface

    return stream_interface(args, output)


def _forwarded(args: argparse.Namespace) -> list[str]:
    """The words that make another cedarscope write the same to its standard output."""
    values = {name: getattr(args, name) for name in ("folder", "keys", "interface", "pid")}
    values["extcap-capture-filter"] = args.extcap_capture_filter
    words = [f"--{name}={value}" for name, value in values.items() if value]
    return ["extcap", "--capture", *words, *["--keyless"] * args.keyless]


def _ssh_command(args: argparse.Namespace) -> list[str]:
    """The remote host decrypts and masks, so neither its keys nor its secrets cross the link."""
    if not _HOST.fullmatch(args.ssh):
        raise CedarscopeError(f"{args.ssh!r} is not a host; write [USER@]HOST, and put other settings in ~/.ssh/config")
    words = [args.program or "cedarscope", *_forwarded(args)]
    # ssh hands one string to the remote user's shell. Not every shell keeps these characters within quotes.
    if bad := [word for word in words if not word.isprintable() or "\\" in word]:
        raise CedarscopeError(f"{bad[0]!r} has a backslash or a control character, so it cannot go through ssh")
    return [*_SSH, args.ssh, shlex.join(words)]


def _delegate(command: list[str], output: BinaryIO, hint: str, place: str = "") -> int:
    """Wireshark stops a capture with SIGTERM and by closing the pipe. The other end sees the closed pipe and ends."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.PIPE)
    except OSError as error:
        raise CedarscopeError(f"cannot run {command[0]}: {error.strerror}") from None
    try:
        complaint = child.communicate()[1].decode(errors="replace").strip()
    except KeyboardInterrupt:
        with suppress(PermissionError):  # sudo is root's
            child.terminate()
        return 0
    if child.returncode in (0, _PIPE_CLOSED):
        return 0
    last = complaint.rpartition("\n")[2]
    if last.startswith(_OURS):
        raise CedarscopeError(place + last.removeprefix(_OURS))
    raise CedarscopeError(f"{command[0]} failed: {last or f'status {child.returncode}'}; {hint}")
