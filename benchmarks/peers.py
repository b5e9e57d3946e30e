"""Times cedarscope beside tshark and Suricata, in one run, and prints a Markdown table. See docs/performance.md."""

import argparse
import gzip
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SMALL = Path(__file__).resolve().parents[1] / "pcaps/23.9/healthy.stock"
LIBRARY = "import sys; from cedarscope import api; {}"
SESSION = (
    "import sys; from scapy.sendrecv import sniff; from cedarscope.layers import CedarSession; "
    "sniff(offline=sys.argv[1], session=CedarSession(keys=sys.argv[2:]), store=False)"
)
TSHARK = "tshark -n -q -z conv,tcp"
# Its fastest form here: no rules, no checksums, no event log, one thread.
SURICATA = "suricata --disable-detection -k none --set outputs.1.eve-log.enabled=no --runmode single -l /tmp"
KEYS = "busy.stock/keys.log"
# A name, the capture, the key log, and the command's words or a Python program.
CASES = [
    ("`busy.stock`, no keys", "busy.stock.pcap", None, "analyze"),
    ("`busy.raw`", "busy.raw.pcap", None, "analyze"),
    ("`busy.stock`, keys", "busy.stock.pcap", KEYS, "analyze"),
    ("20,000 slots, 10 min", "pool.pcap", "pool.keys", "analyze"),
    ("20,000 slots, 100 min", "pool-long.pcap", "pool.keys", "analyze"),
    ("200,000 slots, 10 min", "pool-wide.pcap", "pool.keys", "analyze"),
    ("5,000 of 10,000 hosts die", "outage.pcap", "pool.keys", "analyze"),
    ("10,000 jobs", "jobs.pcap", None, "analyze"),
    ("100,000 jobs", "jobs-long.pcap", None, "analyze"),
    ("A small capture, keys", "small.pcap", "small.keys", "analyze"),
    ("One 2.5 GB transfer, no keys", "transfer.pcap", None, "analyze"),
    ("One 2.5 GB transfer, key", "transfer.pcap", "transfer.keys", "analyze"),
    ("50,000 short connections", "storm.pcap", None, "analyze"),
    ("Mostly not HTCondor", "foreign.pcap", None, "analyze"),
    ("`busy.stock`, a million keys", "busy.stock.pcap", "million.keys", "analyze"),
    ("`busy.stock`, no key fits", "busy.stock.pcap", "wrong.keys", "analyze"),
    ("`transfers --extract`, 2.5 GB", "transfer.pcap", "transfer.keys", "transfers --extract {out}"),
    ("`ads --json`, 20,000 slots", "pool.pcap", "pool.keys", "ads --json"),
    ("`jobs`, 100,000 jobs", "jobs-long.pcap", None, "jobs"),
    ("`analyze --html`, 100,000 jobs", "jobs-long.pcap", None, "analyze --html {out}"),
    ("`live -i -`, 200,000 slots", "pool-wide.pcap", "pool.keys", "live -i -"),
]
# Each of these runs on busy.stock with its keys, and on the small capture.
INTERFACES = {
    **{
        re.sub(r" \{.*", "", words): words
        for words in (
            *("analyze", "analyze --json", "analyze --html {out}", "why 1.0", "why 1.0 --logs {logs}", "why ep1"),
            *("who --by user", "who --by constraint", "messages", "messages -v", "messages --json"),
            *("ads", "ads --json", "ads --constraint Cpus>0", "ads --history slot1@ep1", "transfers"),
            *("transfers --extract {out}", "jobs", "export -o {out}", "export --headers -o {out}", "live -i -"),
        )
    },
    "api.analyze": LIBRARY.format("api.analyze(sys.argv[1], sys.argv[2:])"),
    "api.events": LIBRARY.format("sum(1 for _ in api.events(sys.argv[1], sys.argv[2:]))"),
    "CedarSession": SESSION,
}


def measure(argv, rounds, piped=os.devnull):
    """The least wall time and the most memory of a whole process. What takes over 10 s runs once."""
    seconds, megabytes = [], []
    while len(seconds) < rounds and sum(seconds[:1]) < 10:
        with tempfile.TemporaryDirectory() as scratch, open(piped) as stdin:
            words = [str(word).replace("{out}", f"{scratch}/out") for word in argv]
            started = time.perf_counter()
            process = subprocess.Popen(
                words, cwd=scratch, stdin=stdin, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            _, status, usage = os.wait4(process.pid, 0)
            seconds.append(time.perf_counter() - started)
            process.returncode = status
        if status:
            sys.exit(f"failed: {' '.join(words)}")
        megabytes.append(usage.ru_maxrss / 1024)
    return min(seconds), max(megabytes)


def inside(root, folder, *argv):
    """A program of a lab root, with the loads at /mnt."""
    script = 'mount --bind "$1" "$0/mnt" && mount -t proc proc "$0/proc" && shift && exec chroot "$0" "$@"'
    return ["unshare", "-m", "sh", "-c", script, root, folder, *argv]


def ours(folder, capture, keys, words, rounds):
    keys = [folder / keys] if keys else []
    if words.startswith("import"):
        return measure([sys.executable, "-c", words, folder / capture, *keys], rounds)
    words = [word.replace("{logs}", f"{folder}/logs/ep1") for word in words.split()]
    argv = [sys.executable, "-m", "cedarscope", *words, *(f"--keys={path}" for path in keys)]
    return measure(argv, rounds, folder / capture) if words[0] == "live" else measure([*argv, folder / capture], rounds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loads", type=lambda text: Path(text).resolve(), help="holds the lab's busy.stock and busy.raw")
    parser.add_argument("--tshark", metavar="ROOT", help="a lab root with tshark 4.6")
    parser.add_argument("--suricata", metavar="ROOT", help="a lab root with Suricata 7")
    parser.add_argument("--only", default="", metavar="PATTERN", help="the cases whose names match")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scale", default="1", help="of the built loads, when they are first made")
    args = parser.parse_args()
    folder = args.loads
    (folder / "small.pcap").write_bytes(gzip.decompress((SMALL / "capture.pcap.gz").read_bytes()))
    shutil.copy(SMALL / "keys.log", folder / "small.keys")
    shutil.unpack_archive(folder / "busy.stock/logs.tar.xz", folder / "logs", filter="data")
    # In another process, since a child starts with its parent's peak memory.
    subprocess.run([sys.executable, Path(__file__).with_name("loads.py"), folder, args.scale], check=True)

    peers = {"tshark": (args.tshark, TSHARK), "Suricata": (args.suricata, SURICATA)}
    peers, theirs = {name: peer for name, peer in peers.items() if peer[0]}, {}
    titles = ["Seconds", "Peak MB", *(f"Speed, {name} = 1" for name in peers)]

    def figures_of(capture, keys, words):
        subprocess.run(["cat", folder / capture], stdout=subprocess.DEVNULL, check=True)  # into the page cache
        if capture not in theirs:
            runs = [inside(root, folder, *line.split(), "-r", f"/mnt/{capture}") for root, line in peers.values()]
            theirs[capture] = [measure(argv, args.rounds) for argv in runs]
        seconds, megabytes = ours(folder, capture, keys, words, args.rounds)
        return f"{seconds:.2f}", f"{megabytes:.0f}", *(f"{taken / seconds:.2f}" for taken, _ in theirs[capture])

    print_head("Case", *titles)
    for name, *case in CASES:
        if re.search(args.only, name):
            print_row(name, *figures_of(*case))
    print()
    print_head("Interface", *titles, "Seconds, small")
    for name, words in INTERFACES.items():
        if re.search(args.only, name):
            small = figures_of("small.pcap", "small.keys", words)[0]
            print_row(f"`{name}`", *figures_of("busy.stock.pcap", KEYS, words), small)
    print()
    print_head("Load", "MB", *(title for name in peers for title in (f"{name}: seconds", "peak MB")))
    for capture, results in theirs.items():
        figures = [figure for seconds, megabytes in results for figure in (f"{seconds:.2f}", f"{megabytes:.0f}")]
        print_row(capture, f"{(folder / capture).stat().st_size / 1e6:.1f}", *figures)


def print_head(*titles):
    print_row(*titles)
    print("|---|" + "--:|" * (len(titles) - 1))


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
