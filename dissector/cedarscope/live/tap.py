"""Where live packets come from."""

from typing import Protocol

from cedarscope.capture.arriving import ArrivingCapture
from cedarscope.capture.manifest import Drop


class Tap(Protocol):
    """Gives a capture file's bytes as they are made."""

    name: str
    ended: bool
    failure: str  # why it ended, if it should not have
    counts_drops: bool  # `new_drop` knows of every packet that is lost

    def read(self, timeout: float) -> bytes:
        """The next piece, or nothing if none comes within `timeout` seconds."""

    def new_drop(self) -> Drop | None:
        """The packets that were lost on the way here since the last call, if any."""

    def silent_until(self, capture: ArrivingCapture, now: float) -> float:
        """After an empty `read`, with every piece decoded: a time before which no packet is still to come, or 0.

        `now` is the engine's time.
        """

    def finish(self, capture: ArrivingCapture) -> None:
        """Tells the capture how the input ended."""
