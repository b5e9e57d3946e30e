"""The file that `analyze --html` writes: checked before the analysis, and written only after it."""

import argparse
import os
from pathlib import Path

from cedarscope.capture.source import STDIN, display_name
from cedarscope.cli import complain
from cedarscope.cli.overwriting import input_paths, is_among
from cedarscope.errors import CedarscopeError
from cedarscope.findings.words import some
from cedarscope.output.whole_file import PUBLIC, write_whole
from cedarscope.pipeline.pipeline import Analysis
from cedarscope.reports.html.details import DetailKeeper
from cedarscope.reports.html.page import render
from cedarscope.reports.overview import Omitted
from cedarscope.zone import Zone

_DOCTYPE = b"<!doctype html"


class HtmlFile:
    def __init__(self, args: argparse.Namespace) -> None:
        self._path = Path(args.html)
        self._title = some([_short_name(path) for path in args.capture], 2)
        self._zone: Zone = args.zone
        self.details = DetailKeeper()
        _check(self._path, input_paths(args))

    def write(self, analysis: Analysis, omitted: Omitted) -> None:
        page = render(analysis, self.details, self._title, self._zone, omitted)
        with write_whole(self._path, PUBLIC) as file:
            file.write(page.encode())
        complain(f"wrote {self._path}")


def _short_name(path: str) -> str:
    """The page gets passed around, so it does not say where the capture is kept."""
    return display_name(path) if path == STDIN else os.path.basename(os.path.abspath(path))


def _check(path: Path, inputs: list[Path]) -> None:
    if str(path) == STDIN or path.is_dir():
        raise CedarscopeError(f"--html needs the name of a file, such as report.html, not {path}")
    if not path.parent.is_dir():
        raise CedarscopeError(f"cannot write {path}: there is no folder {path.parent}")
    if is_among(path, inputs):
        raise CedarscopeError(f"{path} is one of the inputs, so --html will not replace it")
    # This also protects the captures in a folder, and the first one in `--html *.pcap`.
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(_DOCTYPE)).lower() not in (_DOCTYPE, b""):
                raise CedarscopeError(f"{path} exists and is not an HTML page, so --html will not replace it")
