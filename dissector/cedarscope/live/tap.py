"""Where live packets come from."""

from typing import Protocol

from cedarscope.capture.arriving import ArrivingCapture
from cedarscope.findings.holes import Hole


class Tap(Protocol):
    """Gives a capture file's bytes as they are made."""

    name: str
    ended: bool
    failure: str  # why it ended, if it should not have

    def read(self, timeout: float) -> bytes:
        """The next piece, or nothing if none comes within `timeout` seconds."""

    def new_hole(self) -> Hole | None:
        """The packets that were lost on the way here since the last call, if any."""

    def silent_until(self, capture: ArrivingCapture, now: float) -> float:
        """After an empty `read`, with every piece decoded: a time before which no packet is still to come, or 0.

        `now` is the engine's time.
        """

    def finish(self, capture: ArrivingCapture) -> None:
        """Tells the capture how the input ended."""
