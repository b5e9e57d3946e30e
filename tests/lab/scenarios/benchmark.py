"""The load that speed is measured on."""

import time

from ..recorded_pool import RecordedPool
from ..shell import until
from .registry import scenario

_STATIC_SLOTS = """
NUM_CPUS = 300
NUM_SLOTS_TYPE_1 = 300
SLOT_TYPE_1 = cpus=1
SLOT_TYPE_1_PARTITIONABLE = false
START = SlotID < 3
"""


@scenario("ALL_DEBUG = D_ALWAYS", "UPDATE_INTERVAL = 2", "MEMORY = 400000")
def busy(p: RecordedPool) -> None:
    """For benchmarks, and too large to keep: 600 slots update every 2 s under queries and short jobs, for 2 minutes."""
    p.add("ep1", _STATIC_SLOTS)
    p.add("ep2", _STATIC_SLOTS)
    p.begin("cm", "ap", "ep1", "ep2", "desk")
    until(lambda: "ap.pool" in p.sh("cm", "condor_status -schedd", check=False), "the schedd's ad")
    p.put("in.bin", p.random.randbytes(200_000))
    p.submit("true", "transfer_input_files = in.bin\nrequest_disk = 1MB", queue=300)
    end = time.monotonic() + 120
    while time.monotonic() < end:
        p.sh("desk", "condor_status -schedd; condor_status -limit 20; condor_status -master", check=False)
