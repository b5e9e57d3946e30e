"""Requests through a connection broker that lead to no connection."""

from typing import Final

from cedarscope.findings.docket import draft_on
from cedarscope.findings.finding import INFERRED, OBSERVED, Finding
from cedarscope.findings.rules import Court, Rules, closing, is_whole
from cedarscope.findings.words import quote, sentence, span
from cedarscope.protocol.commands import CLIENT
from cedarscope.protocol.connection import Connection
from cedarscope.protocol.events import Message
from cedarscope.streams.flow import NOBODY, Flow

_LONGEST_SUCCESS: Final = 128  # bytes of a sealed reply; a refusal holds a sentence
_CLOCK_SLACK: Final = 1.0  # seconds; in captures from several hosts, the call can seem to come before the request


class Ccb(Rules):
    def __init__(self, court: Court) -> None:
        super().__init__(court)
        self._pending: dict[Connection, Message] = {}

    def requested(self, message: Message) -> None:
        self.track(self._pending, message.connection, message)
        self.court.put_off(message.time + self.settings["ccb_seconds"], lambda: self._overdue(message), timeout=True)

    def answered(self, message: Message) -> None:
        if self._pending.pop(message.connection, None) is None:
            return
        reply = message.ad("ad")
        if reply is not None and reply.boolean("Result") is False:
            self._refused(message, OBSERVED, quote(reply.string("ErrorString")))
        elif message.sealed and message.size > _LONGEST_SUCCESS:
            self._refused(message, INFERRED, "")

    def _refused(self, message: Message, certainty: str, reason: str) -> None:
        connection = message.connection
        summary = f"{self._asked(connection)}, and the broker "
        summary += f'refused: "{reason}"' if reason else "answered with a message long enough to be a refusal."
        finding = draft_on(connection, "ccb-failed", certainty, summary, message.time, message.frame)
        finding.evidence = {"cause": "refused", "reason": reason}
        self.docket.file(finding, connection.client)

    def _overdue(self, request: Message) -> None:
        """A requester hangs up on the broker as soon as the target has called."""
        connection, seconds = request.connection, self.settings["ccb_seconds"]
        if self._pending.pop(connection, None) is None or not self._is_waiting(request, request.time + seconds):
            return
        summary = f"{self._asked(connection)}, and after {span(seconds)} no call had come."
        finding = draft_on(connection, "ccb-failed", INFERRED, summary, request.time, request.frame)
        finding.evidence = {"cause": "no-callback"}
        finding.log_line = "CCBClient: Timed out waiting for reversed connection"
        self.docket.file(finding, connection.client)

    def failed_callback(self, dial: Connection, flow: Flow, why: str, time: float) -> Finding | None:
        """The finding for a failed connection, if it was a target's call to a waiting requester."""
        asking = [request for request in self._pending.values() if request.src == dial.server]
        latest = flow.started + _CLOCK_SLACK
        waiting = [request for request in asking if request.time <= latest and self._is_waiting(request, time)]
        if not waiting:
            return None
        request, connection = waiting[-1], waiting[-1].connection
        del self._pending[connection]
        summary = f"{self._asked(connection)}. {self.host(dial.client)} did call port {dial.server_port}, but {why}."
        finding = draft_on(connection, "ccb-failed", OBSERVED, summary, request.time, request.frame)
        finding.hosts = list(dict.fromkeys([*finding.hosts, dial.client]))
        finding.connections.append(dial)
        finding.frames.append(flow.first_frame)
        finding.evidence = {"cause": "callback-blocked", "target": dial.client}
        finding.log_line = "CCBListener: failed to create reversed connection"
        finding.advice = (
            f"With CCB the requester must take inbound connections: open the way to {self.host(dial.server)}."
        )
        return self.docket.file(finding, connection.client)

    def _is_waiting(self, request: Message, time: float) -> bool:
        connection = request.connection
        return is_whole(connection) and (connection.closed_by() == NOBODY or closing(connection)[0] >= time)

    def _asked(self, connection: Connection) -> str:
        return (
            f"{sentence(self.who(connection, CLIENT))} asked the connection broker (CCB) on "
            f"{self.host(connection.server)} to have a daemon call it back"
        )
