"""Replays a capture to `cedarscope capture` between two network namespaces, and reports drops and CPU time.

Needs root and tcpreplay. The namespaces are joined only to each other. See docs/performance.md.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from live import inside, run, wire


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def replay(capture: Path, rate: int, seconds: int) -> None:
    # --unique-ip gives each pass new hosts, so that every connection has to be told apart again.
    options = ["--preload-pcap", "--no-flow-stats", "--loop=0", "--unique-ip", f"--pps={rate}", "--pps-multi=100"]
    options += ["--timer=nano", f"--limit={rate * seconds}"]
    with wire() as (sender, watcher), tempfile.TemporaryDirectory() as folder:
        # The manifest counts only the drops within the ring, so the ring must never turn.
        command = [sys.executable, "-m", "cedarscope", "capture", "-o", folder, "--no-keys", "--limit=1000000"]
        with subprocess.Popen([*inside(watcher), *command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as ours:
            assert ours.stderr
            try:
                if b"recording" not in (said := ours.stderr.readline()):
                    sys.exit(said.decode())
                before = cpu_seconds(ours.pid)
                report = run(*inside(sender), "tcpreplay", "-i", "eth0", *options, str(capture))
                used = cpu_seconds(ours.pid) - before
                ours.terminate()
                next(line for line in ours.stderr if b"saved" in line)
            finally:
                ours.kill()
        dropped = json.loads(Path(folder, "cedarscope-capture.json").read_text())["dropped"]
        size = sum(path.stat().st_size for path in Path(folder).iterdir())
    sent, took = map(float, re.findall(r"Actual: (\d+) packets .* sent in ([\d.]+) seconds", report)[0])
    print(
        f"{rate:,} packets/s asked, {sent / took:,.0f} sent for {took:.0f} s: {dropped:,} dropped;"
        f" {size / took / 1e6:,.0f} MB/s written; {used / took:.0%} of a core",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("capture", type=Path, help="an uncompressed pcap of Ethernet frames")
    parser.add_argument("--rates", type=int, nargs="+", default=[100_000], help="packets a second, one run each")
    parser.add_argument("--seconds", type=int, default=10, help="the length of each run; all of it is written to disk")
    args = parser.parse_args()
    for rate in args.rates:
        replay(args.capture, rate, args.seconds)


if __name__ == "__main__":
    main()
