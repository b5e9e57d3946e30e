"""Who talked, on which version and security, how much, and how fast they were answered."""

from typing import Final

from cedarscope.pool.directory import daemon_of
from cedarscope.protocol.commands import CLIENT, INVALIDATE, SERVER, UPDATE
from cedarscope.protocol.connection import NEW, RAW, UNSEEN, Connection
from cedarscope.protocol.events import Message

MAX_ROWS: Final = 200_000


class Daemon:
    """One kind of daemon, or the tools, on one host."""

    version: str = ""
    commands: int = 0  # that it issued
    bytes: int = 0  # of those commands' payloads, both ways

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


class Traffic:
    def __init__(self) -> None:
        self.daemons: dict[tuple[str, str], Daemon] = {}
        self.commands: dict[str, CommandUse] = {}
        self.connections = 0  # that spoke CEDAR
        self.other_connections = 0
        self.datagrams = 0  # whole UDP messages
        self.parties: dict[str, int] = {}  # how many of those each address took part in
        self.transfers = 0
        self._clients: dict[Connection, Daemon] = {}  # of the open TCP connections

    def conversations(self) -> int:
        return self.connections + self.datagrams

    def opened(self, connection: Connection) -> None:
        client = self._meet(connection)
        if connection.flow is None:
            self.datagrams += 1
            self._count_parties(connection)
        if connection.stage != UNSEEN:
            client.commands += 1
            self._use(connection.command_name() or "SEALED").count += 1

    def message(self, message: Message) -> None:
        connection, layout = message.connection, message.layout
        if not (connection.client_messages or connection.server_messages):
            return  # the handshake
        client = self._clients.get(connection) or self._meet(connection)
        client.bytes += message.size
        name = layout.name if layout.topic in (UPDATE, INVALIDATE) else connection.command_name() or "SEALED"
        use = self._use(name)
        use.bytes += message.size
        if message.side == CLIENT and connection.is_later_update():
            client.commands += 1
            use.count += 1
        elif message.side == SERVER and connection.server_messages == 1 and connection.request_at:
            self._time_reply(connection, use)

    def ended(self, connection: Connection) -> None:
        if not connection.cedar:
            self.other_connections += 1
            return
        if connection not in self._clients and connection.handshake:  # it never got past the handshake
            self._meet(connection)
        self._clients.pop(connection, None)
        self.connections += 1
        self._count_parties(connection)

    def _count_parties(self, connection: Connection) -> None:
        for address in {connection.client, connection.server}:
            if address in self.parties or len(self.parties) < MAX_ROWS:
                self.parties[address] = self.parties.get(address, 0) + 1

    def _time_reply(self, connection: Connection, use: CommandUse) -> None:
        flow = connection.flow
        if flow is None or not flow.round_trip:
            return
        # Seen from the point of capture, a reply takes the daemon's time and the round trip from there to the daemon.
        to_daemon = flow.round_trip - flow.callee_round_trip if connection.flipped else flow.callee_round_trip
        seconds = max(0.0, connection.reply_at - connection.request_at - to_daemon)
        use.replies += 1
        use.network_seconds += flow.round_trip
        use.daemon_seconds += seconds
        use.slowest = max(use.slowest, seconds)

    def _meet(self, connection: Connection) -> Daemon:
        client, server = self._daemon(connection, CLIENT), self._daemon(connection, SERVER)
        client.version = connection.client_version or client.version
        server.version = connection.server_version or server.version
        for daemon in (client, server):
            if (
                connection.method
                or connection.handshake == RAW
                or (connection.handshake == NEW and not connection.attempts)
            ):
                daemon.methods.add(connection.method or "none")
            if connection.stage != UNSEEN and connection.offer is None and (connection.cipher or not connection.sealed):
                daemon.ciphers.add(connection.cipher or "none")
        if connection.flow is not None:
            self._clients[connection] = client
        return client

    def _daemon(self, connection: Connection, side: int) -> Daemon:
        key = (connection.address(side), daemon_of(connection, side))
        daemon = self.daemons.get(key)
        if daemon is None:
            daemon = Daemon(*key)
            if len(self.daemons) < MAX_ROWS:
                self.daemons[key] = daemon
        return daemon

    def _use(self, name: str) -> CommandUse:
        use = self.commands.get(name)
        if use is None:
            use = CommandUse(name)
            if len(self.commands) < MAX_ROWS:
                self.commands[name] = use
        return use
