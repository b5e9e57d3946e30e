"""The table that ends pcaps/README.md, made from the recordings themselves."""

import json
from collections import defaultdict
from pathlib import Path

from .scenarios import SCENARIOS

PCAPS = Path(__file__).resolve().parents[2] / "pcaps"
_HEADER = "| Scenario | Recorded as | Origin | Finding due | What happens |\n|---|---|---|---|---|\n"


def table() -> str:
    expected = json.loads((PCAPS / "expected.json").read_text())
    recordings = defaultdict(list)
    for truth in sorted(PCAPS.glob("*/*/truth.json")):
        version, name = truth.parts[-3:-1]
        title, security = name.split(".")
        recordings[title].append(f"[{version} {security}]({version}/{name})")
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
