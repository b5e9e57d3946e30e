"""Daemons that are down or frozen, on a healthy network."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

from ..recorded_pool import RecordedPool
from .registry import scenario
from .steps import FEW_UPDATES, NO_RESTART, SCHEDD, schedd_ready

_QUEUE = f"condor_q -name {SCHEDD} -allusers"


@scenario()
def collector_down(p: RecordedPool) -> None:
    """Nothing listens on the central manager: the execute host's connections are refused."""
    p.add("cm")
    p.begin("ep1")
    time.sleep(14)


@scenario("MASTER_BACKOFF_CONSTANT = 5")
def collector_restart(p: RecordedPool) -> None:
    """The collector is killed and restarted: the startd's connection breaks and its session is unknown."""
    p.begin("cm", "ep1")
    p.ready()
    time.sleep(6)
    p.kill("cm", "condor_collector")
    p.sees("cm", "CollectorLog", 'Inserting ** "< slot1@ep1', count=4)
    time.sleep(2)


def _begin_with_working_schedd(p: RecordedPool) -> None:
    p.begin("cm", "ap", "desk")
    schedd_ready(p)
    p.tools("desk", _QUEUE)


@scenario(FEW_UPDATES)
def daemon_unresponsive(p: RecordedPool) -> None:
    """The schedd freezes (SIGSTOP): its host acknowledges a condor_q, which then times out."""
    _begin_with_working_schedd(p)
    p.kill("ap", "condor_schedd", signal.SIGSTOP)
    p.note_failure("desk", _QUEUE)


@scenario(FEW_UPDATES, "SCHEDD_DEBUG = D_SECURITY")
def frozen_authentication(p: RecordedPool) -> None:
    """The schedd freezes (SIGSTOP) while it authenticates a client with a good token, and the client times out."""
    _begin_with_working_schedd(p)
    chosen = "HANDSHAKE: i picked (method == 2048)"  # IDTOKENS
    earlier = p.log("ap", "SchedLog").count(chosen)
    # A slow client leaves time to act between two messages of the handshake.
    p.net("desk", "tc qdisc add dev eth0 root tbf rate 6kbit burst 1200 limit 64k")
    with ThreadPoolExecutor() as background:
        client = background.submit(p.note_failure, "desk", f"condor_ping -name {SCHEDD} -type schedd -verbose WRITE")
        p.sees("ap", "SchedLog", chosen, count=earlier + 1)
        p.kill("ap", "condor_schedd", signal.SIGSTOP)
        client.result()


@scenario(FEW_UPDATES, NO_RESTART)
def shared_port_target_missing(p: RecordedPool) -> None:
    """The schedd dies and its ad stays: three condor_q reach the shared port, and nobody is behind it."""
    _begin_with_working_schedd(p)
    p.kill("ap", "condor_schedd")
    for _ in range(3):
        time.sleep(1)
        p.note_failure("desk", _QUEUE)
    p.note_log("ap", "SharedPortLog", "failed to connect")
