"""Saves transferred files. Names come from the wire, so nothing is trusted about them.

Each transfer gets a folder that did not exist before, so no file is overwritten and no link followed.
"""

import os
import re
from bisect import bisect_left
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import BinaryIO

from cedarscope.output.whole_file import PARTIAL
from cedarscope.protocol.context import FileSink
from cedarscope.protocol.sandbox import Transfer, TransferredFile
from cedarscope.records.transfer import TransferRecord
from cedarscope.wire.primitives import untext

_MAX_NAME = 200  # bytes; leaves room for suffixes under the usual limit of 255
_MAX_DEPTH = 16
_UNSAFE = re.compile(r'[\0-\x1f\x7f-\x9f<>:"|?*]' if os.name == "nt" else r"[\0-\x1f\x7f-\x9f]")


class _Saving:
    def __init__(self, path: Path) -> None:
        self.final = path
        # It has its own name only once it is whole, so a run that is killed leaves nothing that looks complete.
        self.partial = _unused(path, PARTIAL)
        self.stream: BinaryIO = open(self.partial, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
        self.written = 0

    def write(self, offset: int, data: bytes) -> None:
        if offset != self.written:  # after a gap in the capture, which stays a hole
            self.stream.seek(offset)
        self.stream.write(data)
        self.written += len(data)


class Extractor(FileSink):
    def __init__(self, root: Path, wanted_on: Callable[[int], TransferRecord | None]) -> None:
        """`wanted_on` gives the transfer under way on the connection of an id, if its files are to be saved."""
        self._root = root
        self._wanted_on = wanted_on
        self._folders: dict[int, Path] = {}  # by the transfer's first frame
        self._saving: dict[TransferredFile, _Saving] = {}
        self._numbers = count(1)
        self.whole = 0
        self.partial = 0

    def begin(self, transfer: Transfer, file: TransferredFile) -> Callable[[int, bytes], None] | None:
        flow = transfer.connection.flow
        record = None if flow is None else self._wanted_on(flow.first_frame)
        if record is None:
            return None
        folder = self._folders.get(record.first_frame) or self._new_folder(record)
        *parents, name = _parts(file.name or "")
        for parent in parents:
            folder = _unused(folder / parent) if (folder / parent).is_file() else folder / parent
            folder.mkdir(0o700, exist_ok=True)
        saving = self._saving[file] = _Saving(folder / name)
        return saving.write

    def end(self, transfer: Transfer, file: TransferredFile) -> None:
        saving = self._saving.pop(file, None)
        if saving is None:
            return
        saving.stream.close()
        if saving.written == file.announced:
            saving.partial.rename(_unused(saving.final))
            self.whole += 1
        else:
            self.partial += 1

    def folder_of(self, transfer: TransferRecord) -> Path | None:
        """Call once, when the transfer is over."""
        return self._folders.pop(transfer.first_frame, None)

    def _new_folder(self, transfer: TransferRecord) -> Path:
        self._root.mkdir(parents=True, exist_ok=True)
        job = f"job-{transfer.job}-" if transfer.job else ""
        folder = _unused(self._root / f"{next(self._numbers):03}-{job}{transfer.direction}")
        self._folders[transfer.first_frame] = folder
        folder.mkdir(0o700)
        return folder


def _parts(name: str) -> list[str]:
    """A Unix or Windows path as names that stay inside their folder."""
    without_drive = re.sub(r"^[A-Za-z]:(?=[/\\])", "", name)
    parts = [part for part in re.split(r"[/\\]", without_drive) if part not in ("", ".")]
    safe = ["__" if part == ".." else _UNSAFE.sub("_", part) for part in parts[-_MAX_DEPTH:]]
    return [_shortened(untext(part).decode(errors="replace")) for part in safe] or ["unnamed"]


def _shortened(name: str) -> str:
    """The name on disk is UTF-8 in every locale, including one that cannot spell it."""
    return os.fsdecode(name.encode()[-_MAX_NAME:].decode(errors="ignore").encode())


def _unused(path: Path, suffix: str = "") -> Path:
    def numbered(number: int) -> Path:
        mark = f"~{number}" if number > 1 else ""
        return path.with_name(path.name + mark + suffix)

    def is_free(number: int) -> bool:
        return not os.path.lexists(numbered(number))

    # By halves, since one name may come thousands of times.
    free = next(filter(is_free, (1 << power for power in count())))
    return numbered(bisect_left(range(free), True, free // 2 + 1, key=is_free))
