"""Updates that never reach the collector."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.kind import COLLECTOR, MACHINES, OBSTACLES, Cause, Kind, Threshold
from cedarscope.findings.occurrence import INFERRED, NOTE, OBSERVED, WARNING, Occurrence
from cedarscope.findings.restarts import ACROSS_A_RESTART
from cedarscope.findings.rule import Rule, RuleSetting
from cedarscope.findings.words import counted, duration, quote
from cedarscope.pool.ads import Entry
from cedarscope.pool.sequences import LateUpdate, SkippedUpdates
from cedarscope.pool.udp import FragmentsLost
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.records.connection import ConnectionRecord

_TOO_MANY_FOR_CHANCE: Final = 6  # messages that lack a fragment
_BURSTY: Final = 0.05  # a capture that drops this share of its packets may drop whole messages
_ONE_SPELL: Final = 1.0  # seconds; losses this close together may be one burst that the capture dropped
_SPELLS: Final = 3


def _is_over_tcp(_: Occurrence, effect: Occurrence) -> bool:
    return effect.evidence["transport"] == "tcp"


KIND: Final = Kind(
    name="lost-update",
    family=COLLECTOR,
    severity=WARNING,
    rule="A gap in an ad's sequence numbers stays open for `gap_seconds`, or a UDP message lacks a fragment",
    keyless="fragments only",
    log_line="UpdatesLost in the ad",
    advice="Set UPDATE_COLLECTOR_WITH_TCP = True on the sender (UPDATE_VIEW_COLLECTOR_WITH_TCP on a collector that "
    "forwards ads), or raise COLLECTOR_SOCKET_BUFSIZE.",
    thresholds=(Threshold("gap_seconds", 30.0, "a missing update is waited for this long"),),
    explained_by=(
        Cause(OBSTACLES + " duplicate-name", MACHINES),
        Cause("early-close stale-session", MACHINES, when=_is_over_tcp),
        ACROSS_A_RESTART,
    ),
    tolerated_holes=0.0,
)


class _Gap:
    def __init__(self, skipped: SkippedUpdates) -> None:
        self.skipped = skipped
        self.sender = skipped.change.entry.sender
        self.missing = skipped.update.sequence - skipped.highest - 1


class LostUpdate(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self._gaps: Bounded[Entry, list[_Gap]] = self.bus.table()
        self._losses = 0
        self._lossy_senders: set[str] = set()  # the first two addresses
        self._spells = 0
        self._last_loss = 0.0
        self.bus.subscribe(SkippedUpdates, self._skipped)
        self.bus.subscribe(LateUpdate, self._late)
        self.bus.subscribe(FragmentsLost, self._fragments_lost)

    def _skipped(self, skipped: SkippedUpdates) -> None:
        self._note_lossy_sender(skipped.update.connection)
        gap, entry = _Gap(skipped), skipped.change.entry
        self._gaps.put(entry, [*(self._gaps.get(entry) or []), gap])
        self.bus.later(skipped.update.time + self.thresholds["gap_seconds"], lambda: self._close(gap))

    def _late(self, late: LateUpdate) -> None:
        for gap in self._gaps.get(late.change.entry) or []:
            gap.missing -= gap.skipped.highest < late.update.sequence < gap.skipped.update.sequence

    def _close(self, gap: _Gap) -> None:
        skipped = gap.skipped
        change, previous, update, after = skipped.change, skipped.previous, skipped.update, skipped.highest
        connection, collector = update.connection, change.entry.collector.party
        if others := [other for other in self._gaps.pop(change.entry) or [] if other is not gap]:
            self._gaps.put(change.entry, others)
        if gap.missing <= 0 or self.sight.is_blind(connection, previous.time):
            return
        if connection.id == previous.connection.id:
            if connection.end(CLIENT).missed > previous.connection.end(CLIENT).missed:
                return
        elif not connection.is_udp and self.sight.may_have_lost(previous.time, update.time):
            return  # the end of the earlier connection, or a whole one between, may be what the capture lacks
        summary = (
            f"The collector on {collector.host()} never got {counted(gap.missing, 'update')} of {quote(update.name)} "
            f"from {gap.sender.host()}: number {after} was followed by {update.sequence}, "
            f"{duration(update.time - previous.time)} later."
        )
        occurrence = self.draft(summary, update.time, update.frame, gap.sender, collector)
        occurrence.cite(connection)
        occurrence.since, occurrence.ad_changes = previous.time, [change]
        occurrence.evidence = {
            "ad": quote(update.name),
            "transport": "udp" if connection.is_udp else "tcp",
            "lost": gap.missing,
            "after": after,
            "before": update.sequence,
        }
        if not connection.is_udp:
            occurrence.summary += " They travel over TCP, so the daemon failed to send them."
            occurrence.advice = f"Look for 'Failed to send' in {gap.sender.log()}."
        elif not self._network_lost_them(gap):
            _doubt(occurrence)
        self._report(occurrence)

    def _network_lost_them(self, gap: _Gap) -> bool:
        """Whether it was the network, and not the capture, that lost these updates."""
        previous, update = gap.skipped.previous, gap.skipped.update
        broken = self.pool.udp.broken_before(update.connection, previous.time)
        if update.connection.message_number < 0:  # each is a single datagram
            self._count(gap.missing, update.time)
            vanished = gap.missing - broken > 2
        else:
            vanished = gap.missing > broken
        pause = (update.time - previous.time) / (gap.missing + 1)
        return (
            vanished and self._was_watched(update.connection, previous.time, update.time, pause)
        ) or self._is_beyond_capture_loss()

    def _fragments_lost(self, lost: FragmentsLost) -> None:
        message, outage, connection = lost.message, lost.outage, lost.message.connection
        self._count(1, message.time)
        self._note_lossy_sender(connection)
        arrived = f"{message.seen} of its {message.total} fragments" if message.total else "its first fragments"
        summary = (
            f"A UDP message from {self.party(connection, CLIENT).host()} to {self.party(connection, SERVER).host()}, "
            f"most likely an update, never became whole: only {arrived} arrived."
        )
        occurrence = self.draft_on(connection, CLIENT, summary, message.time, message.frame)
        occurrence.certainty, occurrence.since = INFERRED, message.time - _ONE_SPELL
        occurrence.evidence = {"transport": "udp", "fragments_seen": message.seen, "fragments": message.total or None}
        is_recent = outage is not None and abs(message.time - outage.end) < self.thresholds["fold_seconds"]
        if outage is not None and is_recent and self._was_watched(connection, outage.start, outage.end, outage.pause):
            skipped = counted(outage.skipped, "message")
            occurrence.summary += f" The sender's numbering also skips {skipped} during a silence."
        elif self._is_beyond_capture_loss():
            occurrence.certainty = OBSERVED
        else:
            _doubt(occurrence)
        self._report(occurrence)

    def _note_lossy_sender(self, connection: ConnectionRecord) -> None:
        if len(self._lossy_senders) < 2:
            self._lossy_senders.add(connection.client)

    def _count(self, losses: int, time: float) -> None:
        self._losses += losses
        self._spells += abs(time - self._last_loss) > _ONE_SPELL
        self._last_loss = time

    def _was_watched(self, connection: ConnectionRecord, start: float, end: float, pause: float) -> bool:
        """Whether what was due in a sender's silence really never came, as against being one burst that was missed."""
        first_due, last_due = start + pause, end - pause
        if last_due - first_due < _ONE_SPELL or self.sight.loss_rate() > _BURSTY:
            return False
        if self.sight.longest_silence(first_due, last_due) < last_due - first_due:
            return True
        # With nothing else on the wire, it takes a second loss that again hits only this sender.
        is_alone = self._lossy_senders == {connection.client} and not self.sight.may_have_lost(0.0, self.pool.time)
        return is_alone and self.pool.udp.broke_apart_from(connection, start, end)

    def _is_beyond_capture_loss(self) -> bool:
        rate = self._losses / max(self.pool.udp.fragments, 1)
        return self._losses >= _TOO_MANY_FOR_CHANCE and self._spells >= _SPELLS and rate > 4 * self.sight.loss_rate()

    def _report(self, occurrence: Occurrence) -> None:
        occurrence.brief, occurrence.folds_on = "updates were lost", [occurrence.parties[-1].as_daemon("collector")]
        self.store.report(occurrence)


def _doubt(occurrence: Occurrence) -> None:
    occurrence.severity, occurrence.certainty = NOTE, INFERRED
    occurrence.summary += " It may be the capture, not the network, that dropped it."
    occurrence.advice = (
        f"See whether UpdatesLost grows in the ad (condor_status -af Name UpdatesLost). {occurrence.advice}"
    )
