"""Jobs that lose a daemon, start again and again, or are held; and the healthy things that look like that."""

import time

from ..pool import USER
from ..recorded_pool import RecordedPool
from .registry import scenario

# Only the access point's own updates pass its capture.
_QUIET = "MASTER_UPDATE_INTERVAL = 300\nSCHEDD_INTERVAL = 15"


def _up(p: RecordedPool) -> None:
    p.up("cm", "ap", "ep1")
    p.ready()


def _running(p: RecordedPool, lines: str = "") -> None:
    running = p.job_log().count("Job executing")
    p.submit("exec sleep 300", f"request_disk = 10MB\n{lines}")
    p.job("Job executing", running + 1)


@scenario(_QUIET)
def starter_killed(p: RecordedPool) -> None:
    """The starter of a running job that has been silent so far is killed; `-i any` on the access point, attached
    late."""
    _up(p)
    _running(p, "requirements = NumShadowStarts =!= 1")
    time.sleep(10)
    p.record("ap")
    time.sleep(2)
    p.kill("ep1", "condor_starter")
    p.note_log("ap", "ShadowLog", "Reconnect FAILED")
    time.sleep(3)


@scenario(_QUIET)
def shadow_killed(p: RecordedPool) -> None:
    """The shadow of a running job is killed, and the schedd tries its claim again; `-i any` on the access point,
    attached late."""
    _up(p)
    _running(p)
    time.sleep(10)
    p.record("ap")
    time.sleep(2)
    p.kill("ap", "condor_shadow")
    p.note_log("ap", "SchedLog", "died with signal 9")
    time.sleep(4)


@scenario(_QUIET)
def job_preempted(p: RecordedPool) -> None:
    """ep1's PREEMPT evicts job 1.0 three times; `-i any` on the access point, attached late."""
    p.add("ep1", "PREEMPT = time() - JobStart > 2\nWANT_SUSPEND = false\nPOLLING_INTERVAL = 1")
    _up(p)
    p.record("ap")
    p.submit("exec sleep 300", "request_disk = 10MB\nrequirements = NumJobStarts < 3")
    p.job("Job was evicted", 3)
    p.note_log("ep1", "StartLog", "PREEMPT is TRUE")
    time.sleep(3)


@scenario(_QUIET)
def job_held(p: RecordedPool) -> None:
    """Job 1.0 is held because its program does not exist, and 2.0 by its own periodic_hold; `-i any` on the access
    point, attached late."""
    p.add("ap", "PERIODIC_EXPR_INTERVAL = 2")
    _up(p)
    p.record("ap")
    p.submit("true", "executable = /nowhere\ntransfer_executable = false")
    p.job("Job was held")
    p.submit("exec sleep 300", 'periodic_hold = JobStatus == 2 && NumJobStarts > 0\nperiodic_hold_reason = "too long"')
    p.job("Job was held", 2)
    time.sleep(3)


@scenario(_QUIET)
def healthy_stopped_jobs(p: RecordedPool) -> None:
    """Of three running jobs, 1.0 is removed, 2.0 is held and 3.0 is vacated by condor_vacate. 4.0 and 5.0 fit no
    machine, and cluster 4 is removed; `-i any` on the access point, attached late."""
    p.add("ep1", "NUM_CPUS = 3")
    _up(p)
    for _ in range(3):
        _running(p, "requirements = NumShadowStarts =!= 1")
    time.sleep(10)
    p.record("ap")
    p.sh("ap", "condor_rm 1.0", USER)
    time.sleep(2)
    p.sh("ap", "condor_hold -reason 'wrong input' 2.0", USER)
    time.sleep(2)
    p.sh("ep1", "condor_vacate")
    p.job("Job was evicted", 3)
    for _ in range(2):
        p.submit("true", "requirements = false")
    p.sh("ap", "condor_rm 4", USER)
    time.sleep(3)


@scenario(_QUIET)
def healthy_vacated_in_input(p: RecordedPool) -> None:
    """ep1 is vacated while it receives a job's input over a slow link; `-i any` on the access point, attached late."""
    _up(p)
    p.put("big.bin", bytes(3_000_000))
    p.slow("ap", "256kbit")
    p.record("ap")
    p.submit("true", "transfer_input_files = big.bin\nrequirements = NumShadowStarts =!= 1")
    p.job("Started transferring input")
    time.sleep(1)
    p.sh("ep1", "condor_vacate")
    p.note_log("ep1", "StartLog", "Preempting/Vacating")
    time.sleep(10)
