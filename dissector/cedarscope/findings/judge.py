"""Hands each event to the rules that care about it."""

from collections.abc import Callable

from cedarscope.capture.facts import CaptureFacts
from cedarscope.findings.docket import Docket
from cedarscope.findings.finding import Finding
from cedarscope.findings.hibernation import Hibernation
from cedarscope.findings.output import Output
from cedarscope.findings.settings import Settings
from cedarscope.findings.transfers import Transfers
from cedarscope.pool.activation import Activation
from cedarscope.pool.ads import AdChange
from cedarscope.pool.state import Pool, PoolObserver
from cedarscope.protocol.commands import CLIENT, UPDATE_STARTD_AD, UPDATE_WITH_ACK
from cedarscope.protocol.events import Ended, LimitReached, Message, Tick, TransferEvent, Waiting


class Judge(PoolObserver):
    """Add it to `pool.observers`. `on_finding` is called once for each finding, when it is first raised."""

    def __init__(
        self, pool: Pool, capture: CaptureFacts, settings: Settings, on_finding: Callable[[Finding], None] | None = None
    ) -> None:
        docket = self._docket = Docket(settings, on_finding)
        self._transfers = Transfers(pool, docket, settings)
        self._output = Output(pool, docket, settings)
        self._hibernation = Hibernation(pool, docket, settings)

    def findings(self) -> list[Finding]:
        """Those so far, worst first."""
        return self._docket.findings()

    def message(self, message: Message) -> None:
        if message.sealed and message.connection.command == UPDATE_WITH_ACK:
            self._hibernation.announced(message.connection)

    def ad_changed(self, change: AdChange) -> None:
        if change.offline or self._hibernation.is_watching():
            self._hibernation.ad_changed(change)

    def ended(self, event: Ended) -> None:
        connection = event.connection
        self._transfers.ended(event)
        if connection.command < 0:
            self._output.obscure(connection)
        if connection.command == UPDATE_STARTD_AD and connection.closed_by() == CLIENT:
            self._hibernation.updates_closed(connection)

    def waiting(self, event: Waiting) -> None:
        self._transfers.waiting(event)

    def transfer(self, event: TransferEvent) -> None:
        if event.over:
            self._transfers.over(event.transfer)

    def activation_ended(self, activation: Activation) -> None:
        self._output.activation_ended(activation)

    def limit(self, event: LimitReached) -> None:
        self._docket.limit(event.name, event.detail, event.time, event.frame)

    def tick(self, event: Tick) -> None:
        self._transfers.tick(event.time)
        self._output.tick(event.time)
        self._hibernation.tick(event.time)

    def finish(self, time: float) -> None:
        self.tick(Tick(time + 1, 0))
