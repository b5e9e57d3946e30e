"""Say what went wrong in a capture, worst first, and who talked."""

import argparse
import json

from cedarscope.cli import complain
from cedarscope.cli.options import Selection, add_input, add_listing
from cedarscope.cli.progress import follow, status_of
from cedarscope.cli.settings import add_settings, settings_of
from cedarscope.findings.finding import SEVERITIES, Finding
from cedarscope.pipeline.analysis import Analysis, analyze
from cedarscope.pool.state import PoolObserver
from cedarscope.reports.summary import summary_lines
from cedarscope.reports.summary_json import analysis_json

FAILED = 1  # the exit status when --fail-on is met


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 analysed; 1 --fail-on was met; 2 bad usage or unreadable input."
    add_input(parser)
    add_listing(parser)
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
    whole = _analyze(args, [report.recorder] if report else [])
    analysis = whole._replace(findings=_selected(args, whole))
    left_out = len(whole.findings) - len(analysis.findings)
    try:
        if args.json:
            print(json.dumps(analysis_json(analysis, left_out), indent=2), flush=True)
        else:
            print("\n".join(summary_lines(analysis, left_out)), flush=True)
    finally:  # neither output is lost if the other fails, as it does under `| head`
        if report:
            report.write(analysis, left_out)
    return status_of(analysis.capture) or _status(analysis.findings, args.fail_on)


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of processes")
    return int(text)


def _analyze(args: argparse.Namespace, observers: list[PoolObserver]) -> Analysis:
    inputs = (args.capture, args.keys, settings_of(args), observers)
    if args.scheduler is not None:
        from cedarscope.fleet.executors import dask_workers

        with dask_workers(args.scheduler, complain) as executor:
            analysis = analyze(*inputs, executor=executor)
    elif args.workers:
        analysis = analyze(*inputs, workers=args.workers)
    else:
        return analyze(*inputs, follow)
    for note in analysis.notes:
        complain(note)
    return analysis


def _selected(args: argparse.Namespace, analysis: Analysis) -> list[Finding]:
    selection = Selection(args, analysis.capture, analysis.pool.directory)
    # A finding with no host is about the capture itself, and so concerns every host.
    return [
        finding
        for finding in analysis.findings
        if (not finding.hosts or selection.has_host(*finding.hosts)) and selection.has_time(finding.first, finding.last)
    ]


def _status(findings: list[Finding], fail_on: str | None) -> int:
    failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1] if fail_on else ()
    return FAILED if any(finding.severity in failing for finding in findings) else 0
