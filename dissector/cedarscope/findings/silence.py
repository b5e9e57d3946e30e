"""Daemons that stop sending updates without saying goodbye."""

from typing import Final

from cedarscope.findings.docket import draft_on
from cedarscope.findings.finding import OBSERVED
from cedarscope.findings.rules import OBSTACLES, Court, Rules
from cedarscope.findings.words import sentence, span
from cedarscope.pool.directory import daemon_of
from cedarscope.protocol.commands import CLIENT, INVALIDATE
from cedarscope.protocol.connection import OPENING, Connection
from cedarscope.protocol.events import Message

_SMALLEST_UPDATE: Final = 1500  # bytes, sealed; an invalidation is smaller
_USUAL_INTERVAL: Final = 300.0  # seconds; assumed until a daemon has shown its own
_BURST: Final = 0.5  # seconds; closer updates are one round
_SHORTEST: Final = 2.5  # seconds; a shorter rhythm is that of rate limits, not of a timer
_TOLERANCE: Final = 0.15
_PUNCTUAL: Final = 0.03
_TIMER_ROUNDS: Final = 3
_DAEMONS: Final = ("startd", "master", "schedd", "negotiator", "collector", "")  # the last: sealed, so not known
_SWEEP_COST: Final = 0.001  # seconds of packet time between sweeps, for each sender


class _Host:
    heard: float = 0.0
    excused: float = 0.0  # when it last sent what may have been any of its daemons' goodbye
    asleep: float = 0.0  # when it last announced hibernation


class _Sender:
    """One daemon, as one collector hears it."""

    interval: float = 0.0  # the longest pause so far: changes of state only ever shorten the timer's
    pause: float = 0.0  # the latest
    streak: int = 0  # pauses of just that length in a row
    punctual: bool = False  # it has had a streak that only a timer makes
    leaving: bool = False  # its last message was an invalidation
    frame: int = 0

    def __init__(self, host: _Host, daemon: str, message: Message) -> None:
        self.host = host
        self.daemon = daemon
        self.connection = message.connection
        self.heard = message.time


class Silence(Rules):
    def __init__(self, court: Court) -> None:
        super().__init__(court)
        self._senders: dict[tuple[str, str, str], _Sender] = {}
        self._on: dict[Connection, _Sender] = {}
        self._hosts: dict[str, _Host] = {}
        self._heard: dict[str, float] = {}  # by collector, as of the last sweep
        self._longest: dict[str, float] = {}  # interval, by kind of daemon
        self._timers: dict[tuple[str, int], _Sender] = {}  # by kind and interval: the punctual daemon last heard
        self._next_sweep = 0.0

    def heard(self, message: Message) -> None:
        """An update or an invalidation, or a sealed message that may be one."""
        sender = self._on.get(message.connection) or self._meet(message)
        pause = message.time - sender.heard
        if pause > _BURST:
            sender.streak = sender.streak + 1 if abs(pause - sender.pause) <= pause * _PUNCTUAL else 1
            sender.punctual = sender.punctual or (sender.streak >= _TIMER_ROUNDS and pause > _SHORTEST)
            sender.pause, sender.interval = pause, max(sender.interval, pause)
        sender.heard = sender.host.heard = message.time
        sender.frame = message.frame
        sender.leaving = message.size < _SMALLEST_UPDATE if message.sealed else message.layout.topic == INVALIDATE
        if sender.leaving and not sender.daemon:
            sender.host.excused = message.time

    def _meet(self, message: Message) -> _Sender:
        connection = message.connection
        host = self._host(connection)
        daemon = daemon_of(connection, CLIENT)
        # Where the daemon is not named, its socket or its process tells it from the others on its host.
        unnamed = connection.process.hex() if connection.flow is None else str(connection.client_port)
        key = (connection.client, connection.server, daemon or unnamed)
        sender = self._senders.get(key) or self.track(self._senders, key, _Sender(host, daemon, message))
        sender.connection = connection
        # A bare command's first message comes before its connection is known.
        return (
            sender
            if connection.flow is None or connection.stage == OPENING
            else self.track(self._on, connection, sender)
        )

    def _host(self, connection: Connection) -> _Host:
        return self._hosts.get(connection.client) or self.track(self._hosts, connection.client, _Host())

    def asleep(self, connection: Connection, time: float) -> None:
        self._host(connection).asleep = time

    def half_heard(self, connection: Connection, time: float) -> None:
        self._host(connection).excused = time

    def ended(self, connection: Connection) -> None:
        self._on.pop(connection, None)

    def tick(self, time: float) -> None:
        if time < self._next_sweep:
            return
        self._next_sweep = time + len(self._senders) * _SWEEP_COST
        overdue = []
        for key, sender in self._senders.items():
            self._heard[key[1]] = max(self._heard.get(key[1], 0.0), sender.heard)
            self._longest[sender.daemon] = max(self._longest.get(sender.daemon, 0.0), sender.interval)
            if sender.punctual:
                self._note_timer(sender)
            if time - sender.heard > self._patience(sender):
                overdue.append(key)
        for key in overdue:
            sender = self._senders[key]
            # Only while others are heard is the silence this daemon's, and not the collector's or the capture's.
            if self._heard[key[1]] - sender.heard > self._patience(sender) * 0.8:
                del self._senders[key]
                self._on.pop(sender.connection, None)
                if self._is_unexplained(sender):
                    self._stopped(sender, time)

    def _note_timer(self, sender: _Sender) -> None:
        rhythm = (sender.daemon, round(sender.interval))
        if sender.heard >= self._timers.get(rhythm, sender).heard:
            self.track(self._timers, rhythm, sender)

    def _patience(self, sender: _Sender) -> float:
        interval = sender.interval if self._shows_timer(sender) else max(sender.interval, _USUAL_INTERVAL)
        # Short jobs in a row make a rhythm too, and then it is the idle daemons of that kind that show the timer.
        usual = min(self._longest.get(sender.daemon, 0.0), _USUAL_INTERVAL) * (1 + _TOLERANCE)
        return max(interval * self.settings["silent_intervals"], usual)

    def _shows_timer(self, sender: _Sender) -> bool:
        """Whether its longest pause is its timer's, and not just the longest between events so far."""
        if sender.interval < _SHORTEST:
            return False
        # A busy schedd updates as often as it may, which is every bit as punctual.
        if sender.daemon == "schedd" and sender.connection.closed_by() != CLIENT:
            return False
        peer = self._timers.get((sender.daemon, round(sender.interval)), sender)
        return peer.host is not sender.host or (sender.punctual and bool(sender.daemon))

    def _is_unexplained(self, sender: _Sender) -> bool:
        connection, host = sender.connection, sender.host
        if sender.leaving or sender.interval < _SHORTEST or sender.daemon not in _DAEMONS:
            return False
        if host.asleep and host.asleep >= sender.heard - self._patience(sender):
            return False
        if host.excused > sender.heard or (not sender.daemon and host.heard > sender.heard + sender.interval):
            return False
        if self.is_consequence(OBSTACLES, sender.heard, connection, "updates stopped"):
            return False
        unread = connection.flow is not None and connection.end(CLIENT).last_data > sender.heard + _SHORTEST
        return not unread and not self.is_blind(connection.client, connection.server, sender.heard)

    def _stopped(self, sender: _Sender, time: float) -> None:
        connection, silent = sender.connection, time - sender.heard
        summary = (
            f"{sentence(self.who(connection, CLIENT))} sent updates every {span(sender.interval)}, then nothing for "
            f"at least {span(silent)}, with no invalidation or hibernation, while the collector heard from others."
        )
        if connection.flow is not None and connection.closed_by() == CLIENT:
            summary += " Its host closed the connection, so the daemon died and the host did not."
        elif sender.host.heard - sender.heard < silent / 2:
            summary += " The whole host is silent: it lost power or its network, or hangs."
        finding = draft_on(connection, "updates-stopped", OBSERVED, summary, sender.heard, sender.frame)
        finding.last = time
        finding.evidence = {"interval_seconds": round(sender.interval, 1), "silent_seconds": round(silent)}
        self.docket.file(finding, connection.server)
