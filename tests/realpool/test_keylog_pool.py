"""`cedarscope keylog` on real daemons. The judge is the keys that they print themselves, up to 24 bytes of each."""

import os
import re
import shutil
import signal
import stat
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from cedarscope import api
from cedarscope.keylog import record_keys
from cedarscope.wire.keyring import KeyRing
from lab import Pool, until
from lab.network import address
from lab.shell import run
from support.cedar import Decoded
from support.packets import read

ROOTS = os.environ.get("CEDARSCOPE_LAB_ROOTS", "").split(":")
PRINT_KEYS = "SEC_DEBUG_PRINT_KEYS = true\nALL_DEBUG = $(ALL_DEBUG) D_SECURITY:2\nUPDATE_INTERVAL = 2"
CEDARSCOPE = [sys.executable, "-c", "import sys, cedarscope.cli; sys.exit(cedarscope.cli.main())"]


def reinstall(library):
    """As a package manager does: the same name, another file."""
    Path(shutil.copy(library, library.with_name("upgrade"))).replace(library)


@pytest.fixture(scope="module", params=ROOTS, ids=os.path.basename)
def root(request):
    assert request.param, "set CEDARSCOPE_LAB_ROOTS to the lab's roots, separated by colons"
    return Path(request.param).resolve()


@pytest.fixture(scope="module")
def pool(root):
    with Pool(root, config=PRINT_KEYS) as pool:
        pool.up("cm", "ep1")
        pool.ready()
        yield pool


def printed(pool, host, log):
    return set(re.findall(r"KEYPRINTF: \[\d+\] (\w+)", pool.log(host, log)))


def update_keys(pool):
    """Of the sessions between startd and collector."""
    keys = printed(pool, "cm", "CollectorLog") & printed(pool, "ep1", "StartLog")
    assert keys
    return keys


def logged(path):
    return {tuple(line.split()[:2]) for line in path.read_text().splitlines()} if path.exists() else set()


def prefixes(path):
    return {key[:48] for _, key in logged(path)}


def children(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def in_tracefs(command):
    mounted = "mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing"
    return run("unshare", "--mount", "sh", "-ec", f"{mounted}; cd /sys/kernel/tracing; {command}")


def traces_of(name):
    return in_tracefs("cat uprobe_events; ls instances").count(name)


class Keylog(subprocess.Popen):
    def wait_until_probing(self):
        assert any("reading session keys" in line and "condor_shadow" in line for line in self.stderr)
        (self.prober,) = children(self.pid)
        (self.cleaner,) = children(self.prober)
        files = " ".join(os.path.realpath(file) for file in Path(f"/proc/{self.prober}/fd").iterdir())
        self.name = re.search(r"instances/(\w+)/trace_pipe", files)[1]


@contextmanager
def keylog(pool, output, *options, host="cm"):
    argv = [*CEDARSCOPE, "keylog", "-o", output, "--pid", str(pool.pids(host, "condor_master")[0]), *options]
    with Keylog(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            process.wait_until_probing()
            yield process
        finally:
            process.terminate()


def test_open_and_new_sessions_are_logged_once_each(pool, tmp_path):
    path, wanted, began = tmp_path / "keys.log", update_keys(pool), time.time()
    with keylog(pool, path) as process:
        until(lambda: wanted & prefixes(path), "the key of the open update session", 20)
        before = printed(pool, "cm", "CollectorLog")
        pool.sh("ep1", "condor_ping -type collector WRITE")
        new = printed(pool, "cm", "CollectorLog") - before
        assert new
        process.terminate()
        assert process.wait() == 0
    assert new <= prefixes(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    lines = path.read_text().splitlines()
    assert sum(" tcp=" not in line for line in lines) == len(logged(path))
    assert all(began < float(line.partition(" time=")[2]) < time.time() for line in lines)


@pytest.mark.parametrize("security", ["stock", "3des", "blowfish"])
def test_keys_read_in_use_are_exactly_keys_that_were_made(root, security, tmp_path):
    made, used = tmp_path / "made.log", tmp_path / "used.log"
    with Pool(root, security, PRINT_KEYS) as pool:
        pool.add("cm")
        with record_keys(made, pool.binaries("cm"), new_only=True):
            pool.up("cm", "ep1")
            pool.ready()
            wanted = update_keys(pool)
            with keylog(pool, used):
                until(lambda: wanted & prefixes(used), "the key of the open update session", 20)
    assert wanted <= prefixes(made)
    assert logged(used) <= logged(made)


def test_a_hosts_log_holds_no_other_hosts_keys(pool, tmp_path):
    with keylog(pool, tmp_path / "keys.log", host="ep1"):
        before = printed(pool, "cm", "CollectorLog")
        pool.sh("cm", "condor_ping -type collector WRITE")
        local = printed(pool, "cm", "CollectorLog") - before - printed(pool, "ep1", "*Log")
        until(lambda: update_keys(pool) & prefixes(tmp_path / "keys.log"), "the key of the open update session", 20)
    assert local
    assert not local & prefixes(tmp_path / "keys.log")


@pytest.mark.parametrize("already_running", [True, False])
def test_the_access_points_log_opens_a_jobs_control_connection(root, already_running, tmp_path):
    """The shadow alone uses that key. The capture starts later than the claim, so no claim id can stand in for it."""
    capture, keys = tmp_path / "capture.pcap", tmp_path / "keys.log"
    with Pool(root) as pool, ExitStack() as logging:
        pool.up("cm", "ap", "ep1")
        pool.ready()
        if not already_running:
            logging.enter_context(keylog(pool, keys, host="ap"))
        pool.submit("until [ -e /tmp/finish ]; do sleep 0.2; done; exit 7")
        pool.job("Job executing")
        time.sleep(1)
        if already_running:
            logging.enter_context(keylog(pool, keys, host="ap"))
        (shadow,) = pool.pids("ap", "condor_shadow")
        (port,) = re.findall(rf":(\d+) +{address('ep1')}:9618 .*pid={shadow},", pool.net("ap", "ss -Htnp"))
        with pool.capture(capture, "ap", f"-i any port {port}"):
            pool.sh("ep1", "touch /tmp/finish")
            pool.job("Job terminated")
    messages = list(api.messages(capture, keys))
    assert "job_exit" in {message.type for message in messages}
    assert not any(message.sealed for message in messages)


@pytest.mark.parametrize("host", ["cm", "ep1"])
def test_hints_open_old_connections_with_no_search(pool, host, tmp_path):
    capture, keys = tmp_path / "capture.pcap", tmp_path / "keys.log"
    with keylog(pool, keys, host=host):
        until(lambda: f"{address('ep1')}:" in keys.read_text() if keys.exists() else False, "a hint", 30)
        with pool.capture(capture, host, f"-i any host {address('ep1')}"):
            time.sleep(5)
    ring = KeyRing()
    decoded = Decoded(read(capture), [keys], ring)
    assert "UPDATE_STARTD_AD" in decoded.types
    assert decoded.coverage.encrypted == 0
    assert ring.trials == ring.found


def test_per_packet_probes_come_off_after_catching_up(pool, tmp_path):
    with keylog(pool, tmp_path / "keys.log", "--catch-up", "2") as process:
        assert in_tracefs("cat uprobe_events").count(process.name) == 2 * 5  # on the library and the shadow
        until(lambda: in_tracefs("cat uprobe_events").count(process.name) == 2, "one probe on each to be left", 20)


@pytest.mark.parametrize("victim", ["pid", "prober"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL], ids=lambda s: s.name)
def test_no_signal_leaves_a_probe(pool, victim, number):
    with keylog(pool, "-") as process:
        assert traces_of(process.name)
        os.kill(getattr(process, victim), number)
        assert "Traceback" not in process.communicate(timeout=20)[1]
        assert not traces_of(process.name)
    assert process.returncode == (2 if victim == "prober" else -number if number == signal.SIGKILL else 0)


def test_a_closed_pipe_ends_the_run(pool):
    with keylog(pool, "-") as process:
        assert re.fullmatch(r"(AES|BLOWFISH|3DES) [0-9a-f]+ time=\d+\.\d+\n", process.stdout.readline())
        process.stdout.close()
        assert process.wait(20) == 0
        assert not traces_of(process.name)


def test_a_killed_run_is_cleared_and_a_live_one_is_not(pool):
    with keylog(pool, "-") as live, keylog(pool, "-") as killed:
        for pid in (killed.cleaner, killed.prober):
            os.kill(pid, signal.SIGKILL)
        killed.wait(20)
        with keylog(pool, "-"):
            assert not traces_of(killed.name)
            assert in_tracefs(f"cat instances/{live.name}/events/{live.name}/enable") == "1\n"


def test_a_library_deleted_by_an_upgrade_is_still_probed(pool, tmp_path):
    reinstall(pool.binaries("cm")[0])
    wanted = update_keys(pool)
    with keylog(pool, tmp_path / "keys.log"):
        until(lambda: wanted & prefixes(tmp_path / "keys.log"), "the key of the open update session", 20)


def test_daemons_that_start_later_are_found(root):
    with Pool(root, config=PRINT_KEYS) as pool:
        pool.add("cm")
        # In the host's process namespace, a search of /proc finds this pool's daemons and no others.
        confined = ["nsenter", "--target", str(pool.pids("cm", "bash")[0]), "--pid", "unshare", "--mount-proc"]
        argv = [*confined, *CEDARSCOPE, "keylog", "-o", "-"]
        with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            assert any("no HTCondor daemon is running" in line for line in process.stderr)
            pool.up("cm", "ep1")
            pool.ready()
            wanted = update_keys(pool)
            assert any(line.split()[1][:48] in wanted for line in process.stdout)
