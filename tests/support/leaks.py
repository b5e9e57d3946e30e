"""The real recording in which every secret is marked, and a search for the marks."""

import base64
import re
from unittest.mock import patch

from support.command import run_on
from support.recordings import recording

MARKED = recording("25.14/marked-secrets.stock")


def marks_in(text):
    """Also those inside base64, however its lines are broken and wherever it starts."""
    for blob in set(re.findall(r"[A-Za-z0-9+/]{16,}", re.sub(r"\\n|\\x0a|\n", "", text))):
        for shifted in (blob[shift:] for shift in range(4)):
            text += " " + base64.b64decode(shifted + "A" * (-len(shifted) % 4)).decode("latin-1")
    return set(re.findall(r"MARKED_[a-z0-9_]+", text))


def write_unmasked(path):
    """The recording as it would be with no encryption, for the readers that have no ciphers."""
    with patch("cedarscope.export.redact.masked_fields", lambda layout, fields: dict(fields)):
        run_on(MARKED, "export", "-o", path)
    assert b"MARKED_url_password" in path.read_bytes()
    return path
