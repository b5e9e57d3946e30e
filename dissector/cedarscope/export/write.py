"""Writes the kept records as a pcapng file, with the findings."""

from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO, NamedTuple

from cedarscope.capture.facts import CaptureFacts
from cedarscope.export.carried import comment
from cedarscope.export.file import add_labels, begin_rebuilt, end_rebuilt
from cedarscope.export.narrow import Scope, anchors, is_in_window
from cedarscope.export.spool import Kind, Record, Spool
from cedarscope.export.tcp import Stream
from cedarscope.findings.finding import Finding


class Written(NamedTuple):
    packets: int
    findings: int
    sealed: int  # TCP messages that no key opened


def write(
    file: BinaryIO, spool: Spool, scope: Scope, capture: CaptureFacts, findings: list[Finding], judged: list[str]
) -> Written:
    """`judged` names the rules that the findings come from."""
    comments, general = _place(spool, scope, findings)
    rows = {
        id(each): [row for row, _ in anchors(spool, Finding([each]))]
        for finding in findings
        for each in finding.occurrences
    }
    numbers = {row: 0 for found in rows.values() for row in found}  # each gets its frame in the export
    records = (found for found in spool.records() if is_in_window(found[1], scope))
    first = next(records, None)
    time = min(max(capture.first, scope.since), first[1].time if first else capture.last)
    writer, sealed = begin_rebuilt(file, time, general), 0
    streams: dict[int, Stream] = {}
    for row, record in chain([first] if first else [], records):
        time, texts = record.time, comments.get(row, [])
        sealed += record.kind == Kind.SEALED
        if row in numbers:
            numbers[row] = writer.frames + 1
        for frame in _frames(spool, streams, record):
            writer.write(frame, time, comments=texts)
            texts = []
    time = max(time, min(capture.last, scope.until))
    end_rebuilt(writer, time, capture.dropped)
    add_labels(writer, time, findings, judged, lambda each: sorted({numbers[row] for row in rows[id(each)]} - {0}))
    return Written(writer.frames, len(findings), sealed)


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
