"""The library: the same events and findings as the command."""

from collections.abc import Iterator

from cedarscope.errors import CedarscopeError
from cedarscope.findings.finding import Finding
from cedarscope.findings.settings import Settings
from cedarscope.pipeline.analysis import Analysis, analyze
from cedarscope.pipeline.reading import Paths, Reading
from cedarscope.pool.lives import Job, JobLives
from cedarscope.pool.state import Pool, PoolObserver
from cedarscope.protocol.events import Event, Message, TransferEvent
from cedarscope.protocol.sandbox import Transfer
from cedarscope.wire.classad import Ad

__all__ = [
    "Ad",
    "Analysis",
    "CedarscopeError",
    "Event",
    "Finding",
    "Job",
    "Message",
    "PoolObserver",
    "Settings",
    "Transfer",
    "ads",
    "analyze",
    "events",
    "jobs",
    "messages",
    "transfers",
]


class _Queue(PoolObserver):
    def __init__(self) -> None:
        self.events: list[Event] = []

    def event(self, event: Event) -> None:
        self.events.append(event)


def events(capture: Paths, keys: Paths = ()) -> Iterator[Event]:
    """Every event, as the capture is read. Damage in mid-file raises `CedarscopeError` after the events before it."""
    queue = _Queue()
    for _ in _blocks(capture, keys, Pool([queue])):
        ready, queue.events = queue.events, []
        yield from ready


def messages(capture: Paths, keys: Paths = ()) -> Iterator[Message]:
    return (event for event in events(capture, keys) if isinstance(event, Message))


def transfers(capture: Paths, keys: Paths = ()) -> Iterator[Transfer]:
    """Each sandbox transfer, once it is over."""
    return (event.transfer for event in events(capture, keys) if isinstance(event, TransferEvent) and event.over)


def ads(capture: Paths, keys: Paths = ()) -> list[Ad]:
    """What the collector holds at the capture's end."""
    pool = Pool()
    list(_blocks(capture, keys, pool))
    return [entry.stored() for entry in pool.ads.entries(pool.time)]


def jobs(capture: Paths, keys: Paths = ()) -> list[Job]:
    lives = JobLives()
    list(_blocks(capture, keys, Pool([lives])))
    return lives.jobs()


def _blocks(capture: Paths, keys: Paths, pool: Pool) -> Iterator[None]:
    reading = Reading(capture, keys, pool)
    yield from reading.blocks()
    if reading.capture.damage:
        raise CedarscopeError(reading.capture.damage)
