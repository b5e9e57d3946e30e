"""Who is who, as the daemons say it of themselves. No name is ever looked up.

An address names a machine only while one machine calls it its own. A NAT's address has several behind it, so there each
connection is known only by what is said on it.
"""

from collections.abc import Collection
from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.pool.bus import Bus
from cedarscope.pool.party import Party, daemon_of_command
from cedarscope.pool.sinful import Sinful, daemon_of_sock, parse_sinful
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.protocol.signs import WELL_KNOWN_PORT
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionClosed, ConnectionOpened, UdpMessage
from cedarscope.records.update import Origin, Update

MAX_HOSTS: Final = 200_000
_MAX_CACHED: Final = 20_000  # daemons' own addresses; one that is forgotten is merely parsed again
_MAX_NAME: Final = 253  # DNS's limit


class Address:
    """What is known of one IP address."""

    dialled_as: str = ""  # a name that clients were configured with, which may be a mere alias in DNS
    is_gateway: bool = False  # some daemon speaks from it and gives another address as its own

    def __init__(self) -> None:
        self.owners: list[str] = []  # the machines that give it as their own

    def machine(self) -> str:
        if self.is_gateway or len(self.owners) > 1:
            return ""
        return self.owners[0] if self.owners else self.dialled_as


class Directory:
    def __init__(self, bus: Bus) -> None:
        self.addresses: Bounded[str, Address] = bus.table("daemons", "addresses", MAX_HOSTS)
        self.machines: Bounded[str, str] = bus.table("daemons", "machines", MAX_HOSTS)  # where each last spoke from
        # These turn over with the shadows and starters, each of which has an address of its own.
        self._sinfuls: Bounded[str, Sinful] = Bounded(_MAX_CACHED)
        self._learned: Bounded[str, str] = Bounded(_MAX_CACHED)  # where each sinful was last heard from
        self._endpoints: Bounded[tuple[str, int], bool] = Bounded(MAX_HOSTS)
        self._late: Bounded[int, Party] = Bounded(MAX_HOSTS)  # by twice the connection's id, plus the side
        self._advertised: Bounded[str, Party] = Bounded(MAX_HOSTS)
        bus.subscribe(ConnectionOpened, self._opened)
        bus.subscribe(ConnectionClosed, self._closed)
        bus.subscribe(UdpMessage, self._udp_message)

    def party(self, connection: ConnectionRecord, side: int) -> Party:
        late = self._late.get(2 * connection.id + side)
        if late is not None:
            return late
        daemon = self.daemon(connection, side)
        return Party(self._machine_of(connection, side, daemon), connection.address(side), daemon)

    def machine(self, connection: ConnectionRecord, side: int) -> str:
        """The machine of `party`, without the cost of making one."""
        late = self._late.get(2 * connection.id + side)
        return self._machine_of(connection, side, self.daemon(connection, side)) if late is None else late.machine

    def daemon(self, connection: ConnectionRecord, side: int) -> str:
        """Such as "startd" or "tool", or nothing if the connection does not say."""
        late = self._late.get(2 * connection.id + side)
        if late is not None:
            return late.daemon
        if side == CLIENT:
            stated = (connection.subsystem or connection.client_name.partition(" ")[0]).lower()
            named = stated[:_MAX_NAME] if stated.isalpha() else self.sinful(connection.client_sinful).daemon
        else:
            named = self.sinful(connection.server_sinful).daemon or daemon_of_sock(connection.shared_port_id)
        command = connection.wanted_command()
        return named or daemon_of_command(command, side)

    def at(self, address: str, daemon: str = "") -> Party:
        """A party of which only the address is known."""
        return Party(self.machine_at(address), address, daemon)

    def named(self, party: Party) -> Party:
        """A party with no name gets the one that its address has since been learned to have."""
        return party if party.machine else self.at(party.address, party.daemon)

    def maker(self, origin: Origin, name: str, daemon: str = "") -> Party:
        """The machine that an ad of this name is of, going by the ad alone, whoever sent or listed it."""
        sinful = self.sinful(origin.sinful)
        machine = sinful.alias or origin.machine or name.rpartition("@")[2]
        return Party(machine, self.machines.get(machine) or sinful.host, daemon)

    def machine_at(self, address: str) -> str:
        known = self.addresses.get(address)
        return "" if known is None else known.machine()

    def name(self, address: str) -> str:
        return self.machine_at(address) or address

    def host(self, address: str) -> str:
        return self.at(address).host()

    def hosts_at(self, addresses: Collection[str]) -> set[str]:
        """The names of the machines that speak from these addresses, and the addresses that have no name."""
        behind = {name: address for name, address in self.machines.items.items() if address in addresses}
        gateways = set(behind.values())
        return {self.name(address) for address in addresses if address not in gateways} | behind.keys()

    def is_shared(self, address: str) -> bool:
        """Whether several machines may speak from it."""
        known = self.addresses.get(address)
        return known is not None and (known.is_gateway or len(known.owners) > 1)

    def advertiser_of(self, address: str) -> Party | None:
        """Who gives this address to be dialled, with no CCB broker, though it speaks from another."""
        return self._advertised.get(address)

    def sinful(self, text: str) -> Sinful:
        """Also takes a claim id, which starts with its startd's address."""
        known = self._sinfuls.get(text)
        if known is not None:
            return known
        address = text.partition(">")[0] + ">"
        return self._sinfuls.put(text, parse_sinful(text) if address == text else self.sinful(address))

    def is_condor_port(self, address: str, port: int) -> bool:
        return port == WELL_KNOWN_PORT or (address, port) in self._endpoints.items

    def identify(self, connection: ConnectionRecord, side: int, party: Party) -> None:
        """Identity that is learned late applies to the whole connection."""
        self._late.put(2 * connection.id + side, party)

    def learn_sender(self, update: Update) -> Party:
        """Who sent an update. Its ad speaks for the sender, unless a collector forwards it or a tool sends it."""
        connection, origin = update.connection, update.origin
        sender = self.party(connection, CLIENT)
        if origin.forwarded:
            sender = sender.as_daemon("collector")
        elif sender.daemon != "tool" and not self.sinful(connection.client_sinful).alias:
            machine = self.sinful(origin.sinful).alias or origin.machine[:_MAX_NAME]
            self._learn(origin.sinful, connection.client, machine)
            sender = Party(machine or sender.machine, sender.address, sender.daemon)
        if not connection.is_udp:
            self.identify(connection, CLIENT, sender)
        return sender

    def _machine_of(self, connection: ConnectionRecord, side: int, daemon: str) -> str:
        address = connection.address(side)
        if side == SERVER and daemon == "collector" and (machine := self.machine_at(address)):
            return machine
        text = connection.client_sinful if side == CLIENT else connection.server_sinful
        if not text and daemon in ("startd", "starter"):
            text = claim_of_session(connection)
        sinful = self.sinful(text)
        # Old versions give no alias, but the ads tell whose the address is.
        return sinful.alias or self.machine_at(sinful.host or address)

    def _opened(self, event: ConnectionOpened) -> None:
        self._learn_connection(event.connection)

    def _udp_message(self, event: UdpMessage) -> None:
        self._learn_connection(event.connection)

    def _closed(self, event: ConnectionClosed) -> None:
        connection = event.connection
        if connection.command >= 0:
            self._learn_connection(connection)
        elif connection.cedar or self.is_condor_port(connection.server, connection.server_port):
            self._note_hosts(connection)

    def _note_hosts(self, connection: ConnectionRecord) -> None:
        self._address(connection.client)
        self._address(connection.server)

    def _learn_connection(self, connection: ConnectionRecord) -> None:
        self._note_hosts(connection)
        if not connection.flipped and not connection.socket_pair and connection.server_port != WELL_KNOWN_PORT:
            self._endpoints.put((connection.server, connection.server_port), True)
        client, server = connection.client_sinful, connection.server_sinful
        if client and self._learned.get(client) != connection.client:
            self._learn(client, connection.client, self.sinful(client).alias)
        if server and self._learned.get(server) != connection.server:
            sinful = self.sinful(server)
            if self.daemon(connection, SERVER) != "collector":
                self._learn(server, connection.server, sinful.alias)
            elif sinful.alias:  # every other daemon's address comes from its own ad
                self._address(connection.server).dialled_as = sinful.alias
                self._learned.put(server, connection.server)

    def _learn(self, text: str, speaks_from: str, machine: str) -> None:
        sinful = self.sinful(text)
        if text:
            self._learned.put(text, speaks_from)
        if sinful.host:
            self._endpoints.put((sinful.host, sinful.port), True)
        if sinful.host and speaks_from not in sinful.addresses:
            self._address(speaks_from).is_gateway = True
            if not sinful.has_ccb:
                self._advertised.put(sinful.host, Party(machine, speaks_from, sinful.daemon))
        if machine:
            self.machines.put(machine, speaks_from)
            for address in sinful.addresses or (speaks_from,):
                owners = self._address(address).owners
                if machine not in owners and len(owners) < 2:
                    owners.append(machine)

    def _address(self, address: str) -> Address:
        return self.addresses.get(address) or self.addresses.put(address, Address())


def claim_of_session(connection: ConnectionRecord) -> str:
    """The public id of the claim whose session a connection uses, or nothing. It shows even with no key."""
    session = connection.session.removeprefix("filetrans.")
    return session if session.startswith("<") else ""
