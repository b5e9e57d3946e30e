"""What `Flow` says about a connection, and that it says the same however the capture was made."""

import pytest

from cedarscope.capture import Capture
from cedarscope.streams.flow import CALLEE, CALLER
from cedarscope.streams.header import ACK, SYN
from cedarscope.streams.reassembler import Reassembler
from support import packets
from support.packets import START, Conversation, datagram, icmp_error, merge, shift
from support.transcript import Transcript, only_stream, transcribe

IPV4 = (("192.0.2.11", 40000), ("192.0.2.1", 9618))
IPV6 = (("2001:db8::11", 40000), ("2001:db8::1", 9618))


def eventful(ends):
    """A repeated SYN, a retransmission, and a datagram that really is sent twice."""
    talk = Conversation(*ends).segment(CALLER, flags=SYN, seq=1000).wait(1).connect()
    talk.send(CALLER, bytes(1000), acked=False).wait(0.2).segment(CALLER, bytes(1000), seq=1001).ack(CALLEE)
    talk.send(CALLEE, b"reply").close()
    return merge(talk.frames, [datagram(b"u" * 900, START + n, *ends, ident=7 + n) for n in range(2)])


def read_folder(path):
    capture = Capture([path])
    transcript = Transcript()
    reassembler = Reassembler(transcript)
    list(capture.feed(reassembler))
    reassembler.end()
    return capture, transcript


def test_round_trips():
    talk = Conversation().segment(CALLER, flags=SYN).wait(0.03).segment(CALLEE, flags=SYN | ACK).wait(0.01).ack(CALLER)
    flow = only_stream(talk.frames).flow
    assert (flow.round_trip, flow.callee_round_trip) == pytest.approx((0.04, 0.03), abs=1e-3)


def test_black_hole():
    talk = Conversation().connect().send(CALLER, bytes(100)).wait(50).send(CALLER, bytes(1448), acked=False)
    began = talk.time
    for delay in (0.2, 0.4, 0.8):
        talk.wait(delay).segment(CALLER, bytes(1448), seq=1101)
    end = only_stream(talk.frames).flow.ends[CALLER]
    assert (end.retries, end.retried_size, end.largest_acked, end.unacked_since) == (3, 1448, 100, began)
    assert end.idle_before == pytest.approx(50, abs=0.01)
    end = only_stream(talk.ack(CALLEE).frames).flow.ends[CALLER]
    assert (end.retries, end.retransmissions, end.unacked_since, end.largest_acked) == (0, 3, 0, 1448)


def test_keep_alives_and_window_probes_are_not_retransmissions():
    talk = Conversation().connect().send(CALLER, b"data").wait(360).segment(CALLER, b"\0", seq=1004)
    talk.ack(CALLEE, window=0)
    shut = talk.time
    talk.segment(CALLER, b"p").wait(1).segment(CALLER, b"p", seq=1005)
    caller, callee = only_stream(talk.frames).flow.ends
    assert (caller.retransmissions, callee.zero_window_since) == (0, shut)


def test_who_closed():
    flow = only_stream(Conversation().connect().fin(CALLEE).reset(CALLER, ttl=250).frames).flow
    assert (flow.closed_by, flow.closed_frame, flow.reset_by, flow.reset_ttl) == (CALLEE, 4, CALLER, 250)


@pytest.mark.parametrize(
    ("ends", "router", "kind", "code", "name"),
    [
        (IPV4, "192.0.2.254", 3, 13, "prohibited"),
        (IPV4, "192.0.2.254", 3, 1, "no-route"),
        (IPV4, "192.0.2.254", 3, 3, "port-unreachable"),
        (IPV4, "192.0.2.254", 3, 4, "too-big"),
        (IPV6, "2001:db8::fe", 1, 1, "prohibited"),
        (IPV6, "2001:db8::fe", 2, 0, "too-big"),
    ],
)
def test_icmp_errors(ends, router, kind, code, name):
    (syn,) = Conversation(*ends).segment(CALLER, flags=SYN).frames
    flow = only_stream([syn, icmp_error(syn, router, kind, code)]).flow
    assert (flow.icmp, flow.icmp_from) == (name, router)


def test_an_icmp_error_counts_though_its_syn_never_left_the_host():
    (syn,) = Conversation(*IPV4).segment(CALLER, flags=SYN).frames
    error = icmp_error(syn, IPV4[0][0], 3, 1)
    flow = only_stream([error, error]).flow
    assert (flow.syns, flow.icmp, flow.ends[CALLER].port) == (1, "no-route", IPV4[0][1])


def test_an_icmp_error_about_any_other_unseen_segment_opens_no_connection():
    (segment,) = Conversation(*IPV4).segment(CALLER, b"data").frames
    assert transcribe([icmp_error(segment, IPV4[0][0], 3, 1)]).streams == []


@pytest.mark.parametrize("ends", [IPV4, IPV6])
class TestSameFacts:
    def test_real_resends_count(self, ends):
        transcript = transcribe(eventful(ends))
        flow = transcript.streams[0].flow
        assert (flow.syns, flow.ends[CALLER].retransmissions) == (2, 1)
        assert transcript.datagrams == [(*ends[0], *ends[1], b"u" * 900, 900)] * 2

    @pytest.mark.parametrize("name", packets.ENCAPSULATIONS)
    def test_encapsulated(self, ends, name):
        frames = eventful(ends)
        assert transcribe(packets.encapsulate(frames, name)).facts() == transcribe(frames).facts()

    @pytest.mark.parametrize(
        "edit", [packets.duplicate, packets.fragment, lambda frames: packets.duplicate(packets.fragment(frames))]
    )
    def test_doubled_or_fragmented(self, ends, edit):
        frames = eventful(ends)
        assert transcribe(edit(frames)).facts() == transcribe(frames).facts()

    @pytest.mark.parametrize("skew", [0, 0.003, -0.5, 20])
    def test_seen_from_two_hosts(self, tmp_path, ends, skew):
        frames = [*eventful(ends), datagram(b"later", START + 30)]
        packets.write(tmp_path / "cm.pcap", frames)
        packets.write(tmp_path / "ep.pcapng", packets.encapsulate(shift(frames, skew), "sll2"))
        capture, transcript = read_folder(tmp_path)
        assert transcript.streams[0].events == transcribe(frames).streams[0].events
        assert transcript.facts()[1] == transcribe(frames).facts()[1]
        assert transcript.datagrams[:2] == transcribe(frames).datagrams[:2]
        assert capture.duplicates >= len(frames) - 1

    def test_clock_set_back(self, ends):
        frames = eventful(ends)
        stepped = transcribe(frames[:4] + shift(frames[4:], -3600))
        assert stepped.facts() == transcribe(frames).facts()
        assert stepped.times[-1] == pytest.approx(frames[-1].time, abs=0.01)


def test_offload_on_one_of_two_hosts_is_no_retransmission(tmp_path):
    sender = Conversation().connect().segment(CALLER, b"aaaabbbb", stamp=7).wait(1).ack(CALLEE)
    receiver = Conversation(time=START + 0.01).connect()
    receiver.segment(CALLER, b"aaaa", stamp=7).segment(CALLER, b"bbbb", stamp=7)
    receiver.wait(0.2).segment(CALLER, b"bbbb", seq=1005, stamp=207)  # a real one
    packets.write(tmp_path / "sender.pcap", sender.frames)
    packets.write(tmp_path / "receiver.pcap", receiver.frames)
    (stream,) = read_folder(tmp_path)[1].streams
    assert (stream.sent_by(CALLER), stream.flow.ends[CALLER].retransmissions) == ([b"aaaabbbb"], 1)


def test_one_early_timestamp_shifts_nothing():
    talk = Conversation().connect().wait(-500).ack(CALLEE).wait(500).send(CALLER, b"data")
    assert only_stream(talk.frames).flow.last_packet == talk.time


def test_ipv6_extension_headers():
    plain = datagram(b"hello", START, *IPV6)
    options = bytes([60, 0, 1, 4, 0, 0, 0, 0]) + bytes([17, 1, 1, 12]) + bytes(12)
    extended = plain._replace(data=packets.ip(IPV6[0][0], IPV6[1][0], 0, options + plain.data[54:]))
    assert transcribe([extended]).datagrams == [(*IPV6[0], *IPV6[1], b"hello", 5)]


@pytest.mark.parametrize(("ends", "length_at"), [(IPV4, 16), (IPV6, 18)])
def test_big_tcp_states_no_length(ends, length_at):
    (frame,) = Conversation(*ends).segment(CALLER).frames
    data = frame.data[:length_at] + bytes(2) + frame.data[length_at + 2 :] + b"x" * 80000
    assert only_stream([frame._replace(data=data)]).sent_by(CALLER) == [b"x" * 80000]


def test_fragments_reversed_cut_or_missing():
    pieces = packets.fragment([datagram(b"u" * 1400, ident=9)])
    assert transcribe(pieces[::-1]).datagrams[0][4:] == (b"u" * 1400, 1400)
    assert transcribe(packets.snap(pieces, 52)).datagrams[0][4:] == (b"u" * 10, 1400)
    assert transcribe(packets.drop(pieces, 2)).datagrams == []


@pytest.mark.parametrize("name", packets.ENCAPSULATIONS)
def test_no_snap_length_invents_bytes(name):
    talk = Conversation(*IPV6).connect().send(CALLER, b"0123456789")
    frames = packets.encapsulate([*talk.frames, icmp_error(talk.frames[0], "2001:db8::fe", 1, 0)], name)
    for size in range(160):
        streams = transcribe(packets.snap(frames, size)).streams
        assert all(b"0123456789".startswith(i) for s in streams for i in s.sent_by(CALLER) if isinstance(i, bytes))
