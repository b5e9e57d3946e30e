"""What was in sight. Every rule that rests on something being absent asks here whether it could have been missed."""

from bisect import bisect_left
from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.capture.facts import CaptureFacts
from cedarscope.pool.bus import Bus
from cedarscope.pool.directory import Directory
from cedarscope.protocol.commands import CLIENT, FILETRANS_DOWNLOAD, DialogueKind
from cedarscope.protocol.connection import UNSEEN
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionClosed, Lapse, Second
from cedarscope.records.excerpt import Excerpt
from cedarscope.records.frozen import Frozen
from cedarscope.streams.listener import CLOCK_STEP, SILENCE

MAX_SPANS: Final = 100_000  # of each kind; then the older half is forgotten
_CUT_OFF: Final = 1.0  # seconds between a connection's last packet and the end of the capture that shows it
_LONGEST_QUIET: Final = 600.0  # seconds; by default a host's daemons send updates twice in this time
_LOOK_BACK: Final = 1000  # silences that one sign of loss is compared with


class Hole(Frozen):
    """A span in which the capture is known not to have been watching. It is published when it becomes known."""

    def __init__(self, start: float, end: float) -> None:
        self.start = start
        self.end = end


class _Spans:
    """Spans of time that do not overlap, in order."""

    def __init__(self) -> None:
        self.starts: list[float] = []
        self.ends: list[float] = []

    def add(self, start: float, end: float) -> None:
        first = last = bisect_left(self.ends, start)
        while last < len(self.starts) and self.starts[last] < end:
            if self.ends[last] <= start:  # it only touches, and two silences with a packet between them are two
                first += 1
            else:
                start, end = min(start, self.starts[last]), max(end, self.ends[last])
            last += 1
        self.starts[first:last], self.ends[first:last] = [start], [end]
        if len(self.starts) > MAX_SPANS:
            del self.starts[: MAX_SPANS // 2], self.ends[: MAX_SPANS // 2]

    def within(self, start: float, end: float) -> list[tuple[float, float]]:
        """The parts that lie between these times."""
        first, last = bisect_left(self.ends, start), bisect_left(self.starts, end)
        parts = [(max(self.starts[at], start), min(self.ends[at], end)) for at in range(first, last)]
        return [part for part in parts if part[0] < part[1]]


class Sight:
    def __init__(self, bus: Bus, capture: CaptureFacts, directory: Directory) -> None:
        self.capture = capture
        self.counts_drops = False  # the capturing program reports each drop as it happens, so nothing need be inferred
        self.sent = 0  # bytes of HTCondor's closed connections
        self.missed = 0  # of those
        self._bus = bus
        self._directory = directory
        self._silences = _Spans()
        self._holes = _Spans()
        self._losses = _Spans()
        self._untimed = _Spans()  # holes and very long silences, in which the clock may have been set forward
        self._suspected: Bounded[float, float] = Bounded(MAX_SPANS)  # by a silence's end: the start of the first loss
        self._blind_spots: Bounded[tuple[str, str], float] = bus.table()
        self._first_second = 0.0
        bus.subscribe(Second, self._second)
        bus.subscribe(Lapse, self._lapse)
        bus.subscribe(ConnectionClosed, self._closed)
        for start, end in capture.drop_spans:
            self.add_hole(Hole(start, end))
        bus.read("UNKNOWN", "", self._unknown)

    def started(self) -> float:
        """When the capture began to watch. Its earliest stamp may be a stray, or from after a clock was set back."""
        return max(self.capture.first, self._first_second)

    def add_hole(self, hole: Hole) -> None:
        self._holes.add(hole.start, hole.end)
        self._losses.add(hole.start, hole.end)
        self._untimed.add(hole.start, hole.end)
        self._bus.publish(hole)

    def unwatched(self, start: float, end: float) -> float:
        """How many seconds of this span lie in holes."""
        return sum([stop - begin for begin, stop in self._holes.within(start, end)], 0.0)

    def earlier_by(self, seconds: float, time: float) -> float:
        """The time that many seconds before, not counting the spans that may be only a step of the clock."""
        starts, ends, start = self._untimed.starts, self._untimed.ends, time - seconds
        at = bisect_left(starts, time) - 1
        while at >= 0 and ends[at] > start:
            start -= min(ends[at], time) - starts[at]
            at -= 1
        return start

    def longest_silence(self, start: float, end: float) -> float:
        """The longest time in this span with no packet at all: perhaps a missing file, or a step of the clock."""
        return max([stop - begin for begin, stop in self._silences.within(start, end)], default=0.0)

    def may_have_lost(self, start: float, end: float) -> bool:
        """Whether any packet that the capture is known to lack may be from this span."""
        return bool(self._losses.within(start, end))

    def loss_rate(self) -> float:
        """The share of packets that the capture is known to drop."""
        capture = self.capture
        by_bytes = 0.0 if capture.truncated else self.missed / max(self.sent, 1)
        return max(by_bytes, capture.dropped / max(capture.dropped + capture.packets, 1))

    def went_out_of_sight(self, last_packet: float) -> bool:
        """Whether a host's capture ended just then, so that a connection may have gone on unseen."""
        return any(0 <= stop - last_packet < _CUT_OFF for stop in self.capture.stops)

    def is_blind(self, connection: ConnectionRecord, since: float) -> bool:
        """Whether something else between its two hosts may have gone unrecognised since then."""
        last = self._blind_spots.get(_pair(connection))
        return last is not None and last >= since

    def note_blind_spot(self, connection: ConnectionRecord, time: float) -> None:
        if not self.is_blind(connection, time):
            self._blind_spots.put(_pair(connection), time)

    def is_condors(self, connection: ConnectionRecord) -> bool:
        """Whether an accepted connection was HTCondor's, going by its bytes or its port."""
        if connection.cedar:
            return True
        return not connection.is_unanswered() and self._directory.is_condor_port(
            connection.server, connection.server_port
        )

    def _second(self, second: Second) -> None:
        self._first_second = self._first_second or second.time

    def _lapse(self, lapse: Lapse) -> None:
        if lapse.sign == SILENCE:
            if not self.counts_drops:
                self._silences.add(lapse.start, lapse.time)
                if lapse.time - lapse.start > _LONGEST_QUIET:
                    self._untimed.add(lapse.start, lapse.time)
            return
        if lapse.sign != CLOCK_STEP:
            self._losses.add(lapse.start, lapse.time)
        silences = self._silences.within(lapse.start, lapse.time)[-_LOOK_BACK:]
        if not silences:
            if lapse.sign == CLOCK_STEP and self.counts_drops:
                self.add_hole(Hole(lapse.start, lapse.time))
            return
        start, end = max(silences, key=_length)
        # One connection may merely have lost a packet at the end of a natural silence. Two at once are no chance.
        other = self._suspected.get(end)
        if lapse.sign == CLOCK_STEP or (other is not None and other != lapse.start):
            if not self.unwatched(start, end):
                self.add_hole(Hole(start, end))
        else:
            self._suspected.put(end, lapse.start)

    def _unknown(self, message: Excerpt) -> None:
        connection = message.connection
        if connection.command < 0 or connection.dialogue() == DialogueKind.UPDATES:
            self.note_blind_spot(connection, message.time)

    def _closed(self, event: ConnectionClosed) -> None:
        connection = event.connection
        tcp = connection.tcp
        if not self.is_condors(connection):
            # On a port of its own, a daemon is known only by its bytes.
            if not connection.is_whole() and not connection.is_unanswered():
                self.note_blind_spot(connection, tcp.last_packet)
            return
        if not connection.is_two_way():
            self.note_blind_spot(connection, tcp.last_packet)
            return
        self.sent += tcp.ends[0].sent + tcp.ends[1].sent
        self.missed += connection.missed()
        carries_updates = connection.dialogue() == DialogueKind.UPDATES
        lost = carries_updates and connection.end(CLIENT).missed > 0
        unjoined = connection.command == FILETRANS_DOWNLOAD and connection.out_of_step
        if lost or unjoined or connection.command < 0 or connection.stage == UNSEEN:
            self.note_blind_spot(connection, tcp.last_packet)
        elif connection.sealed and carries_updates:
            self.note_blind_spot(connection, tcp.started)


def _pair(connection: ConnectionRecord) -> tuple[str, str]:
    client, server = connection.client, connection.server
    return (client, server) if client < server else (server, client)


def _length(span: tuple[float, float]) -> float:
    return span[1] - span[0]
