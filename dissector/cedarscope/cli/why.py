"""Say why a job is idle, held, slow or starting again, or why a machine is missing."""

import argparse
import json
from datetime import UTC

from cedarscope.cli import complain, options
from cedarscope.cli.progress import follow, status_of
from cedarscope.cli.settings import add_settings, settings_of
from cedarscope.logs.folder import log_folders
from cedarscope.logs.pool_logs import Logs
from cedarscope.pipeline.analysis import analyze
from cedarscope.why.question import Question
from cedarscope.why.report import answer_json, answer_lines
from cedarscope.zone import Zone


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "subject",
        metavar="SUBJECT",
        help="a job (12.0, 12, ap#12.0 or a GlobalJobId) or a machine (ep1, ep1.pool.example, slot1@ep1 or an address)",
    )
    options.add_input(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")
    options.add_logs(parser)
    options.add_zone(parser)
    add_settings(parser)


def run(args: argparse.Namespace) -> int:
    question, folders = Question(args.subject), log_folders(args.logs)
    analysis = analyze(args.capture, args.keys, settings_of(args), [question.observer], follow)
    logs = Logs(folders, analysis.pool) if folders else None
    for line in logs.unused() if logs else ():
        complain(line)
    if args.json:
        print(json.dumps(answer_json(question.answer(analysis, Zone(UTC), logs)), indent=2), flush=True)
    else:
        print("\n".join(answer_lines(question.answer(analysis, args.zone, logs), args.zone)), flush=True)
    for limit in analysis.pool.limits.values():
        complain(f"the answer may be incomplete: {limit.detail} ({limit.name})")
    return status_of(analysis.capture)
