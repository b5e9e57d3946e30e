"""Order, gaps and closing, on built conversations."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cedarscope.streams.flow import CALLEE, CALLER
from cedarscope.streams.header import ACK, FIN, RST, SYN
from cedarscope.streams.reassembler import Reassembler
from support.packets import Conversation, drop, one_direction, snap
from support.transcript import Transcript, only_stream, transcribe

ENDING = [(CALLER, "fin"), (CALLEE, "fin"), "close"]


def exchange(**options):
    """Frames 4 to 6 are the request, and frame 8 is the reply."""
    return Conversation(mss=4, **options).connect().send(CALLER, b"aaaabbbbcccc").send(CALLEE, b"ok").close()


def in_order_of(frames, *numbers):
    """The numbered frames change places among themselves, and the times stay."""
    moved = dict(zip(sorted(numbers), numbers, strict=True))
    return [frames[moved.get(n, n) - 1]._replace(time=frame.time) for n, frame in enumerate(frames, 1)]


def push(reassembler, frames):
    for frame in frames:
        reassembler.push(frame.data, frame.time)


@pytest.mark.parametrize("sequences", [(1, 2), (2**32 - 7, 2**32 - 1)])
def test_plain_exchange(sequences):
    stream = only_stream(exchange(sequences=sequences).frames)
    assert stream.events == [(CALLER, b"aaaabbbbcccc"), (CALLEE, b"ok"), *ENDING]
    assert [(end.sent, end.acked, end.unacked_since) for end in stream.flow.ends] == [(12, 12, 0), (2, 2, 0)]


@pytest.mark.parametrize("order", [(6, 5, 4), (7, 8, 4, 5, 6), (10, 8), (11, 10, 8, 6), (2, 1)])
def test_capture_reordering_keeps_cause_before_effect(order):
    stream = only_stream(in_order_of(exchange().frames, *order))
    assert stream.events[:2] == [(CALLER, b"aaaabbbbcccc"), (CALLEE, b"ok")]
    assert [(end.sent, end.missed, end.retransmissions) for end in stream.flow.ends] == [(12, 0, 0), (2, 0, 0)]


def test_a_missed_packet_is_a_gap_before_the_reply():
    stream = only_stream(drop(exchange().frames, 5))
    assert stream.events == [(CALLER, b"aaaa"), (CALLER, 4), (CALLER, b"cccc"), (CALLEE, b"ok"), *ENDING]
    assert stream.flow.ends[CALLER].missed == 4


def test_a_missed_fin_is_no_gap():
    assert only_stream(drop(exchange().frames, 10)).sent_by(CALLER) == [b"aaaabbbbcccc"]


def test_an_early_ack_of_a_fin_adds_no_byte_to_a_gap():
    talk = Conversation().connect().skip(CALLER, 10).fin(CALLER).ack(CALLEE).wait(1).ack(CALLEE)
    assert only_stream(in_order_of(talk.frames, 5, 4)).sent_by(CALLER) == [10, "fin"]


def test_an_acknowledged_hole_is_given_up_on_a_silent_wire():
    talk = Conversation().connect().skip(CALLER, 10).send(CALLER, b"late")
    transcript = Transcript()
    reassembler = Reassembler(transcript)
    push(reassembler, talk.frames)
    assert transcript.streams[0].events == []
    reassembler.tick(talk.time + 1)
    assert transcript.streams[0].events == [(CALLER, 10), (CALLER, b"late")]


def test_network_loss_waits_for_its_retransmission():
    talk = Conversation().connect().skip(CALLER, 4).segment(CALLER, b"bbbb").segment(CALLEE, ack=1001)
    talk.wait(60).segment(CALLER, b"aaaa", seq=1001).ack(CALLEE).close()
    stream = only_stream(talk.frames)
    assert stream.events == [(CALLER, b"aaaabbbb"), *ENDING]
    assert stream.flow.ends[CALLER].retransmissions == 1


def test_overlap_is_handed_on_once():
    talk = Conversation().connect().segment(CALLER, b"abcd").segment(CALLER, b"cdef", seq=1003)
    assert only_stream(talk.frames).sent_by(CALLER) == [b"abcdef"]


def test_snap_length_cuts_are_gaps():
    talk = Conversation().connect().send(CALLER, b"0123456789").send(CALLEE, b"ok")
    assert only_stream(snap(talk.frames, 58)).events == [(CALLER, b"0123"), (CALLER, 6), (CALLEE, b"ok"), "close"]


def test_one_direction_gives_gaps_from_acks():
    stream = only_stream(one_direction(exchange().frames, "192.0.2.1"))
    assert stream.events == [(CALLER, 12), (CALLEE, b"ok"), (CALLEE, "fin"), "close"]
    assert (stream.flow.syns, stream.flow.initial_sequence, stream.flow.ends[CALLER].port) == (0, 1000, 40000)


def test_one_direction_does_not_wait_for_ever():
    talk = Conversation().connect().skip(CALLER, 4).send(CALLER, b"late").wait(5).ack(CALLER)
    transcript = Transcript()
    push(Reassembler(transcript), one_direction(talk.frames, "192.0.2.11"))
    assert transcript.streams[0].events == [(CALLER, 4), (CALLER, b"late")]


@pytest.mark.parametrize("steps", [[2_500_000_000], [1_000_000_000] * 5, [2_500_000_000] * 2])
@pytest.mark.parametrize("acked", [True, False])
def test_gigabytes_left_out(steps, acked):
    talk = Conversation().connect().send(CALLER, b"head")
    for step in steps:
        talk.skip(CALLER, step)
        if acked:
            talk.ack(CALLEE)
        talk.send(CALLER, b"more")
    stream = only_stream(talk.close().frames)
    assert stream.sent_by(CALLER) == [b"head", *(item for step in steps for item in (step, b"more")), "fin"]
    assert stream.flow.ends[CALLER].sent == 4 + sum(steps) + 4 * len(steps)


@pytest.mark.parametrize("stray", [{"seq": 10**9}, {"seq": 1001, "ack": 10**9}])
def test_one_wild_number_is_not_believed(stray):
    talk = Conversation().connect().send(CALLER, b"one").segment(CALLER, b"one", **stray).wait(1)
    stream = only_stream(talk.send(CALLER, b"two").send(CALLEE, b"ok").close().frames)
    assert stream.events == [(CALLER, b"onetwo"), (CALLEE, b"ok"), *ENDING]


def test_mid_stream_start_on_a_keep_alive():
    talk = Conversation().segment(CALLEE, seq=4999).ack(CALLER).send(CALLEE, b"hello")
    stream = only_stream(talk.frames)
    assert stream.events == [(CALLEE, b"hello"), "close"]
    assert stream.flow.ends[CALLEE].port == 9618


def test_mid_stream_start_with_bytes_in_flight():
    talk = Conversation().segment(CALLER, b"bbbb").segment(CALLEE, ack=900).send(CALLER, b"cccc")
    assert only_stream(talk.frames).events == [(CALLER, b"bbbbcccc"), "close"]


def test_a_reset_waits_for_the_bytes_before_it():
    talk = Conversation().connect().segment(CALLER, b"last").reset(CALLER)
    assert only_stream(in_order_of(talk.frames, 5, 4)).events == [(CALLER, b"last"), "close"]


def test_stragglers_make_no_new_flow():
    talk = Conversation().connect().reset(CALLEE).segment(CALLER, b"in flight").segment(CALLEE, flags=RST)
    assert only_stream(talk.wait(100).fin(CALLER).frames).events == ["close"]


@pytest.mark.parametrize("closed", [True, False])
@pytest.mark.parametrize("syn_seen", [True, False])
def test_port_reuse(closed, syn_seen):
    first = Conversation().connect().send(CALLER, b"one")
    if closed:
        first.close()
    second = Conversation(time=first.time, sequences=(90000, 70)).connect().send(CALLER, b"two")
    streams = transcribe(first.frames + second.frames[0 if syn_seen else 1 :]).streams
    assert [(s.flow.number, s.sent_by(CALLER)[0]) for s in streams] == [(0, b"one"), (1, b"two")]


def test_repeated_syns_are_one_flow():
    talk = Conversation()
    for delay in (1, 2, 4):
        talk.segment(CALLER, flags=SYN, seq=1000).wait(delay)
    assert only_stream(talk.frames).flow.syns == 3


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.lists(st.tuples(st.integers(0, 1), st.binary(min_size=2, max_size=20)), max_size=6), st.randoms(), st.data())
def test_any_loss_and_disorder_leaves_each_byte_in_its_place(sends, random, data):
    talk = Conversation(mss=5, sequences=(2**32 - 20, 7)).connect()
    for end, payload in sends:
        talk.send(end, payload)
    middle = talk.frames[3:]
    lost = data.draw(st.booleans())
    mixed = [frame for frame in middle for _ in range(random.randint(0 if lost else 1, 2))]
    random.shuffle(mixed)
    ending = talk.close().frames[-3:]
    stream = only_stream(talk.frames[:3] + mixed + ending)
    for end in (CALLER, CALLEE):
        whole = b"".join(payload for sender, payload in sends if sender == end)
        at = 0
        for item in stream.sent_by(end)[:-1]:
            assert whole[at:].startswith(item) if isinstance(item, bytes) else lost
            at += len(item) if isinstance(item, bytes) else item
        assert (at, stream.sent_by(end)[-1]) == (len(whole), "fin")


SEGMENTS = st.tuples(
    st.integers(0, 1),
    st.sampled_from([b"", b"", b"x", b"xyz", b"0123456789"]),
    st.sampled_from([ACK] * 8 + [0, SYN, SYN | ACK, FIN | ACK, FIN, RST, RST | ACK]),
    *[st.integers(0, 30) | st.sampled_from([2**29, 2**31, 2**32 - 3])] * 2,
    st.sampled_from([0, 0, 0.2, 200, -5]),
)


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.lists(SEGMENTS, max_size=30))
def test_nonsense_still_keeps_the_listeners_contract(segments):
    talk = Conversation()
    for *segment, pause in segments:
        talk.segment(*segment).wait(pause)
    for stream in transcribe(talk.frames).streams:
        assert stream.events[-1] == "close"
        for index, end in enumerate(stream.flow.ends):
            items = stream.sent_by(index)
            assert "fin" not in items[:-1]
            assert sum(len(i) if isinstance(i, bytes) else i for i in items if i != "fin") == end.sent >= end.acked
