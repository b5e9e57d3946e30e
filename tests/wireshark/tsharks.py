"""Runs the committed dissector in real tsharks: the one on PATH, and those of the roots in CEDARSCOPE_LAB_ROOTS."""

import asyncio
import os
import shlex
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pyshark

SCRIPT = Path(__file__).resolve().parents[2] / "lua" / "cedar.lua"
ROOTS = [Path(root) for root in os.environ.get("CEDARSCOPE_LAB_ROOTS", "").split(":") if root]
FAULTS = "_ws.lua.error or (_ws.malformed and cedar)"
SECONDS = 300  # longer than this is a hang
_NOBODY = 65534


class _FileCapture(pyshark.FileCapture):
    async def _cleanup_subprocess(self, process):
        # pyshark kills a tshark that is already exiting, and now and then takes the lost status for a crash.
        if self._eof_reached:
            await process.wait()
        await super()._cleanup_subprocess(process)


class Tshark:
    """Everything that it reads must be in `folder`, since tshark 4.4 and later run no script for root."""

    def __init__(self, root, folder):
        self.folder = folder
        self.path = folder / "tshark"
        self._complaints = folder / "stderr"
        shutil.copy(SCRIPT, folder)
        words = ["env", "-i", f"HOME={folder}", *_program(root)]
        if os.geteuid() == 0:
            words = ["setpriv", f"--reuid={_NOBODY}", f"--regid={_NOBODY}", "--clear-groups", *words]
        self.path.write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@" 2>>{shlex.quote(str(self._complaints))}\n')
        self.path.chmod(0o755)

    def _arguments(self, *words):
        return ["-X", f"lua_script:{self.folder / SCRIPT.name}", *words]

    def _adopt(self, capture):
        self._complaints.write_text("")
        copy = Path(shutil.copy(capture, self.folder / "capture"))
        copy.chmod(0o644)
        return copy

    def run(self, capture, *words):
        command = [self.path, "-n", "-r", self._adopt(capture), *self._arguments(*words)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=SECONDS, check=False)
        assert (result.returncode, self._complaints.read_text()) == (0, "")
        return result.stdout

    def rows(self, capture, fields, *words, only="cedar"):
        """The values of some fields for each frame, as text. Requires that there is no Lua error."""
        columns = [word for field in ["_ws.lua.error", *fields.split()] for word in ("-e", field)]
        text = self.run(capture, "-Y", f"({only}) or _ws.lua.error", "-T", "fields", *columns, *words)
        rows = [line.split("\t") for line in text.splitlines()]
        assert not [row for row in rows if row[0]]
        return [tuple(row[1:]) for row in rows]

    def packets(self, capture):
        """Through pyshark: the frames in which a message ends, and any fault."""
        loop = asyncio.new_event_loop()
        reader = _FileCapture(
            self._adopt(capture),
            display_filter=f"cedar.type or cedar.file.size or {FAULTS}",
            custom_parameters=self._arguments("-J", "frame cedar _ws.lua.error _ws.malformed"),
            tshark_path=str(self.path),
            use_json=True,
            keep_packets=False,
            eventloop=loop,
        )
        with reader:
            yield from reader
        loop.close()
        assert self._complaints.read_text() == ""


def _program(root):
    if root is None:
        return [shutil.which("tshark") or "tshark"]
    # A root's own loader runs its programs with no chroot, and so for any user.
    libraries = root / "usr/lib" / sysconfig.get_config_var("MULTIARCH")
    loader = next(libraries.glob("ld-linux*.so.*"))
    data = f"WIRESHARK_DATA_DIR={root}/usr/share/wireshark"
    return [data, str(loader), "--library-path", str(libraries), f"{root}/usr/bin/tshark"]
