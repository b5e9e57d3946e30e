"""What TCP itself shows about a connection, as plain data. Times are seconds since the epoch, and 0.0 means never."""

from typing import Final

from mypy_extensions import i64

# Indexes of `Flow.ends`. With no SYN in the capture, the caller is a guess: the end with the higher port.
CALLER: Final = 0
CALLEE: Final = 1
NOBODY: Final = -1


class End:
    """One end of a connection, and the bytes that it sends."""

    packets: i64 = 0
    last_packet: float = 0.0
    ttl: i64 = 0  # of its first packet

    sent: i64 = 0  # counted by sequence numbers, so it includes what the capture missed
    acked: i64 = 0  # how much of that the other end has acknowledged
    missed: int = 0  # how much of that was handed on as gaps
    last_data: float = 0.0  # when `sent` last grew
    last_acked: float = 0.0  # when `acked` last grew
    largest_acked: i64 = 0  # the largest segment known to have got through

    # The current wait for an acknowledgement. All four are zero while everything is acknowledged.
    unacked_since: float = 0.0  # when the wait began, or `acked` last grew during it
    idle_before: float = 0.0  # how long no data had moved, either way, when it began
    retries: int = 0  # retransmissions since `unacked_since`; keep-alives and window probes are not counted
    retried_size: int = 0  # of the segment last retransmitted

    retransmissions: int = 0  # over the connection's life
    resent: int = 0  # the bytes of those
    recovery_seconds: float = 0.0  # spent on the waits for an acknowledgement that needed a retransmission
    # With all that it had sent acknowledged: waiting for the other end to make room, and silent of its own accord.
    blocked_seconds: float = 0.0
    paused_seconds: float = 0.0
    zero_window_since: float = 0.0  # while this end advertises no room
    fin: float = 0.0

    def __init__(self, address: str, port: int) -> None:
        self.address = address
        self.port = port


class Flow:
    """One TCP connection. The reassembler keeps it current."""

    syns: int = 0  # 0 if the capture began later, or sees only the callee
    accepted: float = 0.0  # when the callee's SYN was seen
    initial_sequence: int = -1  # the caller's; tells apart connections that reuse a port
    round_trip: float = 0.0  # from the three-way handshake
    callee_round_trip: float = 0.0  # the share of it between the point of capture and the callee

    closed_by: int = NOBODY  # the first end to send a FIN or a reset
    closed_at: float = 0.0
    closed_frame: int = 0
    reset_by: int = NOBODY
    reset_ttl: int = 0
    over: bool = False  # it is followed no further, so its facts are final

    icmp: str = ""  # the last ICMP error about it: "prohibited", "no-route", "port-unreachable" or "too-big"
    icmp_from: str = ""

    def __init__(self, number: int, caller: End, callee: End, time: float, frame: int) -> None:
        self.number = number  # from 0, in order of first packets, like Wireshark's tcp.stream
        self.ends = (caller, callee)
        self.started = time
        self.first_frame = frame
        self.last_packet = time
        self.last_frame = frame
