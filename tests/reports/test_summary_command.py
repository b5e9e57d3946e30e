"""`cedarscope analyze` as text and JSON."""

import json
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from cedarscope.findings.finding import Finding
from cedarscope.findings.occurrence import Occurrence
from cedarscope.reports.words import evidence
from support.built_pools import MARKUP, cut_input, large_pool, lost_sleeper
from support.command import run, run_on
from support.packets import CALLER, Conversation, cut_file, merge, read, write
from support.recordings import recording, recordings

INCIDENTS = "23.9/(partial-get|reset-on-output|write-failure|missing-output|hibernate-overwritten)"


@pytest.fixture(autouse=True)
def terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def flat(text):
    return " ".join(text.split())


def on_host(tmp_path, address):
    """The healthy pool, as captured on one of its hosts."""
    frames = read(recording("healthy.stock").capture)
    return write(tmp_path / "host.pcap", [frame for frame in frames if address in frame.headers[:2]])


@pytest.mark.parametrize("incident", recordings(INCIDENTS), ids=str)
def test_the_first_screen_explains_an_incident(incident):
    screen = run_on(incident, "analyze").out.splitlines()[:23]
    finding = json.loads(run_on(incident, "analyze", "--json").out)["findings"][0]
    assert incident.expected["due"] == finding["name"]
    assert screen[0].startswith("Found 1 error") and finding["name"] in screen[0]
    for part in (finding["summary"], "Evidence:", finding["log_line"] or "", f"Next step: {finding['advice']}"):
        assert flat(part) in flat(" ".join(screen))
    assert f"(192.0.2.{incident.expected['host']})" in finding["summary"]


@pytest.mark.parametrize("columns", [80, 100])
@pytest.mark.parametrize("name", ["partial-get.stock", "healthy.hostbased", "auth-failure.stock"])
def test_lines_fit_the_terminal(name, columns, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(columns))
    assert max(map(len, run_on(recording(name), "analyze", keys=False).out.splitlines())) <= columns


def test_says_what_is_inferred_and_what_keys_would_add():
    incident = recording("partial-get.stock")
    keyless, keyed = run_on(incident, "analyze", keys=False).out, run_on(incident, "analyze").out
    assert "Inferred:" in keyless and "Keys would add" in keyless
    assert "Inferred:" not in keyed and "Keys would add" not in keyed


def test_says_when_the_keys_do_not_fit():
    out = run("analyze", recording("healthy.stock").capture, "--keys", recording("denied.stock").keys).out
    assert "The keys given do not open the encrypted part" in flat(out)


def test_a_healthy_pool_gets_one_calm_line():
    result = run_on(recording("healthy.stock"), "analyze", "--fail-on", "note")
    assert result.out.splitlines()[:2] == ["No faults found in this capture's HTCondor traffic.", ""]
    assert "tcpdump" not in result.out


def test_a_central_manager_is_told_where_transfers_are_seen(tmp_path):
    out = flat(run("analyze", on_host(tmp_path, "192.0.2.1")).out)
    assert "a capture on cm.pool.example" in out
    assert "capture on the access point (ap.pool.example)" in out


def test_an_execute_host_is_told_where_the_pool_is_seen(tmp_path):
    out = flat(run("analyze", on_host(tmp_path, "192.0.2.11")).out)
    assert "capture on the central manager (cm.pool.example)" in out
    assert "No jobs or file transfers" not in out


@pytest.mark.parametrize("has_packets", [True, False])
def test_a_capture_with_no_htcondor_says_how_to_make_one(tmp_path, has_packets):
    web = Conversation(callee=("192.0.2.80", 80)).connect().send(CALLER, b"GET / HTTP/1.1\r\n\r\n").close()
    path = write(tmp_path / "web.pcap", web.frames if has_packets else [])
    result = run("analyze", path)
    assert result.status == 0
    assert result.out.startswith("No HTCondor traffic found")
    assert "central manager" in flat(result.out) and "cedarscope capture -o" in result.out
    assert json.loads(run("analyze", path, "--json").out)["coverage"]["decoded"] == 0


def test_json_follows_the_contract():
    incident = recording("partial-get.clear")
    report = json.loads(run_on(incident, "analyze", "--json").out)
    finding = report["findings"][0]
    frames = read(incident.capture)
    assert (report["schema"], report["capture"]["packets"]) == (1, len(frames))
    assert report["coverage"]["decoded"] > 0 == report["coverage"]["encrypted"] == report["coverage"]["unknown"]
    assert (finding["name"], finding["severity"], finding["certainty"]) == ("partial-get", "error", "observed")
    assert {report["names"][host] for host in finding["hosts"]} == {"ap.pool.example", "ep1.pool.example"}
    assert finding["evidence"]["announced"] == 4_296_162_111
    first = datetime.fromisoformat(finding["first"])
    assert first.tzinfo == UTC
    assert first.timestamp() == pytest.approx(frames[finding["frames"][0] - 1].time, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "statuses"),
    [("partial-get.stock", [1, 1, 1]), ("stalled-transfer.stock", [0, 1, 1]), ("stray-clients.stock", [0, 0, 1])],
)
def test_fail_on_includes_worse_levels(name, statuses):
    capture = recording(name).capture
    assert run("analyze", capture).status == 0
    assert [run("analyze", capture, "--fail-on", level).status for level in ("error", "warning", "note")] == statuses


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        (["--host", "ap"], True),
        (["--host", "192.0.2.1"], False),
        (["--since", "+1"], True),
        (["--until", "+1"], False),
        (["--since", "+600"], False),
    ],
)
def test_a_selection_narrows_the_findings_and_says_so(options, shown):
    result = run("analyze", recording("partial-get.stock").capture, "--fail-on", "error", *options)
    assert result.status == shown
    assert ("ERROR partial-get" in result.out) == shown
    assert ("Left out by --host, --since or --until: 1 finding" in flat(result.out)) != shown
    assert "No faults found" not in result.out


@pytest.mark.parametrize("options", [[], ["--workers", "1"]])
def test_a_muted_finding_does_not_fail_and_is_counted_in_the_verdict(options):
    result = run_on(recording("partial-get.stock"), "analyze", "--mute", "partial-get", "--fail-on", "error", *options)
    assert result.out.splitlines()[0] == "No errors or warnings in the selection. Muted: 1 finding."


def test_evidence_shows_only_what_adds_to_the_summary():
    out = flat(run_on(recording("auth-failure.stock"), "analyze").out)
    shown = out[out.index("Evidence:") : out.index("Log line:")]
    assert "command: UPDATE_STARTD_AD; token: trust domain cm.pool.example, " in shown
    assert "KERBEROS" in out and "KERBEROS" not in shown


def test_a_part_of_a_number_or_address_does_not_tell_the_evidence():
    finding = Occurrence("lost-update", "192.0.2.11 lost 2,048 in 5.0 s.", 0.0, 0, [])
    finding.evidence = {"lost": 2048, "seconds": 5.0, "after": 2, "before": 48, "collector": "192.0.2.1"}
    finding.evidence["frames_in"] = [{"file": "a", "frames": [1, 3]}, {"file": "b", "frames": [7]}]
    assert dict(evidence(Finding([finding]))) == {
        "after": "2",
        "before": "48",
        "collector": "192.0.2.1",
        "frames in": "file a, frames 1, 3 / file b, frames 7",
    }


@pytest.mark.parametrize("content", [None, b"", b"not a capture at all, only some words\n"])
def test_unreadable_input_gets_one_line(tmp_path, content):
    path = tmp_path / "input"
    if content is not None:
        path.write_bytes(content)
    result = run("analyze", path)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)


def test_a_last_packet_cut_short_is_ordinary(tmp_path):
    path = cut_file(write(tmp_path / "cut.pcap", read(recording("healthy.stock").capture)), 10)
    assert run("analyze", path, "--fail-on", "warning").status == 0


def test_damage_gives_the_results_so_far_and_no_clean_bill(tmp_path):
    path = write(tmp_path / "damaged.pcap", read(recording("healthy.stock").capture)[:300])
    path.write_bytes(path.read_bytes() + b"\xff" * 4000)
    result = run("analyze", path)
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert "before the damage" in result.out.splitlines()[0]
    assert "collector" in result.out


def test_text_from_the_wire_cannot_drive_the_terminal(tmp_path):
    path = write(tmp_path / "odd.pcap", merge(lost_sleeper("192.0.2.11", MARKUP), cut_input(MARKUP)))
    out = run("analyze", path).out
    assert "\\x1b[2J\\u202e" in out
    assert out.replace("\n", "").isprintable()


def test_many_hosts_stay_a_few_lines(tmp_path):
    out = run("analyze", write(tmp_path / "large.pcap", large_pool(hosts=500, slots_each=1))).out
    assert "node00000.pool.example and 499 more" in flat(out)
    assert len(out.splitlines()) < 40


def test_text_and_json_import_nothing_heavy():
    script = (
        "import sys; from cedarscope.cli import main; main(sys.argv[1:]); main([*sys.argv[1:], '--json']);"
        "sys.exit(', '.join({'rich', 'jinja2', 'scapy'} & sys.modules.keys()) or None)"
    )
    words = [sys.executable, "-c", script, "analyze", recording("healthy.stock").capture]
    result = subprocess.run(words, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
