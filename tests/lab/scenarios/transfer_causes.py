"""Transfers that fail for reasons of their own, and transfers that are slow."""

import time

from ..network import address
from ..recorded_pool import RecordedPool
from .registry import scenario
from .steps import FEW_UPDATES, job_ends

_ROOM_FOR_ALL = "NUM_CPUS = 8"
_UNCHECKED = "skip_filechecks = true"
_SMALL = "request_disk = 100MB"
_SCRIPT = "head -c ${1:-5} /dev/zero > out.dat"


@scenario(FEW_UPDATES, _ROOM_FOR_ALL)
def failed_files(p: RecordedPool) -> None:
    """Seven jobs are held, each for a reason of its own: a missing output, input or folder, an unreadable input, a
    folder that cannot be written, a full disk and a size limit; `-i any` on the access point, attached late."""
    p.up("cm", "ap", "ep1")
    p.ready()
    p.sh(
        "ap", "mkdir /tmp/full /tmp/locked; mount -t tmpfs -o size=4k none /tmp/full; umask 077; echo x > /tmp/private"
    )
    p.record("ap")
    jobs = (
        "transfer_output_files = result.tgz",
        "transfer_input_files = nowhere.dat",
        'transfer_output_remaps = "out.dat = /unmounted/out.dat"',
        "transfer_input_files = /tmp/private",
        'transfer_output_remaps = "out.dat = /tmp/locked/out.dat"',
        'arguments = 20000\ntransfer_output_remaps = "out.dat = /tmp/full/out.dat"',
        "arguments = 2100000\nmax_transfer_output_mb = 1",
    )
    for lines in jobs:
        p.submit(_SCRIPT, f"{_UNCHECKED}\n{_SMALL}\n{lines}")
    p.job("Job was held", len(jobs))
    time.sleep(2)


@scenario(FEW_UPDATES, _ROOM_FOR_ALL)
def failed_urls(p: RecordedPool) -> None:
    """Two jobs' input URLs fail: one server has no such file, and the other's name is unknown; `-i any` on the access
    point, attached late."""
    p.up("cm", "ap", "ep1", "desk")
    p.spawn("desk", "exec python3 -m http.server 8000 >/dev/null 2>&1")
    p.ready()
    p.record("ap")
    servers = (f"{address('desk')}:8000", "nowhere.pool.example")
    for server in servers:
        p.submit("true", f"{_SMALL}\ntransfer_input_files = http://{server}/data.txt")
    p.job("Job was held", len(servers))
    time.sleep(2)


@scenario(FEW_UPDATES, _ROOM_FOR_ALL)
def lossy_input(p: RecordedPool) -> None:
    """ep1 drops a fifth of the large packets during a 120 kB input; `-i any` on the access point, attached late."""
    p.up("cm", "ap", "ep1")
    p.ready()
    p.firewall("ep1", "tcp sport 9618 meta length gt 1400 numgen inc mod 5 == 0 drop")
    p.put("in.bin", bytes(120_000))
    p.record("ap")
    p.submit("true", "transfer_input_files = in.bin")
    job_ends(p)
