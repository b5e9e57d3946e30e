"""Say what went wrong in a capture, worst first, and who talked."""

import argparse
import json
from functools import partial

from cedarscope.cli import UNUSABLE, complain
from cedarscope.cli.options import Selection, add_input, add_listing, add_logs
from cedarscope.cli.progress import follow, status_of
from cedarscope.cli.settings import add_settings, settings_of
from cedarscope.findings.finding import Finding, rank
from cedarscope.findings.occurrence import SEVERITIES, Occurrence
from cedarscope.pipeline.analysis import analyze
from cedarscope.pipeline.pipeline import Analysis
from cedarscope.pool.pool import PoolObserver
from cedarscope.reports.overview import Omitted
from cedarscope.reports.summary import summary_lines
from cedarscope.reports.summary_json import analysis_json

FAILED = 1  # the exit status when --fail-on is met


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 analyzed; 1 --fail-on was met; 2 bad usage, unreadable input or an unseen --host."
    add_input(parser)
    add_listing(parser)
    add_logs(parser)
    parser.add_argument(
        "--fail-on",
        choices=SEVERITIES,
        metavar="LEVEL",
        help=f"exit with status 1 on a finding of this level or worse: {', '.join(SEVERITIES)}",
    )
    parser.add_argument("--html", metavar="FILE", help="also write a self-contained report, with secrets masked")
    spread = parser.add_mutually_exclusive_group()
    spread.add_argument("--workers", type=_count, metavar="N", help="decode each host's folder apart, in N processes")
    spread.add_argument("--scheduler", metavar="ADDRESS", help="the same, on the workers of this Dask scheduler")
    add_settings(parser)


def run(args: argparse.Namespace) -> int:
    report = None
    if args.html is not None:
        from cedarscope.cli.html_file import HtmlFile  # Jinja2 takes as long to import as a small capture to read

        report = HtmlFile(args)
    folders = []
    if args.logs:  # most runs have none, and are quicker without these modules
        from cedarscope.logs.folder import log_folders

        folders = log_folders(args.logs)
    whole = _analyze(args, [report.details] if report else [])
    selection = Selection(args, whole.capture, whole.pool.directory)
    narrowed = [finding.narrowed(partial(_is_selected, selection)) for finding in whole.findings]
    analysis = whole._replace(findings=sorted(filter(None, narrowed), key=rank))
    if folders:
        from cedarscope.logs.pool_logs import Logs

        logs = Logs(folders, analysis.pool)
        analysis = analysis._replace(quotes=logs.about_each(analysis.findings))
        for line in logs.unused():
            complain(line)
    omitted = Omitted(len(whole.findings) - len(analysis.findings), selection.never_seen())
    try:
        if args.json:
            print(json.dumps(analysis_json(analysis, omitted), indent=2), flush=True)
        else:
            print("\n".join(summary_lines(analysis, args.zone, omitted)), flush=True)
    finally:  # neither output is lost if the other fails, as it does under `| head`
        if report:
            report.write(analysis, omitted)
    if args.fail_on and (unseen := selection.hosts_never_seen()):
        complain(unseen[0])
        return UNUSABLE
    return status_of(analysis.capture) or _status(analysis.findings, args.fail_on)


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of processes")
    return int(text)


def _analyze(args: argparse.Namespace, observers: list[PoolObserver]) -> Analysis:
    inputs = (args.capture, args.keys, settings_of(args), observers)
    if args.scheduler is not None:
        from cedarscope.pipeline.fleet.executors import dask_workers

        with dask_workers(args.scheduler, complain) as executor:
            analysis = analyze(*inputs, executor=executor)
    elif args.workers:
        analysis = analyze(*inputs, workers=args.workers)
    else:
        return analyze(*inputs, follow)
    for note in analysis.notes:
        complain(note)
    return analysis


def _is_selected(selection: Selection, occurrence: Occurrence) -> bool:
    # One with no party is about the capture itself, and so concerns every host.
    has_host = not occurrence.parties or selection.has_party(*occurrence.parties)
    return has_host and selection.has_time(occurrence.first, occurrence.last)


def _status(findings: list[Finding], fail_on: str | None) -> int:
    failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1] if fail_on else ()
    return FAILED if any(finding.severity in failing for finding in findings) else 0
