"""The time zone in which times are shown to a reader, or in which a host writes its logs."""

from datetime import UTC, datetime, tzinfo
from typing import Final

YEAR_9999: Final = 253_370_764_800
_THREE_DIGITS: Final = [f"{number:03}" for number in range(1000)]  # quicker than formatting each time


class Zone:
    """With no `rules`, this host's own zone, which `TZ` sets. Each time gets the offset that held at that time."""

    def __init__(self, rules: tzinfo | None = None) -> None:
        self._rules = rules
        self._latest = (-1, "", "")  # a listing asks for the same second many times

    def at(self, time: float) -> datetime:
        return datetime.fromtimestamp(_microseconds(time) // 1_000_000, UTC).astimezone(self._rules)

    def name(self, time: float) -> str:
        """Such as CET or CEST, and UTC+03 where the zone has no letters."""
        return self._spelled(_microseconds(time) // 1_000_000)[2]

    def names(self, first: float, last: float) -> str:
        """Such as CEST, or "CEST, then CET" if the clocks were changed."""
        return ", then ".join(dict.fromkeys((self.name(first), self.name(last))))

    def clock(self, time: float) -> str:
        """Such as 07:47:16.204."""
        micros = _microseconds(time)
        return f"{self._spelled(micros // 1_000_000)[1]}.{_THREE_DIGITS[micros // 1000 % 1000]}"

    def stamp(self, time: float) -> str:
        """Starts a line of a listing that has no heading: 07:47:16.204 in UTC, and otherwise 08:47:16.204 CET."""
        clock, name = self.clock(time), self.name(time)
        return clock if name == "UTC" else f"{clock} {name}"

    def second(self, time: float) -> str:
        """Such as 08:47:16 CET."""
        return f"{self.clock(time)[:8]} {self.name(time)}"

    def dated(self, time: float) -> str:
        """Such as 2027-01-02 08:47:16 CET."""
        return f"{self.at(time).date()} {self.second(time)}"

    def span(self, first: float, last: float) -> str:
        """Such as "08:47:16 to 08:49:00 CET", with the dates if they differ."""
        spell = self.second if self.at(first).date() == self.at(last).date() else self.dated
        start, end = spell(first), spell(last)
        return start if start == end else f"{start.removesuffix(f' {self.name(last)}')} to {end}"

    def instants(self, wall: datetime) -> list[float]:
        """When the zone's clocks show this: twice, in the hour that a change of the clocks repeats."""
        return sorted({wall.replace(tzinfo=self._rules, fold=fold).timestamp() for fold in (0, 1)})

    def _spelled(self, second: int) -> tuple[int, str, str]:
        if (latest := self._latest)[0] != second:
            moment = self.at(second)
            name = moment.tzname() or f"{moment:%z}"
            latest = self._latest = (second, f"{moment:%H:%M:%S}", name if name[0].isalpha() else f"UTC{name}")
        return latest


def _microseconds(time: float) -> int:
    # A damaged capture can hold any time at all.
    return round(time * 1e6) if 0 < time < YEAR_9999 else 0
