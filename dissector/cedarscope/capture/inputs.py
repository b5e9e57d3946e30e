"""From the paths that a user names to open readers."""

import os
from collections.abc import Sequence
from typing import Final

from cedarscope.capture import pcap, pcapng
from cedarscope.capture.reader import Reader
from cedarscope.capture.source import STDIN, Source, display_name
from cedarscope.errors import CedarscopeError

PEEK_SIZE: Final = 4096


class NotACapture(CedarscopeError):
    """The file can be read, but is empty or holds something else."""


def open_reader(path: str, block_size: int) -> Reader:
    source = Source(path, block_size)
    block = b""
    while len(block) < pcap.FILE_HEADER and len(longer := source.extend(block, 0)) > len(block):
        block = longer
    return reader_for(source, block)


def reader_for(source: Source, block: bytes) -> Reader:
    """`block` is the start of the input: a file header's worth, or else all that there is."""
    if len(block) >= pcap.FILE_HEADER:
        if block[:4] in pcap.MAGICS:
            return pcap.PcapReader(source, block)
        if block[:4] == pcapng.MAGIC:
            return pcapng.PcapngReader(source, block)
    source.close()
    if source.error:
        raise CedarscopeError(f"{source.name}: cannot be read: {source.error}")
    raise NotACapture(f"{source.name}: {'not a pcap or pcapng capture' if block else 'empty, not a capture'}")


class Input:
    """One file or pipe. A file is checked now but not kept open, since there may be hundreds."""

    size: int = 0  # 0 for a pipe
    first: float = 0.0  # the time of a file's first packet

    def __init__(self, path: str) -> None:
        self.path = path
        if path == STDIN or (os.path.exists(path) and not os.path.isfile(path)):
            return  # a pipe can be read only once
        reader = open_reader(path, PEEK_SIZE)
        while not reader.advance() and reader.refill():
            pass
        reader.source.close()
        self.first = reader.time
        self.size = os.path.getsize(path)


def find_inputs(paths: Sequence[str]) -> list[Input]:
    """The captures at these paths, each once, in order of their first packets."""
    found: dict[str, Input] = {}
    for path in paths:
        for item in _folder(path) if path != STDIN and os.path.isdir(path) else [Input(path)]:
            found[os.path.realpath(item.path)] = item
    return sorted(found.values(), key=lambda item: (item.first, len(item.path), item.path))


def _folder(path: str) -> list[Input]:
    """Key logs, notes and the empty file that tcpdump has just begun are passed over."""
    try:
        files = [entry.path for entry in os.scandir(path) if entry.is_file()]
    except OSError as error:
        raise CedarscopeError(f"{display_name(path)}: {error.strerror}") from None
    found = []
    for file in files:
        try:
            found.append(Input(file))
        except NotACapture:
            continue
    if not found:
        raise CedarscopeError(f"{display_name(path)}: no pcap or pcapng capture in this folder")
    return found
