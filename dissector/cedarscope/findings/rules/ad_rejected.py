"""Ads that reach the collector, and that it does not keep."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.kind import COLLECTOR, CONNECTION, MACHINES, Cause, Kind, Threshold
from cedarscope.findings.occurrence import ERROR, INFERRED, OBSERVED, WARNING, Occurrence
from cedarscope.findings.rule import Rule, RuleSetting
from cedarscope.findings.words import counted, listed, quote, sentence
from cedarscope.pool.rejections import Rejection
from cedarscope.protocol.connection import NEW

KIND: Final = Kind(
    name="ad-rejected",
    family=COLLECTOR,
    severity=ERROR,
    rule="The collector hangs up on `hang_ups` updates from one machine, or leaves an ad that it has just been sent "
    "out of a reply that lists its whole table, or is sent an ad with no name",
    keyless="hang-ups only",
    log_line="COLLECTOR_REQUIREMENTS VIOLATION (with D_MACHINE) / Received malformed ad",
    advice="Compare COLLECTOR_REQUIREMENTS on the collector with the ad. It logs a violation only with D_MACHINE in "
    "COLLECTOR_DEBUG.",
    thresholds=(Threshold("hang_ups", 3.0, "the collector hangs up on this many updates from one machine"),),
    explained_by=(
        Cause("permission-denied auth-failed policy-mismatch", MACHINES, 600.0),
        Cause("connection-dropped mtu-black-hole stale-session", CONNECTION),
    ),
)


class AdRejected(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self._reported: Bounded[Rejection, Occurrence] = self.bus.table()
        self.bus.subscribe(Rejection, self._changed)

    def _changed(self, rejection: Rejection) -> None:
        occurrence = self._reported.get(rejection)
        is_often = rejection.hang_ups >= self.thresholds["hang_ups"] and rejection.rounds > 1
        if rejection.is_refuted or not (is_often or rejection.unlisted or rejection.lacks_slots or rejection.nameless):
            if occurrence is not None:
                self._reported.pop(rejection)
                self.store.withdraw(occurrence)
        elif occurrence is None:
            frame, collector = rejection.connection.closing()[1], rejection.collector.party
            occurrence = self.draft("", rejection.first, frame, rejection.party, collector)
            occurrence.cite(rejection.connection)
            occurrence.variant, occurrence.folds_on = "nameless" * bool(rejection.nameless), [collector]
            occurrence.brief = "the collector hung up on its updates"
            self._tell(rejection, occurrence)
            self._reported.put(rejection, self.store.report(occurrence))
        else:
            self._tell(rejection, occurrence)
            self.store.revise(occurrence)

    def _tell(self, rejection: Rejection, occurrence: Occurrence) -> None:
        collector, sender = sentence(rejection.collector.party.describe()), rejection.party
        names = [quote(update.name) for update in rejection.unlisted]
        occurrence.last, occurrence.advice = rejection.last, self.kind.advice
        occurrence.severity, occurrence.certainty = ERROR, OBSERVED
        occurrence.evidence = {"daemons": list(rejection.daemons), "hang_ups": rejection.hang_ups, "unlisted": names}
        if rejection.nameless:
            occurrence.summary = (
                f"{collector} was sent {counted(rejection.nameless, 'ad')} with no Name by {sender.describe()}. It "
                "files ads by name, and ignores one that has none."
            )
            occurrence.advice, occurrence.log_line = "Give the ad a Name attribute.", "Could not make hashkey"
            return
        signs = [f"it hung up on {counted(rejection.hang_ups, 'update')} as they arrived"] if rejection.hang_ups else []
        left_out = listed(names) or "all the slots of that machine" * rejection.lacks_slots
        signs += [f"its replies to queries leave out {left_out}"] if left_out else []
        verb = "rejects" if left_out else "seems to reject"
        occurrence.summary = f"{collector} {verb} the ads of {sender.host()}: {', and '.join(signs)}."
        if rejection.collector.keys_by_address and any(not update.origin.sinful for update in rejection.unlisted):
            occurrence.summary += " The ad has no MyAddress, by which a collector of this version files it."
            occurrence.advice = f"Give the ad a MyAddress attribute. {occurrence.advice}"
        if rejection.connection.handshake != NEW and not rejection.connection.return_code:
            occurrence.advice += " A PERMISSION DENIED in the CollectorLog means that ALLOW_ADVERTISE_ settings do it."
        if not left_out:
            occurrence.severity, occurrence.certainty = WARNING, INFERRED
            occurrence.advice += (
                " If condor_status does list the machine, the collector is short of file descriptors, and logs "
                "'cannot register TCP update socket'."
            )
        elif not names:
            occurrence.advice += (
                " 'cannot register TCP update socket' there means that it is short of file descriptors."
            )
        elif rejection.connection.is_udp:
            occurrence.advice += " Over UDP, the collector's host may also be dropping them: see netstat -su there."
