"""What must hold of any capture, however damaged."""

import json
import tempfile
from contextlib import contextmanager
from pathlib import Path

from cedarscope.pipeline.analysis import analyze
from cedarscope.pool.directory import Directory
from cedarscope.pool.lives import JobLives
from cedarscope.pool.state import PoolObserver
from cedarscope.reports import ads, jobs, messages, transfers
from cedarscope.reports.summary import summary_lines
from cedarscope.reports.summary_json import analysis_json


class Printer(PoolObserver):
    """Renders everything as the commands do, and counts the bytes that coverage must account for."""

    def __init__(self):
        self.lives = JobLives()
        self.lines = []
        self.objects = []
        self.connections = []
        self.has_udp = False
        self.open_transfers = 0
        self.unknown_bytes = 0

    def message(self, message):
        self.has_udp |= message.connection.flow is None
        self.unknown_bytes += message.captured if message.type == "UNKNOWN" else 0
        self.lines += [messages.message_line(message), *messages.field_lines(message)]
        self.objects.append(messages.message_json(message))

    fragment = message

    def lost_fragments(self, event):
        self.has_udp = True

    def ended(self, event):
        self.connections.append(event.connection)

    def tcp_bytes(self):
        return sum(end.sent - end.missed for each in self.connections if each.cedar for end in each.flow.ends)

    def transfer(self, event):
        self.open_transfers += -1 if event.over else 1
        if event.over:
            self.lines += transfers.transfer_lines(event.transfer, Directory())
            self.objects.append(transfers.transfer_json(event.transfer))

    def ad_changed(self, change):
        self.lines += ads.change_lines(change, Directory(), False, False)
        self.objects.append(ads.change_json(change, False))

    def conclude(self, analysis):
        pool = analysis.pool
        self.lines += [*summary_lines(analysis, 0), *jobs.table_lines(self.lives.jobs(), pool.directory)]
        self.lines += ads.table_lines(pool.ads.entries(pool.time), pool.time)
        self.objects.append(analysis_json(analysis, 0))
        for job in self.lives.jobs():
            self.lines += jobs.ladder_lines(job, pool.directory)
            self.objects.append(jobs.job_json(job))

    def output(self):
        return "\n".join(self.lines) + json.dumps(self.objects, allow_nan=False)


def check_capture(path, keys=()):
    """Analyzes and renders a capture. Returns the `Printer`."""
    printer = Printer()
    analysis = analyze(path, keys, observers=[printer, printer.lives])
    printer.conclude(analysis)
    assert printer.output().replace("\n", "").isprintable()
    assert all(line.isprintable() for line in printer.lines)
    assert printer.open_transfers == 0
    coverage = analysis.coverage
    counts = (coverage.decoded, coverage.encrypted, coverage.unknown)
    assert min(counts) >= 0
    assert coverage.unknown == printer.unknown_bytes
    assert sum(counts) >= printer.tcp_bytes() if printer.has_udp else sum(counts) == printer.tcp_bytes()
    return printer


@contextmanager
def scratch_folder():
    with tempfile.TemporaryDirectory(prefix="cedarscope-fuzz-") as folder:
        yield Path(folder)
