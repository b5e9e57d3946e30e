"""The capture interface, through a real tshark. `ssh` is a stand-in that runs its command in a local shell."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from cedarscope.capture.manifest import MANIFEST, Manifest, manifest_text
from cedarscope.cli.lua import launcher, launcher_paths
from support.command import run
from support.recordings import recording
from wireshark.tsharks import Tshark

HEALTHY = recording("healthy.stock")
SSH = """#!/bin/sh
printf '%s\\n' "$@" >"$HOME/ssh-arguments"
for word; do command=$word; done
cd "$HOME" && exec sh -c "$command"
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    scripts = {"ssh": SSH, "cedarscope": f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m cedarscope "$@"\n'}
    for name, text in scripts.items():
        (tmp_path / "bin" / name).write_text(text)
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("XDG_CONFIG_HOME", "WIRESHARK_CONFIG_DIR"):
        monkeypatch.delenv(name, raising=False)
    assert run("lua", "--install").status == 0
    return tmp_path


def tshark(*words):
    return subprocess.run(["tshark", "-n", *map(str, words)], capture_output=True, text=True, timeout=120, check=False)


def folder_of(path):
    """As `capture` leaves it."""
    path.mkdir()
    shutil.copy(HEALTHY.capture, path)
    shutil.copy(HEALTHY.keys, path / "keys-1.log")
    (path / MANIFEST).write_text(manifest_text(Manifest("cm", [], "UTC", "any", [])))
    return path


def ad_names(home, **options):
    """Captures, and then dissects apart, since some versions run no Lua for root."""
    settings = [f"-oextcap.cedarscope.{name}:{value}" for name, value in options.items()]
    result = tshark("-i", "cedarscope", *settings, "-w", home / "seen.pcapng")
    assert (result.returncode, "extcap pipe" in result.stderr) == (0, False), result.stderr
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o755)
        rows = Tshark(None, Path(scratch)).rows(home / "seen.pcapng", "cedar.ad.name", only="cedar.ad.name")
    return {name for (names,) in rows for name in names.split(",")}


def test_tshark_lists_it_and_shows_an_encrypted_pools_ads(home):
    assert "cedarscope (HTCondor, decrypted and masked)" in tshark("-D").stdout
    assert {"slot1@ep1.pool.example", "ap.pool.example"} <= ad_names(home, folder=folder_of(home / "incident"))


def test_over_ssh_any_path_stays_a_path_and_no_key_crosses(home):
    name = "it's $(touch run) `touch run`; touch run & *"
    folder_of(home / name)
    assert "slot1@ep1.pool.example" in ad_names(home, ssh="admin@cm.pool.example", folder=name)
    assert not (home / "run").exists()
    assert (home / "ssh-arguments").read_text().splitlines()[-3:-1] == ["--", "admin@cm.pool.example"]
    crossed = (home / "seen.pcapng").read_bytes()
    keys = [line.split()[1] for line in HEALTHY.keys.read_text().splitlines() if line.startswith("AES")]
    assert keys
    assert not [key for key in keys if key.encode() in crossed or bytes.fromhex(key) in crossed]


def test_a_remote_error_reaches_the_user(home):
    result = tshark("-i", "cedarscope", "-oextcap.cedarscope.ssh:cm", "-oextcap.cedarscope.folder:absent")
    assert "on cm: absent: No such file" in result.stderr


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--ssh=-oProxyCommand=x"], "is not a host"),
        (["--ssh=cm x"], "is not a host"),
        (["--ssh=cm", "--folder=a\nb"], "cannot go through ssh"),
        (["--ssh=cm", "--program=absent"], "check that `ssh cm absent --version` works"),
        (["--folder=x", "--extcap-capture-filter=tcp"], "use a display filter"),
        (["--folder=-"], "no input"),
        (["--pid=x"], "not a process id"),
    ],
)
def test_bad_options_get_one_line(options, complaint, home):
    command = [home / "bin/cedarscope", "extcap", "--capture", "--fifo", home / "out", *options]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert complaint in result.stderr


def test_another_user_than_root_goes_through_sudo_and_learns_what_to_allow(home, monkeypatch):
    (home / "bin/sudo").write_text('#!/bin/sh\necho sudo "$@" >~/asked\necho "a password is required" >&2\nexit 1\n')
    (home / "bin/sudo").chmod(0o755)
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    result = run("extcap", "--capture", "--interface", "eth0", "--fifo", home / "out")
    command = f"{sys.executable} -P -m cedarscope extcap --capture --interface=eth0\n"
    assert (home / "asked").read_text() == f"sudo -n -- {command}"
    assert result.err == f"cedarscope: sudo failed: a password is required; it needs sudo for: {command}"


def test_a_file_is_not_taken_for_the_pipe(tmp_path):
    (tmp_path / "notes").write_text("mine")
    assert run("extcap", "--capture", "--folder", HEALTHY.capture, "--fifo", tmp_path / "notes").status == 2
    assert (tmp_path / "notes").read_text() == "mine"


def test_installing_does_not_hide_settings_in_the_older_folder(home):
    shutil.rmtree(home / ".config")
    (home / ".wireshark").mkdir()
    assert run("lua", "--install").status == 0
    assert not (home / ".config").exists()
    assert "cedarscope" in tshark("-D").stdout


def test_windows_gets_a_batch_file(monkeypatch):
    monkeypatch.setenv("WIRESHARK_APPDATA", "roaming")
    assert launcher_paths("win32") == [Path("roaming/extcap/cedarscope.bat")]
    assert launcher("win32").endswith("-m cedarscope extcap %*\r\n")


def test_installing_again_mends_a_launcher_that_cannot_be_run(home):
    for path in launcher_paths(sys.platform):
        path.chmod(0o644)
    assert run("lua", "--install").status == 0
    assert "cedarscope" in tshark("-D").stdout
