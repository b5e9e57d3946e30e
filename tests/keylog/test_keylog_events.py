"""Trace text, in the kernel's format, to key-log lines. The keys are made up."""

import struct

import pytest

from cedarscope.keylog.events import KeyUse, TraceParser
from cedarscope.keylog.recent import RecentKeys

MEMORY = bytes(range(1, 33))


def event(members, memory=MEMORY, task="condor_collecto-4242"):
    words = " ".join(f"k{n}={word:#x}" for n, word in enumerate(struct.unpack("<4Q", memory)))
    return f" {task}   [001] DBZff   812.250000: key1: (0x7f3a5c84fdc0) {members} {words}\n".encode()


def parse(*chunks):
    notes = []
    parser = TraceParser(notes.append)
    return [line for chunk in chunks for line in parser.feed(chunk, 1_700_000_000.0)], notes


@pytest.mark.parametrize(
    ("members", "name", "length"),
    [
        ("cipher=3 length=32", "AES", 32),
        ("cipher=1 length=24", "BLOWFISH", 24),
        ("cipher=2 length=16", "3DES", 16),
        ("cipher=3 begin=94000000000000 end=94000000000032", "AES", 32),
        ("cipher=1 begin=94000000000000 end=94000000000016", "BLOWFISH", 16),
    ],
)
def test_a_key_is_cut_to_its_length_and_dated(members, name, length):
    assert parse(event(members)) == ([f"{name} {MEMORY[:length].hex()} time=1700000812.250000"], [])


def test_zero_bytes_survive():
    (line,), _ = parse(event("cipher=3 length=32", bytes(31) + b"\1"))
    assert line.split()[1] == "00" * 31 + "01"


@pytest.mark.parametrize(
    "members",
    ["cipher=0 length=24", "cipher=9 length=32", "cipher=3 length=16", "cipher=2 length=256", "cipher=3 begin=0 end=0"],
)
def test_what_is_not_a_session_key_is_left_out(members):
    assert parse(event(members)) == ([], [])


def test_an_unknown_layout_is_reported_once_and_logs_nothing():
    lines, notes = parse(event("cipher=3 begin=94000000000000 end=32") * 2)
    assert lines == []
    assert len(notes) == 1
    assert "unknown layout" in notes[0]


def test_a_key_is_written_once_whatever_lies_beside_it():
    made, used = event("cipher=1 length=16"), event("cipher=1 begin=64 end=80", MEMORY[:16] + b"\xff" * 16)
    lines, _ = parse(made, used, event("cipher=2 length=16"))
    assert [line.split()[0] for line in lines] == ["BLOWFISH", "3DES"]


def test_any_chunking_gives_the_same_keys_and_losses():
    text = event("cipher=3 length=32") + b"CPU:1 [LOST 1234 EVENTS]\n" + event("cipher=2 length=24")
    lines, notes = parse(text)
    assert len(lines) == 2
    assert notes == ["the kernel dropped 1,234 probe events, so some keys may be missing"]
    assert parse(*(text[at : at + 1] for at in range(len(text)))) == (lines, notes)


def test_the_name_of_a_process_changes_nothing():
    assert parse(event("cipher=3 length=32", task="x\n 1.0: k: (0x1)-7")) == parse(event("cipher=3 length=32"))


def test_a_key_goes_with_the_socket_of_the_packet_that_its_process_has_begun():
    def packet(task, descriptor):
        return f" {task}   [001] DBZff   812.240000: key4: (0x7f3a5c84fdc0) socket={descriptor}\n".encode()

    used, parser = "cipher=3 begin=64 end=96", TraceParser(print)
    other_key = event(used, bytes(32))
    parser.feed(packet("a-4242", 8) + packet("a-4242", 9) + packet("b-7", 5) + event(used) + other_key, 0.0)
    assert parser.take_uses() == {KeyUse(4242, 9, f"AES {MEMORY.hex()}")}
    assert parser.take_uses() == set()


def test_memory_is_bounded_but_a_key_in_use_is_never_forgotten():
    recent = RecentKeys(10)
    assert recent.add(b"busy")
    assert recent.add(b"idle")
    for number in range(100):
        assert recent.add(bytes([number]))
        assert not recent.add(b"busy")
    assert recent.add(b"idle")
