"""What an activation's own connection says of it: the startd's answer, the starter's calls, and the hang-up."""

from typing import Final

from cedarscope.pool.activation import (
    CLAIM_CLOSING,
    DUMPED_CORE,
    EVICTED,
    EXCEPTION,
    EXITED,
    KILLED,
    LOG_FAILED,
    Activation,
    Step,
    exit_reason_name,
    step_of,
)
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.protocol.connection import Connection
from cedarscope.protocol.dialogues import ACCEPTED
from cedarscope.protocol.events import Message
from cedarscope.streams.flow import NOBODY
from cedarscope.wire.classad import Ad
from cedarscope.wire.secrets import mask_text

_ANSWERS: Final = {ACCEPTED: "activated", 2: "try-again"}
_REMOTE_ERROR: Final = 21  # the type of a ulog event
_SIGNAL_BITS: Final = 0x7F  # of a wait status


def note_message(activation: Activation, message: Message) -> None:
    kind = message.type
    if kind == "ACTIVATE_CLAIM_REPLY":
        if (code := message.integer("code")) is not None:
            activation.accepted = code == ACCEPTED
            activation.add(step_of(message, _ANSWERS.get(code, "activation-refused"), "startd", "shadow"))
    elif activation.accepted is None and message.side == SERVER:  # the answer was sealed or missed
        activation.accepted = True
        activation.add(_from_starter(message, "activated"))
    if kind == "begin_execution":
        activation.executing = message.time
        activation.add(_from_starter(message, "execute"))
    elif kind == "job_exit":
        _note_exit(activation, message)
    elif kind == "job_exit_reply":
        activation.exit_acknowledged = message.time
    elif (ad := message.ad("event")) is not None:
        _note_event(activation, message, ad)


def note_hang_up(activation: Activation, connection: Connection) -> None:
    closer, flow = connection.closed_by(), connection.flow
    if closer == NOBODY or flow is None:
        return
    if activation.accepted is None and not connection.out_of_step:  # sealed, and the starter never spoke
        activation.accepted = False
    server = "starter" if activation.accepted else "startd"
    src, dst = ("shadow", server) if closer == CLIENT else (server, "shadow")
    how = "reset" if connection.reset_by() == closer else ""
    activation.add(Step(flow.closed_at, flow.closed_frame, "hang-up", src, dst, how))


def _from_starter(message: Message, event: str, detail: str = "") -> Step:
    return step_of(message, event, "starter", "shadow", detail)


def _note_exit(activation: Activation, message: Message) -> None:
    status, reason = message.integer("status"), message.integer("reason")
    if status is None or reason is None:
        return
    if reason < EXITED and reason not in (EXCEPTION, LOG_FAILED):  # old starters count from 0
        reason += EXITED
    activation.exit_reason, activation.exited, activation.exit_frame = reason, message.time, message.frame
    detail = exit_reason_name(reason)
    if reason in (EXITED, DUMPED_CORE, CLAIM_CLOSING):
        code, signal = _code_or_signal(status, message.ad("ad"))
        activation.exit_code, activation.exit_signal = code, signal
        detail = f"code {code}" if signal is None else f"signal {signal}"
    activation.add(_from_starter(message, "evict" if reason in (KILLED, EVICTED) else "exit", detail))


def _code_or_signal(status: int, ad: Ad | None) -> tuple[int | None, int | None]:
    # The ad says it outright, and unlike the wait status it means the same on Windows.
    if ad is not None:
        if (signal := ad.integer("ExitSignal")) is not None:
            return None, signal
        if (code := ad.integer("ExitCode")) is not None:
            return code, None
    if status & _SIGNAL_BITS:
        return None, status & _SIGNAL_BITS
    return status >> 8, None


def _note_event(activation: Activation, message: Message, ad: Ad) -> None:
    """An event that the starter reports: the end of the job's process, or an error."""
    if ad.string("EventType") == "ActivationExecutionExit":
        activation.add(_from_starter(message, "finish", "the job's process ended"))
    elif ad.integer("EventTypeNumber") == _REMOTE_ERROR and ad.boolean("CriticalError") is not False:
        activation.error = mask_text(ad.string("ErrorMsg"))
        activation.hold_code, activation.hold_subcode = ad.integer("HoldReasonCode"), ad.integer("HoldReasonSubCode")
        if activation.is_held():
            detail = f"code {activation.hold_code}/{activation.hold_subcode or 0}: {activation.error}"
            activation.add(_from_starter(message, "hold", detail))
        else:
            activation.add(_from_starter(message, "error", activation.error))
