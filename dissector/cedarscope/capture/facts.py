"""What a capture says about itself, whether it is a file or a live interface."""

from mypy_extensions import mypyc_attr


@mypyc_attr(allow_interpreted_subclasses=True, serializable=True)
class CaptureFacts:
    """The counts grow as packets are read."""

    packets: int = 0
    first: float = 0.0  # the earliest and latest packet times
    last: float = 0.0
    truncated: int = 0  # packets cut by the snap length
    snap_length: int = 0  # the most that was kept of such a packet
    dropped: int = 0  # by the capturing program, where it says so
    duplicates: int = 0
    cut_short: bool = False  # an input stops part-way through a packet
    damage: str = ""  # the first input that could not be read to its end, where, and why

    def __init__(self) -> None:
        self.unsupported: set[int] = set()  # link types whose packets cannot be decoded
        self.stops: list[float] = []  # when each host's capture ended, though others may go on
