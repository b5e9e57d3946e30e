"""An answer of `why` as text and JSON."""

from collections.abc import Sequence
from typing import Any

from cedarscope.findings.finding import Finding
from cedarscope.findings.words import counted
from cedarscope.reports.paragraphs import INDENT, hanging, labelled, section, wrapped
from cedarscope.reports.summary import finding_lines, quote_lines
from cedarscope.reports.summary_json import SCHEMA, finding_json, quotes_json
from cedarscope.reports.text import iso_time, paint, safe
from cedarscope.why.answer import Answer, Story
from cedarscope.zone import Zone

_SHOWN_EVENTS = 24  # the first and the last ones
_SHOWN_FINDINGS = 5
_FACT_WIDTH = 14


def answer_lines(answer: Answer, zone: Zone) -> list[str]:
    lines = [paint(line, "bold") for line in wrapped(answer.answer)]
    if answer.suggestions:
        lines += ["", *wrapped(f"Did you mean {' or '.join(answer.suggestions)}?")]
    for story in answer.stories:
        if story.answer != answer.answer:
            lines += ["", paint(safe(f"== {story.name}"), "bold"), *wrapped(story.answer)]
        lines += _story_lines(story, answer, zone)
    if answer.omitted:
        lines += ["", *wrapped(f"... and {counted(answer.omitted, f'more {answer.kind}')}. Ask about each by name.")]
    lines += _findings("Findings that name nobody, and may be about it", answer.related, answer, zone)
    return lines + (section("Where to capture", answer.unseen) if answer.unseen else [])


def _story_lines(story: Story, answer: Answer, zone: Zone) -> list[str]:
    lines = [""]
    for name, text in (*story.facts.items(), ("next step", story.next_step)):
        lines += labelled(name.capitalize(), text, _FACT_WIDTH)
    if events := story.events:
        lines += ["", paint(f"What happened ({zone.names(events[0].time, events[-1].time)})", "bold")]
        left_out = range(_SHOWN_EVENTS // 2, len(events) - _SHOWN_EVENTS // 2)
        is_one_day = zone.at(events[0].time).date() == zone.at(events[-1].time).date()
        for number, event in enumerate(events):
            stamp = f"{INDENT}{zone.at(event.time):{'%H:%M:%S' if is_one_day else '%m-%d %H:%M:%S'}}  "
            if number not in left_out:
                lines += hanging(stamp, len(stamp), event.text)
            elif number == left_out.start:
                lines.append(f"{INDENT}... {len(left_out):,} more, which --json lists")
    if story.logged is not None and (logged := quote_lines(story.logged)):
        lines += ["", *logged]
    lines += _findings("", story.findings, answer, zone)
    lines += _findings("Findings about the daemons that it depends on", story.related, answer, zone)
    return lines + (section("Not seen from here", story.unseen) if story.unseen else [])


def _findings(title: str, findings: Sequence[Finding], answer: Answer, zone: Zone) -> list[str]:
    lines = ["", paint(title, "bold")] if title and findings else []
    for finding in findings[:_SHOWN_FINDINGS]:
        lines += ["", *finding_lines(finding, zone, answer.quotes.get(finding.id))]
    if (more := len(findings) - _SHOWN_FINDINGS) > 0:
        lines += ["", f"... and {counted(more, 'more finding')}, which --json lists."]
    return lines


def answer_json(answer: Answer) -> dict[str, Any]:
    return {
        "schema": SCHEMA,
        "subject": answer.subject,
        "kind": answer.kind,
        "answer": answer.answer,
        "stories": [_story_json(story, answer) for story in answer.stories],
        "omitted": answer.omitted,
        "suggestions": answer.suggestions,
        "related": _findings_json(answer.related, answer),
        "unseen": answer.unseen,
    }


def _story_json(story: Story, answer: Answer) -> dict[str, Any]:
    return {
        "name": story.name,
        "state": story.state,
        "answer": story.answer,
        "next_step": story.next_step or None,
        "facts": {name.replace(" ", "_"): text for name, text in story.facts.items()},
        "events": [{"time": iso_time(event.time), "text": event.text} for event in story.events],
        "findings": _findings_json(story.findings, answer),
        "related": _findings_json(story.related, answer),
        "unseen": story.unseen,
    } | quotes_json(story.logged)


def _findings_json(findings: Sequence[Finding], answer: Answer) -> list[dict[str, Any]]:
    return [finding_json(finding) | quotes_json(answer.quotes.get(finding.id)) for finding in findings]
