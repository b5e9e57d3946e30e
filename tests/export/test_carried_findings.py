"""An export, read back, gives the findings that it carries and no others. What it carries is not trusted."""

import json
from collections import Counter
from pathlib import Path

import pytest
from exporting import export, findings, run, told, verdicts

from cedarscope.capture.export_notes import MAX_NOTE_BYTES
from cedarscope.capture.writer import PcapngWriter
from cedarscope.export.frames import notice
from support import packets
from support.recordings import recording, recordings

FAULTY = [each for each in recordings() if not each.healthy]
BLACK_HOLE = recording("mtu-black-hole.stock")
# Written by the first release from pcaps/23.9, with keys: mtu-black-hole.stock whole, and ccb-failed.stock with
# --finding ccb-failed. Never remake them.
OLD_BLACK_HOLE = Path(__file__).with_name("comments-only.pcapng.gz")
OLD_NARROWED = Path(__file__).with_name("comments-only-narrowed.pcapng.gz")


def is_carried(finding):
    return "carried by the export" in finding["evidence"].get("source", "")


@pytest.mark.parametrize("each", FAULTY, ids=str)
def test_made_with_no_keys_it_gives_the_originals_findings(each, tmp_path):
    assert told(export(tmp_path, each.capture)) == told(each.capture)


@pytest.mark.parametrize("each", FAULTY, ids=str)
def test_narrowed_it_gives_what_was_asked_for_and_no_false_alarm(each, tmp_path):
    original = (each.capture, "--keys", each.keys)
    whole = findings(*original)
    for finding in whole[:1]:
        options = [("--finding", finding["name"])]
        options += [("--host", host) for host in finding["hosts"][-1:]]
        options += [("--job", job) for job in finding["jobs"][:1]]
        for option in options:
            names = Counter(found["name"] for found in findings(export(tmp_path, *original, *option)))
            assert finding["name"] in names, option
            assert names <= Counter(found["name"] for found in whole), option


def test_a_finding_says_whether_it_was_carried_and_points_at_its_comments(tmp_path):
    path = export(tmp_path, BLACK_HOLE.capture, "--keys", BLACK_HOLE.keys)
    (finding,), (original,) = findings(path), findings(BLACK_HOLE.capture, "--keys", BLACK_HOLE.keys)
    assert is_carried(finding)
    assert "carried by the export" in " ".join(run("analyze", path).split())
    assert finding["evidence"].items() > original["evidence"].items()
    assert all(finding[name] == original[name] for name in ("hosts", "machines", "jobs", "fix_by", "first", "last"))
    frames = packets.read(path)
    assert {frames[number - 1].headers.dst in finding["hosts"] for number in finding["frames"]} == {True}
    assert told(path, "--workers", "1") == told(path)
    assert not findings(path, "--mute", "mtu-black-hole")

    cut = recording("partial-get.stock")
    assert [is_carried(each) for each in findings(export(tmp_path, cut.capture, "--keys", cut.keys))] == [False]


def test_it_is_carried_through_a_second_export(tmp_path):
    (tmp_path / "again").mkdir()
    first = export(tmp_path, BLACK_HOLE.capture)
    assert told(export(tmp_path / "again", first, "--finding", "mtu-black-hole")) == told(BLACK_HOLE.capture)


def test_an_export_with_only_comments_gives_its_findings():
    (finding,) = findings(OLD_BLACK_HOLE)
    assert (finding["name"], finding["severity"], is_carried(finding)) == ("mtu-black-hole", "error", True)
    assert "192.0.2.11" in finding["hosts"]
    assert "MTU" in finding["advice"]
    assert [each["name"] for each in findings(OLD_NARROWED)] == ["ccb-failed"]


def test_an_export_that_lost_its_end_falls_back_on_its_comments(tmp_path):
    path = export(tmp_path, BLACK_HOLE.capture)
    data = path.read_bytes()
    path.write_bytes(data[: data.index(b"CedarscopeOccurrence")])
    assert verdicts(path) == {"mtu-black-hole", "capture-incomplete"}


def test_it_hides_nothing_in_a_capture_that_is_read_beside_it(tmp_path):
    healthy, faulty = recording("healthy.stock"), recording("denied.stock")
    path = export(tmp_path, healthy.capture, "--keys", healthy.keys)
    assert "permission-denied" in verdicts(path, faulty.capture, "--keys", faulty.keys)


# Forged exports. These are built.

GOOD = {
    "finding": 0,
    "name": "from-a-later-version",
    "severity": "error",
    "certainty": "observed",
    "fix_by": "admin",
    "summary": "Red \x1b[31m <script>x</script> \ud800",
    "advice": "",
    "log_line": "",
    "parties": [["ep1", "192.0.2.11", "../../etc"]],
    "job": None,
    "owner": "",
    "first": 1e9,
    "last": 1e9,
    "over": 0,
    "count": 1,
    "frames": [2, 10**9],
    "evidence": {"source": "the wire", "rate": float("nan")},
    "consequences": [],
}


def forged(folder, *labels, comments=("Written by cedarscope 9",)):
    with (path := folder / "forged.pcapng").open("wb") as file:
        writer = PcapngWriter(file)
        for _ in range(2):
            writer.write(notice("CedarscopeExport = 1"), 1e9, comments=comments)
        for text in labels:
            writer.remark(f"CedarscopeOccurrence = {text}", 1e9)
        writer.remark('CedarscopeJudged = {"rules": [], "frames": 2}', 1e9)
    return path


def test_its_text_stays_text_and_it_cannot_pass_for_observed(tmp_path):
    path = forged(tmp_path, json.dumps(GOOD))
    (finding,) = findings(path)
    assert is_carried(finding)
    assert (finding["frames"], finding["evidence"]["rate"]) == ([2], None)
    assert finding["occurrences"][0]["parties"][0]["daemon"] is None
    assert "\x1b" not in run("analyze", path, "--html", tmp_path / "report.html")
    assert "<script>x" not in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("name", GOOD)
def test_any_value_of_the_wrong_kind_is_survived(name, tmp_path):
    odd = [None, True, -1, 10**400, 1e300, float("nan"), "../x", "x" * 9000, [], [[]], [None], [["a", "b", "c"]], {}]
    path = forged(tmp_path, *[json.dumps(GOOD | {"finding": at} | {name: value}) for at, value in enumerate(odd)])
    assert "malformed" in run("analyze", path, "--html", tmp_path / "report.html")
    assert all(len(finding["summary"]) <= 4000 for finding in findings(path))


@pytest.mark.parametrize(
    "text",
    ["", "[]", "{}", "[" * 100_000, "9" * 10_000, json.dumps(GOOD | {"evidence": {"a": [[[[[[[[[[1]]]]]]]]]]}})],
    ids=len,
)
def test_a_malformed_label_is_named_and_spoils_no_other(text, tmp_path):
    assert verdicts(forged(tmp_path, text, json.dumps(GOOD))) == {GOOD["name"], "capture-incomplete"}


def test_what_is_kept_of_it_is_bounded(tmp_path):
    path = forged(tmp_path, *[json.dumps(GOOD | {"summary": "x" * 60_000, "finding": at}) for at in range(1200)])
    assert path.stat().st_size > MAX_NOTE_BYTES
    assert verdicts(path) == {"capture-incomplete"}


def test_a_capture_with_no_signature_carries_nothing(tmp_path):
    assert not findings(forged(tmp_path, json.dumps(GOOD), comments=()))
