"""A hibernating machine's offline ad, lost to its own startd's last messages."""

from typing import Final

from cedarscope.findings.docket import draft, draft_on
from cedarscope.findings.finding import INFERRED, OBSERVED, WARNING
from cedarscope.findings.rules import Court, Rules, closing
from cedarscope.findings.words import quote, span
from cedarscope.pool.ads import INVALIDATED, UPDATED, AdChange
from cedarscope.pool.directory import daemon_of
from cedarscope.protocol.commands import CLIENT
from cedarscope.protocol.connection import Connection

# Seconds after going offline. The startd sleeps for 10, and a machine that really woke is not shut down this soon.
_SHUTDOWN: Final = 60.0
_SLEEP: Final = 8.0  # seconds; an update connection that moves sooner may be the master's, saying goodbye
_SOCKETS: Final = "The update sockets that close just then are not the cause, whatever the CollectorLog suggests."


class Hibernation(Rules):
    def __init__(self, court: Court) -> None:
        super().__init__(court)
        self._changes: dict[tuple[str, str], list[AdChange]] = {}  # by collector and slot, from going offline
        self._announcements: dict[tuple[str, str], Connection] = {}  # by host and collector: the latest announcement

    def is_watching(self) -> bool:
        return bool(self._changes)

    def ad_changed(self, change: AdChange) -> None:
        key = (change.entry.collector, change.entry.name)
        if change.offline:
            self.track(self._changes, key, [change])
        elif (changes := self._changes.get(key)) is None:
            return
        elif change.kind == UPDATED:
            changes[1:] = changes[1:2] or [change]
        elif change.kind == INVALIDATED:
            del self._changes[key]
            self._lost([*changes, change])

    def tick(self, time: float) -> None:
        if self._changes or self._announcements:
            self._changes = {key: seen for key, seen in self._changes.items() if time - seen[0].time < _SHUTDOWN}
            self._announcements = {
                key: seen for key, seen in self._announcements.items() if time - closing(seen)[0] < _SHUTDOWN
            }

    def _lost(self, changes: list[AdChange]) -> None:
        offline, removal = changes[0], changes[-1]
        entry, messages = offline.entry, [change.message for change in changes if change.message is not None]
        source = messages[0].src
        if messages[-1].src != source:  # an admin's doing
            return
        state = quote(offline.ad.string("HibernationState")) if offline.ad is not None else ""
        overwritten = len(changes) > 2
        summary = (
            f"{quote(entry.name)} went to sleep{f' ({state})' if state else ''} and the collector marked it Offline, "
            f"but {span(changes[1].time - offline.time)} later its own startd on {self.host(source)} "
        )
        if overwritten:
            summary += (
                "overwrote the offline ad with an awake one, then invalidated that. The slot is now Absent or gone"
            )
        else:
            summary += "invalidated the offline ad as it shut down. The slot is now gone or Absent"
        summary += f", so condor_rooster will not wake it. {_SOCKETS}"
        finding = draft("offline-ad-lost", OBSERVED, summary, offline.time, 0, source, entry.collector)
        finding.last, finding.ad_changes = removal.time, changes
        finding.frames = [message.frame for message in messages]
        finding.connections = list(dict.fromkeys([message.connection for message in messages]))
        finding.evidence = {
            "ad": quote(entry.name),
            "hibernation_state": state,
            "overwritten": overwritten,
            "seconds_offline": round(changes[1].time - offline.time, 1),
        }
        self.docket.file(finding, entry.collector)

    def announced(self, connection: Connection) -> None:
        """An update with an ack, which only a hibernating startd sends."""
        self.track(self._announcements, (connection.client, connection.server), connection)

    def updates_closed(self, connection: Connection) -> None:
        """Where the ads cannot be read: going to sleep, a startd would have sent nothing more on this connection."""
        announcement = self._announcements.get((connection.client, connection.server))
        if announcement is None or not announcement.reply_at:
            return
        delay = connection.end(CLIENT).last_data - announcement.reply_at
        daemon = daemon_of(connection, CLIENT)
        if daemon not in ("startd", "") or delay < (1 if daemon else _SLEEP):
            return
        if not (connection.sealed or announcement.sealed or connection.end(CLIENT).missed):
            return
        if self.docket.cause(("offline-ad-lost",), announcement.reply_at, connection.client) is not None:
            return
        summary = (
            f"The startd on {self.host(connection.client)} told the collector that it was going to sleep, but "
            f"{span(delay)} later it sent more on its update connection and closed it. That is how a startd overwrites "
            f"or invalidates its own offline ad as it shuts down, so condor_rooster will not wake it. {_SOCKETS}"
        )
        finding = draft_on(connection, "offline-ad-lost", INFERRED, summary, announcement.reply_at, 0)
        finding.severity, finding.last = WARNING, closing(connection)[0]
        finding.frames = [closing(announcement)[1], closing(connection)[1]]
        finding.connections.insert(0, announcement)
        finding.evidence = {"seconds_offline": round(delay, 1)}
        self.docket.file(finding, connection.server)
