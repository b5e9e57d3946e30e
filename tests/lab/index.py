"""The table that ends pcaps/README.md, made from the recordings themselves."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from .scenarios import SCENARIOS

PCAPS = Path(__file__).resolve().parents[2] / "pcaps"
_HEADER = "| Scenario | Recorded as | Origin | Finding due | What happens |\n|---|---|---|---|---|\n"


def recorded() -> list[Path]:
    """The folder of each recording and built capture, within pcaps/."""
    return sorted(truth.parent.relative_to(PCAPS) for truth in PCAPS.rglob("truth.json"))


def findings_due() -> dict[str, Any]:
    return {title: due for path in PCAPS.rglob("expected.json") for title, due in json.loads(path.read_text()).items()}


def table() -> str:
    expected = findings_due()
    recordings = defaultdict(list)
    for folder in recorded():
        title, security = folder.name.split(".")
        recordings[title].append(f"[{folder.parent.name} {security}]({folder})")
    rows = []
    for title, scenario in SCENARIOS.items():
        if title in recordings:
            origin = "**edited**" if scenario.edited else "real"
            due = f"`{expected[title]['due']}`" if title in expected else "none"
            rows.append(f"| `{title}` | {', '.join(recordings[title])} | {origin} | {due} | {scenario.story} |\n")
    return _HEADER + "".join(rows)


def write_index() -> None:
    readme = PCAPS / "README.md"
    readme.write_text(readme.read_text().partition(_HEADER)[0] + table())
