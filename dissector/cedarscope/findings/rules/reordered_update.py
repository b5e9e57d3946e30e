"""An older update that arrives after a newer one, and replaces it."""

from typing import Final

from cedarscope.findings.kind import COLLECTOR, Kind
from cedarscope.findings.occurrence import INFERRED, WARNING, Occurrence
from cedarscope.findings.rule import Rule, RuleSetting
from cedarscope.findings.words import duration, quote
from cedarscope.pool.sequences import LateUpdate
from cedarscope.pool.udp import LateUdpMessage
from cedarscope.protocol.commands import CLIENT, SERVER

_RACE: Final = 1.0  # seconds; a daemon that is just starting may open two connections at once

KIND: Final = Kind(
    name="reordered-update",
    family=COLLECTOR,
    severity=WARNING,
    rule="An older update of one daemon run arrives after a newer one, and replaces it",
    keyless="inferred, over UDP",
    log_line="",
    advice="Set UPDATE_COLLECTOR_WITH_TCP = True on the sender (UPDATE_VIEW_COLLECTOR_WITH_TCP on a collector that "
    "forwards ads).",
)


class ReorderedUpdate(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self.bus.subscribe(LateUpdate, self._late)
        self.bus.subscribe(LateUdpMessage, self._late_unread)

    def _late(self, late: LateUpdate) -> None:
        update, sender, delay = late.update, late.change.entry.sender, late.update.time - late.previous.time
        if not update.connection.is_udp and delay < _RACE:
            return
        summary = (
            f"Update {update.sequence} of {quote(update.name)} from {sender.host()} reached the collector "
            f"{duration(delay)} after update {late.highest} and replaced it, so the collector showed old values until "
            "the next one. Nothing was lost, though UpdatesLost counts it."
        )
        occurrence = self.draft(summary, update.time, update.frame, sender, late.change.entry.collector.party)
        occurrence.cite(update.connection)
        occurrence.ad_changes = [late.change]
        occurrence.evidence = {
            "ad": quote(update.name),
            "transport": "udp" if update.connection.is_udp else "tcp",
            "sequence": update.sequence,
            "replaced": late.highest,
        }
        self._report(occurrence)

    def _late_unread(self, late: LateUdpMessage) -> None:
        message, connection = late.message, late.message.connection
        if not (message.sealed or connection.out_of_step):
            return
        sender, receiver = self.party(connection, CLIENT), self.party(connection, SERVER)
        summary = (
            f"A UDP update from {sender.host()} reached {receiver.host()} "
            f"{duration(message.time - late.newer_time)} after a newer one of the same size, so it probably replaced "
            "the newer ad, and the collector showed old values until the next update."
        )
        occurrence = self.draft_on(connection, CLIENT, summary, message.time, message.frame)
        occurrence.certainty = INFERRED
        occurrence.evidence = {
            "transport": "udp",
            "message_number": connection.message_number,
            "overtaken_by": late.newer_number,
        }
        self._report(occurrence)

    def _report(self, occurrence: Occurrence) -> None:
        occurrence.folds_on = [occurrence.parties[-1].as_daemon("collector")]
        self.store.report(occurrence)
