"""Transfers that were under way when the capture began. The streams are built, unless a test calls them real."""

import json
import random
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from cedarscope.records.transfer import TransferRecord
from support import packets
from support.cedar import Decoded, message, values
from support.command import run
from support.packets import Conversation
from support.recordings import recording

CHUNK = 262_144
KEY = bytes(range(32))
DATA = random.Random(1).randbytes(3 * CHUNK + 1000)
GOOD = {"Result": 0}
BAD = {"Result": 1, "HoldReasonCode": 12, "HoldReasonSubCode": 28, "HoldReason": f'"{"no space left " * 20}"'}
SHADOW, STARTER = 1, 0


class Plain:
    """One direction's bytes."""

    def message(self, *items):
        return message(*items)

    def size(self, size):
        return self.message(size)

    def data(self, data):
        return data

    def file(self, name, data):
        head = self.message(1) + self.message(name) + self.message(0o644) + self.size(len(data))
        return head + (self.data(data) if data else self.message(666))


class Aes(Plain):
    def __init__(self):
        self._counter = 7

    def message(self, *items):
        payload, stream = b"".join(map(self._value, items)), b""
        for at in range(0, len(payload), 4000):
            part = payload[at : at + 4000]
            header = bytes([at + 4000 >= len(payload)]) + (len(part) + 16).to_bytes(4)
            self._counter += 1
            stream += header + AESGCM(KEY).encrypt(self._counter.to_bytes(4) + b"twelve bytes", part, header)
        return stream

    def _value(self, item):
        if isinstance(item, dict):
            lines = [f"{name} = {text}" for name, text in item.items()]
            return b"".join(map(self._value, [len(item), *lines, "", ""]))
        return values(len(item) + 1, item) if isinstance(item, str) else values(item)

    def size(self, size):
        return self.message(size, CHUNK)

    def data(self, data):
        return b"".join(self.message(data[at : at + CHUNK]) for at in range(0, len(data), CHUNK))


@pytest.fixture
def keys(tmp_path):
    (tmp_path / "keys.log").write_text(f"AES {bytes(32).hex()}\nAES {KEY.hex()}\n")
    return [tmp_path / "keys.log"]


def joined(kind, sender, data=DATA, port=9618):
    """A conversation that has just come to the end of a file."""
    ours, wire = kind(), Conversation(callee=("192.0.2.2", port), mss=9000)
    stream = ours.data(data)[5000:]
    for at in range(0, len(stream), 90_000):
        wire.send(sender, stream[at : at + 90_000])
    return wire, ours, kind()


def finished(kind, sender=SHADOW, ack=GOOD, **options):
    wire, ours, theirs = joined(kind, sender, **options)
    wire.send(sender, ours.file("empty", b"") + ours.file("last", b"12345") + ours.message(0) + ours.message(GOOD))
    return wire.send(1 - sender, theirs.message(ack)).close().frames


def outline(transfer):
    return transfer.outcome, [(file.name, file.complete) for file in transfer.files]


WHOLE = ("complete", [(None, True), ("empty", True), ("last", True)])


@pytest.mark.parametrize("sender", [SHADOW, STARTER])
@pytest.mark.parametrize("kind", [Plain, Aes])
def test_the_rest_of_the_transfer_is_read(kind, sender, keys):
    decoded = Decoded(finished(kind, sender), keys)
    (transfer,) = decoded.transfers
    assert outline(transfer) == WHOLE
    assert (transfer.joined_late, transfer.direction, transfer.sender) == (True, "unknown", sender)
    assert len(DATA) - 10_000 < transfer.files[0].delivered <= len(DATA)
    assert decoded.coverage.unknown == 0
    assert [event.over for event in decoded.events if isinstance(event, TransferRecord)] == [False, True]


def test_with_no_key_it_is_read_from_lengths():
    decoded = Decoded(finished(Aes))
    (transfer,) = decoded.transfers
    assert (outline(transfer), transfer.sealed) == (("complete", [(None, True)] * 3), True)
    assert (transfer.files[2].delivered, decoded.coverage.unknown) == (5, 0)


@pytest.mark.parametrize("size", [20_000, CHUNK + 1000, 3 * CHUNK])
@pytest.mark.parametrize("kind", [Plain, Aes])
def test_the_file_may_end_anywhere(kind, size, keys):
    for given in ([], keys):
        (transfer,) = Decoded(finished(kind, data=DATA[:size]), given).transfers
        assert (transfer.outcome, len(transfer.files)) == ("complete", 3)


@pytest.mark.parametrize("kind", [Plain, Aes])
def test_a_failed_ack_is_noted(kind, keys):
    (transfer,) = Decoded(finished(kind, ack=BAD), keys).transfers
    assert (transfer.outcome, transfer.failed_side, transfer.hold_subcode) == ("failed", STARTER, 28)


@pytest.mark.parametrize("with_keys", [False, True])
def test_a_real_cut_under_aes_is_listed(with_keys):
    folder = Path(__file__).parent / "captures/crash-mid-transfer"
    decoded = Decoded(packets.read(folder / "capture.pcap.gz"), [folder / "keys.log"] if with_keys else [])
    (transfer,) = decoded.transfers
    assert (transfer.outcome, transfer.joined_late, decoded.coverage.unknown) == ("cut", True, 0)
    assert transfer.connection.address(transfer.sender) == "192.0.2.2"
    assert 0.98 < transfer.delivered() / transfer.connection.end(transfer.sender).sent < 1


def test_a_real_cut_in_plaintext_is_listed():
    recorded = recording("partial-get.clear")
    frames = packets.read(recorded.capture)
    original = Decoded(frames, [recorded.keys]).transfers[0]
    port = original.connection.client_port
    ours = [frame for frame in frames if port in (frame.headers.sport, frame.headers.dport)]
    first_data = next(index for index, frame in enumerate(ours) if len(frame.headers.payload) > 1400)
    decoded = Decoded(ours[first_data + 1 :])
    (transfer,) = decoded.transfers
    assert (transfer.outcome, transfer.joined_late, decoded.coverage.unknown) == ("cut", True, 0)
    assert transfer.connection.address(transfer.sender) == original.connection.address(original.sender)
    assert original.delivered() - 10_000 < transfer.delivered() < original.delivered() + 1000


@pytest.mark.parametrize("kind", [Plain, Aes])
def test_a_receiver_that_gives_up_within_the_file_says_why(kind, keys):
    wire, _, theirs = joined(kind, SHADOW, bytes(len(DATA)))
    (transfer,) = Decoded(wire.send(STARTER, theirs.message(BAD)).reset(STARTER).frames, keys).transfers
    assert (transfer.outcome, transfer.failed_side, transfer.out_of_turn) == ("failed", STARTER, True)


@pytest.mark.parametrize("ack_is_captured", [False, True])
@pytest.mark.parametrize("kind", [Plain, Aes])
def test_an_end_that_lies_in_a_hole_is_no_cut(kind, ack_is_captured):
    wire, _, theirs = joined(kind, SHADOW)
    ack = theirs.message(GOOD)
    wire.skip(SHADOW, 200).ack(STARTER)
    wire = wire.send(STARTER, ack) if ack_is_captured else wire.skip(STARTER, len(ack))
    (transfer,) = Decoded(wire.close().frames).transfers
    assert (transfer.outcome, transfer.has_holes) == ("unknown", True)


@pytest.mark.parametrize("kind", [Plain, Aes])
def test_holes_within_the_file_are_passed_over(kind, keys):
    (transfer,) = Decoded(packets.drop(finished(kind), 3, 70, 80), keys).transfers
    assert outline(transfer) == WHOLE
    assert transfer.files[0].missed == 27_000


@pytest.mark.parametrize("kind", [Plain, Aes])
def test_no_loss_of_packets_makes_a_complete_transfer_a_cut(kind, keys):
    frames, chance = finished(kind), random.Random(2)
    outcomes = set()
    for _ in range(40):
        kept = [frame for frame in frames[:-12] if chance.random() > 0.01]
        kept += [frame for frame in frames[-12:] if chance.random() > 0.3]
        outcomes |= {transfer.outcome for transfer in Decoded(kept, chance.choice([[], keys])).transfers}
    assert outcomes == {"complete", "unknown"}


def test_a_transfer_that_was_still_queued_can_be_cut():
    ours, theirs, wire = Aes(), Aes(), Conversation(mss=9000)
    wire.send(STARTER, theirs.message({"Result": 2}) + theirs.message(300))
    wire.send(
        SHADOW, ours.message({"Result": 2}) + ours.message(0o644) + ours.size(10**9) + ours.data(DATA[: 2 * CHUNK])
    )
    (transfer,) = Decoded(wire.reset(SHADOW).frames).transfers
    assert (transfer.outcome, transfer.sender) == ("cut", SHADOW)


def test_on_another_port_only_the_files_end_shows_unframed_data_to_be_a_transfer():
    assert Decoded(joined(Plain, SHADOW, port=8080)[0].close().frames).transfers == []
    (transfer,) = Decoded(finished(Plain, port=8080)).transfers
    assert outline(transfer) == WHOLE


def test_later_sandboxes_on_the_same_connection_are_read():
    wire, ours, theirs = joined(Plain, STARTER)
    for opening in (b"", ours.message(0, {"SandboxSize": 0})):
        wire.send(STARTER, opening + ours.message(0) + ours.message(GOOD)).send(SHADOW, theirs.message(GOOD))
    decoded = Decoded(wire.send(SHADOW, theirs.message(1)).close().frames)
    in_order = sorted(decoded.transfers, key=lambda one: one.first_frame)
    assert [(one.direction, one.outcome) for one in in_order] == [
        ("unknown", "complete"),
        ("input", "complete"),
    ]
    assert decoded.coverage.unknown == 0


AD = {"Name": '"slot1@ep1"', "Padding": f'"{"x" * 5000}"'}


@pytest.mark.parametrize("kind", [Plain, Aes])
def test_a_query_reply_or_an_update_stream_is_no_transfer(kind, keys):
    def framed(*items):
        if kind is Aes:
            return sender.message(*items)
        payload = values(*items)
        parts = [payload[at : at + 4091] for at in range(0, len(payload), 4091)]
        return b"".join(b"\0" + (4091).to_bytes(4) + part for part in parts[:-1]) + message(parts[-1])

    sender = kind()
    for stream in (framed(*[1, AD] * 200, 0), b"".join(framed(0, AD) for _ in range(200))):
        frames = Conversation().ack(STARTER).send(SHADOW, stream[777:]).close().frames
        for capture in (frames, packets.drop(frames, *range(5, 600, 20)), packets.snap(frames, 200)):
            assert Decoded(capture).transfers == Decoded(capture, keys).transfers == []


def test_a_tunnel_whose_peer_answers_is_no_transfer():
    wire = Conversation(mss=9000)
    for at in range(0, len(DATA), 100_000):
        wire.send(SHADOW, DATA[at : at + 100_000]).send(STARTER, DATA[:36])
    assert Decoded(wire.close().frames).transfers == []


def test_a_number_that_nothing_confirms_is_not_shown():
    decoded = Decoded(Conversation().send(SHADOW, message(1)).send(SHADOW, message(7, 8, 9)).close().frames)
    assert (decoded.types, decoded.transfers) == (["UNKNOWN", "UNKNOWN"], [])
    assert not any("item" in one.fields for one in decoded.messages)


@pytest.mark.parametrize("is_cut", [False, True])
@pytest.mark.parametrize(
    ("kind", "data"), [(Plain, DATA), (Aes, DATA), (Aes, bytes(len(DATA)))], ids=["plain", "aes", "zeros"]
)
def test_an_export_keeps_it(kind, data, is_cut, keys, tmp_path):
    frames = joined(kind, SHADOW, data)[0].reset(SHADOW).frames if is_cut else finished(kind, data=data)
    path, exported = packets.write(tmp_path / "capture.pcap", frames), tmp_path / "export.pcapng"
    run("export", path, "--keys", keys[0], "-o", exported)
    before, after = (
        json.loads(run("transfers", *words, "--json").out) for words in ([path, "--keys", keys[0]], [exported])
    )
    assert before["outcome"] == after["outcome"] == ("cut" if is_cut else "complete")
    assert [file["name"] for file in before["files"]] == [file["name"] for file in after["files"]]
    assert abs(before["delivered"] - after["delivered"]) < 10_000
