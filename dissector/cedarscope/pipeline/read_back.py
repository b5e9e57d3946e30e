"""Joins the findings that exports carry with those that their traffic gives.

The carried ones were judged on the whole original. An export shows less, so they decide where the two differ.
"""

from typing import Final

from cedarscope.capture.facts import CaptureFacts
from cedarscope.findings.catalogue import CATALOGUE
from cedarscope.findings.finding import Finding, rank
from cedarscope.findings.occurrence import NOTE, Occurrence
from cedarscope.findings.settings import Settings
from cedarscope.pipeline.carried import read

_SLACK: Final = 5.0  # seconds by which a rebuilt packet may be timed apart from the real one that it stands for
_COMPARED: Final = 1000  # carried findings that may explain one of the traffic's


def with_carried(
    found: list[Finding], muted: int, capture: CaptureFacts, settings: Settings
) -> tuple[list[Finding], int]:
    """The findings to report, worst first, and how many are muted. `found` and `muted` are the traffic's."""
    is_all_exported = sum(notes.frames for notes in capture.exports) == capture.packets
    exports = [read(notes, is_all_exported and len(capture.exports) == 1) for notes in capture.exports]
    by_name: dict[str, list[Finding]] = {}
    for finding in found:
        by_name.setdefault(finding.name, []).append(finding)
    told: dict[tuple[str, str, float], Finding] = {}  # two exports of one capture carry the same findings
    matched: set[int] = set()
    for export in exports:
        for carried in export.findings:
            again = [each for each in by_name.get(carried.name, []) if _is_same(carried, each, export.is_exact)]
            matched.update(map(id, again))
            for finding in _best(carried, again, export.is_exact, -1 - len(told)):
                told.setdefault((finding.name, finding.summary, finding.first), finding)
    shown = [rest for finding in told.values() if (rest := _unmuted(finding, settings)) is not None]
    muted = max(muted, len(told) - len(shown))
    judged = frozenset.intersection(*[export.judged for export in exports]) if is_all_exported else frozenset()
    causes = sorted([each for each in told.values() if id(each) not in matched], key=rank)[:_COMPARED]
    for finding in found:
        is_refuted = finding.name in judged and not _is_retuned(finding.name, settings)
        if id(finding) not in matched and not is_refuted and not any(_explains(each, finding) for each in causes):
            shown.append(finding)
    if any(export.unread for export in exports) or any(notes.is_cut for notes in capture.exports):
        shown += [] if "capture-incomplete" in settings.muted else [_unread(capture)]
    return sorted(shown, key=rank), muted


def _unmuted(finding: Finding, settings: Settings) -> Finding | None:
    kept = [each for each in finding.occurrences if not any(mute.fits(each, each.parties) for mute in settings.mutes)]
    if len(kept) == len(finding.occurrences):
        return finding
    return Finding(kept) if kept else None


def _best(carried: Finding, again: list[Finding], is_exact: bool, number: int) -> list[Finding]:
    """What the traffic gives has connections and transfers to draw, so it is preferred unless it says less."""
    if again and not is_exact:
        return again
    for finding in again:
        if _words(finding) == _words(carried):
            return [finding]
    for occurrence in carried.occurrences:
        occurrence.finding_id = number  # negative, unlike the store's
    if again:
        lead, drawn = carried.occurrences[0], again[0]
        lead.connections, lead.transfers, lead.ad_changes = drawn.connections, drawn.transfers, drawn.ad_changes
    return [Finding(carried.occurrences, carried.uncounted)]


def _words(finding: Finding) -> tuple[object, ...]:
    consequences = finding.evidence.get("consequences")
    return finding.severity, finding.certainty, finding.count, finding.summary, finding.advice, consequences


def _is_same(carried: Finding, found: Finding, is_exact: bool) -> bool:
    """For two of one name. A comment has only the times of its packets, which may lie far from the finding's."""
    if not carried.hosts and not found.hosts:  # both are about the capture, and their first words say in what way
        return carried.summary.split()[:3] == found.summary.split()[:3]
    if not set(carried.frames).isdisjoint(found.frames):
        return True
    ours, theirs = set(carried.hosts), set(found.hosts)
    return (ours <= theirs or (is_exact and theirs <= ours)) and (not is_exact or _overlap(carried, found))


def _explains(cause: Finding, effect: Finding) -> bool:
    """Whether the effect would have been reported as its consequence, had the export shown the cause."""
    declared = [each for each in CATALOGUE[effect.name].explained_by if cause.name in each.names.split()]
    if not declared:
        return False
    within = max(each.within for each in declared)
    return set(effect.hosts[:2]) <= set(cause.hosts) and _overlap(cause, effect, within)


def _overlap(one: Finding, other: Finding, within: float = 0.0) -> bool:
    since = min(each.since for each in other.occurrences)
    return one.first <= other.last + _SLACK and min(since, other.first) <= one.last + within + _SLACK


def _is_retuned(name: str, settings: Settings) -> bool:
    """Whoever sets a rule's threshold wants that rule's own verdict."""
    return any(settings[each.name] != each.default for each in CATALOGUE[name].thresholds)


def _unread(capture: CaptureFacts) -> Finding:
    summary = "Some of the findings that the export carries are malformed or beyond a limit, and were not read."
    occurrence = Occurrence("capture-incomplete", summary, capture.last, 0, [])
    occurrence.severity, occurrence.advice = NOTE, "Export the original capture again, or less of it."
    occurrence.evidence = {"reason": "export"}
    return Finding([occurrence])
