"""What the capture itself lacks. None of it is the pool's fault."""

from typing import Final

from cedarscope.findings.docket import draft, draft_on
from cedarscope.findings.finding import OBSERVED, Finding
from cedarscope.findings.rules import Court, Rules, is_two_way
from cedarscope.findings.words import counted, quote
from cedarscope.protocol.connection import Connection
from cedarscope.streams.flow import Flow

_NAME: Final = "capture-incomplete"
_FEW: Final = 3  # packets; so many may be stragglers, or the capture's first or last
_LARGER_BUFFER: Final = "Give tcpdump a larger buffer (-B 65536), write to a local disk, and use a filter."
_ADVICE: Final = {
    "snap-length": "Capture whole packets: tcpdump -s 0.",
    "dropped": _LARGER_BUFFER,
    "missing-packets": _LARGER_BUFFER,
    "one-direction": "Capture on one of the two hosts, with no src or dst in the filter; or mirror both directions.",
    "mid-stream": "That is usual for update connections, which stay open. To see one start, capture across a restart.",
    "cut-file": "Stop tcpdump with Ctrl-C before copying its file.",
    "damage": "Copy the file again, or repair it with pcapfix.",
    "link-type": "Capture on an Ethernet interface, or with -i any.",
}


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
            if caller.packets + callee.packets > _FEW:
                summary = "Only one direction of {} was captured, so replies, refusals and closes cannot be judged."
                self._note_on(connection, flow, "one-direction", summary)
            return
        self._sent += caller.sent + callee.sent
        self._missed += caller.missed + callee.missed
        if (caller.missed or callee.missed) and not self.court.capture.truncated:
            summary = f"The capture lacks {counted(self._missed, 'byte')} that the hosts did exchange, on {{}}."
            self._note_on(connection, flow, "missing-packets", summary)
        if not (flow.syns or flow.accepted) and (caller.sent or callee.sent):
            self._note_on(connection, flow, "mid-stream", "The capture begins after the handshake of {}.")

    def tick(self, time: float) -> None:
        capture = self.court.capture
        if capture.truncated:
            cut = f"{counted(capture.truncated, 'packet')} to {capture.snap_length:,} bytes"
            self._note("snap-length", f"The snap length cut {cut}, so their messages cannot be read.", time)
        if capture.dropped:
            self._note("dropped", f"The capturing program dropped {counted(capture.dropped, 'packet')}.", time)
        if capture.cut_short:
            self._note("cut-file", "The capture ends part-way through a packet.", time)
        if capture.damage:
            self._note("damage", f"The capture is damaged: {quote(capture.damage)}.", time)
        if capture.unsupported:
            links = ", ".join([str(link) for link in sorted(capture.unsupported)[:10]])
            self._note("link-type", f"Packets of link type {links} cannot be decoded.", time)

    def _note_on(self, connection: Connection, flow: Flow, reason: str, summary: str) -> None:
        count = self._counts[reason] = self._counts.get(reason, 0) + 1
        summary = summary.format(counted(count, "connection"))
        repeat = draft_on(connection, _NAME, OBSERVED, summary, flow.started, flow.first_frame)
        repeat.advice, repeat.evidence = _ADVICE[reason], {"reason": reason}
        if reason not in self._notes:
            self._notes[reason] = self.docket.file(repeat, reason)
        else:
            self.docket.join(self._notes[reason], repeat).summary = summary

    def _note(self, reason: str, summary: str, time: float) -> None:
        if reason not in self._notes:
            finding = draft(_NAME, OBSERVED, summary, time, 0)
            finding.advice, finding.evidence = _ADVICE[reason], {"reason": reason}
            self._notes[reason] = self.docket.file(finding, reason)
        self._notes[reason].summary = summary
