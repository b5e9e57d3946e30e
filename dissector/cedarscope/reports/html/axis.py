"""From values to positions. Charts are laid out in percentages, so they fit any width with no script."""

from collections.abc import Callable
from math import floor, log10
from typing import NamedTuple


class AxisTick(NamedTuple):
    at: float  # percent
    label: str


class Axis:
    def __init__(self, low: float, high: float) -> None:
        self.low = low
        self.span = max(high - low, 0.001)

    def percent(self, value: float) -> float:
        return round(min(max(100 * (value - self.low) / self.span, 0), 100), 2)

    def ticks(self, label: Callable[[float], str]) -> list[AxisTick]:
        """At most five round distances from the low end."""
        unit = 10.0 ** floor(log10(self.span / 5))
        step = next(unit * factor for factor in (1, 2, 5, 10, 20) if self.span / (unit * factor) < 5)
        distances = [index * step for index in range(int(self.span / step) + 1)]
        return [
            AxisTick(self.percent(self.low + distance), label(distance).replace(".0 ", " ")) for distance in distances
        ]
