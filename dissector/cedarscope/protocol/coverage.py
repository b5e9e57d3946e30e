"""How far the payload bytes of CEDAR conversations could be read."""

from mypy_extensions import mypyc_attr


@mypyc_attr(serializable=True)
class Coverage:
    """Counts each byte once, for one connection or for a whole capture."""

    decoded: int = 0
    encrypted: int = 0
    unknown: int = 0
    missed: int = 0  # sent, but not in the capture
    export_version: int = 0  # of a whole capture: the latest format, if any of its bytes came from an export

    def add(self, decoded: int, encrypted: int, unknown: int, missed: int) -> None:
        self.decoded += decoded
        self.encrypted += encrypted
        self.unknown += unknown
        self.missed += missed
