"""What the next stage implements to receive streams and datagrams."""

from typing import Final

from mypy_extensions import i64, mypyc_attr

from cedarscope.streams.flow import Flow

# The signs that a capture was not watching.
SILENCE: Final = "silence"  # it has no packet at all from the span, which a quiet wire also gives
MISSED_BYTES: Final = "missed-bytes"  # bytes that were sent at some time in the span are not in it
CLOCK_STEP: Final = "clock-step"  # by the sender's TCP timestamps, the span was shorter than the capture says


@mypyc_attr(allow_interpreted_subclasses=True)
class StreamListener:
    """Receives one connection. `end` is the sender, as an index of `Flow.ends`.

    Each end's bytes come in order and once. The two ends are interleaved as they were captured, except that bytes
    behind a hole wait until it is filled or given up.
    """

    def data(self, end: i64, block: bytes, start: i64, stop: i64, time: float, frame: int) -> None:
        """The next bytes are `block[start:stop]`. The block may be large: copy what you keep."""

    def gap(self, end: int, size: int, time: float, frame: int) -> None:
        """The next `size` bytes were sent but are not in the capture."""

    def finish(self, end: int, time: float, frame: int) -> None:
        """A FIN, after all the bytes before it. The other end may still send."""

    def close(self, time: float, frame: int) -> None:
        """The last call: both ends have finished, one has reset, the connection has aged out, or the capture ended."""


@mypyc_attr(allow_interpreted_subclasses=True)
class Listener:
    """Receives a whole capture."""

    def connection(self, flow: Flow) -> StreamListener:
        """Called on a connection's first packet, with `syns`, `accepted` and `initial_sequence` already set from it."""
        return StreamListener()

    def datagram(
        self, src: str, src_port: int, dst: str, dst_port: int, data: bytes, size: int, time: float, frame: int
    ) -> None:
        """A UDP payload of `size` bytes. `data` is shorter if the snap length cut it."""

    def tick(self, time: float) -> None:
        """Called with whole seconds: each in which a packet comes, the two after it, and each on a live wire."""

    def lapse(self, sign: str, start: float, end: float) -> None:
        """The capture may not have been watching at some time in this span."""

    def limit(self, name: str, detail: str, time: float, frame: int) -> None:
        """A stated limit was reached, and something was given up."""
