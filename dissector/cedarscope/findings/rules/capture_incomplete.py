"""What the capture itself lacks. None of it is the pool's fault."""

from typing import Final

from cedarscope.findings.kind import NETWORK_OR_DAEMON, Kind
from cedarscope.findings.occurrence import NOTE, Occurrence
from cedarscope.findings.rule import Rule, RuleSetting
from cedarscope.findings.words import CAPTURE_COMMAND, counted, duration, listed, quote
from cedarscope.pool.ports import PortOutOfSight
from cedarscope.pool.sight import Hole
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import CaptureEnd, ConnectionClosed, LimitReached, Second

_FEW: Final = 3  # packets; so many may be stragglers, or the capture's first or last
_MAX_FRAMES: Final = 50
_NOTABLE_OFFSET: Final = 1.0  # seconds
_LARGER_BUFFER: Final = "Give tcpdump a larger buffer (-B 65536), write to a local disk, and use a filter."
_ADVICE: Final = {
    "snap-length": "Capture whole packets: tcpdump -s 0.",
    "dropped": _LARGER_BUFFER,
    "missing-packets": _LARGER_BUFFER,
    "hole": "Check that no file of a rotated set is missing, and that the capturing host's clock was not set.",
    "clock-offset": "Check time synchronisation there (chronyc tracking), since its logs have the same clock.",
    "one-direction": "Capture on one of the two hosts, with no src or dst in the filter; or mirror both directions.",
    "filter": f"Add that port to the filter, or let this find HTCondor on any port: {CAPTURE_COMMAND}",
    "cut-file": "Stop tcpdump with Ctrl-C before copying its file.",
    "damage": "Copy the file again, or repair it with pcapfix.",
    "manifest": "Copy the manifest again, or give the folder's key logs with --keys.",
    "link-type": "Capture on an Ethernet interface, or with -i any.",
    "limit": "Results may be incomplete. Capture fewer hosts, or a shorter time.",
}

KIND: Final = Kind(
    name="capture-incomplete",
    family=NETWORK_OR_DAEMON,
    severity=NOTE,
    rule="A short snap length, missing packets or spans, one direction only, a port outside the filter, a cut file, "
    "clocks that differ, or one of cedarscope's own limits",
    keyless="yes",
    log_line="",
    advice=f"Capture on one of the pool's hosts with: {CAPTURE_COMMAND}",
)


class CaptureIncomplete(Rule):
    """Each reason has one occurrence, whose words keep up with the totals."""

    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self._notes: dict[str, Occurrence] = {}  # by reason
        self._connections: dict[str, int] = {}  # how many, by reason
        self._hole_seconds = 0.0
        self.bus.subscribe(ConnectionClosed, self._closed)
        self.bus.subscribe(Hole, self._hole)
        self.bus.subscribe(PortOutOfSight, self._port_unseen)
        self.bus.subscribe(LimitReached, self._limit)
        self.bus.subscribe(Second, lambda second: self._review(second.time))
        self.bus.subscribe(CaptureEnd, lambda end: self._review(end.time))

    def _closed(self, event: ConnectionClosed) -> None:
        connection = event.connection
        if connection.is_whole() or not self.sight.is_condors(connection):
            return
        if not connection.is_two_way():
            if connection.end(CLIENT).packets + connection.end(SERVER).packets > _FEW:
                summary = "Only one direction of {} was captured, so replies, refusals and closes cannot be judged."
                self._note_on(connection, "one-direction", summary)
        elif not self.sight.capture.truncated:
            summary = f"The capture lacks {counted(self.sight.missed, 'byte')} that the hosts did exchange, on {{}}."
            self._note_on(connection, "missing-packets", summary)

    def _hole(self, hole: Hole) -> None:
        if not self.sight.capture.dropped:
            self._hole_seconds += hole.end - hole.start
            summary = (
                f"For {duration(self._hole_seconds)} in all the capture was not watching, or its clock was set "
                "forward. Nothing that seems to be absent from that time is held against the pool."
            )
            self._note("hole", summary, hole.start).last = hole.end

    def _port_unseen(self, unseen: PortOutOfSight) -> None:
        summary = (
            f"A job ran on {unseen.startd.host()}, but nothing to or from its startd's port, {unseen.port}, was "
            "captured. That port seems to lie outside the capture's filter, so claims and exits there cannot be judged."
        )
        occurrence = self._draft("filter", summary, unseen.time, unseen.frame)
        occurrence.parties, occurrence.evidence["port"] = [unseen.startd], unseen.port
        self.store.report(occurrence)

    def _limit(self, limit: LimitReached) -> None:
        summary = f"One of cedarscope's limits was reached: {limit.detail}."
        occurrence = self._draft("limit", summary, limit.time, limit.frame)
        occurrence.variant, occurrence.evidence["limit"] = f"limit {limit.name}", limit.name
        self.store.report(occurrence)

    def _review(self, time: float) -> None:
        capture = self.sight.capture
        if capture.truncated:
            cut = f"{counted(capture.truncated, 'packet')} to {capture.snap_length:,} bytes"
            self._note("snap-length", f"The snap length cut {cut}, so their messages cannot be read.", time)
        if capture.dropped:
            self._note("dropped", f"The capturing program dropped {counted(capture.dropped, 'packet')}.", time)
        if capture.cut_short:
            self._note("cut-file", "The capture ends part-way through a packet.", time)
        if capture.damage:
            self._note("damage", f"The capture is damaged: {quote(capture.damage)}.", time)
        if capture.bad_manifest:
            self._note("manifest", f"A folder's manifest could not be used: {quote(capture.bad_manifest)}.", time)
        far = [item for item in capture.clock_offsets.items() if abs(item[1]) >= _NOTABLE_OFFSET]
        if far:
            clocks = [f"{name} ({duration(abs(added))} {'behind' if added > 0 else 'ahead'})" for name, added in far]
            summary = f"Times were corrected, by the packets that inputs share, for the clock of {listed(clocks, 8)}."
            self._note("clock-offset", summary, time)
        if capture.unsupported:
            links = ", ".join([str(link) for link in sorted(capture.unsupported)[:10]])
            self._note("link-type", f"Packets of link type {links} cannot be decoded.", time)

    def _note_on(self, connection: ConnectionRecord, reason: str, summary: str) -> None:
        count = self._connections[reason] = self._connections.get(reason, 0) + 1
        note = self._note(reason, summary.format(counted(count, "connection")), connection.tcp.started)
        note.first, note.last = min(note.first, connection.tcp.started), max(note.last, connection.tcp.started)
        note.count = count
        if count <= _MAX_FRAMES:
            note.frames.append(connection.tcp.first_frame)
            note.cite(connection)
        self.store.revise(note)

    def _note(self, reason: str, summary: str, time: float) -> Occurrence:
        note = self._notes.get(reason)
        if note is None:
            note = self._notes[reason] = self.store.report(self._draft(reason, summary, time, 0))
        elif note.summary != summary:
            note.summary = summary
            self.store.revise(note)
        return note

    def _draft(self, reason: str, summary: str, time: float, frame: int) -> Occurrence:
        occurrence = self.draft(summary, time, frame)
        occurrence.advice, occurrence.variant, occurrence.evidence = _ADVICE[reason], reason, {"reason": reason}
        return occurrence
