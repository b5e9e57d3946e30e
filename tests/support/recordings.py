"""The recordings in pcaps/, with what the daemons reported and the findings due. See pcaps/README.md."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PCAPS = Path(__file__).resolve().parents[2] / "pcaps"


@dataclass(frozen=True)
class Recording:
    name: str
    """VERSION/SCENARIO.SECURITY, such as 23.9/healthy.stock."""

    def __str__(self) -> str:
        return self.name

    @property
    def scenario(self) -> str:
        return Path(self.name).stem

    @property
    def security(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def capture(self) -> Path:
        return PCAPS / self.name / "capture.pcap.gz"

    @property
    def keys(self) -> Path:
        return PCAPS / self.name / "keys.log"

    @property
    def truth(self) -> dict[str, Any]:
        return _load(PCAPS / self.name / "truth.json")

    @property
    def expected(self) -> dict[str, Any]:
        """The scenario's entry in expected.json; empty for a healthy pool."""
        return dict(_load(PCAPS / "expected.json").get(self.scenario, {}))

    @property
    def sealed(self) -> bool:
        """Whether any of the traffic needs keys."""
        return self.security not in ("raw", "clear")

    @property
    def healthy(self) -> bool:
        return not self.expected


def recordings(pattern: str = "") -> list[Recording]:
    """Those whose name matches a regular expression. For `parametrize`, pass `ids=str`."""
    names = sorted(truth.parent.relative_to(PCAPS).as_posix() for truth in PCAPS.glob("*/*/truth.json"))
    found = [Recording(name) for name in names if re.search(pattern, name)]
    if not found:  # pytest would skip a test with no parameters, and say little
        raise LookupError(f"no recording in {PCAPS} matches {pattern!r}")
    return found


def recording(name: str) -> Recording:
    """One recording, by a name such as 25.14/healthy.stock. With no version, it is that of 23.9."""
    (found,) = recordings(f"^{re.escape(name if '/' in name else f'23.9/{name}')}$")
    return found


def _load(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_text(encoding="utf-8")))
