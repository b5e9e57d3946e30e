"""Several users on one host, told apart only by their tokens and their queries."""

from ..recorded_pool import RecordedPool
from .collector import ONE_QUERY_WORKER
from .registry import scenario
from .steps import FEW_UPDATES

_NAMED_READERS = "SEC_READ_AUTHENTICATION = REQUIRED\n"
_SHORT_QUEUE = "COLLECTOR_QUERY_WORKERS_PENDING = 1\n"
_ROTATING_LOG = "MAX_COLLECTOR_LOG = 20000\nMAX_NUM_COLLECTOR_LOG = 30\n"


def _as_user(p: RecordedPool, user: str, options: str = "") -> str:
    """Gives a user a token on desk. Returns the words that make a tool use it."""
    folder = f"/srv/host/work/{user}"
    p.sh("desk", f"umask 077; mkdir {folder}; condor_token_create -identity {user}@pool.example {options} > {folder}/t")
    return f"_CONDOR_SEC_TOKEN_DIRECTORY={folder} _CONDOR_SEC_TOKEN_SYSTEM_DIRECTORY={folder}"


@scenario(FEW_UPDATES, ONE_QUERY_WORKER, _SHORT_QUEUE, _NAMED_READERS, _ROTATING_LOG)
def shared_host_storm(p: RecordedPool) -> None:
    """On desk, bob's eight pollers ask for whole ads without pause, and alice's queries wait.

    cm is in Chicago's time zone, and its collector rotates its log.
    """
    p.add_missing("cm", "ep1", "desk")
    bob, alice = _as_user(p, "bob", "-lifetime 3600 -authz READ"), _as_user(p, "alice")
    p.log_keys("cm")
    p.start("cm", "TZ=CST6CDT")
    p.sees("cm", "CollectorLog*", "CollectorAd")
    p.up("ep1")
    p.sees("cm", "CollectorLog*", "slot1@ep1")
    p.record("cm")
    # A slow link and small buffers make a reply hold its worker, as the size of a large pool would.
    p.slow("cm", "512kbit")
    p.net("cm", "sysctl -qw net.ipv4.tcp_wmem='4096 4096 4096'")
    poll = f"until [ -e stop ]; do {bob} condor_status -long -constraint 'Memory > 1024' || :; done >/dev/null 2>&1"
    pollers = [p.spawn("desk", poll) for _ in range(8)]
    p.sh("desk", f"for n in 1 2 3; do sleep 0.8; {alice} condor_status -af Name State || :; done")
    p.put("stop", b"", "desk")
    for poller in pollers:
        poller.wait(60)
    p.note_log("cm", "CollectorLog*", "QueryWorker: dropping")
    p.truth["queries_dropped"] = p.log("cm", "CollectorLog*").count("QueryWorker: dropping")
