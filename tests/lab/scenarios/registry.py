"""A scenario is a function that drives a pool. Its name names the recording, and its docstring tells the story."""

from collections.abc import Callable
from dataclasses import dataclass

from ..recorded_pool import RecordedPool

Play = Callable[[RecordedPool], None]


@dataclass(frozen=True)
class Scenario:
    play: Play
    config: str
    """Added to every host's configuration."""
    edited: bool
    """Whether the capture is changed after it is taken."""
    default_intervals: bool
    """Whether daemons update and negotiate as seldom as HTCondor's own do."""

    @property
    def story(self) -> str:
        return " ".join((self.play.__doc__ or "").split())


SCENARIOS: dict[str, Scenario] = {}


def scenario(*config: str, edited: bool = False, default_intervals: bool = False) -> Callable[[Play], Play]:
    def register(play: Play) -> Play:
        SCENARIOS[play.__name__.replace("_", "-")] = Scenario(play, "\n".join(config), edited, default_intervals)
        return play

    return register
