"""One live run: feeds a tap's packets to the engine, and lets time pass while the wire is silent."""

import math
import time
from collections import deque
from collections.abc import Callable
from typing import Final

from cedarscope.capture.arriving import ArrivingCapture
from cedarscope.capture.sink import PacketSink
from cedarscope.errors import CedarscopeError
from cedarscope.findings.finding import Finding
from cedarscope.findings.settings import Settings
from cedarscope.live.clip_folder import ClipFolder
from cedarscope.live.clips import ClipSaver
from cedarscope.live.keys import LiveKeys
from cedarscope.live.news import RAISED, Announcement, News
from cedarscope.live.tap import Tap
from cedarscope.pipeline.pipeline import Analysis, Pipeline
from cedarscope.pipeline.reading import has_keys
from cedarscope.pool.sight import Hole
from cedarscope.protocol.events import Observer
from cedarscope.records.update import WITH_STATE
from cedarscope.wire.keyring import KeyRing

POLL_SECONDS: Final = 0.05
# A daemon gives up a key when it reads the packet, which is after we have seen it. Nothing tells a sealed packet
# from the outside, and order matters, so all of them wait. The rules take up to 1.5 s, and a finding is due in 2.
KEY_WAIT_SECONDS: Final = 0.25
MAX_WAITING_BYTES: Final = 128 << 20
_LAST_PACKETS_SECONDS: Final = 0.2  # those captured before a stop may still be on their way
_DRAIN_SECONDS: Final = 3.0
_DROP_NOTE_SECONDS: Final = 60.0


class Watch:
    """Call `step` until `over` or until asked to stop, and then `finish`. Both return what to announce."""

    def __init__(
        self,
        tap: Tap,
        ring: KeyRing,
        settings: Settings,
        on_note: Callable[[str], None],
        keys: LiveKeys | None = None,
        folder: ClipFolder | None = None,
        decoded: Observer | None = None,
    ) -> None:
        self.ring = ring
        self.capture = ArrivingCapture(tap.name)
        self._pipeline = Pipeline(self.capture, settings=settings)
        self.pool = self._pipeline.pool
        self.pool.ask_for(ad_detail=WITH_STATE)
        self.pool.sight.counts_drops = tap.counts_drops
        self.engine = self._pipeline.engine(ring, tap=decoded)
        self.news = News(self.pool.bus)
        self.tap = tap
        self._on_note = on_note
        self._keys = keys
        self._clips = None if folder is None else ClipSaver(self.engine.sink, folder, on_note)
        self._sink: PacketSink = self._clips or self.engine.sink
        self._waiting: deque[tuple[float, bytes]] = deque()  # each piece, with when it is due
        self._waiting_bytes = 0
        self.failure = ""  # why the run could not go on, if not for damage in the input
        self._drops_noted = 0
        self._next_drop_note = 0.0

    @property
    def over(self) -> bool:
        return bool(self.tap.ended or self.capture.damage or self.failure)

    def step(self) -> list[Announcement]:
        """Returns soon, whether the wire is silent or busy."""
        due_in = self._waiting[0][0] - time.monotonic() if self._waiting else POLL_SECONDS
        arrived = self._take_in(min(max(due_in, 0), POLL_SECONDS))
        if self._waiting:
            self._decode_due()
        elif not arrived and (until := self.tap.silent_until(self.capture, self.engine.sink.now())):
            self.engine.sink.tick(until)
        self._note_drops()
        return self._hand_over()

    def finish(self) -> list[Announcement]:
        """Decodes what has been captured, and ends every connection."""
        found = []
        if not self.over:
            time.sleep(_LAST_PACKETS_SECONDS)
        deadline = time.monotonic() + _DRAIN_SECONDS
        while not self.over and time.monotonic() < deadline and self._take_in(0):
            self._decode_due()
            found += self._hand_over()
        while self._waiting:
            time.sleep(max(0.0, self._waiting[0][0] - time.monotonic()))
            self._collect_keys()
            self._decode_due()
            found += self._hand_over()
        self.tap.finish(self.capture)
        self.failure = self.failure or self.tap.failure
        self.engine.end()
        found += self._hand_over(math.inf)
        if self._clips is not None:
            self._clips.close()
        return found

    def findings(self) -> list[Finding]:
        """Those so far, worst first."""
        return self._pipeline.store.findings()

    def analysis(self) -> Analysis:
        return self._pipeline.analysis(self.engine.coverage, bool(self._keys) or has_keys(self.ring), [])

    def _take_in(self, timeout: float) -> bool:
        piece = self.tap.read(timeout)
        if piece:
            self._waiting.append((time.monotonic() + (KEY_WAIT_SECONDS if self._keys else 0), piece))
            self._waiting_bytes += len(piece)
        # Counted before the packets around them are judged, so that the hole is never put down to the pool.
        if drop := self.tap.new_drop():
            self.capture.dropped += drop.packets
            self.pool.sight.add_hole(Hole(drop.start, drop.end))
        self._collect_keys()
        return bool(piece)

    def _collect_keys(self) -> None:
        try:
            if self._keys is not None:
                self._keys.collect()
        except CedarscopeError as error:
            self.failure = str(error)

    def _decode_due(self) -> None:
        now = time.monotonic()
        while self._waiting and (self._waiting[0][0] <= now or self._waiting_bytes > MAX_WAITING_BYTES):
            piece = self._waiting.popleft()[1]
            self._waiting_bytes -= len(piece)
            self.capture.push(piece, self._sink)
            if time.monotonic() - now > POLL_SECONDS / 2:  # the kernel's buffer needs emptying too
                break

    def _note_drops(self) -> None:
        if self.capture.dropped > self._drops_noted and time.monotonic() >= self._next_drop_note:
            count, self._drops_noted = self.capture.dropped - self._drops_noted, self.capture.dropped
            self._next_drop_note = time.monotonic() + _DROP_NOTE_SECONDS
            self._on_note(
                f"the capture dropped {count:,} packets, through no fault of the pool; narrow -f or raise --buffer"
            )

    def _hand_over(self, until: float = 0.0) -> list[Announcement]:
        now = self.engine.sink.now()
        news = self.news.take(max(now, until))
        if self._clips is not None:
            self._clips.save([each.finding for each in news if each.status == RAISED], now)
        return news
