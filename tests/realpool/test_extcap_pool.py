"""tshark on the capture interface, attached to a running pool with the security that the packages install."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from lab import Pool, until
from realpool.test_keylog_pool import ROOTS
from realpool.test_live_pool import ENVIRONMENT

SSH = '#!/bin/sh\nfor word; do command=$word; done\nsh -c "$command" | cat\n'  # a stand-in, with a pipe as ssh has


@pytest.fixture(scope="module", params=ROOTS, ids=os.path.basename)
def pool(request):
    assert request.param, "set CEDARSCOPE_LAB_ROOTS to the lab's roots, separated by colons"
    with Pool(Path(request.param)) as pool:
        pool.add("ep1")
        pool.up("cm", "ap", "ep1")
        pool.ready()
        yield pool


def running_under(home):
    """The processes that have this test's environment."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            found += [process.name] * (f"HOME={home}\0".encode() in (process / "environ").read_bytes())
        except OSError:
            continue
    return found


@pytest.mark.parametrize("remote", [False, True], ids=["this-host", "ssh"])
def test_tshark_shows_the_slots_as_they_are_advertised(pool, remote, tmp_path):
    (tmp_path / "ssh").write_text(SSH)
    (tmp_path / "ssh").chmod(0o755)
    environment = ENVIRONMENT | {"HOME": str(tmp_path), "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    subprocess.run([sys.executable, "-m", "cedarscope", "lua", "--install"], env=environment, check=True)
    options = {"pid": pool.pids("cm", "condor_master")[0]}
    options |= {"ssh": "cm", "program": Path(sys.executable).with_name("cedarscope")} if remote else {}
    settings = [f"-oextcap.cedarscope.{name}:{value}" for name, value in options.items()]
    shown = ["-Y", 'cedar.command == "UPDATE_STARTD_AD"', "-Tfields", "-e", "cedar.ad.name", "-e", "cedar.ad.attr"]
    command = [*pool.in_network("cm"), "tshark", "-nl", "-i", "cedarscope", *settings, *shown]
    slots, seen = pool.sh("cm", "condor_status -af Name").split(), tmp_path / "seen"
    with seen.open("w") as file, subprocess.Popen(command, env=environment, stdout=file) as tshark:
        try:
            until(lambda: all(slot in seen.read_text() for slot in slots), "an update of every slot", 90)
        finally:
            tshark.terminate()
    assert slots
    assert 'State = "Unclaimed"' in seen.read_text()
    until(lambda: not running_under(tmp_path), "the interface and its prober to end", 30)
