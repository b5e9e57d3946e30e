"""The real recording in which every secret is marked, and a search for the marks."""

import base64
import re
import subprocess
import sys
from pathlib import Path

from support.recordings import recording

MARKED = recording("25.14/marked-secrets.stock")
_SOURCE = Path(__file__).resolve().parents[2] / "dissector"  # the compiled build cannot be patched
_UNMASKED = f"""
import sys
sys.path.insert(0, {str(_SOURCE)!r})
from cedarscope.cli import main
from cedarscope.export import redact
redact.masked_fields = lambda layout, fields: dict(fields)
sys.exit(main(sys.argv[1:]))
"""


def marks_in(text):
    """Also those inside base64, however its lines are broken and wherever it starts."""
    for blob in set(re.findall(r"[A-Za-z0-9+/]{16,}", re.sub(r"\\n|\\x0a|\n", "", text))):
        for shifted in (blob[shift:] for shift in range(4)):
            text += " " + base64.b64decode(shifted + "A" * (-len(shifted) % 4)).decode("latin-1")
    return set(re.findall(r"MARKED_[a-z0-9_]+", text))


def write_unmasked(path):
    """The recording as it would be with no encryption, for the readers that have no ciphers."""
    words = ["export", MARKED.capture, "--keys", MARKED.keys, "-o", path]
    subprocess.run([sys.executable, "-c", _UNMASKED, *words], check=True)
    assert b"MARKED_url_password" in path.read_bytes()
    return path
