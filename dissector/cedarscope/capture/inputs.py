"""From the paths that a user names to open readers."""

import os
from collections.abc import Sequence
from typing import Final

from cedarscope.capture import pcap, pcapng
from cedarscope.capture.reader import CaptureReader
from cedarscope.capture.source import STDIN, Source, display_name
from cedarscope.errors import CedarscopeError

PEEK_SIZE: Final = 4096


class NotACapture(CedarscopeError):
    """The file can be read, but is empty or holds something else."""


class CutShort(CedarscopeError):
    """The file is compressed, and ends too early to tell what it holds."""


def open_reader(path: str, block_size: int, hold_open: bool = True) -> CaptureReader:
    source = Source(path, block_size, hold_open)
    block = b""
    while len(block) < pcap.FILE_HEADER and len(longer := source.extend(block, 0)) > len(block):
        block = longer
    return reader_for(source, block)


def reader_for(source: Source, block: bytes) -> CaptureReader:
    """`block` is the start of the input: a file header's worth, or else all that there is."""
    if len(block) >= pcap.FILE_HEADER:
        if block[:4] in pcap.MAGICS:
            return pcap.PcapReader(source, block)
        if block[:4] == pcapng.MAGIC:
            return pcapng.PcapngReader(source, block)
    source.close()
    if source.error:
        raise CedarscopeError(f"{source.name}: cannot be read: {source.error}")
    if source.cut_short:  # bzip2 gives nothing of a block that is not whole, and its blocks are large
        raise CutShort(f"{source.name}: the compressed data is cut short before the first packet")
    raise NotACapture(f"{source.name}: {'not a pcap or pcapng capture' if block else 'empty, not a capture'}")


class Input:
    """One file or pipe. A file is checked now but not kept open, since there may be hundreds."""

    size: int = 0  # 0 for a pipe
    first: float = 0.0  # the time of a file's first packet, with `offset` added
    offset: float = 0.0  # seconds to add to its times, since its host's clock was off
    host_folder: str = ""  # the folder that it was found in, if that is one of several and so stands for a host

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


def find_inputs(paths: Sequence[str]) -> tuple[list[Input], list[str]]:
    """The captures at these paths, each once, in order of their first packets; and why any were left out."""
    found: list[Input] = []
    unread: list[str] = []
    for path in paths:
        hosts = host_folders(path)
        if not _is_folder(path):
            found.append(Input(path))
        elif not hosts:
            found += _folder(path, unread, is_host=len(paths) > 1)
        for host in hosts:
            try:
                found += _folder(host, unread, is_host=True)
            except CedarscopeError as error:
                unread.append(str(error))
    if unread and not found:
        raise CedarscopeError(unread[0])
    distinct = {os.path.realpath(item.path): item for item in found}
    return sorted(distinct.values(), key=lambda item: (item.first, len(item.path), item.path)), unread


def host_folders(path: str) -> list[str]:
    """A folder with no capture of its own stands for its subfolders, one for each host. Any other path has none."""
    if not _is_folder(path):
        return []
    folders = sorted([entry.path for entry in _entries(path) if entry.is_dir() and not entry.name.startswith(".")])
    return folders if folders and not _captures_in(path, []) else []


def _is_folder(path: str) -> bool:
    return path != STDIN and os.path.isdir(path)


def _entries(path: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(path))
    except OSError as error:
        raise CedarscopeError(f"{display_name(path)}: {error.strerror}") from None


def _folder(path: str, unread: list[str], is_host: bool) -> list[Input]:
    before = len(unread)
    found = _captures_in(path, unread)
    if not found and len(unread) == before:
        raise CedarscopeError(f"{display_name(path)}: no pcap or pcapng capture in this folder")
    for item in found:
        item.host_folder = path if is_host else ""
    return found


def _captures_in(path: str, unread: list[str]) -> list[Input]:
    """Key logs, notes and the empty file that tcpdump has just begun are passed over."""
    found = []
    for file in [entry.path for entry in _entries(path) if entry.is_file()]:
        try:
            found.append(Input(file))
        except NotACapture:
            continue
        except CutShort as error:
            unread.append(str(error))
    return found
