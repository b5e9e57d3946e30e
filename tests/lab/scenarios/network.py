"""Faults of the network between healthy daemons."""

import re
import time

from ..network import address
from ..recorded_pool import RecordedPool
from .registry import scenario
from .steps import FEW_UPDATES, NEW_CONNECTIONS, NO_RESTART, add_behind_ccb, match_a_job


def _claim_through_firewall(p: RecordedPool, verdict: str, seconds: float) -> None:
    p.begin("cm", "ap", "ep1")
    p.firewall("ep1", f"{NEW_CONNECTIONS} {verdict}")
    p.ready()
    match_a_job(p)
    time.sleep(seconds)


@scenario()
def firewall_drop(p: RecordedPool) -> None:
    """A firewall on the execute host drops new connections: the job matches and cannot claim."""
    _claim_through_firewall(p, "drop", seconds=25)


@scenario()
def firewall_reject(p: RecordedPool) -> None:
    """A firewall on the execute host rejects new connections with ICMP: the job matches and cannot claim."""
    _claim_through_firewall(p, "reject with icmp type host-prohibited", seconds=8)


@scenario()
def dropped_connection(p: RecordedPool) -> None:
    """A firewall forgets the startd's kept-open update connection and silently drops its packets."""
    p.begin("cm", "ep1")
    p.ready()
    time.sleep(7)
    port = re.findall(rf"{address('ep1')}:(\d+).*condor_startd", p.net("ep1", f"ss -tnp dst {address('cm')}"))[0]
    p.firewall("cm", f"tcp sport {port} drop")
    time.sleep(35)


@scenario()
def mtu_black_hole(p: RecordedPool) -> None:
    """Packets over 1,300 bytes never reach the collector: the handshake passes and the ads do not."""
    p.add("cm")
    p.firewall("cm", "meta length gt 1300 drop")
    p.begin("cm", "ep1")
    time.sleep(30)


@scenario()
def stray_clients(p: RecordedPool) -> None:
    """A health check connects to port 9618 and leaves; a web client asks it for a page."""
    p.begin("cm", "ep1", "desk")
    p.ready()
    port = f"/dev/tcp/{address('cm')}/9618"
    p.sh("desk", f"bash -c 'for n in 1 2 3; do : <>{port}; sleep 1; done'")
    p.sh("desk", rf"""bash -c 'printf "GET / HTTP/1.1\r\nHost: cm\r\n\r\n" >{port}'""")
    time.sleep(3)


@scenario(FEW_UPDATES)
def unreachable_address(p: RecordedPool) -> None:
    """ep1 advertises its second address, 198.51.100.11, which the others cannot reach: a job matches and cannot
    claim."""
    p.add("ep1", "NETWORK_INTERFACE = 198.51.100.11")
    p.net("ep1", "ip addr add 198.51.100.11/32 dev eth0")
    p.add_missing("cm", "ap", "desk")
    for host in ("cm", "ap"):  # desk is a gateway that forwards nothing
        p.net(host, f"ip route add 198.51.100.0/24 via {address('desk')}")
    p.begin("cm", "ap", "ep1")
    p.ready()
    match_a_job(p)
    p.note_log("ap", "SchedLog", "attempt to connect to <198.51.100.11")


@scenario(FEW_UPDATES, NO_RESTART)
def ccb_failed(p: RecordedPool) -> None:
    """ep1's shared-port daemon dies, and its CCB registration with it: a job matches, and the broker refuses the
    schedd's request."""
    add_behind_ccb(p)
    p.begin("cm", "ap", "ep1")
    p.ready()
    time.sleep(2)
    p.kill("ep1", "condor_shared_port")
    match_a_job(p)
    p.note_log("cm", "CollectorLog", "CCB: rejecting request")
    p.note_log("ap", "SchedLog", "CCBClient: received failure message")
    time.sleep(2)


@scenario(FEW_UPDATES)
def ccb_no_callback(p: RecordedPool) -> None:
    """A startd behind CCB is asked to call the schedd back, and a firewall on the access point drops the call."""
    add_behind_ccb(p)
    p.begin("cm", "ap", "ep1")
    p.firewall("ap", f"ip saddr {address('ep1')} {NEW_CONNECTIONS} drop")
    p.ready()
    match_a_job(p)
    p.note_log("cm", "CollectorLog", "CCB: received request")
    time.sleep(35)  # the daemons wait for minutes, and log nothing meanwhile
