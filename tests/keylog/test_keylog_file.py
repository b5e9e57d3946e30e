import os
import stat

import pytest

from cedarscope.errors import CedarscopeError
from cedarscope.keylog.logfile import open_key_log

OLD, NEW = b"AES " + b"11" * 32 + b"\n", b"AES " + b"22" * 32 + b"\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "keys.log"


def append(path):
    with open_key_log(path) as log:
        log.write(NEW)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    return path.read_bytes()


def test_a_new_file_is_private_under_any_umask(path):
    before = os.umask(0)
    try:
        assert append(path) == NEW
    finally:
        os.umask(before)


@pytest.mark.parametrize("mode", [0o600, 0o644])
@pytest.mark.parametrize(("before", "kept"), [(b"", b""), (b"# cm\n" + OLD,) * 2, (OLD[:20], OLD[:20] + b"\n")])
def test_an_earlier_log_is_kept(path, mode, before, kept):
    path.write_bytes(before)
    path.chmod(mode)
    assert append(path) == kept + NEW
    assert list(path.parent.iterdir()) == [path]


def test_who_opened_a_readable_log_earlier_sees_no_new_key(path):
    path.write_bytes(OLD)
    path.chmod(0o644)
    with path.open("rb") as reader:
        append(path)
        assert reader.read() == OLD


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_links_are_refused(path, link):
    target = path.with_name("target")
    target.write_bytes(OLD)
    link(target, path)
    with pytest.raises(CedarscopeError, match="link"):
        open_key_log(path)
    assert target.read_bytes() == OLD


def test_a_dangling_link_creates_nothing(path):
    path.symlink_to("target")
    with pytest.raises(CedarscopeError, match="symbolic link"):
        open_key_log(path)
    assert not path.with_name("target").exists()


def test_another_kind_of_file_is_left_as_it_is(path):
    path.write_text("# hosts\n127.0.0.1 localhost\n")
    before = path.stat()
    with pytest.raises(CedarscopeError, match="not a key log"):
        open_key_log(path)
    assert (path.stat().st_mode, path.stat().st_size) == (before.st_mode, before.st_size)


def test_another_users_file_is_refused(path, monkeypatch):
    path.touch()
    monkeypatch.setattr(os, "geteuid", lambda: path.stat().st_uid + 1)
    with pytest.raises(CedarscopeError, match="another user"):
        open_key_log(path)


def test_a_named_pipe_is_refused_without_waiting(path):
    os.mkfifo(path)
    with pytest.raises(CedarscopeError, match="not a regular file"):
        open_key_log(path)


def test_a_missing_folder_is_named(path):
    with pytest.raises(CedarscopeError, match=r"cannot write keys to .*No such file"):
        open_key_log(path / "keys.log")
