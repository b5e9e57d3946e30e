"""Healthy pools, and the tools that admins run against them."""

import re
import time

from ..pool import USER
from ..recorded_pool import RecordedPool
from .registry import scenario
from .steps import FEW_UPDATES, SCHEDD, job_ends

_STARTD = "ep1.pool.example"
_SUBMITTER = f"{USER}@pool.example"
_REMOTE_CONFIG = "ENABLE_RUNTIME_CONFIG = true\nSETTABLE_ATTRS_ADMINISTRATOR = SITE_NOTE"


def _begin_and_hear_masters(p: RecordedPool) -> None:
    """Tools find a host's master through the collector, and masters are the last to advertise."""
    p.begin("cm", "ap", "ep1", "desk")
    for name in (SCHEDD, _STARTD):
        p.sees("cm", "CollectorLog", f"'Master':'{name}'")


@scenario(FEW_UPDATES, "STARTD_HISTORY = $(LOG)/startd_history")
def healthy_history(p: RecordedPool) -> None:
    """condor_q and condor_history in several forms, local and remote, around one job; `-i any` on the access
    point."""
    p.begin("cm", "ap", "ep1", "desk", on="ap")
    p.ready()
    p.submit("sleep 2")
    p.tools("ap", "condor_q", "condor_q -long 1.0", "condor_q -totals", user=USER)
    p.tools("ap", "condor_q -allusers -better-analyze 1.0")
    p.tools("desk", f"condor_q -name {SCHEDD} -allusers -af ClusterId JobStatus")
    job_ends(p)
    p.tools("ap", "condor_history", f"condor_history -name {SCHEDD} -long 1.0", "condor_qusers")
    p.tools("ap", f"condor_history -startd -name {_STARTD} -af ClusterId ExitCode")
    p.tools("desk", f"condor_history -name {SCHEDD} -limit 5")


@scenario(FEW_UPDATES)
def healthy_userprio(p: RecordedPool) -> None:
    """condor_userprio reads and changes a user's priority at the negotiator."""
    p.begin("cm", "desk")
    p.sees("cm", "CollectorLog", "NegotiatorAd")
    changes = ["setfactor {} 2000", "setprio {} 10", "setceiling {} 50", "setfloor {} 1", "setaccum {} 3600"]
    changes += ["setbegin {} 1700000000", "setlast {} 1700003600", "resetusage {}"]
    p.tools("desk", *(f"condor_userprio -{change.format(_SUBMITTER)}" for change in changes))
    reads = ("", "-negotiator -allusers -all", "-negotiator -grouprollup", f"-getreslist {_SUBMITTER}")
    p.tools("desk", *(f"condor_userprio {read}".strip() for read in reads))
    p.tools("desk", "condor_userprio -resetall", f"condor_userprio -delete {_SUBMITTER}")


@scenario(FEW_UPDATES)
def healthy_inspect(p: RecordedPool) -> None:
    """condor_ping, remote condor_config_val, condor_status -direct, condor_fetchlog and condor_advertise."""
    _begin_and_hear_masters(p)
    p.put("note.ad", b'MyType = "Generic"\nName = "note"\nMyAddress = "<192.0.2.50:0>"\n', "desk")
    p.put("gone.ad", b'MyType = "Query"\nTargetType = "Generic"\nName = "note"\nRequirements = true\n', "desk")
    p.sh("ep1", "echo a short log > /srv/host/log/MasterLog.short")
    p.tools(
        "desk",
        "condor_ping -type collector -table READ WRITE ADMINISTRATOR DAEMON",
        f"condor_ping -name {SCHEDD} -type schedd -verbose QMGMT_WRITE_CMD",
        f"condor_config_val -name {_STARTD} -startd START NUM_CPUS",
        f"condor_config_val -name {SCHEDD} -schedd -verbose MAX_JOBS_RUNNING",
        f"condor_config_val -name {_STARTD} -master -dump UPDATE_INTERVAL",
        f"condor_status -direct {_STARTD}",
        f"condor_status -schedd -direct {SCHEDD}",
        "condor_status -compact",
        "condor_status -negotiator",
        f"condor_fetchlog {_STARTD} MASTER.short",
        "condor_advertise UPDATE_AD_GENERIC note.ad",
        "condor_advertise INVALIDATE_ADS_GENERIC gone.ad",
    )


@scenario(FEW_UPDATES)
def healthy_tokens(p: RecordedPool) -> None:
    """An admin fetches a token, approves a request for another, and sets a rule that approves a whole network's."""
    p.begin("cm", "desk")
    p.tools("desk", "condor_token_fetch -type collector -lifetime 60")
    request = p.spawn("desk", "condor_token_request -identity guest@cm.pool.example -lifetime 60 >/dev/null")
    time.sleep(2)
    (number,) = re.findall(r'RequestId = "(\d+)"', p.sh("desk", "condor_token_request_list"))
    p.tools("desk", f"echo yes | condor_token_request_approve -reqid {number}")
    request.wait(30)
    p.tools("desk", "condor_token_request_auto_approve -netblock 192.0.2.0/24 -lifetime 60")


@scenario(FEW_UPDATES, _REMOTE_CONFIG)
def healthy_admin(p: RecordedPool) -> None:
    """An admin sets a knob remotely, reconfigures, drains, vacates, and turns a startd off and on."""
    _begin_and_hear_masters(p)
    p.tools(
        "desk",
        f"condor_config_val -name {_STARTD} -startd -rset 'SITE_NOTE = rack 4'",
        f"condor_reconfig -name {_STARTD}",
        f"condor_reschedule -name {SCHEDD}",
        f"condor_drain -reason maintenance {_STARTD}",
        f"condor_drain -cancel {_STARTD}",
    )
    p.sees("cm", "CollectorLog", f"'StartD':'{_STARTD}'")
    p.tools("desk", f"condor_vacate -name {_STARTD}", f"condor_off -peaceful -daemon startd -name {_STARTD}")
    p.note_log("ep1", "StartLog", "EXITING WITH STATUS 0")
    time.sleep(1)
    p.tools("desk", f"condor_on -daemon startd -name {_STARTD}")
    p.sees("ep1", "StartLog", "STARTING UP", count=2)
    time.sleep(5)
    p.tools("desk", f"condor_off -master -name {SCHEDD}")
    p.note_log("ap", "MasterLog", "EXITING WITH STATUS")
