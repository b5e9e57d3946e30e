"""What `extcap` streams from a capture. Wireshark takes all on stderr for an error, so notes become comments."""

import argparse
import math
from typing import BinaryIO

from cedarscope.cli.progress import status_of
from cedarscope.export.stream import ExportStream
from cedarscope.findings.catalogue import CATALOGUE
from cedarscope.findings.settings import Settings
from cedarscope.pipeline.reading import Reading


def stream_folder(args: argparse.Namespace, output: BinaryIO) -> int:
    stream = ExportStream(output)
    reading = Reading(args.folder, [args.keys] if args.keys else [], settings=Settings(), tap=stream.tap)
    stream.is_condor_port = reading.pool.directory.is_condor_port
    for _ in reading.blocks():
        stream.write_due(reading.engine.sink.now())
    analysis, end = reading.analysis(), reading.capture.last
    stream.write_due(math.inf)
    for note in analysis.notes:
        stream.tell(f"note: {note}", end)
    for finding in analysis.findings:
        stream.announce(finding, end)
    stream.finish(end, analysis.findings, list(CATALOGUE), analysis.capture.dropped)
    return status_of(analysis.capture)
