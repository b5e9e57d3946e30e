"""The keys of one log, and the order in which to try them."""

from bisect import bisect_left
from collections.abc import Iterator

from cedarscope.wire.ciphers import AES


class KeyList:
    """The keys of one log for one family of ciphers, in the order made."""

    def __init__(self) -> None:
        self.ciphers: list[str] = []
        self.materials: list[bytes] = []
        self.times: list[float] = []
        self._forgotten = 0
        # Just after the keys found last, for a session negotiated in the capture and for an older one.
        self._after_fresh = 0
        self._after_old = 0

    def added(self) -> int:
        """How many keys the list has ever been given."""
        return self._forgotten + len(self.times)

    def add(self, cipher: str, material: bytes, time: float) -> None:
        self.ciphers.append(cipher)
        self.materials.append(material)
        self.times.append(time)

    def keep_last(self, count: int) -> None:
        excess = len(self.times) - count
        if excess > 0:
            del self.ciphers[:excess], self.materials[:excess], self.times[:excess]
            self._forgotten += excess
            self._after_fresh = max(0, self._after_fresh - excess)
            self._after_old = max(0, self._after_old - excess)

    def note_found(self, index: int, fresh: bool) -> None:
        if fresh:
            self._after_fresh = index + 1
        else:
            self._after_old = index + 1

    def likeliest_first(self, time: float, fresh: bool, known: int) -> Iterator[int]:
        """Each index once. `known` is what `added` gave when this session was last tried: those keys are left out.

        A key is logged when it is made or first used, so one place to look is the packet's time. The other is after the
        last key found, because daemons that update on a timer come in the order in which their keys were logged.
        """
        size = len(self.times)
        if known:
            yield from range(max(0, known - self._forgotten), size)
            return
        is_timed = size > 0 and self.times[0] > 0 and self.times[-1] > 0
        first = bisect_left(self.times, time) if is_timed else self._after_fresh
        second = self._after_fresh if fresh else self._after_old
        for distance in range(max(first, size - first)):
            for index in (first + distance, first - distance - 1):
                if 0 <= index < size and not second - distance <= index < second + distance:
                    yield index
            for index in (second + distance, second - distance - 1):
                if 0 <= index < size and not first - distance - 1 <= index <= first + distance:
                    yield index


class KeyLog:
    """One source of keys, such as a file."""

    def __init__(self) -> None:
        self.aes = KeyList()
        self.older = KeyList()

    def add(self, cipher: str, material: bytes, time: float) -> None:
        (self.aes if cipher == AES else self.older).add(cipher, material, time)
