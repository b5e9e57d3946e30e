"""Pairs DNS queries with their replies, and reports those that go badly. It reads only the fixed header."""

from ipaddress import ip_address
from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.protocol.events import LookupTrouble, Observer

DNS_PORT: Final = 53
UNANSWERED: Final = -1
SLOW: Final = 1.0  # seconds
MAX_PENDING: Final = 10_000  # queries; beyond that, the older ones are forgotten
_FORGOTTEN_AFTER: Final = 60.0  # seconds since it was last sent; a resolver waits for at most 30
_HEADER: Final = 12
_LONGEST_QUERY: Final = 512
_IS_REPLY: Final = 0x80  # in the header's third byte
_ERROR_CODE: Final = 0x0F  # in its fourth


class _Query:
    is_reported: bool = False

    def __init__(self, client: str, server: str, data: bytes, time: float, frame: int) -> None:
        self.client = client
        self.server = server
        self.data = data
        self.asked_at = time
        self.last_sent = time
        self.frame = frame


class LookupTimer:
    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._pending: Bounded[tuple[str, int, str, bytes], _Query] = Bounded(MAX_PENDING)

    def receive(self, src: str, src_port: int, dst: str, dst_port: int, data: bytes, time: float, frame: int) -> None:
        if len(data) < _HEADER:
            return
        if data[2] & _IS_REPLY:
            query, code = self._pending.pop((dst, dst_port, src, data[:2])), data[3] & _ERROR_CODE
            if query is not None and (code or time - query.asked_at >= SLOW):
                self._report(query, code, time)
        elif len(data) <= _LONGEST_QUERY:
            key = (src, src_port, dst, data[:2])
            query = self._pending.get(key)
            if query is None:
                self._pending.put(key, _Query(src, dst, data, time, frame))
            else:
                query.last_sent = time
                if query.is_reported:
                    self._report(query, UNANSWERED, time)

    def tick(self, time: float) -> None:
        for key, query in list(self._pending.items.items()):
            if not query.is_reported and time - query.asked_at >= SLOW:
                query.is_reported = True
                self._report(query, UNANSWERED, time)
            if time - query.last_sent > _FORGOTTEN_AFTER:
                self._pending.pop(key)

    def _report(self, query: _Query, code: int, time: float) -> None:
        event = LookupTrouble(query.client, query.server, query.data, query.asked_at, code, time, query.frame)
        self._observer.event(event)


def address_in(name: str) -> bytes:
    """The packed address that a reverse lookup asks about, or nothing if the name is not of that form."""
    digits = name.split(".")[-3::-1]
    try:
        if name.endswith(".in-addr.arpa"):
            return ip_address(".".join(digits)).packed
        return ip_address(bytes.fromhex("".join(digits))).packed if name.endswith(".ip6.arpa") else b""
    except ValueError:
        return b""
