import tempfile
from pathlib import Path

import pytest

from wireshark.tsharks import ROOTS, Tshark


@pytest.fixture(scope="session", params=[None, *ROOTS], ids=lambda root: root.name if root else "path")
def tshark(request):
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield Tshark(request.param, Path(name))
