"""Reads the findings that an export carries, from a file that anyone may have made.

A comment tells each finding to a person. Labels at the end give the same in full, one occurrence to a label. As with
text from the wire, it is the reports that escape what they show.
"""

import json
import math
import re
from contextlib import suppress
from ipaddress import ip_address
from typing import Any, Final, NamedTuple

from cedarscope.capture.export_notes import Comment, ExportNotes
from cedarscope.capture.packet import Packet, address_text
from cedarscope.capture.pcapng import LAST_TIME
from cedarscope.findings.catalogue import CATALOGUE
from cedarscope.findings.finding import MAX_FRAMES, Finding
from cedarscope.findings.occurrence import ADMIN, INFERRED, NETWORK, OBSERVED, SEVERITIES, USER, Occurrence
from cedarscope.pool.party import Party

MAX_FINDINGS: Final = 10_000
MAX_TEXT: Final = 4000  # characters
MAX_ITEMS: Final = 100  # parties or consequences of an occurrence
MAX_DEPTH: Final = 8  # of evidence
SOURCE: Final = "source"  # the evidence that marks a carried finding
_CARRIED: Final = "carried by the export, in the words of whoever made it"
OCCURRENCE: Final = "CedarscopeOccurrence = "
JUDGED: Final = "CedarscopeJudged = "
WITHDRAWN: Final = "withdrawn: "
_NAME: Final = "[a-z][a-z0-9-]{0,63}"
_COMMENT: Final = re.compile(
    rf"cedarscope ({_NAME}) \(({'|'.join(SEVERITIES)})(, {INFERRED})?(?:, ([1-9][0-9,]{{0,14}}) times)?\): (.+)", re.S
)
_ADDRESS: Final = r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}|[0-9a-f]{0,4}(?::[0-9a-f]{0,4}){2,7}"
_PARTY: Final = re.compile(rf"(?<![\w.:-])(?:([a-z_]{{1,20}}) on )?(?:([\w.-]{{1,253}}) \()?({_ADDRESS})(?!\w)")


class Carried(NamedTuple):
    findings: list[Finding]
    is_exact: bool  # they come from labels, and not from the words of comments
    judged: frozenset[str]  # the rules whose verdict on the original is known; empty if the export was edited
    unread: int  # labels and comments that were malformed or beyond a limit


def read(notes: ExportNotes, is_only_input: bool) -> Carried:
    """Frame numbers hold only for an export that is read alone and as it was written."""
    try:
        (closing,) = [_parsed(label, JUDGED) for label in notes.labels if label.startswith(JUDGED.encode())]
        is_intact = closing["frames"] == notes.frames
        judged = frozenset(_matching(name, _NAME) for name in _typed(closing["rules"], list))
    except (ValueError, LookupError, RecursionError):  # it is from before there were labels, or has lost its end
        return _from_comments(notes, is_only_input)
    groups: dict[int, list[Occurrence]] = {}
    uncounted: dict[int, int] = {}
    unread = 0
    for label in notes.labels:
        if label.startswith(OCCURRENCE.encode()):
            try:
                values = _parsed(label, OCCURRENCE)
                number = _whole(values["finding"], 0, MAX_FINDINGS - 1)
                occurrence = _occurrence(values, notes.frames if is_intact and is_only_input else 0)
                uncounted[number] = uncounted.get(number, 0) + _whole(values.get("uncounted", 0), 0)
            except (ValueError, LookupError, RecursionError):
                unread += 1
                continue
            groups.setdefault(number, []).append(occurrence)
    findings = [Finding(group, uncounted[number]) for number, group in groups.items()]
    return Carried(findings, True, judged if is_intact and not unread else frozenset(), unread)


def _parsed(label: bytes, prefix: str) -> dict[str, Any]:
    values: dict[str, Any] = _typed(json.loads(label[len(prefix) :]), dict)
    return values


def _occurrence(values: dict[str, Any], last_frame: int) -> Occurrence:
    occurrence = _identified(values)
    occurrence.certainty = _matching(values["certainty"], f"{OBSERVED}|{INFERRED}")
    occurrence.fix_by = _matching(values["fix_by"], f"{ADMIN}|{USER}|{NETWORK}")
    occurrence.advice, occurrence.log_line = _text(values["advice"]), _text(values["log_line"])
    occurrence.count, occurrence.over = _whole(values["count"], 1), _time(values["over"])
    frames = [_whole(frame, 1) for frame in _typed(values["frames"], list)[:MAX_FRAMES]]
    occurrence.frames = [frame for frame in frames if frame <= last_frame]
    evidence = _plain(_typed(values["evidence"], dict), MAX_DEPTH)
    occurrence.evidence = {SOURCE: _CARRIED} | evidence | {SOURCE: _CARRIED}  # it comes first, and cannot be replaced
    for each in _typed(values["consequences"], list)[:MAX_ITEMS]:
        effect = _identified(_typed(each, dict))
        effect.brief, effect.cause = _text(each["brief"]), occurrence
        occurrence.consequences.append(effect)
    return occurrence


def _identified(values: dict[str, Any]) -> Occurrence:
    parties = [_party(*_typed(party, list)) for party in _typed(values["parties"], list)[:MAX_ITEMS]]
    name, first = _matching(values["name"], _NAME), _time(values["first"])
    occurrence = Occurrence(name, _text(values["summary"]), first, 0, parties)
    occurrence.severity = _matching(values["severity"], "|".join(SEVERITIES))
    occurrence.last = max(first, _time(values["last"]))
    occurrence.job = None if values["job"] is None else _text(values["job"])
    occurrence.owner = _text(values["owner"])
    return occurrence


def _party(*values: object) -> Party:
    machine, address, daemon = map(_text, values[:3])
    # A daemon's kind is used in the name of its log file.
    return Party(machine, address and str(ip_address(address)), daemon if re.fullmatch(r"[\w -]+", daemon) else "")


def _typed(value: object, kind: type) -> Any:
    if type(value) is not kind:
        raise ValueError
    return value


def _text(value: object) -> str:
    text: str = _typed(value, str)[:MAX_TEXT]
    return text


def _matching(value: object, pattern: str) -> str:
    if not re.fullmatch(pattern, text := _text(value)):
        raise ValueError
    return text


def _whole(value: object, least: int, most: int = 10**15) -> int:
    number: int = _typed(value, int)
    if not least <= number <= most:
        raise ValueError
    return number


def _time(value: object) -> float:
    if not isinstance(value, int | float) or not 0 <= value < LAST_TIME:
        raise ValueError
    return float(value)


def _plain(value: object, depth: int) -> Any:
    """JSON that every report can show."""
    if depth < 0:
        raise ValueError
    if isinstance(value, dict):
        return {_text(name): _plain(item, depth - 1) for name, item in value.items()}
    if isinstance(value, list):
        return [_plain(item, depth - 1) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return _text(value) if isinstance(value, str) else value


def _from_comments(notes: ExportNotes, is_only_input: bool) -> Carried:
    """A finding's comment is repeated on each of its frames."""
    places: dict[bytes, list[Comment]] = {}
    withdrawn: dict[tuple[str, str], int] = {}  # the frame of the last withdrawal, by subject
    for each in notes.comments:
        if each.text.startswith(b"cedarscope "):
            places.setdefault(each.text, []).append(each)
        elif each.text.startswith(WITHDRAWN.encode()):
            text = each.text.decode(errors="replace").removeprefix(WITHDRAWN)
            if match := _COMMENT.fullmatch(text):
                withdrawn[_subject(_commented(match, [each]))] = each.frame
    findings, unread = [], len(places)
    for words, comments in list(places.items())[:MAX_FINDINGS]:
        if match := _COMMENT.fullmatch(words.decode(errors="replace")):
            occurrence = _commented(match, comments[:MAX_FRAMES])
            occurrence.frames = [each.frame for each in comments[:MAX_FRAMES] if is_only_input and each.frame > 1]
            unread -= 1
            if comments[-1].frame > withdrawn.get(_subject(occurrence), 0):
                findings.append(Finding([occurrence]))
    return Carried(findings, False, frozenset(), unread)


def _subject(occurrence: Occurrence) -> tuple[str, str]:
    return occurrence.name, occurrence.parties[0].address if occurrence.parties else ""


def _commented(match: re.Match[str], comments: list[Comment]) -> Occurrence:
    name, severity, inferred, count, words = match.groups()
    summary, _, advice = words.rpartition(" Next: ") if " Next: " in words else (words, "", "")
    summary, times = _text(summary), [each.time for each in comments]
    occurrence = Occurrence(name, summary, min(times), 0, _parties_in(summary) or _parties_of(name, comments[0]))
    occurrence.severity, occurrence.certainty = severity, INFERRED if inferred else OBSERVED
    occurrence.advice, occurrence.last = _text(advice), max(times)
    occurrence.count = int(count.replace(",", "")) if count else 1
    occurrence.fix_by = CATALOGUE[name].fix_by if name in CATALOGUE else ADMIN
    occurrence.evidence = {SOURCE: _CARRIED}
    if job := re.search(r"\b[Jj]ob ([0-9]{1,10}\.[0-9]{1,10})\b", summary):
        occurrence.job = job[1]
    return occurrence


def _parties_in(summary: str) -> list[Party]:
    parties = []
    for daemon, machine, address in _PARTY.findall(summary)[:MAX_ITEMS]:
        with suppress(ValueError):  # a time of day looks like an IPv6 address
            parties.append(_party(machine, address, daemon))
    return list(dict.fromkeys(parties))


def _parties_of(name: str, comment: Comment) -> list[Party]:
    packet = Packet()
    is_ip = packet.read(comment.link, comment.headers, 0, len(comment.headers), len(comment.headers), comment.time)
    if not is_ip or name == "capture-incomplete":  # that is about no host
        return []
    return [Party("", address_text(address)) for address in (packet.source, packet.destination)]
