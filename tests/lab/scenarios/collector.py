"""What the collector hears, and what it is asked."""

import time

from ..network import SWITCH
from ..recorded_pool import RecordedPool
from ..shell import until
from .registry import scenario
from .steps import FEW_UPDATES, UDP

_OFFLINE = """
ABSENT_REQUIREMENTS = (HibernationLevel ?: 0) == 0
EXPIRE_INVALIDATED_ADS = true
COLLECTOR_PERSISTENT_AD_LOG = $(LOCAL_DIR)/spool/offline
"""
_SLEEPY = """
HIBERNATE = ifThenElse(time() - EnteredCurrentState > 8, "S5", "NONE")
HIBERNATE_CHECK_INTERVAL = 7
HIBERNATION_OVERRIDE_WOL = true
"""
ONE_QUERY_WORKER = """
COLLECTOR_QUERY_WORKERS = 1
COLLECTOR_QUERY_WORKERS_RESERVE_FOR_HIGH_PRIO = 0
COLLECTOR_QUERY_WORKERS_PENDING = 3
HANDLE_QUERY_IN_PROC_POLICY = never
"""
# With libfaketime's shared memory on, the startd hangs when it runs its first helper.
_TEN_MINUTES_AHEAD = (
    "LD_PRELOAD='/usr/$LIB/faketime/libfaketime.so.1' FAKETIME=+600"
    " FAKETIME_DONT_FAKE_MONOTONIC=1 FAKETIME_DISABLE_SHM=1"
)


def _fall_asleep(p: RecordedPool) -> None:
    p.add("ep1", _SLEEPY)
    p.begin("cm", "ep1")
    until((p.dir / "ep1/log/power-off").exists, "ep1 to power off")
    time.sleep(1)
    p.truth["ads_while_asleep"] = p.ads()


@scenario(_OFFLINE)
def healthy_hibernate(p: RecordedPool) -> None:
    """A startd announces S5 and its host goes dark at once: the slot stays Offline, as meant."""
    _fall_asleep(p)
    p.unplug("ep1")
    time.sleep(35)


@scenario(_OFFLINE)
def hibernate_overwritten(p: RecordedPool) -> None:
    """A startd announces S5; 10 s later, before power goes, it sends an awake ad and invalidates: Absent, not
    Offline."""
    _fall_asleep(p)
    seen = p.log("cm", "CollectorLog").count("(UPDATE_STARTD_AD)")
    p.sees("cm", "CollectorLog", "(UPDATE_STARTD_AD)", count=seen + 1)
    p.stop("ep1")
    time.sleep(2)


@scenario(_OFFLINE)
def hibernate_invalidated(p: RecordedPool) -> None:
    """A startd announces S5; the system's shutdown stops HTCondor, whose invalidation removes the offline ad."""
    _fall_asleep(p)
    p.stop("ep1")
    time.sleep(2)


@scenario(UDP)
def lost_updates(p: RecordedPool) -> None:
    """UDP updates: the link is cut for 12 s, and later one datagram of a fragmented update is dropped."""
    p.begin("cm", "ep1")
    p.ready()
    time.sleep(11)
    p.unplug("ep1")
    time.sleep(12)
    p.plug("ep1")
    time.sleep(11)
    # Dropped at the switch's port, so the capture lacks it too.
    chain = "add table netdev lab; add chain netdev lab port { type filter hook ingress device ep1 priority 0; }"
    p.net(SWITCH, f"nft '{chain}; add rule netdev lab port udp dport 9618 numgen inc mod 100000 == 3 drop'")
    time.sleep(16)


@scenario(UDP)
def reordered_updates(p: RecordedPool) -> None:
    """UDP updates: the network holds one round back and delivers it after the next."""
    p.begin("cm", "ep1")
    p.ready()
    time.sleep(12)
    held = p.dir / "held.pcap"
    with p.capture(held, "ep1", "-i eth0 udp"):
        p.unplug("ep1")
        time.sleep(4)
    p.plug("ep1")
    time.sleep(6)
    p.net("ep1", f"tcpreplay -q --pps 2000 -i eth0 {held}")
    time.sleep(0.3)


@scenario()
def power_loss(p: RecordedPool) -> None:
    """ep2 drops off the network with no invalidation and no FIN; ep1 goes on updating."""
    p.begin("cm", "ep1", "ep2")
    p.ready("ep2")
    time.sleep(22)
    p.unplug("ep2")
    time.sleep(40)


@scenario()
def duplicate_name(p: RecordedPool) -> None:
    """ep2 is a clone that advertises ep1's names."""
    p.add("ep2", "NETWORK_HOSTNAME = ep1.pool.example")
    p.begin("cm", "ep1", "ep2")
    time.sleep(27)


@scenario(FEW_UPDATES, ONE_QUERY_WORKER)
def query_storm(p: RecordedPool) -> None:
    """Twelve pollers on desk ask for whole ads without pause; the collector drops queries, and those from ap wait."""
    p.add("ap")
    p.begin("cm", "ep1", "desk")
    p.ready()
    # A slow link and small buffers make a reply hold its worker, as the size of a large pool would.
    p.slow("cm", "768kbit")
    p.net("cm", "sysctl -qw net.ipv4.tcp_wmem='4096 4096 4096'")
    poll = "until [ -e stop ]; do condor_status -long || :; done >/dev/null 2>&1"
    pollers = [p.spawn("desk", poll) for _ in range(12)]
    p.sh("ap", "for n in 1 2 3; do sleep 1; condor_status -af Name || :; done")
    p.put("stop", b"", "desk")
    for poller in pollers:
        poller.wait(60)
    p.note_log("cm", "CollectorLog", "QueryWorker: dropping")
    p.truth["queries_dropped"] = p.log("cm", "CollectorLog").count("QueryWorker: dropping")


@scenario()
def clock_skew(p: RecordedPool) -> None:
    """The daemons of ep2 run 10 minutes ahead (libfaketime); ep1 is healthy. Both are asked for their ads."""
    p.add("ep2")
    p.begin("cm", "ep1", "desk")
    p.start("ep2", _TEN_MINUTES_AHEAD)
    for host in ("ep1", "ep2"):
        p.ready(host)
        p.tools("desk", f"condor_status -direct {host}.pool.example")
    time.sleep(6)
    ahead = p.sh("cm", "condor_status ep2.pool.example -af 'MyCurrentTime - LastHeardFrom'")
    p.truth["seconds_ahead"] = int(ahead)
