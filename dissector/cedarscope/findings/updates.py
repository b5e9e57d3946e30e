"""Readable updates that come out of order, go missing, or come from two daemons of one name."""

from typing import Final

from cedarscope.findings.datagrams import Datagrams
from cedarscope.findings.docket import draft_on
from cedarscope.findings.finding import OBSERVED, Finding
from cedarscope.findings.rules import OBSTACLES, Court, Rules
from cedarscope.findings.words import counted, quote, span
from cedarscope.pool.ads import AdChange, Entry
from cedarscope.protocol.commands import CLIENT
from cedarscope.protocol.events import Message
from cedarscope.wire.classad import Ad

_MAX_RIVALS: Final = 8
_RACE: Final = 1.0  # seconds; a daemon that is just starting may open two connections at once
_CAUSES: Final = (*OBSTACLES, "duplicate-name")
_RESTARTS: Final = ("early-close", "stale-session")


class _Gap:
    def __init__(self, change: AdChange, message: Message, after: int) -> None:
        self.change = change
        self.message = message
        self.after = after
        self.before = change.entry.sequence
        self.missing = self.before - after - 1


class Updates(Rules):
    def __init__(self, court: Court, datagrams: Datagrams) -> None:
        super().__init__(court)
        self._datagrams = datagrams
        self._gaps: dict[Entry, list[_Gap]] = {}
        self._highest: dict[Entry, int] = {}  # where a late update has hidden it
        self._displaced: dict[str, list[str]] = {}  # the daemon runs whose ad another's has replaced

    def irregular(self, change: AdChange, message: Message, previous: Ad, ad: Ad) -> None:
        """An update that is not simply the next from the same address."""
        entry = change.entry
        highest = max(self._highest.pop(entry, -1), change.previous_sequence)
        if _run(previous) != _run(ad):
            self._replaced(change, message, _run(previous), _run(ad))
        elif entry.sequence < 0 or change.previous_sequence < 0 or not change.same_run():
            return
        elif entry.sequence > highest + 1:
            gap = _Gap(change, message, highest)
            self.track(self._gaps, entry, [*self._gaps.get(entry, []), gap])
            self.court.put_off(change.time + self.settings["gap_seconds"], lambda: self._close(gap))
        elif entry.sequence < highest and (change.previous_sequence < highest or _made(ad) <= _made(previous)):
            # With a later time, it would be a dynamic slot's name being used again.
            self.track(self._highest, entry, highest)
            self._late(change, message, highest)

    def is_disordered(self, entry: Entry) -> bool:
        """Whether an update that follows the one before it may yet be a late one."""
        return bool(self._highest) and entry in self._highest

    def _late(self, change: AdChange, message: Message, highest: int) -> None:
        entry = change.entry
        for gap in self._gaps.get(entry, []):
            gap.missing -= gap.after < entry.sequence < gap.before
        if message.connection.flow is not None and change.time - change.previous_heard < _RACE:
            return
        summary = (
            f"Update {entry.sequence} of {quote(entry.name)} from {self.host(message.src)} reached the collector "
            f"{span(change.time - change.previous_heard)} after update {highest} and replaced it, so "
            "the collector showed old values until the next one. Nothing was lost, though UpdatesLost counts it."
        )
        finding = _draft("reordered-update", summary, change, message)
        finding.evidence |= {"sequence": entry.sequence, "replaced": highest}
        self.docket.file(finding, entry.collector)

    def _close(self, gap: _Gap) -> None:
        change, connection = gap.change, gap.message.connection
        others = [other for other in self._gaps.pop(change.entry, []) if other is not gap]
        if others:
            self._gaps[change.entry] = others
        missing, gap.missing = gap.missing, 0
        if missing <= 0 or self.is_blind(connection.client, connection.server, change.previous_heard):
            return
        if connection.flow is not None and connection.end(CLIENT).missed:
            return
        what = f"{counted(missing, 'update')} of {quote(change.entry.name)}"
        causes = _CAUSES if connection.flow is None else (*_CAUSES, *_RESTARTS)
        if self.is_consequence(causes, change.previous_heard, connection, "updates were lost"):
            return
        summary = (
            f"The collector on {self.host(connection.server)} never got {what} from {self.host(connection.client)}: "
            f"number {gap.after} was followed by {gap.before}, {span(change.time - change.previous_heard)} later."
        )
        finding = _draft("lost-update", summary, change, gap.message)
        finding.evidence |= {"lost": missing, "after": gap.after, "before": gap.before}
        if connection.flow is not None:
            finding.summary += " They travel over TCP, so the daemon failed to send them."
            finding.advice = f"Look for 'Failed to send' in {self.log(connection, CLIENT)}."
        elif not self._datagrams.vouches_for_loss(connection, change.previous_heard, missing):
            self._datagrams.doubt(finding)
        self.docket.file(finding, connection.server)

    def _replaced(self, change: AdChange, message: Message, old: str, new: str) -> None:
        """A restart replaces one run with another for good. With two live daemons, a replaced one comes back."""
        entry = change.entry
        key = f"{entry.collector} {entry.table} {entry.name}"
        displaced = self._displaced.get(key, [])
        self.track(self._displaced, key, [*displaced[-_MAX_RIVALS:], old])
        if old not in displaced and new not in displaced:
            return
        sources = sorted({change.previous_source, message.src})
        rivals = f"both {' and '.join(sources)}" if len(sources) > 1 else f"two daemons behind {message.src}"
        summary = (
            f"The name {quote(entry.name)} is advertised by {rivals}. Each update replaces the other's ad, so the "
            f"collector on {self.host(entry.collector)} lists only one of them at a time."
        )
        finding = _draft("duplicate-name", summary, change, message)
        finding.hosts = list(dict.fromkeys([*sources, entry.collector]))
        finding.evidence["sources"] = sources
        self.docket.file(finding, entry.collector)


def _draft(name: str, summary: str, change: AdChange, message: Message) -> Finding:
    finding = draft_on(message.connection, name, OBSERVED, summary, change.time, message.frame)
    finding.ad_changes = [change]
    finding.evidence = {"ad": quote(change.entry.name), "transport": "tcp" if message.connection.flow else "udp"}
    return finding


def _run(ad: Ad) -> str:
    """What tells one run of one daemon from any other."""
    return f"{ad.spelled('DaemonStartTime')} {(ad.spelled('MyAddress') or '').partition('?')[0][:100]}"


def _made(ad: Ad) -> int:
    return ad.integer("MyCurrentTime") or 0
