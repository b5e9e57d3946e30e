"""The overview's tables as cells of text, for a terminal or a page."""

from typing import NamedTuple

from cedarscope.pool.party import Party
from cedarscope.reports.overview import CommandRow, DaemonGroup, Overview, host_names
from cedarscope.reports.text import byte_size
from cedarscope.reports.words import latency

_MAX_GROUPS = 20
_NOT_SEEN = "-"


class Table(NamedTuple):
    title: str
    header: tuple[str, ...]  # as `text.table` takes it
    rows: list[tuple[str, ...]]
    note: str


def tables_of(overview: Overview) -> list[Table]:
    clients: list[tuple[str, ...]] = [
        (client.daemon, Party(client.machine, client.host).host(), f"{client.commands:,}", byte_size(client.bytes))
        for client in overview.clients
    ]
    tables = [
        _daemons(overview.daemons),
        Table("Busiest clients", ("daemon", "host", ">commands", ">bytes"), clients, ""),
        _commands(overview.commands),
    ]
    return [table for table in tables if table.rows]


def _daemons(groups: list[DaemonGroup]) -> Table:
    largest = sorted(range(len(groups)), key=lambda index: -len(groups[index].machines))[:_MAX_GROUPS]
    rows: list[tuple[str, ...]] = [
        (
            group.daemon,
            group.version or _NOT_SEEN,
            ", ".join(group.authentication) or _NOT_SEEN,
            ", ".join(group.ciphers) or _NOT_SEEN,
            host_names(group.machines),
        )
        for group in (groups[index] for index in sorted(largest))
    ]
    notes = ["A dash means that the capture does not show it."] if any(_NOT_SEEN in row for row in rows) else []
    if len(groups) > len(rows):
        notes.append(f"--json lists {len(groups) - len(rows):,} more groups.")
    return Table("Daemons", ("daemon", "version", "authentication", "cipher", "hosts"), rows, " ".join(notes))


def _commands(commands: list[CommandRow]) -> Table:
    header: tuple[str, ...] = ("command", ">count", ">bytes")
    notes = []
    if any(command.replies or command.unanswered for command in commands):
        header += (">network", ">daemon", ">slowest")
        notes.append("Mean wait for a first reply: the network's round trip, and the daemon's time.")
    if any(command.unanswered for command in commands):
        header += (">unanswered",)
        notes.append("The means leave out the unanswered requests, whose clients gave up.")
    return Table("Busiest commands", header, [_cells(command)[: len(header)] for command in commands], " ".join(notes))


def _cells(command: CommandRow) -> tuple[str, ...]:
    times = (command.mean_network_seconds, command.mean_daemon_seconds, command.max_daemon_seconds)
    network, daemon, slowest = ("" if seconds is None else latency(seconds) for seconds in times)
    if (waited := command.max_unanswered_seconds or 0.0) > (command.max_daemon_seconds or 0.0):
        slowest = f">{latency(waited)}"
    unanswered = f"{command.unanswered:,}" if command.unanswered else ""
    return command.name, f"{command.uses:,}", byte_size(command.bytes), network, daemon, slowest, unanswered
