"""Hosts whose clocks are wrong."""

from typing import Final

from cedarscope.findings.docket import draft_on
from cedarscope.findings.finding import INFERRED, NOTE, OBSERVED
from cedarscope.findings.rules import SETTLE, Court, Rules
from cedarscope.findings.words import span
from cedarscope.pool.directory import daemon_of
from cedarscope.protocol.commands import CLIENT
from cedarscope.protocol.events import Message
from cedarscope.wire.classad import Ad

_RECHECK: Final = 600.0  # seconds between two readings of one host's clock
_EARLIEST: Final = 1e9  # a smaller number is not a time


class _Reading:
    def __init__(self, message: Message, host: str, offset: float, exact: bool) -> None:
        self.connection = message.connection
        self.time = message.time
        self.frame = message.frame
        self.host = host
        self.offset = offset
        self.exact = exact  # or else the clock is at least this far ahead


class Clocks(Rules):
    def __init__(self, court: Court) -> None:
        super().__init__(court)
        self._next_ad: dict[str, float] = {}
        self._next_handshake: dict[str, float] = {}
        self._witness: _Reading | None = None  # the latest that agrees with the capture
        self._unwitnessed: dict[str, _Reading] = {}

    def ad(self, message: Message, ad: Ad) -> None:
        host = message.connection.client
        if message.time < self._next_ad.get(host, 0.0):
            return
        self.track(self._next_ad, host, message.time + _RECHECK)
        # A forwarded ad, or one sent by a tool, was made elsewhere and earlier.
        if ad.spelled("LastHeardFrom") is None and daemon_of(message.connection, CLIENT) != "tool":
            self._read(message, host, ad.integer("MyCurrentTime") or 0, exact=True)

    def offer(self, message: Message, offer: Ad) -> None:
        """A new session's offer says when the daemon's parent started, which cannot be in the future."""
        host = message.connection.client
        if message.time < self._next_handshake.get(host, 0.0):
            return
        if parent := offer.spelled("ParentUniqueID"):
            self.track(self._next_handshake, host, message.time + _RECHECK)
            started = parent.strip('"').rpartition(":")[2]
            self._read(message, host, int(started) if started.isdecimal() and len(started) < 12 else 0, exact=False)

    def _read(self, message: Message, host: str, clock: int, exact: bool) -> None:
        if not _EARLIEST < clock < 100 * _EARLIEST:
            return
        reading = _Reading(message, host, clock - message.time, exact)
        if (abs(reading.offset) if exact else reading.offset) > self.settings["skew_seconds"]:
            self.court.put_off(message.time + SETTLE, lambda: self._skewed(reading))
        elif exact or not self._next_ad:  # a start in the past is weak agreement, good only where no ad can be read
            self._witness = reading
            for waiting in [*self._unwitnessed.values()]:
                self._skewed(waiting)

    def _skewed(self, reading: _Reading) -> None:
        way = "ahead of" if reading.offset > 0 else "behind"
        summary = (
            f"The clock of {self.host(reading.host)} is {'' if reading.exact else 'at least '}"
            f"{span(abs(reading.offset))} {way} the capture's"
        )
        certainty = OBSERVED if reading.exact else INFERRED
        finding = draft_on(reading.connection, "clock-skew", certainty, summary, reading.time, reading.frame)
        finding.hosts, finding.evidence = [reading.host], {"offset_seconds": round(reading.offset)}
        witness = self._witness
        if witness is None or witness.host == reading.host or abs(witness.time - reading.time) > 2 * _RECHECK:
            finding.severity = NOTE
            finding.summary += ". No other host confirms the capture's clock, so that may be the wrong one."
            if self._unwitnessed.get(reading.host) is reading:
                return
            self.track(self._unwitnessed, reading.host, reading)
        else:
            finding.summary += ". Leases, token expiry and the times in job logs will be off by as much."
            self._unwitnessed.pop(reading.host, None)
        self.docket.file(finding, way)
