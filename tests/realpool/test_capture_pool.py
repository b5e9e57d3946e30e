"""`cedarscope capture` on one host of a pool that is already at work, beside other programs."""

import os
import re
import signal
import stat
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

from cedarscope import api
from cedarscope.capture import Capture
from cedarscope.capture.packet import ICMP, TCP
from cedarscope.streams.header import SYN
from lab import Pool, until
from lab.network import Network, address, address6
from realpool.test_keylog_pool import ROOTS
from realpool.test_live_pool import ENVIRONMENT, facts_of
from support.command import run
from support.packets import read

CAPTURE = [sys.executable, "-m", "cedarscope", "capture"]
SUDO = {"SUDO_UID": "4321", "SUDO_GID": "4322", "SUDO_USER": "admin"}
SECRET = b"another program's secret"
UNTIL_TOLD = "until [ -e /tmp/finish ]; do sleep 0.2; done"

# Stands for a host's other programs. Over IPv4 and IPv6 it holds one connection open, and keeps making others that
# begin as ssh and HTTP do. It also sends datagrams to closed ports, which come back quoted in ICMP errors.
OTHER_PROGRAM = f"""
import socket, sys, time
def pair(host):
    server = socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    with server:
        return socket.create_connection(server.getsockname()[:2]), server.accept()[0]
secret, here, there = {SECRET!r}, sys.argv[1:3], sys.argv[3:5]
held = [pair(host) for host in here]
print("ready", flush=True)
while True:
    for opening in (b"SSH-2.0-OpenSSH\\r\\n", b"GET / HTTP/1.1\\r\\n", b""):
        for caller, callee in [pair(host) for host in here] + held * (not opening):
            caller.send(opening + secret), callee.recv(99), callee.send(secret), caller.recv(99)
    for host in there:
        for port in (53, 514, 9618):
            with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM) as udp:
                udp.sendto(secret * 100, (host, port))
    time.sleep(0.2)
"""
# Sends a number of MiB over loopback, after a CEDAR greeting or after another protocol's.
BULK = """
import socket, sys, threading
server = socket.create_server(("127.0.0.1", 0))
caller, callee = socket.create_connection(server.getsockname()), server.accept()[0]
def drain():
    while callee.recv(1 << 20): pass
threading.Thread(target=drain).start()
caller.sendall(b"\\1" + (8).to_bytes(4) + (60010).to_bytes(8) if sys.argv[2] == "cedar" else b"hello")
for _ in range(int(sys.argv[1])): caller.sendall(bytes(1 << 20))
caller.close()
"""


@pytest.fixture(scope="module", params=ROOTS, ids=os.path.basename)
def root(request):
    assert request.param, "set CEDARSCOPE_LAB_ROOTS to the lab's roots, separated by colons"
    return Path(request.param).resolve()


@pytest.fixture
def network():
    with Network() as network:
        network.attach("ap", offload=False, nat=False)
        yield network


@contextmanager
def capture(network, folder, *options, caller=SUDO, stop=signal.SIGINT):
    """Records on the access point for the length of the block. The process then has `out` and `err`."""
    argv = [*network.in_network("ap"), *CAPTURE, "-o", *map(str, [folder, *options])]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(argv, env=ENVIRONMENT | caller, **pipes) as process:
        try:
            while "recording" not in (line := process.stderr.readline()):
                assert process.poll() is None and "Traceback" not in line, line + process.stderr.read()
            yield process
        finally:
            if stop:
                process.send_signal(stop)
            process.out, process.err = process.communicate(timeout=60)
    assert process.returncode == (-stop if stop == signal.SIGKILL else 0), process.err
    assert "Traceback" not in process.err


def send_bulk(network, mebibytes, protocol):
    subprocess.run([*network.in_network("ap"), sys.executable, "-c", BULK, str(mebibytes), protocol], check=True)


def owners_and_modes(folder):
    return {(path.stat().st_uid, stat.S_IMODE(path.stat().st_mode)) for path in [folder, *folder.iterdir()]}


class Incident(NamedTuple):
    folder: Path
    printed: str


@pytest.fixture(scope="module")
def incident(root, tmp_path_factory):
    """Jobs 1.0 and 2.0 run, and 3.0 sends its output, when the capture begins.

    Then the shadow of 2.0 is killed. The schedd starts that job again, and all three finish.
    """
    folder = tmp_path_factory.mktemp("capture") / "incident"
    with Pool(root) as pool:
        pool.add("ep1", "NUM_CPUS = 3")  # the starter that loses its shadow keeps its slot
        pool.up("cm", "ap", "ep1", "ep2")
        pool.ready("ep1")
        pool.ready("ep2")
        only_on = 'request_disk = 10MB\nrequirements = Machine == "{}.pool.example"'
        script = f'[ "$1" = big ] && head -c 4000000 /dev/zero > big.out && exit; {UNTIL_TOLD}; exit 7'
        for count in (1, 2):
            pool.submit(script, only_on.format("ep1"))
            pool.job("Job executing", count)
        pool.slow("ep2")
        pool.submit(script, only_on.format("ep2") + "\narguments = big")
        pool.sees("ap", "ShadowLog", "Receiving 4000000 bytes")
        shadows = {Path(f"/proc/{pid}/cmdline").read_bytes(): pid for pid in pool.pids("ap", "condor_shadow")}
        (doomed,) = [pid for words, pid in shadows.items() if b"\x002.0\x00" in words]
        with capture(pool, folder, "--pid", pool.pids("ap", "condor_schedd")[0]) as process:
            assert "Job terminated" not in pool.job_log(), "the transfer was over before the capture began"
            time.sleep(2)
            os.kill(doomed, signal.SIGKILL)
            pool.sees("ap", "SchedLog", "died with signal 9")
            pool.job("Job executing", 4)
            pool.job("Job terminated")
            pool.sh("ep1", "touch /tmp/finish")
            pool.job("Job terminated", 3)
            time.sleep(2)
    return Incident(folder, process.out)


def test_it_ends_with_the_verdict_and_the_next_command(incident):
    assert incident.printed == f"{run('analyze', incident.folder).out}\nNext: cedarscope analyze {incident.folder}\n"


def test_the_later_messages_of_running_jobs_are_decoded(incident):
    coverage = api.analyze(incident.folder).coverage
    assert coverage.decoded and not coverage.missed
    exits = [message for message in api.messages(incident.folder) if message.type == "job_exit"]
    assert sorted(message.src for message in exits) == [address("ep1"), address("ep1"), address("ep2")]


def test_analyze_names_the_job_whose_shadow_was_killed(incident):
    findings = api.analyze(incident.folder).findings
    faults = [(finding.name, finding.evidence.get("job")) for finding in findings if finding.severity != "note"]
    assert faults == [("job-disconnected", "2.0")]
    exit_codes = {job.job: job.exit_code for job in api.jobs(incident.folder)}
    assert exit_codes == {"1.0": 7, "2.0": 7, "3.0": 0}


def test_it_keeps_all_of_htcondors_traffic_on_any_port_and_nothing_else(root, tmp_path):
    """The judge is tcpdump, which records beside it with no filter."""
    folder = tmp_path / "incident"
    with Pool(root) as pool:
        pool.add("ap", "USE_SHARED_PORT = false")
        pool.add("ep1", "SHARED_PORT_PORT = 0")
        pool.add("desk")
        pool.up("cm", "ap", "ep1")
        pool.ready()
        pool.submit(UNTIL_TOLD)
        pool.job("Job executing")
        pool.net("desk", "sysctl -qw net.ipv4.icmp_ratelimit=0")
        pool.firewall("desk", "tcp dport 31001 drop")
        pool.firewall("desk", "tcp dport 31002 reject with icmp type admin-prohibited")
        hosts = [address("ap"), address6("ap"), address("desk"), address6("desk")]
        argv = [*pool.in_network("ap"), sys.executable, "-c", OTHER_PROGRAM, *hosts]
        other = pool.enter_context(subprocess.Popen(argv, stdout=subprocess.PIPE))
        pool.callback(other.kill)
        assert other.stdout.readline()
        with capture(pool, folder, "--no-keys"), pool.capture(tmp_path / "all.pcap", "ap", "-i any"):
            pool.sh("ep1", "touch /tmp/finish")
            pool.submit("true")
            for target in (f"{address('desk')}:31001", f"{address('desk')}:31002", "192.0.2.99:31003"):
                pool.sh("ap", f"timeout 4 condor_ping -address '<{target}>' READ", check=False)
            pool.job("Job terminated", 2)

    everything, kept = ([frame.headers for frame in read(path)] for path in (tmp_path / "all.pcap", folder))
    assert SECRET in (tmp_path / "all.pcap").read_bytes()
    assert not any(re.search(rb"secret|SSH-|HTTP/", path.read_bytes()) for path in folder.iterdir())
    ours = {one for one in everything if one.protocol == TCP and one.payload and SECRET not in one.payload}
    assert len([one for one in ours if 9618 not in (one.sport, one.dport)]) > 50
    assert ours <= set(kept)
    assert {31001, 31002} <= {one.dport for one in kept if one.flags == SYN}
    quoted_ports = {frame.data[66:68] for frame in read(folder) if frame.headers.protocol == ICMP}
    assert {(31002).to_bytes(2), (31003).to_bytes(2)} <= quoted_ports
    assert not list(folder.glob("keys*"))


def test_the_folder_is_the_callers_and_nothing_keeps_root(network, tmp_path):
    with capture(network, folder := tmp_path / "incident", "--no-keys", "--seconds", 1, stop=None) as process:
        facts = facts_of(process.pid)
    assert (facts["Uid"], facts["Gid"], int(facts["CapPrm"][0], 16)) == (["4321"] * 4, ["4322"] * 4, 0)
    assert owners_and_modes(folder) == {(4321, 0o700), (4321, 0o600)}
    assert process.out.startswith("No HTCondor traffic")
    assert Capture([folder]).addresses == [address("ap"), address6("ap")]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_roots_folder_is_roots_and_readable_however_it_ends(network, tmp_path, stop):
    with capture(network, folder := tmp_path / "incident", "--no-keys", "--limit", 2, caller={}, stop=stop) as process:
        assert "0" not in facts_of(process.pid)["Uid"]
        send_bulk(network, 8, "cedar")
        until(lambda: not (folder / "packets-000001.pcap").exists(), "the ring to turn")
    until(lambda: owners_and_modes(folder) == {(0, 0o700), (0, 0o600)}, "the folder to become root's", 10)
    assert 1 << 20 < sum(path.stat().st_size for path in folder.glob("*.pcap")) <= 2 << 20
    assert run("analyze", folder).status == 0


def test_it_says_when_packets_were_dropped(network, tmp_path):
    with capture(network, folder := tmp_path / "incident", "--no-keys", "--buffer", 1) as process:
        process.send_signal(signal.SIGSTOP)
        began = time.time()
        send_bulk(network, 20, "cedar")
        process.send_signal(signal.SIGCONT)
    facts = Capture([folder])
    assert facts.dropped > 100 and "dropping packets" in process.err
    assert any(start < began + 0.01 < end for start, end in facts.drop_spans)


def test_another_programs_bulk_is_left_out_by_the_kernel(network, tmp_path):
    """While `capture` is stopped, any packet that the kernel passed to it would overflow its buffer."""
    with capture(network, folder := tmp_path / "incident", "--no-keys") as process:
        network.net("ap", "tc qdisc add dev lo root tbf rate 400mbit burst 1m limit 4m")
        with subprocess.Popen([*network.in_network("ap"), sys.executable, "-c", BULK, "250", "other"]):
            time.sleep(1.5)
            process.send_signal(signal.SIGSTOP)
        process.send_signal(signal.SIGCONT)
    assert Capture([folder]).dropped == 0 and read(folder) == []


def test_the_benchmark_of_capture_with_keys_runs(root):
    script = Path(__file__).resolve().parents[2] / "benchmarks/capture_keys.py"
    words = [sys.executable, script, root, "--slots", "2", "--seconds", "2"]
    printed = subprocess.run(words, check=True, capture_output=True, text=True).stdout
    assert re.match(r"2 slots for 2 s: [1-9][\d,]* packets, 0 dropped", printed)
