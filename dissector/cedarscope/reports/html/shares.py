"""A bar that is split into shares."""

from collections.abc import Mapping
from typing import NamedTuple


class Share(NamedTuple):
    name: str
    start: float  # percent
    width: float


def shares_of(amounts: Mapping[str, float], whole: float) -> list[Share]:
    shares, start = [], 0.0
    for name, amount in amounts.items():
        if amount > 0 and whole > 0:
            shares.append(Share(name, round(start, 2), round(100 * amount / whole, 2)))
            start += 100 * amount / whole
    return shares
