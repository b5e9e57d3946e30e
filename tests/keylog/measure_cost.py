"""What the key probes cost a real collector. As root:

PYTHONPATH=tests python tests/keylog/measure_cost.py ROOT
"""

import statistics
import sys
import time
from contextlib import nullcontext
from pathlib import Path

from cedarscope.keylog import record_keys
from lab import Pool, until

SLOTS, UPDATES, ROUNDS = 600, 3000, 9


def cpu_microseconds(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1000


def cost_per_update(pool):
    collector = pool.pids("cm", "condor_collector")[0]
    before = cpu_microseconds(collector)
    pool.sh("ep1", "condor_advertise -tcp -multiple UPDATE_STARTD_AD ads")
    time.sleep(0.5)  # the collector works off what is queued
    return (cpu_microseconds(collector) - before) / UPDATES


def main(root):
    with Pool(root, config="ALL_DEBUG =\nUPDATE_INTERVAL = 300") as pool:
        pool.up("cm", "ep1")
        until(lambda: "slot1@" in pool.sh("cm", "condor_status", check=False), "a slot")
        ad = pool.sh("cm", "condor_status -long").strip() + "\n\n"
        pool.put("ads", "".join(ad.replace("slot1@", f"slot{n % SLOTS}@") for n in range(UPDATES)).encode(), "ep1")
        libraries = pool.binaries("cm")
        modes = {
            "no probe": nullcontext,
            "constructor": lambda: record_keys(pool.dir / "keys.log", libraries, new_only=True),
            "all probes": lambda: record_keys(pool.dir / "keys.log", libraries),
        }
        costs = {mode: [] for mode in modes}
        for _ in range(ROUNDS):
            for mode, probes in modes.items():
                with probes():
                    costs[mode].append(cost_per_update(pool))
    print(f"Collector CPU per update of {len(ad):,} bytes, in microseconds")
    for mode, values in costs.items():
        print(f"{mode:12} median {statistics.median(values):.0f}, from {min(values):.0f} to {max(values):.0f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
