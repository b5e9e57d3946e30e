"""Writes the kept records as a pcapng file, with the findings as comments."""

from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO, NamedTuple

from cedarscope import __version__
from cedarscope.capture.facts import CaptureFacts
from cedarscope.capture.writer import PcapngWriter
from cedarscope.export.frames import label
from cedarscope.export.narrow import Scope, anchors
from cedarscope.export.spool import Kind, Record, Spool
from cedarscope.export.tcp import Stream
from cedarscope.findings.finding import Finding
from cedarscope.findings.occurrence import INFERRED
from cedarscope.protocol.exported import EXPORT_MARK, EXPORT_VERSION
from cedarscope.reports.text import safe

_TITLE = f"{EXPORT_MARK} = {EXPORT_VERSION}"
_ABOUT = (
    f"Written by cedarscope {__version__} in export format {EXPORT_VERSION}. Messages are decrypted, secrets are "
    "masked, file contents are left out, and TCP is rebuilt."
)


class Written(NamedTuple):
    packets: int
    findings: int
    sealed: int  # TCP messages that no key opened


def write(file: BinaryIO, spool: Spool, scope: Scope, capture: CaptureFacts, findings: list[Finding]) -> Written:
    """A frame at either end keeps the time that the capture covered, which tells a silence from the capture's end."""
    comments, general = _place(spool, scope, findings)
    noted = len({text for texts in comments.values() for text in texts}) + len(general)
    records = _in_window(spool, scope)
    first = next(records, None)
    time = min(max(capture.first, scope.since), first[1].time if first else capture.last)
    writer = PcapngWriter(file)
    writer.write(label(_TITLE), time, comments=[_ABOUT, *general])
    packets, sealed = 2, 0
    streams: dict[int, Stream] = {}
    for row, record in chain([first] if first else [], records):
        time, texts = record.time, comments.get(row, [])
        sealed += record.kind == Kind.SEALED
        for frame in _frames(spool, streams, record):
            writer.write(frame, time, comments=texts)
            packets, texts = packets + 1, []
    time = max(time, min(capture.last, scope.until))
    writer.write(label(f"{_TITLE}; end"), time)
    if capture.dropped:
        writer.dropped(capture.dropped, time)
    return Written(packets, noted, sealed)


def _is_in_window(record: Record, scope: Scope) -> bool:
    # A connection is kept from its start, which its later messages cannot be read without.
    return record.time <= scope.until and (record.time >= scope.since or record.kind != Kind.DATAGRAM)


def _in_window(spool: Spool, scope: Scope) -> Iterator[tuple[int, Record]]:
    return (found for found in spool.records() if _is_in_window(found[1], scope))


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
    """The comments by row, and those of findings that have no packet of their own."""
    comments: dict[int, list[str]] = {}
    general = []
    for finding in findings:
        places = dict(anchors(spool, finding))
        for row, record in places.items():
            if spool.is_kept(record.conversation) and _is_in_window(record, scope):
                comments.setdefault(row, []).append(comment(finding))
        if not places and (not finding.hosts or any(scope.has_host(host, host) for host in finding.hosts)):
            general.append(comment(finding))
    return comments, general


def comment(finding: Finding) -> str:
    qualities = [finding.severity]
    qualities += [INFERRED] if finding.certainty == INFERRED else []
    qualities += [f"{finding.count:,} times"] if finding.count > 1 else []
    return safe(f"cedarscope {finding.name} ({', '.join(qualities)}): {finding.summary} Next: {finding.advice}")
