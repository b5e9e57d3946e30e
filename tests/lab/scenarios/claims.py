"""Claims that the execute host does not honour."""

import time

from ..recorded_pool import RecordedPool
from .registry import scenario
from .steps import FEW_UPDATES


@scenario(FEW_UPDATES, "UPDATE_INTERVAL = 8")
def claim_failed(p: RecordedPool) -> None:
    """START holds in the collector's copy of the ad but not at the startd, which refuses one claim after another."""
    p.add("ep1", "START = MY.LastHeardFrom =!= undefined")  # only the collector sets this attribute
    p.begin("cm", "ap", "ep1")
    p.ready()
    p.submit("true")
    refusal = "Request was NOT accepted for claim"
    p.note_log("ap", "SchedLog", refusal, count=4)
    p.truth["claims_refused"] = p.log("ap", "SchedLog").count(refusal)


@scenario(FEW_UPDATES, "MASTER_BACKOFF_CONSTANT = 5")
def reconnect_failed(p: RecordedPool) -> None:
    """The schedd crashes under a running job, and the starter dies meanwhile: the new shadow finds no job."""
    p.begin("cm", "ap", "ep1")
    p.ready()
    p.submit("exec sleep 300", "requirements = NumShadowStarts =!= 2")
    p.job("Job executing")
    time.sleep(2)
    p.kill("ap", "condor_schedd")
    p.sees("ep1", "StarterLog*", "Lost connection to shadow")
    p.kill("ep1", "condor_starter")
    p.note_log("ap", "ShadowLog", "Reconnect FAILED")
    time.sleep(2)
