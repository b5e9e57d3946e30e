"""What the recordings lack, written out by hand."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cedarscope.protocol import commands
from cedarscope.protocol.commands import COMMANDS, command_name
from cedarscope.protocol.layout import LAYOUTS, SELECTORS
from cedarscope.records.events import BrokenUdpMessage, ConnectionClosed
from support.cedar import Decoded, message, values
from support.packets import START, Conversation, datagram

C, S = 0, 1
AD = {"Name": '"slot1@ep1"', "MyType": '"Machine"'}


def talk(*turns, mss=1448):
    conversation = Conversation(mss=mss).connect()
    for side, data in turns:
        conversation.send(side, data)
    return conversation.close().frames


def greeting(command, **more):
    return message(60010, {"Command": command, "NewSession": '"YES"', **more})


def test_each_command_that_code_names_has_the_number_declared_for_it():
    shortened = {
        "UPDATE_WITH_ACK": "UPDATE_STARTD_AD_WITH_ACK",
        "REVERSE_CONNECT": "CCB_REVERSE_CONNECT",
        "PROXY_CONNECT": "CCB_PROXY_CONNECT",
    }
    constants = {name: value for name, value in vars(commands).items() if name.isupper() and isinstance(value, int)}
    del constants["CLIENT"], constants["SERVER"]
    assert [command_name(value) for value in constants.values()] == [shortened.get(name, name) for name in constants]


def test_every_declared_layout_parses_and_avoids_the_selectors():
    for layout in LAYOUTS.values():
        names = [field.name for field in layout.fields()]
        assert len(set(names)) == len(names)
        assert not set(names) & set(SELECTORS)
    assert len({command.name for command in COMMANDS.values()}) == len(COMMANDS) > 240


@pytest.mark.parametrize(("number", "name"), [(72000, "SQUAWK"), (99999, "COMMAND_99999")])
def test_a_command_with_no_layout_is_counted_and_never_guessed_at(number, name):
    payload = message(0, AD)  # would read as an update
    policy = message({"Authentication": '"NO"'})
    decoded = Decoded(talk((C, greeting(number)), (S, policy + message({"Sid": '"s"'})), (C, payload * 2)))
    assert command_name(number) == name
    assert decoded.types[-2:] == ["UNKNOWN", "UNKNOWN"]
    assert decoded.coverage.unknown == 2 * len(payload)


def test_an_unknown_command_is_not_fatal_to_a_kept_open_socket():
    decoded = Decoded(talk((C, message(0, AD) + message(31337, "what") + message(13, AD))))
    assert decoded.types == ["UPDATE_STARTD_AD", "UNKNOWN", "INVALIDATE_STARTD_ADS"]


def test_an_unknown_syscall_is_skipped_with_its_reply():
    opening = [(C, message(444, "<a:1>#1#2#3", 1, {})), (S, message(1))]
    calls = [(S, message(9999, 1)), (C, message(0)), (S, message(-78)), (C, message(0))]
    assert Decoded(talk(*opening, *calls)).types[2:] == [
        "UNKNOWN",
        "UNKNOWN",
        "begin_execution",
        "begin_execution_reply",
    ]


@settings(derandomize=True, max_examples=30, database=None, deadline=None)
@given(st.integers(1, 200), st.integers(4000, 4091))
def test_segments_and_packets_may_split_anywhere(mss, packet):
    payload = values(0, AD | {"Padding": f'"{"x" * 4100}"'})
    split = b"\0" + packet.to_bytes(4) + payload[:packet] + message(payload[packet:])
    decoded = Decoded(talk((C, message(75, "collector", "STARTD", -1, 0) + split + message(2, AD)), mss=mss))
    assert decoded.types == ["SHARED_PORT_CONNECT", "UPDATE_STARTD_AD", "UPDATE_MASTER_AD"]
    assert decoded.coverage.unknown == 0


BLOB = values(3, b"abc")
METHODS = {
    "ANONYMOUS": (128, [(S, [1])]),
    "CLAIMTOBE": (2, [(C, [1, "alice"]), (S, [1])]),
    "MUNGE": (1024, [(C, [0, "MUNGE:credential"]), (S, [0])]),
    "KERBEROS": (64, [(C, [4]), (C, [4, BLOB]), (S, [3]), (S, [4, BLOB]), (C, [1]), (S, [1])]),
    "PASSWORD": (512, [(C, [0, 1, "a", BLOB]), (S, [0, 1, "a", 1, "b", BLOB * 3]), (C, [0, 1, "a", BLOB * 2])]),
    "SCITOKENS": (4096, [(S, [0]), (C, [0]), (C, [1, BLOB]), (S, [1, BLOB]), (S, [4, 0]), (C, [4, 0])]),
}


@pytest.mark.parametrize("method", METHODS)
def test_each_method_is_stepped_over_and_named(method):
    bit, turns = METHODS[method]
    decoded = Decoded(
        talk(
            (C, greeting(2)),
            (S, message({"Authentication": '"YES"'})),
            (C, message(bit)),
            (S, message(bit)),
            *[(side, message(*items)) for side, items in turns],
            (S, message(0) + message({"ReturnCode": '"AUTHORIZED"'})),
            (C, message(AD)),
        )
    )
    assert (decoded.types[-1], decoded.messages[-1].connection.method) == ("UPDATE_MASTER_AD", method)
    assert decoded.coverage.unknown == 0
    assert "credential" not in str([list(found.shown().values()) for found in decoded.messages])


def test_a_streaming_broker_relays_a_second_conversation():
    request = message(68, {"CCBStreamingRequired": "true"})
    reply = message({"Result": "true"}) + message(69, {"RequestID": '"1"'})
    decoded = Decoded(talk((C, request), (S, reply), (C, message(443, "<a:1>#1#2#3"))))
    assert decoded.types == ["CCB_REQUEST", "CCB_MESSAGE", "CCB_REVERSE_CONNECT", "RELEASE_CLAIM"]


def test_a_close_says_what_was_still_owed():
    (ended,) = [
        e
        for e in Decoded(talk((C, message(5, AD)), (S, message(1, AD, 0)[:20]))).events
        if isinstance(e, ConnectionClosed)
    ]
    assert (ended.awaited, ended.awaited_from, ended.mid_message) == ("QUERY_STARTD_ADS_REPLY", S, True)


@pytest.mark.parametrize(
    "data", [b"GET / HTTP/1.1\r\n\r\n", b"\x16\x03\x01\x02\x00" + bytes(600), bytes(5000)], ids=len
)
def test_other_protocols_are_left_alone(data):
    for frames in (talk((C, data)), talk((C, data))[3:], [datagram(data)], [datagram(bytes(18))]):
        decoded = Decoded(frames)
        assert (decoded.messages, decoded.coverage.unknown) == ([], 0)


def fragments(payload, size=20):
    parts = [payload[at : at + size] for at in range(0, len(payload), size)]
    return [
        b"MaGic6.0" + bytes([n == len(parts) - 1]) + n.to_bytes(2) + len(part).to_bytes(2) + bytes(12) + part
        for n, part in enumerate(parts)
    ]


def test_udp_fragments_may_come_in_any_order_and_twice():
    parts = fragments(values(0, AD))[::-1]
    frames = [datagram(part, START + n, ident=n + 2) for n, part in enumerate([parts[0], *parts])]
    assert Decoded(frames).types == ["UPDATE_STARTD_AD"]


@pytest.mark.parametrize(("later", "cut_off"), [(1, True), (11, False)])
def test_a_missing_fragment_is_reported_once_the_receiver_gives_up(later, cut_off):
    frames = [*map(datagram, fragments(values(0, AD))[1:]), datagram(b"other", START + later)]
    (lost,) = [event for event in Decoded(frames).events if isinstance(event, BrokenUdpMessage)]
    assert (lost.seen, lost.total, lost.cut_off) == (2, 3, cut_off)
