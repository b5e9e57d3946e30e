"""A daemon that does not know the session that a client resumes."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.handshakes import BROKEN_OTHERWISE
from cedarscope.findings.kind import SECURITY, Kind, Threshold
from cedarscope.findings.occurrence import NOTE, WARNING
from cedarscope.findings.restarts import AFTER_A_RESTART
from cedarscope.findings.rule import Rule, RuleSetting
from cedarscope.findings.words import quote, sentence
from cedarscope.pool.connections import IrregularClose
from cedarscope.pool.party import Party
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.excerpt import Excerpt

_ONE_OCCASION: Final = 3.0  # seconds; a burst of commands meets one stale session together

KIND: Final = Kind(
    name="stale-session",
    family=SECURITY,
    severity=NOTE,
    rule="A server does not know a client's session. A warning once one client meets it `stale_repeats` times",
    keyless="yes",
    log_line="Server rejected our session id",
    advice="Expected after a restart. If it goes on, look for a crashing daemon, or two behind one address.",
    thresholds=(Threshold("stale_repeats", 3.0, "one daemon has its session rejected on this many occasions"),),
    explained_by=(BROKEN_OTHERWISE, AFTER_A_RESTART),
)


class StaleSession(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        # By the two parties and the client's address: on how many occasions, and the last.
        self._rejections: Bounded[tuple[Party, Party, str], tuple[int, float]] = self.bus.table()
        self.bus.subscribe(IrregularClose, self._closed)
        self.bus.read("DC_INVALIDATE_KEY", "session", self._key_invalidated)

    def _closed(self, irregular: IrregularClose) -> None:
        connection = irregular.closed.connection
        if connection.return_code == "SID_NOT_FOUND":
            time, frame = connection.closing()
            self._stale(connection, SERVER, connection.session, time, frame)

    def _key_invalidated(self, message: Excerpt) -> None:
        self._stale(message.connection, CLIENT, message.string("session"), message.time, message.frame)

    def _stale(self, connection: ConnectionRecord, side: int, session: str, time: float, frame: int) -> None:
        """`side` is the one that does not know the session."""
        server, client = self.party(connection, side), self.party(connection, 1 - side)
        summary = (
            f"{sentence(server.describe())} did not know the security session that {client.describe()} tried to resume"
        )
        occurrence = self.draft_on(connection, side, summary, time, frame)
        occurrence.folds_on = [server.as_daemon("")]
        occurrence.evidence = {"session": quote(session.partition("\n")[0])}
        key = (server, client, connection.client_sinful[:200] if side == SERVER else str(connection.server_port))
        count, last = self._rejections.get(key) or (0, 0.0)
        # A claim's session ends with the claim, so those are rejected now and then in any pool.
        if time - last > _ONE_OCCASION and "<" not in session:
            count = count + 1 if time - last < self.thresholds["fold_seconds"] else 1
            self._rejections.put(key, (count, time))
        if count >= self.thresholds["stale_repeats"]:
            occurrence.severity = WARNING
            occurrence.summary += f", on {count} occasions. One restart would explain only the first."
        else:
            occurrence.summary += (
                ". That is usual after a restart: the command fails, and the next makes a new session."
            )
        self.store.report(occurrence)
