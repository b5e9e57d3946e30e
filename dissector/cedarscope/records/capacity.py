"""What a slot has to offer when nothing runs in it."""

from sys import intern
from typing import NamedTuple

from cedarscope.wire.classad import Ad
from cedarscope.wire.literals import value_of
from cedarscope.wire.secrets import mask_text


class Capacity(NamedTuple):
    """An amount is -1.0, and a text is empty, if the ad does not state it as a plain value."""

    cpus: float
    memory: float  # MiB
    disk: float  # KiB
    gpus: float
    arch: str
    system: str  # its OpSys
    release: str  # its OpSysAndVer
    major_version: float  # its OpSysMajorVer
    is_partitionable: bool


def is_dynamic(name: str) -> bool:
    """Whether a slot, such as slot1_2@ep1, is carved out of another for as long as it is claimed."""
    parent, _, number = name.partition("@")[0].rpartition("_")
    return number.isdigit() and parent[-1:].isdigit()


def read_capacity(ad: Ad) -> Capacity | None:
    """None if a query's projection has left it out."""
    is_partitionable = ad.spelled("PartitionableSlot") == "true"
    # A partitionable slot's Memory and the like are only what is left of it.
    prefix = "TotalSlot" if is_partitionable else ""
    memory, arch = amount(ad, prefix + "Memory"), word(ad, "Arch")
    if memory < 0 or not arch:
        return None
    gpus = amount(ad, prefix + "GPUs")
    if gpus < 0 and ad.spelled("MachineResources") is not None and ad.expression("GPUs") is None:
        gpus = 0.0
    return Capacity(
        amount(ad, prefix + "Cpus"),
        memory,
        amount(ad, prefix + "Disk"),
        gpus,
        arch,
        word(ad, "OpSys"),
        word(ad, "OpSysAndVer"),
        amount(ad, "OpSysMajorVer"),
        is_partitionable,
    )


def amount(ad: Ad, name: str) -> float:
    value = value_of(ad.spelled(name) or "undefined")
    return float(value) if isinstance(value, (int, float)) else -1.0


def word(ad: Ad, name: str) -> str:
    """A short text that many slots share."""
    return intern(mask_text(ad.spelled_string(name))[:100])
