"""Why one authentication method failed."""

from typing import NamedTuple


class MethodFailure(NamedTuple):
    problem: str  # a short fixed name
    text: str
    advice: str
    # Most clients try every method in turn, and most of those fail merely because nobody has set them up.
    was_set_up: bool = True
    facts: dict[str, object] | None = None
