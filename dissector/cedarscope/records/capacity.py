"""What a slot has to offer when nothing runs in it."""

from sys import intern
from typing import Final, NamedTuple

from cedarscope.wire.classad import Ad
from cedarscope.wire.literals import value_of
from cedarscope.wire.secrets import mask_attribute, mask_text

_MAX_START: Final = 400  # characters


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
    start: str  # its START expression, cut short


def is_dynamic(name: str) -> bool:
    """Whether a slot, such as slot1_2@ep1, is carved out of another for as long as it is claimed."""
    parent, _, number = name.partition("@")[0].rpartition("_")
    return number.isdigit() and parent[-1:].isdigit()


def read_capacity(ad: Ad, sibling: Capacity | None) -> Capacity | None:
    """None if a query's projection has left it out. `sibling` is of another slot of its machine, which saves work."""
    is_partitionable = ad.spelled("PartitionableSlot") == "true"
    # A partitionable slot's Memory and the like are only what is left of it.
    prefix = "TotalSlot" if is_partitionable else ""
    memory = amount(ad, prefix + "Memory")
    if memory < 0:
        return None
    cpus, disk, gpus = amount(ad, prefix + "Cpus"), amount(ad, prefix + "Disk"), amount(ad, prefix + "GPUs")
    if gpus < 0 and (resources := ad.spelled("MachineResources")) is not None and "gpus" not in resources.lower():
        gpus = 0.0
    if sibling is None:
        arch, system, release = word(ad, "Arch"), word(ad, "OpSys"), word(ad, "OpSysAndVer")
        major_version = amount(ad, "OpSysMajorVer")
    else:
        arch, system, release, major_version = sibling.arch, sibling.system, sibling.release, sibling.major_version
    if not arch:
        return None
    start = ad.spelled("Start") or ""
    if start != "true":
        start = intern(mask_attribute("Start", start)[:_MAX_START])
    capacity = Capacity(cpus, memory, disk, gpus, arch, system, release, major_version, is_partitionable, start)
    return sibling if capacity == sibling else capacity


def amount(ad: Ad, name: str) -> float:
    value = value_of(ad.spelled(name) or "undefined")
    return float(value) if isinstance(value, (int, float)) else -1.0


def word(ad: Ad, name: str) -> str:
    """A short text that many slots share."""
    return intern(mask_text(ad.spelled_string(name))[:100])
