"""Each host's messages and each daemon's load over time, kept on request in buckets that lengthen as time goes on."""

from array import array
from typing import Final

from cedarscope.pool.bus import Bus
from cedarscope.pool.costs import Cost, add_outcome
from cedarscope.pool.directory import Directory
from cedarscope.protocol.commands import SERVER, DialogueKind, numbers_of
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionClosed
from cedarscope.records.message import MessageRecord
from cedarscope.records.transfer import TransferRecord
from cedarscope.records.update import Invalidation, SealedUpdate, Update

BUCKETS: Final = 240
MAX_HOSTS: Final = 20_000  # later ones are counted together
MAX_DAEMONS: Final = 200  # later ones are left out
OTHERS: Final = ""
_SERVERS: Final = ("collector", "schedd")
# Their replies wait for something other than the daemon.
_NOT_TIMED: Final = frozenset(numbers_of("TRANSFER_QUEUE_REQUEST CCB_REQUEST CCB_REGISTER NEGOTIATE"))


class Tally:
    """Of one host."""

    def __init__(self) -> None:
        self.messages = array("I", [0]) * BUCKETS
        self.transferring: set[int] = set()  # buckets

    def compress(self) -> None:
        counts = self.messages
        self.messages = array("I", [counts[at] + counts[at + 1] for at in range(0, BUCKETS, 2)] + [0] * (BUCKETS // 2))
        self.transferring = {bucket // 2 for bucket in self.transferring}


class Load:
    """Of one daemon."""

    def __init__(self) -> None:
        self.requests = [0] * BUCKETS  # each update is one
        self.replies = [0] * BUCKETS  # that could be timed
        self.seconds = [0.0] * BUCKETS  # that those took
        self.slowest = [0.0] * BUCKETS

    def compress(self) -> None:
        pairs, half = list(range(0, BUCKETS, 2)), BUCKETS // 2
        self.requests = [self.requests[at] + self.requests[at + 1] for at in pairs] + [0] * half
        self.replies = [self.replies[at] + self.replies[at + 1] for at in pairs] + [0] * half
        self.seconds = [self.seconds[at] + self.seconds[at + 1] for at in pairs] + [0.0] * half
        self.slowest = [max(self.slowest[at], self.slowest[at + 1]) for at in pairs] + [0.0] * half


class Activity:
    """The pool must have been asked for messages."""

    def __init__(self, bus: Bus, directory: Directory) -> None:
        self.start = 0.0
        self.bucket_seconds = 1 / 64
        self.hosts: dict[str, Tally] = {}
        self.daemons: dict[tuple[str, str], Load] = {}  # by address and kind
        self._directory = directory
        bus.subscribe(MessageRecord, self._message)
        bus.subscribe(TransferRecord, self._transfer)
        bus.subscribe(Update, self._update)
        bus.subscribe(Invalidation, self._invalidation)
        bus.subscribe(SealedUpdate, self._sealed_update)
        bus.subscribe(ConnectionClosed, self._closed)

    def _message(self, message: MessageRecord) -> None:
        if not message.is_fragment:
            bucket, connection = self._bucket(message.time), message.connection
            self._tally(connection.client).messages[bucket] += 1
            if connection.server != connection.client:
                self._tally(connection.server).messages[bucket] += 1

    def _transfer(self, transfer: TransferRecord) -> None:
        if transfer.over:
            end = self._bucket(transfer.time)
            for address in (transfer.connection.client, transfer.connection.server):
                self._tally(address).transferring.update(range(self._bucket(transfer.started), end + 1))

    def _update(self, update: Update) -> None:
        self._count_update(update.connection, update.time)

    def _invalidation(self, query: Invalidation) -> None:
        self._count_update(query.connection, query.time)

    def _sealed_update(self, update: SealedUpdate) -> None:
        # With its command hidden it is only a guess, so it counts only for a host that is known to have a collector.
        if update.connection.command >= 0 or (update.connection.server, "collector") in self.daemons:
            self._count_update(update.connection, update.time)

    def _count_update(self, connection: ConnectionRecord, time: float) -> None:
        bucket = self._bucket(time)
        if (load := self._load(connection.server, "collector")) is not None:
            load.requests[bucket] += 1

    def _closed(self, event: ConnectionClosed) -> None:
        connection = event.connection
        if not connection.cedar or not connection.has_start() or connection.dialogue() == DialogueKind.UPDATES:
            return
        daemon, bucket = self._directory.daemon(connection, SERVER), self._bucket(connection.tcp.started)
        if daemon not in _SERVERS or (load := self._load(connection.server, daemon)) is None:
            return
        load.requests[bucket] += 1
        cost = Cost(0.0, 0.0)
        add_outcome(cost, event)
        if cost.seconds and connection.command not in _NOT_TIMED:
            load.replies[bucket] += 1
            load.seconds[bucket] += cost.seconds
            load.slowest[bucket] = max(load.slowest[bucket], cost.seconds)

    def _bucket(self, time: float) -> int:
        self.start = self.start or time
        while time - self.start >= BUCKETS * self.bucket_seconds:
            self.bucket_seconds *= 2
            for tally in self.hosts.values():
                tally.compress()
            for load in self.daemons.values():
                load.compress()
        return max(0, int((time - self.start) / self.bucket_seconds))

    def _tally(self, address: str) -> Tally:
        tally = self.hosts.get(address)
        if tally is None:
            address = address if len(self.hosts) < MAX_HOSTS else OTHERS
            tally = self.hosts[address] = self.hosts.get(address) or Tally()
        return tally

    def _load(self, address: str, daemon: str) -> Load | None:
        load = self.daemons.get((address, daemon))
        if load is None and len(self.daemons) < MAX_DAEMONS:
            load = self.daemons[address, daemon] = Load()
        return load
