"""List each job's life, from match to exit. With no keys, each activation of a claim is listed by itself."""

import argparse

from cedarscope.cli import options
from cedarscope.cli.progress import explain_nothing, follow, status_of_listing
from cedarscope.pipeline.reading import Reading
from cedarscope.pool.jobs import JobLives
from cedarscope.reports.jobs import job_json, ladder_lines, table_lines
from cedarscope.reports.text import json_line


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    options.add_listing(parser)
    parser.add_argument(
        "--job", metavar="ID", help="draw this job as a ladder: an id such as 12.0, or a number from the # column"
    )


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
        and selection.has_time(job.steps[0].time, job.steps[-1].time)
    ]
    if not jobs:
        explain_nothing("jobs", reading, "the access point or the execute host", seen=bool(everything))
    elif args.json:
        for job in jobs:
            print(json_line(job_json(job)))
    elif args.job:
        print("\n\n".join("\n".join(ladder_lines(job, args.zone)) for job in jobs))
    else:
        print("\n".join(table_lines(jobs, args.zone)))
    return status_of_listing(reading, selection)
