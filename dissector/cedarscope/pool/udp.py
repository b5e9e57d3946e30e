"""UDP messages that are lost or late, going by their fragments and numbers, which are never encrypted.

Nothing acknowledges a datagram, so one that the capture missed looks like one that the network lost. A capture that
drops packets drops them of every sender, and TCP's as often, and that is what tells the two apart.
"""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.pool.bus import Bus
from cedarscope.pool.sight import Sight
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import BrokenUdpMessage, UdpMessage
from cedarscope.records.frozen import Frozen

_NUMBERS: Final = 1 << 16
_FRAGMENT_SIZE: Final = 1000  # the default UDP_NETWORK_FRAGMENT_SIZE
_REMEMBERED: Final = 64  # recent messages of one process
_EDGE: Final = 1.0  # seconds at either end of a capture in which a message may be cut by that end
_LATE: Final = 0.05  # seconds; within one burst, messages are of different ads and their order does not matter
_LONG_OUTAGE: Final = 4  # messages; it may begin or end inside one


class LateUdpMessage(Frozen):
    """A message came after a newer one of nearly its size, which is therefore probably of the same ad."""

    def __init__(self, message: UdpMessage, newer_number: int, newer_time: float) -> None:
        self.message = message
        self.newer_number = newer_number
        self.newer_time = newer_time


class UdpOutage(Frozen):
    """A sender's numbering skipped whole messages during a silence that is unusually long for it."""

    def __init__(self, start: float, end: float, pause: float, first_number: int, skipped: int) -> None:
        self.start = start
        self.end = end
        self.pause = pause  # its usual one
        self.first_number = first_number
        self.skipped = skipped


class FragmentsLost(Frozen):
    """A message lacks fragments that should be in the capture. `outage` is its sender's latest, if it had one."""

    def __init__(self, message: BrokenUdpMessage, outage: UdpOutage | None) -> None:
        self.message = message
        self.outage = outage


class _Process:
    """One process's fragmented messages to one host."""

    def __init__(self, message: UdpMessage) -> None:
        self.recent = [(message.connection.message_number, message.size, message.time)]  # the highest number last
        self.pause = 0.0  # the longest so far
        self.step = 1  # the largest so far; small messages, and those to other hosts, use up numbers unseen
        self.pauses = 0


class UdpNumbers:
    def __init__(self, bus: Bus, sight: Sight) -> None:
        self.fragments = 0  # about how many have been sent
        self._bus = bus
        self._sight = sight
        self._processes: Bounded[tuple[str, str, bytes], _Process] = bus.table()
        self._outages: Bounded[tuple[str, str], UdpOutage] = bus.table()
        self._broken: Bounded[tuple[str, str], list[tuple[float, int]]] = bus.table()  # their times and numbers
        bus.subscribe(UdpMessage, self._message)
        bus.subscribe(BrokenUdpMessage, self._broken_message)

    def broken_before(self, connection: ConnectionRecord, since: float) -> int:
        """How many of the same sender's earlier messages since then lacked a fragment."""
        recent = self._broken.get((connection.client, connection.server)) or []
        return sum([time >= since and _precedes(number, connection.message_number) for time, number in recent])

    def broke_apart_from(self, connection: ConnectionRecord, start: float, end: float) -> bool:
        """Whether a message of the same sender's lacked a fragment at some quite other time than this span."""
        recent = self._broken.get((connection.client, connection.server)) or []
        return any(not start - _EDGE <= time <= end + _EDGE for time, _ in recent)

    def _message(self, message: UdpMessage) -> None:
        connection = message.connection
        self.fragments += message.size // _FRAGMENT_SIZE + 1
        if connection.message_number < 0:
            return
        key = (connection.client, connection.server, connection.process)
        process = self._processes.get(key)
        if process is None:
            self._processes.put(key, _Process(message))
            return
        step = (connection.message_number - process.recent[-1][0]) % _NUMBERS
        if step > _NUMBERS // 2:
            self._late(message, process)
        elif step:
            self._next(message, process, step)

    def _next(self, message: UdpMessage, process: _Process, step: int) -> None:
        connection, last_heard = message.connection, process.recent[-1][2]
        pause = message.time - last_heard
        if step > process.step + 1 and process.pauses > 1 and pause > 1.8 * process.pause:
            outage = UdpOutage(last_heard, message.time, process.pause, connection.message_number - step + 1, step - 1)
            self._outages.put((connection.client, connection.server), outage)
        else:
            process.step, process.pause = max(process.step, step), max(process.pause, pause)
            process.pauses += pause > 0.5
        process.recent = [*process.recent[-_REMEMBERED:], (connection.message_number, message.size, message.time)]

    def _late(self, message: UdpMessage, process: _Process) -> None:
        connection, number = message.connection, message.connection.message_number
        if any(number == seen for seen, _, _ in process.recent):
            return
        self._outages.pop((connection.client, connection.server))
        newer = [
            (seen, time)
            for seen, size, time in process.recent
            if _precedes(number, seen) and abs(size - message.size) < size / 25
        ]
        process.recent.insert(0, (number, message.size, message.time))
        del process.recent[1 : -_REMEMBERED - 1]
        if newer and message.time - newer[0][1] >= _LATE:
            self._bus.publish(LateUdpMessage(message, newer[0][0], newer[0][1]))

    def _broken_message(self, message: BrokenUdpMessage) -> None:
        connection = message.connection
        hosts = (connection.client, connection.server)
        earlier = self._broken.get(hosts) or []
        self._broken.put(hosts, [*earlier[-_REMEMBERED:], (message.time, connection.message_number)])
        at_the_end = message.cut_off and self._bus.time - message.time < _EDGE
        if at_the_end or message.time - self._sight.started() < _EDGE:
            return
        self.fragments += message.seen + 1
        outage = self._outages.get(hosts)
        if outage is not None and outage.skipped < _LONG_OUTAGE:
            if (connection.message_number - outage.first_number) % _NUMBERS < outage.skipped:  # so it was no silence
                self._outages.pop(hosts)
                outage = None
            elif message.time < outage.end:  # only a later loss shows that those few left no fragments either
                outage = None
        self._bus.publish(FragmentsLost(message, outage))


def _precedes(number: int, other: int) -> bool:
    return (other - number) % _NUMBERS < _NUMBERS // 2
