"""Writes the tables of docs/findings.md from the catalogue. Run it after changing a finding or a threshold."""

import re
from pathlib import Path

from cedarscope.findings.catalogue import CATALOGUE, THRESHOLDS

PAGE = Path(__file__).resolve().parents[2] / "docs" / "findings.md"


def _table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def _findings():
    sections = []
    for family in dict.fromkeys(kind.family for kind in CATALOGUE.values()):
        rows = [
            [
                f"`{kind.name}`",
                kind.rule,
                kind.keyless,
                f"`{kind.log_line}`" if kind.log_line else "nothing",
                kind.advice,
            ]
            for kind in CATALOGUE.values()
            if kind.family == family
        ]
        table = _table(["Name", "Rule", "With no keys", "The log says", "Next step"], rows)
        sections.append(f"### {family}\n\n" + re.sub(r"(?<=_)\*", r"\\*", table))
    return "\n\n".join(sections)


def _thresholds():
    rows = [[f"`{each.name}`", f"{each.default:g}", each.meaning] for each in THRESHOLDS.values()]
    return _table(["Threshold", "Default", "Meaning"], rows)


def refreshed(text):
    for name, body in (("findings", _findings()), ("thresholds", _thresholds())):
        start, stop = f"<!-- generated {name} -->\n", "\n<!-- end -->"
        head, tail = text.split(start)
        text = head + start + body + tail[tail.index(stop) :]
    return text


if __name__ == "__main__":
    PAGE.write_text(refreshed(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
