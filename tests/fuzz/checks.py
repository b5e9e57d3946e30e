"""What must hold of any capture, however damaged."""

import json
import tempfile
from contextlib import contextmanager
from pathlib import Path

from cedarscope.findings.settings import Settings
from cedarscope.pipeline.reading import Reading
from cedarscope.pool.ads import AdChange
from cedarscope.pool.jobs import JobLives
from cedarscope.pool.pool import PoolObserver
from cedarscope.protocol.events import Message, Observer
from cedarscope.records.events import BrokenUdpMessage, UdpMessage
from cedarscope.records.message import MessageRecord
from cedarscope.records.transfer import TransferRecord
from cedarscope.records.update import WHOLE_AD
from cedarscope.reports import ads, jobs, messages, transfers
from cedarscope.reports.summary import summary_lines
from cedarscope.reports.summary_json import analysis_json
from cedarscope.zone import Zone


class ByteCounter(Observer):
    """Counts the bytes that coverage must account for."""

    def __init__(self):
        self.connections = []
        self.unknown = 0

    def event(self, event):
        self.unknown += event.captured if isinstance(event, Message) and event.type == "UNKNOWN" else 0
        event.tell(self)

    def ended(self, event):
        self.connections.append(event.connection)

    def tcp(self):
        return sum(end.sent - end.missed for each in self.connections if each.cedar for end in each.flow.ends)


class Printer(PoolObserver):
    """Renders everything as the commands do."""

    def __init__(self):
        self.lives = JobLives()
        self.lines = []
        self.objects = []
        self.has_udp = False
        self.open_transfers = 0
        self.text = messages.MessageText(Zone())

    def attach(self, pool):
        super().attach(pool)
        self.directory = pool.directory
        pool.ask_for(WHOLE_AD)
        pool.bus.subscribe(AdChange, self.ad_changed)

    def event(self, event):
        self.has_udp |= isinstance(event, UdpMessage | BrokenUdpMessage)
        if isinstance(event, MessageRecord):
            first, *fields = self.text.verbose(event).split("\n")
            assert first == self.text.line(event) and all(line.startswith("    ") for line in fields)
            self.lines += [first, *fields]
            self.objects.append(json.loads(self.text.json(event)))
        elif isinstance(event, TransferRecord):
            self.open_transfers += -1 if event.over else 1
            if event.over:
                self.lines += transfers.transfer_lines(event, self.directory, Zone())
                self.objects.append(transfers.transfer_json(event))

    def ad_changed(self, change):
        self.lines += ads.change_lines(change, self.directory, Zone(), False, False)
        self.objects.append(ads.change_json(change, False))

    def conclude(self, analysis):
        pool = analysis.pool
        self.lines += [*summary_lines(analysis, Zone()), *jobs.table_lines(self.lives.jobs(), Zone())]
        self.lines += ads.table_lines(pool.ads.entries(pool.time), pool.time)
        self.objects.append(analysis_json(analysis))
        for job in self.lives.jobs():
            self.lines += jobs.ladder_lines(job, Zone())
            self.objects.append(jobs.job_json(job))

    def output(self):
        return "\n".join(self.lines) + json.dumps(self.objects, allow_nan=False)


def check_capture(path, keys=()):
    """Analyzes and renders a capture. Returns the `Printer`."""
    printer, counter = Printer(), ByteCounter()
    reading = Reading(path, keys, [printer, printer.lives], Settings(), tap=counter)
    list(reading.blocks())
    analysis = reading.analysis()
    printer.conclude(analysis)
    assert printer.output().replace("\n", "").isprintable()
    assert all(line.isprintable() for line in printer.lines)
    assert printer.open_transfers == 0
    coverage = analysis.coverage
    counts = (coverage.decoded, coverage.encrypted, coverage.unknown)
    assert min(counts) >= 0
    assert coverage.unknown == counter.unknown
    assert sum(counts) >= counter.tcp() if printer.has_udp else sum(counts) == counter.tcp()
    return printer


@contextmanager
def scratch_folder():
    with tempfile.TemporaryDirectory(prefix="cedarscope-fuzz-") as folder:
        yield Path(folder)
