"""Files and pipes to timed IP packets. Knows nothing of TCP state."""

from cedarscope.capture.merge import Capture
from cedarscope.capture.offsets import estimate_offsets
from cedarscope.capture.sink import PacketSink

__all__ = ["Capture", "PacketSink", "estimate_offsets"]
