"""A shadow's attempts to find its starter again: it asks the startd where that is, and then dials it."""

import re
from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.pool.bus import Bus
from cedarscope.pool.claims import CLAIM_LEASE
from cedarscope.pool.directory import Directory, claim_of_session
from cedarscope.pool.late_runs import LateRuns
from cedarscope.pool.run import FAILED, SUCCEEDED, TRYING, Claim, Run, Step, step_of
from cedarscope.pool.run_table import REVIEW_AFTER, RunTable, job_paths
from cedarscope.protocol.commands import CLIENT, SERVER, DialogueKind
from cedarscope.protocol.connection import PAYLOAD
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionClosed
from cedarscope.records.excerpt import Excerpt
from cedarscope.wire.secrets import session_of

_GLOBAL_JOB: Final = re.compile(r"[^#]*#(\d{1,10}\.\d{1,10})#\d+", re.ASCII)  # schedd#job#time


class Reconnects:
    def __init__(self, bus: Bus, directory: Directory, table: RunTable, late: LateRuns) -> None:
        self._bus = bus
        self._directory = directory
        self._table = table
        self._late = late
        self._locating: Bounded[tuple[str, str], Claim] = bus.table()  # by the hosts of a reconnect under way
        self._asking: dict[int, Run] = {}  # by the connection on which its shadow asks for its starter
        bus.read(
            "CA_CMD", f"request.Command request.ClaimId #request.ClaimId {job_paths('request')}", self._claim_action
        )
        bus.read("CA_CMD_REPLY", "reply.Result reply.ErrorString", self._claim_action_answered)
        bus.subscribe(ConnectionClosed, self._closed)

    def _claim_action(self, message: Excerpt) -> None:
        connection, command = message.connection, message.string("request.Command")
        if connection.is_udp:
            return
        # Sealed, it is taken for a reconnect, since a starter is asked for little else.
        if command == "CA_RECONNECT_JOB" or (not command and self._directory.daemon(connection, SERVER) == "starter"):
            self._reconnect(message)
        elif command == "CA_LOCATE_STARTER" or (not command and claim_of_session(connection)):
            self._locate(message)

    def _locate(self, message: Excerpt) -> None:
        connection, claim = message.connection, self._table.claims.named_in(message, "request.ClaimId")
        claim.global_job = message.string("request.GlobalJobId")
        named = _GLOBAL_JOB.fullmatch(claim.global_job)
        claim.job = None if named is None else named[1]
        self._table.claims.set_parties(claim, connection)
        self._locating.put((connection.client, connection.server), claim)  # the request to the starter names no claim
        if self._directory.daemon(connection, CLIENT) != "shadow":  # the schedd asks too, for condor_ssh_to_job
            return
        run = self._asking[connection.id] = self._ask(claim, connection, message.time)
        run.add(step_of(message, "locate", "shadow", "startd", "it has no connection to its starter"))

    def _closed(self, event: ConnectionClosed) -> None:
        """A startd that has gone never reads the request, but the handshake shows what the shadow came for."""
        connection = event.connection
        if connection.dialogue() != DialogueKind.RECONNECT or self._asking.pop(connection.id, None) is not None:
            return
        is_unheard = connection.stage != PAYLOAD and connection.is_whole() and not connection.end(SERVER).sent
        if is_unheard and claim_of_session(connection) and self._directory.daemon(connection, CLIENT) == "shadow":
            time, frame = connection.closing()
            claim = self._table.claims.named("", "", connection, time)
            self._table.claims.set_parties(claim, connection)
            run = self._ask(claim, connection, time)
            run.add(Step(time, frame, "locate", "shadow", "startd", "nobody answered"))
            if not run.shadow_address:  # it may be a new shadow, so it says nothing of who lost the connection
                self._table.set_shadow(run, connection.client_sinful)
                run.reconnected_by = ""

    def _ask(self, claim: Claim, connection: ConnectionRecord, time: float) -> Run:
        if claim.run is None:
            lost = [each for each in self._late.nameless(claim, time, CLAIM_LEASE) if each.ended and not each.exited]
            if lost:
                self._table.join(lost[0], claim)
        run = claim.run or self._late.run_of(claim, connection, CLIENT, time)
        self._table.name(run, claim.job)
        if run.reconnect != TRYING:
            run.reconnect, run.reconnect_at, run.replaced = TRYING, time, None
        run.reconnected_by, run.asked_on = connection.client_sinful, connection
        self._bus.later(time + REVIEW_AFTER, lambda: self._late.find_close(run, time))
        self._table.review(run)
        return run

    def _claim_action_answered(self, answer: Excerpt) -> None:
        run = self._asking.pop(answer.connection.id, None)
        if run is not None and answer.string("reply.Result") not in ("Success", ""):
            run = run.merged_into or run
            run.reconnect, run.reconnect_error = FAILED, answer.string("reply.ErrorString")
            run.add(step_of(answer, "locate-failed", "startd", "shadow", "it has no such job"))
            self._table.review(run)

    def _reconnect(self, message: Excerpt) -> None:
        connection, table = message.connection, self._table
        claim = self._locating.pop((connection.client, connection.server))
        if claim is None or session_of(f"{connection.session}#"):  # a claim's own session is surer than the hosts
            claim = self._table.claims.named("", "", connection, message.time)
        run = claim.run or self._late.run_of(claim, connection, CLIENT, message.time)
        table.name(run, claim.job)
        run.replaced, run.accepted, run.ended = run.connection, True, 0.0
        run.reconnect, run.reconnect_at = SUCCEEDED, message.time
        table.control(run, connection)
        is_same_shadow = run.shadow_address == connection.client_sinful
        run.reconnected_by = run.shadow_address if is_same_shadow else ""
        table.set_shadow(run, connection.client_sinful)
        table.read_job(run, message, "request")
        run.add(step_of(message, "reconnect", "shadow", "starter"))
        table.review(run)
