import json

import pytest

from cedarscope.capture.facts import CaptureFacts
from cedarscope.findings.catalogue import CATALOGUE
from cedarscope.findings.occurrence import Occurrence
from cedarscope.findings.settings import Settings
from cedarscope.findings.store import FindingStore
from cedarscope.pool.party import Party
from cedarscope.pool.pool import Pool
from support.command import run, run_on
from support.recordings import recording

MISSING = recording("missing-input.clear")  # alice's job, from ap to ep1, is held with code 13 and subcode 2
MUTES = {
    "host=ep1": True,
    "host=EP1.pool.example": True,
    "host=192.0.2.11": True,
    "host=ep*": True,
    "host=192.0.2.1": False,
    "user=alice": True,
    "user=alice@pool.example": True,
    "user=*@elsewhere": False,
    "user=bob": False,
    "hold_code=13": True,
    "hold-code=13/2": True,
    "hold_code=13/1": False,
    "hold_code=1": False,
    "transfer-failed, user=alice, hold_code=13": True,
    "transfer-failed,user=bob": False,
    "partial-get,user=alice": False,
}


def is_muted(result):
    report = json.loads(result.out)
    muted = "transfer-failed" not in [finding["name"] for finding in report["findings"]]
    assert ("Muted: 1 finding" in report["verdict"]) == muted
    return muted


@pytest.mark.parametrize("mute", MUTES)
def test_a_mute_leaves_out_what_fits_it(mute):
    assert is_muted(run_on(MISSING, "analyze", "--json", "--mute", mute)) == MUTES[mute]


def test_the_file_takes_the_same_mutes_and_they_apply_to_an_export(tmp_path):
    (tmp_path / "settings.toml").write_text('mute = ["host=ep2", "user=alice,hold_code=13"]')
    run_on(MISSING, "export", "-o", tmp_path / "export.pcapng")
    for capture in (MISSING.capture, tmp_path / "export.pcapng"):
        assert is_muted(run("analyze", capture, "--json", "--config", tmp_path / "settings.toml"))


def test_a_poller_is_muted_by_the_user_that_its_token_names():
    result = run("analyze", recording("25.14/shared-host-storm.stock").capture, "--mute", "user=bob")
    assert "No errors or warnings in the selection. Muted: 1 finding." in result.out


def test_a_finding_is_still_told_and_announced_for_its_other_hosts():
    pool, announced = Pool(CaptureFacts()), []
    store = FindingStore(pool, CATALOGUE.values(), 3600.0, Settings(muted=["host=ep1"]).mutes)
    pool.bus.subscribe(Occurrence, announced.append)
    collector = Party("cm", "192.0.2.1", "collector")
    for number in (1, 2):
        parties = [collector, Party(f"ep{number}", f"192.0.2.1{number}", "startd")]
        store.report(Occurrence("permission-denied", f"ep{number} was denied.", 1.0, number, parties))
    (finding,) = store.findings()
    assert (finding.summary, store.muted(), announced) == ("ep2 was denied.", 0, list(finding.occurrences))


@pytest.mark.parametrize("mute", ["host=", "machine=ep1", "hold_code=x", "host=a,host=b", "zzz,host=a", ""])
def test_a_malformed_mute_gets_one_line(mute):
    result = run("analyze", MISSING.capture, "--mute", mute)
    assert (result.status, result.out, len(result.err.splitlines())) == (2, "", 1)
