"""Daemons that are hard to reach, or slow to answer, for other reasons than the first that comes to mind."""

import signal
import time

from ..network import address
from ..recorded_pool import RecordedPool
from .registry import scenario
from .steps import FEW_UPDATES, NEW_CONNECTIONS, SCHEDD, match_a_job, schedd_ready

_NEW_ADDRESS = "192.0.2.5"
_BACKTRACKS = """'regexp("^(a+)+$", strcat("aaaaaaaaaaaaaaaaaaaaab", ProcId))'"""


def _edit_hosts(p: RecordedPool, host: str, old: str, new: str) -> None:
    path = p.dir / host / "hosts"
    path.write_text(path.read_text().replace(old, new))


@scenario(FEW_UPDATES)
def late_answer(p: RecordedPool) -> None:
    """The collector's host drops SYNs for a few seconds, and then answers the same query's."""
    p.up("cm", "desk")
    p.record("desk")
    p.firewall("cm", f"{NEW_CONNECTIONS} drop")
    query = p.spawn("desk", "condor_status -collector >/dev/null")
    time.sleep(4.5)
    p.net("cm", "nft flush ruleset")
    query.wait(30)


@scenario(FEW_UPDATES)
def moved_collector(p: RecordedPool) -> None:
    """cm and its name move to 192.0.2.5. ep1 goes on dialling the old address; ep2, started later, is fine."""
    p.add("ep1", "UPDATE_INTERVAL = 5")
    p.add_missing("cm", "ep2")
    p.up("cm", "ep1")
    p.ready()
    p.record("cm")
    p.stop("cm")
    p.net("cm", f"ip addr del {address('cm')}/24 dev eth0; ip addr add {_NEW_ADDRESS}/24 dev eth0")
    for host in p.hosts:
        _edit_hosts(p, host, f"{address('cm')} ", f"{_NEW_ADDRESS} ")
    p.start("cm")
    time.sleep(2)
    p.up("ep2")
    p.ready("ep2")
    p.note_log("ep1", "StartLog", f"attempt to connect to <{address('cm')}:9618> failed")
    time.sleep(6)


@scenario(FEW_UPDATES)
def wrong_collector_port(p: RecordedPool) -> None:
    """ep1's COLLECTOR_HOST gives port 9619, where nothing listens."""
    p.add("ep1", "COLLECTOR_HOST = cm.pool.example:9619\nUPDATE_INTERVAL = 5")
    p.up("cm")
    p.begin("ep1", on="ep1")
    p.note_log("ep1", "StartLog", "Connection refused", count=3)


@scenario(FEW_UPDATES)
def loopback_address(p: RecordedPool) -> None:
    """ep1 tells the collector that its address is 127.0.0.1: a job matches, and the schedd dials its own host."""
    p.add("ep1", "NETWORK_INTERFACE = 127.0.0.1")
    p.add_missing("cm", "ap")
    p.up("cm", "ap")
    p.record("cm")
    p.up("ep1")
    p.ready()
    match_a_job(p)
    p.note_log("ap", "SchedLog", "<127.0.0.1:9618")
    time.sleep(2)


@scenario(FEW_UPDATES)
def loopback_dialled(p: RecordedPool) -> None:
    """As `loopback-address`, seen on the access point: the schedd asks its own shared port for ep1's startd."""
    p.add("ep1", "NETWORK_INTERFACE = 127.0.0.1")
    p.up("cm", "ap", "ep1")
    p.ready()
    p.record("ap")
    match_a_job(p)
    p.note_log("ap", "SharedPortLog", "failed to connect")


@scenario(FEW_UPDATES)
def silent_name_server(p: RecordedPool) -> None:
    """ALLOW_READ lists names, and cm's name server is silent: the collector blocks on the reverse look-up of desk."""
    p.add("cm", "ALLOW_READ = *.pool.example")
    p.add_missing("desk", "ep2")
    p.firewall("ep2", "udp dport 53 drop")
    _edit_hosts(p, "cm", f"{address('desk')} desk.pool.example desk\n", "")
    p.put("resolv.conf", f"nameserver {address('ep2')}\noptions timeout:7\n".encode(), "cm")
    p.sh("cm", "mount --bind resolv.conf /etc/resolv.conf")
    p.up("cm")
    p.record("cm")
    p.sh("desk", "condor_status -collector", check=False)
    p.note_log("cm", "CollectorLog", "Saw slow DNS query")


@scenario(FEW_UPDATES)
def abandoned_query(p: RecordedPool) -> None:
    """One condor_q over 1,200 jobs takes longer than the tool's 20 s. A cheap one is answered meanwhile."""
    p.up("cm", "ap", "desk")
    schedd_ready(p)
    p.submit("true", "hold = true", queue=1200)
    time.sleep(2)
    p.record("ap")
    query = f"condor_q -name {SCHEDD} -allusers"
    slow = p.spawn("desk", f"{query} -constraint {_BACKTRACKS} >/dev/null 2>&1")
    time.sleep(3)
    p.tools("desk", f"{query} -totals")
    p.truth["status_of_the_slow_query"] = slow.wait(60)


@scenario(FEW_UPDATES)
def loopback_collector(p: RecordedPool) -> None:
    """ep1's /etc/hosts gives the central manager's name the address 127.0.1.1, so its daemons dial their own host."""
    p.add("ep1", "UPDATE_INTERVAL = 5")
    _edit_hosts(p, "ep1", f"{address('cm')} ", "127.0.1.1 ")
    p.up("cm")
    p.begin("ep1", on="ep1")
    p.note_log("ep1", "StartLog", "Failed to start non-blocking update to <127.0.1.1", count=2)


@scenario(FEW_UPDATES)
def one_way_firewall(p: RecordedPool) -> None:
    """desk's firewall drops all that comes from the collector's port, so its SYNs arrive and their answers do not."""
    p.up("cm", "desk")
    p.firewall("desk", "tcp sport 9618 drop")
    p.record("cm")
    p.note_failure("desk", "_CONDOR_QUERY_TIMEOUT=10 condor_status")


@scenario(FEW_UPDATES)
def full_listen_queue(p: RecordedPool) -> None:
    """cm's shared-port daemon is stopped and its backlog is 2: three queries wait in it, and three get no answer."""
    p.add("cm", "SOCKET_LISTEN_BACKLOG = 2")
    p.up("cm", "desk")
    p.record("desk")
    p.kill("cm", "condor_shared_port", signal.SIGSTOP)
    queries = [p.spawn("desk", "_CONDOR_QUERY_TIMEOUT=15 condor_status >/dev/null 2>&1") for _ in range(6)]
    p.truth["statuses"] = [query.wait(90) for query in queries]
    p.kill("cm", "condor_shared_port", signal.SIGCONT)


@scenario(FEW_UPDATES)
def stale_socket_id(p: RecordedPool) -> None:
    """A tool asks ap's shared port for the schedd under an id that it does not have. The schedd goes on updating."""
    p.add("ap", "SCHEDD_INTERVAL = 5")
    p.up("cm", "ap", "desk")
    schedd_ready(p)
    time.sleep(2)
    p.record("ap")
    p.sh("desk", f"condor_ping -address '<{address('ap')}:9618?sock=schedd_1_2>' READ", check=False)
    p.note_log("ap", "SharedPortLog", "failed to connect")
    time.sleep(7)
