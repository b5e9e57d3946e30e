"""The times that `--since`, `--until` and `--at` take."""

import argparse
import re
from datetime import UTC, datetime, time, timedelta

from cedarscope.zone import Zone

TIME_HELP = "07:47:16, 2027-01-02T07:47:16, a log's '01/02/27 07:47:16', or +30 for seconds into the capture"
_LOG_STAMP = re.compile(r"(\d\d?)/(\d\d?)(?:/(\d\d|\d{4}))? +(\d\d?:\d\d(?::\d\d(\.\d+)?)?)")
_LEAP_YEAR = 2000  # stands in for a year that is not given, since it has every date
_LEAD = 6 * 3600  # a time of day is its first occurrence from this many seconds before the capture starts


class Moment:
    """A time as the user gave it. What it leaves out comes from the capture's start and from the zone shown."""

    def __init__(self, text: str) -> None:
        self._has_year = True
        self._length = 0.0
        self._resolved: tuple[float, float] = (-1, 0)
        rest, _, name = text.strip().rpartition(" ")
        self._zone_name = name if rest and name in _zone_names() else ""
        try:
            self._value = self._parse(rest.strip() if self._zone_name else text.strip())
        except (ValueError, IndexError):
            raise argparse.ArgumentTypeError(f"{text!r} is not a time; write {TIME_HELP}") from None

    def _parse(self, text: str) -> float | datetime | time:
        if re.fullmatch(r"\+\d{1,10}(\.\d+)?", text):
            return float(text)
        if epoch := re.fullmatch(r"\(?(\d{9,10}(\.\d+)?)\)?", text):  # old logs put it in parentheses
            return datetime.fromtimestamp(float(epoch[1]), UTC)
        if stamp := _LOG_STAMP.fullmatch(text):
            month, day, year, clock, fraction = stamp.groups()
            self._has_year = year is not None
            self._length = 0.0 if fraction else 0.999999
            date = datetime(int(f"20{year}"[-4:]) if year else _LEAP_YEAR, int(month), int(day))
            return _checked(datetime.combine(date, _time_of_day(clock)))
        return _time_of_day(text) if re.match(r"\d\d?:", text) else _checked(datetime.fromisoformat(text))

    def at(self, start: float, zone: Zone) -> float:
        if self._resolved[0] != start:
            self._resolved = (start, self._resolve(start, zone))
        return self._resolved[1]

    def end(self, start: float, zone: Zone) -> float:
        """A log cuts off the fraction of a second, so its stamp stands for all of that second."""
        return self.at(start, zone) + self._length

    def _resolve(self, start: float, shown: Zone) -> float:
        value = self._value
        if isinstance(value, float):
            return start + value
        if value.tzinfo or self._zone_name:
            zone = Zone(value.tzinfo or (UTC if self._zone_name == "UTC" else None))
        else:
            zone = shown
        if isinstance(value, time):
            today = datetime.combine(zone.at(start - _LEAD).date(), value)
            times = [self._instant(today + timedelta(days), start, zone) for days in (0, 1)]
            return times[0] if times[0] >= start - _LEAD else times[1]
        walls = [value] if self._has_year else _in_years_around(value, zone.at(start).year)
        return min((self._instant(wall, start, zone) for wall in walls), key=lambda each: abs(each - start))

    def _instant(self, wall: datetime, start: float, zone: Zone) -> float:
        """In an hour that comes twice, the zone's name decides, or else the nearness to the capture's start."""
        return min(
            zone.instants(wall), key=lambda each: (self._zone_name not in ("", zone.name(each)), abs(each - start))
        )


def _time_of_day(text: str) -> time:
    return time.fromisoformat(text if text[2] == ":" else f"0{text}")


def _checked(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 9999:
        raise ValueError
    return moment


def _in_years_around(wall: datetime, year: int) -> list[datetime]:
    """In a year with no 29 February, that date becomes 1 March."""
    years = range(year - 1, min(year + 2, 9999))
    return [wall.replace(year=each, day=1) + timedelta(wall.day - 1) for each in years]


def _zone_names() -> set[str]:
    """UTC, and what this host's zone is called in winter and in summer."""
    now = datetime.now(UTC).timestamp()
    return {"UTC", *(Zone().name(now + days * 86_400) for days in (0, 122, 244))}
