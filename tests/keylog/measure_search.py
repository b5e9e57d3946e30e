"""What it costs to find the keys of connections that began before the capture. Capture and logs are built:

PYTHONPATH=tests python tests/keylog/measure_search.py
"""

import tempfile
import time
from pathlib import Path

from cedarscope.wire.keyring import KeyRing
from support.cedar import Decoded
from support.old_connections import OldConnections

CONNECTIONS = 5_000
LOGS = {
    "begun with the capture": (200_000, {"hints": True, "lag": 0.25}),
    "begun with the capture, no hints": (200_000, {"lag": 0.25}),
    "a day earlier": (200_000, {"earlier": True, "shuffled": True, "hints": True}),
    "a day earlier, no hints, in the order of updates": (200_000, {"earlier": True}),
    "a day earlier, no hints, in random order": (5_000, {"earlier": True, "shuffled": True}),
    "a day earlier, no hints, in random order, many keys": (200_000, {"earlier": True, "shuffled": True}),
}


def main():
    pool = OldConnections(CONNECTIONS, padding=3_900)
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "keys.log")
        for name, (keys, kind) in LOGS.items():
            log.write_text(pool.key_log(keys, **kind))
            ring, began = KeyRing(), time.process_time()
            opened = sum(not message.sealed for message in Decoded(pool.frames, [log], ring).messages)
            took = time.process_time() - began
            print(f"{name}: {keys:,} keys, {opened:,} opened, {ring.trials:,} trials, {took:.1f} s of CPU", flush=True)


if __name__ == "__main__":
    main()
