"""A security session as the wire needs it: its policy, where known, and the search for its keys."""

from typing import Final

from cedarscope.wire.ciphers import AES, Key, claim_keys
from cedarscope.wire.keybudget import CFB_TRIAL
from cedarscope.wire.keyring import KeyRing, Search, fallbacks
from cedarscope.wire.primitives import Decrypt, starts_with_integer, untext

# A resumed session's ad leaves out whether it encrypts or signs.
UNSTATED: Final = -1
OFF: Final = 0
ON: Final = 1


class Session:
    def __init__(self, ring: KeyRing, cipher: str) -> None:
        self.ring = ring
        self.cipher = cipher  # empty if the session has no key
        self.encryption = UNSTATED
        self.integrity = UNSTATED
        self.fresh = False  # negotiated within the capture
        self.claim_secret = ""
        self.claim_keys: list[Key] = []  # those that its claim id allows
        self.time = 0.0  # of the packet being read
        self.expires = 0.0
        self.aes = Search(aes=True)
        self.older = Search(aes=False)

    def set_claim(self, secret: str) -> None:
        self.claim_secret, self.claim_keys = secret, claim_keys(untext(secret))
        self.suggest(self.claim_keys)

    def set_connection(self, hint: str) -> None:
        """Names the connection that was joined in mid-stream, whose key a log may point to."""
        self.aes.connection = self.older.connection = hint

    def new_search(self, aes: bool) -> Search:
        """An id can come back with a new key, as that of a DAGMan job does when the job is released."""
        search = Search(aes)
        search.likely = [key for key in self.claim_keys if (key.cipher == AES) == aes]
        return search

    def replace_key(self, found: Search) -> None:
        self.aes = found if found.aes else self.new_search(aes=True)
        self.older = self.new_search(aes=False) if found.aes else found

    def check_older_key(self, head: bytes) -> None:
        """Replaces the known Blowfish or 3DES key if it does not open a connection's first message and another does."""
        if self.older.key is not None and not _opens(self.older.key, head):
            search = self.new_search(aes=False)
            if self.ring.find(search, lambda key: _opens(key, head), self.time, CFB_TRIAL) is not None:
                self.replace_key(search)

    def suggest(self, keys: list[Key]) -> None:
        for key in keys:
            (self.aes if key.cipher == AES else self.older).likely.append(key)

    def search_again(self) -> None:
        for search in (self.aes, self.older):
            search.ring_size, search.list_sizes = 0, []
        self.suggest(self.claim_keys)

    def unlock(self, head: bytes) -> Decrypt | None:
        """A Blowfish or 3DES stream for a message whose encrypted bytes begin with `head`."""
        if self.older.key is None:
            if self.aes.key is not None and not self.older.ring_size:
                self.older.likely += fallbacks(self.aes.key)
            if self.ring.worth_trying(self.older):
                self.ring.find(self.older, lambda key: _opens(key, head), self.time, CFB_TRIAL, self.fresh)
        return self.older.key.stream() if self.older.key is not None else None


def _opens(key: Key, head: bytes) -> bool:
    # There is no tag, but every encrypted stretch starts with a number or a string's length.
    return starts_with_integer(key.stream()(head))
