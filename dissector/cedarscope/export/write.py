"""Writes the kept records as a pcapng file, with the findings."""

import io
from itertools import chain
from typing import BinaryIO, Final, NamedTuple, cast

from cedarscope.capture.facts import CaptureFacts
from cedarscope.export.carried import comment
from cedarscope.export.file import add_labels, begin_rebuilt, end_rebuilt
from cedarscope.export.narrow import anchors
from cedarscope.export.record import DATAGRAM, OVER, SEALED, ExportRecord
from cedarscope.export.scope import Scope, is_in_window
from cedarscope.export.spool import Spool
from cedarscope.export.tcp import Rebuilder
from cedarscope.findings.finding import Finding

_BUFFER: Final = 1 << 18  # bytes; with the usual 8 kB, each ad would be a system call


class Written(NamedTuple):
    packets: int
    findings: int
    sealed: int  # TCP messages that no key opened


def write(
    file: BinaryIO, spool: Spool, scope: Scope, capture: CaptureFacts, findings: list[Finding], judged: list[str]
) -> Written:
    """`judged` names the rules that the findings come from."""
    buffer = io.BufferedWriter(cast(io.RawIOBase, file), _BUFFER)
    try:
        return _write(buffer, spool, scope, capture, findings, judged)
    finally:
        buffer.detach()


def _write(
    file: BinaryIO, spool: Spool, scope: Scope, capture: CaptureFacts, findings: list[Finding], judged: list[str]
) -> Written:
    comments, general = _place(spool, scope, findings)
    occurrences = [each for finding in findings for each in finding.occurrences]
    rows = {id(each): [record.row for record in anchors(spool, Finding([each]))] for each in occurrences}
    numbers = dict.fromkeys(chain(comments, *rows.values()), 0)  # each gets its frame in the export
    records = spool.records(scope)
    first = next(records, None)
    time = min(max(capture.first, scope.since), first.time if first else capture.last)
    writer, sealed = begin_rebuilt(file, time, general), 0
    rebuilders: dict[int, Rebuilder] = {}
    for record in chain([first] if first else [], records):
        time, frames = record.time, _frames(spool, rebuilders, record)
        sealed += record.kind == SEALED
        if record.row in numbers and frames:
            writer.write(frames.pop(0), time, comments=comments.get(record.row, []))
            numbers[record.row] = writer.frames
        for frame in frames:
            writer.write(frame, time)
    time = max(time, min(capture.last, scope.until))
    end_rebuilt(writer, time, capture.dropped)
    add_labels(writer, time, findings, judged, lambda each: sorted({numbers[row] for row in rows[id(each)]} - {0}))
    return Written(writer.frames, len(findings), sealed)


def _frames(spool: Spool, rebuilders: dict[int, Rebuilder], record: ExportRecord) -> list[bytes]:
    number = record.conversation
    if record.kind == DATAGRAM:
        return [record.data]
    if record.kind == OVER:
        rebuilders.pop(number, None)
        return []
    if number not in rebuilders:
        rebuilders[number] = Rebuilder(spool.plan(number))
    return rebuilders[number].frames(record)


def _place(spool: Spool, scope: Scope, findings: list[Finding]) -> tuple[dict[int, list[str]], list[str]]:
    """The comments by row, and those of findings that have no packet in the export."""
    comments: dict[int, list[str]] = {}
    general = []
    for finding in findings:
        places = {record.row: record for record in anchors(spool, finding)}.items()
        rows = [row for row, record in places if spool.is_kept(record.conversation) and is_in_window(record, scope)]
        for row in rows:
            comments.setdefault(row, []).append(comment(finding))
        if not rows:
            general.append(comment(finding))
    return comments, general
