"""Every scenario, by name. Importing a family registers its scenarios; those of healthy pools are named healthy*."""

from . import (
    admin,
    benchmark,
    claims,
    collector,
    daemons,
    healthy,
    jobs,
    late,
    listings,
    network,
    refusals,
    secrets,
    security,
    transfer_causes,
    transfers,
    users,
)
from .registry import SCENARIOS

__all__ = [
    "SCENARIOS",
    "admin",
    "benchmark",
    "claims",
    "collector",
    "daemons",
    "healthy",
    "jobs",
    "late",
    "listings",
    "network",
    "refusals",
    "secrets",
    "security",
    "transfer_causes",
    "transfers",
    "users",
]
