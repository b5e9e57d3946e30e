"""Machines that the collector does not list, daemons that start again, and jobs that find no slot."""

import time

from ..recorded_pool import RecordedPool
from .registry import scenario
from .steps import FEW_UPDATES, SCHEDD, schedd_ready

_SELDOM_NEGOTIATED = "NEGOTIATOR_INTERVAL = 15"
_QUICK_RESTARTS = "MASTER_BACKOFF_CONSTANT = 1\nMASTER_BACKOFF_FACTOR = 1"
_STARTD_BEGAN = "** condor_startd (CONDOR_STARTD) STARTING UP"


@scenario(_SELDOM_NEGOTIATED)
def ad_rejected(p: RecordedPool) -> None:
    """COLLECTOR_REQUIREMENTS turns away ep2's ads, and ep1's are taken; `-i any` on the central manager."""
    p.add("cm", 'COLLECTOR_REQUIREMENTS = Machine =!= "ep2.pool.example"\nCOLLECTOR_DEBUG = D_MACHINE')
    p.add("ep1", FEW_UPDATES)
    p.up("cm", "ep1", "ep2")
    p.ready("ep1")
    p.note_log("cm", "CollectorLog", "COLLECTOR_REQUIREMENTS VIOLATION")
    p.record("cm")
    time.sleep(24)


@scenario(FEW_UPDATES, _QUICK_RESTARTS, "NEGOTIATOR_INTERVAL = 60")
def startd_crash_loop(p: RecordedPool) -> None:
    """ep1's startd is killed four times, and its master starts it again; `-i any` on the central manager."""
    p.up("cm", "ep1")
    p.ready("ep1")
    time.sleep(3)
    p.record("cm")
    for run in (2, 3, 4, 5):
        seen = p.log("cm", "CollectorLog").count("(UPDATE_STARTD_AD)")
        p.kill("ep1", "condor_startd")
        p.note_log("ep1", "StartLog", _STARTD_BEGAN, count=run)
        p.sees("cm", "CollectorLog", "(UPDATE_STARTD_AD)", count=seen + 2)
        time.sleep(3)


@scenario(FEW_UPDATES, "NEGOTIATOR_INTERVAL = 60")
def healthy_restarts(p: RecordedPool) -> None:
    """ep1 is reconfigured, and then restarted three times with condor_restart; `-i any` on the central manager."""
    p.up("cm", "ep1")
    p.ready("ep1")
    time.sleep(3)
    p.record("cm")
    p.tools("ep1", "condor_reconfig")
    time.sleep(6)
    for run in (2, 3, 4):
        p.tools("ep1", "condor_restart")
        p.sees("ep1", "StartLog", _STARTD_BEGAN, count=run)
        time.sleep(8)


@scenario(_SELDOM_NEGOTIATED, _QUICK_RESTARTS, "UPDATE_INTERVAL = 15\nMASTER_UPDATE_INTERVAL = 300")
def collector_refills(p: RecordedPool) -> None:
    """The collector is killed and restarted, and lacks ep1 and ep2 until each has made a new session; `-i any` on the
    central manager."""
    p.up("cm", "ep1", "ep2")
    for host in ("ep1", "ep2"):
        p.ready(host)
    p.record("cm")
    time.sleep(18)
    p.kill("cm", "condor_collector")
    p.note_log("cm", "CollectorLog", "STARTING UP", count=2)
    time.sleep(38)


@scenario(FEW_UPDATES, "NEGOTIATOR_INTERVAL = 60")
def schedd_not_found(p: RecordedPool) -> None:
    """The schedd has been turned off, and desk asks for its queue three times; `-i any` on the central manager."""
    p.up("cm", "ap", "desk")
    schedd_ready(p)
    p.record("cm")
    p.tools("desk", f"condor_q -name {SCHEDD}")
    p.tools("ap", "condor_off -daemon schedd")
    p.sees("ap", "SchedLog", "EXITING WITH STATUS")
    for _ in range(3):
        time.sleep(1)
        p.note_failure("desk", f"condor_q -name {SCHEDD}")


@scenario("NEGOTIATOR_INTERVAL = 10\nMASTER_UPDATE_INTERVAL = 300")
def dead_before_capture(p: RecordedPool) -> None:
    """ep2 is unplugged just before the capture begins, and only query replies name it; `-i any` on the central
    manager."""
    p.up("cm", "ep1", "ep2")
    for host in ("ep1", "ep2"):
        p.ready(host)
    time.sleep(21)
    p.unplug("ep2")
    p.record("cm")
    time.sleep(35)


@scenario(FEW_UPDATES)
def job_unmatched(p: RecordedPool) -> None:
    """Job 1.0 asks for more cores than ep1 has; `-i any` on the central manager."""
    p.up("cm", "ap", "ep1")
    p.ready("ep1")
    p.submit("true", "request_cpus = 16")
    p.note_log("cm", "NegotiatorLog", "Rejected 1.0")
    p.record("cm")
    time.sleep(15)


@scenario(FEW_UPDATES)
def healthy_full_pool(p: RecordedPool) -> None:
    """Job 1.0 takes all of ep1, and job 2.0 waits for it; `-i any` on the central manager."""
    p.up("cm", "ap", "ep1")
    p.ready("ep1")
    p.submit("sleep 600", "request_cpus = 2\nrequest_memory = 2048")
    p.job("Job executing")
    p.submit("sleep 600", "request_cpus = 2\nrequest_memory = 1024")
    p.sees("cm", "NegotiatorLog", "Rejected 2.0")
    p.record("cm")
    time.sleep(15)
