"""What a capture is poured into."""

from mypy_extensions import i64, mypyc_attr


@mypyc_attr(allow_interpreted_subclasses=True)
class PacketSink:
    """Receives link-layer frames."""

    duplicates: int = 0  # frames that it took for copies of earlier ones
    view: i64 = 0  # set by the capture: inputs that overlap in time differ in it, and a rotated set shares one

    def packet(self, link: i64, block: bytes, start: i64, stop: i64, length: i64, time: float, frame: int) -> None:
        """`block[start:stop]` is what was captured of a frame of `length` bytes. `link` is its LINKTYPE number."""
