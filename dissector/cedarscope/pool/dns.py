"""Each host's latest DNS look-ups that went badly. They may be any program's: a query does not say whose it is."""

import struct
from ipaddress import ip_address
from typing import Final, NamedTuple

from cedarscope.capture.bounded import Bounded
from cedarscope.pool.bus import Bus
from cedarscope.protocol.dns import SLOW, UNANSWERED, address_in
from cedarscope.records.events import TroubledLookup

MAX_KEPT: Final = 64  # slow look-ups of one host, and as many that failed at once
_MAX_HOSTS: Final = 10_000


class Lookup(NamedTuple):
    server: str
    subject: str  # the name that was asked for, or the address of a reverse look-up
    asked_at: float
    last_seen: float  # when it was answered, or last known to be unanswered
    code: int  # the reply's RCODE, or UNANSWERED
    frame: int


class _Latest:
    """A query is parsed only once a rule asks about its host, so that a healthy capture costs nothing."""

    def __init__(self) -> None:
        self.records: Bounded[int, TroubledLookup] = Bounded(MAX_KEPT)  # by the query's frame
        self._subjects: Bounded[int, str] = Bounded(2 * MAX_KEPT)

    def since(self, start: float) -> list[Lookup]:
        recent = [record for record in self.records.items.values() if record.time >= start]
        return [Lookup(r.server, self._subject(r), r.asked_at, r.time, r.code, r.frame) for r in recent]

    def _subject(self, record: TroubledLookup) -> str:
        known = self._subjects.get(record.frame)
        return self._subjects.put(record.frame, _subject_of(record.query)) if known is None else known


class DnsTrouble:
    def __init__(self, bus: Bus) -> None:
        self._hosts: Bounded[tuple[str, bool], _Latest] = Bounded(_MAX_HOSTS)  # by the asker, and whether slow
        bus.subscribe(TroubledLookup, self._troubled)

    def slow(self, address: str, since: float) -> list[Lookup]:
        """This host's look-ups that were unanswered, or answered late, at some time since then."""
        return self._of(address, True, since)

    def failed(self, address: str, since: float) -> list[Lookup]:
        """Its look-ups that were unanswered, or answered with an error, at some time since then."""
        return [found for is_slow in (True, False) for found in self._of(address, is_slow, since) if found.code]

    def _of(self, address: str, is_slow: bool, since: float) -> list[Lookup]:
        latest = self._hosts.get((address, is_slow))
        return [] if latest is None else [lookup for lookup in latest.since(since) if lookup.subject]

    def _troubled(self, record: TroubledLookup) -> None:
        key = (record.client, record.code == UNANSWERED or record.time - record.asked_at >= SLOW)
        (self._hosts.get(key) or self._hosts.put(key, _Latest())).records.put(record.frame, record)


def _subject_of(query: bytes) -> str:
    """Nothing, unless it is a well-formed query for an address or for an address's name."""
    import dpkt

    try:
        questions = dpkt.dns.DNS(query).qd
    except (dpkt.Error, struct.error, IndexError, ValueError):
        return ""
    if len(questions) != 1 or questions[0].type not in (dpkt.dns.DNS_A, dpkt.dns.DNS_AAAA, dpkt.dns.DNS_PTR):
        return ""
    name = str(questions[0].name).lower()
    address = address_in(name)
    return str(ip_address(address)) if address else name
