"""Which inputs were stamped by one clock, as far as their folders and names tell."""

import os
import re
from collections.abc import Sequence
from typing import Final

from cedarscope.capture.inputs import Input

_COMPRESSION: Final = re.compile(r"\.(gz|xz|zst|bz2)$")
# What rotation adds to a name: a count at the very end (tcpdump -C), or a date, a time or dumpcap's count.
# The first choice is a whole name from `live --record`, which also tells the finding.
_ROTATION: Final = re.compile(r"^\d{8}T\d{6}Z-.*|\d+$|\d{4}-\d\d-\d\d[-_:T\d]*|\d\d:\d\d[:\d]*|(\d{5}_)?\d{6}[-_T\d]*")


def group_by_host(inputs: Sequence[Input]) -> list[list[Input]]:
    """Each host's files, in the order given. A pipe is left out, since it cannot be read ahead."""
    hosts: dict[str, list[Input]] = {}
    for item in inputs:
        if item.size:
            hosts.setdefault(item.host_folder or _name_without(_ROTATION, item), []).append(item)
    return list(hosts.values())


def series_of(item: Input) -> str:
    """The same for names that differ only in a number. `ep1.pcap` and `ep2.pcap` may be two hosts, or one rotated."""
    return item.host_folder or _name_without(re.compile(r"\d+"), item)


def _name_without(pattern: re.Pattern[str], item: Input) -> str:
    folder, name = os.path.split(os.path.abspath(item.path))
    return os.path.join(folder, pattern.sub("", _COMPRESSION.sub("", name)))
