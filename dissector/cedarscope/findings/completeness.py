"""What the capture itself lacks. None of it is the pool's fault."""

from cedarscope.findings.docket import draft, draft_on
from cedarscope.findings.finding import OBSERVED, Finding
from cedarscope.findings.rules import Court, Rules, is_two_way
from cedarscope.findings.words import counted, quote
from cedarscope.protocol.connection import Connection
from cedarscope.streams.flow import Flow

_NAME = "capture-incomplete"


class Completeness(Rules):
    def __init__(self, court: Court) -> None:
        super().__init__(court)
        self._sent = 0
        self._missed = 0
        self._counts: dict[str, int] = {}  # of connections, by reason
        self._notes: dict[str, Finding] = {}

    def loss_rate(self) -> float:
        """The share of packets that the capture is known to drop."""
        capture = self.court.capture
        by_holes = 0.0 if capture.truncated else self._missed / max(self._sent, 1)
        return max(by_holes, capture.dropped / max(capture.dropped + capture.packets, 1))

    def ended(self, connection: Connection, flow: Flow) -> None:
        """A connection of HTCondor's that was accepted, as far as can be seen."""
        caller, callee = flow.ends
        if not is_two_way(connection):
            if caller.packets + callee.packets > 3:
                self._note_on(
                    connection, flow, "one-direction",
                    "Only one direction of {} was captured, so replies, refusals and closes cannot be judged.",
                    "Capture on one of the two hosts, with a filter that has no src or dst; or mirror both directions.",
                )  # fmt: skip
            return
        self._sent += caller.sent + callee.sent
        self._missed += caller.missed + callee.missed
        if (caller.missed or callee.missed) and not self.court.capture.truncated:
            self._note_on(
                connection, flow, "missing-packets",
                f"The capture lacks {counted(self._missed, 'byte')} of {{}} that the hosts did exchange. "
                "What would rest on those bytes is not judged.",
                "Give tcpdump a larger buffer (-B 65536), write to a local disk, and narrow its filter to port 9618.",
            )  # fmt: skip
        if not (flow.syns or flow.accepted) and (caller.sent or callee.sent):
            self._note_on(
                connection, flow, "mid-stream",
                "The capture begins in the middle of {}, whose command and security it therefore lacks.",
                "That is usual for update connections, which stay open. To see their start, capture across a restart.",
            )  # fmt: skip

    def tick(self, time: float) -> None:
        capture = self.court.capture
        if capture.truncated:
            summary = f"The snap length cut {counted(capture.truncated, 'packet')} to {capture.snap_length:,} bytes, so their messages cannot be read."
            self._note("snap-length", summary, "Capture whole packets: tcpdump -s 0.", time)
        if capture.dropped:
            summary = f"The capturing program dropped {counted(capture.dropped, 'packet')}."
            self._note("dropped", summary, "Give it a larger buffer (tcpdump -B 65536), and narrow its filter.", time)
        if capture.cut_short:
            self._note(
                "cut-file",
                "The capture ends part-way through a packet.",
                "Stop tcpdump with Ctrl-C before copying its file.",
                time,
            )
        if capture.damage:
            self._note(
                "damage",
                f"The capture is damaged: {quote(capture.damage)}.",
                "Copy the file again, or repair it with pcapfix.",
                time,
            )
        if capture.unsupported:
            summary = f"Packets of link type {', '.join([str(link) for link in sorted(capture.unsupported)[:10]])} cannot be decoded."
            self._note("link-type", summary, "Capture on an Ethernet interface, or with -i any.", time)

    def _note_on(self, connection: Connection, flow: Flow, reason: str, summary: str, advice: str) -> None:
        count = self._counts[reason] = self._counts.get(reason, 0) + 1
        summary = summary.format(counted(count, "connection"))
        repeat = draft_on(connection, _NAME, OBSERVED, summary, flow.started, flow.first_frame)
        repeat.advice, repeat.evidence = advice, {"reason": reason}
        if reason not in self._notes:
            self._notes[reason] = self.docket.file(repeat, reason)
        else:
            self.docket.join(self._notes[reason], repeat).summary = summary

    def _note(self, reason: str, summary: str, advice: str, time: float) -> None:
        if reason not in self._notes:
            finding = draft(_NAME, OBSERVED, summary, time, 0)
            finding.advice, finding.evidence = advice, {"reason": reason}
            self._notes[reason] = self.docket.file(finding, reason)
        self._notes[reason].summary = summary
