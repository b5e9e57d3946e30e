"""A connection as it stood at one moment. Times are seconds since the epoch, and 0.0 means never."""

from typing import Final

from cedarscope.protocol.commands import CLIENT, COMMANDS, SERVER, command_name
from cedarscope.protocol.connection import Attempt, Connection
from cedarscope.records.frozen import Frozen
from cedarscope.streams.flow import NOBODY, End, Flow

_UNUSED_END: Final = End("", 0)


class EndRecord(Frozen):
    """One end of a TCP connection, and the bytes that it sent. `streams.flow.End` explains each field."""

    def __init__(self, end: End) -> None:
        self.packets: int = end.packets
        self.last_packet = end.last_packet
        self.ttl: int = end.ttl
        self.sent: int = end.sent
        self.acked: int = end.acked
        self.missed = end.missed
        self.last_data = end.last_data
        self.last_acked = end.last_acked
        self.largest_acked: int = end.largest_acked
        self.unacked_since = end.unacked_since
        self.idle_before = end.idle_before
        self.retries = end.retries
        self.retried_size = end.retried_size
        self.retransmissions = end.retransmissions
        self.zero_window_since = end.zero_window_since
        self.fin = end.fin
        self.resent = end.resent
        self.recovery_seconds = end.recovery_seconds
        self.blocked_seconds = end.blocked_seconds
        self.paused_seconds = end.paused_seconds


class TcpRecord(Frozen):
    """What TCP itself showed, as in `streams.flow.Flow`, except that ends are named by side: CLIENT or SERVER."""

    def __init__(self, connection: Connection, flow: Flow) -> None:
        flipped = connection.flipped
        self.number = flow.number
        self.ends = (EndRecord(flow.ends[CLIENT ^ flipped]), EndRecord(flow.ends[SERVER ^ flipped]))
        self.started = flow.started
        self.first_frame = flow.first_frame
        self.last_packet = flow.last_packet
        self.last_frame = flow.last_frame
        self.syns = flow.syns
        self.accepted = flow.accepted
        self.round_trip = flow.round_trip
        # The share of the round trip between the point of capture and the server.
        self.server_round_trip = flow.round_trip - flow.callee_round_trip if flipped else flow.callee_round_trip
        self.closed_by = connection.closed_by()
        self.closed_at = flow.closed_at
        self.closed_frame = flow.closed_frame
        self.reset_by = connection.reset_by()
        self.reset_ttl = flow.reset_ttl
        self.icmp = flow.icmp
        self.icmp_from = flow.icmp_from


class AttemptRecord(Frozen):
    """One authentication method that was tried, as in `protocol.connection.Attempt`."""

    def __init__(self, attempt: Attempt) -> None:
        self.method = attempt.method
        self.succeeded = attempt.succeeded
        self.failed_by = attempt.failed_by
        self.identity = attempt.identity
        self.token = attempt.token
        self.steps = attempt.steps
        self.tls_finished = attempt.tls_finished
        self.tls_answer = attempt.tls_answer
        self.tls_last_words = attempt.tls_last_words


class ConnectionRecord(Frozen):
    """A TCP connection or one UDP message. `protocol.connection.Connection` explains the fields that it also has."""

    def __init__(self, connection: Connection, frame: int, with_policies: bool = False) -> None:
        """`frame` is that of the event at hand, which is a UDP message's only one."""
        flow = connection.flow or Flow(-1, _UNUSED_END, _UNUSED_END, connection.request_at, frame)
        offer, policy = connection.offer, connection.policy
        self.id = flow.first_frame  # the same in every record of one connection
        self.is_udp = connection.flow is None
        self.tcp = TcpRecord(connection, flow)  # for UDP, only its times and frames mean anything
        self.client = connection.client
        self.client_port = connection.client_port
        self.server = connection.server
        self.server_port = connection.server_port
        self.cedar = connection.cedar
        self.flipped = connection.flipped
        self.stage = connection.stage
        self.out_of_step = connection.out_of_step
        self.socket_pair = connection.socket_pair
        self.shared_port_id = connection.shared_port_id
        self.client_name = connection.client_name
        self.handshake = connection.handshake
        self.command = connection.command
        self.auth_command = connection.auth_command
        self.session = connection.session
        self.subsystem = connection.subsystem
        self.parent_id = connection.parent_id
        self.client_pid = connection.client_pid
        self.client_sinful = connection.client_sinful
        self.server_sinful = connection.server_sinful
        self.client_version = connection.client_version
        self.server_version = connection.server_version
        # These two are masked, and are kept only where a connection closed with its handshake unfinished.
        self.offer = offer.masked() if with_policies and offer is not None else None
        self.policy = policy.masked() if with_policies and policy is not None else None
        self.attempts = tuple([AttemptRecord(attempt) for attempt in connection.attempts])
        self.method = connection.method
        self.no_method_left = connection.no_method_left
        self.return_code = connection.return_code
        self.user = connection.user
        self.cipher = connection.cipher
        self.encrypted = connection.encrypted
        self.signed = connection.signed
        self.sealed = connection.sealed
        self.exposed_secret = connection.exposed_secret
        self.client_messages = connection.client_messages
        self.server_messages = connection.server_messages
        self.request_at = connection.request_at
        self.reply_at = connection.reply_at
        self.process = connection.process
        self.message_number = connection.message_number

    def number(self) -> int | None:
        """Wireshark's tcp.stream."""
        return None if self.is_udp else self.tcp.number

    def command_name(self) -> str:
        return command_name(self.command) if self.command >= 0 else ""

    def dialogue(self) -> str:
        command = COMMANDS.get(self.command)
        return "" if command is None else command.dialogue

    def stated_user(self) -> str:
        """As whom the client authenticated: by the server's word, or else by its own. Nothing in a resumed session."""
        return self.user or "".join([attempt.identity for attempt in self.attempts if attempt.succeeded])

    def address(self, side: int) -> str:
        return self.client if side == CLIENT else self.server

    def port(self, side: int) -> int:
        return self.client_port if side == CLIENT else self.server_port

    def endpoint(self, side: int) -> str:
        address, port = self.address(side), self.port(side)
        return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"

    def end(self, side: int) -> EndRecord:
        return self.tcp.ends[0] if side == CLIENT else self.tcp.ends[1]

    def closed_by(self) -> int:
        """The side that sent the first FIN or reset, or NOBODY."""
        return self.tcp.closed_by

    def reset_by(self) -> int:
        return self.tcp.reset_by

    def closing(self) -> tuple[float, int]:
        """The time and frame of the first FIN or reset, or else of the last packet."""
        tcp = self.tcp
        return (tcp.closed_at, tcp.closed_frame) if tcp.closed_at else (tcp.last_packet, tcp.last_frame)

    def has_start(self) -> bool:
        """Whether the capture has TCP's handshake."""
        return bool(self.tcp.syns or self.tcp.accepted)

    def is_two_way(self) -> bool:
        return self.tcp.ends[0].packets > 0 and self.tcp.ends[1].packets > 0

    def missed(self) -> int:
        """How many of its bytes the capture lacks."""
        return self.tcp.ends[0].missed + self.tcp.ends[1].missed

    def wanted_command(self) -> int:
        """The command that the client is after, also where this connection only makes a session for it."""
        return self.auth_command if self.auth_command >= 0 else self.command

    def is_whole(self) -> bool:
        """Whether the capture has every byte since it joined, so that what it does not show was not sent."""
        return self.is_two_way() and not self.missed()

    def is_unanswered(self) -> bool:
        """Whether the client has sent only SYNs, and none was accepted."""
        return not self.tcp.accepted and 0 < self.tcp.syns == self.tcp.ends[0].packets

    def is_reset_by_stranger(self) -> bool:
        """A reset whose TTL is not that of its supposed sender's packets was made on the path."""
        side = self.tcp.reset_by
        if side == NOBODY or side != self.tcp.closed_by or self.end(side).fin:
            return False
        return abs(self.tcp.reset_ttl - self.end(side).ttl) > 1  # parallel routes may differ by a hop

    def was_read_then_closed(self) -> bool:
        """Whether the server took in all that the client sent and closed with no word. Unread bytes bring a reset."""
        client, server = self.tcp.ends
        closed = self.tcp.closed_by == SERVER and bool(server.fin) and self.tcp.reset_by != SERVER
        return closed and self.is_whole() and not server.sent and client.acked >= client.sent


NO_TRAFFIC: Final = EndRecord(_UNUSED_END)
