"""A daemon that advertises an address at which it cannot be reached."""

from typing import Final

from cedarscope.findings.dial_rule import DialRule, what_happened
from cedarscope.findings.kind import CONNECTION, NETWORK_OR_DAEMON, Cause, Kind
from cedarscope.findings.occurrence import ERROR, Occurrence
from cedarscope.findings.transfer_words import AFTER_A_TRANSFER
from cedarscope.pool.party import Party
from cedarscope.protocol.commands import CLIENT
from cedarscope.records.connection import ConnectionRecord

KIND: Final = Kind(
    name="unreachable-address",
    family=NETWORK_OR_DAEMON,
    severity=ERROR,
    rule="A daemon advertises an address that it does not speak from, with no CCB, and dialling it fails",
    keyless="yes",
    log_line="attempt to connect to ... failed",
    advice="Set NETWORK_INTERFACE to an address that others reach; behind NAT, CCB_ADDRESS or TCP_FORWARDING_HOST.",
    explained_by=(Cause("ccb-failed", CONNECTION), AFTER_A_TRANSFER),
    tolerated_holes=0.5,
)


class UnreachableAddress(DialRule):
    def judge(self, dial: ConnectionRecord, failure: str, now: float) -> Occurrence | None:
        directory = self.pool.directory
        owner = directory.advertiser_of(dial.server)
        if owner is None or not directory.is_condor_port(dial.server, dial.server_port):
            return None
        caller = self.party(dial, CLIENT)
        summary = (
            f"{owner.host()} advertises the address {dial.server}, which it does not speak from, and no CCB broker. "
            f"{caller.host()} dialled that address, but {what_happened(dial, failure)}."
        )
        dialled = Party(owner.machine, dial.server)
        occurrence = self.draft(summary, dial.tcp.started, dial.tcp.first_frame, owner.as_daemon(""), caller, dialled)
        occurrence.cite(dial)
        occurrence.variant, occurrence.brief = failure, "a new attempt found nobody there"
        occurrence.evidence = {
            "advertised": dial.server,
            "speaks_from": owner.address,
            "cause": failure,
            "port": dial.server_port,
            "icmp_from": dial.tcp.icmp_from or None,
        }
        return occurrence
