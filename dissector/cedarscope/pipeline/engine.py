"""The decoder's stages, joined. With no I/O and no clock, a file and a live interface give the same answer."""

from cedarscope.protocol.context import FileSink
from cedarscope.protocol.decoder import Decoder
from cedarscope.protocol.events import Observer
from cedarscope.streams.reassembler import Reassembler
from cedarscope.wire.keyring import KeyRing


class Engine:
    """Pour packets into `sink`, then call `end`. The decoder's events go to the observer."""

    def __init__(self, observer: Observer, ring: KeyRing, files: FileSink | None = None) -> None:
        self._decoder = Decoder(observer, ring, files)
        self.sink = Reassembler(self._decoder)
        self.coverage = self._decoder.coverage

    def end(self) -> None:
        self.sink.end()
        self._decoder.end(self.sink.now())
