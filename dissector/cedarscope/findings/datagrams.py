"""UDP messages that are lost or late, going by their fragments and numbers, which are never encrypted.

Nothing acknowledges a datagram, so one that the capture missed looks like one that the network lost. Two things tell
them apart: a capture drops single packets, not every fragment of a message; and it drops TCP packets just as often.
"""

from typing import Final

from cedarscope.findings.completeness import Completeness
from cedarscope.findings.docket import draft_on
from cedarscope.findings.finding import INFERRED, NOTE, OBSERVED, Finding
from cedarscope.findings.rules import Court, Rules
from cedarscope.findings.words import counted, span
from cedarscope.protocol.connection import Connection
from cedarscope.protocol.events import LostFragments, Message

_NUMBERS: Final = 1 << 16
_FRAGMENT_SIZE: Final = 1000  # the default UDP_NETWORK_FRAGMENT_SIZE
_REMEMBERED: Final = 64  # recent messages of one process
_EDGE: Final = 1.0  # seconds at either end of a capture in which a message may be cut by that end
_LATE: Final = 0.05  # seconds; within one burst, messages are of different ads and their order does not matter
_TOO_MANY_FOR_CHANCE: Final = 6  # messages that lack a fragment
_LONG_OUTAGE: Final = 4  # messages; it may begin or end inside one
_BURSTY: Final = 0.05  # a capture that drops this share of its packets may drop whole messages


class _Process:
    """One process's fragmented messages to one host."""

    def __init__(self, message: Message) -> None:
        self.recent = [(message.connection.message_number, message.size, message.time)]  # the highest number last
        self.pause = 0.0  # the longest so far
        self.step = 1  # the largest so far; small messages, and those to other hosts, use up numbers unseen
        self.pauses = 0


class Datagrams(Rules):
    def __init__(self, court: Court, completeness: Completeness) -> None:
        super().__init__(court)
        self._completeness = completeness
        self._processes: dict[tuple[str, str, bytes], _Process] = {}
        self._outages: dict[tuple[str, str], tuple[float, int, int]] = {}  # when, from which number, and how many
        self._broken: dict[tuple[str, str], list[tuple[float, int]]] = {}  # the messages that lacked a fragment
        self._fragments = 0
        self._losses = 0

    def message(self, message: Message) -> None:
        connection = message.connection
        self._fragments += message.size // _FRAGMENT_SIZE + 1
        if connection.message_number < 0:
            return
        key = (connection.client, connection.server, connection.process)
        process = self._processes.get(key)
        if process is None:
            self.track(self._processes, key, _Process(message))
            return
        step = (connection.message_number - process.recent[-1][0]) % _NUMBERS
        if step > _NUMBERS // 2:
            self._late(message, process)
        elif step:
            self._next(message, process, step)

    def _next(self, message: Message, process: _Process, step: int) -> None:
        connection, pause = message.connection, message.time - process.recent[-1][2]
        if step > process.step + 1 and process.pauses > 1 and pause > 1.8 * process.pause:
            self.track(
                self._outages,
                (connection.client, connection.server),
                (message.time, connection.message_number - step + 1, step - 1),
            )
        else:
            process.step, process.pause = max(process.step, step), max(process.pause, pause)
            process.pauses += pause > 0.5
        process.recent = [*process.recent[-_REMEMBERED:], (connection.message_number, message.size, message.time)]

    def _late(self, message: Message, process: _Process) -> None:
        connection, number = message.connection, message.connection.message_number
        if any(number == seen for seen, _, _ in process.recent):
            return
        self._outages.pop((connection.client, connection.server), None)
        # Updates of one ad are of nearly one size.
        newer = [
            (seen, time)
            for seen, size, time in process.recent
            if _precedes(number, seen) and abs(size - message.size) < size / 25
        ]
        process.recent.insert(0, (number, message.size, message.time))
        del process.recent[1 : -_REMEMBERED - 1]
        if not newer or message.time - newer[0][1] < _LATE or not (message.sealed or connection.out_of_step):
            return
        summary = (
            f"A UDP update from {self.host(connection.client)} reached {self.host(connection.server)} "
            f"{span(message.time - newer[0][1])} after a newer one of the same size, so it probably replaced the newer "
            "ad, and the collector showed old values until the next update."
        )
        finding = draft_on(connection, "reordered-update", INFERRED, summary, message.time, message.frame)
        finding.evidence = {"transport": "udp", "message_number": number, "overtaken_by": newer[0][0]}
        self.docket.file(finding, connection.server)

    def lost_fragments(self, event: LostFragments) -> None:
        connection, capture = event.connection, self.court.capture
        hosts = (connection.client, connection.server)
        self.track(
            self._broken, hosts, [*self._broken.get(hosts, [])[-_REMEMBERED:], (event.time, connection.message_number)]
        )
        if event.time - capture.first < _EDGE or (event.cut_off and self.pool.time - event.time < _EDGE):
            return
        self._losses += 1
        self._fragments += event.seen + 1
        arrived = f"{event.seen} of its {event.count} fragments" if event.count else "its first fragments"
        summary = (
            f"A UDP message from {self.host(connection.client)} to {self.host(connection.server)}, most likely an "
            f"update, never became whole: only {arrived} arrived."
        )
        finding = draft_on(connection, "lost-update", INFERRED, summary, event.time, event.frame)
        finding.evidence = {"transport": "udp", "fragments_seen": event.seen, "fragments": event.count or None}
        when, first, skipped = self._outages.get(hosts, (0.0, 0, 0))
        if (connection.message_number - first) % _NUMBERS < skipped < _LONG_OUTAGE:  # so that was no silence
            del self._outages[hosts]
            when = 0.0
        # Only by a later loss is it known that a few skipped messages left no fragments either.
        vanished = event.time >= when or skipped >= _LONG_OUTAGE
        if vanished and abs(event.time - when) < self.settings["fold_seconds"] and not self._is_capture_bursty():
            finding.summary += f" The sender's numbering also skips {counted(skipped, 'message')} during a silence."
        elif self._is_beyond_capture_loss():
            finding.certainty = OBSERVED
        else:
            self.doubt(finding)
        self.docket.file(finding, connection.server)

    def vouches_for_loss(self, connection: Connection, since: float, missing: int) -> bool:
        """Whether it was the network, and not the capture, that lost the updates before this one."""
        recent = self._broken.get((connection.client, connection.server), [])
        broken = sum([time >= since and _precedes(number, connection.message_number) for time, number in recent])
        if connection.message_number < 0:  # each is a single datagram
            self._losses += missing
            vanished = missing - broken > 2
        else:
            vanished = missing > broken
        return (vanished and not self._is_capture_bursty()) or self._is_beyond_capture_loss()

    def doubt(self, finding: Finding) -> None:
        finding.severity, finding.certainty = NOTE, INFERRED
        finding.summary += " So little is missing that it may be the capture, not the network, that dropped it."
        finding.advice = (
            "See whether UpdatesLost grows in the ad (condor_status -af Name UpdatesLost). " + finding.advice
        )

    def _is_capture_bursty(self) -> bool:
        return self._completeness.loss_rate() > _BURSTY

    def _is_beyond_capture_loss(self) -> bool:
        rate = self._losses / max(self._fragments, 1)
        return self._losses >= _TOO_MANY_FOR_CHANCE and rate > 4 * self._completeness.loss_rate()


def _precedes(number: int, other: int) -> bool:
    return (other - number) % _NUMBERS < _NUMBERS // 2
