"""What `why` gives back. Its text is masked, but may hold any character that the wire did."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from cedarscope.findings.finding import Finding
from cedarscope.logs.quotes import Quotes
from cedarscope.pool.party import Party

MAX_STORIES = 5  # of one answer
MAX_EVENTS = 200  # of one story; the latest are kept
UNKNOWN = "unknown"  # the state of what the capture cannot tell


class StoryEvent(NamedTuple):
    time: float
    text: str


class LogSpan(NamedTuple):
    """Where a daemon's own log may say more."""

    party: Party
    first: float
    last: float
    job: str | None = None
    peers: tuple[Party, ...] = ()


class Story(NamedTuple):
    """Of one job on one schedd, or of one machine."""

    name: str
    state: str  # docs/commands.md lists them
    answer: str
    next_step: str  # nothing if there is none, or if the findings give it
    facts: dict[str, str]
    events: list[StoryEvent]
    findings: list[Finding]  # told for just this job or machine
    related: list[Finding]  # about the daemons that it depends on, so they may or may not be the cause
    unseen: list[str]  # what this capture cannot tell, and where to capture
    log_spans: list[LogSpan]
    logged: Quotes | None = None


class Answer(NamedTuple):
    subject: str
    kind: str  # "job" or "machine"
    answer: str  # its first sentence answers the question
    stories: list[Story]  # several if the subject fits several, and none if the capture does not show it
    omitted: int = 0  # further ones that fit
    suggestions: tuple[str, ...] = ()  # near names, if none fits
    unseen: tuple[str, ...] = ()
    related: tuple[Finding, ...] = ()  # if none fits: findings that name nobody, and so may be about it
    quotes: Mapping[int, Quotes] = MappingProxyType({})  # from the daemons' logs, by the finding's id

    def findings(self) -> list[Finding]:
        return [*self.related, *(each for story in self.stories for each in (*story.findings, *story.related))]
