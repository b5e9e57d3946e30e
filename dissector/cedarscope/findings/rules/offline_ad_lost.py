"""A hibernating machine's offline ad, lost to its own startd's last messages."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.kind import COLLECTOR, Kind
from cedarscope.findings.occurrence import ERROR, INFERRED, WARNING
from cedarscope.findings.rule import Rule, RuleSetting
from cedarscope.findings.words import duration, quote
from cedarscope.pool.ads import INVALIDATED, UPDATED, AdChange, Entry
from cedarscope.pool.party import TOOLS
from cedarscope.protocol.commands import CLIENT, SERVER, DialogueKind
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionClosed
from cedarscope.records.excerpt import Excerpt

# Seconds after going offline. The startd sleeps for 10, and a machine that really woke is not shut down this soon.
_SHUTDOWN: Final = 60.0
_SLEEP: Final = 8.0  # seconds; an update connection that moves sooner may be the master's, saying goodbye
_SOCKETS: Final = "The update sockets that close just then are not the cause, whatever the CollectorLog suggests."

KIND: Final = Kind(
    name="offline-ad-lost",
    family=COLLECTOR,
    severity=ERROR,
    rule="A hibernating slot's offline ad is invalidated by its own startd, perhaps after being overwritten",
    keyless="inferred",
    log_line="Removed ad from persistent store",
    advice="Keep the startd from shutting down gracefully when the machine powers off (kill it first), or suspend (S3) "
    "instead. Check EXPIRE_INVALIDATED_ADS and ABSENT_REQUIREMENTS on the collector.",
)


class OfflineAdLost(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self._changes: Bounded[Entry, list[AdChange]] = self.bus.table()  # from going offline
        self._announcements: Bounded[tuple[str, str], Excerpt] = self.bus.table()  # by machine and collector
        self.bus.subscribe(AdChange, self._ad_changed)
        self.bus.read("UPDATE_STARTD_AD_WITH_ACK_REPLY", "", self._announced)
        self.bus.subscribe(ConnectionClosed, self._closed)

    def _ad_changed(self, change: AdChange) -> None:
        if change.is_offline():
            self._changes.put(change.entry, [change])
        elif not self._changes.items or (changes := self._changes.get(change.entry)) is None:
            return
        elif change.time - changes[0].time >= _SHUTDOWN:
            self._changes.pop(change.entry)
        elif change.kind == UPDATED:
            changes[1:] = changes[1:2] or [change]
        elif change.kind == INVALIDATED:
            self._changes.pop(change.entry)
            self._lost([*changes, change])

    def _lost(self, changes: list[AdChange]) -> None:
        offline, causes = changes[0].after, [change.cause for change in changes if change.cause is not None]
        assert offline is not None
        entry, sender, delay = changes[0].entry, offline.sender, changes[1].time - changes[0].time
        remover = self.party(causes[-1].connection, CLIENT)
        if not remover.shares_machine(sender) or remover.daemon in TOOLS:  # an admin's doing
            return
        state, overwritten = quote(offline.update.hibernation), len(changes) > 2
        summary = (
            f"{quote(entry.name)} went to sleep{f' ({state})' if state else ''} and the collector marked it Offline, "
            f"but {duration(delay)} later its own startd on {sender.host()} "
        )
        if overwritten:
            summary += (
                "overwrote the offline ad with an awake one, then invalidated that. The slot is now Absent or gone"
            )
        else:
            summary += "invalidated the offline ad as it shut down. The slot is now gone or Absent"
        summary += f", so condor_rooster will not wake it. {_SOCKETS}"
        occurrence = self.draft(summary, changes[0].time, 0, sender, entry.collector.party)
        occurrence.last, occurrence.ad_changes = changes[-1].time, changes
        for cause in causes:
            occurrence.frames.append(cause.frame)
            occurrence.cite(cause.connection)
        occurrence.evidence = {
            "ad": quote(entry.name),
            "hibernation_state": state,
            "overwritten": overwritten,
            "seconds_offline": round(delay, 1),
        }
        self._announcements.pop((sender.name(), entry.collector.party.address))
        self.store.report(occurrence)

    def _announced(self, ack: Excerpt) -> None:
        """Only a hibernating startd sends an update with an ack."""
        self._announcements.put((self.party(ack.connection, CLIENT).name(), ack.connection.server), ack)

    def _closed(self, event: ConnectionClosed) -> None:
        connection = event.connection
        if self._announcements.items and connection.closed_by() == CLIENT and _carries_updates(connection):
            announcement = self._announcements.get((self.party(connection, CLIENT).name(), connection.server))
            if announcement is not None:
                self._judge_unread(connection, announcement)

    def _judge_unread(self, connection: ConnectionRecord, announcement: Excerpt) -> None:
        """Where the ads cannot be read: going to sleep, a startd would have sent nothing more on this connection."""
        delay = connection.end(CLIENT).last_data - announcement.time
        sender = self.party(connection, CLIENT)
        if sender.daemon not in ("startd", "") or not (1 if sender.daemon else _SLEEP) <= delay < _SHUTDOWN:
            return
        if not (connection.sealed or announcement.sealed or connection.end(CLIENT).missed):
            return
        summary = (
            f"The startd on {sender.host()} told the collector that it was going to sleep, but {duration(delay)} later "
            "it sent more on its update connection and closed it. That is how a startd overwrites or invalidates its "
            f"own offline ad as it shuts down, so condor_rooster will not wake it. {_SOCKETS}"
        )
        occurrence = self.draft_on(announcement.connection, CLIENT, summary, announcement.time, announcement.frame)
        occurrence.cite(connection)
        occurrence.severity, occurrence.certainty, occurrence.last = WARNING, INFERRED, connection.closing()[0]
        occurrence.frames.append(connection.closing()[1])
        occurrence.evidence = {"seconds_offline": round(delay, 1)}
        self._announcements.pop((sender.name(), connection.server))
        self.store.report(occurrence)


def _carries_updates(connection: ConnectionRecord) -> bool:
    if connection.command >= 0:
        return connection.dialogue() == DialogueKind.UPDATES
    return connection.sealed and not connection.end(SERVER).sent
