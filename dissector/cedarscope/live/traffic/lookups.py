"""Picks the DNS lookups that can explain HTCondor's traffic.

A lookup does not say which program made it, and often passes through a caching resolver. So it is kept if it is about
a host that HTCondor talks to, or if it fails or is slow, in which case there is no address to tell it by.
"""

import struct
from functools import partial
from typing import Final

import dpkt
from dpkt.dns import DNS, DNS_A, DNS_AAAA, DNS_PTR, DNS_QUERY

from cedarscope.capture.bounded import Bounded
from cedarscope.live.traffic.headers import UDP_HEADER, Ip, ends_of, route
from cedarscope.live.traffic.peers import Peers
from cedarscope.live.traffic.verdict import MAX_REMEMBERED, Allowance, Verdict
from cedarscope.protocol.dns import address_in

PORT: Final = (53).to_bytes(2)
QUERIES_A_SECOND: Final = 1000  # parsing is slow, and this host may be a name server
SLOW_SECONDS: Final = 0.9
_MAX_SIZE: Final = 1500
_DNS_HEADER: Final = 12
_ID_SIZE: Final = 2
_IS_REPLY: Final = 0x80  # in the header's third byte
_ERROR_CODE: Final = 0x0F  # in its fourth


class _Lookup:
    __slots__ = ("addresses", "asked_at", "is_kept", "name", "went_well")

    def __init__(self, name: str, asked_at: float) -> None:
        self.name = name
        self.asked_at = asked_at
        self.addresses = [address] if (address := address_in(name)) else []
        self.went_well = False
        self.is_kept: bool | None = None


class Lookups:
    def __init__(self, peers: Peers) -> None:
        self._peers = peers
        self._lookups: Bounded[bytes, _Lookup] = Bounded(MAX_REMEMBERED)  # by the query's route and id
        # Once a name is kept, its later lookups show whether the trouble passed.
        self._names: Bounded[str, bool] = Bounded(MAX_REMEMBERED)
        self._allowance = Allowance(QUERIES_A_SECOND)

    def judge(self, ip: Ip, time: float) -> Verdict:
        """`time` is the packet's own."""
        payload, (sender, receiver) = ip.body[UDP_HEADER:], ends_of(ip)
        if len(payload) < _DNS_HEADER:
            return False
        if payload[2] & _IS_REPLY:
            lookup = self._replied(route(receiver, sender) + payload[:_ID_SIZE], payload, time)
        else:
            lookup = self._asked(route(sender, receiver) + payload[:_ID_SIZE], payload, time)
        return partial(self._keeps, lookup) if lookup else False

    def judge_error(self, quoted: Ip) -> Verdict:
        """For an ICMP error about a query. A router may quote no more than the UDP header."""
        query_id = quoted.body[UDP_HEADER : UDP_HEADER + _ID_SIZE]
        lookup = self._lookups.get(route(*ends_of(quoted)) + query_id)
        return partial(self._keeps, lookup) if lookup else not query_id

    def _asked(self, key: bytes, payload: bytes, time: float) -> _Lookup | None:
        if not self._allowance.take(time) or (query := _parse(payload)) is None:
            return None
        if query.opcode != DNS_QUERY or len(query.qd) != 1 or query.qd[0].type not in (DNS_A, DNS_AAAA, DNS_PTR):
            return None
        name, earlier = query.qd[0].name.lower(), self._lookups.get(key)
        return earlier if earlier and earlier.name == name else self._lookups.put(key, _Lookup(name, time))

    def _replied(self, key: bytes, payload: bytes, time: float) -> _Lookup | None:
        """A reply counts even if it cannot be parsed, or its query would seem to have had none."""
        if lookup := self._lookups.pop(key):
            lookup.went_well = not payload[3] & _ERROR_CODE and time - lookup.asked_at < SLOW_SECONDS
            if (reply := _parse(payload)) is not None:
                lookup.addresses += [answer.rdata for answer in reply.an if answer.type in (DNS_A, DNS_AAAA)]
        return lookup

    def _keeps(self, lookup: _Lookup, is_due: bool) -> bool | None:
        if lookup.is_kept is None:
            is_peer = lookup.name in self._names.items or any(map(self._peers.has_address, lookup.addresses))
            if not is_peer and not is_due:  # the connection that a lookup is made for comes after it
                return None
            lookup.is_kept = is_peer or not lookup.went_well
            if lookup.is_kept:
                self._names.put(lookup.name, True)
        return lookup.is_kept


def _parse(payload: bytes) -> DNS | None:
    try:
        return DNS(payload) if len(payload) <= _MAX_SIZE else None
    except (dpkt.Error, struct.error, IndexError, ValueError):
        return None
