"""Requests that a daemon turns down, and the slips of users that are no fault."""

import time

from ..pool import USER
from ..recorded_pool import RecordedPool
from .registry import scenario
from .steps import FEW_UPDATES, SCHEDD, schedd_ready

_HELD = "hold = true"
_STARTD = "ep1.pool.example"
_RULES = """
MAX_JOBS_PER_SUBMISSION = 2
SUBMIT_REQUIREMENT_NAMES = Memory
SUBMIT_REQUIREMENT_Memory = RequestMemory < 9000
SUBMIT_REQUIREMENT_Memory_REASON = "ask for less than 9 GB"
"""
_SCHEDD_ADDRESS = '"$(condor_status -schedd -af MyAddress)"'
_SUBMITTER = f"{USER}@pool.example"
_OTHER_USER = "daemon"


def _fails(p: RecordedPool, command: str, user: str = USER, host: str = "ap") -> None:
    """Some tools exit with 0 after a refusal, so only their words are noted."""
    complaint = p.sh(host, f"{command} 2>&1", user, check=False).strip()
    p.truth.setdefault("tools", []).append({"host": host, "command": command, "complaint": complaint})


def _one_held_job(p: RecordedPool) -> None:
    p.up("cm", "ap", "desk")
    schedd_ready(p)
    p.submit("true", _HELD)


@scenario(FEW_UPDATES, "MAX_JOBS_PER_OWNER = 1")
def owner_limit(p: RecordedPool) -> None:
    """alice is at MAX_JOBS_PER_OWNER, and submits three more times; `-i any` on the access point, attached late."""
    _one_held_job(p)
    p.record("ap")
    for _ in range(3):
        _fails(p, "condor_submit job.sub")
    time.sleep(1)


@scenario(FEW_UPDATES, _RULES)
def many_refusals(p: RecordedPool) -> None:
    """Daemons turn down submissions, an edit, a removal, a drain, a setting, a token, a credential and a command that
    they do not know; `-i any` on the access point, attached late."""
    p.add("ap", "DAEMON_LIST = $(DAEMON_LIST) CREDD")
    _one_held_job(p)
    p.sees("cm", "CollectorLog", "CredD")
    p.up("ep1")
    p.ready()
    p.record("ap")
    _fails(p, "condor_submit -append request_memory=9999 job.sub")
    _fails(p, "sed 's/queue 1/queue 3/' job.sub | condor_submit")
    _fails(p, "condor_qedit 1.0 Note 1", _OTHER_USER)
    _fails(p, "condor_rm 1.0", _OTHER_USER)
    _fails(p, "condor_hold 1", _OTHER_USER)
    _fails(p, "condor_token_fetch -key missing")
    _fails(p, f"echo made-up | condor_store_cred add-oauth -u {_SUBMITTER} -s box -i -", "root")
    _fails(p, f"condor_config_val -name {SCHEDD} -schedd -rset 'SITE_NOTE = 1'", "root")
    _fails(p, f"condor_drain -check false {_STARTD}", "root")
    _fails(p, f"condor_fetchlog {_STARTD} -startd NO_SUCH", "root")
    _fails(p, f"condor_drain {_SCHEDD_ADDRESS}", "root")
    _fails(p, f"condor_qusers -disable -reason 'left the group' {_SUBMITTER}", "root")
    _fails(p, "condor_submit job.sub")
    time.sleep(1)


@scenario(FEW_UPDATES)
def healthy_slips(p: RecordedPool) -> None:
    """alice removes, releases, edits and asks for jobs that do not exist, holds a held job, and submits a file with a
    mistake in it; `-i any` on the access point, attached late."""
    _one_held_job(p)
    p.record("ap")
    for slip in ("rm 99.0", "rm 99", "release 99.0", "hold 1.0", "qedit 99.0 Note 1", "tail 99.0", "transfer_data 99"):
        _fails(p, f"condor_{slip}")
    _fails(p, "condor_q -constraint 'NoSuch > 1'")
    _fails(p, "condor_submit -append 'universe = typo' job.sub")
    _fails(p, "condor_submit -dry-run /dev/null job.sub")
    p.submit("true", _HELD)
    p.tools("ap", "condor_qedit 1.0 Note 1", "condor_rm 1.0", user=USER)
    time.sleep(1)
