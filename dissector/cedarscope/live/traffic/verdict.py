"""What the filter decides about a packet, and how much it remembers."""

from collections.abc import Callable
from typing import Final

# Whether to keep a packet. A function is asked later, and answers None while it cannot tell. Its argument is True once
# the packet can wait no longer.
Verdict = bool | Callable[[bool], bool | None]

MAX_REMEMBERED: Final = 100_000  # entries in each of the filter's tables


class Allowance:
    """Lets so many things through in each second."""

    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._second = -1
        self._left = 0

    def take(self, now: float) -> bool:
        if int(now) != self._second:
            self._second, self._left = int(now), self._rate
        self._left -= 1
        return self._left >= 0
