"""Times `analyze` in one process and with local workers, on a capture that is split into those of its hosts."""

import argparse
import os
import sys
import tempfile
from contextlib import ExitStack
from ipaddress import ip_address
from pathlib import Path

from peers import measure, print_head, print_row
from traffic import Pcap, records

IPV4 = b"\x08\x00"


def split(capture, fleet):
    """Gives each IPv4 packet to both of its hosts."""
    with ExitStack() as stack:
        pcaps = {}
        for time, data in records(capture):
            for address in {data[26:30], data[30:34]} if data[12:14] == IPV4 else ():
                if address not in pcaps:
                    folder = fleet / str(ip_address(address))
                    folder.mkdir()
                    pcaps[address] = Pcap(stack.enter_context(open(folder / "pool.pcap", "wb")))
                pcaps[address].write(time, data)
    os.sync()  # or writing them out would take time from the first run


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("capture", type=Path, help="an uncompressed pcap of Ethernet frames")
    parser.add_argument("--keys", type=lambda text: Path(text).resolve(), help="the capture's key log")
    parser.add_argument("--workers", default="2")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as fleet:
        split(args.capture, Path(fleet))
        command = [
            sys.executable,
            "-m",
            "cedarscope",
            "analyze",
            fleet,
            *([f"--keys={args.keys}"] if args.keys else []),
        ]
        alone = measure(command, args.rounds)[0]
        spread = measure([*command, "--workers", args.workers], args.rounds)[0]
        print_head("Capture", "Hosts", "Seconds, one process", f"{args.workers} workers", "Speed, one process = 1")
        print_row(
            args.capture.name, str(len(os.listdir(fleet))), f"{alone:.2f}", f"{spread:.2f}", f"{alone / spread:.2f}"
        )


if __name__ == "__main__":
    main()
