"""What a live run prints when it has no screen of its own, and when it ends."""

import heapq
import os
import sys
from collections import deque
from collections.abc import Callable, Sequence
from typing import Final

from cedarscope.findings.occurrence import INFERRED
from cedarscope.live.news import OVER, WITHDRAWN, Announcement
from cedarscope.pipeline.pipeline import Analysis
from cedarscope.pool.ads import listing_order
from cedarscope.records.update import SLOT
from cedarscope.reports.summary import summary_lines
from cedarscope.reports.summary_json import finding_json
from cedarscope.reports.text import json_line, paint, safe, table
from cedarscope.zone import Zone

MAX_SLOTS: Final = 100
_KEPT_NOTES: Final = 20


class Output:
    """Findings and notes as lines, unless the screen shows them."""

    def __init__(self, as_json: bool, zone: Zone, complain: Callable[[str], None]) -> None:
        self.on_screen = sys.stdout.isatty() and not as_json and os.environ.get("TERM", "dumb") != "dumb"
        self.has_lines = False
        self.notes: deque[str] = deque(maxlen=_KEPT_NOTES)
        self._as_json = as_json
        self._zone = zone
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

    def announce(self, news: Sequence[Announcement]) -> None:
        for each in () if self.on_screen else news:
            self.has_lines = True
            print(
                json_line(announcement_json(each)) if self._as_json else announcement_line(each, self._zone), flush=True
            )


def announcement_json(announcement: Announcement) -> dict[str, object]:
    return {"status": announcement.status} | finding_json(announcement.finding)


def announcement_line(announcement: Announcement, zone: Zone) -> str:
    finding = announcement.finding
    stamp = zone.at(finding.over or finding.last).isoformat().replace("+00:00", "Z")
    if announcement.status == WITHDRAWN:
        return safe(f"{stamp} WITHDRAWN {finding.name}, since {announcement.reason}. It said: {finding.summary}")
    if announcement.status == OVER:
        return safe(f"{stamp} OVER {finding.name}: {finding.summary}")
    label = f"{finding.severity.upper()} {finding.name}{' (inferred)' if finding.certainty == INFERRED else ''}"
    return safe(f"{stamp} {label}: {finding.summary} Next step: {finding.advice}")


def closing_lines(analysis: Analysis, zone: Zone) -> list[str]:
    """The summary of `analyze`, and the slots that the collector now holds."""
    lines = summary_lines(analysis, zone)
    slots = [entry for entry in analysis.pool.ads.held(analysis.pool.time) if entry.table == SLOT]
    if not slots:
        return lines
    rows = [
        (slot.name, slot.update.state, slot.update.activity, zone.second(slot.update.time))
        for slot in heapq.nsmallest(MAX_SLOTS, slots, key=listing_order)
    ]
    lines += ["", paint(f"Slots: {len(slots):,}", "bold"), *table(("name", "state", "activity", "heard"), rows, "  ")]
    if len(slots) > MAX_SLOTS:
        lines.append(f"  ... and {len(slots) - MAX_SLOTS:,} more")
    return lines
