"""The files that `capture` writes, and what it refuses. Nothing here needs root."""

import io
import os
import stat
import time
from contextlib import closing

import pytest

from cedarscope.capture import Capture
from cedarscope.capture.manifest import Drop, Manifest, key_logs_in, read_manifest
from cedarscope.errors import CedarscopeError
from cedarscope.live import capture_folder
from cedarscope.live.host import describe_host
from cedarscope.live.private_folder import private_folder
from live.test_traffic_filter import records_of
from support.command import run
from support.packets import START, datagram, read
from support.pcap_writer import PcapWriter

LIMIT = 1 << 20


@pytest.fixture
def folder(tmp_path):
    PcapWriter(header := io.BytesIO())
    descriptor = os.open(tmp_path, os.O_RDONLY)
    manifest = Manifest("ap", ["192.0.2.2"], "UTC", "any", [])
    with closing(capture_folder.CaptureFolder(descriptor, manifest, header.getvalue(), LIMIT)) as folder:
        yield folder
    os.close(descriptor)


def test_it_can_be_read_at_any_moment(tmp_path, folder):
    assert Capture([tmp_path]).host == "ap"
    frames = [datagram(b"one"), datagram(b"two", START + 1)]
    folder.add_packets(records_of(frames))
    folder.add_keys([key := f"AES {'ab' * 32}"])
    folder.add_drop(Drop(START, START + 1, 5))
    folder.refresh_manifest(100.0)
    assert read(tmp_path) == frames
    assert key_logs_in([tmp_path]) == [str(log := tmp_path / "keys-000001.log")] and log.read_text() == f"{key}\n"
    assert Capture([tmp_path]).dropped == 5
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {0o600}


@pytest.mark.parametrize(("size", "batch"), [(1400, 1), (1400, 3000), (65000, 1), (65490, 7)])
def test_the_ring_keeps_the_latest_packets_within_its_limit(tmp_path, folder, size, batch):
    frames = [datagram(bytes(size), START + second) for second in range(3 * LIMIT // size)]
    folder.add_drop(Drop(START, START + 1, 5))
    folder.add_drop(last := Drop(frames[-2].time, frames[-1].time, 2))
    for first in range(0, len(frames), batch):
        folder.add_packets(records_of(frames[first : first + batch]))
        assert sum(path.stat().st_size for path in tmp_path.glob("*.pcap")) <= LIMIT
    folder.refresh_manifest(100.0)
    left = read(tmp_path)
    assert left == frames[-len(left) :] and len(left) * size > 0.8 * LIMIT
    assert read_manifest(str(tmp_path)).drops == [last]


def test_full_key_logs_keep_the_first_keys_and_the_last(tmp_path, folder, monkeypatch):
    monkeypatch.setattr(capture_folder, "MAX_KEY_BYTES", 16_000)
    keys = [f"AES {number:064x}" for number in range(1000)]
    for key in keys:
        folder.add_keys([key])
    text = "".join(path.read_text() for path in sorted(tmp_path.glob("keys-*")))
    assert 14_000 < len(text) <= 16_000 and folder.has_lost_keys
    assert text.splitlines()[:10] == keys[:10] and text.splitlines()[-200:] == keys[-200:]


def test_drop_spans_are_joined_and_never_lost(tmp_path, folder, monkeypatch):
    monkeypatch.setattr(capture_folder, "MAX_DROP_SPANS", 2)
    for start, end in [(1.0, 2.0), (2.0, 3.0), (50.0, 51.0), (53.0, 54.0)]:
        folder.add_drop(Drop(start, end, 1))
    folder.refresh_manifest(100.0)
    assert read_manifest(str(tmp_path)).drops == [Drop(1.0, 3.0, 2), Drop(50.0, 54.0, 2)]


@pytest.mark.parametrize(
    ("name", "complaint"),
    [("link", "symbolic"), ("link/", "symbolic"), ("link/.", "symbolic"), ("used", "not empty"), ("tmp", "shared")],
)
def test_a_folder_that_is_not_new_is_left_as_it_is(tmp_path, name, complaint):
    for made in ("empty", "used/earlier", "tmp"):
        (tmp_path / made).mkdir(parents=True)
    (tmp_path / "tmp").chmod(0o1777)
    (tmp_path / "link").symlink_to("empty")
    before = {path: path.stat()[:6] for path in tmp_path.rglob("*")}
    with pytest.raises(CedarscopeError, match=complaint), private_folder(f"{tmp_path}/{name}"):
        pass
    assert {path: path.stat()[:6] for path in tmp_path.rglob("*")} == before


@pytest.mark.parametrize(("setting", "zone"), [(":Europe/Berlin", "Europe/Berlin"), ("XYZ-5:30", "+05:30")])
def test_the_zone_is_a_name_or_else_an_offset(monkeypatch, setting, zone):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", setting)
        time.tzset()
        found = describe_host("any").zone
    time.tzset()
    assert found == zone


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ([], "needs root"),
        (["-o", ""], "-o is empty"),
        (["-i", "-"], "to read a pipe"),
        (["--seconds", "nan"], "seconds above 0"),
        (["--limit", "0"], "at least 1"),
        (["--pid", "1", "--no-keys"], "not allowed with"),
    ],
)
def test_bad_usage_makes_no_folder(tmp_path, monkeypatch, words, complaint):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    result = run("capture", "-o", tmp_path / "new", *words)
    assert result.status == 2 and complaint in result.err
    assert not (tmp_path / "new").exists()
