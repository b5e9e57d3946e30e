"""Why one authentication method failed."""

from cedarscope.records.frozen import Frozen


class MethodFailure(Frozen):
    def __init__(
        self, problem: str, text: str, advice: str, was_set_up: bool = True, facts: dict[str, object] | None = None
    ) -> None:
        self.problem = problem  # a short fixed name
        self.text = text
        self.advice = advice
        # Most clients try every method in turn, and most of those fail merely because nobody has set them up.
        self.was_set_up = was_set_up
        self.facts = facts
