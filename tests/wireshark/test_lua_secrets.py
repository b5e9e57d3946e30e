"""The dissector masks just what Python masks."""

import random
from xml.etree import ElementTree

import pytest

from cedarscope.wire.literals import string_literal
from cedarscope.wire.secrets import mask_attribute
from support import packets
from support import secret_samples as samples
from support.cedar import message
from support.leaks import marks_in, write_unmasked
from support.packets import Conversation

PIECES = [*"\"'[]{}();:@/?=#<>-_., \\", "://", "&&", "||", " = ", "==", "=?=", "--", "\\n", "80", "7.5", "true", "bob"]
PIECES += ["Env", "token", "File", "FailedServer", "@sha256:", "eyJa.b", "Bearer ", "Authorization: ", "aB3" * 14]
PIECES += [" with arguments ", ": (errno=", samples.KEY, "<a>#1"]


def test_samples_and_random_mixtures_are_masked_alike(tshark, tmp_path):
    choose = random.Random(0)
    mixtures = ["".join(choose.choices(PIECES, k=choose.randint(1, 14))).strip() or "1" for _ in range(3000)]
    texts = [*samples.MASKED_TEXT, *samples.READABLE_TEXT, *mixtures]
    expressions = [*samples.MASKED_EXPRESSIONS, *samples.READABLE_EXPRESSIONS, *mixtures, *map(string_literal, texts)]
    ad = {f"A{index}": expression for index, expression in enumerate(expressions)}
    ad |= dict.fromkeys(samples.SECRET_NAMES + samples.READABLE_NAMES, '"a"')
    path = packets.write(tmp_path / "built.pcap", Conversation().connect().send(0, message(5, ad)).frames)
    fields = ElementTree.fromstring(tshark.run(path, "-T", "pdml")).iterfind(".//field[@name='cedar.ad.attr']")
    shown = dict(field.get("show").split(" = ", 1) for field in fields)
    expected = {name: mask_attribute(name, expression).replace("\n", " ") for name, expression in ad.items()}
    assert [(ad[name], shown[name], expected[name]) for name in ad if shown[name] != expected[name]][:5] == []


def test_the_tree_shows_no_mark_of_a_real_pool(tshark, tmp_path):
    path = write_unmasked(tmp_path / "plain.pcapng")
    assert len(marks_in(tshark.run(path, "-O", "cedar", "-o", "cedar.show_secrets:TRUE"))) > 40
    assert marks_in(tshark.run(path, "-P", "-O", "cedar")) == set()
    listed = tshark.run(path, "-T", "fields", "-e", "cedar.ad.attr")  # a tree that is not seen is built another way
    assert "DB_PASSWORD" in listed
    assert marks_in(listed) == set()


def test_a_line_that_its_sender_marked_is_masked_even_if_it_came_unmarked_before(tshark, tmp_path):
    talk = Conversation().connect().send(0, message(5, 3, 'A = "x"', "ZKM", 'A = "x"', "B = 1", "", ""))
    path = packets.write(tmp_path / "built.pcap", talk.frames)
    assert tshark.rows(path, "cedar.ad.attr") == [('A = "x",A = "(hidden)",B = 1',)]


@pytest.mark.parametrize("reply", samples.CREDENTIAL_REPLIES.values(), ids=samples.CREDENTIAL_REPLIES)
def test_a_reply_whose_call_was_missed_is_not_shown(tshark, tmp_path, reply):
    talk = Conversation().send(0, reply).send(1, message(-78)).send(0, message(0))
    shown = tshark.run(packets.write(tmp_path / "built.pcap", talk.frames), "-P", "-O", "cedar")
    assert "begin_execution_reply" in shown
    assert "LEAK" not in shown
