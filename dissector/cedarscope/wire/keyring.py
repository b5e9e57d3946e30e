"""The keys on hand, and the search for the one that opens a session.

A key log does not name sessions, so keys are found by trial: first those that a claim id or a hint points to, and then
the logs' keys, likeliest first, for as long as the budget allows.
"""

from collections.abc import Callable, Iterator
from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.wire.ciphers import AES, BLOWFISH, TRIPLE_DES, Key
from cedarscope.wire.keybudget import FREE_TRIALS, RECOVERY_TRIAL, TAG_TRIAL, Budget
from cedarscope.wire.keylist import KeyList, KeyLog

MAX_CLAIMS: Final = 500_000
MAX_HINTS: Final = 500_000  # connections
_KEYS_PER_HINT: Final = 4  # a later connection may have the same ports
_HINT_TRIES: Final = 32  # the right key can fail on a packet of file data, but a stale hint fails for ever
_READY_KEYS: Final = 8_192  # each holds about 4 kB of cipher state, whose making is half the cost of a trial
_MAX_TAKEN: Final = 200_000
_PROGRESS_COST: Final = 1_000_000 * RECOVERY_TRIAL  # some seconds of work

Trial = Callable[[Key], bool]


class Search:
    """One session's search for a key of one family."""

    def __init__(self, aes: bool) -> None:
        self.aes = aes
        self.key: Key | None = None
        self.likely: list[Key] = []  # made from the session's claim id or its other key, and not yet tried
        self.ring_size = 0  # when last tried
        self.list_sizes: list[int] = []
        self.connection = ""  # as a key log's hint would name it, for a connection joined in mid-stream
        self.hint_tries = 0
        self.cut_short = False


class KeyRing:
    """Keys from the user's logs, and claim secrets given or learned."""

    def __init__(self) -> None:
        self.logs: list[KeyLog] = []
        self._claims: Bounded[str, str] = Bounded(MAX_CLAIMS)
        self.size = 0
        self.trials = 0
        self.found = 0
        self.cut_short = 0  # searches that the budget stopped before the last key, and that have not succeeded since
        self.on_progress: Callable[[], None] | None = None  # called now and then while searches take long
        self._hints: Bounded[str, list[Key]] = Bounded(MAX_HINTS)
        self._ready: Bounded[bytes, Key] = Bounded(_READY_KEYS)
        self._taken: Bounded[bytes, bool] = Bounded(_MAX_TAKEN)  # keys that a search has found
        self._budget = Budget()
        self._unreported_cost = 0

    @property
    def claims(self) -> dict[str, str]:
        """Each claim's secret, by its session id."""
        return self._claims.items

    @property
    def overflowed(self) -> bool:
        """Whether claims were forgotten."""
        return self._claims.overflowed

    def total(self) -> int:
        """How many keys and claim secrets it has."""
        return self.size + len(self.claims)

    def new_log(self) -> KeyLog:
        self.logs.append(KeyLog())
        return self.logs[-1]

    def add(self, log: KeyLog, cipher: str, material: bytes, time: float = 0.0) -> None:
        log.add(cipher, material, time)
        self.size += 1

    def add_hint(self, connection: str, key: Key) -> None:
        self._hints.put(connection, [key, *(self._hints.get(connection) or [])][:_KEYS_PER_HINT])

    def renew_credit(self, trials: int) -> None:
        self._budget.renew(trials, self.size)

    def add_claim(self, session: str, secret: str) -> None:
        self._claims.put(session, secret)

    def secret_of_claim(self, session: str) -> str:
        return self.claims.get(session) or self.claims.get(session.removeprefix("filetrans.")) or ""

    def worth_trying(self, search: Search) -> bool:
        return bool(search.likely) or self.size > search.ring_size or bool(self._hinted(search))

    def find(self, search: Search, trial: Trial, time: float, kind: int = TAG_TRIAL, fresh: bool = False) -> Key | None:
        """Tries the keys that this session has not tried yet. `fresh` says that its key was made just now."""
        search.key = self._try_likely(search, trial)
        if search.key is None and self.size > search.ring_size:
            search.ring_size = self.size
            search.key = self._try_logs(search, trial, time, kind, fresh)
        if search.key is not None:
            self.found += 1
            self._taken.put(search.key.material, True)
            self._set_cut_short(search, False)
        return search.key

    def _hinted(self, search: Search) -> list[Key]:
        keys = self._hints.get(search.connection) if search.connection and search.hint_tries < _HINT_TRIES else None
        return [key for key in keys if (key.cipher == AES) == search.aes] if keys else []

    def _try_likely(self, search: Search, trial: Trial) -> Key | None:
        hinted = self._hinted(search)
        search.hint_tries += bool(hinted)
        likely, search.likely = hinted + search.likely, []
        for key in likely:
            self.trials += 1
            if trial(key):
                return key
        return None

    def _try_logs(self, search: Search, trial: Trial, time: float, kind: int, fresh: bool) -> Key | None:
        allowed, spent = self._budget.allowed(kind, self.size), 0
        candidates = self._candidates(search, time, fresh)
        if kind == RECOVERY_TRIAL and allowed >= self.size:
            candidates = self._taken_last(candidates)
        for keys, index in candidates:
            if spent >= allowed:
                self._set_cut_short(search, True)
                break
            spent += 1
            self._count_trial(kind)
            cipher, material = keys.ciphers[index], keys.materials[index]
            keep_ready = kind == RECOVERY_TRIAL and spent <= _READY_KEYS  # a longer search would push out its own keys
            if trial(self._ready_key(material) if keep_ready else Key(cipher, material)):
                keys.note_found(index, fresh)
                self._budget.pay(kind, spent, found=True)
                return Key(cipher, material)
        self._budget.pay(kind, spent, found=False)
        return None

    def _candidates(self, search: Search, time: float, fresh: bool) -> Iterator[tuple[KeyList, int]]:
        """One key from each log in turn."""
        lists = [log.aes if search.aes else log.older for log in self.logs]
        known = search.list_sizes or [0] * len(lists)
        search.list_sizes = [keys.added() for keys in lists]
        orders = [(keys, keys.likeliest_first(time, fresh, size)) for keys, size in zip(lists, known, strict=False)]
        while orders:
            unfinished = []
            for keys, order in orders:
                index = next(order, -1)
                if index >= 0:
                    unfinished.append((keys, order))
                    yield keys, index
            orders = unfinished

    def _taken_last(self, candidates: Iterator[tuple[KeyList, int]]) -> Iterator[tuple[KeyList, int]]:
        """Few lasting connections share a session, so beyond the likeliest keys, one that has its session can wait."""
        taken = []
        for count, (keys, index) in enumerate(candidates, 1):
            if count > FREE_TRIALS[RECOVERY_TRIAL] and keys.materials[index] in self._taken.items:
                taken.append((keys, index))
            else:
                yield keys, index
        yield from taken

    def _ready_key(self, material: bytes) -> Key:
        return self._ready.get(material) or self._ready.put(material, Key(AES, material))

    def _count_trial(self, kind: int) -> None:
        self.trials += 1
        self._unreported_cost += kind
        if self._unreported_cost >= _PROGRESS_COST and self.on_progress is not None:
            self._unreported_cost = 0
            self.on_progress()

    def _set_cut_short(self, search: Search, cut_short: bool) -> None:
        self.cut_short += int(cut_short) - int(search.cut_short)
        search.cut_short = cut_short


def fallbacks(key: Key) -> list[Key]:
    """UDP never uses AES: a negotiated AES session falls back on the start of its key."""
    return [Key(BLOWFISH, key.material[:24]), Key(TRIPLE_DES, key.material[:24])]
