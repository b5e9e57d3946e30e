"""Keys from this host's daemons, in memory only and bounded for a run with no end."""

import time
from typing import Final

from cedarscope.keylog.feed import KeyFeed
from cedarscope.wire.keyring import KeyRing
from cedarscope.wire.keytext import add_line

# Of each family of ciphers. A session keeps its own key once found, so these are for sessions not yet seen in use.
# The prober repeats no key among its last 200,000 at most, so fewer would lose some for good.
KEPT_KEYS: Final = 200_000
# What the search for keys may spend in the long run; see `Budget.renew`.
TRIALS_A_SECOND: Final = 20_000


class LiveKeys:
    def __init__(self, feed: KeyFeed, ring: KeyRing) -> None:
        self._feed = feed
        self._ring = ring
        self._log = ring.new_log()
        self._tidied = time.monotonic()

    def collect(self) -> None:
        """Adds the keys that have come. Raises `CedarscopeError` once if the prober has died."""
        while lines := self._feed.read():
            for line in lines:
                add_line(self._ring, self._log, line)
        if (elapsed := time.monotonic() - self._tidied) >= 1:
            self._tidied += elapsed
            self._ring.renew_credit(int(elapsed * TRIALS_A_SECOND))
            self._log.aes.keep_last(KEPT_KEYS)
            self._log.older.keep_last(KEPT_KEYS)
