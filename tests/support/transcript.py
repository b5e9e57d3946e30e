"""A stream listener that writes down what it is told."""

from cedarscope.streams.flow import End, Flow
from cedarscope.streams.listener import Listener, StreamListener
from support.packets import replay


class Stream(StreamListener):
    """`events` holds (end, bytes), (end, size of a gap), (end, "fin") and "close". Neighbours of a kind are joined."""

    def __init__(self, flow, times):
        self.flow = flow
        self.events = []
        self._times = times

    def _add(self, end, item, time):
        assert "close" not in self.events[-1:]
        self._times.append(time)
        if self.events and self.events[-1][0] == end and type(self.events[-1][1]) is type(item):
            item = self.events.pop()[1] + item
        self.events.append((end, item))

    def data(self, end, block, start, stop, time, frame):
        assert 0 <= start < stop <= len(block)
        self._add(end, block[start:stop], time)

    def gap(self, end, size, time, frame):
        assert size > 0
        self._add(end, size, time)

    def finish(self, end, time, frame):
        self._add(end, "fin", time)

    def close(self, time, frame):
        assert "close" not in self.events
        self._times.append(time)
        self.events.append("close")

    def sent_by(self, end):
        return [event[1] for event in self.events if event[0] == end]


class Transcript(Listener):
    def __init__(self):
        self.streams = []
        self.datagrams = []
        self.limits = []
        self.times = []

    def connection(self, flow):
        self.streams.append(Stream(flow, self.times))
        return self.streams[-1]

    def datagram(self, src, src_port, dst, dst_port, data, size, time, frame):
        self.times.append(time)
        self.datagrams.append((src, src_port, dst, dst_port, data, size))

    def tick(self, time):
        self.times.append(time)

    def limit(self, name, detail, time, frame):
        self.limits.append(name)

    def facts(self):
        """All that must not depend on how the capture was made, so no times or frame numbers."""
        return self.datagrams, [(stream.events, _flow_facts(stream.flow)) for stream in self.streams]


def _flow_facts(flow: Flow):
    return flow.syns, flow.closed_by, flow.reset_by, flow.icmp, [_end_facts(end) for end in flow.ends]


def _end_facts(end: End):
    counts = end.packets, end.sent, end.acked, end.missed, end.retransmissions, end.retries, end.largest_acked
    return end.address, end.port, counts


def transcribe(frames):
    transcript = replay(frames, Transcript())
    assert transcript.times == sorted(transcript.times)
    return transcript


def only_stream(frames):
    (stream,) = transcribe(frames).streams
    return stream
