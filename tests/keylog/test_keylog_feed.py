"""The caller's end of the pipe, against shell scripts that stand in for the prober."""

import os

import pytest

from cedarscope.errors import CedarscopeError
from cedarscope.keylog import KeyFeed, tracefs
from cedarscope.keylog.logfile import copy_keys


def feed_from(script, on_note=print):
    return KeyFeed(["sh", "-c", script], on_note)


def test_keys_and_notes_are_parted_and_the_last_keys_follow_a_stop(tmp_path):
    notes = []
    script = r"printf '# note: hello\n# ready\nAES 01\nAES '; cat; printf '02\n# note: bye\n'"
    with feed_from(script, notes.append) as feed, open(tmp_path / "keys", "wb") as log:
        feed.stop()
        assert copy_keys(feed, log) == 2
        assert (tmp_path / "keys").read_text() == "AES 01\nAES 02\n"
    assert notes == ["hello", "bye"]


def test_reading_does_not_wait_and_closing_does(tmp_path):
    with feed_from(f"echo '# ready'; cat; touch '{tmp_path}/cleaned'") as feed:
        assert feed.read() == []
    assert (tmp_path / "cleaned").exists()


def test_a_failure_to_start_is_raised_with_its_reason():
    with pytest.raises(CedarscopeError, match=r"^no uprobes$"):
        feed_from("echo '# error: no uprobes'")


def test_an_unasked_end_is_an_error_after_the_keys_so_far(tmp_path):
    with (
        feed_from("echo '# ready'; echo 'AES 01'") as feed,
        open(tmp_path / "keys", "wb") as log,
        pytest.raises(CedarscopeError, match="was stopped"),
    ):
        copy_keys(feed, log)
    assert (tmp_path / "keys").read_text() == "AES 01\n"


def test_copying_ends_when_the_reader_leaves_though_no_key_comes():
    reader, writer = os.pipe()
    os.close(reader)
    with feed_from("echo '# ready'; cat") as feed, open(writer, "wb") as pipe:
        assert copy_keys(feed, pipe) == 0


def test_without_root_it_says_so(monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    with pytest.raises(CedarscopeError, match="needs root"):
        KeyFeed.start()


def test_the_real_prober_reports_a_missing_library_on_one_line(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    with pytest.raises(CedarscopeError, match=r"cannot read .*a\\nb\\x1b: No such file"):
        KeyFeed.start(libraries=[tmp_path / "a\nb\x1b"])


def test_without_uprobes_it_says_so(tmp_path, monkeypatch):
    (tmp_path / "instances").mkdir()
    monkeypatch.setattr(tracefs, "TRACEFS", tmp_path)
    with pytest.raises(CedarscopeError, match="CONFIG_UPROBE_EVENTS"):
        tracefs.mount()
