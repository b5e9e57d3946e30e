"""Connections that never reach a daemon."""

from typing import Final

from cedarscope.findings.dial_rule import DialRule, what_happened
from cedarscope.findings.kind import CONNECTION, NETWORK_OR_DAEMON, Cause, Kind, Threshold
from cedarscope.findings.occurrence import ADMIN, ERROR, NETWORK, Occurrence
from cedarscope.findings.restarts import WHILE_RESTARTING
from cedarscope.findings.transfer_words import AFTER_A_TRANSFER
from cedarscope.pool.connections import FILTERED, NOT_LISTENING
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.records.connection import ConnectionRecord

# By failure: what follows from it, what to do, and who can.
_MEANINGS: Final = {
    NOT_LISTENING: (", so nothing listens there", "Start the daemon; see the MasterLog there.", ADMIN),
    FILTERED: (
        ", so a firewall drops the packets or the host is down",
        "Check that the host is up, then open the port in the firewalls on the way.",
        NETWORK,
    ),
    "prohibited": ("", "Open the port in that firewall.", NETWORK),
    "port-unreachable": ("", "Open the port in that firewall.", NETWORK),
    "no-route": ("", "Check that the host is up, and the routes to it.", NETWORK),
}

KIND: Final = Kind(
    name="connect-failed",
    family=NETWORK_OR_DAEMON,
    severity=ERROR,
    rule="A connection is refused, meets an ICMP error, or goes unanswered for `connect_seconds`",
    keyless="yes",
    log_line="CEDAR:6001:Failed to connect",
    advice="Check that the daemon is up, and the firewalls on the way to its port.",
    thresholds=(Threshold("connect_seconds", 3.0, "SYNs go unanswered for this long"),),
    explained_by=(Cause("ccb-failed unreachable-address", CONNECTION), AFTER_A_TRANSFER, WHILE_RESTARTING),
    tolerated_holes=0.5,
)


class ConnectFailed(DialRule):
    def judge(self, dial: ConnectionRecord, failure: str, now: float) -> Occurrence | None:
        if not self.pool.directory.is_condor_port(dial.server, dial.server_port):
            return None
        meaning, advice, fix_by = _MEANINGS[failure]
        summary = (
            f"{self.party(dial, CLIENT).host()} could not connect to port {dial.server_port} of "
            f"{self.party(dial, SERVER).host()}: {what_happened(dial, failure)}{meaning}."
        )
        occurrence = self.draft_on(dial, SERVER, summary, dial.tcp.started, dial.tcp.first_frame)
        occurrence.advice, occurrence.fix_by, occurrence.variant = advice, fix_by, failure
        occurrence.brief = "a new attempt found nobody there"
        occurrence.evidence = {"cause": failure, "port": dial.server_port, "icmp_from": dial.tcp.icmp_from or None}
        return occurrence
