"""Clients that are not HTCondor."""

from typing import Final

from cedarscope.findings.kind import NETWORK_OR_DAEMON, Kind
from cedarscope.findings.occurrence import NOTE
from cedarscope.findings.rule import Rule, RuleSetting
from cedarscope.findings.words import counted
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.records.events import ConnectionClosed
from cedarscope.streams.flow import NOBODY

KIND: Final = Kind(
    name="stray-traffic",
    family=NETWORK_OR_DAEMON,
    severity=NOTE,
    rule="Something other than CEDAR connects to an HTCondor port",
    keyless="yes",
    log_line="Incoming packet header unrecognized",
    advice="Harmless apart from the log lines. Exempt the port from scanners and health checks.",
)


class StrayTraffic(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self.bus.subscribe(ConnectionClosed, self._closed)

    def _closed(self, event: ConnectionClosed) -> None:
        connection, tcp = event.connection, event.connection.tcp
        if connection.cedar or not (tcp.syns and tcp.accepted) or tcp.closed_by == NOBODY:
            return
        if not connection.is_whole() or not self.sight.is_condors(connection):
            return
        sent = connection.end(CLIENT).sent
        what = f"sent {counted(sent, 'byte')} of something other than CEDAR" if sent else "left without a word"
        summary = (
            f"{self.party(connection, CLIENT).host()} connected to HTCondor's port {connection.server_port} on "
            f"{self.party(connection, SERVER).host()} and {what}, as a scanner or a health check does."
        )
        occurrence = self.draft_on(connection, CLIENT, summary, tcp.started, tcp.first_frame)
        occurrence.evidence = {"source": connection.client, "bytes": sent}
        self.store.report(occurrence)
