"""What was found in the logs."""

from typing import NamedTuple


class LogLine(NamedTuple):
    host: str
    file: str  # its name within the folder
    time: float
    text: str  # masked, and with its stamp as it was written
    repeats: int  # further lines in the span that differ only in their numbers


class Quotes(NamedTuple):
    lines: list[LogLine]  # in order of time
    notes: list[str]  # why a log that was wanted gave nothing

    def by_file(self) -> list[tuple[str, list[LogLine]]]:
        """Each under a title such as "ShadowLog on ap.pool.example"."""
        files: dict[str, list[LogLine]] = {}
        for line in self.lines:
            files.setdefault(f"{line.file} on {line.host}", []).append(line)
        return list(files.items())
