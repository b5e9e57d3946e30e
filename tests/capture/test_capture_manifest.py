"""Reading a folder that `capture` made. The folders here are built from real recordings."""

import json
import shutil
from pathlib import Path

import pytest

from cedarscope import api
from cedarscope.capture import Capture
from cedarscope.capture.manifest import MANIFEST, Drop, Manifest, manifest_text
from support.command import run

RECORDING = Path(__file__).resolve().parents[2] / "pcaps/23.9/healthy-userprio.stock"
ACCESS_POINT = Manifest("ap.pool.example", ["192.0.2.2"], "Europe/Berlin", "any", [])


def folder_at(path, manifest=ACCESS_POINT):
    path.mkdir(parents=True)
    shutil.copy(RECORDING / "capture.pcap.gz", path / "packets-000001.pcap.gz")
    shutil.copy(RECORDING / "keys.log", path / "keys-000001.log")
    if manifest:
        (path / MANIFEST).write_text(manifest_text(manifest))
    return path


@pytest.mark.parametrize("command", ["messages", "ads", "jobs", "transfers"])
def test_a_command_needs_no_other_option(tmp_path, command):
    named = run(command, RECORDING / "capture.pcap.gz", "--keys", RECORDING / "keys.log")
    assert run(command, folder_at(tmp_path / "ap")) == named


@pytest.mark.parametrize("workers", [0, 1])
def test_a_folder_of_hosts_supplies_keys_and_facts(tmp_path, workers):
    folder_at(tmp_path / "ap", ACCESS_POINT._replace(drops=[Drop(5.0, 6.0, 3), Drop(8.0, 9.5, 4)]))
    analysis = api.analyze(tmp_path, workers=workers)
    facts = analysis.capture
    assert analysis.has_keys and analysis.coverage.decoded > analysis.coverage.encrypted
    assert (facts.host, facts.addresses, facts.zone) == ACCESS_POINT[:3]
    assert (facts.dropped, facts.drop_spans, facts.all_ports) == (7, [(5.0, 6.0), (8.0, 9.5)], True)


def test_several_hosts_keep_only_what_they_share(tmp_path):
    ap = folder_at(tmp_path / "ap", ACCESS_POINT._replace(drops=[Drop(5.0, 6.0, 3)]))
    folder_at(tmp_path / "cm", ACCESS_POINT._replace(host="cm", addresses=["192.0.2.1"]))
    facts = Capture([tmp_path, ap])
    assert (facts.host, facts.zone, facts.dropped, facts.all_ports) == ("", "Europe/Berlin", 3, True)
    assert facts.addresses == ["192.0.2.2", "192.0.2.1"]
    folder_at(tmp_path / "ep1", manifest=None)
    assert not Capture([tmp_path]).all_ports


def test_no_other_folder_supplies_keys(tmp_path):
    assert not api.analyze(folder_at(tmp_path / "by-hand", manifest=None)).has_keys
    linked = folder_at(tmp_path / "linked")
    (linked / "keys-000001.log").rename(linked / "keys.log")
    (linked / "keys-000001.log").symlink_to(RECORDING / "keys.log")
    assert not api.analyze(linked).has_keys


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"format": 2}, "format 2"),
        ({"format": None}, "damaged"),
        ({"host": "\x1b[2J"}, "damaged"),
        ({"addresses": ["here"]}, "damaged"),
        ({"drops": [{"start": float("nan"), "end": 1, "packets": 1}]}, "damaged"),
        ({"drops": 7}, "damaged"),
    ],
)
def test_a_bad_manifest_costs_one_line_and_not_the_packets(tmp_path, change, complaint):
    folder = folder_at(tmp_path / "ap")
    (folder / MANIFEST).write_text(json.dumps(json.loads(manifest_text(ACCESS_POINT)) | change))
    result = run("messages", folder)
    assert result.status == 2 and result.out
    assert complaint in result.err and len(result.err.splitlines()) == 1


@pytest.mark.parametrize("workers", [[], ["--workers", "1"]])
def test_a_bad_manifest_is_not_told_as_damage_to_the_packets(tmp_path, workers):
    folder = folder_at(tmp_path / "ap")
    (folder / MANIFEST).write_text("{")
    result = run("analyze", folder, *workers)
    out = " ".join(result.out.split())
    assert (result.status, out.startswith("No errors or warnings. ")) == (2, True)
    assert (MANIFEST in out, "pcapfix" in out) == (True, False)
