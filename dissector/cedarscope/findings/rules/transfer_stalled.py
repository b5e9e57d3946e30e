"""Sandbox transfers that stand still."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.kind import CONNECTION, TRANSFERS, Cause, Kind, Threshold
from cedarscope.findings.occurrence import ERROR, NETWORK, NOTE, WARNING, Occurrence
from cedarscope.findings.rule import RuleSetting
from cedarscope.findings.transfer_words import cite_transfer, sandbox_name
from cedarscope.findings.wait_rule import WaitRule
from cedarscope.findings.words import duration, quote
from cedarscope.pool.connections import WaitEnded
from cedarscope.pool.transfers import TOGETHER, TransferEnded
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import Wait
from cedarscope.streams.flow import NOBODY

_DRAINING: Final = 3.0  # seconds that the last bytes sent may take to be acknowledged
_MAX_STALLS: Final = 10  # of one transfer, that are shown with its end

KIND: Final = Kind(
    name="transfer-stalled",
    family=TRANSFERS,
    severity=WARNING,
    rule="A file makes no progress for `stall_seconds`",
    keyless="yes",
    log_line="",
    advice="Check the disk and the load on the slow side.",
    thresholds=(Threshold("stall_seconds", 30.0, "a transfer makes no progress for this long"),),
    explained_by=(Cause("mtu-black-hole", CONNECTION),),
    tolerated_holes=0.1,
)


class TransferStalled(WaitRule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self._stalls: Bounded[int, list[Occurrence]] = self.bus.table()  # by connection, while its transfer lasts
        self.bus.subscribe(TransferEnded, self._transfer_ended)

    def judge(self, wait: Wait, now: float) -> Occurrence | None:
        if now - wait.since < self.thresholds["stall_seconds"]:
            return None
        connection, transfer = wait.connection, self.pool.transfers.waiting_in(wait)
        if transfer is None or self.sight.went_out_of_sight(connection.tcp.last_packet):
            return None
        sending, receiving = connection.end(transfer.sender), connection.end(transfer.receiver)
        if sending.last_acked > wait.since + _DRAINING:
            return None
        sender, receiver = self.who(connection, transfer.sender), self.who(connection, transfer.receiver)
        slow = transfer.receiver if receiving.zero_window_since else transfer.sender
        host = self.party(connection, slow).host()
        advice = f"Check the disk and the load on {host}, and whether the process is stopped."
        if receiving.zero_window_since:
            cause, why = (
                "receiver",
                f"{receiver} stopped reading (its TCP window is zero), while {sender} had more to send",
            )
        elif not sending.retries:
            cause, why = (
                "sender",
                f"{sender} stopped sending, though {receiver} had taken everything and had room for more",
            )
        else:
            cause = "path"
            why = (
                f"{sender} keeps retransmitting, and {receiver} does not acknowledge, so the path is losing packets "
                "or that host is down"
            )
            advice = "Check that the receiving host is up, then the links and firewalls between the two."
        summary = (
            f"The transfer of {sandbox_name(transfer)} stood still for at least {duration(now - wait.since)}: {why}."
        )
        occurrence = self.draft_on(connection, slow, summary, wait.since, wait.frame)
        cite_transfer(occurrence, transfer, self.pool.transfers.run_of(connection))
        occurrence.advice, occurrence.variant, occurrence.evidence["cause"] = advice, cause, cause
        if cause == "path":
            occurrence.fix_by = NETWORK
        if transfer.current is not None and transfer.current.name is not None:
            occurrence.evidence["file"] = quote(transfer.current.name)
        self._stalls.put(connection.id, [*(self._stalls.get(connection.id) or [])[:_MAX_STALLS], occurrence])
        return occurrence

    def follow(self, occurrence: Occurrence, wait: Wait, connection: ConnectionRecord) -> None:
        occurrence.evidence["stalled_seconds"] = round(occurrence.last - wait.since)
        # Window probes and retransmissions thin out, but a sender that has stopped says nothing at all.
        is_sure = self.is_confirmed(wait, connection, _DRAINING) or not self.sight.may_have_lost(
            wait.since, wait.since + 1
        )
        occurrence.severity = WARNING if is_sure else NOTE

    def conclude(self, occurrence: Occurrence, ended: WaitEnded) -> None:
        connection, closer = ended.connection, ended.connection.closed_by()
        gave_up = closer != NOBODY and self.party(connection, closer) != occurrence.parties[0]
        if gave_up and connection.closing()[0] - occurrence.last <= TOGETHER:
            waited = duration(connection.closing()[0] - occurrence.first)
            occurrence.summary += f" After {waited}, {self.who(connection, closer)} gave up, and the transfer failed."
            occurrence.severity = ERROR
            self.store.revise(occurrence)
        else:
            super().conclude(occurrence, ended)

    def _transfer_ended(self, ended: TransferEnded) -> None:
        transfer = ended.transfer
        for stall in self._stalls.pop(transfer.connection.id) or []:
            stall.transfers = [transfer for _ in stall.transfers]  # so that a report shows how it went on
            self.store.revise(stall)
