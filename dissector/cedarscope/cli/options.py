"""The options that several commands share."""

import argparse
import math
from datetime import UTC
from ipaddress import ip_address

from cedarscope.capture.facts import CaptureFacts
from cedarscope.cli.moment import TIME_HELP, Moment
from cedarscope.pool.directory import Directory
from cedarscope.pool.party import Party
from cedarscope.records.connection import ConnectionRecord
from cedarscope.zone import Zone


def add_input(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "capture", nargs="+", metavar="CAPTURE", help="pcap or pcapng files (plain, gz, bz2, xz, zst), a folder, or -"
    )
    add_keys(parser)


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
    parser.add_argument("--since", type=Moment, metavar="TIME", help=f"only from this time: {TIME_HELP}")
    parser.add_argument("--until", type=Moment, metavar="TIME", help="only up to this time")
    add_zone(parser)


def add_zone(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--utc",
        dest="zone",
        action="store_const",
        const=Zone(UTC),
        default=Zone(),
        help="times are in UTC, not in your own zone (TZ)",
    )


def add_logs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--logs",
        action="append",
        default=[],
        metavar="[HOST=]DIR",
        help="quote the daemons' own lines from this host's LOG folder (repeatable)",
    )


def add_show_secrets(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--show-secrets", action="store_true", help="do not mask claim ids, keys and job environments")


class Selection:
    """What `--host`, `--since` and `--until` let through."""

    def __init__(self, args: argparse.Namespace, capture: CaptureFacts, directory: Directory) -> None:
        self._hosts = {_canonical(host) for host in args.host}
        self._since: Moment | None = args.since
        self._until: Moment | None = args.until
        self._zone: Zone = args.zone
        self._capture = capture
        self._directory = directory

    def has_host(self, *addresses: str) -> bool:
        return self.has_party(*map(self._directory.at, addresses))

    def has_connection(self, connection: ConnectionRecord) -> bool:
        return not self._hosts or self.has_party(*(self._directory.party(connection, side) for side in (0, 1)))

    def has_party(self, *parties: Party) -> bool:
        return not self._hosts or any(not self._hosts.isdisjoint(self._names_of(party)) for party in parties)

    def never_seen(self) -> list[str]:
        """A line on each host or span asked for that the capture does not show. Call it once that has been read."""
        return self.hosts_never_seen() + self._span_never_seen()

    def _span_never_seen(self) -> list[str]:
        (since, until), capture, dated = self.span(), self._capture, self._zone.dated
        if not capture.packets:
            return []
        if until < capture.first:
            return [f"{dated(until)} is before the capture, which starts at {dated(capture.first)}"]
        if since > until:
            return [f"--since, {dated(since)}, is after --until, {dated(until)}"]
        if since > capture.last:
            return [
                f"{dated(since)} is after the capture, which runs from {dated(capture.first)} to {dated(capture.last)}"
            ]
        return []

    def hosts_never_seen(self) -> list[str]:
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

    def span(self) -> tuple[float, float]:
        start = self._capture.first
        since = -math.inf if self._since is None else self._since.at(start, self._zone)
        return since, math.inf if self._until is None else self._until.end(start, self._zone)

    def has_time(self, first: float, last: float) -> bool:
        """Whether any of this time is within the span."""
        since, until = self.span()
        return since <= last and first <= until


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
