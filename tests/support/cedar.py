"""CEDAR bytes written out from the wire format alone, with none of cedarscope's codecs, and a way to decode frames."""

from cedarscope.pipeline.engine import Engine
from cedarscope.pipeline.keyfiles import load_keys
from cedarscope.pool.state import Pool, PoolObserver
from cedarscope.protocol.events import Message, TransferEvent
from cedarscope.wire.keyring import KeyRing


def values(*items):
    """Integers, strings, bytes as they are, and dicts as ads of expressions."""
    return b"".join(map(_value, items))


def _value(item):
    if isinstance(item, dict):
        return values(len(item), *(f"{name} = {text}" for name, text in item.items()), "", "")
    if isinstance(item, str):
        return item.encode("utf-8", "surrogateescape") + b"\0"
    return item if isinstance(item, bytes) else item.to_bytes(8, signed=True)


def message(*items):
    payload = values(*items)
    return b"\x01" + len(payload).to_bytes(4) + payload


class Decoded(PoolObserver):
    """Everything that came of some frames."""

    def __init__(self, frames, keys=(), ring=None, files=None):
        self.events, self.changes = [], []
        self.pool, ring = Pool([self]), ring or KeyRing()
        load_keys(ring, keys)
        engine = Engine(self.pool, ring, files)
        for frame in frames:
            engine.sink.push(frame.data, frame.time, frame.link, frame.length)
        engine.end()
        self.coverage = engine.coverage
        self.messages = [event for event in self.events if isinstance(event, Message)]
        self.types = [found.type for found in self.messages]
        self.transfers = [event.transfer for event in self.events if isinstance(event, TransferEvent) and event.over]

    def event(self, event):
        self.events.append(event)

    def ad_changed(self, change):
        self.changes.append(change)
