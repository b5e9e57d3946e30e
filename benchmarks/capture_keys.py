"""Runs `cedarscope capture`, with keys, on the central manager of a real pool in the lab, and reports what it costs.

Needs root and a lab root. See docs/performance.md.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from capture import cpu_seconds
from cedarscope import api

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from lab import Pool

SLOTS = "NUM_CPUS = {0}\nNUM_SLOTS_TYPE_1 = {0}\nSLOT_TYPE_1 = cpus=1\nSLOT_TYPE_1_PARTITIONABLE = false\n"


def children_of(pid):
    return [int(child) for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()]


def record(pool, folder, seconds):
    """The CPU seconds of `capture` and its helpers, while a tool makes one new session after another."""
    command = [*pool.in_network("cm"), sys.executable, "-m", "cedarscope", "capture", "-o", folder]
    command += ["--pid", str(pool.pids("cm", "condor_collector")[0])]
    with subprocess.Popen(
        [*pool.in_network("cm"), *command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as ours:
        try:
            if not any(b"recording" in line for line in ours.stderr):
                sys.exit("capture did not start")
            processes, end = [ours.pid, *children_of(ours.pid)], time.monotonic() + seconds
            before = sum(map(cpu_seconds, processes))
            while time.monotonic() < end:
                pool.sh("desk", "condor_status -limit 20")
            return sum(map(cpu_seconds, processes)) - before
        finally:
            ours.terminate()
            ours.communicate()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="a lab root")
    parser.add_argument("--slots", type=int, default=600, help="each sends an update every 2 s")
    parser.add_argument("--seconds", type=int, default=60)
    args = parser.parse_args()
    os.environ.pop("SUDO_UID", None)
    config = "ALL_DEBUG = D_ALWAYS\nUPDATE_INTERVAL = 2\nMEMORY = 400000"
    with Pool(args.root, config=config) as pool, tempfile.TemporaryDirectory() as folder:
        pool.add("ep1", SLOTS.format(args.slots))
        pool.up("cm", "ep1", "desk")
        pool.ready()
        used = record(pool, folder, args.seconds)
        found = api.analyze(folder)
    capture, coverage = found.capture, found.coverage
    print(
        f"{args.slots:,} slots for {args.seconds} s: {capture.packets:,} packets, {capture.dropped:,} dropped;"
        f" {coverage.decoded / 1e6:,.1f} MB decoded, {coverage.encrypted / 1e6:,.1f} MB not;"
        f" {used / args.seconds:.1%} of a core"
    )


if __name__ == "__main__":
    main()
