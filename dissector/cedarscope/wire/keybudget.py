"""How many keys a search may try. Without a limit, time would grow with sessions times keys."""

from typing import Final

# The kinds of trial. Each one's value is its cost, relative to the others.
TAG_TRIAL: Final = 1
CFB_TRIAL: Final = 8  # the key schedule dominates
RECOVERY_TRIAL: Final = 12  # for a connection joined in mid-stream

# In trials. Searches that fail pay from a credit for each kind, so that no kind starves another.
FIRST_CREDITS: Final = {TAG_TRIAL: 200_000, CFB_TRIAL: 25_000, RECOVERY_TRIAL: 100_000}
CREDIT_PER_KEY: Final = 2  # a search may spend half the credit, so the first can always reach the last key
FREE_TRIALS: Final = {TAG_TRIAL: 24, CFB_TRIAL: 12, RECOVERY_TRIAL: 48}

# In cost. A search that succeeds earns this much credit, and pays for what it took beyond that from the reserve.
COST_OF_A_FIND: Final = 2_400
RESERVE: Final = 10_000_000 * RECOVERY_TRIAL
_RENEWED_RESERVE: Final = 100_000 * RECOVERY_TRIAL


class Budget:
    def __init__(self) -> None:
        self._credits = dict(FIRST_CREDITS)
        self._reserve = RESERVE
        self._keys = 0

    def allowed(self, kind: int, keys: int) -> int:
        """The trials that the next search may make, now that the ring has been given that many keys."""
        self._credit_keys(keys)
        return FREE_TRIALS[kind] + min(self._credits[kind] // 2, (self._reserve + COST_OF_A_FIND) // kind)

    def pay(self, kind: int, trials: int, found: bool) -> None:
        if found:
            self._credits[kind] += COST_OF_A_FIND // kind
            self._reserve = max(0, self._reserve - max(0, trials * kind - COST_OF_A_FIND))
        else:
            self._credits[kind] -= max(0, trials - FREE_TRIALS[kind])

    def renew(self, trials: int, keys: int) -> None:
        """For a run with no end: credit comes back with time, but never piles up to pay for one very long search.

        The credits gain the cost of that many of the cheapest trials, and the reserve that of as many of the dearest.
        """
        self._credit_keys(keys)
        for kind, first in FIRST_CREDITS.items():
            self._credits[kind] = min(self._credits[kind] + trials // kind, first)
        self._reserve = min(self._reserve + trials * RECOVERY_TRIAL, _RENEWED_RESERVE)

    def _credit_keys(self, keys: int) -> None:
        if keys > self._keys:
            for kind in FIRST_CREDITS:
                self._credits[kind] += CREDIT_PER_KEY * (keys - self._keys)
            self._keys = keys
