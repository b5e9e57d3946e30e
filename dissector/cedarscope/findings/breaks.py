"""Connections that worked, and then hang or close too soon."""

from typing import Final

from cedarscope.findings.docket import add_consequence, draft_on
from cedarscope.findings.finding import INFERRED, OBSERVED, WARNING, Finding
from cedarscope.findings.queries import WINDOW
from cedarscope.findings.rules import (
    SETTLE_CONSEQUENCE,
    Court,
    Rules,
    close_verb,
    closing,
    is_reset_by_stranger,
    is_two_way,
    is_whole,
)
from cedarscope.findings.transfers import TRANSFER_FAULTS
from cedarscope.findings.words import counted, sentence, span
from cedarscope.pool.activation import Activation
from cedarscope.pool.directory import daemon_of
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.protocol.connection import AUTHENTICATING, PAYLOAD, UNSEEN, Connection
from cedarscope.protocol.events import Ended, Waiting
from cedarscope.streams.flow import NOBODY, End

_FULL_SIZE: Final = 1000  # bytes; tunnels lower the MTU, but not below this
_ENOUGH_RETRIES: Final = 3
_IDLE: Final = 60.0  # seconds; no firewall forgets a connection sooner
_FRESH: Final = 3.0  # seconds since the connection last moved data
_ONE_STORY: Final = 10.0  # seconds
_CAUSES: Final = ("daemon-unresponsive", "mtu-black-hole", "connection-dropped")


class Breaks(Rules):
    def __init__(self, court: Court) -> None:
        super().__init__(court)
        self._reported: dict[Connection, tuple[float, Finding]] = {}  # with the start of the wait

    def is_reported(self, event: Waiting) -> bool:
        reported = self._reported.get(event.connection)
        if reported is None or reported[0] != event.since:
            return False
        reported[1].last = max(reported[1].last, event.time)
        return True

    def forget(self, connection: Connection) -> bool:
        return self._reported.pop(connection, None) is not None

    def black_hole(self, event: Waiting) -> bool:
        for side in (CLIENT, SERVER):
            end, peer = event.ends[side], event.ends[1 - side]
            if self._is_stuck(event, end, peer) and _only_small_pass(event.connection, end, peer):
                self._report(event, self._black_hole(event, side), event.connection.address(1 - side))
                return True
        return False

    def dropped(self, event: Waiting) -> bool:
        for side in (CLIENT, SERVER):
            end = event.ends[side]
            if end.retries >= _ENOUGH_RETRIES and self._is_stuck(event, end, event.ends[1 - side]):
                how = (
                    f"{counted(end.retries, 'retransmission')} in {span(event.time - end.unacked_since)} met no answer"
                )
                finding = self._dropped(event.connection, side, how, end.idle_before, end.unacked_since, event.frame)
                self._report(event, finding, event.connection.server)
                return True
        return False

    def _is_stuck(self, event: Waiting, end: End, peer: End) -> bool:
        overdue = 0 < end.unacked_since <= event.time - self.settings["dropped_seconds"]
        return overdue and bool(peer.packets) and not peer.zero_window_since

    def _black_hole(self, event: Waiting, side: int) -> Finding:
        connection, end = event.connection, event.ends[side]
        small = f"segments of up to {end.largest_acked:,} bytes" if end.largest_acked else "TCP's own handshake"
        resent = f"segments of {end.retried_size:,} bytes are sent again and again"
        large = resent if end.retries else "the larger segments are missing"
        summary = (
            f"Large packets from {self.who(connection, side)} never reach {self.who(connection, 1 - side)}: "
            f"{small} got through, but {large} and never acknowledged. "
            "The path's MTU is smaller than the sender believes."
        )
        certainty = OBSERVED if end.retries else INFERRED
        finding = draft_on(connection, "mtu-black-hole", certainty, summary, end.unacked_since, event.frame)
        finding.evidence = {
            "sender": connection.address(side),
            "largest_delivered": end.largest_acked,
            "lost_size": end.retried_size or None,
        }
        return finding

    def _dropped(self, connection: Connection, side: int, how: str, idle: float, time: float, frame: int) -> Finding:
        summary = (
            f"A working connection from {self.who(connection, side)} to {self.who(connection, 1 - side)} went dead "
            f"after {span(idle)} idle: {how}. Neither daemon closed it, so a firewall or NAT forgot it, or the peer is "
            "gone."
        )
        finding = draft_on(connection, "connection-dropped", OBSERVED, summary, time, frame)
        finding.evidence = {"command": connection.command_name(), "idle_seconds": round(idle, 1)}
        return finding

    def unresponsive(self, event: Waiting) -> None:
        connection, side, silent = event.connection, event.awaited_from, event.time - event.since
        if not event.prompt or silent < self.settings["reply_seconds"] or not is_whole(connection):
            return
        owing, asking = event.ends[side], event.ends[1 - side]
        if asking.unacked_since or owing.retries or asking.zero_window_since or owing.fin or connection.out_of_step:
            return
        if side == CLIENT and daemon_of(connection, CLIENT) in ("tool", "submit", ""):  # it may be asking its user
            return
        during = " in the middle of authentication" if connection.stage == AUTHENTICATING else ""
        summary = (
            f"{sentence(self.who(connection, side))} left {self.who(connection, 1 - side)} waiting for at least "
            f"{span(silent)}{during} ({connection.command_name()}). Its host acknowledged the request, so the network "
            "is fine: the daemon is blocked, stopped or overloaded."
        )
        finding = draft_on(connection, "daemon-unresponsive", OBSERVED, summary, event.since, event.frame)
        finding.evidence = {"command": connection.command_name(), "awaited": event.awaited, "seconds": round(silent)}
        self._report(event, finding, f"{connection.address(side)} {daemon_of(connection, side)}")

    def _report(self, event: Waiting, finding: Finding, key: str) -> None:
        finding.last = event.time
        self.track(self._reported, event.connection, (event.since, self.docket.file(finding, key)))

    def reset_on_the_way(self, event: Ended) -> bool:
        """Judges a closed connection, and returns whether a third party reset it."""
        connection, side = event.connection, event.connection.reset_by()
        if side == NOBODY or side != connection.closed_by() or connection.end(side).fin or not is_two_way(connection):
            return False
        time, frame = closing(connection)
        victim, stranger = connection.end(1 - side), is_reset_by_stranger(connection)
        idle = max(victim.idle_before, time - max(victim.last_data, connection.end(side).last_data))
        if stranger and (event.awaited or victim.unacked_since or idle > _FRESH):
            assert connection.flow is not None
            usual = connection.end(side).ttl
            how = f"it met a reset with TTL {connection.flow.reset_ttl}, where the peer's packets have {usual}"
        elif victim.idle_before > _IDLE:
            how = "its next message was answered with a reset"
        else:
            return False
        finding = self._dropped(connection, 1 - side, how, idle, time, frame)
        finding.certainty, finding.log_line = OBSERVED if stranger else INFERRED, "Connection reset by peer"
        self.docket.file(finding, connection.server)
        return True

    def closed_early(self, event: Ended) -> None:
        """A close by the side that owed a message. The waiting side may always give up."""
        connection, closer = event.connection, event.connection.closed_by()
        if closer != event.awaited_from or not is_whole(connection):
            return
        if event.mid_message:
            self._early(connection, event.awaited, "in the middle of a message")
        elif closer == SERVER and connection.stage == PAYLOAD:
            self._early(connection, event.awaited, f"without answering {connection.command_name()}")
        elif closer == SERVER and connection.stage != UNSEEN:
            self._early(connection, event.awaited, "during the security handshake")

    def activation_ended(self, activation: Activation) -> None:
        if activation.exited and not activation.exit_acknowledged and not activation.error:
            self.court.put_off(activation.ended + SETTLE_CONSEQUENCE, lambda: self._exit_lost(activation))

    def _exit_lost(self, activation: Activation) -> None:
        control = activation.connection
        if control is not None and control.closed_by() == CLIENT and is_whole(control) and not activation.stopped_by:
            what = f"without acknowledging the exit of job {activation.job}, which may now run again"
            self._early(control, "job_exit_reply", what)

    def _early(self, connection: Connection, awaited: str, what: str) -> None:
        closer, (time, frame) = connection.closed_by(), closing(connection)
        who, whom = self.who(connection, closer), self.who(connection, 1 - closer)
        text = f"{who} {close_verb(connection)} its connection with {whom} {what}"
        hosts = (connection.client, connection.server)
        cut = self.docket.cause(TRANSFER_FAULTS, time - _ONE_STORY, *hosts)
        cause = (
            self.docket.cause(("query-storm",), time - WINDOW, connection.server)
            or self.docket.cause(_CAUSES, time - _ONE_STORY, *hosts)
            or (cut if cut is not None and cut.transfers else None)
        )
        if cause is not None:
            add_consequence(cause, text)
            return
        finding = draft_on(connection, "early-close", OBSERVED, f"{sentence(text)}.", time, frame)
        finding.severity, finding.advice = WARNING, f"Read {self.log(connection, closer)} at that time."
        finding.evidence = {
            "closed_by": connection.address(closer),
            "awaited": awaited,
            "command": connection.command_name(),
        }
        self.docket.file(finding, f"{connection.address(closer)} {daemon_of(connection, closer)}")


def _only_small_pass(connection: Connection, end: End, peer: End) -> bool:
    if end.largest_acked >= (end.retried_size or _FULL_SIZE):
        return False
    answering = peer.last_packet > end.unacked_since
    from_start = connection.flow is not None and bool(connection.flow.accepted)
    if end.retries:
        # After a long idle time, a connection that was forgotten looks the same, unless small segments still pass.
        just_worked = (from_start or bool(end.largest_acked)) and end.idle_before < _FRESH
        return end.retries >= _ENOUGH_RETRIES and end.retried_size >= _FULL_SIZE and (answering or just_worked)
    # Beyond the hole the large segments are not seen at all: only a small last one, and the ack that asks for the rest.
    asked_again = answering and peer.last_packet >= end.last_data
    return from_start and asked_again and end.sent - end.acked > _FULL_SIZE and not end.missed
