"""Prints what the Lua dissector adds to tshark's time on a capture, for several kinds of run.

    python benchmarks/wireshark.py busy.raw/capture.pcap tshark

The last row is the floor for the filter on attributes: wireshark_floor.lua adds as many items, and decodes nothing.

Run it as an ordinary user: tshark 4.4 and later load no script for root.
"""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[1] / "lua" / "cedar.lua"
FLOOR = Path(__file__).resolve().with_name("wireshark_floor.lua")
# For each kind of run: tshark's options without the dissector and, if they differ, with it.
RUNS = {
    "no tree: statistics": (["-q", "-z", "conv,tcp"], None),
    "no tree: packet list": ([], None),
    "opening: colouring rules": (["--color"], None),
    "filter on a command": (["-Y", "tcp.port == 1"], ["-Y", "cedar.command == 442"]),
    "filter on an ad's name": (["-Y", "tcp.port == 1"], ["-Y", 'cedar.ad.name == "none"']),
    "filter on attributes": (["-Y", "tcp.port == 1"], ["-Y", 'cedar.ad.attr == "Offline = true"']),
}


def measure(command: list[str]) -> tuple[float, int]:
    """Processor seconds, and peak megabytes."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024


def attributes_per_frame(scripted: list[str]) -> float:
    counts = "io,stat,0,COUNT(frame)frame,COUNT(cedar.ad.attr)cedar.ad.attr"
    table = subprocess.run([*scripted, "-q", "-z", counts], capture_output=True, text=True, check=True).stdout
    ((frames, attributes),) = re.findall(r"<>[^|]*\| *(\d+) *\| *(\d+)", table)
    return int(attributes) / int(frames)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("capture")
    parser.add_argument("tshark", nargs=argparse.REMAINDER, help="the command; by default, tshark")
    args = parser.parse_args()
    tshark = args.tshark or ["tshark"]
    plain = [*tshark, "-n", "-r", args.capture]
    scripted = [*plain, "-X", f"lua_script:{SCRIPT}"]
    if subprocess.run([*plain, "-c", "1", "-Y", "cedar"], capture_output=True, check=False).returncode == 0:
        sys.exit("the dissector is installed, so there is nothing to compare with; set HOME to an empty folder")
    measure([*scripted, "-c", "1", "-Y", "cedar"])  # fails unless the script loads
    print(subprocess.run([*tshark, "-v"], capture_output=True, text=True, check=True).stdout.splitlines()[0])
    print(f"{'':26}{'without':>17}{'with':>17}{'ratio':>7}")
    runs = {name: (options, scripted + (own_options or options)) for name, (options, own_options) in RUNS.items()}
    floor = [*plain, "-X", f"lua_script:{FLOOR}", "-X", f"lua_script1:{attributes_per_frame(scripted):f}"]
    runs["floor for attributes"] = (["-Y", "tcp.port == 1"], [*floor, "-Y", 'floor.attr == "Offline = true"'])
    for name, (options, command) in runs.items():
        before, after = measure(plain + options), measure(command)
        cells = "".join(f"{seconds:7.1f} s{megabytes:5} MB" for seconds, megabytes in (before, after))
        print(f"{name:26}{cells}{after[0] / before[0]:7.2f}", flush=True)


if __name__ == "__main__":
    main()
