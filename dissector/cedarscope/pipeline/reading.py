"""Reads captures and key files into the pipeline: the one place where offline analysis does I/O."""

import os
from collections.abc import Iterable, Iterator, Sequence

from cedarscope.capture import Capture
from cedarscope.capture.manifest import key_logs_in
from cedarscope.findings.settings import Settings
from cedarscope.pipeline.keyfiles import load_keys
from cedarscope.pipeline.pipeline import Analysis, Pipeline
from cedarscope.pool.pool import PoolObserver
from cedarscope.protocol.context import FileSink
from cedarscope.protocol.events import Observer
from cedarscope.protocol.exported import EXPORT_VERSION
from cedarscope.wire.keyring import KeyRing

Path = str | os.PathLike[str]
Paths = Path | Iterable[Path]


def as_list(paths: Paths) -> list[Path]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def read_keys(key_files: Sequence[Path], captures: Sequence[Path]) -> tuple[KeyRing, list[str]]:
    """The keys of these files and of the folders that `capture` made, and the notes on them."""
    ring = KeyRing()
    return ring, load_keys(ring, [*key_files, *key_logs_in(captures)])


def has_keys(ring: KeyRing) -> bool:
    return ring.total() > 0


class Reading:
    """One pass over a capture. Raises `CedarscopeError` at once for an input that cannot be read at all."""

    def __init__(
        self,
        capture: Paths,
        keys: Paths,
        observers: Sequence[PoolObserver] = (),
        settings: Settings | None = None,
        files: FileSink | None = None,
        tap: Observer | None = None,
    ) -> None:
        self.capture = Capture(paths := as_list(capture))
        self.ring, self.notes = read_keys(as_list(keys), paths)
        self.has_keys = has_keys(self.ring)
        self.pipeline = Pipeline(self.capture, observers, settings)
        self.pool = self.pipeline.pool
        self.engine = self.pipeline.engine(self.ring, files, tap)

    def analysis(self) -> Analysis:
        return self.pipeline.analysis(self.engine.coverage, self.has_keys, self.notes)

    def blocks(self) -> Iterator[None]:
        """Does the work, pausing after each block of input and after the end."""
        yield from self.capture.feed(self.engine.sink)
        self.engine.end()
        if (version := self.engine.coverage.export_version) > EXPORT_VERSION:
            self.notes.append(
                f"this export is in format {version}, and this cedarscope knows only format {EXPORT_VERSION}; "
                "it may be misread, so upgrade"
            )
        yield
