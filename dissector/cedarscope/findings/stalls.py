"""Sandbox transfers that stand still."""

from typing import Final

from cedarscope.findings.finding import NOTE, OBSERVED, Finding
from cedarscope.findings.rules import Court, Rules, is_two_way
from cedarscope.findings.transfers import draft_for, sandbox_name, unread_transfer
from cedarscope.findings.words import quote, sentence, span
from cedarscope.protocol.commands import DialogueKind
from cedarscope.protocol.connection import Connection
from cedarscope.protocol.events import Waiting
from cedarscope.protocol.sandbox import Transfer

_DRAINING: Final = 3.0  # seconds that the last bytes sent may take to be acknowledged
_CUT_OFF: Final = 1.0  # seconds between a flowing transfer's last packet and the end of the capture that shows it


class Stalls(Rules):
    def __init__(self, court: Court) -> None:
        super().__init__(court)
        self._reported: dict[Connection, tuple[float, Finding]] = {}  # with the start of the stall

    def forget(self, connection: Connection) -> None:
        self._reported.pop(connection, None)

    def waiting(self, event: Waiting) -> bool:
        """Returns whether the wait is inside a transfer's data, and so is judged here."""
        connection = event.connection
        transfer = event.transfer or (
            unread_transfer(connection) if connection.dialogue() == DialogueKind.TRANSFER else None
        )
        if transfer is None or not is_two_way(connection):
            return False
        sender, receiver = event.ends[transfer.sender], event.ends[transfer.receiver]
        # Past a hole in the capture the file may be long over, so then only TCP's own word counts.
        if not (receiver.zero_window_since or (event.in_file and not transfer.has_holes)):
            return False
        idle, reported = event.time - event.since, self._reported.get(connection)
        if reported is not None and reported[0] == event.since:
            reported[1].last = event.time
            reported[1].evidence["stalled_seconds"] = round(idle)
        elif idle >= self.settings["stall_seconds"] and sender.last_acked <= event.since + _DRAINING:
            cause = "receiver" if receiver.zero_window_since else "path" if sender.retries else "sender"
            if not self._went_out_of_sight(max(sender.last_packet, receiver.last_packet)):
                self.track(self._reported, connection, (event.since, self._stalled(event, transfer, cause)))
        return True

    def _went_out_of_sight(self, last_packet: float) -> bool:
        """Whether a host's capture ended just then, so that the transfer may have gone on unseen."""
        return any(0 <= stop - last_packet < _CUT_OFF for stop in self.court.capture.stops)

    def _stalled(self, event: Waiting, transfer: Transfer, cause: str) -> Finding:
        connection, idle = event.connection, event.time - event.since
        sender, receiver = self.who(connection, transfer.sender), self.who(connection, transfer.receiver)
        slow = connection.address(transfer.receiver if cause == "receiver" else transfer.sender)
        advice = f"Check the disk and the load on {self.host(slow)}, and whether the process is stopped."
        if cause == "receiver":
            why = f"{receiver} stopped reading (its TCP window is zero), while {sender} had more to send"
        elif cause == "sender":
            why = f"{sender} stopped sending, though {receiver} had taken everything and had room for more"
        else:
            why = f"the path is losing packets: {sender} keeps retransmitting, and {receiver} does not acknowledge"
            advice = "Check that the receiving host is up, then the links and firewalls between the two."
        summary = f"The transfer of {sandbox_name(transfer)} stood still for at least {span(idle)}: {why}."
        finding = draft_for(transfer, "transfer-stalled", OBSERVED, summary, event.since, event.frame)
        finding.last, finding.advice = event.time, advice
        finding.evidence |= {"cause": cause, "stalled_seconds": round(idle)}
        if transfer.current is not None and transfer.current.name is not None:
            finding.evidence["file"] = quote(transfer.current.name)
        return self.docket.file(finding, f"{slow} {cause}")

    def over(self, transfer: Transfer) -> None:
        access_point, seconds = transfer.connection.server, transfer.waited
        if seconds < self.settings["stall_seconds"]:
            return
        queue = f"the transfer queue of {self.host(access_point)}"
        summary = f"{sentence(sandbox_name(transfer))} waited {span(seconds)} in {queue}."
        finding = draft_for(transfer, "transfer-stalled", OBSERVED, summary, transfer.started, transfer.first_frame)
        finding.severity = NOTE
        finding.evidence |= {"cause": "queue", "stalled_seconds": round(seconds)}
        finding.advice = "If the disks can take more, raise MAX_CONCURRENT_UPLOADS and MAX_CONCURRENT_DOWNLOADS."
        self.docket.file(finding, f"{access_point} queue")
