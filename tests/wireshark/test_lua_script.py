"""The `lua` command, and the file that it writes."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from cedarscope.cli.lua import plugin_folder
from support.command import run
from support.recordings import recording
from wireshark.tsharks import SCRIPT


def test_the_committed_file_is_current():
    is_current = run("lua").out == SCRIPT.read_text(encoding="utf-8")
    assert is_current, "run: cedarscope lua > lua/cedar.lua"


def test_luacheck_is_clean():
    result = subprocess.run(["luacheck", "-q", "."], cwd=SCRIPT.parents[1], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout


def test_install_puts_it_where_tshark_looks(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("SUDO_USER", "admin")
    result = run("lua", "--install")
    folders = subprocess.run(["tshark", "-G", "folders"], capture_output=True, text=True, check=True).stdout
    (folder,) = [line.split("\t")[1] for line in folders.splitlines() if line.startswith("Personal Lua Plugins")]
    assert Path(folder, "cedar.lua").read_text(encoding="utf-8") == run("lua").out
    assert (result.status, result.out) == (0, "")
    assert f"{folder}/cedar.lua" in result.err
    assert "for admin's Wireshark" in result.err


def test_the_folders_of_other_systems(monkeypatch):
    monkeypatch.setenv("APPDATA", "roaming")
    monkeypatch.delenv("WIRESHARK_APPDATA", raising=False)
    assert plugin_folder("win32") == Path("roaming/Wireshark/plugins")
    assert plugin_folder("darwin") == Path.home() / ".local/lib/wireshark/plugins"


def test_a_folder_that_cannot_be_made_is_one_line(tmp_path, monkeypatch):
    (tmp_path / ".local").write_text("")
    monkeypatch.setenv("HOME", str(tmp_path))
    result = run("lua", "--install")
    assert (result.status, result.err.count("\n")) == (2, 1)


def test_the_benchmark_runs(tshark):
    """From the tshark's own folder, since its user may not be able to read the project's."""
    folder = shutil.copytree(SCRIPT.parents[1] / "benchmarks", tshark.folder / "project" / "benchmarks")
    shutil.copytree(SCRIPT.parent, folder.with_name("lua"))
    capture = shutil.copy(recording("healthy.raw").capture, folder)
    words = [sys.executable, folder / "wireshark.py", capture, tshark.path]
    table = subprocess.run(words, capture_output=True, text=True, check=True).stdout
    assert len(re.findall(r" MB +\d+\.\d\d$", table, re.MULTILINE)) == 7
