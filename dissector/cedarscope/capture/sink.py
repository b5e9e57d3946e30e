"""What a capture is poured into."""

from mypy_extensions import mypyc_attr


@mypyc_attr(allow_interpreted_subclasses=True)
class PacketSink:
    """Receives link-layer frames."""

    duplicates: int = 0  # frames that it took for copies of earlier ones
    view: int = 0  # set by the capture: inputs that overlap in time differ in it, and a rotated set shares one

    def packet(self, link: int, block: bytes, start: int, stop: int, length: int, time: float, frame: int) -> None:
        """`block[start:stop]` is what was captured of a frame of `length` bytes. `link` is its LINKTYPE number."""
