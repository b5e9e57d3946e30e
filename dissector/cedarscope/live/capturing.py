"""One run of `capture`: moves packets from a tap, and keys from the prober, into the folder."""

import time
from collections.abc import Callable
from typing import Final

from cedarscope.errors import CedarscopeError
from cedarscope.keylog.feed import KeyFeed
from cedarscope.live.capture_folder import CaptureFolder
from cedarscope.live.interface import IN_KERNEL_SECONDS, Interface
from cedarscope.live.traffic.filter import HOLD_SECONDS, TrafficFilter
from cedarscope.live.traffic.kernel_filter import KernelFilter

_POLL_SECONDS: Final = 0.05
_REVIEW_SECONDS: Final = 0.05
_DRAIN_SECONDS: Final = 3.0


class Capturing:
    """Call `step` until asked to stop or until the tap ends, and then `finish`. Both raise `OSError` on a full disk."""

    def __init__(
        self,
        tap: Interface,
        traffic: TrafficFilter,
        feed: KeyFeed | None,
        folder: CaptureFolder,
        on_note: Callable[[str], None],
    ) -> None:
        self._tap = tap
        self._traffic = traffic
        self._kernel_filter = KernelFilter(tap.descriptor, tap.link)
        self._next_review = 0.0
        self._feed = feed
        self._folder = folder
        self._on_note = on_note
        self._told: set[str] = set()

    def step(self, timeout: float = _POLL_SECONDS) -> bool:
        """Whether any packet came."""
        records = self._tap.read(timeout)
        now = time.monotonic()
        self._traffic.add(records, now)
        if now >= self._next_review:
            self._next_review = now + _REVIEW_SECONDS
            self._kernel_filter.update(self._traffic.take_busy_routes(), now)
        self._save_keys()
        if drop := self._tap.new_drop():
            self._folder.add_drop(drop)
            self._tell("the kernel is dropping packets, through no fault of the pool; raise --buffer or narrow -i")
        self._folder.add_packets(self._traffic.take(now))
        self._folder.refresh_manifest(now)
        if self._folder.has_lost_packets:
            self._tell("the ring is full, so the oldest packets now make room; --limit sets its size")
        if self._folder.has_lost_keys:
            self._tell("the key logs are full, so older keys now make room; their sessions will stay sealed")
        return bool(records)

    def finish(self) -> None:
        """Saves the packets that are still on their way, and then their keys."""
        time.sleep(IN_KERNEL_SECONDS)
        deadline = time.monotonic() + _DRAIN_SECONDS
        while self.step(0) and not self._tap.ended and time.monotonic() < deadline:
            pass
        self._folder.add_packets(self._traffic.take(time.monotonic() + HOLD_SECONDS))
        if self._feed is not None:
            self._feed.stop()
            while not self._feed.ended:
                time.sleep(_POLL_SECONDS)
                self._save_keys()

    def _save_keys(self) -> None:
        try:
            while self._feed is not None and (lines := self._feed.read()):
                self._folder.add_keys(lines)
        except CedarscopeError as error:
            self._tell(f"{error}; going on with packets only")

    def _tell(self, note: str) -> None:
        if note not in self._told:
            self._told.add(note)
            self._on_note(note)
