"""CEDAR bytes written out from the wire format alone, with none of cedarscope's codecs, and a way to decode frames."""

from cedarscope.capture.facts import CaptureFacts
from cedarscope.pipeline.keyfiles import load_keys
from cedarscope.pipeline.pipeline import Pipeline
from cedarscope.pool.ads import AdChange
from cedarscope.pool.pool import PoolObserver
from cedarscope.pool.transfers import TransferEnded
from cedarscope.records.message import MessageRecord
from cedarscope.records.update import WHOLE_AD
from cedarscope.wire.keyring import KeyRing
from support.judging import pour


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
        self.events, self.changes, self.transfers = [], [], []
        pipeline, ring = Pipeline(CaptureFacts(), [self]), ring or KeyRing()
        load_keys(ring, keys)
        engine = pipeline.engine(ring, files)
        pour(frames, engine, pipeline.capture)
        self.pool, self.coverage = pipeline.pool, engine.coverage
        self.messages = [event for event in self.events if isinstance(event, MessageRecord)]
        self.types = [found.type for found in self.messages]

    def attach(self, pool):
        super().attach(pool)
        pool.ask_for(WHOLE_AD)
        pool.bus.subscribe(AdChange, self.changes.append)
        pool.bus.subscribe(TransferEnded, lambda ended: self.transfers.append(ended.transfer))

    def event(self, event):
        self.events.append(event)
