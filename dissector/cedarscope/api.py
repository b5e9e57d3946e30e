"""The library: the same events and findings as the command."""

from collections.abc import Iterator
from datetime import UTC

from cedarscope.errors import CedarscopeError
from cedarscope.findings.finding import Finding
from cedarscope.findings.occurrence import Occurrence
from cedarscope.findings.settings import Settings
from cedarscope.logs.folder import log_folders
from cedarscope.logs.pool_logs import Logs
from cedarscope.logs.quotes import LogLine, Quotes
from cedarscope.pipeline.analysis import analyze
from cedarscope.pipeline.pipeline import Analysis
from cedarscope.pipeline.reading import Paths, Reading, as_list
from cedarscope.pool.jobs import Job, JobLives, totals_by_host, totals_by_user
from cedarscope.pool.pool import Pool, PoolObserver
from cedarscope.pool.transfers import TransferEnded
from cedarscope.pool.usage import Usage, UsageCounter
from cedarscope.records.events import LimitReached
from cedarscope.records.events import Record as Event
from cedarscope.records.message import MessageRecord as Message
from cedarscope.records.transfer import TransferRecord as Transfer
from cedarscope.records.update import WHOLE_AD
from cedarscope.why.answer import Answer, Story
from cedarscope.why.question import Question
from cedarscope.wire.classad import Ad
from cedarscope.zone import Zone

__all__ = [
    "Ad",
    "Analysis",
    "Answer",
    "CedarscopeError",
    "Event",
    "Finding",
    "Job",
    "LimitReached",
    "LogLine",
    "Logs",
    "Message",
    "Occurrence",
    "PoolObserver",
    "Quotes",
    "Settings",
    "Story",
    "Transfer",
    "Usage",
    "ads",
    "analyze",
    "events",
    "jobs",
    "logs",
    "messages",
    "totals_by_host",
    "totals_by_user",
    "transfers",
    "who",
    "why",
]


class _Events(PoolObserver):
    def __init__(self) -> None:
        self.ready: list[Event] = []

    def event(self, event: Event) -> None:
        self.ready.append(event)


class _Transfers(_Events):
    def attach(self, pool: Pool) -> None:
        pool.bus.subscribe(TransferEnded, lambda ended: self.event(ended.transfer))


class _WholeAds(PoolObserver):
    def attach(self, pool: Pool) -> None:
        pool.ask_for(ad_detail=WHOLE_AD)


def events(capture: Paths, keys: Paths = ()) -> Iterator[Event]:
    """Every event, as the capture is read. Damage in mid-file raises `CedarscopeError` after the events before it."""
    return _collected(capture, keys, _Events())


def messages(capture: Paths, keys: Paths = ()) -> Iterator[Message]:
    return (event for event in events(capture, keys) if isinstance(event, Message))


def transfers(capture: Paths, keys: Paths = ()) -> Iterator[Transfer]:
    """Each sandbox transfer, once it is over."""
    return (event for event in _collected(capture, keys, _Transfers()) if isinstance(event, Transfer))


def ads(capture: Paths, keys: Paths = ()) -> list[Ad]:
    """What the collector holds at the capture's end."""
    reading = Reading(capture, keys, [_WholeAds()])
    list(_blocks(reading))
    return [entry.stored() for entry in reading.pool.ads.entries(reading.pool.time)]


def jobs(capture: Paths, keys: Paths = ()) -> list[Job]:
    lives = JobLives()
    list(_blocks(Reading(capture, keys, [lives])))
    return lives.jobs()


def who(capture: Paths, keys: Paths = (), by: str = "host") -> list[Usage]:
    """Who talks to the daemons and what it costs, by host, user, version, auth, token, command or constraint."""
    counter = UsageCounter(by)
    list(_blocks(Reading(capture, keys, [counter])))
    return counter.rows()


def why(subject: str, capture: Paths, keys: Paths = (), logs: Paths = (), settings: Settings | None = None) -> Answer:
    """The story of one job, machine or slot. Times in its text are UTC, and `logs` are as for `--logs`."""
    question, folders = Question(subject), log_folders(as_list(logs))
    analysis = analyze(capture, keys, settings, [question.observer])
    if error := analysis.capture.input_error():
        raise CedarscopeError(error)
    return question.answer(analysis, Zone(UTC), Logs(folders, analysis.pool) if folders else None)


def logs(analysis: Analysis, folders: Paths) -> Logs:
    """The daemons' logs that go with an analysis. Each folder is given as `DIR` or `HOST=DIR`."""
    return Logs(log_folders(as_list(folders)), analysis.pool)


def _collected(capture: Paths, keys: Paths, collector: _Events) -> Iterator[Event]:
    for _ in _blocks(Reading(capture, keys, [collector])):
        ready, collector.ready = collector.ready, []
        yield from ready


def _blocks(reading: Reading) -> Iterator[None]:
    yield from reading.blocks()
    if error := reading.capture.input_error():
        raise CedarscopeError(error)
