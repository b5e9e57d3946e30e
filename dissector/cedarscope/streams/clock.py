"""Makes a clock that may be set back into one that only goes forward."""

from typing import Final

STEP: Final = 1.0  # a reading less early than this is merely out of order


class Clock:
    _now: float = 0.0
    _set_back: float = 0.0  # added to each reading, so that intervals after a step keep their length
    _has_just_stepped: bool = False
    _earlier_set_back: float = 0.0  # before that step

    def steady(self, reading: float) -> float:
        # One early reading is a stray and no step, if the next one follows on from those before it.
        if self._has_just_stepped and reading + self._earlier_set_back > self._now - STEP:
            self._set_back = self._earlier_set_back
        self._has_just_stepped = False
        time = reading + self._set_back
        if time < self._now:
            if self._now - time > STEP:
                self._has_just_stepped, self._earlier_set_back = True, self._set_back
                self._set_back = self._now - reading
            return self._now
        if self._set_back and abs(reading - self._now) < STEP:  # the step was undone
            self._set_back = 0.0
            time = max(reading, self._now)
        self._now = time
        return time
