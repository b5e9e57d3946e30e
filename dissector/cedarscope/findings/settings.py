"""The thresholds that a user can set, and the findings that are muted."""

from collections.abc import Iterable, Mapping
from typing import Final

from cedarscope.errors import CedarscopeError
from cedarscope.findings.catalogue import CATALOGUE

# By name: the default, and what it is.
THRESHOLDS: Final[dict[str, tuple[float, str]]] = {
    "stall_seconds": (30, "a transfer makes no progress for this long"),
    "claim_refusals": (3, "refusals in a row between one schedd and one host"),
    "gap_seconds": (30, "a missing update is waited for this long"),
    "silent_intervals": (3, "a daemon misses this many of its own update intervals"),
    "storm_share": (0.8, "one host's share of a daemon's queries or reply bytes"),
    "storm_queries": (30, "the fewest queries in a minute that can be a storm"),
    "slow_query_seconds": (0.5, "another host waits this long for an answer"),
    "skew_seconds": (60, "a clock is this far from the capture's"),
    "stale_repeats": (3, "one daemon has its session rejected on this many occasions"),
    "connect_seconds": (3, "SYNs go unanswered for this long"),
    "dropped_seconds": (10, "retransmissions go unanswered for this long"),
    "reply_seconds": (10, "a daemon owes a prompt reply for this long"),
    "ccb_seconds": (10, "a reverse connection is waited for this long"),
    "fold_seconds": (3600, "a fault that returns after this long is a new finding"),
}


class Settings:
    """Raises `CedarscopeError` for an unknown name, or a value that is not a positive number."""

    def __init__(self, thresholds: Mapping[str, object] | None = None, muted: Iterable[str] = ()) -> None:
        self._values = {name: float(default) for name, (default, _) in THRESHOLDS.items()}
        for name, value in (thresholds or {}).items():
            _require_known("threshold", name, THRESHOLDS)
            if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < 1e12:
                raise CedarscopeError(f"{name} must be a positive number, not {value!r}")
            self._values[name] = float(value)
        self.muted = frozenset(muted)
        for name in sorted(self.muted):
            _require_known("finding", name, CATALOGUE)

    def __getitem__(self, name: str) -> float:
        return self._values[name]

    def __reduce__(self) -> tuple[object, ...]:
        return Settings, (self._values, self.muted)


def _require_known(what: str, name: str, known: Iterable[str]) -> None:
    names = list(known)
    if name not in names:
        from difflib import get_close_matches

        close = get_close_matches(name, names, 1)
        hint = f"did you mean {close[0]}?" if close else f"choose from {', '.join(names)}"
        raise CedarscopeError(f"there is no {what} {name!r}; {hint}")
