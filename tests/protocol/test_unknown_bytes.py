"""Every byte that is counted as unknown can be found with `messages`."""

import json

import pytest

from cedarscope.pipeline.reading import Reading
from fuzz.checks import ByteCounter
from support import packets
from support.cedar import Decoded, message
from support.command import run
from support.packets import Conversation
from support.recordings import recording

C, S = 0, 1
AD = {"Name": '"slot1@ep1"', "MyType": '"Machine"'}
UPDATE = message(0, AD)
CAPTURES = {
    "cut by a close": (Conversation().connect().send(C, UPDATE + UPDATE[:20]).close(), [20]),
    "cut by the capture's end": (Conversation().connect().send(C, UPDATE + UPDATE[:20]), [20]),
    "cut by the capture's start": (Conversation().send(C, UPDATE[-9:]).send(C, UPDATE), [9]),
    "after a hole": (
        Conversation().connect().send(C, UPDATE).skip(C, 10).send(C, UPDATE[10:]).wait(1).send(C, UPDATE),
        [len(UPDATE) - 10],
    ),
}


@pytest.mark.parametrize(("conversation", "sizes"), CAPTURES.values(), ids=CAPTURES)
def test_the_remains_of_a_message_are_listed(conversation, sizes, tmp_path):
    lines = run("messages", packets.write(tmp_path / "capture.pcap", conversation.frames), "--json").out.splitlines()
    unknown = [one for one in map(json.loads, lines) if one["type"] == "UNKNOWN"]
    assert [(one["size"], one["fragment"], one["fields"]) for one in unknown] == [(size, True, {}) for size in sizes]
    assert Decoded(conversation.frames).coverage.unknown == sum(sizes)


def test_a_udp_message_that_lost_a_fragment_is_listed():
    decoded = Decoded(packets.read(recording("lost-updates.clear").capture))
    assert sum(one.size for one in decoded.messages if one.type == "UNKNOWN") == decoded.coverage.unknown > 0


def test_the_connections_counts_add_up_to_the_captures():
    counter = ByteCounter()
    reading = Reading(recording("partial-get.stock").capture, [], tap=counter)
    list(reading.blocks())
    counts = [connection.coverage for connection in counter.connections]
    for kind in ("decoded", "encrypted"):
        assert sum(getattr(count, kind) for count in counts) == getattr(reading.engine.coverage, kind) > 0
