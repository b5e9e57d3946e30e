"""Merges the hosts' records, in the order and with the ticks and silences that one merged capture would give."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from typing import Any

from cedarscope.pipeline.fleet.packing import unpack
from cedarscope.pipeline.fleet.task import AFTER_SECOND, BEFORE_SECOND, SECOND, Host
from cedarscope.pipeline.fleet.views import Choice
from cedarscope.records.events import CaptureEnd, Lapse
from cedarscope.records.transfer import TransferRecord
from cedarscope.streams.listener import SILENCE
from cedarscope.streams.reassembler import TICK

_Timed = tuple[float, int, Any]


def replay(hosts: Sequence[Host], choice: Choice, take: Callable[[Any], None]) -> None:
    end = max([host.spans[-1][1] for host in hosts if host.spans], default=0.0)
    endings: list[Any] = []
    streams = [_records(host, choice, end, endings) for host in hosts]
    last_second = -1.0
    for time, order, record in heapq.merge(_silences(hosts), *streams, key=itemgetter(0, 1)):
        if order != SECOND:
            take(record)
        elif last_second < time <= end:
            last_second = time
            take(record)
    # One capture closes what is still open in the order in which it was opened.
    for record in sorted(endings, key=_started):
        take(record)
    take(CaptureEnd(end))


def _records(host: Host, choice: Choice, end: float, endings: list[Any]) -> Iterator[_Timed]:
    """Those of the views that are used. What is still open when the host's capture stops is added to `endings`."""
    stopped = time = host.spans[-1][1] if host.spans else 0.0
    for time, order, record in unpack(host.records):
        if _connection_id(record) not in choice.dropped:
            yield time, order, record if time <= end else _retimed(record, end, end)
    for _, _, record in unpack(host.ending):
        number = _connection_id(record)
        if number in choice.outlived or (host.facts.damage and number not in choice.dropped):
            yield time, AFTER_SECOND, _retimed(record, stopped, stopped)
        elif number not in choice.dropped:
            endings.append(_retimed(record, stopped, end))


def _silences(hosts: Sequence[Host]) -> Iterator[_Timed]:
    """The merged capture is silent only while every host's is."""
    heard = 0.0
    for start, stop in heapq.merge(*(host.spans for host in hosts)):
        if heard and start - heard > TICK:
            yield start - start % TICK, BEFORE_SECOND - 1, Lapse(start, heard, SILENCE)
        heard = max(heard, stop)


def _connection_id(record: Any) -> int:
    return int(record.connection.id) if hasattr(record, "connection") else 0


def _started(record: Any) -> float:
    return float(record.connection.tcp.started) if hasattr(record, "connection") else 0.0


def _retimed(record: Any, since: float, time: float) -> Any:
    """What a host's capture ended with is timed at the end of them all."""
    if record.time < since:
        return record
    if isinstance(record, TransferRecord) and record.over:
        record = record._replace(ended=time)
    return record._replace(time=time)
