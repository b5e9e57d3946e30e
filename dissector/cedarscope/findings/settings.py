"""The thresholds that a user can set, and the findings that are muted."""

from collections.abc import Iterable, Mapping

from cedarscope.errors import CedarscopeError
from cedarscope.findings.catalogue import CATALOGUE, THRESHOLDS
from cedarscope.findings.mute import parse_mute


class Settings:
    """Raises `CedarscopeError` for an unknown name, a malformed mute, or a value that is not a positive number."""

    def __init__(self, thresholds: Mapping[str, object] | None = None, muted: Iterable[str] = ()) -> None:
        self.thresholds = {name: threshold.default for name, threshold in THRESHOLDS.items()}
        for name, value in (thresholds or {}).items():
            _require_known("threshold", name, THRESHOLDS)
            if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < 1e12:
                raise CedarscopeError(f"{name} must be a positive number, not {value!r}")
            self.thresholds[name] = float(value)
        self.muted = frozenset(muted)
        self.mutes = [parse_mute(text) for text in sorted(self.muted)]
        for name in [mute.name for mute in self.mutes if mute.name]:
            _require_known("finding", name, CATALOGUE)

    def __getitem__(self, name: str) -> float:
        return self.thresholds[name]

    def __reduce__(self) -> tuple[object, ...]:
        return Settings, (self.thresholds, self.muted)


def _require_known(what: str, name: str, known: Iterable[str]) -> None:
    names = list(known)
    if name not in names:
        from difflib import get_close_matches

        close = get_close_matches(name, names, 1)
        hint = f"did you mean {close[0]}?" if close else f"choose from {', '.join(names)}"
        raise CedarscopeError(f"there is no {what} {name!r}; {hint}")
