"""Decides whose each TCP connection is. Payload is kept only once there is evidence that it is HTCondor's."""

import struct
from functools import partial
from typing import Final

from cedarscope.live.traffic import signatures
from cedarscope.live.traffic.headers import TCP_HEADER, Ip, ends_of, route
from cedarscope.live.traffic.peers import Peers
from cedarscope.live.traffic.verdict import Allowance, Verdict
from cedarscope.streams.header import ACK, FIN, RST, SYN

# The states of a connection. In the first two, a packet with none of SYN, FIN and RST needs no closer look.
KEPT: Final = 0
FOREIGN: Final = 1
UNDECIDED: Final = 2  # it has shown no payload that tells
HELD_BY_DAEMON: Final = 3  # when the capture began; it has shown no payload since
CLOSED: Final = 4  # after being kept

MAX_CONNECTIONS: Final = 200_000
ATTEMPTS_A_SECOND: Final = 200  # on unknown ports; a port scan must not push the pool's packets out of the ring
_LINGER_SECONDS: Final = 120.0  # how long the stragglers of a closed connection are kept
_MAX_TRIALS: Final = 64  # segments that may overtake a connection's first
_HEADER: Final = struct.Struct(">4xIIBB")


class Owner:
    """The evidence so far on whether one connection is HTCondor's."""

    __slots__ = ("callee", "caller", "closed_at", "finished_by", "first_byte", "is_written", "state", "trials")

    def __init__(self, caller: bytes, callee: bytes, first_byte: int | None, state: int = UNDECIDED) -> None:
        self.caller, self.callee = caller, callee
        self.first_byte = first_byte  # the sequence number of the caller's, if the handshake was seen
        self.state = state
        self.trials = 0
        self.is_written = False  # its handshake was kept while it was undecided
        self.finished_by = b""
        self.closed_at = 0.0


class TrackedConnections:
    def __init__(self, peers: Peers, held: list[tuple[bytes, bytes]]) -> None:
        """`held` has the ends of the connections that HTCondor's processes already have open."""
        self.by_route: dict[bytes, Owner] = {}
        self._peers = peers
        self._attempts = Allowance(ATTEMPTS_A_SECOND)
        self._now = 0.0
        for caller, callee in held:
            self._add(Owner(caller, callee, None, HELD_BY_DAEMON))
            peers.add(caller, callee)

    def judge(self, ip: Ip, now: float) -> Verdict:
        if len(ip.body) < TCP_HEADER:
            return False
        self._now = now
        sequence, acknowledged, offset, flags = _HEADER.unpack_from(ip.body)
        payload = ip.body[max(TCP_HEADER, (offset >> 4) * 4) :]
        sender, receiver = ends_of(ip)
        owner = self.by_route.get(ip.addresses + ip.body[:4])
        if flags & SYN:
            sequence = (sequence + 1) & 0xFFFFFFFF
            start = (receiver, sender, acknowledged) if flags & ACK else (sender, receiver, sequence)
            if owner is None or (owner.caller, owner.callee, owner.first_byte) != start:
                owner = self._add(Owner(*start))
        elif owner is None or (owner.state == CLOSED and now - owner.closed_at > _LINGER_SECONDS):
            is_caller = sender[-2:] > receiver[-2:]  # the higher port
            owner = self._add(Owner(sender, receiver, None) if is_caller else Owner(receiver, sender, None))
        if payload:
            self._examine(owner, payload, sender == owner.caller and sequence == owner.first_byte)
        if owner.state == UNDECIDED:
            return partial(self._keeps_payload if payload else self._keeps_header, owner)
        if owner.state == FOREIGN:
            return bool(owner.is_written and flags & SYN and not payload)  # or it would seem never to be answered
        if flags & RST or (flags & FIN and owner.finished_by == receiver):
            owner.state, owner.closed_at = CLOSED, now
        elif flags & FIN:
            owner.finished_by = sender
        return True

    def judge_error(self, quoted: Ip, now: float) -> Verdict:
        """For an ICMP error about a TCP packet, which may be a SYN that never left this host."""
        self._now = now
        owner = self.by_route.get(quoted.addresses + quoted.body[:4]) or self._add(Owner(*ends_of(quoted), 0))
        return partial(self._keeps_header, owner)

    def _examine(self, owner: Owner, payload: bytes, is_first: bool) -> None:
        if owner.state == HELD_BY_DAEMON:  # a daemon is also a client of other services, and any program may call it
            owner.state = FOREIGN if signatures.is_other_protocol(payload) else KEPT
        elif owner.state != UNDECIDED:
            if payload.startswith(signatures.SSH_BANNER):  # condor_ssh_to_job has handed the connection to ssh
                owner.state = FOREIGN
        else:
            owner.state = self._state_after(owner, payload, is_first)
            if owner.state == KEPT:
                self._peers.add(owner.caller, owner.callee)

    def _state_after(self, owner: Owner, payload: bytes, is_first: bool) -> int:
        at_known_port = self._peers.has_port(owner.caller, owner.callee)
        if signatures.opens_cedar(payload, at_known_port and is_first):
            return KEPT
        if is_first or signatures.is_other_protocol(payload):
            return FOREIGN
        if at_known_port:  # its start was missed, or it only passes through this host
            return KEPT if signatures.is_whole_packets(payload) else UNDECIDED
        owner.trials += 1
        return UNDECIDED if owner.first_byte is not None and owner.trials < _MAX_TRIALS else FOREIGN

    def _keeps_payload(self, owner: Owner, is_due: bool) -> bool | None:
        if owner.state == UNDECIDED and not is_due:
            return None
        return owner.state in (KEPT, CLOSED)

    def _keeps_header(self, owner: Owner, is_due: bool) -> bool | None:
        """A refused call is over before anyone could ask whose it was, so those of every program are kept."""
        if owner.state != UNDECIDED:
            return owner.state != FOREIGN or owner.is_written
        if not is_due:
            return None
        if owner.first_byte is not None and not owner.is_written:
            if self._peers.has_port(owner.caller, owner.callee):
                owner.is_written = True
                self._peers.add(owner.caller, owner.callee)
            else:
                owner.is_written = self._attempts.take(self._now)
        return owner.is_written

    def _add(self, owner: Owner) -> Owner:
        if len(self.by_route) >= 2 * MAX_CONNECTIONS:
            self._forget()
        for key in (route(owner.caller, owner.callee), route(owner.callee, owner.caller)):
            self.by_route.pop(key, None)
            self.by_route[key] = owner
        return owner

    def _forget(self) -> None:
        """Forgets a quarter, oldest first. HTCondor's open connections go last, since they may be silent for hours."""
        table = self.by_route
        for key in sorted(table, key=lambda key: table[key].state in (KEPT, HELD_BY_DAEMON))[: MAX_CONNECTIONS // 2]:
            del table[key]
