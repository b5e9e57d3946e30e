"""What an admin records: one host's `-i any` and its own keys, begun when the pool was already at work."""

import time

from ..recorded_pool import RecordedPool
from .registry import scenario
from .steps import FEW_UPDATES, add_collector_tree, job_ends, schedd_ready

# Ads make most of a recording's size, and the negotiator asks for them all in each cycle.
_SLOWER_UPDATES = f"{FEW_UPDATES}\nUPDATE_INTERVAL = 10\nNEGOTIATOR_INTERVAL = 60"
_UNTIL_TOLD = "until [ -e /tmp/finish ]; do sleep 0.2; done"


def _up_behind_nat(p: RecordedPool, *others: str) -> None:
    for host in ("ep1", "ep2"):
        p.add(host, nat=True)
    p.up(*others, "ep1", "ep2")
    for host in ("ep1", "ep2"):
        p.ready(host)


def _run_on(p: RecordedPool, host: str, script: str) -> None:
    """Submit a job for one attempt on that host, and wait until it runs."""
    running = p.job_log().count("Job executing")
    files = f"output = {host}.out\nerror = {host}.err"
    p.submit(script, f'{files}\nrequirements = Machine == "{host}.pool.example" && NumShadowStarts =!= 1')
    p.job("Job executing", running + 1)


def _finish_jobs_on(p: RecordedPool, host: str) -> None:
    p.sh(host, "touch /tmp/finish")


@scenario(_SLOWER_UPDATES)
def healthy_nat(p: RecordedPool) -> None:
    """ep1 and ep2 share one NAT address and are reached through CCB. They update, and a job runs on each; `-i any` on
    the central manager, attached late."""
    _up_behind_nat(p, "cm", "ap")
    time.sleep(8)
    p.record("cm")
    time.sleep(12)
    for host in ("ep1", "ep2"):
        _run_on(p, host, "echo hello")
    job_ends(p, 2)
    time.sleep(12)


@scenario(_SLOWER_UPDATES)
def nat_power_loss(p: RecordedPool) -> None:
    """ep1 and ep2 share one NAT address. ep2 is unplugged and ep1 goes on updating; `-i any` on the central manager,
    attached late."""
    _up_behind_nat(p, "cm")
    time.sleep(8)
    p.record("cm")
    time.sleep(42)
    p.unplug("ep2")
    p.truth["unplugged"] = {"host": "ep2", "time": time.time()}
    time.sleep(75)


@scenario(FEW_UPDATES)
def nat_starter_killed(p: RecordedPool) -> None:
    """ep1 and ep2 share one NAT address, and each runs a job. Job 1.0 on ep1 ends well; ep2's starter is killed while
    it sends the output of 2.0; `-i any` on the access point, attached late."""
    _up_behind_nat(p, "cm", "ap")
    size = p.random.randrange(3_000_000, 4_000_000)
    _run_on(p, "ep1", f"{_UNTIL_TOLD}; echo hello")
    _run_on(p, "ep2", f"{_UNTIL_TOLD}; head -c {size} /dev/zero > big.out")
    time.sleep(10)
    p.record("ap")
    _finish_jobs_on(p, "ep1")
    job_ends(p)
    p.slow("ep2", "512kbit")
    _finish_jobs_on(p, "ep2")
    p.sees("ap", "ShadowLog", f"Receiving {size} bytes")
    time.sleep(1.5)
    p.kill("ep2", "condor_starter")
    p.truth["announced"] = size
    p.note_log("ap", "ShadowLog", "get_file(): ERROR")
    time.sleep(6)


@scenario(_SLOWER_UPDATES)
def healthy_collector_tree(p: RecordedPool) -> None:
    """Three child collectors forward a startd each: one on its parent's shared port, one on port 9620 and one on cm2.
    A job runs; `-i any` on the central manager, attached late."""
    add_collector_tree(p)
    p.up("cm", "cm2", "ap", "ep1", "ep2", "ep3")
    for host in ("ep1", "ep2", "ep3"):
        p.ready(host)
    time.sleep(8)
    p.record("cm")
    time.sleep(21)
    _run_on(p, "ep1", "echo hello")
    job_ends(p)
    time.sleep(11)


@scenario(FEW_UPDATES, "STARTER_UPDATE_INTERVAL = 10")
def healthy_running_jobs(p: RecordedPool) -> None:
    """Jobs 1.0 and 2.0 are already running. They report their usage, send output and exit, and job 3.0 runs from start
    to end; `-i any` on the access point, attached late."""
    p.up("cm", "ap", "ep1", "ep2")
    for host in ("ep1", "ep2"):
        p.ready(host)
        _run_on(p, host, f"{_UNTIL_TOLD}; head -c 20000 /dev/urandom > {host}.dat")
    time.sleep(10)
    p.record("ap")
    time.sleep(22)
    _finish_jobs_on(p, "ep1")
    job_ends(p)
    _run_on(p, "ep1", "echo hello")
    _finish_jobs_on(p, "ep2")
    job_ends(p, 3)
    p.note_files("output", "ep1.dat", "ep2.dat")


def _up_with_a_running_job(p: RecordedPool) -> None:
    p.up("cm", "ap", "ep1", "ep2")
    p.ready("ep2")
    schedd_ready(p)
    _run_on(p, "ep1", f"{_UNTIL_TOLD}; echo hello")
    time.sleep(20)


@scenario(default_intervals=True)
def healthy_defaults_cm(p: RecordedPool) -> None:
    """Eleven minutes at HTCondor's default intervals, in which a job that was already running ends; `-i any` on the
    central manager, attached late."""
    _up_with_a_running_job(p)
    p.record("cm")
    time.sleep(330)
    _finish_jobs_on(p, "ep1")
    job_ends(p)
    time.sleep(330)


@scenario(default_intervals=True)
def healthy_defaults_ap(p: RecordedPool) -> None:
    """Seven minutes at HTCondor's default intervals: a job that was already running ends, and another runs from start
    to end; `-i any` on the access point, attached late."""
    _up_with_a_running_job(p)
    p.record("ap")
    time.sleep(340)
    _finish_jobs_on(p, "ep1")
    job_ends(p)
    _run_on(p, "ep2", "echo hello")
    job_ends(p, 2)
    time.sleep(60)
