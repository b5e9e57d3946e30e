"""What a worker runs: one host's files in, its records out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from cedarscope import __version__
from cedarscope.capture import Capture
from cedarscope.capture.facts import CaptureFacts
from cedarscope.errors import CedarscopeError
from cedarscope.pipeline.fleet.packing import Packer
from cedarscope.pipeline.fleet.views import ViewCounter
from cedarscope.pipeline.pipeline import recording_engine
from cedarscope.pipeline.reading import read_keys
from cedarscope.records.events import CaptureEnd, Lapse, Second
from cedarscope.records.frames import first_frame_of
from cedarscope.records.message import MessageRecord
from cedarscope.records.recorder import Needs
from cedarscope.streams.listener import SILENCE
from cedarscope.streams.reassembler import TICK

# The order of what is recorded at one moment.
BEFORE_SECOND, SECOND, AFTER_SECOND = range(3)


class Task(NamedTuple):
    """It names only paths, since executors log their tasks' arguments."""

    number: int
    paths: Sequence[str]
    keys: Sequence[str]
    clock_offsets: Mapping[str, float]
    needs: Needs
    version: str = __version__


@dataclass(repr=False)  # an executor may log its results
class Host:
    """One host's decoded capture."""

    files: list[str]
    facts: CaptureFacts
    spans: list[tuple[float, float]]  # the times between its silences
    connections: int
    views: bytes  # in order of their starts
    records: bytes  # each as (when it was made, its order at that moment, the record)
    ending: bytes  # the records that the capture's end brought about


def decode_host(task: Task) -> Host | str:
    """The host's records, or why there are none."""
    if task.version != __version__:
        return f"{task.paths[0]}: its worker has cedarscope {__version__}, not {task.version}"
    try:
        return _Decoding(task).run()
    except CedarscopeError as error:
        return str(error)
    except Exception as error:  # the text of an unforeseen one may quote the traffic, and would reach a cluster's logs
        return f"{task.paths[0]}: its worker failed with {type(error).__name__}; analyze it alone to see why"


class _Decoding:
    def __init__(self, task: Task) -> None:
        self._task = task
        self._packer = Packer()
        self._second = 0.0
        self._silences: list[float] = []  # their starts and ends

    def run(self) -> Host:
        task, views = self._task, ViewCounter()
        capture = Capture(task.paths, task.clock_offsets)
        capture.last_frames = [first_frame_of(task.number, file) for file in range(len(capture.paths))]
        engine = recording_engine(task.needs, self._add, read_keys(task.keys, task.paths)[0], tap=views)
        self._now = engine.sink.now
        for _ in capture.feed(engine.sink):
            pass
        engine.sink.tick(0.0)  # lets go of a last packet that waits for the next one's stamp
        stopped = self._now()
        if not capture.damage:  # or what came next is unknown, and nothing counts as stuck
            for seconds in (TICK, 2 * TICK):  # these show what stays stuck while other hosts' captures go on
                engine.sink.tick(stopped + seconds)
        records, self._packer = self._packer.close(), Packer()
        engine.end()
        del self._now  # or each task's buffers would wait in a cycle for the garbage collector
        edges = [capture.first, *self._silences, stopped] if capture.packets else []
        spans = list(zip(edges[::2], edges[1::2], strict=True))
        facts = CaptureFacts()
        add_facts(facts, capture)
        return Host(capture.paths, facts, spans, len(views.views), views.packed(), records, self._packer.close())

    def _add(self, record: Any) -> None:
        kind, now = type(record), self._now()
        if kind is Second:
            self._second = now
            self._packer.add((now, SECOND, record))
        elif kind is Lapse and record.sign == SILENCE:
            self._silences += [record.start, record.time]
        elif kind is not CaptureEnd:
            order = AFTER_SECOND if now == self._second else BEFORE_SECOND
            self._packer.add((now, order, _without_blobs(record) if kind is MessageRecord else record))


def _without_blobs(message: MessageRecord) -> MessageRecord:
    """Blobs hold file contents and credentials, and only their lengths are ever used."""
    fields = {name: bytes(len(value)) if type(value) is bytes else value for name, value in message.fields.items()}
    return message._replace(fields=fields)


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
    total.clock_offsets |= facts.clock_offsets
    total.stops += facts.stops
    total.exports += facts.exports
