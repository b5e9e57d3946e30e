"""Decides whether a run lost its control connection, and which side went."""

from typing import Final

from cedarscope.pool.run import Loss, Run
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.records.connection import ConnectionRecord
from cedarscope.streams.flow import NOBODY

_QUIET: Final = 1.0  # seconds; a good run's connection closes sooner than this after its last call
_UNHEARD: Final = 5.0  # seconds without a packet from the peer, after which a reset is the kernel giving up


def loss_of(run: Run) -> Loss | None:
    control = run.replaced or run.connection
    if control is None or not run.accepted or run.exited or run.is_held() or run.is_data_slot:
        return None
    closer = control.closed_by()
    is_same_shadow = bool(run.shadow_address) and run.reconnected_by == run.shadow_address
    if closer == NOBODY:
        return Loss("path", control) if is_same_shadow else None
    if run.was_stopped_on_purpose(run.error_at or control.closing()[0]):
        return None
    if run.error:
        return Loss("starter", control)
    if _was_dropped(control):
        return Loss("path", control)
    # What is sealed or missing may have been the exit, and then only the daemons' next moves tell.
    is_read = control.is_whole() and not control.sealed and not control.out_of_step
    if closer == SERVER:
        return Loss("starter", control) if run.reconnect or is_read else None
    if run.reconnect:  # a new shadow means that the schedd restarted, which is not this job's fault
        return Loss("path", control) if is_same_shadow else None
    if run.stop_from("shadow") is not None:
        return None
    is_refused = run.successor is not None and run.successor.accepted is False
    is_quiet = control.is_whole() and control.closing()[0] - control.end(SERVER).last_data > _QUIET
    return Loss("shadow", control) if is_read or is_refused or is_quiet else None


def _was_dropped(control: ConnectionRecord) -> bool:
    if control.is_reset_by_stranger():
        return True
    gave_up = control.closed_by() == control.reset_by() == CLIENT and not control.end(CLIENT).fin
    return gave_up and control.is_two_way() and control.closing()[0] - control.end(SERVER).last_packet > _UNHEARD
