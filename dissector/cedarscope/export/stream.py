"""Writes an export while the traffic is still coming, for Wireshark to show.

A record waits for a second, so that records can be put in order. What would be known only later is presumed.
"""

from collections.abc import Callable
from typing import BinaryIO, Final

from cedarscope.capture.writer import PcapngWriter
from cedarscope.export.carried import comment, withdrawal
from cedarscope.export.file import add_labels, begin_rebuilt, end_rebuilt
from cedarscope.export.frames import notice
from cedarscope.export.record import DATAGRAM, OVER, Conversation, ExportRecord, Plan, RecordQueue, order_of
from cedarscope.export.tap import ExportTap
from cedarscope.export.tcp import Rebuilder
from cedarscope.findings.finding import Finding
from cedarscope.reports.text import safe

HOLD_SECONDS: Final = 1.0
_NOTICE: Final = "cedarscope: see this frame's comment"


class ExportStream(RecordQueue):
    """Give `tap` to the decoder, and set `is_condor_port`. Call `write_due` often, and `finish` at the end."""

    def __init__(self, file: BinaryIO) -> None:
        super().__init__()
        self.tap = ExportTap(self)
        self.is_condor_port: Callable[[str, int], bool] = lambda address, port: False
        self._file = file
        self._writer: PcapngWriter | None = None
        self._time = 0.0  # of the last frame; a record that comes too late is given this time
        self._rebuilders: dict[int, Rebuilder] = {}
        self._ended: dict[int, tuple[Conversation, Plan]] = {}  # until their last records are written

    def write_due(self, now: float) -> None:
        """`now` is the decoder's time."""
        due = [record for record in self.waiting.values() if record.time <= now - HOLD_SECONDS]
        self.pass_on(sorted(due, key=order_of))
        self._file.flush()

    def tell(self, text: str, time: float) -> None:
        """Adds a frame with a comment. It does not wait its turn."""
        self._begin(time).write(notice(_NOTICE), self._time, comments=[safe(text)])

    def announce(self, finding: Finding, time: float, is_withdrawn: bool = False) -> None:
        self.tell(withdrawal(finding) if is_withdrawn else comment(finding), time)

    def finish(self, time: float, findings: list[Finding], judged: list[str], dropped: int) -> None:
        self.pass_on(self.in_order())
        writer = self._begin(time)
        time = max(time, self._time)
        end_rebuilt(writer, time, dropped)
        add_labels(writer, time, findings, judged, lambda occurrence: [])
        self._file.flush()

    def describe(self, conversation: Conversation, plan: Plan | None) -> None:
        if plan is not None:
            self._ended[conversation.id] = (conversation, plan)

    def pass_on(self, records: list[ExportRecord]) -> None:
        numbers = {record.conversation for record in records if record.kind != DATAGRAM}
        wanted = {number for number in numbers if self._review(number)}
        super().pass_on(records)
        for record in records:
            number = record.conversation
            if record.kind == OVER:
                self._rebuilders.pop(number, None)
                del self._ended[number]
            elif record.kind == DATAGRAM or number in wanted:
                writer = self._begin(record.time)
                self._time = max(self._time, record.time)
                for frame in [record.data] if record.kind == DATAGRAM else self._rebuilders[number].frames(record):
                    writer.write(frame, self._time)

    def _review(self, number: int) -> bool:
        """Brings a connection's plan up to date. False if it is another protocol's, for all that is known."""
        conversation, plan = self._ended.get(number) or self.tap.presume(number)
        if not conversation.cedar and not self.is_condor_port(conversation.callee, conversation.port):
            return False
        if number not in self._rebuilders:
            self._rebuilders[number] = Rebuilder(plan)
        self._rebuilders[number].revise(plan)
        return True

    def _begin(self, time: float) -> PcapngWriter:
        if self._writer is None:
            self._writer, self._time = begin_rebuilt(self._file, time), time
        return self._writer
