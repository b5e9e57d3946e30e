"""List each job's life, from match to exit. With no keys, each activation of a claim is listed by itself."""

import argparse

from cedarscope.cli import options
from cedarscope.cli.progress import explain_nothing, follow, status_of_listing
from cedarscope.pipeline.reading import Reading
from cedarscope.pool.jobs import Job, JobLives, totals_by_host, totals_by_user
from cedarscope.reports.jobs import job_json, ladder_lines, table_lines, total_json, total_lines
from cedarscope.reports.text import json_line

_TOTALS = {"user": totals_by_user, "host": totals_by_host}
_SHOWN_TOTALS = 10  # under the table of jobs


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    options.add_listing(parser)
    parser.add_argument(
        "--job", metavar="ID", help="draw this job as a ladder: an id such as 12.0, or a number from the # column"
    )
    parser.add_argument("--by", choices=_TOTALS, help="give only the totals, for each execute host or each user")


def run(args: argparse.Namespace) -> int:
    lives = JobLives()
    reading = Reading(args.capture, args.keys, [lives])
    selection = options.Selection(args, reading.capture, reading.pool.directory)
    for _ in follow(reading):
        pass
    everything = lives.jobs()
    jobs = [
        job
        for job in everything
        if args.job in (None, job.job, str(job.number))
        and selection.has_party(*job.parties())
        and selection.has_time(job.started, job.ended)
    ]
    if not jobs:
        explain_nothing("jobs", reading, "the access point or the execute host", seen=bool(everything))
    elif args.by and args.json:
        for total in _TOTALS[args.by](jobs):
            print(json_line(total_json(total, args.by)))
    elif args.by:
        print("\n".join(total_lines(_TOTALS[args.by](jobs), args.by)))
    elif args.json:
        for job in jobs:
            print(json_line(job_json(job)))
    elif args.job:
        print("\n\n".join("\n".join(ladder_lines(job, args.zone)) for job in jobs))
    else:
        print(*table_lines(jobs, args.zone), sep="\n")
        if len(jobs) > 1:
            _print_totals(jobs)
    return status_of_listing(reading, selection)


def _print_totals(jobs: list[Job]) -> None:
    for key, totals_of in _TOTALS.items():
        totals = totals_of(jobs)
        if any(total.name for total in totals):
            print("", *total_lines(totals[:_SHOWN_TOTALS], key), sep="\n")
        if len(totals) > _SHOWN_TOTALS:
            print(f"and {len(totals) - _SHOWN_TOTALS:,} more: --by {key} lists them all")
