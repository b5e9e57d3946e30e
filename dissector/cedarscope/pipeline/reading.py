"""Reads captures and key files into the engine: the one place where offline analysis does I/O."""

import os
from collections.abc import Iterable, Iterator

from cedarscope.capture import Capture
from cedarscope.capture.manifest import key_logs_in
from cedarscope.pipeline.engine import Engine
from cedarscope.pipeline.keyfiles import load_keys
from cedarscope.protocol.context import FileSink
from cedarscope.protocol.events import Observer
from cedarscope.protocol.exported import EXPORT_VERSION
from cedarscope.wire.keyring import KeyRing

Path = str | os.PathLike[str]
Paths = Path | Iterable[Path]


def listed(paths: Paths) -> list[Path]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


class Reading:
    """One pass over a capture. Raises `CedarscopeError` at once for an input that cannot be read at all."""

    def __init__(self, capture: Paths, keys: Paths, observer: Observer, files: FileSink | None = None) -> None:
        self.capture = Capture(paths := listed(capture))
        self.ring = KeyRing()
        self.notes = load_keys(self.ring, [*listed(keys), *key_logs_in(paths)])
        self.has_keys = bool(self.ring.size or self.ring.claims)
        self.engine = Engine(observer, self.ring, files)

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
