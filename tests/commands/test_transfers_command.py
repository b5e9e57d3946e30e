import hashlib
from pathlib import Path

import pytest

from support.cedar import message
from support.command import run, run_on
from support.packets import Conversation, write
from support.recordings import recording, recordings

WITH_FILES = [found for found in recordings(r"^\d") if "files" in found.truth]


def saved(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("found", WITH_FILES, ids=str)
def test_extracted_files_are_the_ones_sent(found, tmp_path):
    run_on(found, "transfers", "--extract", tmp_path)
    got = {(Path(name).name, hashlib.sha256(data).hexdigest()) for name, data in saved(tmp_path).items()}
    assert {(Path(file["name"]).name, file["sha256"]) for file in found.truth["files"]} <= got


@pytest.mark.parametrize("found", [found for found in WITH_FILES if found.security == "stock"], ids=str)
def test_sizes_are_right_with_no_keys(found):
    rows = run_on(found, "transfers", "--json", keys=False).rows()
    sizes = {(row["direction"], file["delivered"]) for row in rows for file in row["files"]}
    assert {(file["direction"], file["size"]) for file in found.truth["files"] if file["size"] > 8} <= sizes


@pytest.mark.parametrize("name", ["partial-get.clear", "partial-get.stock"])
def test_a_cut_file_is_marked_partial(name, tmp_path):
    (row,) = run_on(recording(name), "transfers", "--json", "--extract", tmp_path).rows()
    assert (row["job"], row["outcome"], row["closed_by"]) == ("1.0", "cut", "192.0.2.2")
    assert row["files"][-1]["announced"] == 4_296_162_111
    assert [name for name in saved(tmp_path) if "disk" in name] == ["001-job-1.0-input/disk.vmss.partial"]


def test_a_sealed_failure_is_not_called_complete():
    rows = run_on(recording("write-failure.stock"), "transfers", "--json", keys=False).rows()
    assert [row["outcome"] for row in rows] == ["complete", "unknown"]


def sandbox(path, *names, hole=False):
    """An output transfer in 6.6's dialect, whose files each hold their own number."""
    conversation = Conversation().connect().send(0, message(61001, "1#key") + message(1))
    for number, name in enumerate(names):
        conversation.send(0, message(1) + message(name, 1000) + bytes([number]) * 500)
        (conversation.skip(0, 100).send(0, b"x" * 400) if hole else conversation.send(0, bytes([number]) * 500))
    return write(path, conversation.send(0, message(0)).close().frames)


def test_names_from_the_wire_stay_inside_the_folder(tmp_path):
    names = [
        "../../up",
        "/etc/absolute",
        r"C:\temp\..\win",
        "",
        ".",
        "a",
        "a",
        "a/b",
        "x" * 999,
        "\x1b[2J\n",
        "d/" * 999,
    ]
    result = run("transfers", sandbox(tmp_path / "in.pcap", *names), "--extract", tmp_path / "deep/out")
    files = saved(tmp_path / "deep/out/001-output")
    assert sorted(data[0] for data in files.values()) == list(range(len(names)))
    assert len(saved(tmp_path)) == len(names) + 1
    assert "\x1b" not in result.out + "".join(files)


def test_nothing_that_exists_is_overwritten_or_followed(tmp_path):
    capture, out = sandbox(tmp_path / "in.pcap", "result"), tmp_path / "out"
    out.mkdir()
    (out / "001-output").symlink_to(tmp_path)
    run("transfers", capture, "--extract", out)
    run("transfers", capture, "--extract", out)
    assert not (tmp_path / "result").exists()
    assert sorted(saved(out)) == ["001-output~2/result", "001-output~3/result"]


def test_a_file_with_a_hole_in_the_capture_is_partial_though_delivered(tmp_path):
    capture = sandbox(tmp_path / "in.pcap", "result", hole=True)
    (row,) = run("transfers", capture, "--json", "--extract", tmp_path / "out").rows()
    assert (row["outcome"], row["files"][0]["delivered"], row["files"][0]["not_captured"]) == ("complete", 1000, 100)
    assert saved(tmp_path / "out") == {"001-output/result.partial": bytes(600) + b"x" * 400}
