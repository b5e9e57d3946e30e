"""Settings and steps that several families of scenarios share."""

import time

from ..recorded_pool import RecordedPool

UDP = "USE_SHARED_PORT = false\nUPDATE_COLLECTOR_WITH_TCP = false"
# HTCondor's own intervals. Encrypted updates do not compress, so fewer of them make a smaller recording.
FEW_UPDATES = "UPDATE_INTERVAL = 300\nMASTER_UPDATE_INTERVAL = 300\nSCHEDD_INTERVAL = 300"
NO_RESTART = "MASTER_BACKOFF_CONSTANT = 600"
NEW_CONNECTIONS = "tcp flags == syn"
SCHEDD = "ap.pool.example"
_FORWARD_OVER_TCP = "UPDATE_VIEW_COLLECTOR_WITH_TCP = true"
_OWN_PORT = "COLLECTOR2.USE_SHARED_PORT = false"


def add_behind_ccb(p: RecordedPool) -> None:
    p.add("ep1", "CCB_ADDRESS = $(COLLECTOR_HOST)\nPRIVATE_NETWORK_NAME = inside")
    p.firewall("ep1", f"{NEW_CONNECTIONS} drop")


def add_collector_tree(p: RecordedPool) -> None:
    """ep1 reports to a child on its parent's shared port, ep2 to one on port 9620, and ep3 to one on the host cm2."""
    p.add("cm", f"{_FORWARD_OVER_TCP}\nuse feature:ChildCollector(1)\nuse feature:ChildCollector(2,9620)\n{_OWN_PORT}")
    p.add("cm2", f"{_FORWARD_OVER_TCP}\nCONDOR_HOST = cm2.pool.example\nCONDOR_VIEW_HOST = cm.pool.example")
    p.add("ep1", "COLLECTOR_HOST = cm.pool.example:9618?sock=collector1")
    p.add("ep2", "COLLECTOR_HOST = cm.pool.example:9620")
    p.add("ep3", "COLLECTOR_HOST = cm2.pool.example")


def schedd_ready(p: RecordedPool) -> None:
    p.sees("cm", "CollectorLog", "ScheddAd")


def ordinary_job(p: RecordedPool) -> None:
    """Run a job whose input has a large file, an empty one, a name outside ASCII and a folder."""
    blob = f"sample-{p.random.randrange(1000)}.bin"
    p.put(blob, p.random.randbytes(p.random.randrange(140_000, 200_000)))
    p.put("empty.txt", b"")
    p.put("données 1.txt", "température = 21 °C\n".encode())
    p.put("params/run.cfg", b"steps = %d\n" % p.random.randrange(10**6))
    p.submit(
        f"echo done; sleep 2; head -c {p.random.randrange(66_000, 90_000)} {blob} > result.dat",
        f"transfer_input_files = {blob}, empty.txt, données 1.txt, params",
    )
    p.job("Job terminated")
    p.note_files("input", blob, "empty.txt", "données 1.txt", "params/run.cfg")
    p.note_files("output", "result.dat")


def job_ends(p: RecordedPool, count: int = 1) -> None:
    """Wait for the jobs to exit, and for the daemons to clean up after them."""
    p.job("Job terminated.", count)
    time.sleep(3)


def match_a_job(p: RecordedPool) -> None:
    p.submit("true")
    p.sees("cm", "NegotiatorLog", "Successfully matched")
