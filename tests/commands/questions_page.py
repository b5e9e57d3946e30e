"""Runs the commands in docs/questions.md, and writes their output under them. Run it after a change of wording."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs/questions.md"
_COMMAND = re.compile(r"^    \$ (.+)\n(?:    (?!\$ ).*\n)*", re.MULTILINE)


def refreshed(text, home):
    """`home` is an empty folder, which stands for both pcaps/ and the user's home."""
    for version in ("23.9", "25.14"):
        (home / version).symlink_to(ROOT / "pcaps" / version)
    return _COMMAND.sub(lambda block: f"    $ {block[1]}\n{_first_paragraph(block[1], home)}", text)


def _first_paragraph(command, home):
    script = f'set -o pipefail; cedarscope() {{ {shlex.quote(sys.executable)} -m cedarscope "$@"; }}; {command}'
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "WIRESHARK_"))}
    environment = kept | {"HOME": str(home), "TZ": "UTC", "COLUMNS": "100"}
    done = subprocess.run(
        ["bash", "-c", script], cwd=home, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert done.returncode == 0, f"{command}: {done.stdout}"
    return "".join(f"    {line}\n" for line in done.stdout.partition("\n\n")[0].splitlines())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        PAGE.write_text(refreshed(PAGE.read_text(encoding="utf-8"), Path(scratch)), encoding="utf-8")
