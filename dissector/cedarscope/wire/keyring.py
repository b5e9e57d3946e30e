"""The keys on hand, and the search for the one that opens a session.

A key log does not name sessions, so keys are found by trial. Keys come in the order made, so the search starts at the
last one found, or at the right time if the log has time hints, and widens from there.
"""

from bisect import bisect_left
from collections.abc import Callable
from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.wire.ciphers import AES, BLOWFISH, TRIPLE_DES, Key, claim_keys
from cedarscope.wire.primitives import untext

MAX_CLAIMS: Final = 500_000
# Trials are paid from a credit, so that a large log with no fitting key costs little. A search that succeeds is free.
# Each kind of trial goes by its cost, and has a credit of its own, so that none starves another.
TAG_TRIAL: Final = 1
CFB_TRIAL: Final = 8  # the key schedule dominates
RECOVERY_TRIAL: Final = 12
# Most goes to connections joined in mid-stream: they carry a pool's updates, and their keys can be anywhere in the log.
FIRST_CREDITS: Final = {TAG_TRIAL: 200_000, CFB_TRIAL: 200_000, RECOVERY_TRIAL: 1_200_000}
CREDIT_PER_KEY: Final = 4
CREDIT_PER_FIND: Final = 2_000
FREE_TRIALS: Final = 12

Trial = Callable[[Key], bool]


class KeyList:
    """The keys of one log for one family of ciphers, in the order made."""

    def __init__(self) -> None:
        self.ciphers: list[str] = []
        self.materials: list[bytes] = []
        self.times: list[float] = []
        self.forgotten = 0
        self.cursor = 0

    def add(self, cipher: str, material: bytes, time: float) -> None:
        self.ciphers.append(cipher)
        self.materials.append(material)
        self.times.append(time)

    def keep_last(self, count: int) -> None:
        excess = len(self.times) - count
        if excess > 0:
            del self.ciphers[:excess], self.materials[:excess], self.times[:excess]
            self.forgotten += excess
            self.cursor = max(0, self.cursor - excess)

    def start(self, time: float, known: int) -> int:
        """Where to search from. `known` is how many keys the list had when this session was last tried."""
        if known:
            return max(0, known - self.forgotten)
        if self.times and self.times[0] and self.times[-1]:
            return bisect_left(self.times, time)
        return self.cursor


class KeyLog:
    """One source of keys, such as a file."""

    def __init__(self) -> None:
        self.aes = KeyList()
        self.older = KeyList()

    def add(self, cipher: str, material: bytes, time: float = 0.0) -> None:
        (self.aes if cipher == AES else self.older).add(cipher, material, time)


class Search:
    """One session's search for a key of one family."""

    def __init__(self, aes: bool) -> None:
        self.aes = aes
        self.key: Key | None = None
        self.likely: list[Key] = []  # made from the session's claim id or its other key, and not yet tried
        self.ring_size = 0  # when last tried
        self.list_sizes: list[int] = []


class KeyRing:
    """Keys from the user's logs, and claim secrets given or learned."""

    def __init__(self) -> None:
        self.logs: list[KeyLog] = []
        self._claims: Bounded[str, str] = Bounded(MAX_CLAIMS)
        self.size = 0
        self.cut_short = 0  # searches that ran out of credit
        self._credits = dict(FIRST_CREDITS)

    @property
    def claims(self) -> dict[str, str]:
        """Each claim's secret, by its session id."""
        return self._claims.items

    @property
    def overflowed(self) -> bool:
        """Whether claims were forgotten."""
        return self._claims.overflowed

    def new_log(self) -> KeyLog:
        self.logs.append(KeyLog())
        return self.logs[-1]

    def add(self, log: KeyLog, cipher: str, material: bytes, time: float = 0.0) -> None:
        log.add(cipher, material, time)
        self.size += 1

    def renew_credit(self, trials: int) -> None:
        """For a run with no end: credit comes back with time, but never piles up to pay for one very long search."""
        for kind, first in FIRST_CREDITS.items():
            self._credits[kind] = min(self._credit(kind) + trials, first) - CREDIT_PER_KEY * self.size

    def _credit(self, kind: int) -> int:
        return self._credits[kind] + CREDIT_PER_KEY * self.size

    def add_claim(self, session: str, secret: str) -> None:
        self._claims.put(session, secret)

    def keys_of_claim(self, session: str) -> list[Key]:
        secret = self.claims.get(session) or self.claims.get(session.removeprefix("filetrans."))
        return claim_keys(untext(secret)) if secret else []

    def worth_trying(self, search: Search) -> bool:
        return bool(search.likely) or self.size > search.ring_size

    def find(self, search: Search, trial: Trial, time: float, cost: int = TAG_TRIAL, fresh: bool = False) -> Key | None:
        """Tries the keys that this session has not tried yet. `fresh` says that its key was made just now."""
        likely, search.likely = search.likely, []
        for key in likely:
            if trial(key):
                search.key = key
                return key
        if self.size > search.ring_size:
            search.ring_size = self.size
            search.key = self._widen(search, trial, time, cost, fresh)
        return search.key

    def _widen(self, search: Search, trial: Trial, time: float, cost: int, fresh: bool) -> Key | None:
        key_lists = [log.aes if search.aes else log.older for log in self.logs]
        known = search.list_sizes or [0] * len(key_lists)
        search.list_sizes = [keys.forgotten + len(keys.times) for keys in key_lists]
        starts = [keys.start(time, size) for keys, size in zip(key_lists, known, strict=False)]
        allowed = FREE_TRIALS + self._credit(cost) // 2 // cost
        spent, near, far = 0, 0, 2
        while spent < allowed:
            before = spent
            for keys, start, size in zip(key_lists, starts, known, strict=False):
                ahead = range(start + near, min(start + far, len(keys.times)))
                behind = range(start - near - 1, max(start - far - 1, -1), -1)
                # A session that was tried before needs only the keys added since.
                for indexes in (ahead,) if size else (ahead, behind):
                    for index in indexes[: max(0, allowed - spent)]:
                        spent += 1
                        key = Key(keys.ciphers[index], keys.materials[index])
                        if trial(key):
                            if fresh or not keys.cursor:
                                keys.cursor = index + 1
                            self._credits[cost] += CREDIT_PER_FIND * cost
                            return key
            if spent == before:
                break
            near, far = far, far * 2
        self.cut_short += spent >= allowed
        self._credits[cost] -= max(0, spent - FREE_TRIALS) * cost
        return None


def fallbacks(key: Key) -> list[Key]:
    """UDP never uses AES: a negotiated AES session falls back on the start of its key."""
    return [Key(BLOWFISH, key.material[:24]), Key(TRIPLE_DES, key.material[:24])]
