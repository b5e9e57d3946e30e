"""Faults rebuilt from admins' public reports. Each is recorded on one host, attached late. All need `stock`."""

import time

from ..pool import USER
from ..recorded_pool import RecordedPool
from .registry import scenario
from .steps import FEW_UPDATES, SCHEDD, schedd_ready


def _at_work(p: RecordedPool, on: str, *hosts: str) -> None:
    p.up(*hosts)
    if "ep1" in hosts:
        p.ready()
    schedd_ready(p)
    time.sleep(3)
    p.record(on)


def _held(p: RecordedPool) -> None:
    p.job("Job was held")
    time.sleep(3)
    p.truth["hold"] = p.sh("ap", "condor_q -allusers -af HoldReasonCode HoldReasonSubCode HoldReason").strip()


def _describe_job(p: RecordedPool, host: str) -> None:
    p.put("in.dat", b"x" * 20_000, host)
    p.put(
        "job.sub", b"executable = /bin/true\ntransfer_executable = false\ntransfer_input_files = in.dat\nqueue\n", host
    )


def _desk_as(p: RecordedPool, identity: str, options: str = "") -> None:
    p.add_missing("desk")
    p.issue_token("desk", identity, options)
    p.sh("desk", "rm /srv/host/passwords.d/POOL")
    _describe_job(p, "desk")


def _stays_idle(p: RecordedPool) -> None:
    time.sleep(26)
    p.recording.close()
    p.truth["idle"] = p.sh("ap", "condor_q -allusers -af:j JobStatus LastRejMatchReason").splitlines()


@scenario(FEW_UPDATES, "FILESYSTEM_DOMAIN = pool.example")
def folder_not_shared(p: RecordedPool) -> None:
    """The hosts claim one FILESYSTEM_DOMAIN, but ep1 does not mount the job's folder, so the starter cannot start the
    job; `-i any` on the access point, attached late."""
    _at_work(p, "ap", "cm", "ap", "ep1")
    p.sh("ap", "mkdir logs")
    p.submit("true", "should_transfer_files = NO\nexecutable = /bin/true\noutput = logs/out\nerror = logs/err")
    p.note_log("ep1", "StarterLog*", "Failed to open")
    _held(p)


@scenario(FEW_UPDATES)
def execute_folder_gone(p: RecordedPool) -> None:
    """ep1's execute folder is deleted under a running startd, so no job can start there; `-i any` on the access point,
    attached late."""
    _at_work(p, "ap", "cm", "ap", "ep1")
    p.sh("ep1", "rm -r /srv/host/execute")
    p.submit("true", "request_disk = 1k")
    time.sleep(25)


@scenario(FEW_UPDATES)
def spool_unwritable(p: RecordedPool) -> None:
    """The schedd cannot make a job's folder in its spool, so a remote submission fails; `-i any` on the access point,
    attached late."""
    _desk_as(p, f"{USER}@pool.example")
    _at_work(p, "ap", "cm", "ap")
    p.sh("ap", "mkdir /srv/host/spool/1; mount -t tmpfs -o ro none /srv/host/spool/1")
    p.note_failure("desk", f"condor_submit -remote {SCHEDD} job.sub")
    time.sleep(2)


@scenario(FEW_UPDATES, "MAX_JOBS_RUNNING = 1", "SCHEDD_INTERVAL = 10")
def schedd_at_running_limit(p: RecordedPool) -> None:
    """The schedd is at MAX_JOBS_RUNNING, so its other jobs wait while ep1 has a free core; `-i any` on the central
    manager, attached late."""
    p.up("cm", "ap", "ep1")
    p.ready()
    p.submit("sleep 600", queue=3)
    p.job("Job executing")
    p.record("cm")
    _stays_idle(p)


@scenario(
    FEW_UPDATES,
    "PERIODIC_EXPR_INTERVAL = 2",
    "SYSTEM_PERIODIC_REMOVE = JobStatus == 2 && time() - EnteredCurrentStatus > 6",
    'SYSTEM_PERIODIC_REMOVE_REASON = "over the limit on wall time"',
)
def removed_by_policy(p: RecordedPool) -> None:
    """SYSTEM_PERIODIC_REMOVE has a wall-time limit in the wrong unit, and removes both running jobs after seconds;
    `-i any` on the access point, attached late."""
    _at_work(p, "ap", "cm", "ap", "ep1")
    p.submit("sleep 600", queue=2)
    p.job("Job was aborted", 2)
    time.sleep(3)


@scenario(FEW_UPDATES)
def collectors_disagree(p: RecordedPool) -> None:
    """desk lists two collectors and the schedd reports to only one, so condor_q -name fails about every other time;
    `-i any` on desk, attached late."""
    p.add("cm2", "CONDOR_HOST = cm2.pool.example")
    p.add("desk", "COLLECTOR_HOST = cm.pool.example, cm2.pool.example\nHAD_USE_PRIMARY = false")
    _at_work(p, "desk", "cm", "cm2", "ap")
    tries = f"for n in $(seq 12); do condor_q -name {SCHEDD} >/dev/null 2>&1 && echo ok || echo failed; sleep 1; done"
    p.truth["tries"] = p.sh("desk", tries).split()


@scenario(FEW_UPDATES)
def no_container_runtime(p: RecordedPool) -> None:
    """A job names a container image, and no machine has a container runtime; `-i any` on the central manager, attached
    late."""
    _at_work(p, "cm", "cm", "ap", "ep1")
    p.submit("true", "container_image = docker://example/tool:latest")
    _stays_idle(p)


@scenario(FEW_UPDATES)
def start_wants_attribute(p: RecordedPool) -> None:
    """ep1's START takes only jobs that name its site, and the job names none; `-i any` on the central manager, attached
    late."""
    p.add("ep1", 'START = stringListMember("T3_Home", TARGET.DESIRED_Sites)')
    _at_work(p, "cm", "cm", "ap", "ep1")
    p.submit("true")
    _stays_idle(p)


@scenario(FEW_UPDATES)
def other_filesystem_domain(p: RecordedPool) -> None:
    """A job that transfers no files needs the access point's FILESYSTEM_DOMAIN, and each host has its own; `-i any` on
    the access point, attached late."""
    _at_work(p, "ap", "cm", "ap", "ep1")
    p.submit("true", "should_transfer_files = NO")
    _stays_idle(p)


@scenario(FEW_UPDATES)
def credd_missing(p: RecordedPool) -> None:
    """condor_submit must store a credential first, and no credd runs; `-i any` on the access point, attached late."""
    p.add("ap", "SEC_CREDENTIAL_PRODUCER = /bin/hostname")
    _at_work(p, "ap", "cm", "ap")
    _describe_job(p, "ap")
    for _ in range(3):
        p.truth["complaint"] = p.sh("ap", "! condor_submit job.sub 2>&1", USER).strip()
        time.sleep(2)


@scenario(FEW_UPDATES)
def credd_not_listed(p: RecordedPool) -> None:
    """As credd-missing, but alice has a token, so the collector answers her look-ups of a credd; `-i any` on the access
    point, attached late."""
    p.add("ap", "SEC_CREDENTIAL_PRODUCER = /bin/hostname\nSEC_TOKEN_DIRECTORY = /srv/host/work/tokens")
    p.sh("ap", f"mkdir tokens; condor_token_create -identity {USER}@pool.example > tokens/own; chown -R {USER}: tokens")
    p.sh("ap", "chmod 600 tokens/own")
    _at_work(p, "ap", "cm", "ap")
    _describe_job(p, "ap")
    for _ in range(3):
        p.truth["complaint"] = p.sh("ap", "! condor_submit job.sub 2>&1", USER).strip()
        time.sleep(2)


@scenario(FEW_UPDATES)
def healthy_fast_shutdown(p: RecordedPool) -> None:
    """condor_off -fast stops a host that runs both a schedd and a startd, under two jobs. The schedd exits first, so
    the startd cannot tell it that its claims are over; `-i any` on that host, attached late."""
    p.add("ap", "DAEMON_LIST = MASTER SCHEDD STARTD")
    p.up("cm", "ap")
    p.ready("ap")
    schedd_ready(p)
    time.sleep(5)
    p.submit("sleep 600", queue=2)
    p.job("Job executing", 2)
    time.sleep(3)
    p.record("ap")
    time.sleep(2)
    p.tools("ap", "condor_off -fast")
    p.note_log("ap", "SharedPortLog", "schedd")
    time.sleep(6)


@scenario(FEW_UPDATES, "PERIODIC_EXPR_INTERVAL = 2")
def healthy_removals(p: RecordedPool) -> None:
    """Running job 1.0 is removed with condor_rm -reason, and 2.0 by its own periodic_remove; `-i any` on the access
    point, attached late."""
    _at_work(p, "ap", "cm", "ap", "ep1")
    p.submit("sleep 600")
    p.job("Job executing")
    p.tools("ap", "condor_rm -reason 'wrong input' 1.0", user=USER)
    p.job("Job was aborted")
    p.submit("sleep 600", "periodic_remove = JobStatus == 2 && time() - EnteredCurrentStatus > 4")
    p.job("Job was aborted", 2)
    time.sleep(3)
