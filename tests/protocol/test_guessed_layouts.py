"""With its start missed, a connection is known only by the look of its messages. All of these are built."""

import pytest

from cedarscope.layers import CedarPacket, ClassAd
from support.cedar import Decoded, message
from support.packets import Conversation
from support.secret_samples import CREDENTIAL_REPLIES

SHADOW, STARTER = 0, 1


def joined_late(first):
    return Conversation().send(SHADOW, first).send(STARTER, message(-78)).send(SHADOW, message(0)).frames


@pytest.mark.parametrize("call", CREDENTIAL_REPLIES)
def test_a_reply_whose_call_was_missed_stays_unknown(call):
    decoded = Decoded(joined_late(CREDENTIAL_REPLIES[call]))
    assert decoded.types == ["UNKNOWN", "begin_execution", "begin_execution_reply"]
    assert "LEAK" not in str(decoded.messages[0].shown())


@pytest.mark.parametrize(
    ("first", "layout"),
    [
        (message({"Command": 441}), "CCB_MESSAGE"),
        (message(1, {"name": '"ap"'}), "UPDATE_SCHEDD_AD"),
        (message(14, {"Requirements": "true"}), "INVALIDATE_SCHEDD_ADS"),
    ],
)
def test_a_guess_that_its_ad_confirms_is_taken(first, layout):
    assert Decoded(joined_late(first)).types[0] == layout


@pytest.mark.parametrize("call", CREDENTIAL_REPLIES)
def test_scapy_shows_no_value_of_an_ad_that_does_not_say_what_it_is(call):
    packet = CedarPacket(CREDENTIAL_REPLIES[call])
    assert "LEAK" not in f"{packet.show(dump=True)}{packet.summary()}{packet!r}"
    assert "LEAK" in str(packet[ClassAd].attributes)
    assert bytes(packet) == CREDENTIAL_REPLIES[call]
