"""What an admin asks about, from whatever they type."""

import re
from ipaddress import ip_address
from typing import NamedTuple

from cedarscope.errors import CedarscopeError
from cedarscope.pool.sinful import parse_sinful

MAX_SUBJECT = 1000  # characters
_JOB = re.compile(r"(?:([^#\s]+)#)?([0-9]{1,10})(?:\.([0-9]{1,10})?)?(?:#([0-9]{1,12}))?")
_NAME = re.compile(r"(?:([^\s/#]+)@)?([\w.-]+)")


class JobSubject(NamedTuple):
    cluster: int
    proc: int | None  # None asks for the whole cluster
    schedd: str  # in lower case, or nothing for any
    queued: str  # the last part of a GlobalJobId, or nothing

    def __str__(self) -> str:
        return f"cluster {self.cluster}" if self.proc is None else f"job {self.cluster}.{self.proc}"

    def has(self, job: str | None) -> bool:
        """By its id alone, on whichever schedd."""
        if job is None or self.proc is not None:
            return job == f"{self.cluster}.{self.proc}"
        return job.partition(".")[0] == str(self.cluster)


class MachineSubject(NamedTuple):
    host: str  # a name in lower case, or an address
    is_address: bool
    slot: str  # what stands before the host in a slot's or a daemon's name, or nothing

    def __str__(self) -> str:
        return f"{self.slot}@{self.host}" if self.slot else self.host


def parse_subject(text: str) -> JobSubject | MachineSubject:
    text = text.strip().strip('"')
    if len(text) <= MAX_SUBJECT:
        if job := _JOB.fullmatch(text):
            return JobSubject(int(job[2]), int(job[3]) if job[3] else None, (job[1] or "").lower(), job[4] or "")
        if text.startswith("<"):
            sinful = parse_sinful(text)
            text = sinful.alias or sinful.host or text
        if address := _address(text):
            return MachineSubject(address, True, "")
        if name := _NAME.fullmatch(text.lower()):
            address = _address(name[2])
            return MachineSubject(address or name[2].removesuffix("."), bool(address), name[1] or "")
    raise CedarscopeError(
        f"{text[:80]!r} is not a job (12.0, 12 or a GlobalJobId) or a machine (ep1, slot1@ep1 or an address); "
        "the order is: why SUBJECT CAPTURE"
    )


def is_called(machine: str, typed: str) -> bool:
    """Whether a name, typed in lower case, is this machine's in full or with some of its domain left off."""
    return f"{machine.lower()}.".startswith(f"{typed}.")


def _address(text: str) -> str:
    try:
        return str(ip_address(text.strip("[]")))
    except ValueError:
        return ""
