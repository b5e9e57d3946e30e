"""What a capture shows besides its findings. The text, JSON and HTML reports all present this one model."""

import heapq
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from cedarscope.findings.occurrence import ERROR, NOTE, WARNING
from cedarscope.findings.words import CAPTURE_COMMAND, counted, duration, some
from cedarscope.pipeline.pipeline import Analysis
from cedarscope.pool.party import Party
from cedarscope.pool.traffic import CommandUse, DaemonUse, Traffic
from cedarscope.reports.overview_limits import unread, unseen
from cedarscope.zone import Zone

BUSIEST = 8
_DAEMON_ORDER = ("collector", "negotiator", "schedd", "shadow", "startd", "starter", "master")
_HOSTS_WIDTH = 34


class Omitted(NamedTuple):
    """What the user's choice of hosts and times did."""

    findings: int = 0  # how many it left out
    never_seen: Sequence[str] = ()  # a line on each host or span that the capture does not show


NOTHING_OMITTED = Omitted()


class DaemonGroup(NamedTuple):
    """The daemons of one kind that are alike in version and security."""

    daemon: str
    version: str
    authentication: list[str]
    ciphers: list[str]
    hosts: list[str]  # addresses
    machines: list[str]  # their names, or the address again where none is known


class ClientRow(NamedTuple):
    daemon: str
    host: str
    commands: int
    bytes: int
    machine: str  # its name, or nothing


class CommandRow(NamedTuple):
    """Times are in seconds, and None where no reply could be timed."""

    name: str
    uses: int
    bytes: int
    replies: int
    mean_network_seconds: float | None
    mean_daemon_seconds: float | None
    max_daemon_seconds: float | None
    unanswered: int  # requests that their clients gave up on
    max_unanswered_seconds: float | None


class Overview(NamedTuple):
    verdict: str
    level: str  # the worst severity, or "healthy", or "empty" if there was nothing to judge
    daemons: list[DaemonGroup]
    clients: list[ClientRow]
    commands: list[CommandRow]
    unread: list[str]
    unseen: list[str]
    capture_command: str  # given when the advice is to capture again


def overview_of(analysis: Analysis, omitted: Omitted = NOTHING_OMITTED) -> Overview:
    traffic = analysis.pool.traffic
    verdict, level = _verdict(analysis, omitted)
    daemons = list(traffic.daemons.items.values())
    blind_spots = unseen(analysis)
    return Overview(
        verdict,
        level,
        _daemon_groups(traffic, daemons),
        _clients(traffic, daemons),
        [_command(use) for use in _notable(list(traffic.commands.items.values()))],
        unread(analysis),
        blind_spots,
        CAPTURE_COMMAND if blind_spots else "",
    )


def host_names(machines: Sequence[str]) -> str:
    """Such as "ep1.pool.example, ep2.pool.example", or "ep1.pool.example and 9,999 more"."""
    names = sorted(machines)
    return some(names, len(names) if len(", ".join(names)) <= _HOSTS_WIDTH else 1)


def _verdict(analysis: Analysis, omitted: Omitted) -> tuple[str, str]:
    left_out = omitted.findings
    counts = Counter(finding.severity for finding in analysis.findings)
    faults = [finding for finding in analysis.findings if finding.severity != NOTE]
    scope = " before the damage in the capture" if analysis.capture.damage else ""
    rest = f" {counted(counts[NOTE], 'note')} below." if counts[NOTE] else ""
    rest += f" Left out by --host, --since or --until: {counted(left_out, 'finding')}." if left_out else ""
    rest += f" Muted: {counted(analysis.muted, 'finding')}." if analysis.muted else ""
    never_seen = " ".join(line if line.endswith("?") else f"{line}." for line in omitted.never_seen)
    if faults:
        tally = " and ".join(counted(counts[level], level) for level in (ERROR, WARNING) if counts[level])
        names = some(list(dict.fromkeys(finding.name for finding in faults)), 3)
        return f"Found {tally}{scope}: {names}.{rest} {never_seen}".rstrip(), ERROR if counts[ERROR] else WARNING
    if not analysis.pool.traffic.conversations():
        return f"No HTCondor traffic found{scope or ' in this capture'}.{rest}", "empty"
    if never_seen:
        return never_seen + rest, WARNING
    if rest or scope:
        selection = " in the selection" if left_out or analysis.muted else ""
        return f"No errors or warnings{selection}{scope}.{rest}", NOTE
    return "No faults found in this capture's HTCondor traffic.", "healthy"


def extent(analysis: Analysis, zone: Zone) -> str:
    """How much was captured, and when."""
    capture, traffic = analysis.capture, analysis.pool.traffic
    if not capture.packets:
        return "The capture holds no packets."
    start = zone.dated(capture.first)
    text = f"{counted(capture.packets, 'packet')} in {duration(capture.last - capture.first)} from {start}"
    if not traffic.conversations():
        return f"{text}."
    hosts = analysis.pool.directory.hosts_at(traffic.parties.items)
    amounts = (
        (len(hosts), "host"),
        (traffic.connections, "connection"),
        (traffic.datagrams, "UDP message"),
        (traffic.transfers, "transfer"),
    )
    return f"{text}: {', '.join(counted(count, noun) for count, noun in amounts if count)}."


def _daemon_groups(traffic: Traffic, daemons: list[DaemonUse]) -> list[DaemonGroup]:
    named = {daemon.address for daemon in daemons if daemon.kind}
    alike: dict[tuple[str, str, tuple[str, ...], tuple[str, ...]], list[Party]] = {}
    for daemon in daemons:
        if daemon.kind or daemon.address not in named:
            security = tuple(sorted(daemon.methods)), tuple(sorted(daemon.ciphers))
            alike.setdefault((daemon.kind or "unknown", daemon.version, *security), []).append(traffic.party(daemon))
    groups = [
        DaemonGroup(
            kind,
            version,
            list(methods),
            list(ciphers),
            list(dict.fromkeys(party.address for party in parties)),
            list(dict.fromkeys(party.name() for party in parties)),
        )
        for (kind, version, methods, ciphers), parties in alike.items()
    ]
    return sorted(groups, key=lambda group: (_rank(group.daemon), group.daemon, -len(group.machines), group.version))


def _rank(daemon: str) -> int:
    return _DAEMON_ORDER.index(daemon) if daemon in _DAEMON_ORDER else len(_DAEMON_ORDER)


def _clients(traffic: Traffic, daemons: list[DaemonUse]) -> list[ClientRow]:
    """Those with the most commands, and the one with the most bytes."""
    askers = [daemon for daemon in daemons if daemon.commands]
    busiest = heapq.nlargest(BUSIEST, askers, key=lambda daemon: (daemon.commands, daemon.bytes))
    busiest += heapq.nlargest(1, askers, key=lambda daemon: daemon.bytes)
    return [
        ClientRow(one.kind or "unknown", one.address, one.commands, one.bytes, traffic.party(one).machine)
        for one in dict.fromkeys(busiest)
    ]


def _notable(uses: list[CommandUse]) -> list[CommandUse]:
    """The most frequent commands, and those with the most bytes, the slowest reply or an unanswered request."""
    if not uses:
        return []
    ranked = sorted(uses, key=lambda use: (-use.count, -use.bytes, use.name))
    extremes = (max(ranked, key=lambda use: use.bytes), max(ranked, key=lambda use: use.slowest))
    return [use for place, use in enumerate(ranked) if place < BUSIEST or use in extremes or use.unanswered]


def _command(use: CommandUse) -> CommandRow:
    waited = round(use.longest_unanswered, 6) if use.unanswered else None
    if not use.replies:
        return CommandRow(use.name, use.count, use.bytes, 0, None, None, None, use.unanswered, waited)
    times = (use.network_seconds / use.replies, use.daemon_seconds / use.replies, use.slowest)
    network, daemon, slowest = (round(seconds, 6) for seconds in times)
    return CommandRow(use.name, use.count, use.bytes, use.replies, network, daemon, slowest, use.unanswered, waited)
