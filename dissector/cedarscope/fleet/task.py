"""What a worker runs: one host's files in, its events out."""

from collections.abc import Sequence

from cedarscope import __version__
from cedarscope.capture.facts import CaptureFacts
from cedarscope.errors import CedarscopeError
from cedarscope.fleet.frames import first_frame
from cedarscope.fleet.states import Original, pack
from cedarscope.fleet.tape import NO_CONNECTION, Host, Kind, Tape, View
from cedarscope.pipeline.reading import Reading
from cedarscope.protocol.connection import Connection
from cedarscope.protocol.coverage import Coverage
from cedarscope.protocol.events import Event, LostFragments, Message, Observer, Tick, Waiting
from cedarscope.protocol.layout import UNKNOWN
from cedarscope.streams.flow import NOBODY
from cedarscope.streams.reassembler import TICK


def decode_host(paths: Sequence[str], keys: Sequence[str], index: int, version: str) -> Host | str:
    """The host's events, or why there are none. It is given only paths, since executors log their tasks' arguments."""
    if version != __version__:
        return f"{paths[0]}: its worker has cedarscope {__version__}, not {version}"
    try:
        return _Recorder(paths, keys).run(index)
    except CedarscopeError as error:
        return str(error)
    except Exception as error:  # the text of an unforeseen one may quote the traffic, and would reach a cluster's logs
        return f"{paths[0]}: its worker failed with {type(error).__name__}; analyze it alone to see why"


class _Tracked(Original):
    def __init__(self, connection: Connection, number: int) -> None:
        super().__init__(connection)
        self.number = number
        self.messages = 0
        self.readable = 0
        self.last_frame = 0  # as of the last tick

    def view(self, coverage: Coverage) -> View:
        connection, flow = self.connection, self.connection.flow
        counts = (coverage.decoded, coverage.encrypted, coverage.unknown, coverage.missed)
        quality = (self.readable, self.messages)
        ends = (connection.client, connection.client_port), (connection.server, connection.server_port)
        if flow is None:
            route = (*ends, connection.process, connection.message_number)
            time = connection.request_at
            return View(time, time, self.number, route, connection.checksum, (*quality, sum(counts)), 1, counts)
        # Of two hosts that read the same, the one that saw the trouble: a sender's retries, or a firewall's answer.
        sent, missed = sum(end.sent for end in flow.ends), sum(end.missed for end in flow.ends)
        retries = flow.syns + sum(end.retransmissions for end in flow.ends)
        endings = bool(flow.icmp) + (flow.reset_by != NOBODY) + (flow.closed_by != NOBODY)
        trouble = (sent - missed, sent, endings, retries)
        packets = sum(end.packets for end in flow.ends)
        mark = flow.initial_sequence
        return View(
            flow.started, flow.last_packet, self.number, tuple(sorted(ends)), mark, quality + trouble, packets, counts
        )


class _Recorder(Observer):
    def __init__(self, paths: Sequence[str], keys: Sequence[str]) -> None:
        self._reading = Reading(paths, keys, self)
        self._now = self._reading.engine.sink.now
        self._tape = Tape()
        self._open: dict[Connection, _Tracked] = {}
        self._views: list[View] = []
        self._held: list[Event] = []  # these come just before a tick
        self._time = 0.0  # of the last record
        self._next_second = 0.0
        self._stopped = float("inf")

    def run(self, index: int) -> Host:
        capture, engine = self._reading.capture, self._reading.engine
        capture.last_frames = [first_frame(index, file) for file in range(len(capture.paths))]
        for _ in capture.feed(engine.sink):
            pass
        self._stopped = self._now()
        if capture.damage:
            self._write(self._next_second, Kind.SECOND)  # what came next is unknown, so nothing counts as stuck
        else:
            engine.sink.tick(self._stopped + 2 * TICK)  # shows what stays stuck while other hosts' captures go on
        events, self._tape = self._tape.close(), Tape()
        engine.end()
        del self._reading, self._now  # or each task's buffers would wait in a cycle for the garbage collector
        views = Tape()
        for view in sorted(self._views):
            views.add(tuple(view))
        facts = CaptureFacts()
        add_facts(facts, capture)
        return Host(capture.paths, facts, self._stopped, len(self._views), views.close(), events, self._tape.close())

    def event(self, event: Event) -> None:
        if isinstance(event, Waiting | LostFragments):
            self._held.append(event)
        elif isinstance(event, Tick):
            self._tick(event.time)
        else:
            self._record(self._now(), Kind.EVENT, event)

    def finish(self, time: float) -> None:
        self._catch_up(time)

    def _tick(self, time: float) -> None:
        """No packet has come since the last tick's second ended, so things have stood as they do now since then."""
        self._write(self._next_second, Kind.SECOND)
        self._catch_up(self._next_second)
        self._next_second = time - time % TICK + TICK
        if time <= self._stopped:
            self._write(time, Kind.TICK)

    def _catch_up(self, time: float) -> None:
        for event in self._held:
            self._record(time, Kind.WAIT if isinstance(event, Waiting) else Kind.EVENT, event)
        self._held = []
        for tracked in list(self._open.values()):
            connection, flow = tracked.connection, tracked.connection.flow
            if flow is None or flow.over:
                self._write(time, Kind.LAST_STATE, tracked.number, tracked.changes())
                self._views.append(tracked.view(connection.coverage))
                del self._open[connection]
            elif flow.last_frame != tracked.last_frame:
                tracked.last_frame = flow.last_frame
                self._write(time, Kind.STATE, tracked.number, tracked.changes())

    def _record(self, time: float, kind: int, event: Event) -> None:
        transfer = getattr(event, "transfer", None)
        connection = getattr(transfer or event, "connection", None)
        if connection is None:
            self._write(time, kind, event=pack(event, None))
            return
        tracked = self._open.get(connection)
        if tracked is None:
            tracked = self._open[connection] = _Tracked(connection, len(self._open) + len(self._views))
        if isinstance(event, Message):
            tracked.messages += 1
            tracked.readable += not event.sealed and event.layout is not UNKNOWN
        self._write(time, kind, tracked.number, tracked.changes(), pack(event, transfer))

    def _write(
        self, time: float, kind: int, number: int = NO_CONNECTION, changes: object = None, event: object = None
    ) -> None:
        self._time = max(self._time, time)
        self._tape.add((self._time, kind, number, changes, event))


def add_facts(total: CaptureFacts, facts: CaptureFacts) -> None:
    total.packets += facts.packets
    total.first = min(total.first or facts.first, facts.first or total.first)
    total.last = max(total.last, facts.last)
    total.truncated += facts.truncated
    total.snap_length = max(total.snap_length, facts.snap_length)
    total.dropped += facts.dropped
    total.duplicates += facts.duplicates
    total.cut_short = total.cut_short or facts.cut_short
    total.damage = total.damage or facts.damage
    total.unsupported |= facts.unsupported
    total.stops += facts.stops
