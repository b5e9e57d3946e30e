"""The options that several commands share."""

import argparse
import re
from datetime import UTC, datetime, time, timedelta
from ipaddress import ip_address
from pathlib import Path

from cedarscope.capture.facts import CaptureFacts
from cedarscope.capture.source import STDIN
from cedarscope.pool.directory import Directory
from cedarscope.pool.party import Party
from cedarscope.records.connection import ConnectionRecord

_TIME_HELP = "2027-01-02T07:47:16, 07:47:16 (UTC unless it has an offset), or +30 for seconds into the capture"


def add_input(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "capture", nargs="+", metavar="CAPTURE", help="pcap or pcapng files (plain, gz, xz, zst), a folder, or -"
    )
    add_keys(parser)


def input_paths(args: argparse.Namespace) -> list[Path]:
    """What a command that judges a capture reads, and so must never write over."""
    names = [*args.capture, *args.keys, *([args.config] if args.config else [])]
    return [Path("/dev/stdin" if name == STDIN else name) for name in names]


def is_among(output: Path, paths: list[Path]) -> bool:
    """Under whatever name."""
    return output.exists() and any(path.exists() and path.samefile(output) for path in paths)


def add_keys(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--keys",
        action="append",
        default=[],
        metavar="FILE",
        help="a key log, a list of claim ids, or a daemon log with KEYPRINTF lines (repeatable)",
    )


def add_listing(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_selection(parser)


def add_selection(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", action="append", default=[], help="only what involves this address or name")
    parser.add_argument("--since", type=Moment, metavar="TIME", help=f"only from this time: {_TIME_HELP}")
    parser.add_argument("--until", type=Moment, metavar="TIME", help="only up to this time")


def add_show_secrets(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--show-secrets", action="store_true", help="do not mask claim ids, keys and job environments")


class Moment:
    """A time as the user gave it, which may depend on when the capture starts."""

    def __init__(self, text: str) -> None:
        self._value: float | datetime | time
        try:
            if re.fullmatch(r"\+\d+(\.\d+)?", text):
                self._value = float(text)
            elif re.fullmatch(r"\d{9,10}(\.\d+)?", text):
                self._value = datetime.fromtimestamp(float(text), UTC)
            elif re.match(r"\d\d?:", text):
                self._value = time.fromisoformat(text if text[2] == ":" else f"0{text}")
            else:
                self._value = datetime.fromisoformat(text)
        except (ValueError, IndexError):
            raise argparse.ArgumentTypeError(f"{text!r} is not a time; write {_TIME_HELP}") from None
        self._resolved: tuple[float, float] = (-1, 0)

    def at(self, start: float) -> float:
        if self._resolved[0] != start:
            self._resolved = (start, self._resolve(start))
        return self._resolved[1]

    def _resolve(self, start: float) -> float:
        value = self._value
        if isinstance(value, float):
            return start + value
        value = value.replace(tzinfo=value.tzinfo or UTC)
        if isinstance(value, datetime):
            return value.timestamp()
        # A time of day is its first occurrence from six hours before the capture starts.
        earliest = datetime.fromtimestamp(max(0, start - 6 * 3600), value.tzinfo)
        moment = datetime.combine(earliest.date(), value)
        return (moment if moment >= earliest else moment + timedelta(days=1)).timestamp()


class Selection:
    """What `--host`, `--since` and `--until` let through."""

    def __init__(self, args: argparse.Namespace, capture: CaptureFacts, directory: Directory) -> None:
        self._hosts = {_canonical(host) for host in args.host}
        self._since: Moment | None = args.since
        self._until: Moment | None = args.until
        self._capture = capture
        self._directory = directory

    def has_host(self, *addresses: str) -> bool:
        return self.has_party(*map(self._directory.at, addresses))

    def has_connection(self, connection: ConnectionRecord) -> bool:
        return not self._hosts or self.has_party(*(self._directory.party(connection, side) for side in (0, 1)))

    def has_party(self, *parties: Party) -> bool:
        return not self._hosts or any(not self._hosts.isdisjoint(self._names_of(party)) for party in parties)

    def never_seen(self) -> list[str]:
        """A line on each host asked for that the capture does not show. Call it once the capture has been read."""
        if not self._hosts:
            return []
        directory = self._directory
        known = [Party(machine, address) for machine, address in directory.machines.items.items()]
        known += map(directory.at, directory.addresses.items)
        names = {name for party in known for name in self._names_of(party)}
        return [_never_seen(host, names) for host in sorted(self._hosts - names)]

    def _names_of(self, party: Party) -> tuple[str, ...]:
        name = (party.machine or self._directory.machine_at(party.address)).lower()
        return (party.address, name, name.partition(".")[0]) if name else (party.address,)

    def has_time(self, first: float, last: float) -> bool:
        """Whether any of the span is within the window."""
        start = self._capture.first
        if self._since is not None and last < self._since.at(start):
            return False
        return self._until is None or first <= self._until.at(start)


def _never_seen(host: str, names: set[str]) -> str:
    from difflib import get_close_matches

    near = get_close_matches(host, sorted(names), 3, 0.5)
    hint = f"; did you mean {' or '.join(near)}?" if near else "; behind a NAT or with no keys, try its address"
    return f"{host} was never seen in this capture{hint}"


def _canonical(host: str) -> str:
    try:
        return str(ip_address(host.strip("[]")))
    except ValueError:
        return host.lower()
