"""The pool as the capture shows it: its parts, each of which subscribes to the records that it is made from."""

from collections.abc import Callable
from typing import Any

from mypy_extensions import mypyc_attr

from cedarscope.capture.facts import CaptureFacts
from cedarscope.pool.ads import AdTable
from cedarscope.pool.advertisers import Advertisers
from cedarscope.pool.bus import Bus
from cedarscope.pool.collectors import Collectors
from cedarscope.pool.connections import Connections
from cedarscope.pool.daemons import Daemons
from cedarscope.pool.directory import Directory
from cedarscope.pool.dns import DnsTrouble
from cedarscope.pool.listings import Listings
from cedarscope.pool.logins import Logins
from cedarscope.pool.negotiation import Negotiation
from cedarscope.pool.ports import Ports
from cedarscope.pool.queue import Queue
from cedarscope.pool.rejections import Rejections
from cedarscope.pool.runs import Runs
from cedarscope.pool.sequences import Sequences
from cedarscope.pool.sight import Sight
from cedarscope.pool.traffic import Traffic
from cedarscope.pool.transfers import Transfers
from cedarscope.pool.udp import UdpNumbers
from cedarscope.records.events import CaptureEnd, LimitReached, Record, Second
from cedarscope.records.frames import frame_in_file
from cedarscope.records.recorder import Needs
from cedarscope.records.update import FEW_VALUES


class Pool:
    def __init__(self, capture: CaptureFacts) -> None:
        self.stop_at = float("inf")  # later records are passed over, to show the pool as it was then
        bus = self.bus = Bus()
        self.directory = Directory(bus)
        self.sight = Sight(bus, capture, self.directory)
        self.connections = Connections(bus)
        self.dns = DnsTrouble(bus)
        self.ads = AdTable(bus, self.directory)
        self.advertisers = Advertisers(bus, self.directory, self.ads)
        self.traffic = Traffic(bus, self.directory)
        self.logins = Logins(bus)
        self.listings = Listings(bus, self.directory, self.ads)
        self.collectors = Collectors(bus, self.directory, self.ads, self.advertisers)
        self.daemons = Daemons(bus, self.sight, self.directory, self.advertisers)
        self.rejections = Rejections(bus, self.directory, self.ads)
        self.negotiation = Negotiation(bus, self.directory)
        self.sequences = Sequences(bus)
        self.udp = UdpNumbers(bus, self.sight)
        self.queue = Queue(bus, self.directory)
        self.runs = Runs(bus, self.directory, self.queue)
        self.ports = Ports(bus, self.directory, self.runs, self.sight)
        self.transfers = Transfers(bus, self.runs, self.sight)
        self.limits: dict[str, LimitReached] = {}  # the first of each name
        self._watchers: list[Callable[[Record], None]] = []
        self._ad_detail = FEW_VALUES
        self._wants_messages = False
        bus.subscribe(LimitReached, self._limit)
        bus.subscribe(Second, self._second)
        bus.subscribe(CaptureEnd, self._end)

    @property
    def time(self) -> float:
        return self.bus.time

    def ask_for(self, ad_detail: int = FEW_VALUES, messages: bool = False) -> None:
        """Call before the first record, for what is made only on request."""
        self._ad_detail = max(self._ad_detail, ad_detail)
        self._wants_messages = self._wants_messages or messages

    def needs(self) -> Needs:
        return Needs(self.bus.excerpt_paths(), self._ad_detail, self._wants_messages)

    def watch(self, watcher: Callable[[Record], None]) -> None:
        """`watcher` sees every record, once the pool has taken it in."""
        self._watchers.append(watcher)

    def take(self, record: Any) -> None:
        time: float = record.time
        if time > self.bus.time:
            if time > self.stop_at:
                return
            self.bus.time = time
        self.bus.publish(record)
        for watcher in self._watchers:
            watcher(record)

    def _limit(self, limit: LimitReached) -> None:
        self.limits.setdefault(limit.name, limit)

    def _second(self, _: Second) -> None:
        self.bus.run_timers()
        self.bus.announce_overflows()

    def _end(self, _: CaptureEnd) -> None:
        self.bus.run_timers(at_end=True)
        self.bus.announce_overflows()


@mypyc_attr(allow_interpreted_subclasses=True)
class PoolObserver:
    """Override `event` to see every record, messages included, or `attach` to subscribe to just some."""

    def attach(self, pool: Pool) -> None:
        pool.ask_for(messages=True)
        pool.watch(self._tell)

    def _tell(self, record: Any) -> None:
        frame = frame_in_file(record.frame)
        self.event(record if frame == record.frame else record._replace(frame=frame))

    def event(self, event: Record) -> None:
        pass
