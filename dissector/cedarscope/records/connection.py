"""A connection as it stood at one moment. Times are seconds since the epoch, and 0.0 means never."""

from typing import Final, NamedTuple

from cedarscope.protocol.commands import CLIENT, COMMANDS, SERVER, command_name
from cedarscope.protocol.connection import Attempt, Connection
from cedarscope.records.making import make_record
from cedarscope.streams.flow import NOBODY, End, Flow
from cedarscope.wire.classad import Ad


class EndRecord(NamedTuple):
    """One end of a TCP connection, and the bytes that it sent. `streams.flow.End` explains each field."""

    packets: int = 0
    last_packet: float = 0.0
    ttl: int = 0
    sent: int = 0
    acked: int = 0
    missed: int = 0
    last_data: float = 0.0
    last_acked: float = 0.0
    largest_acked: int = 0
    unacked_since: float = 0.0
    idle_before: float = 0.0
    retries: int = 0
    retried_size: int = 0
    retransmissions: int = 0
    zero_window_since: float = 0.0
    fin: float = 0.0
    resent: int = 0
    recovery_seconds: float = 0.0
    blocked_seconds: float = 0.0
    paused_seconds: float = 0.0


class TcpRecord(NamedTuple):
    """What TCP itself showed, as in `streams.flow.Flow`, except that ends are named by side: CLIENT or SERVER."""

    number: int
    ends: tuple[EndRecord, EndRecord]
    started: float
    first_frame: int
    last_packet: float
    last_frame: int
    syns: int = 0
    accepted: float = 0.0
    round_trip: float = 0.0
    server_round_trip: float = 0.0  # the share of it between the point of capture and the server
    closed_by: int = NOBODY
    closed_at: float = 0.0
    closed_frame: int = 0
    reset_by: int = NOBODY
    reset_ttl: int = 0
    icmp: str = ""
    icmp_from: str = ""


class AttemptRecord(NamedTuple):
    """One authentication method that was tried, as in `protocol.connection.Attempt`."""

    method: str
    succeeded: bool
    failed_by: int
    identity: str
    token: str
    steps: int
    tls_finished: bool
    tls_answer: int
    tls_last_words: bytes


class ConnectionRecord(NamedTuple):
    """A TCP connection or one UDP message. `protocol.connection.Connection` explains the fields that it also has."""

    id: int  # the same in every record of one connection: the number of its first frame
    is_udp: bool
    tcp: TcpRecord  # for UDP, only its times and frames mean anything
    client: str
    client_port: int
    server: str
    server_port: int
    cedar: bool
    flipped: bool
    stage: str
    out_of_step: bool
    socket_pair: bool
    shared_port_id: str
    client_name: str
    handshake: str
    command: int
    auth_command: int
    session: str
    subsystem: str
    parent_id: str
    client_pid: int
    client_sinful: str
    server_sinful: str
    client_version: str
    server_version: str
    offer: Ad | None  # these two are masked, and are kept only where a connection closed with its handshake unfinished
    policy: Ad | None
    attempts: tuple[AttemptRecord, ...]
    method: str
    no_method_left: bool
    return_code: str
    user: str
    cipher: str
    encrypted: bool
    signed: bool
    sealed: bool
    exposed_secret: bool
    client_messages: int
    server_messages: int
    request_at: float
    reply_at: float
    process: bytes
    message_number: int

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


_NO_ENDS: Final = (EndRecord(), EndRecord())


def record_connection(connection: Connection, frame: int, with_policies: bool = False) -> ConnectionRecord:
    """`frame` is that of the event at hand, which is a UDP message's only one."""
    flow, offer, policy = connection.flow, connection.offer, connection.policy
    if flow is None:
        tcp = TcpRecord(-1, _NO_ENDS, connection.request_at, frame, connection.request_at, frame)
    else:
        tcp = _record_tcp(connection, flow)
    attempts = [_record_attempt(attempt) for attempt in connection.attempts]
    members = (
        frame if flow is None else flow.first_frame,
        flow is None,
        tcp,
        connection.client,
        connection.client_port,
        connection.server,
        connection.server_port,
        connection.cedar,
        connection.flipped,
        connection.stage,
        connection.out_of_step,
        connection.socket_pair,
        connection.shared_port_id,
        connection.client_name,
        connection.handshake,
        connection.command,
        connection.auth_command,
        connection.session,
        connection.subsystem,
        connection.parent_id,
        connection.client_pid,
        connection.client_sinful,
        connection.server_sinful,
        connection.client_version,
        connection.server_version,
        offer.masked() if with_policies and offer is not None else None,
        policy.masked() if with_policies and policy is not None else None,
        tuple(attempts),
        connection.method,
        connection.no_method_left,
        connection.return_code,
        connection.user,
        connection.cipher,
        connection.encrypted,
        connection.signed,
        connection.sealed,
        connection.exposed_secret,
        connection.client_messages,
        connection.server_messages,
        connection.request_at,
        connection.reply_at,
        connection.process,
        connection.message_number,
    )
    return make_record(ConnectionRecord, members)


def _record_attempt(attempt: Attempt) -> AttemptRecord:
    return AttemptRecord(
        attempt.method,
        attempt.succeeded,
        attempt.failed_by,
        attempt.identity,
        attempt.token,
        attempt.steps,
        attempt.tls_finished,
        attempt.tls_answer,
        attempt.tls_last_words,
    )


def _record_tcp(connection: Connection, flow: Flow) -> TcpRecord:
    members = (
        flow.number,
        (_record_end(connection.end(CLIENT)), _record_end(connection.end(SERVER))),
        flow.started,
        flow.first_frame,
        flow.last_packet,
        flow.last_frame,
        flow.syns,
        flow.accepted,
        flow.round_trip,
        flow.round_trip - flow.callee_round_trip if connection.flipped else flow.callee_round_trip,
        connection.closed_by(),
        flow.closed_at,
        flow.closed_frame,
        connection.reset_by(),
        flow.reset_ttl,
        flow.icmp,
        flow.icmp_from,
    )
    return make_record(TcpRecord, members)


def _record_end(end: End) -> EndRecord:
    members = (
        end.packets,
        end.last_packet,
        end.ttl,
        end.sent,
        end.acked,
        end.missed,
        end.last_data,
        end.last_acked,
        end.largest_acked,
        end.unacked_since,
        end.idle_before,
        end.retries,
        end.retried_size,
        end.retransmissions,
        end.zero_window_since,
        end.fin,
        end.resent,
        end.recovery_seconds,
        end.blocked_seconds,
        end.paused_seconds,
    )
    return make_record(EndRecord, members)
