"""What every kind of export has around its packets."""

from collections.abc import Callable, Sequence
from typing import BinaryIO, Final

from cedarscope import __version__
from cedarscope.capture.export_notes import SIGNATURE
from cedarscope.capture.writer import PcapngWriter
from cedarscope.export.carried import judged_label, occurrence_labels
from cedarscope.export.frames import notice
from cedarscope.findings.finding import Finding
from cedarscope.findings.occurrence import Occurrence
from cedarscope.protocol.exported import EXPORT_MARK, EXPORT_VERSION

TITLE: Final = f"{EXPORT_MARK} = {EXPORT_VERSION}"
_REBUILT: Final = "Messages are decrypted, secrets are masked, file contents are left out, and TCP is rebuilt."


def signature(about: str) -> str:
    """The first comment of the first frame."""
    return f"{SIGNATURE.decode()}{__version__} in export format {EXPORT_VERSION}. {about}"


def begin_rebuilt(file: BinaryIO, time: float, comments: Sequence[str] = ()) -> PcapngWriter:
    """A frame at either end keeps the time that the capture covered, which tells a silence from the capture's end."""
    writer = PcapngWriter(file)
    writer.write(notice(TITLE), time, comments=[signature(_REBUILT), *comments])
    return writer


def end_rebuilt(writer: PcapngWriter, time: float, dropped: int) -> None:
    writer.write(notice(f"{TITLE}; end"), time)
    if dropped:
        writer.dropped(dropped, time)


def add_labels(
    writer: PcapngWriter,
    time: float,
    findings: list[Finding],
    judged: list[str],
    frames_of: Callable[[Occurrence], list[int]],
) -> None:
    """Call after the last frame. `judged` names the rules that ran, and `frames_of` gives frames of the export."""
    for text in occurrence_labels(findings, frames_of):
        writer.remark(text, time)
    writer.remark(judged_label(judged, writer.frames), time)
