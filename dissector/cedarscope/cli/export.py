"""Writes a capture's messages, decrypted and with secrets masked, as a pcapng file for Wireshark or for sharing.
File contents are left out, and findings become packet comments."""

import argparse
import re
import sqlite3
import sys
from contextlib import AbstractContextManager, closing, nullcontext
from functools import partial
from pathlib import Path
from typing import BinaryIO

from cedarscope.capture import Capture
from cedarscope.capture.export_notes import SIGNATURE
from cedarscope.capture.inputs import host_folders
from cedarscope.cli import complain
from cedarscope.cli.options import Selection, add_input, add_selection
from cedarscope.cli.overwriting import input_paths, is_among
from cedarscope.cli.progress import follow, status_of
from cedarscope.cli.settings import add_settings, settings_of
from cedarscope.errors import CedarscopeError
from cedarscope.export.headers import write_headers
from cedarscope.export.narrow import JobWatcher, conversations_of, findings_in, narrow
from cedarscope.export.scope import Scope
from cedarscope.export.spool import Spool, no_room
from cedarscope.export.tap import ExportTap
from cedarscope.export.write import Written, write
from cedarscope.findings.catalogue import CATALOGUE
from cedarscope.findings.occurrence import Occurrence
from cedarscope.findings.words import counted
from cedarscope.output.whole_file import PRIVATE, write_whole
from cedarscope.pipeline.pipeline import Analysis
from cedarscope.pipeline.reading import Reading

STANDARD = "-"
_HEAD = 512  # bytes; an export's signature is on its first frame


def configure(parser: argparse.ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument("-o", "--output", required=True, metavar="OUT.pcapng", help="where to write; - for a pipe")
    add_selection(parser)
    parser.add_argument("--job", action="append", default=[], type=_job, help="only this job, such as 12.0")
    parser.add_argument(
        "--finding", action="append", default=[], metavar="NAME", help="only what this finding is about"
    )
    parser.add_argument(
        "--headers", action="store_true", help="write the real packets with no payload, as proof for a network team"
    )
    add_settings(parser)


def run(args: argparse.Namespace) -> int:
    if args.output != STANDARD and is_among(Path(args.output), _input_files(args)):
        raise CedarscopeError(f"{args.output} is one of the inputs; choose another name for the export")
    if args.output != STANDARD and _holds_something_else(Path(args.output)):
        raise CedarscopeError(f"{args.output} exists and is not an export, so it will not be replaced")
    if args.headers and any(name == STANDARD or Path(name).is_fifo() for name in args.capture):
        raise CedarscopeError("--headers reads the capture twice, so it cannot come from a pipe; save it in a file")
    try:
        with _output(args.output) as file, closing(Spool()) as spool:
            watcher = JobWatcher(spool, args.job)
            settings = settings_of(args)
            reading = Reading(args.capture, args.keys, [watcher], settings, tap=ExportTap(spool))
            for _ in follow(reading):
                pass
            spool.finish()
            analysis = reading.analysis()
            if args.headers and analysis.capture.exports:
                raise CedarscopeError("--headers needs the original capture, and this is an export")
            scope = _scope(args, analysis, spool, watcher)
            kept = narrow(spool, scope, analysis.pool.directory, analysis.findings)
            findings = findings_in(spool, scope, analysis.findings)
            if not kept and not any(finding.parties or finding.name in args.finding for finding in findings):
                status_of(analysis.capture)
                raise CedarscopeError("nothing to export: the capture has no HTCondor traffic that fits the options")
            # A mute with no name may have hidden any finding, so then the absence of one proves nothing.
            judged = [name for name in CATALOGUE if all(mute.name not in ("", name) for mute in settings.mutes)]
            if args.headers:
                written = write_headers(file, Capture(args.capture), spool, scope, findings, judged)
            else:
                written = write(file, spool, scope, analysis.capture, findings, judged)
    except sqlite3.OperationalError as error:
        raise no_room(error) from None
    _report(args.output, written)
    return status_of(analysis.capture)


def _holds_something_else(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(_HEAD)
    return bool(head) and SIGNATURE not in head


def _job(text: str) -> str:
    match = re.fullmatch(r"(\d+)\.(\d+)", text)
    if match is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not a job id such as 12.0")
    return f"{int(match[1])}.{int(match[2])}"


def _scope(args: argparse.Namespace, analysis: Analysis, spool: Spool, watcher: JobWatcher) -> Scope:
    subjects = []
    if args.job:
        subjects.append(watcher.conversations())
        if unseen := watcher.never_seen(analysis.findings):
            hint = "; job ids may be encrypted, so give --keys" if analysis.coverage.encrypted else ""
            line = f"job {', '.join(unseen)} is not in the capture{hint}"
            if unseen == args.job and not subjects[-1]:
                raise CedarscopeError(line)
            complain(line)
    if args.finding:
        names = sorted({finding.name for finding in analysis.findings})
        if absent := [name for name in args.finding if name not in names]:
            raise CedarscopeError(f"the capture has no finding {absent[0]}; it has {', '.join(names) or 'none'}")
        subjects.append(conversations_of(spool, [each for each in analysis.findings if each.name in args.finding]))
    selection = Selection(args, analysis.capture, analysis.pool.directory)
    for line in selection.never_seen():
        complain(line)
    since, until = selection.span()
    return Scope(selection.has_host, partial(_is_about, args, selection), subjects, max(since, 0.0), until)


def _is_about(args: argparse.Namespace, selection: Selection, occurrence: Occurrence) -> bool:
    if not occurrence.parties:  # it is about the capture itself, and so concerns whatever is kept
        return True
    return (
        selection.has_party(*occurrence.parties)
        and selection.has_time(occurrence.first, occurrence.last)
        and (not args.job or occurrence.job in args.job)
        and (not args.finding or occurrence.name in args.finding)
    )


def _input_files(args: argparse.Namespace) -> list[Path]:
    places = [Path(place) for path in input_paths(args) for place in host_folders(str(path)) or [str(path)]]
    return [file for place in places for file in (place.iterdir() if place.is_dir() else [place])]


def _output(name: str) -> AbstractContextManager[BinaryIO]:
    """A file is private: it holds what the pool had encrypted."""
    if name != STANDARD:
        return write_whole(name, PRIVATE)
    if sys.stdout.isatty():
        raise CedarscopeError("an export is binary; give -o a file, or use a pipe")
    return nullcontext(sys.stdout.buffer)


def _report(output: str, written: Written) -> None:
    place = "standard output" if output == STANDARD else output
    complain(f"wrote {counted(written.packets, 'packet')} and {counted(written.findings, 'finding')} to {place}")
    if written.sealed:
        complain(f"no key opened {written.sealed:,} of the messages, so only their lengths were kept; see --keys")
