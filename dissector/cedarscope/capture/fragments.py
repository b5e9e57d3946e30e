"""Puts fragmented IP packets back together."""

from typing import Final

TIMEOUT: Final = 30.0  # Linux's ipfrag_time
MAX_BYTES: Final = 16 << 20
OVERHEAD: Final = 256  # charged for each fragment, so that tiny ones cannot pile up
MAX_FRAGMENTS: Final = 256  # of one packet; 64 KiB over a 576-byte MTU takes 119


class PartialPacket:
    """The fragments of one packet."""

    size: int = -1  # known once the last fragment is seen
    cost: int = 0

    def __init__(self, time: float) -> None:
        self.time = time
        self.parts: dict[int, tuple[bytes, int]] = {}  # by offset: the captured bytes, and the size on the wire

    def join(self) -> bytes | None:
        """The payload as far as the snap length left it, or None while a fragment is missing."""
        payload = b""
        covered = 0
        for offset in sorted(self.parts):
            data, size = self.parts[offset]
            if offset > covered:
                return None
            if offset <= len(payload):
                payload += data[len(payload) - offset :]
            covered = max(covered, offset + size)
        return payload[: self.size] if covered >= self.size else None


class Fragments:
    """Packets that still lack a fragment."""

    overflows: int = 0  # packets given up for lack of room

    def __init__(self) -> None:
        self._waiting: dict[tuple[int, int, int, int], PartialPacket] = {}  # oldest first
        self._cost = 0

    def add(
        self, key: tuple[int, int, int, int], offset: int, data: bytes, size: int, more: bool, time: float
    ) -> tuple[bytes, int] | None:
        """The whole payload and its size on the wire, if this fragment completes it."""
        self._make_room(time)
        pieces = self._waiting.setdefault(key, PartialPacket(time))
        if offset in pieces.parts:
            return None
        pieces.parts[offset] = (data, size)
        pieces.cost += len(data) + OVERHEAD
        self._cost += len(data) + OVERHEAD
        if not more:
            pieces.size = offset + size
        if pieces.size >= 0 and (payload := pieces.join()) is not None:
            self._remove(key)
            return payload, pieces.size
        if len(pieces.parts) >= MAX_FRAGMENTS:
            self.overflows += 1
            self._remove(key)
        return None

    def _make_room(self, time: float) -> None:
        while self._waiting:
            oldest = next(iter(self._waiting))
            if time - self._waiting[oldest].time <= TIMEOUT:
                if self._cost <= MAX_BYTES:
                    return
                self.overflows += 1
            self._remove(oldest)

    def _remove(self, key: tuple[int, int, int, int]) -> None:
        self._cost -= self._waiting.pop(key).cost
