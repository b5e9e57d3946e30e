"""A small run of the benchmarks, with no timing: the loads are what they claim to be, and every case runs."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cedarscope import api
from support.command import run
from support.judging import alarms
from support.recordings import recording

BENCHMARKS = Path(__file__).resolve().parents[2] / "benchmarks"


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    """The folder of loads at a five-hundredth of their size, and the table. Small recordings stand in for busy ones."""
    folder = tmp_path_factory.mktemp("loads")
    for security in ("stock", "raw"):
        shutil.copytree(recording(f"healthy.{security}").capture.parent, folder / f"busy.{security}")
    shutil.copy(recording("25.14/shared-host-storm.stock").capture.with_name("logs.tar.xz"), folder / "busy.stock")
    words = [sys.executable, BENCHMARKS / "peers.py", folder, "--scale", "0.002", "--rounds", "1"]
    return folder, subprocess.run(words, check=True, capture_output=True, text=True).stdout


def test_the_loads_are_fair_and_every_case_runs(trial):
    folder, table = trial
    assert "| `CedarSession` |" in table

    def analysis(name):
        found = api.analyze(folder / name, folder / "pool.keys")
        assert found.coverage.decoded and not (found.coverage.unknown or found.coverage.encrypted)
        return found

    assert analysis("pool-long.pcap").findings == []
    assert len(api.ads(folder / "pool-long.pcap", folder / "pool.keys")) == 2 * 20
    (outage,) = analysis("outage.pcap").findings
    assert (outage.name, outage.count) == ("updates-stopped", 10)
    assert alarms(analysis("jobs-long.pcap").findings) == []
    jobs = run("jobs", folder / "jobs-long.pcap", "--json").out.splitlines()
    assert {(job["job"], job["exit_code"]) for job in map(json.loads, jobs)} == {(f"{n}.0", 0) for n in range(1, 201)}


def test_the_workers_are_timed_on_each_hosts_capture(trial):
    folder, _ = trial
    words = [sys.executable, BENCHMARKS / "workers.py", folder / "pool.pcap", "--keys", folder / "pool.keys"]
    assert "| pool.pcap | 3 |" in subprocess.run(words, check=True, capture_output=True, text=True).stdout
