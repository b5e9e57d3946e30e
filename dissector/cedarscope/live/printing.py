"""What a live run prints when it has no screen of its own, and when it ends."""

import os
import sys
from collections import deque
from collections.abc import Callable, Sequence
from typing import Final

from cedarscope.findings.finding import INFERRED, Finding
from cedarscope.pipeline.analysis import Analysis
from cedarscope.pool.ads import SLOT
from cedarscope.reports.summary import summary_lines
from cedarscope.reports.summary_json import finding_json
from cedarscope.reports.text import clock_time, iso_time, json_line, paint, safe, table

MAX_SLOTS: Final = 100
_KEPT_NOTES: Final = 20


class Output:
    """Findings and notes as lines, unless the screen shows them."""

    def __init__(self, as_json: bool, complain: Callable[[str], None]) -> None:
        self.on_screen = sys.stdout.isatty() and not as_json and os.environ.get("TERM", "dumb") != "dumb"
        self.has_lines = False
        self.notes: deque[str] = deque(maxlen=_KEPT_NOTES)
        self._as_json = as_json
        self._complain = complain
        self._holding = True  # until all is open, so that a failure to start is one line

    def begin(self) -> None:
        if not self.on_screen or not sys.stderr.isatty():
            self.release()

    def release(self) -> None:
        """Notes go to stderr from now on, starting with those held back."""
        if self._holding:
            self._holding = False
            for text in self.notes:
                self._complain(text)

    def note(self, text: str) -> None:
        self.notes.append(text)
        if not self._holding:
            self._complain(text)

    def announce(self, findings: Sequence[Finding]) -> None:
        for finding in () if self.on_screen else findings:
            self.has_lines = True
            print(json_line(finding_json(finding)) if self._as_json else finding_line(finding), flush=True)


def finding_line(finding: Finding) -> str:
    label = f"{finding.severity.upper()} {finding.name}"
    if finding.certainty == INFERRED:
        label += " (inferred)"
    return safe(f"{iso_time(finding.last)[:19]}Z {label}: {finding.summary} Next step: {finding.advice}")


def closing_lines(analysis: Analysis) -> list[str]:
    """The summary of `analyze`, and the slots that the collector now holds."""
    lines = summary_lines(analysis)
    slots = [entry for entry in analysis.pool.ads.entries(analysis.pool.time) if entry.table == SLOT]
    if not slots:
        return lines
    rows = [
        (slot.name, slot.ad.string("State"), slot.ad.string("Activity"), clock_time(slot.heard)[:8])
        for slot in slots[:MAX_SLOTS]
    ]
    lines += ["", paint(f"Slots: {len(slots):,}", "bold"), *table(("name", "state", "activity", "heard"), rows, "  ")]
    if len(slots) > MAX_SLOTS:
        lines.append(f"  ... and {len(slots) - MAX_SLOTS:,} more")
    return lines
