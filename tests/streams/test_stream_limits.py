"""State is bounded, at the real limits."""

import pytest

from cedarscope.capture import fragments
from cedarscope.streams import table
from cedarscope.streams.flow import CALLEE, CALLER
from cedarscope.streams.header import SYN
from cedarscope.streams.listener import Listener, StreamListener
from cedarscope.streams.reassembler import Reassembler
from support.packets import START, Conversation, Frame, ip
from support.transcript import Transcript, transcribe

BIG = bytes(60000)


@pytest.mark.parametrize(
    ("talk", "timeout"),
    [
        (Conversation().segment(CALLER, flags=SYN), table.UNANSWERED_TIMEOUT),
        (Conversation().connect().fin(CALLEE), table.HALF_CLOSED_TIMEOUT),
        (Conversation().connect(), table.IDLE_TIMEOUT),
    ],
)
def test_silent_connections_age_out(talk, timeout):
    transcript = Transcript()
    reassembler = Reassembler(transcript)
    for frame in talk.frames:
        reassembler.push(frame.data, frame.time)
    reassembler.tick(START + timeout - 1)
    assert "close" not in transcript.streams[0].events
    reassembler.tick(START + timeout + table.REVIEW_INTERVAL)
    assert "close" in transcript.streams[0].events


def behind_a_hole(size, port=40000):
    talk = Conversation(("192.0.2.11", port)).connect().skip(CALLER, 10)
    for _ in range(size // len(BIG) + 1):
        talk.segment(CALLER, BIG)
    return talk.frames


class Announcements(Listener):
    def __init__(self):
        self.names = []

    def connection(self, flow):
        return StreamListener()

    def limit(self, name, detail, time, frame):
        self.names.append(name)


def limits_reached(frames):
    listener = Announcements()
    reassembler = Reassembler(listener)
    for frame in frames:
        reassembler.push(frame.data, frame.time)
    reassembler.end()
    return listener.names


def test_reorder_buffer_of_one_connection():
    assert limits_reached(behind_a_hole(table.MAX_HELD)) == ["reorder-buffer"]


def test_reorder_buffers_in_all():
    frames = (frame for port in range(8) for frame in behind_a_hole(table.MAX_HELD_IN_ALL // 8, 40000 + port))
    assert limits_reached(frames) == ["reorder-buffer"]


def test_open_connections():
    (syn,) = Conversation().segment(CALLER, flags=SYN).frames
    flood = (Frame(START, syn.data[:26] + n.to_bytes(4) + syn.data[30:]) for n in range(table.MAX_OPEN + 3))
    assert limits_reached(flood) == ["open-connections"] * 3


def test_fragments_that_never_complete():
    count = fragments.MAX_BYTES // len(BIG) + 5
    frames = [Frame(START, ip("192.0.2.11", "192.0.2.1", 17, BIG, ident, mf=1)) for ident in range(count)]
    assert transcribe(frames).limits == ["ip-fragments"]
