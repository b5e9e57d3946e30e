"""Who talked, on which version and security, how much, and how fast they were answered."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.pool.bus import Bus
from cedarscope.pool.connections import RequestAbandoned
from cedarscope.pool.directory import Directory
from cedarscope.pool.party import Party
from cedarscope.protocol.commands import CLIENT, SERVER, DialogueKind
from cedarscope.protocol.connection import NEW, PAYLOAD, RAW, UNSEEN
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionClosed, ConnectionOpened, UdpMessage
from cedarscope.records.transfer import TransferRecord
from cedarscope.records.update import Invalidation, SealedUpdate, Update
from cedarscope.wire.ciphers import AES

MAX_ROWS: Final = 200_000
NONE: Final = "none"
UNNAMED: Final = "(unknown)"  # a command that is encrypted, or whose start the capture lacks


class DaemonUse:
    """The traffic of one kind of daemon, or of the tools, on one machine."""

    version: str = ""
    commands: int = 0  # that it issued
    bytes: int = 0  # of those conversations, both ways

    def __init__(self, address: str, kind: str, behind: str) -> None:
        self.address = address
        self.kind = kind
        self.behind = behind  # the machine's name, where its address alone does not say which it is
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
    # The requests that their clients gave up on, and the longest that one waited.
    unanswered: int = 0
    longest_unanswered: float = 0.0

    def __init__(self, name: str) -> None:
        self.name = name


class _Account:
    """Where one conversation's bytes go, and how many have gone there."""

    bytes: int = 0
    prepaid: bool = False  # the command that opened it is counted, and its first message is still to come
    is_identified: bool = False  # an update has said who the client is

    def __init__(self, client: DaemonUse, use: CommandUse) -> None:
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
    def __init__(self, bus: Bus, directory: Directory) -> None:
        self.daemons: Bounded[tuple[str, str, str], DaemonUse] = bus.table("daemons", "daemons", MAX_ROWS)
        self.commands: Bounded[str, CommandUse] = bus.table("daemons", "commands", MAX_ROWS)
        # How many connections and UDP messages each address took part in.
        self.parties: Bounded[str, int] = bus.table("daemons", "addresses", MAX_ROWS)
        self.connections = 0  # that spoke CEDAR
        self.other_connections = 0
        self.datagrams = 0  # whole UDP messages
        self.transfers = 0
        self._directory = directory
        self._accounts: dict[int, _Account] = {}  # of the open connections that are past their handshake
        bus.subscribe(ConnectionOpened, self._opened)
        bus.subscribe(ConnectionClosed, self._closed)
        bus.subscribe(UdpMessage, self._udp_message)
        bus.subscribe(Update, self._update)
        bus.subscribe(Invalidation, self._invalidation)
        bus.subscribe(SealedUpdate, self._sealed_update)
        bus.subscribe(TransferRecord, self._transfer)
        bus.subscribe(RequestAbandoned, self._abandoned)

    def conversations(self) -> int:
        return self.connections + self.datagrams

    def _opened(self, event: ConnectionOpened) -> None:
        connection = event.connection
        if connection.socket_pair:
            return
        account = self._accounts[connection.id] = self._open(connection)
        account.prepaid = connection.stage != UNSEEN

    def party(self, daemon: DaemonUse) -> Party:
        return Party(daemon.behind or self._directory.machine_at(daemon.address), daemon.address, daemon.kind)

    def _update(self, update: Update) -> None:
        account = self._accounts.get(update.connection.id)
        if account is not None and not account.is_identified:
            self._identify(account, update.connection)
        self._count_update(update.connection, update.type, update.size)

    def _identify(self, account: _Account, connection: ConnectionRecord) -> None:
        """Only its first ad may show which machine behind a NAT a client is, or that it is a forwarding collector."""
        guessed, account.client = account.client, self._daemon(connection, CLIENT)
        account.is_identified = True
        guessed.commands -= account.prepaid
        account.client.commands += account.prepaid
        if guessed is not account.client and not (guessed.commands or guessed.bytes or guessed.version):
            self.daemons.pop((guessed.address, guessed.kind, guessed.behind))

    def _invalidation(self, query: Invalidation) -> None:
        self._count_update(query.connection, query.type, query.size)

    def _sealed_update(self, update: SealedUpdate) -> None:
        # It goes under the socket's first command, which it nearly always repeats.
        self._count_update(update.connection, "", update.size)

    def _count_update(self, connection: ConnectionRecord, name: str, size: int) -> None:
        """Each message on a socket that is kept open to the collector is a command of its own."""
        account = self._accounts.get(connection.id)
        if account is None:
            return
        use = self._use(name) if name else account.use
        if account.prepaid:
            account.prepaid = False
        else:
            account.add_command(use)
        account.add_bytes(use, size)

    def _udp_message(self, message: UdpMessage) -> None:
        account = self._open(message.connection)
        account.add_bytes(account.use, message.size)
        self.datagrams += 1
        self._note_parties(message.connection)

    def _transfer(self, transfer: TransferRecord) -> None:
        self.transfers += transfer.over

    def _abandoned(self, request: RequestAbandoned) -> None:
        use = self._use(request.connection.command_name() or UNNAMED)
        use.unanswered += 1
        use.longest_unanswered = max(use.longest_unanswered, request.seconds)

    def _closed(self, event: ConnectionClosed) -> None:
        connection = event.connection
        if connection.socket_pair:  # a startd's talk with its own starter names no daemon and no command
            self.connections += 1
            return
        if not connection.cedar:
            self.other_connections += 1
            return
        self.connections += 1
        account, tcp = self._accounts.pop(connection.id, None) or self._open(connection), connection.tcp
        account.add_bytes(account.use, max(0, tcp.ends[0].sent + tcp.ends[1].sent - account.bytes))
        if tcp.round_trip and connection.stage == PAYLOAD and 0 < connection.request_at <= connection.reply_at:
            _time_reply(connection, account.use)
        self._note_parties(connection)

    def _open(self, connection: ConnectionRecord) -> _Account:
        account = _Account(self._daemon(connection, CLIENT), self._use(connection.command_name() or UNNAMED))
        if connection.stage != UNSEEN or connection.dialogue() != DialogueKind.UPDATES:  # those count one by one
            account.add_command(account.use)
        return account

    def _note_parties(self, connection: ConnectionRecord) -> None:
        """Only at a conversation's end is it known whether the payload was encrypted."""
        method, cipher = method_of(connection), cipher_of(connection)
        for side, version in ((CLIENT, connection.client_version), (SERVER, connection.server_version)):
            daemon = self._daemon(connection, side)
            daemon.version = version or daemon.version
            if method:
                daemon.methods.add(method)
            if cipher:
                daemon.ciphers.add(cipher)
        self.parties.put(connection.client, (self.parties.get(connection.client) or 0) + 1)
        if connection.server != connection.client:
            self.parties.put(connection.server, (self.parties.get(connection.server) or 0) + 1)

    def _daemon(self, connection: ConnectionRecord, side: int) -> DaemonUse:
        address, directory = connection.address(side), self._directory
        behind = directory.machine(connection, side) if directory.is_shared(address) else ""
        key = (address, directory.daemon(connection, side), behind)
        return self.daemons.get(key) or self.daemons.put(key, DaemonUse(*key))

    def _use(self, name: str) -> CommandUse:
        return self.commands.get(name) or self.commands.put(name, CommandUse(name))


def daemon_seconds(connection: ConnectionRecord) -> float:
    """Seen from the point of capture, a reply takes the daemon's time and the round trip from there to the daemon."""
    return max(0.0, connection.reply_at - connection.request_at - connection.tcp.server_round_trip)


def _time_reply(connection: ConnectionRecord, use: CommandUse) -> None:
    seconds = daemon_seconds(connection)
    use.replies += 1
    use.network_seconds += connection.tcp.round_trip
    use.daemon_seconds += seconds
    use.slowest = max(use.slowest, seconds)


def method_of(connection: ConnectionRecord) -> str:
    """As HTCondor names it, or nothing for a session that was authenticated on another connection."""
    if connection.method or connection.stage != PAYLOAD:
        return connection.method
    if connection.handshake == RAW or connection.handshake == NEW:
        return NONE
    if connection.session.startswith("family:"):
        return "FAMILY"
    return "MATCH" if connection.session.startswith(("<", "filetrans.<", "admin_<")) else ""


def cipher_of(connection: ConnectionRecord) -> str:
    """What encrypted the payload, or nothing if the capture does not show. A session may have a key and not use it."""
    if connection.stage != PAYLOAD:
        return ""
    if connection.encrypted or connection.cipher == AES:
        return connection.cipher
    return NONE if connection.client_messages else ""
