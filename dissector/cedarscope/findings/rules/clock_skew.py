"""Hosts whose clocks are wrong."""

from typing import Final, NamedTuple

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.kind import COLLECTOR, Kind, Threshold
from cedarscope.findings.occurrence import INFERRED, NOTE, OBSERVED, WARNING, Occurrence
from cedarscope.findings.rule import Rule, RuleSetting
from cedarscope.findings.words import duration
from cedarscope.pool.connections import IrregularClose
from cedarscope.pool.party import TOOLS, Party
from cedarscope.protocol.commands import CLIENT
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionOpened
from cedarscope.records.update import Update

_RECHECK: Final = 600.0  # seconds between two readings of one host's clock
_EARLIEST: Final = 1e9  # a smaller number is not a time

KIND: Final = Kind(
    name="clock-skew",
    family=COLLECTOR,
    severity=WARNING,
    rule="A daemon's clock is over `skew_seconds` from the capture's",
    keyless="inferred",
    log_line="",
    advice="Check time synchronisation on that host (chronyc tracking, timedatectl).",
    thresholds=(Threshold("skew_seconds", 60.0, "a clock is this far from the capture's"),),
)


class _Reading(NamedTuple):
    party: Party
    connection: ConnectionRecord
    time: float
    frame: int
    offset: float
    exact: bool  # or else the clock is at least this far ahead


class ClockSkew(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self._next_ad: Bounded[str, float] = self.bus.table()  # by machine
        self._next_handshake: Bounded[str, float] = self.bus.table()
        self._witness: _Reading | None = None  # the latest that agrees with the capture
        self._unwitnessed: Bounded[str, tuple[_Reading, Occurrence]] = self.bus.table()
        self.bus.subscribe(Update, self._update)
        self.bus.subscribe(ConnectionOpened, lambda event: self._handshake(event.connection))
        self.bus.subscribe(IrregularClose, lambda irregular: self._handshake(irregular.closed.connection))

    def _update(self, update: Update) -> None:
        # A forwarded ad, or one sent by a tool, was made elsewhere and earlier.
        if not update.written or update.origin.forwarded:
            return
        party = self.party(update.connection, CLIENT)
        if party.daemon not in TOOLS and _is_due(self._next_ad, party, update.time):
            self._read(
                _Reading(party, update.connection, update.time, update.frame, update.written - update.time, True)
            )

    def _handshake(self, connection: ConnectionRecord) -> None:
        """A new session's offer says when the daemon's parent started, which cannot be in the future."""
        started, time = connection.parent_id.rpartition(":")[2], connection.tcp.started
        if started.isdecimal() and len(started) < 12:
            party = self.party(connection, CLIENT)
            if _is_due(self._next_handshake, party, time):
                self._read(_Reading(party, connection, time, connection.tcp.first_frame, int(started) - time, False))

    def _read(self, reading: _Reading) -> None:
        if not _EARLIEST < reading.time + reading.offset < 100 * _EARLIEST:
            return
        if (abs(reading.offset) if reading.exact else reading.offset) > self.thresholds["skew_seconds"]:
            self._skewed(reading)
        elif reading.exact or not self._next_ad.items:  # a start in the past agrees only weakly, so ads come first
            self._witness = reading
            for doubted, occurrence in list(self._unwitnessed.items.values()):
                if self._is_witnessed(doubted):
                    self._unwitnessed.pop(doubted.party.name())
                    occurrence.severity, occurrence.summary = WARNING, _summary(doubted, True)
                    self.store.revise(occurrence)

    def _is_witnessed(self, reading: _Reading) -> bool:
        """Whether another host agreed with the capture's clock, with no room for a step of that clock in between."""
        witness = self._witness
        if witness is None or witness.party.shares_machine(reading.party):
            return False
        if not witness.exact and reading.offset < 0:
            return False  # a start in the past fits a capture whose clock is ahead just as well
        start, end = sorted((witness.time, reading.time))
        return end - start <= 2 * _RECHECK and self.sight.longest_silence(start, end) < abs(reading.offset) / 2

    def _skewed(self, reading: _Reading) -> None:
        is_witnessed = self._is_witnessed(reading)
        occurrence = self.draft(_summary(reading, is_witnessed), reading.time, reading.frame, reading.party)
        occurrence.cite(reading.connection)
        occurrence.certainty = OBSERVED if reading.exact else INFERRED
        occurrence.variant, occurrence.folds_on = _way(reading), []
        occurrence.evidence = {"offset_seconds": round(reading.offset)}
        if not is_witnessed:
            occurrence.severity = NOTE
            self._unwitnessed.put(reading.party.name(), (reading, occurrence))
        self.store.report(occurrence)


def _is_due(next_reading: Bounded[str, float], party: Party, time: float) -> bool:
    if time < (next_reading.get(party.name()) or 0.0):
        return False
    next_reading.put(party.name(), time + _RECHECK)
    return True


def _way(reading: _Reading) -> str:
    return "ahead of" if reading.offset > 0 else "behind"


def _summary(reading: _Reading, is_witnessed: bool) -> str:
    text = (
        f"The clock of {reading.party.host()} is {'' if reading.exact else 'at least '}{duration(abs(reading.offset))} "
        f"{_way(reading)} the capture's. "
    )
    if is_witnessed:
        return text + "Leases, token expiry and the times in job logs will be off by as much."
    return text + "No other host confirms the capture's clock, so that may be the wrong one."
