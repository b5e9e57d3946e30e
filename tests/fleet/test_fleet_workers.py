"""Real processes: local workers and a Dask cluster on loopback, and what happens when things go wrong."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import pytest
from distributed import Client, LocalCluster

from cedarscope.pipeline.analysis import analyze
from cedarscope.pipeline.fleet import task
from cedarscope.pipeline.fleet.executors import ATTEMPTS, LocalWorkers
from cedarscope.records.recorder import Needs
from support.host_splits import Inline, by_host, comparable, die_on, hold_one_task, report_of, write_hosts
from support.recordings import recording

RECORDED = recording("partial-get.stock")
MANAGER = "192.0.2.1"


@pytest.fixture
def fleet(tmp_path):
    return write_hosts(tmp_path / "fleet", by_host(RECORDED), files=2)


def start(*words, **environment):
    command = [sys.executable, "-m", "cedarscope", "analyze", "--json", "--keys", RECORDED.keys, *words]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, text=True, env=os.environ | environment, **pipes)


def outcome(process):
    try:
        out, err = process.communicate(timeout=120)
    finally:
        process.kill()
    assert "Traceback" not in err
    return process.returncode, json.loads(out or "null"), err


def names(report):
    return [finding["name"] for finding in report["findings"]]


def test_the_number_of_workers_changes_nothing(fleet):
    one, three = (outcome(start(fleet, "--workers", count)) for count in "13")
    assert one == three
    assert (one[0], one[2]) == (0, "")
    assert "partial-get" in names(one[1])
    assert comparable(one[1]) == comparable(outcome(start(fleet))[1])


def test_hosts_may_be_named_by_folder_or_by_file(fleet):
    reports = [report_of(analyze(paths, executor=Inline())) for paths in (fleet, fleet.iterdir(), fleet.glob("*/*"))]
    assert reports[0] == reports[1] == reports[2]


def test_one_folder_of_files_is_one_host(fleet):
    (note,) = analyze(fleet / MANAGER, executor=Inline()).notes
    assert "give each host its own folder" in note


@pytest.mark.parametrize("options", [[], ["--workers", "2"]], ids=["one process", "workers"])
@pytest.mark.parametrize("fault", ["unreadable", "damaged"])
def test_a_bad_host_costs_only_that_host(fleet, fault, options):
    for file in (fleet / MANAGER).iterdir():
        file.write_bytes(file.read_bytes()[: 24 * (fault == "damaged")] + b"\xff" * 100)
    status, report, err = outcome(start(fleet, *options))
    assert status == 2
    assert "partial-get" in names(report)
    assert len(err.splitlines()) == 1
    assert str(fleet / MANAGER) in err


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["-", "--workers", "2"], "cannot read a pipe"),
        ([RECORDED.capture, "--keys", "/dev/stdin", "--workers", "2"], "cannot read a pipe"),
        (["missing.pcap", "--workers", "2"], "missing.pcap: No such file"),
        ([RECORDED.capture, "--workers", "0"], "not a number of processes"),
    ],
)
def test_bad_usage(words, complaint):
    status, report, err = outcome(start(*words))
    assert (status, report) == (2, None)
    assert complaint in err


@pytest.mark.parametrize("deaths", [1, ATTEMPTS])
def test_a_local_worker_that_dies(fleet, tmp_path, deaths):
    lives = tmp_path / "lives"
    lives.mkdir()
    for number in range(deaths):
        (lives / str(number)).touch()

    class Mortal(LocalWorkers):
        def submit(self, *call):
            return super().submit(die_on, MANAGER, lives, *call)

    with Mortal(2) as workers:
        report = report_of(analyze(fleet, executor=workers))
    assert not any(lives.iterdir())
    if deaths < ATTEMPTS:
        assert report == report_of(analyze(fleet))
    else:
        assert report["capture"]["damage"].startswith(f"{fleet / MANAGER}: 2 workers in turn died")
        assert "partial-get" in names(report)


def test_an_unforeseen_error_is_not_quoted(fleet, monkeypatch):
    def fail(*_):
        raise ValueError("a claim's secret")

    monkeypatch.setattr(task, "add_facts", fail)
    failure = task.decode_host(task.Task(0, [str(fleet / MANAGER)], [], {}, Needs({})))
    assert "ValueError" in failure
    assert "secret" not in failure


def test_a_worker_of_another_version_is_refused(fleet):
    assert "not 0.0.0" in task.decode_host(task.Task(0, [str(fleet / MANAGER)], [], {}, Needs({}), "0.0.0"))


def test_a_dask_cluster_with_a_worker_killed_midway(fleet, tmp_path):
    marker, loopback = tmp_path / "pid", "127.0.0.1"
    addresses = {"host": loopback, "dashboard_address": f"{loopback}:0", "worker_dashboard_address": f"{loopback}:0"}
    with (
        LocalCluster(n_workers=3, threads_per_worker=1, local_directory=tmp_path, **addresses) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        client.run(hold_one_task, marker)
        pids = client.run(os.getpid).values()
        process = start(fleet, "--scheduler", cluster.scheduler_address)
        while not marker.is_symlink() and process.poll() is None:
            time.sleep(0.05)
        victim = int(os.readlink(marker))
        assert victim in pids
        os.kill(victim, signal.SIGKILL)
        status, report, err = outcome(process)
        logged = repr([cluster.get_logs(), client.get_events(), list(cluster.scheduler.transition_log)])
    assert (status, err) == (0, "")
    assert comparable(report) == comparable(outcome(start(fleet))[1])
    assert "decode_host" in logged
    assert not any(line.split()[1] in logged for line in RECORDED.keys.read_text().splitlines())


@pytest.mark.parametrize("scheme", ["tcp", "tls", "nonsense"])
def test_a_scheduler_that_cannot_be_used(fleet, scheme):
    with socket.socket() as ours:  # bound but not listening, so it refuses
        ours.bind(("127.0.0.1", 0))
        address = f"{scheme}://127.0.0.1:{ours.getsockname()[1]}"
        status, _, err = outcome(start(fleet, "--scheduler", address, DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT="1s"))
    assert status == 2
    assert err.startswith(f"cedarscope: {address}: cannot use this Dask scheduler")
