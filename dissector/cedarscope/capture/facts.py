"""What a capture says about itself, whether it is a file or a live interface."""

from mypy_extensions import mypyc_attr

from cedarscope.capture.export_notes import ExportNotes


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
    bad_manifest: str = ""  # the first that could not be used, and why; its folder's packets are read all the same

    # Known only if every input is a folder that `capture` made. A name on which several folders differ stays empty.
    host: str = ""
    zone: str = ""  # the host's time zone: a name such as Europe/Berlin, or else an offset such as +01:00
    all_ports: bool = False  # HTCondor's traffic was kept whatever its port

    def __init__(self) -> None:
        self.unsupported: set[int] = set()  # link types whose packets cannot be decoded
        self.clock_offsets: dict[str, float] = {}  # the seconds added to the times of a host's folder, or of a file
        self.exports: list[ExportNotes] = []  # of the inputs that are exports, once they have been read
        self.stops: list[float] = []  # when each host's capture ended, though others may go on
        self.drop_spans: list[tuple[float, float]] = []  # when packets were dropped, where a manifest says so
        self.addresses: list[str] = []  # of the capturing hosts that have a manifest, without loopback addresses

    def input_error(self) -> str:
        """Why some input could not be used in full, or nothing."""
        return self.damage or self.bad_manifest
