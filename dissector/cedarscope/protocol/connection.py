"""What is known of one conversation, as plain data. The decoder fills it in as the conversation goes."""

from typing import Final

from cedarscope.protocol.commands import CLIENT, COMMANDS, command_name
from cedarscope.protocol.coverage import Coverage
from cedarscope.streams.flow import NOBODY, End, Flow
from cedarscope.wire.classad import Ad

# How far a conversation got.
OPENING: Final = "opening"  # no command yet, at most a shared-port request
POLICY: Final = "policy"  # a new session was asked for
AUTHENTICATING: Final = "authenticating"
AUTHORIZING: Final = "authorizing"  # the server's verdict is next
RESUMING: Final = "resuming"
PAYLOAD: Final = "payload"
UNSEEN: Final = "unseen"  # the capture lacks the start

# How it began.
RAW: Final = "raw"
NEW: Final = "new"
RESUMED: Final = "resumed"


class Attempt:
    """One authentication method that was tried."""

    succeeded: bool = False
    failed_by: int = NOBODY  # the side that first reported an error; NOBODY while it runs or if neither did
    identity: str = ""  # as the client states it
    token: str = ""  # header and payload in base64url; the signature is never sent
    steps: int = 0  # the method's messages that passed before the first error
    # SSL and SCITOKENS only.
    tls_finished: bool = False  # the client completed TLS's own handshake
    tls_answer: int = 0  # bytes of the client's answer to the server's hello, which holds its certificate if it has one
    tls_last_words: bytes = b""  # the TLS records that came with the first error, if short enough to be an alert

    def __init__(self, method: str) -> None:
        self.method = method


class Connection:
    """A TCP connection, or one UDP message. The client is the side that issues the command."""

    cedar: bool = False  # its bytes were recognised
    flipped: bool = False  # the client is TCP's callee: reversed through CCB, or found so in mid-stream
    socket_pair: bool = False  # between a startd, the client, and its starter; neither port is a daemon's address
    stage: str = OPENING
    out_of_step: bool = False  # the decoder lost its place at some point, so absence proves nothing

    shared_port_id: str = ""
    client_name: str = ""  # from the shared-port request, such as "SHADOW <address>"

    handshake: str = ""  # RAW, NEW or RESUMED
    command: int = -1
    auth_command: int = -1  # what a session-only handshake or a ping is about
    session: str = ""  # its public id
    subsystem: str = ""
    parent_id: str = ""  # a new session's client says which process started it, and when: "host:pid:time"
    client_pid: int = 0  # of a new session's client
    client_sinful: str = ""
    server_sinful: str = ""
    client_version: str = ""
    server_version: str = ""
    offer: Ad | None = None  # the client's policy; both are dropped when the handshake succeeds
    policy: Ad | None = None  # the server's answer
    method: str = ""  # the authentication that succeeded
    no_method_left: bool = False  # the server answered an offer with "none"
    return_code: str = ""  # empty while sealed
    user: str = ""

    cipher: str = ""  # of its session's key, if it has one
    encrypted: bool = False
    signed: bool = False
    sealed: bool = False  # some of it could not be read for want of a key
    exposed_secret: bool = False  # a claim id crossed unencrypted

    # The payload, after the handshake.
    client_messages: int = 0
    server_messages: int = 0
    request_at: float = 0.0
    reply_at: float = 0.0

    # UDP only, and only if fragmented.
    process: bytes = b""
    message_number: int = -1
    checksum: int = -1  # of a whole UDP message; tells it from others between the same ports

    def __init__(self, client: str, client_port: int, server: str, server_port: int, flow: Flow | None) -> None:
        self.client = client
        self.client_port = client_port
        self.server = server
        self.server_port = server_port
        self.flow = flow  # None for UDP
        self.attempts: list[Attempt] = []
        self.coverage = Coverage()  # complete once its flow is over, which can be later than `Ended`

    def flip(self) -> None:
        self.flipped = not self.flipped
        self.client, self.server = self.server, self.client
        self.client_port, self.server_port = self.server_port, self.client_port

    def count_message(self, side: int, time: float) -> None:
        if self.stage != PAYLOAD and self.stage != UNSEEN:
            return
        if side == CLIENT:
            self.client_messages += 1
            self.request_at = self.request_at or time
        else:
            self.server_messages += 1
            self.reply_at = self.reply_at or time

    def number(self) -> int | None:
        return self.flow.number if self.flow is not None else None

    def command_name(self) -> str:
        return command_name(self.command) if self.command >= 0 else ""

    def dialogue(self) -> str:
        command = COMMANDS.get(self.command)
        return command.dialogue if command is not None else ""

    def address(self, side: int) -> str:
        return self.client if side == CLIENT else self.server

    def port(self, side: int) -> int:
        return self.client_port if side == CLIENT else self.server_port

    def endpoint(self, side: int) -> str:
        address, port = self.address(side), self.port(side)
        return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"

    def end(self, side: int) -> End:
        assert self.flow is not None
        return self.flow.ends[side ^ self.flipped]

    def closed_by(self) -> int:
        """The side that sent the first FIN or reset, or NOBODY."""
        return NOBODY if self.flow is None or self.flow.closed_by == NOBODY else self.flow.closed_by ^ self.flipped

    def reset_by(self) -> int:
        return NOBODY if self.flow is None or self.flow.reset_by == NOBODY else self.flow.reset_by ^ self.flipped
