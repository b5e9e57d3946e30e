"""A live run at one moment, for the screen and the metrics. It is read off counts that the pool keeps anyway."""

import heapq
from collections import Counter
from typing import Final, NamedTuple

from cedarscope.findings.finding import Finding
from cedarscope.live.watch import Watch
from cedarscope.pool.pool import Pool
from cedarscope.pool.traffic import UNNAMED, DaemonUse
from cedarscope.protocol.commands import COMMANDS, INVALIDATE, QUERY, UPDATE
from cedarscope.records.update import SLOT

WINDOW_SECONDS: Final = 30.0  # a rate covers one to two of these
LISTED: Final = 8  # clients and slots
OTHER: Final = "other"
SEALED: Final = "sealed"
TOPICS: Final = (UPDATE, INVALIDATE, QUERY, SEALED, OTHER)
_TOPIC_OF: Final = {UNNAMED: SEALED} | {
    command.name: command.topic for command in COMMANDS.values() if command.topic in TOPICS
}


class Client(NamedTuple):
    daemon: str
    host: str
    commands: float  # a second
    bytes: float


class Slot(NamedTuple):
    name: str
    state: str
    heard: float


class Quiet(NamedTuple):
    daemon: str
    host: str
    heard: float


class Status(NamedTuple):
    source: str
    time: float  # the engine's; 0 before the first packet
    packets: int
    packet_rate: float
    dropped: int
    coverage: dict[str, int]  # bytes
    encrypted_rate: float  # bytes a second that no key opens
    keys: int
    commands: dict[str, int]  # by topic
    command_rates: dict[str, float]
    ads: dict[str, int]  # by the collector's table
    slots: list[Slot]  # those heard last
    clients: list[Client]  # busiest first
    quiet: list[Quiet]  # latest first
    findings: list[Finding]  # worst first
    raised: dict[tuple[str, str], int]  # findings ever raised, by name and severity
    raised_for_users: dict[tuple[str, str], int]


class _Counts(NamedTuple):
    time: float
    packets: int
    encrypted: int
    commands: Counter[str]
    clients: dict[DaemonUse, tuple[int, int]]


class StatusReader:
    """Remembers earlier counts, to give rates."""

    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._older = self._newer = _Counts(0.0, 0, 0, Counter(), {})

    def read(self) -> Status:
        watch = self._watch
        now, coverage = self._count(), watch.engine.coverage
        before, findings = self._baseline(now), watch.findings()
        seconds = max(now.time - before.time, 1.0)
        entries = {(entry.table, entry.name): entry for entry in watch.pool.ads.present()}
        slots = heapq.nlargest(LISTED, (e for e in entries.values() if e.table == SLOT), key=lambda e: e.update.time)
        return Status(
            source=watch.tap.name,
            time=now.time if now.packets else 0.0,
            packets=now.packets,
            packet_rate=(now.packets - before.packets) / seconds,
            dropped=watch.capture.dropped,
            coverage={kind: getattr(coverage, kind) for kind in ("decoded", "encrypted", "unknown", "missed")},
            encrypted_rate=(now.encrypted - before.encrypted) / seconds,
            keys=watch.ring.size,
            commands={topic: now.commands[topic] for topic in TOPICS},
            command_rates={topic: (now.commands[topic] - before.commands[topic]) / seconds for topic in TOPICS},
            ads=Counter(table for table, _ in entries),
            slots=[Slot(entry.name, entry.update.state, entry.update.time) for entry in slots],
            clients=_busiest(watch.pool, before, now, seconds),
            quiet=_quiet(findings),
            findings=findings,
            raised=dict(watch.news.raised),
            raised_for_users=dict(watch.news.raised_for_users),
        )

    def _baseline(self, now: _Counts) -> _Counts:
        if not self._newer.time:
            self._older = self._newer = self._newer._replace(time=self._watch.capture.first)
        elif now.time - self._newer.time >= WINDOW_SECONDS:
            self._older, self._newer = self._newer, now
        return self._older

    def _count(self) -> _Counts:
        traffic = self._watch.pool.traffic
        commands: Counter[str] = Counter()
        for name, use in traffic.commands.items.items():
            commands[_TOPIC_OF.get(name, OTHER)] += use.count
        clients = {daemon: (daemon.commands, daemon.bytes) for daemon in traffic.daemons.items.values()}
        engine = self._watch.engine
        return _Counts(engine.sink.now(), self._watch.capture.packets, engine.coverage.encrypted, commands, clients)


def _busiest(pool: Pool, before: _Counts, now: _Counts, seconds: float) -> list[Client]:
    lately = []
    for daemon, (commands, size) in now.clients.items():
        commands_before, size_before = before.clients.get(daemon, (0, 0))
        if size > size_before or commands > commands_before:
            name = pool.traffic.party(daemon).name()
            lately.append((commands - commands_before, size - size_before, daemon.kind, name))
    return [
        Client(kind, name, commands / seconds, size / seconds)
        for commands, size, kind, name in heapq.nlargest(LISTED, lately)
    ]


def _quiet(findings: list[Finding]) -> list[Quiet]:
    """The daemons that `updates-stopped` names, until they are heard again."""
    silences = [each for finding in findings if finding.name == "updates-stopped" for each in finding.occurrences]
    quiet = [
        Quiet(daemon, each.parties[0].name(), each.first)
        for each in silences
        if not each.over and isinstance(daemons := each.evidence.get("daemons"), list)
        for daemon in daemons
    ]
    return sorted(quiet, key=lambda one: -one.heard)
