"""Real HTCondor pools on one machine, and the scenarios recorded from them. See docs/lab.md."""

from .pool import Pool
from .shell import until

__all__ = ["Pool", "until"]
