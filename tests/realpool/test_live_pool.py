"""`cedarscope live` attached to a pool that is already running, with the security that the packages install."""

import json
import os
import pwd
import re
import signal
import stat
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path

import pytest

from cedarscope.keylog import record_keys
from cedarscope.pipeline.analysis import analyze
from lab import Pool, until
from lab.network import address
from lab.pool import USER
from realpool.test_keylog_pool import ROOTS, children

LIVE = [sys.executable, "-m", "cedarscope", "live"]
NOBODY = pwd.getpwnam("nobody").pw_uid
RECORDING_USER = 65533  # the unused id that --record decodes under
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "SUDO_UID"}
METRICS_PORT = 9718  # inside the host's own network


@pytest.fixture(scope="module", params=ROOTS, ids=os.path.basename)
def pool(request):
    assert request.param, "set CEDARSCOPE_LAB_ROOTS to the lab's roots, separated by colons"
    slots = "NUM_CPUS = 4\nNUM_SLOTS_TYPE_1 = 4\nSLOT_TYPE_1 = cpus=1\nSLOT_TYPE_1_PARTITIONABLE = false"
    with Pool(Path(request.param)) as pool:
        pool.add("ep1", slots)
        pool.up("cm", "ap", "ep1")
        pool.ready()
        pool.sees("cm", "CollectorLog", "ScheddAd")
        yield pool


class Live(subprocess.Popen):
    """Collects what it prints, with the time at which each line of stdout came."""

    def follow(self):
        self.printed, self.notes = [], []
        self.readers = [
            threading.Thread(target=lambda: self.printed.extend((time.time(), line) for line in self.stdout)),
            threading.Thread(target=lambda: self.notes.extend(line for line in self.stderr)),
        ]
        for reader in self.readers:
            reader.start()
        until(lambda: self.poll() is not None or self.says("watching"), "live to start", 30)
        assert self.poll() is None, self.notes

    def says(self, text):
        return any(text in line for line in list(self.notes))

    def findings(self):
        return [json.loads(line) | {"printed": moment} for moment, line in list(self.printed)]

    def awaits(self, name):
        until(lambda: any(finding["name"] == name for finding in self.findings()), name)
        finding = next(finding for finding in self.findings() if finding["name"] == name)
        delay = finding["printed"] - datetime.fromisoformat(finding["last"]).timestamp()
        print(f"{name} was printed {delay:.2f} s after its last packet")  # shown by pytest -s
        return finding

    def stop(self, number=signal.SIGTERM):
        self.send_signal(number)
        self.wait(30)
        for reader in self.readers:
            reader.join()


@contextmanager
def live(pool, host, *options, under=()):
    argv = [*pool.in_network(host), *under, *LIVE, "-i", "any", *map(str, options)]
    with Live(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=ENVIRONMENT) as process:
        try:
            process.follow()
            yield process
        finally:
            process.stop()
    assert process.returncode == 0, process.notes
    assert not process.says("Traceback")


def keylog(pool, host="cm"):
    """Only this host's own copies of the library and the shadow are probed."""
    return "--keylog", "--pid", pool.pids(host, "condor_master")[0]


def metric(pool, series):
    fetch = f"import http.client as h; c = h.HTTPConnection('127.0.0.1', {METRICS_PORT}); c.request('GET', '/metrics')"
    argv = [*pool.in_network("cm"), sys.executable, "-c", f"{fetch}; print(c.getresponse().read().decode())"]
    return float(re.search(rf"^{re.escape(series)} (.*)", subprocess.check_output(argv, text=True), re.MULTILINE)[1])


def facts_of(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {name: value.split() for name, _, value in (line.partition(":") for line in lines)}


@contextmanager
def recorded(pool, host, folder):
    """The same traffic and keys as `live` gets, by way of files."""
    with ExitStack() as stack:
        stack.enter_context(record_keys(folder / "keys.log", pool.binaries(host)))
        stack.enter_context(pool.capture(folder / "capture.pcap", host, "-i any port 9618"))
        yield


def assert_same_as_analyze(process, folder):
    """But for the notes on the two captures themselves, which do not start at the same packet."""
    offline = analyze(folder / "capture.pcap", folder / "keys.log").findings
    due = {(finding.name, finding.severity, finding.certainty, *finding.hosts) for finding in offline}
    printed = {(one["name"], one["severity"], one["certainty"], *one["hosts"]) for one in process.findings()}
    assert {one[0] for one in printed ^ due} <= {"capture-incomplete"}, (printed, due)


def test_it_lists_the_slots_that_condor_status_lists(pool):
    slots = pool.sh("cm", "condor_status -af Name").split()
    assert len(slots) == 4
    with live(pool, "cm", *keylog(pool), "--metrics", METRICS_PORT) as process:
        until(lambda: metric(pool, 'cedarscope_ads{type="slot"}') == len(slots), "an update of every slot", 30)
        process.stop(signal.SIGINT)
    summary = "".join(line for _, line in process.printed)
    assert re.findall(r"^  (slot\S+) +Unclaimed", summary, re.MULTILINE) == slots
    assert not re.search("^(ERROR|WARNING)", summary, re.MULTILINE)


def test_only_the_prober_keeps_any_privilege(pool):
    with live(pool, "cm", *keylog(pool)) as process:
        decoder, (prober,) = facts_of(process.pid), children(process.pid)
        assert decoder["Uid"] == [str(NOBODY)] * 4
        assert "0" not in decoder["Gid"] + decoder["Groups"]
        assert int(decoder["CapPrm"][0], 16) == 0
        assert Path(f"/proc/{process.pid}/mem").stat().st_uid == 0  # closed to the account's other processes
        assert facts_of(prober)["Uid"][0] == "0"
    assert not Path(f"/proc/{prober}").exists()


def test_a_denied_host_is_reported_on_the_central_manager(pool, tmp_path):
    pool.add("ep2")
    pool.issue_token("ep2", "guest@cm.pool.example")
    pool.sh("ep2", "rm /srv/host/passwords.d/POOL")  # or it would sign a good token for itself
    saved = tmp_path / "saved"
    with recorded(pool, "cm", tmp_path), live(pool, "cm", *keylog(pool), "--json", "--record", saved) as process:
        pool.up("ep2")
        finding = process.awaits("permission-denied")
        pool.sees("cm", "CollectorLog", "PERMISSION DENIED")
    pool.stop("ep2")
    assert address("ep2") in finding["hosts"]
    assert finding["certainty"] == "observed"
    assert_same_as_analyze(process, tmp_path)
    files = sorted(saved.glob("*.pcapng"))
    assert {(file.stat().st_uid, stat.S_IMODE(file.stat().st_mode)) for file in files} == {(RECORDING_USER, 0o600)}
    assert "permission-denied" in {again.name for file in files for again in analyze(file).findings}


def test_a_killed_shadows_transfer_is_reported_on_the_access_point(pool, tmp_path):
    size = 4_296_162_111
    os.truncate(pool.put("disk.vmss", b""), size)
    pool.slow("ap")
    with recorded(pool, "ap", tmp_path), live(pool, "ap", *keylog(pool, "ap"), "--json") as process:
        pool.submit("true", "transfer_input_files = disk.vmss\nrequirements = NumShadowStarts =!= 1")
        pool.sees("ep1", "StarterLog*", f"Receiving {size} bytes")
        time.sleep(1.5)
        pool.kill("ap", "condor_shadow")
        evidence = process.awaits("partial-get")["evidence"]
        pool.sees("ep1", "StarterLog*", "get_file(): ERROR")
        time.sleep(2)
    pool.sh("ap", "condor_rm -all", USER)  # it can never match again, which later tests would rightly report
    assert (evidence["file"], evidence["announced"], evidence["closed_by"]) == ("disk.vmss", size, address("ap"))
    assert_same_as_analyze(process, tmp_path)


def test_a_timeout_fires_on_a_silent_wire(pool):
    """The caller gives up before the threshold, so no packet marks the moment."""
    pool.add_missing("desk")
    pool.firewall("cm", f"ip saddr {address('desk')} drop")
    pool.net("desk", "sysctl -qw net.ipv4.tcp_syn_retries=1")
    with live(pool, "desk", "--json", "--set", "connect_seconds=6") as process:
        pool.sh("desk", "condor_status", check=False)
        assert address("cm") in process.awaits("connect-failed")["hosts"]


def test_kernel_drops_are_reported_and_not_blamed_on_the_pool(pool):
    with live(pool, "cm", *keylog(pool), "--json", "--buffer", 1) as process:
        time.sleep(12)  # it learns the daemons' intervals
        process.send_signal(signal.SIGSTOP)
        pool.sh("ap", "for i in $(seq 60); do condor_status -long; done")
        time.sleep(18)  # over three rounds of updates go unseen
        process.send_signal(signal.SIGCONT)
        until(lambda: process.says("the capture dropped"), "the note of drops", 30)
        time.sleep(6)
    assert {finding["name"] for finding in process.findings()} == {"capture-incomplete"}


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["-i", "nowhere0"], "there is no interface nowhere0; try lo, eth0 or any"),
        (["-i", "eth0", "-f", "port nine"], "bad filter 'port nine'"),
        (["-i", "eth0", "--user", "root"], "never decoded as root"),
        (["-i", "eth0", "--user", "no-such-user"], "there is no user no-such-user"),
    ],
)
def test_a_bad_start_is_one_line(pool, options, complaint):
    done = subprocess.run([*pool.in_network("cm"), *LIVE, *options], capture_output=True, text=True, timeout=30)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert complaint in done.stderr


def test_capturing_without_the_privilege_is_one_line(pool):
    argv = [*pool.in_network("cm"), "setpriv", "--bounding-set=-net_raw", *LIVE, "-i", "eth0"]
    done = subprocess.run(argv, capture_output=True, text=True, timeout=30)
    assert (done.returncode, done.stderr) == (2, "cedarscope: capturing on eth0 needs root; run this with sudo\n")


def test_the_capabilities_of_the_systemd_unit_are_enough(pool, tmp_path):
    unit = (Path(__file__).parents[2] / "packaging/cedarscope.service").read_text()
    granted = re.findall(r"CAP_(\w+)", "".join(re.findall(r"^CapabilityBoundingSet=.*\n", unit, re.MULTILINE)))
    confined = ["setpriv", "--no-new-privs", f"--bounding-set=-all,+{',+'.join(granted).lower()}"]
    os.chown(tmp_path, RECORDING_USER, -1)  # as StateDirectory= does
    with live(pool, "cm", *keylog(pool), "--metrics", METRICS_PORT, "--record", tmp_path, under=confined):
        until(lambda: metric(pool, 'cedarscope_ads{type="slot"}'), "a decrypted ad", 30)
