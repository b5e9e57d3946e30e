"""Narrowing, imperfect captures, the output file, and exports made by earlier versions."""

import json
import os
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from exporting import attempt, export, findings, listing, run, verdicts

from cedarscope.export.record import MESSAGE
from cedarscope.export.spool import Spool
from support import packets
from support.recordings import recording, recordings

HEALTHY = recording("healthy.stock")
KEYED = (HEALTHY.capture, "--keys", HEALTHY.keys)
# Made from pcaps/23.9/partial-get.stock with its keys and --job 1.0. Never remake it: users keep files like it.
FORMAT_1 = Path(__file__).with_name("format-1.pcapng.gz")


def test_an_export_in_format_1_opens_whole():
    report = json.loads(run("analyze", FORMAT_1, "--json"))
    assert report["coverage"]["encrypted"] == report["coverage"]["unknown"] == 0
    assert [finding["name"] for finding in report["findings"]] == ["partial-get"]
    ((transfer,), (job,)) = listing("transfers", FORMAT_1), listing("jobs", FORMAT_1)
    assert (transfer["job"], transfer["outcome"], job["job"]) == ("1.0", "cut", "1.0")
    file = transfer["files"][-1]
    assert (file["name"], file["announced"], file["delivered"]) == ("disk.vmss", 4_296_162_111, 428_520)


def test_a_later_format_is_named(tmp_path):
    path = export(tmp_path, *KEYED)
    assert "format" not in attempt("messages", path)[2]
    path.write_bytes(path.read_bytes().replace(b"CedarscopeExport = 1", b"CedarscopeExport = 2"))
    assert "this export is in format 2" in attempt("messages", path)[2]


def test_an_export_can_be_exported_again(tmp_path):
    (tmp_path / "again").mkdir()
    again = export(tmp_path / "again", FORMAT_1)
    for command in ("messages", "transfers", "jobs"):
        assert listing(command, again) == listing(command, FORMAT_1)


# Narrowing.


def test_a_host_keeps_all_of_its_messages_and_no_others(tmp_path):
    path = export(tmp_path, *KEYED, "--host", "ep1")
    assert listing("messages", path) == listing("messages", *KEYED, "--host", "192.0.2.11") != []


def test_a_job_keeps_its_own_transfers_and_steps(tmp_path):
    many = recording("healthy-many-jobs.stock")
    original = (many.capture, "--keys", many.keys)
    job = [each for each in listing("jobs", *original) if each["exit_code"] is not None][-1]
    path = export(tmp_path, *original, "--job", job["job"])
    assert listing("transfers", path) == listing("transfers", *original, "--job", job["job"]) != []
    (kept,) = [each for each in listing("jobs", path) if each["exit_code"] is not None]
    assert (kept["job"], kept["claim"], kept["events"]) == (job["job"], job["claim"], job["events"])
    assert not findings(path)


@pytest.mark.parametrize("each", recordings(r"23.9/(partial-get|write-failure|query-storm)\."), ids=str)
def test_a_finding_keeps_enough_to_be_found_again(each, tmp_path):
    original = (each.capture, "--keys", each.keys)
    name = findings(*original)[0]["name"]
    path = export(tmp_path, *original, "--finding", name)
    assert findings(path)[0]["name"] == name
    assert len(listing("messages", path)) < len(listing("messages", *original))


@pytest.mark.parametrize("each", recordings(r"23.9/healthy(-ccb|-udp|-evict|-hibernate|)\.(stock|clear)"), ids=str)
@pytest.mark.parametrize("option", ["--host=192.0.2.1", "--host=192.0.2.11", "--since=+8", "--until=+8"])
def test_narrowing_raises_no_alarm(each, option, tmp_path):
    original = (each.capture, "--keys", each.keys)
    assert verdicts(export(tmp_path, *original, option)) <= verdicts(*original)


def test_a_window_ends_on_time_and_keeps_connections_from_their_start(tmp_path):
    start = packets.read(HEALTHY.capture)[0].time
    path = export(tmp_path, *KEYED, "--since", "+5", "--until", "+10")
    assert max(frame.time for frame in packets.read(path)) == pytest.approx(start + 10, abs=1e-5)
    kept = listing("messages", path)
    assert all(message in kept for message in listing("messages", *KEYED, "--since", "+5", "--until", "+10"))
    assert len(kept) < len(listing("messages", *KEYED, "--until", "+10"))


@pytest.mark.parametrize(
    ("option", "complaint"),
    [
        ("--job=99.0", "job 99.0 is not in the capture"),
        ("--finding=partial-get", "no finding partial-get; it has none"),
        ("--host=nowhere", "nothing to export"),
    ],
)
def test_narrowing_to_nothing_is_refused(option, complaint, tmp_path):
    status, _, err = attempt("export", *KEYED, option, "-o", tmp_path / "out.pcapng")
    assert (status, list(tmp_path.iterdir())) == (2, [])
    assert complaint in err


# Imperfect captures. These are recordings, edited.

EDITS = {
    "every-20th-lost": lambda frames: packets.drop(frames, *range(20, len(frames), 20)),
    "every-7th-lost": lambda frames: packets.drop(frames, *range(7, len(frames), 7)),
    "snapped": lambda frames: packets.snap(frames, 400),
    "one-way": lambda frames: packets.one_direction(frames, "192.0.2.11"),
    "late-start": lambda frames: frames[len(frames) // 2 :],
    "early-end": lambda frames: frames[: len(frames) // 2],
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("name", ["healthy.stock", "healthy.raw", "healthy.3des", "healthy-udp.clear"])
def test_a_hole_in_the_capture_does_not_become_a_fault(name, edit, tmp_path):
    each = recording(name)
    original = (packets.write(tmp_path / "in.pcap", EDITS[edit](packets.read(each.capture))), "--keys", each.keys)
    path = export(tmp_path, *original)
    assert verdicts(path) <= verdicts(*original)
    assert listing("ads", path) == listing("ads", *original)


def test_bytes_that_fit_no_layout_are_not_copied(tmp_path):
    message = (442).to_bytes(8) + b"correct horse battery staple"
    talk = packets.Conversation().connect().send(packets.CALLER, b"\x01" + len(message).to_bytes(4) + message).close()
    web = (
        packets.Conversation(caller=("192.0.2.50", 50000))
        .connect()
        .send(packets.CALLER, b"GET /horse HTTP/1.0\r\n\r\n")
    )
    other = packets.Conversation(callee=("192.0.2.99", 22)).connect().send(packets.CALLEE, b"SSH-2.0-horse\r\n")
    capture = packets.write(tmp_path / "in.pcap", packets.merge(talk.frames, web.frames, other.frames))
    path = export(tmp_path, capture)
    assert b"horse" not in path.read_bytes()
    assert listing("messages", path) == listing("messages", capture) != []
    assert {frame.headers.dst for frame in packets.read(path)} == {"", "192.0.2.1", "192.0.2.11", "192.0.2.50"}


def test_unparsed_bytes_are_not_copied_as_a_command_number(tmp_path):
    update = (2).to_bytes(8) + (1).to_bytes(8) + b'Name = "cm"\0\0\0'
    talk = packets.Conversation().connect()
    for message in (update, b"password: horse"):
        talk.send(packets.CALLER, b"\x01" + len(message).to_bytes(4) + message)
    path = export(tmp_path, packets.write(tmp_path / "in.pcap", talk.frames))
    assert [message["type"] for message in listing("messages", path)] == ["UPDATE_MASTER_AD", "UNKNOWN"]
    assert b"password" not in path.read_bytes()


def test_a_damaged_capture_gives_what_came_before_the_damage(tmp_path):
    capture = packets.write(tmp_path / "in.pcap", packets.read(HEALTHY.capture)[:200])
    whole = listing("messages", capture, "--keys", HEALTHY.keys)
    capture.write_bytes(capture.read_bytes() + b"\xff" * 100)
    assert attempt("export", capture, "--keys", HEALTHY.keys, "-o", tmp_path / "out.pcapng")[0] == 2
    assert listing("messages", tmp_path / "out.pcapng") == whole


# The output.


def test_it_works_in_a_pipeline(tmp_path):
    command = [sys.executable, "-m", "cedarscope", "export", "-", "--keys", HEALTHY.keys, "-o", "-"]
    done = subprocess.run(command, input=HEALTHY.capture.read_bytes(), capture_output=True, check=True)
    (tmp_path / "piped.pcapng").write_bytes(done.stdout)
    assert listing("messages", tmp_path / "piped.pcapng") == listing("messages", *KEYED)


def test_the_file_is_private(tmp_path):
    assert stat.S_IMODE(export(tmp_path, *KEYED).stat().st_mode) == 0o600


@pytest.mark.parametrize("output", ["in/capture.pcap.gz", "keys.log", "link", "hard"])
def test_an_input_is_never_overwritten(output, tmp_path):
    (tmp_path / "in").mkdir()
    capture, keys = tmp_path / "in/capture.pcap.gz", tmp_path / "keys.log"
    capture.write_bytes(HEALTHY.capture.read_bytes())
    keys.write_bytes(HEALTHY.keys.read_bytes())
    (tmp_path / "link").symlink_to(capture)
    os.link(capture, tmp_path / "hard")
    for given in (capture, capture.parent):
        status, _, err = attempt("export", given, "--keys", keys, "-o", tmp_path / output)
        assert status == 2
        assert "is one of the inputs" in err
    assert (capture.read_bytes(), keys.read_bytes()) == (HEALTHY.capture.read_bytes(), HEALTHY.keys.read_bytes())


def test_a_failure_leaves_the_earlier_file_and_nothing_else(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    earlier = tmp_path / "out.pcapng"
    earlier.write_bytes(b"Written by cedarscope 0.1")
    complaint = f"cedarscope: cannot write {earlier}: No space left on device\n"
    assert attempt("export", *KEYED, "-o", earlier) == (2, "", complaint)
    assert (list(tmp_path.iterdir()), earlier.read_bytes()) == ([earlier], b"Written by cedarscope 0.1")


def test_the_export_may_go_in_the_folder_that_is_read(tmp_path):
    (tmp_path / "capture.pcap.gz").write_bytes(HEALTHY.capture.read_bytes())
    assert listing("jobs", export(tmp_path, tmp_path, "--keys", HEALTHY.keys)) == listing("jobs", *KEYED)


def test_records_that_wait_on_disk_give_the_same_export(tmp_path, monkeypatch):
    """With so little room in memory, closes come late and files' sizes are marked after they were stored."""
    cut = recording("partial-get.stock")
    roomy = packets.read(export(tmp_path, cut.capture, "--keys", cut.keys))
    monkeypatch.setattr("cedarscope.cli.export.Spool", lambda: Spool(room=1000))
    path = export(tmp_path, cut.capture, "--keys", cut.keys)
    assert [(frame.time, frame.length) for frame in packets.read(path)] == [(f.time, f.length) for f in roomy]
    assert listing("transfers", path) == listing("transfers", cut.capture, "--keys", cut.keys)


def test_a_frame_is_found_in_any_block_however_many_were_looked_up_before():
    with closing(Spool(room=5000)) as spool:
        for frame in range(1, 1201):
            late = frame % 100 == 0
            spool.add(frame % 3, MESSAGE, 0, frame - 50.0 * late, frame, b"data", 0, False)
        spool.finish()
        assert [spool.at_frame(frame).row for frame in range(1200, 0, -1)] == list(range(1200, 0, -1))
        assert spool.at_frame(1201) is None
        assert spool.nearest(0, 601).frame == 600


def test_a_job_that_is_absent_is_named_though_another_is_exported(tmp_path):
    status, _, err = attempt("export", *KEYED, "--job", "1.0", "--job", "2.0", "-o", tmp_path / "jobs.pcapng")
    assert status == 0
    assert "job 2.0 is not in the capture" in err
