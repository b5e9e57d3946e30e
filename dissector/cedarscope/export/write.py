"""Writes the kept records as a pcapng file, with the findings."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import BinaryIO, NamedTuple

from cedarscope import __version__
from cedarscope.capture.facts import CaptureFacts
from cedarscope.capture.writer import PcapngWriter
from cedarscope.export.carried import MAX_OCCURRENCES, comment, judged_label, occurrence_labels
from cedarscope.export.frames import label
from cedarscope.export.narrow import Scope, anchors, is_in_window
from cedarscope.export.spool import Kind, Record, Spool
from cedarscope.export.tcp import Stream
from cedarscope.findings.finding import Finding
from cedarscope.protocol.exported import EXPORT_MARK, EXPORT_VERSION

_TITLE = f"{EXPORT_MARK} = {EXPORT_VERSION}"
REBUILT = "Messages are decrypted, secrets are masked, file contents are left out, and TCP is rebuilt."


class Written(NamedTuple):
    packets: int
    findings: int
    sealed: int  # TCP messages that no key opened


class ExportFile:
    """A frame at either end keeps the time that the capture covered, which tells a silence from the capture's end."""

    def __init__(self, file: BinaryIO, time: float, about: str, comments: Sequence[str] = ()) -> None:
        self.writer = PcapngWriter(file)
        about = f"Written by cedarscope {__version__} in export format {EXPORT_VERSION}. {about}"
        self.writer.write(label(_TITLE), time, comments=[about, *comments])
        self.frames = 1  # the caller adds its own

    def end(self, time: float, labels: Iterable[str], judged: list[str], dropped: int) -> None:
        for text in labels:
            self.writer.write(label(text), time)
            self.frames += 1
        self.frames += 2
        self.writer.write(label(judged_label(judged, self.frames)), time)
        self.writer.write(label(f"{_TITLE}; end"), time)
        if dropped:
            self.writer.dropped(dropped, time)


def write(
    file: BinaryIO, spool: Spool, scope: Scope, capture: CaptureFacts, findings: list[Finding], judged: list[str]
) -> Written:
    """`judged` names the rules that the findings come from."""
    comments, general = _place(spool, scope, findings)
    rows = {
        id(each): [row for row, _ in anchors(spool, Finding([each]))]
        for finding in findings
        for each in finding.occurrences[:MAX_OCCURRENCES]
    }
    numbers = {row: 0 for found in rows.values() for row in found}  # each gets its frame in the export
    records = (found for found in spool.records() if is_in_window(found[1], scope))
    first = next(records, None)
    time = min(max(capture.first, scope.since), first[1].time if first else capture.last)
    export, sealed = ExportFile(file, time, REBUILT, general), 0
    streams: dict[int, Stream] = {}
    for row, record in chain([first] if first else [], records):
        time, texts = record.time, comments.get(row, [])
        sealed += record.kind == Kind.SEALED
        if row in numbers:
            numbers[row] = export.frames + 1
        for frame in _frames(spool, streams, record):
            export.writer.write(frame, time, comments=texts)
            export.frames, texts = export.frames + 1, []
    labels = occurrence_labels(findings, lambda each: sorted({numbers[row] for row in rows.get(id(each), [])} - {0}))
    export.end(max(time, min(capture.last, scope.until)), labels, judged, capture.dropped)
    return Written(export.frames, len(findings), sealed)


def _frames(spool: Spool, streams: dict[int, Stream], record: Record) -> Iterator[bytes]:
    number = record.conversation
    if record.kind == Kind.DATAGRAM:
        yield record.data
    elif record.kind == Kind.OVER:
        streams.pop(number, None)
    else:
        if number not in streams:
            streams[number] = Stream(spool.plan(number))
        yield from streams[number].frames(record)


def _place(spool: Spool, scope: Scope, findings: list[Finding]) -> tuple[dict[int, list[str]], list[str]]:
    """The comments by row, and those of findings that have no packet in the export."""
    comments: dict[int, list[str]] = {}
    general = []
    for finding in findings:
        places = dict(anchors(spool, finding)).items()
        rows = [row for row, record in places if spool.is_kept(record.conversation) and is_in_window(record, scope)]
        for row in rows:
            comments.setdefault(row, []).append(comment(finding))
        if not rows:
            general.append(comment(finding))
    return comments, general
