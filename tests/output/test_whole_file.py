"""Output files are whole or absent, however the writing ends."""

import errno
import gzip
import os
import resource
import signal
import stat
import subprocess
import sys
from contextlib import suppress

import pytest

from cedarscope.output.whole_file import PUBLIC, write_whole
from support.command import run_on
from support.recordings import recording

CUT = recording("partial-get.stock")
CEDARSCOPE = [sys.executable, "-m", "cedarscope"]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def with_little_room(*words, **options):
    """A limit on the size of files stands in for a full disk."""

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    command = [sys.executable, "-B", "-m", "cedarscope", *words]
    return subprocess.run(command, capture_output=True, text=True, preexec_fn=limit, **options)


@pytest.fixture(params=["unnamed files", "no unnamed files"])
def file_system(request, monkeypatch):
    def refusing(path, flags, *rest, real=os.open, **options):
        if flags & os.O_TMPFILE == os.O_TMPFILE:
            raise OSError(errno.EOPNOTSUPP, "as on NFS")
        return real(path, flags, *rest, **options)

    if request.param == "no unnamed files":
        monkeypatch.setattr(os, "open", refusing)


@pytest.mark.usefixtures("file_system")
def test_a_file_is_made_and_replaced_only_by_a_whole_one(tmp_path):
    for data in (b"first", b"second"):
        with write_whole(tmp_path / "out") as file:
            file.write(data)
        with suppress(KeyboardInterrupt), write_whole(tmp_path / "out") as file:
            file.write(b"cut")
            raise KeyboardInterrupt
        assert contents(tmp_path) == {"out": data}
        assert stat.S_IMODE((tmp_path / "out").stat().st_mode) == 0o600


def test_a_link_is_followed_and_a_private_file_stays_private(tmp_path):
    (tmp_path / "report").touch(0o600)
    (tmp_path / "latest").symlink_to("report")
    with write_whole(tmp_path / "latest", PUBLIC) as file:
        file.write(b"new")
    assert (tmp_path / "report").read_bytes() == b"new"
    assert stat.S_IMODE((tmp_path / "report").stat().st_mode) == 0o600


def test_a_full_disk_keeps_the_previous_report(tmp_path):
    run_on(CUT, "analyze", "--html", tmp_path / "report.html")
    before = contents(tmp_path)
    done = with_little_room("analyze", CUT.capture, "--html", tmp_path / "report.html")
    assert (done.returncode, done.stderr) == (2, f"cedarscope: cannot write {tmp_path}/report.html: File too large\n")
    assert contents(tmp_path) == before


def test_a_full_disk_installs_no_part_of_the_lua_script(tmp_path):
    done = with_little_room("lua", "--install", env=os.environ | {"HOME": str(tmp_path)})
    assert (done.returncode, contents(tmp_path)) == (2, {})


def test_a_full_disk_leaves_no_cut_recording(tmp_path):
    with CUT.capture.open("rb") as capture:
        done = with_little_room("live", "-i", "-", "--record", tmp_path, stdin=capture)
    assert "cannot save packets" in done.stderr
    assert "partial-get" in done.stdout
    assert list(contents(tmp_path)) == [".cedarscope-ledger"]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_export_leaves_nothing(tmp_path, ending):
    with subprocess.Popen([*CEDARSCOPE, "export", "-", "-o", tmp_path / "out.pcapng"], stdin=subprocess.PIPE) as export:
        # This is more than a pipe holds, so the export has begun to read, and it opens its output before that.
        export.stdin.write(gzip.decompress(CUT.capture.read_bytes()))
        export.stdin.flush()
        export.send_signal(ending)
        assert export.wait() == -ending
    assert os.listdir(tmp_path) == []
