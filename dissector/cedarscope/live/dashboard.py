"""The refreshing screen of a live run."""

import io
import textwrap
from collections import deque
from collections.abc import Sequence
from typing import Final

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.rule import Rule
from rich.table import Column, Table
from rich.text import Text

from cedarscope.findings.finding import Finding
from cedarscope.findings.occurrence import ERROR, INFERRED, NOTE, SEVERITIES, WARNING
from cedarscope.findings.words import counted, duration
from cedarscope.live.status import LISTED, Status
from cedarscope.protocol.commands import QUERY, UPDATE
from cedarscope.records.update import SLOT
from cedarscope.reports.text import byte_size, safe
from cedarscope.zone import Zone

_COLOURS: Final = {ERROR: "bold red", WARNING: "bold yellow", NOTE: "cyan"}
_RECENT_SECONDS: Final = 900  # an older finding gives way to any that is still going on
_NOTES: Final = 2
_LINES_OF_TEXT: Final = 4  # for a finding's summary or advice
_SIDE_BY_SIDE: Final = 100  # columns


def _line(text: str, style: str = "") -> Text:
    """Never markup: the text may come from the wire."""
    return Text(safe(text), style, no_wrap=True, overflow="ellipsis")


def _rule(title: str) -> Rule:
    return Rule(_line(title, "bold"), align="left", style="dim")


def _rate(value: float) -> str:
    if value >= 10:
        return f"{value:,.0f}"
    return f"{value:.2f}" if 0 < value < 0.1 else f"{value:.1f}"


def _header(status: Status, zone: Zone) -> list[Text]:
    title = _line(f"cedarscope live on {status.source}", "bold")
    title.append(f"   {zone.second(status.time)}" if status.time else "   waiting for packets", "not bold")
    title.append("   Ctrl-C ends with the summary", "not bold dim")
    rates = status.command_rates
    traffic = _line(
        f"A second: {_rate(rates[UPDATE])} updates, {_rate(rates[QUERY])} queries, "
        f"{_rate(status.packet_rate)} packets"
        + (f", {byte_size(status.encrypted_rate)} that no key opens" if status.encrypted_rate else "")
    )
    readable = status.coverage["decoded"] / (sum(status.coverage.values()) or 1)
    totals = _line(
        f"In all:   {counted(status.packets, 'packet')}, {readable:.0%} decoded, {counted(status.keys, 'key')}, "
    )
    totals.append(f"{status.dropped:,} dropped by the capture", "bold yellow" if status.dropped else "")
    return [title, traffic, totals]


def _finding(console: Console, finding: Finding, zone: Zone, advise: bool) -> list[Text]:
    head = _line(f"{finding.severity.upper()} {finding.name}", _COLOURS[finding.severity])
    facts = [zone.clock(finding.last)[:8]]
    if finding.count > 1:
        facts.append(f"{finding.count:,} times")
    if finding.certainty == INFERRED:
        facts.append(INFERRED)
    head.append("  " + ", ".join(facts), "not bold dim default")
    advice = _paragraph(console, f"Next step: {finding.advice}", "dim") if advise else []
    return [head, *_paragraph(console, finding.summary), *advice]


def _paragraph(console: Console, text: str, style: str = "") -> list[Text]:
    lines = textwrap.wrap(safe(text), max(console.width - 2, 20), max_lines=_LINES_OF_TEXT, break_on_hyphens=False)
    return [_line(f"  {line}", style) for line in lines]


def _findings(console: Console, status: Status, zone: Zone, height: int) -> list[Text]:
    """As many as fit, with their advice if there is room for all of it."""
    if not status.findings:
        return [_line("Nothing wrong so far.", "green")]
    findings = sorted(
        status.findings,
        key=lambda one: (status.time - one.last > _RECENT_SECONDS, SEVERITIES.index(one.severity), -one.last),
    )
    lines = [line for finding in findings[:height] for line in _finding(console, finding, zone, advise=True)]
    if len(lines) <= height:
        return lines
    lines = []
    for shown, finding in enumerate(findings):
        more = _finding(console, finding, zone, advise=False)
        if lines and len(lines) + len(more) >= height:
            return [*lines, _line(f"... and {counted(len(findings) - shown, 'more finding')}", "dim")]
        lines += more
    return lines


def _table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]], empty: str) -> Group:
    """A heading that starts with `>` aligns its column to the right."""
    if not rows:
        return Group(_rule(title), _line(empty, "dim"))
    columns = [
        Column(name.removeprefix(">"), justify="right" if name.startswith(">") else "left", ratio=int(not at) or None)
        for at, name in enumerate(header)
    ]
    table = Table(*columns, box=None, header_style="dim", pad_edge=False, expand=True)
    for row in rows:
        table.add_row(*map(_line, row))
    return Group(_rule(title), table)


def _tables(status: Status, rows: int) -> list[Group]:
    clients = [
        (f"{client.daemon} on {client.host}".removeprefix(" on "), _rate(client.commands), byte_size(client.bytes))
        for client in status.clients[:rows]
    ]
    slots = [(slot.name, slot.state, duration(max(status.time - slot.heard, 0))) for slot in status.slots[:rows]]
    quiet = [(f"{one.daemon} on {one.host}", duration(status.time - one.heard)) for one in status.quiet[:rows]]
    count = status.ads.get(SLOT, 0)
    known = f"{counted(count, 'slot')} and {counted(sum(status.ads.values()) - count, 'other ad')}"
    sealed = status.coverage["encrypted"] and not status.keys
    return [
        _table("Busiest clients", ("client", ">commands/s", ">bytes/s"), clients, "None lately."),
        _table(known, ("slot", "state", ">heard"), slots, "Encrypted: add --keylog." if sealed else "None seen yet."),
        _table(f"Gone quiet: {len(status.quiet):,}", ("daemon", ">silent for"), quiet, "No daemon has gone quiet."),
    ]


def screen(console: Console, status: Status, notes: Sequence[str], zone: Zone) -> RenderableType:
    """The findings get whatever height the tables leave."""
    wide = console.width >= _SIDE_BY_SIDE
    clients, slots, quiet = _tables(status, min(max(console.height // (5 if wide else 12), 1), LISTED))
    below: list[RenderableType] = [clients, slots]
    if wide:
        grid = Table.grid(Column(ratio=1), Column(ratio=1), expand=True, padding=(0, 3))
        grid.add_row(clients, slots)
        below = [grid]
    bottom = Group(*below, quiet, *(_line(note, "dim") for note in notes[-_NOTES:]))
    header = _header(status, zone)
    free = console.height - len(header) - 1 - len(console.render_lines(bottom, console.options.reset_height()))
    findings = _findings(console, status, zone, max(free, 2))
    padding = [Text()] * (free - len(findings))
    return Group(*header, _rule(f"Findings: {len(status.findings):,}"), *findings, *padding, bottom)


class Dashboard:
    """Takes over the terminal from the first `show` until `close`."""

    def __init__(self, notes: deque[str], zone: Zone) -> None:
        self._zone = zone
        self._notes = notes
        self._console = Console()
        self._live = Live(console=self._console, screen=True, auto_refresh=False)
        # Rich imports its table of character widths on first use, when the installation may be out of reach.
        Console(file=io.StringIO()).print(_line("\N{CJK UNIFIED IDEOGRAPH-4E00}"))

    def show(self, status: Status) -> None:
        self._live.start()
        self._live.update(screen(self._console, status, list(self._notes), self._zone), refresh=True)

    def close(self) -> None:
        self._live.stop()
