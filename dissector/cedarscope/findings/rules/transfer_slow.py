"""Where the time of a slow transfer went."""

from typing import Final, NamedTuple

from cedarscope.findings.kind import CONNECTION, TRANSFERS, Cause, Kind, Threshold
from cedarscope.findings.occurrence import ADMIN, INFERRED, NETWORK, NOTE, WARNING, Occurrence
from cedarscope.findings.rule import Rule, RuleSetting
from cedarscope.findings.transfer_words import TRANSFER_FAULTS, cite_transfer, sandbox_name
from cedarscope.findings.words import duration, sentence
from cedarscope.pool.transfers import TransferEnded
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.protocol.sandbox import UNKNOWN_OUTCOME
from cedarscope.records.transfer import TransferRecord

_FEWEST_RESENT: Final = 10_000  # bytes; a packet or two is a large share of a small transfer, and means nothing
_SLOW_RATE: Final = 1e6  # bytes a second; a large file at a better pace is only large


def _is_not_the_queue(_: Occurrence, effect: Occurrence) -> bool:
    return effect.variant != "queue"


KIND: Final = Kind(
    name="transfer-slow",
    family=TRANSFERS,
    severity=NOTE,
    rule="A transfer loses `slow_transfer_seconds` to the queue, the sender, the receiver, a plug-in or a slow path, "
    "or `resent_share` of it is sent again. A warning once that costs `costly_transfer_seconds`",
    keyless="yes",
    log_line="",
    advice="Check the disk and the load on the slow side, or the path; for the queue, MAX_CONCURRENT_UPLOADS.",
    thresholds=(
        Threshold("slow_transfer_seconds", 10.0, "a transfer loses this long to one cause"),
        Threshold("costly_transfer_seconds", 120.0, "the same, for a warning"),
        Threshold("resent_share", 0.05, "this share of a transfer's bytes is sent again"),
    ),
    explained_by=(
        Cause(
            f"transfer-stalled mtu-black-hole connection-dropped {TRANSFER_FAULTS}", CONNECTION, when=_is_not_the_queue
        ),
    ),
    tolerated_holes=0.25,
)


class _Delay(NamedTuple):
    cause: str
    seconds: float
    side: int  # whom it is about
    words: str
    advice: str
    fix_by: str = ADMIN


class TransferSlow(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self.bus.subscribe(TransferEnded, self._ended)

    def _ended(self, ended: TransferEnded) -> None:
        transfer, spent = ended.transfer, ended.transfer.spent
        if not transfer.connection.is_two_way():
            return
        least = self.thresholds["slow_transfer_seconds"]
        if spent.queue >= least:
            self._report(ended, self._queue(transfer))
        if self._is_lossy(transfer) and spent.loss + spent.moving >= max(spent.sender, spent.receiver, spent.plugins):
            self._report(ended, self._loss(transfer))
        elif max(spent.sender, spent.receiver, spent.plugins, spent.loss, spent.moving) >= least:
            delay = max(self._delays(transfer), key=lambda each: each.seconds)
            if delay.seconds >= least and not _was_quick(transfer, delay):
                self._report(ended, delay)

    def _is_lossy(self, transfer: TransferRecord) -> bool:
        return transfer.resent >= max(_FEWEST_RESENT, self.thresholds["resent_share"] * transfer.sent)

    def _queue(self, transfer: TransferRecord) -> _Delay:
        host, seconds = self.party(transfer.connection, SERVER).host(), transfer.spent.queue
        knob = f"MAX_CONCURRENT_{'UPLOADS' if transfer.sender == SERVER else 'DOWNLOADS'}"
        advice = (
            f"If its disks and its link can take more, raise {knob} on {host}, or FILE_TRANSFER_DISK_LOAD_THROTTLE "
            "if that is set. Otherwise see what slows the transfers ahead."
        )
        waited = f"waited {'at least ' * transfer.waiting_for_go_ahead}{duration(seconds)}"
        return _Delay("queue", seconds, SERVER, f"it {waited} in the transfer queue of {host}", advice)

    def _loss(self, transfer: TransferRecord) -> _Delay:
        share, seconds = transfer.resent / max(transfer.sent, 1), transfer.spent.loss
        words = f"{share:.0%} of its bytes had to be retransmitted, so the path loses or delays packets"
        advice = "Check the error and drop counters of both hosts' interfaces, and of the links and firewalls between."
        if self._is_lossy(transfer):  # TCP then also sends more slowly between the losses
            seconds += transfer.spent.moving
        return _Delay("loss", seconds, transfer.receiver, words, advice, NETWORK)

    def _delays(self, transfer: TransferRecord) -> list[_Delay]:
        connection, spent = transfer.connection, transfer.spent
        sender, receiver = self.party(connection, transfer.sender), self.party(connection, transfer.receiver)
        rate = transfer.sent / max(spent.moving, 0.001)
        return [
            _Delay(
                "sender",
                spent.sender,
                transfer.sender,
                f"for {duration(spent.sender)} the sender sent nothing, though the receiver had taken all and had room",
                f"Check the load on {sender.host()}, and the disk or file server that it reads from.",
            ),
            _Delay(
                "receiver",
                spent.receiver,
                transfer.receiver,
                f"for {duration(spent.receiver)} the receiver held it up, with a full TCP window or a late answer",
                f"Check the load on {receiver.host()}, and the disk or file server that it writes to.",
            ),
            _Delay(
                "plugins",
                spent.plugins,
                CLIENT,
                f"for {duration(spent.plugins)} the starter was silent, as it is while plug-ins transfer URLs",
                f"Time those URLs on {self.party(connection, CLIENT).host()}.",
            ),
            self._loss(transfer),
            _Delay(
                "path",
                spent.moving,
                transfer.sender,
                f"for {duration(spent.moving)} its bytes moved at {rate / 1000:,.1f} kB/s, with no long pause",
                "Measure the bandwidth between the two hosts, and see what else shares it.",
                NETWORK,
            ),
        ]

    def _report(self, ended: TransferEnded, delay: _Delay) -> None:
        transfer, connection = ended.transfer, ended.transfer.connection
        seconds = transfer.ended - transfer.started
        is_partial = transfer.joined_late or transfer.outcome == UNKNOWN_OUTCOME
        took = f"at least {duration(seconds)}" if is_partial else duration(seconds)
        summary = (
            f"{sentence(sandbox_name(transfer))} took {took} from {self.who(connection, transfer.sender)} to "
            f"{self.who(connection, transfer.receiver)}: {delay.words}."
        )
        occurrence = self.draft_on(connection, delay.side, summary, transfer.started, transfer.first_frame)
        cite_transfer(occurrence, transfer, ended.run)
        occurrence.last = transfer.started + delay.seconds if delay.cause == "queue" else transfer.ended
        occurrence.advice, occurrence.fix_by, occurrence.variant = delay.advice, delay.fix_by, delay.cause
        occurrence.brief = ""
        occurrence.evidence |= {
            "cause": delay.cause,
            "seconds": {name: round(seconds, 1) for name, seconds in transfer.spent.parts().items() if seconds >= 0.05},
            "sent": transfer.sent,
            "resent": transfer.resent,
        }
        if delay.cause == "plugins" and transfer.sealed:  # only the lengths of its messages suggest URLs
            occurrence.certainty = INFERRED
        # Nothing shows that a plug-in or a path could have been quicker, and a hole in the capture looks like a pause.
        is_sure = delay.cause in ("queue", "loss") or (delay.cause in ("sender", "receiver") and connection.is_whole())
        if is_sure and delay.seconds >= self.thresholds["costly_transfer_seconds"]:
            occurrence.severity = WARNING
        self.store.report(occurrence)


def _was_quick(transfer: TransferRecord, delay: _Delay) -> bool:
    """Something sets the pace of every long transfer, and that matters only if the pace is poor."""
    seconds = transfer.ended - transfer.started - transfer.spent.queue
    return delay.cause != "plugins" and transfer.sent >= _SLOW_RATE * seconds
