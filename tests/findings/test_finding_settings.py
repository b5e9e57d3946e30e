"""Tuning and muting from options and a file, and the manual's tables."""

import pickle

import pytest
from findings_page import PAGE, refreshed

from cedarscope.findings.settings import Settings
from support.command import run, run_on
from support.recordings import recording

STALLED = recording("stalled-transfer.stock")


def found(*words):
    return "transfer-stalled" in run_on(STALLED, "analyze", "--json", *words).out


def test_options_tune_and_mute():
    assert found()
    assert not found("--set", "stall_seconds=60")
    assert not found("--mute", "transfer-stalled")


@pytest.mark.parametrize(
    "content", [b'mute = ["transfer-stalled"]', b"\xef\xbb\xbf[thresholds]\r\nstall_seconds = 60\r\n"]
)
def test_a_file_tunes_and_mutes(tmp_path, content):
    (tmp_path / "settings.toml").write_bytes(content)
    assert not found("--config", tmp_path / "settings.toml")


def test_options_win_over_the_file(tmp_path):
    (tmp_path / "settings.toml").write_text("[thresholds]\nstall_seconds = 60")
    assert found("--config", tmp_path / "settings.toml", "--set", "stall_seconds=20")


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"[thresholds]\nstall_second = 1", "did you mean stall_seconds?"),
        (b'[thresholds]\nstall_seconds = "60"', "must be a positive number"),
        (b"[thresholds]\nstall_seconds = nan", "must be a positive number"),
        (b'[thresholds]\nmute = ["lost-update"]', "mute must come before"),
        (b'mute = ["zzz"]', "there is no finding 'zzz'"),
        (b'mute = "lost-update"', "must be a list"),
        (b"stall_seconds = 60", "unknown key 'stall_seconds'"),
        (b"mute = [", "not TOML"),
        (b"\xff\xfe", "not TOML in UTF-8"),
        (None, "No such file"),
    ],
)
def test_a_bad_file_gets_one_line(tmp_path, content, complaint):
    path = tmp_path / "settings.toml"
    if content is not None:
        path.write_bytes(content)
    result = run("analyze", STALLED.capture, "--config", path)
    (line,) = result.err.splitlines()
    assert (result.status, result.out) == (2, "")
    assert complaint in line and str(path) in line


@pytest.mark.parametrize("words", [("--set", "stall_seconds"), ("--set", "nothing=1"), ("--mute", "partial_get")])
def test_a_bad_option_is_bad_usage(words):
    assert run("analyze", STALLED.capture, *words).status == 2


def test_settings_can_be_sent_to_another_process():
    copy = pickle.loads(pickle.dumps(Settings({"stall_seconds": 5}, ["lost-update"])))
    assert (copy["stall_seconds"], copy.muted) == (5, {"lost-update"})


def test_the_manual_lists_what_the_catalogue_declares():
    text = PAGE.read_text(encoding="utf-8")
    assert text == refreshed(text), "run: python tests/findings/findings_page.py"
