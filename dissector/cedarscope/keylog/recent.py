"""What the prober has already written."""


class RecentKeys:
    """Remembers at least the `size` keys seen last, and at most twice as many."""

    def __init__(self, size: int = 100_000) -> None:
        self._size = size
        self._newer: set[bytes] = set()
        self._older: set[bytes] = set()

    def add(self, key: bytes) -> bool:
        """Whether the key is new."""
        if key in self._newer:
            return False
        is_new = key not in self._older
        if len(self._newer) >= self._size:
            self._older, self._newer = self._newer, set()
        self._newer.add(key)
        return is_new
