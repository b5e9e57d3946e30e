"""While events are judged, each frame number also says which file of which host it is in. Users get plain ones."""

from collections.abc import Mapping, Sequence
from copy import copy

from cedarscope.findings.finding import Finding
from cedarscope.pool.activation import Activation
from cedarscope.pool.ads import AdChange
from cedarscope.pool.state import PoolObserver
from cedarscope.protocol.events import Event

_FRAMES = 1 << 32  # in one file, as in Wireshark
_FILES = 1 << 20  # of one host


def first_frame(host: int, file: int) -> int:
    """The number that a file's frames count on from."""
    return (host * _FILES + file) * _FRAMES


def name_files(finding: Finding, files: Mapping[int, Sequence[str]]) -> None:
    """Makes a finding's frame numbers plain, and adds their files to its evidence. `files` are those of each host."""
    by_file: dict[str, list[int]] = {}
    for frame in finding.frames:
        host, file = divmod(frame // _FRAMES, _FILES)
        by_file.setdefault(files[host][file], []).append(frame % _FRAMES)
    if by_file:
        finding.evidence["frames_in"] = [{"file": file, "frames": frames} for file, frames in by_file.items()]
    finding.frames = [frame % _FRAMES for frame in finding.frames]
    finding.ad_changes = [_plain(change) for change in finding.ad_changes]
    for transfer in finding.transfers:
        transfer.first_frame %= _FRAMES
        transfer.last_frame %= _FRAMES
    for connection in finding.connections + [transfer.connection for transfer in finding.transfers]:
        if (flow := connection.flow) is not None:
            flow.first_frame %= _FRAMES
            flow.last_frame %= _FRAMES
            flow.closed_frame %= _FRAMES


def _plain(change: AdChange) -> AdChange:
    if change.message is None:
        return change
    message, change = copy(change.message), copy(change)
    message.frame %= _FRAMES
    change.message = message
    return change


class PlainFrames(PoolObserver):
    """Stands before a user's observer."""

    def __init__(self, observer: PoolObserver) -> None:
        self._observer = observer

    def event(self, event: Event) -> None:
        event = copy(event)
        event.frame %= _FRAMES
        self._observer.event(event)

    def ad_changed(self, change: AdChange) -> None:
        self._observer.ad_changed(_plain(change))

    def activation_began(self, activation: Activation) -> None:
        self._observer.activation_began(activation)

    def activation_ended(self, activation: Activation) -> None:
        self._observer.activation_ended(activation)

    def finish(self, time: float) -> None:
        self._observer.finish(time)
