"""With its start missed, a connection is known only by the look of its messages. All of these are built."""

import pytest

from support.cedar import Decoded, message
from support.packets import Conversation

SHADOW, STARTER = 0, 1
CREDENTIALS = {
    "get_docker_creds": message({"registry": '[ login = "LEAK" ]'}),
    "getcreds": message(1, {"Service": '"vault"', "Data": '"LEAK"'}),
}


def joined_late(first):
    return Conversation().send(SHADOW, first).send(STARTER, message(-78)).send(SHADOW, message(0)).frames


@pytest.mark.parametrize("call", CREDENTIALS)
def test_a_reply_whose_call_was_missed_stays_unknown(call):
    decoded = Decoded(joined_late(CREDENTIALS[call]))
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
