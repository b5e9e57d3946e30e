"""What `analyze --html` writes, and where it refuses to."""

import gzip
import os
import re
import subprocess
import sys

import pytest

from cedarscope.pipeline.analysis import analyze
from cedarscope.pool import ad_samples, transcripts
from cedarscope.reports.html import details
from cedarscope.reports.html.history import histories_of
from cedarscope.reports.html.ladder import ladder_of
from support.built_pools import COLLECTOR, cut_input, large_pool, slot_ad, update
from support.command import run, run_on
from support.packets import CALLER, Conversation, drop, one_direction, read, shift, snap, write
from support.recordings import recording, recordings

CASES = [(found, False) for found in recordings() if not found.healthy]
CASES += [(found, True) for found in recordings(r"23.9/(healthy|write-failure|claim-failed|ccb-failed)\.(raw|stock)")]


@pytest.mark.parametrize(("found", "keys"), CASES, ids=str)
def test_every_finding_has_a_ladder_and_no_secret_shows(found, keys, tmp_path):
    run_on(found, "analyze", "--html", tmp_path / "report.html", keys=keys)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    cards = re.findall(r"<article.*?</article>", page, re.DOTALL)
    assert cards or found.healthy or found.expected.get("needs_keys")
    for card in cards:
        assert 'class="ladder' in card or "capture-incomplete" in card
    secrets = re.findall(r"[0-9a-f]{32,}", found.keys.read_text())
    secrets += map(bytes.decode, re.findall(rb"[#\]]([0-9a-f]{32,})", gzip.decompress(found.capture.read_bytes())))
    assert not set(secrets) & set(re.findall(r"[0-9a-f]{32,}", page))
    assert str(found.capture.parent) not in page


def test_reads_standard_input(tmp_path):
    words = [sys.executable, "-m", "cedarscope", "analyze", "-", "--html", tmp_path / "report.html"]
    subprocess.run(words, input=recording("partial-get.clear").capture.read_bytes(), check=True, capture_output=True)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "standard input" in page and "Data of disk.vmss stops here" in page


@pytest.mark.parametrize("target", ["capture.pcap", "link.html", "keys.log", "empty.toml", "notes.txt"])
def test_replaces_no_input_and_nothing_but_a_page(tmp_path, target):
    capture = write(tmp_path / "capture.pcap", read(recording("healthy.stock").capture))
    (tmp_path / "link.html").symlink_to(capture)
    (tmp_path / "keys.log").write_bytes(recording("healthy.stock").keys.read_bytes())
    (tmp_path / "empty.toml").touch()
    (tmp_path / "notes.txt").write_text("mine")
    before = (tmp_path / target).read_bytes()
    inputs = (capture, "--keys", tmp_path / "keys.log", "--config", tmp_path / "empty.toml")
    result = run("analyze", *inputs, "--html", tmp_path / target)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert (tmp_path / target).read_bytes() == before


def test_an_earlier_report_is_replaced_only_by_a_finished_one(tmp_path):
    report = tmp_path / "report.html"
    run_on(recording("healthy.stock"), "analyze", "--html", report)
    earlier = report.read_bytes()
    assert run("analyze", tmp_path / "missing.pcap", "--html", report).status == 2
    assert report.read_bytes() == earlier
    run_on(recording("partial-get.stock"), "analyze", "--html", report)
    assert b"partial-get" in report.read_bytes()


@pytest.mark.parametrize("target", ["no/such/folder.html", "."])
def test_a_bad_destination_is_refused_before_the_analysis(tmp_path, target):
    result = run("analyze", recording("healthy.stock").capture, "--html", tmp_path / target)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)


def test_the_kept_details_are_bounded(tmp_path):
    kept = details.DetailKeeper()
    analysis = analyze(write(tmp_path / "large.pcap", large_pool(hosts=10, slots_each=40)), observers=[kept])
    assert len(kept.ads.eventful) == ad_samples.MAX_ADS >= len(kept.ads.routine)
    assert max(len(one.notes()) for one in kept.transcripts.all.values()) == 2 * transcripts.UPDATES_AT_EACH_END
    assert all(entry.ad is None for entry in analysis.pool.ads.present())


def test_a_change_whose_ads_were_let_go_still_shows_its_state(tmp_path):
    talk = Conversation(callee=COLLECTOR).connect()
    for number in range(3 * ad_samples.MAX_WHOLE // 2):
        talk.send(CALLER, update(slot_ad(f"slot{number}@ep1", "ep1", 1)))
    talk.wait(1).send(CALLER, update(slot_ad("slot99@ep1", "ep1", 2, State="Drained")))
    kept = details.DetailKeeper()
    analyze(write(tmp_path / "many.pcap", talk.frames), observers=[kept])
    (revision,) = histories_of(kept.ads)[0].revisions
    assert revision.decisive == [("State", '"Unclaimed"', '"Drained"'), ("UpdateSequenceNumber", "1", "2")]
    assert revision.others == []


def test_a_transcript_is_kept_only_if_a_finding_cites_it(tmp_path):
    frames = read(recording("query-storm.stock").capture)
    kept = details.DetailKeeper()
    analysis = analyze(write(tmp_path / "storm.pcap", frames + shift(frames[-1:], 100)), observers=[kept])
    assert analysis.findings[0].connections[0].id in kept.transcripts.all
    assert len(kept.transcripts.all) < analysis.pool.traffic.connections / 2


def test_a_ladder_shows_the_fault_in_the_middle_of_a_long_conversation(tmp_path):
    talk = Conversation(callee=COLLECTOR).connect()
    for sequence in (*range(1, 100), 101, 100, *range(102, 200)):
        talk.wait(1).send(CALLER, update(slot_ad("slot1@ep1", "ep1", sequence)))
    kept = details.DetailKeeper()
    analysis = analyze(write(tmp_path / "long.pcap", talk.frames), observers=[kept])
    (finding,) = analysis.findings
    rungs = ladder_of(finding, kept.transcripts.all, analysis.pool.directory).rungs
    assert any(rung.cited and rung.detail.endswith("UpdateSequenceNumber=100") for rung in rungs)
    after_fault = next(rung for rung in rungs if rung.time > finding.last + 30)
    assert "not shown" in after_fault.before


SPOILERS = {
    "no packets": lambda frames: [],
    "one packet": lambda frames: frames[:1],
    "short snap length": lambda frames: snap(frames, 96),
    "one direction": lambda frames: one_direction(frames, "192.0.2.2"),
    "holes": lambda frames: drop(frames, *range(5, len(frames), 7)),
    "late start": lambda frames: frames[len(frames) // 2 :],
    "no clock": lambda frames: [frame._replace(time=0.0) for frame in frames],
    "clock leaps": lambda frames: frames[:400] + shift(frames[400:], 2e9),
    "clock falls back": lambda frames: frames[:400] + shift(frames[400:], -1e9),
}


@pytest.mark.parametrize("spoil", SPOILERS)
def test_a_poor_capture_still_gets_a_report(tmp_path, spoil):
    capture = write(tmp_path / "poor.pcap", SPOILERS[spoil](read(recording("partial-get.clear").capture)))
    result = run("analyze", capture, "--html", tmp_path / "report.html")
    assert result.status == 0
    assert result.out.split(".")[0].replace("'", "&#39;") in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_transfer_whose_request_was_missed_has_a_card_but_no_chart(tmp_path):
    found = recording("partial-get.stock")
    request = analyze(found.capture).findings[0].transfers[0].first_frame
    capture = write(tmp_path / "missed.pcap", drop(read(found.capture), request))
    assert run("analyze", capture, "--html", tmp_path / "report.html").status == 0
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "</span> partial-get" in page and "bytes over time" not in page


def test_a_report_may_be_replaced_in_the_folder_of_its_captures(tmp_path):
    write(tmp_path / "pool.pcap", cut_input("data"))
    assert [run("analyze", tmp_path, "--html", tmp_path / "report.html").status for _ in range(2)] == [0, 0]


def test_the_page_is_the_same_in_every_run(tmp_path):
    """These ads have both CPUsUsage and CpusUsage, which only their case tells apart."""
    found, pages = recording("23.9/write-failure.clear"), set()
    for seed in "1234":
        words = [sys.executable, "-m", "cedarscope", "analyze", found.capture, "--html", tmp_path / "report.html"]
        subprocess.run(words, env=os.environ | {"PYTHONHASHSEED": seed}, check=True, capture_output=True)
        pages.add((tmp_path / "report.html").read_bytes())
    assert len(pages) == 1
