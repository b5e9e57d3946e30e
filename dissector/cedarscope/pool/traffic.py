"""Who talked, on which version and security, how much, and how fast they were answered."""

from typing import Final

from cedarscope.pool.directory import daemon_of
from cedarscope.protocol.commands import CLIENT, INVALIDATE, SERVER, UPDATE, DialogueKind
from cedarscope.protocol.connection import NEW, PAYLOAD, RAW, UNSEEN, Connection
from cedarscope.protocol.events import Message
from cedarscope.streams.flow import Flow
from cedarscope.wire.ciphers import AES

MAX_ROWS: Final = 200_000
NONE: Final = "none"
UNNAMED: Final = "(unknown)"  # a command that is encrypted, or whose start the capture lacks


class Daemon:
    """One kind of daemon, or the tools, on one host."""

    version: str = ""
    commands: int = 0  # that it issued
    bytes: int = 0  # of those conversations, both ways
    heard: float = 0.0  # the time of their last message

    def __init__(self, address: str, kind: str) -> None:
        self.address = address
        self.kind = kind
        self.methods: set[str] = set()
        self.ciphers: set[str] = set()


class CommandUse:
    count: int = 0
    bytes: int = 0
    # Totals over the commands that had a reply, on connections whose opening gave a round-trip time.
    replies: int = 0
    network_seconds: float = 0.0
    daemon_seconds: float = 0.0
    slowest: float = 0.0

    def __init__(self, name: str) -> None:
        self.name = name


class _Account:
    """Where one conversation's bytes go, and how many have gone there."""

    bytes: int = 0

    def __init__(self, client: Daemon, use: CommandUse) -> None:
        self.client = client
        self.use = use

    def add_command(self, use: CommandUse) -> None:
        self.client.commands += 1
        use.count += 1

    def add_bytes(self, use: CommandUse, size: int) -> None:
        self.bytes += size
        self.client.bytes += size
        use.bytes += size


class Traffic:
    def __init__(self) -> None:
        self.daemons: dict[tuple[str, str], Daemon] = {}
        self.commands: dict[str, CommandUse] = {}
        self.connections = 0  # that spoke CEDAR
        self.other_connections = 0
        self.datagrams = 0  # whole UDP messages
        self.parties: dict[str, int] = {}  # how many of those connections and datagrams each address took part in
        self.transfers = 0
        self._accounts: dict[Connection, _Account] = {}  # of the open connections that are past their handshake

    def conversations(self) -> int:
        return self.connections + self.datagrams

    def opened(self, connection: Connection) -> None:
        earlier = self._accounts.get(connection)
        account = self._accounts[connection] = self._open(connection)
        if earlier is not None:  # CCB passes the connection on to another command
            account.bytes = earlier.bytes

    def message(self, message: Message) -> None:
        connection = message.connection
        account = self._accounts.get(connection)
        if account is None:
            return
        use = account.use
        if message.side == CLIENT and connection.is_later_update():
            # An encrypted one goes under the socket's first command, which it nearly always repeats.
            if message.layout.topic == UPDATE or message.layout.topic == INVALIDATE:
                use = self._use(message.layout.name)
            account.add_command(use)
        account.add_bytes(use, message.size)
        account.client.heard = message.time
        if connection.flow is None:
            self.datagrams += 1
            self._close(connection)

    def ended(self, connection: Connection) -> None:
        flow = connection.flow
        if flow is None or not connection.cedar:
            self.other_connections += 1
            return
        self.connections += 1
        account = self._accounts.get(connection) or self._open(connection)
        # The rest is the handshake, framing, and file data that never made a whole message.
        account.add_bytes(account.use, max(0, flow.ends[0].sent + flow.ends[1].sent - account.bytes))
        if flow.round_trip and connection.stage == PAYLOAD and 0 < connection.request_at <= connection.reply_at:
            _time_reply(connection, flow, account.use)
        self._close(connection)

    def _open(self, connection: Connection) -> _Account:
        account = _Account(self._daemon(connection, CLIENT), self._use(connection.command_name() or UNNAMED))
        if connection.stage != UNSEEN or connection.dialogue() != DialogueKind.UPDATES:  # those are counted one by one
            account.add_command(account.use)
        return account

    def _close(self, connection: Connection) -> None:
        """Only now is it known whether the payload was encrypted."""
        self._accounts.pop(connection, None)
        method, cipher = _method(connection), _cipher(connection)
        for side, version in ((CLIENT, connection.client_version), (SERVER, connection.server_version)):
            daemon = self._daemon(connection, side)
            daemon.version = version or daemon.version
            if method:
                daemon.methods.add(method)
            if cipher:
                daemon.ciphers.add(cipher)
        self._count_party(connection.client)
        if connection.server != connection.client:
            self._count_party(connection.server)

    def _count_party(self, address: str) -> None:
        if address in self.parties or len(self.parties) < MAX_ROWS:
            self.parties[address] = self.parties.get(address, 0) + 1

    def _daemon(self, connection: Connection, side: int) -> Daemon:
        address, kind = connection.address(side), daemon_of(connection, side)
        daemon = self.daemons.get((address, kind))
        if daemon is None:
            daemon = Daemon(address, kind)
            if len(self.daemons) < MAX_ROWS:
                self.daemons[address, kind] = daemon
        return daemon

    def _use(self, name: str) -> CommandUse:
        use = self.commands.get(name)
        if use is None:
            use = CommandUse(name)
            if len(self.commands) < MAX_ROWS:
                self.commands[name] = use
        return use


def _time_reply(connection: Connection, flow: Flow, use: CommandUse) -> None:
    # Seen from the point of capture, a reply takes the daemon's time and the round trip from there to the daemon.
    to_daemon = flow.round_trip - flow.callee_round_trip if connection.flipped else flow.callee_round_trip
    seconds = max(0.0, connection.reply_at - connection.request_at - to_daemon)
    use.replies += 1
    use.network_seconds += flow.round_trip
    use.daemon_seconds += seconds
    use.slowest = max(use.slowest, seconds)


def _method(connection: Connection) -> str:
    """As HTCondor names it, or nothing for a session that was authenticated on another connection."""
    if connection.method or connection.stage != PAYLOAD:
        return connection.method
    if connection.handshake == RAW or connection.handshake == NEW:
        return NONE
    if connection.session.startswith("family:"):
        return "FAMILY"
    return "MATCH" if connection.session.startswith(("<", "filetrans.<", "admin_<")) else ""


def _cipher(connection: Connection) -> str:
    """What encrypted the payload, or nothing if the capture does not show. A session may have a key and not use it."""
    if connection.stage != PAYLOAD:
        return ""
    if connection.encrypted or connection.cipher == AES:
        return connection.cipher
    return NONE if connection.client_messages else ""
