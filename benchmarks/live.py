"""Replays a capture to `cedarscope live` between two network namespaces, and reports drops, CPU time and memory.

Needs root and tcpreplay. The namespaces are joined only to each other. See docs/live.md.
"""

import argparse
import http.client
import re
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

METRICS_PORT = 9718
SAMPLE_SECONDS = 60
LEAST_SHARE_SENT = 0.97  # a run in which tcpreplay falls further behind does not show that its rate is held


class Sample(NamedTuple):
    packets: int
    dropped: int
    decoded: int
    cpu_seconds: float
    resident: int


def run(*argv: str) -> str:
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True).stdout


def inside(namespace: str) -> list[str]:
    return ["ip", "netns", "exec", namespace]


@contextmanager
def wire() -> Iterator[tuple[str, str]]:
    """The sender's and the watcher's namespace. Each has an eth0 with no address, so nothing answers the replay."""
    sender, watcher = (f"bench{secrets.token_hex(4)}-{role}" for role in ("sender", "watcher"))
    with ExitStack() as stack:
        for namespace in (sender, watcher):
            run("ip", "netns", "add", namespace)
            stack.callback(run, "ip", "netns", "del", namespace)
            run(*inside(namespace), "sysctl", "-qw", "net.ipv6.conf.default.disable_ipv6=1")
        run("ip", "-n", sender, "link", "add", "eth0", "type", "veth", "peer", "name", "eth0", "netns", watcher)
        for namespace in (sender, watcher):
            run("ip", "-n", namespace, "link", "set", "eth0", "mtu", "65535", "up")  # offload makes long frames
        run("ip", "-n", watcher, "link", "set", "lo", "up")
        yield sender, watcher


def sample(watcher: str) -> Sample:
    """The metrics are on the namespace's own loopback, so this script fetches them from inside it."""
    text = run(*inside(watcher), sys.executable, __file__, "--print-metrics")
    values = {name: float(value) for name, value in re.findall(r"^([^#\s]\S*) (\S+)$", text, re.MULTILINE)}
    return Sample(
        int(values["cedarscope_packets_total"]),
        int(values["cedarscope_dropped_packets_total"]),
        int(values['cedarscope_payload_bytes_total{reading="decoded"}']),
        values["process_cpu_seconds_total"],
        int(values["process_resident_memory_bytes"]),
    )


def print_metrics() -> None:
    connection = http.client.HTTPConnection("127.0.0.1", METRICS_PORT, timeout=60)
    connection.request("GET", "/metrics")
    print(connection.getresponse().read().decode())


@contextmanager
def watching(watcher: str, command: list[str]) -> Iterator[None]:
    with tempfile.NamedTemporaryFile("r") as log, open(log.name, "w") as errors:
        argv = [*inside(watcher), *command, "-i", "eth0", "--json", "--metrics", str(METRICS_PORT)]
        with subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=errors) as live:
            try:
                while "watching" not in (said := Path(log.name).read_text()):
                    if live.poll() is not None:
                        sys.exit(said)
                    time.sleep(0.1)
                yield
            finally:
                live.send_signal(signal.SIGTERM)


def settled(watcher: str) -> Sample:
    """Once the decoder has emptied the kernel's buffer."""
    before = None
    while True:
        time.sleep(1.5)
        now = sample(watcher)
        if before is not None and now.packets == before.packets:
            return now
        before = now


def replay(capture: Path, rate: int, seconds: int, command: list[str]) -> None:
    # A second pass with the same addresses, ports and sequence numbers would be dismissed as copies and stragglers,
    # at almost no cost. --unique-ip gives each pass new hosts, and so new connections and new tables of ads.
    options = ["--preload-pcap", "--no-flow-stats", "--loop=0", "--unique-ip", f"--pps={rate}", "--pps-multi=100"]
    options += ["--timer=nano", f"--limit={rate * seconds}"]
    with wire() as (sender, watcher), watching(watcher, command):
        start = sample(watcher)
        argv = [*inside(sender), "tcpreplay", "-i", "eth0", *options, str(capture)]
        with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as tcpreplay:
            try:
                report = follow(tcpreplay, watcher)
            finally:
                tcpreplay.kill()
        end = settled(watcher)
    totals = re.search(r"Actual: (\d+) packets .* sent in ([\d.]+) seconds", report)
    if totals is None:
        sys.exit(report)
    sent, took = int(totals[1]), float(totals[2])
    verdict = "DROPS" if end.dropped else "held" if sent / took >= rate * LEAST_SHARE_SENT else "sender too slow"
    print(
        f"{rate:,} packets/s asked, {sent / took:,.0f} sent for {took:.0f} s: {verdict}. {sent:,} sent,"
        f" {end.packets:,} decoded, {end.dropped:,} dropped, {sent - end.packets - end.dropped:,} filtered out;"
        f" {end.decoded / 1e6:,.0f} MB readable; {(end.cpu_seconds - start.cpu_seconds) / took:.0%} of a core;"
        f" {end.resident / 2**20:.0f} MiB resident",
        flush=True,
    )


def follow(tcpreplay: subprocess.Popen[str], watcher: str) -> str:
    """Prints a line a minute, and returns tcpreplay's report."""
    minutes = 0
    while True:
        try:
            return tcpreplay.communicate(timeout=SAMPLE_SECONDS)[0]
        except subprocess.TimeoutExpired:
            minutes += 1
            now = sample(watcher)
            print(f"  {minutes:3} min: {now.packets:13,} packets, {now.dropped:,} dropped,", end=" ")
            print(f"{now.resident / 2**20:.0f} MiB resident", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("capture", type=Path, help="an uncompressed pcap of Ethernet frames")
    parser.add_argument("--rates", type=int, nargs="+", default=[100_000], help="packets a second, one run each")
    parser.add_argument("--seconds", type=int, default=30, help="the length of each run")
    parser.add_argument("--keys", type=Path, help="the capture's key log")
    parser.add_argument("--cedarscope", default="cedarscope", help="the command to measure")
    args = parser.parse_args()
    for program in (args.cedarscope, "tcpreplay"):
        if not shutil.which(program):
            parser.error(f"{program} is not installed")
    with tempfile.NamedTemporaryFile("w") as keys:
        # The hints give the time of recording, which would send each search to the wrong end of the log.
        keys.write(re.sub(r" time=\S+", "", args.keys.read_text()) if args.keys else "")
        keys.flush()
        for rate in args.rates:
            replay(args.capture, rate, args.seconds, [args.cedarscope, "live", "--keys", keys.name])


if __name__ == "__main__":
    if sys.argv[1:] == ["--print-metrics"]:
        print_metrics()
    else:
        main()
