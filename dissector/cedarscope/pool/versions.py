"""Which version each daemon runs. A capture that began late has few handshakes, so the ads are read too."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.pool.bus import Bus
from cedarscope.pool.directory import Directory
from cedarscope.pool.party import Party
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.protocol.handshake import version_in
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionClosed, UdpMessage
from cedarscope.records.excerpt import Excerpt
from cedarscope.records.update import Update

MAX_DAEMONS: Final = 200_000
_REPLIES: Final = " ".join(
    [
        f"QUERY_{kind}_ADS_REPLY"
        for kind in [
            "STARTD",
            "SCHEDD",
            "MASTER",
            "SUBMITTOR",
            "COLLECTOR",
            "NEGOTIATOR",
            "ANY",
            "MULTIPLE",
            "MULTIPLE_PVT",
        ]
    ]
)
_AD_PATHS: Final = "ads.CondorVersion ads.MyAddress ads.Machine ads.MyType"
_MAKERS: Final = {  # of each type of ad
    "Machine": "startd",
    "Slot": "startd",
    "StartD": "startd",
    "Scheduler": "schedd",
    "Submitter": "schedd",
    "DaemonMaster": "master",
    "Collector": "collector",
    "Negotiator": "negotiator",
}


class Versions:
    """It reads every ad of every reply to a query, so it is made only on request."""

    def __init__(self, bus: Bus, directory: Directory) -> None:
        # When each daemon was first and last seen to run each version.
        self.seen: Bounded[tuple[Party, str], tuple[float, float]] = bus.table("daemons", "daemons", MAX_DAEMONS)
        self._directory = directory
        bus.subscribe(ConnectionClosed, lambda event: self._handshake(event.connection))
        bus.subscribe(UdpMessage, lambda event: self._handshake(event.connection))
        bus.subscribe(Update, self._update)
        bus.read(_REPLIES, _AD_PATHS, self._reply)

    def _handshake(self, connection: ConnectionRecord) -> None:
        for side, version in ((CLIENT, connection.client_version), (SERVER, connection.server_version)):
            if version:
                self._note(self._directory.party(connection, side), version, connection.tcp.started)

    def _update(self, update: Update) -> None:
        origin, sender = update.origin, self._directory.party(update.connection, CLIENT)
        if origin.version and sender.daemon != "tool":  # a tool sends whatever ad it is given
            maker = self._maker(origin.sinful, origin.machine, "") if origin.forwarded else sender
            self._note(maker, origin.version, update.time)

    def _reply(self, reply: Excerpt) -> None:
        columns = [reply.values[path] or () for path in _AD_PATHS.split()]
        for banner, sinful, machine, kind in zip(*columns, strict=True):
            version = version_in(banner) if isinstance(banner, str) else ""
            if version and (sinful or machine):
                maker = self._maker(str(sinful or ""), str(machine or ""), _MAKERS.get(str(kind), ""))
                self._note(maker, version, reply.time)

    def _maker(self, address: str, machine: str, daemon: str) -> Party:
        sinful = self._directory.sinful(address)
        return Party(sinful.alias or machine, sinful.host, daemon or sinful.daemon)

    def _note(self, party: Party, version: str, time: float) -> None:
        first, last = self.seen.get((party, version)) or (time, time)
        self.seen.put((party, version), (min(first, time), max(last, time)))
