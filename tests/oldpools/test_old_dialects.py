"""File transfer in every dialect since 6.6, and each way that it fails, however TCP cuts it into segments."""

from collections import defaultdict

import pytest

from cedarscope import layers as cedar
from cedarscope.protocol.context import FileSink
from oldpools.pool import CLIENT, SERVER, Pool
from oldpools.sandbox import ALWAYS, ONCE, WAIT
from support.cedar import Decoded
from support.packets import Conversation

NO_MODE, NO_ACKS, NO_GO_AHEAD, GO_AHEAD, MODERN = "6.6.10", "6.7.19", "6.8.9", "7.4.4", "8.8.0"
VERSIONS = (NO_MODE, NO_ACKS, NO_GO_AHEAD, GO_AHEAD, MODERN)
WITH_ACKS = VERSIONS[2:]
NUMBER_HEADER = b"\x01\0\0\0\x08"

every_version = pytest.mark.parametrize("version", VERSIONS)
with_acks = pytest.mark.parametrize("version", WITH_ACKS)
both_ways = pytest.mark.parametrize("direction", ["input", "output"])


class Saved(FileSink):
    def __init__(self):
        self.pieces = defaultdict(dict)

    def begin(self, transfer, file):
        return self.pieces[file.name].__setitem__

    def data(self, name):
        return b"".join(piece for _, piece in sorted(self.pieces[name].items()))


def recut(wire, size):
    """The same connection with each run of one side's bytes in segments of `size`, across the messages' edges."""
    first = wire.frames[0].headers
    talk = Conversation((first.src, first.sport), (first.dst, first.dport), wire.frames[0].time, mss=size).connect()
    sender, pending = CLIENT, b""
    for frame in wire.frames[3:]:
        headers = frame.headers
        side, closing = int(headers.src != first.src), headers.flags & 0x05
        if pending and (closing or (headers.payload and (side != sender or frame.time - talk.time > 1))):
            talk.send(sender, pending)
            pending = b""
        if closing or headers.payload:
            talk.time = max(talk.time, frame.time)
            sender, pending = side, pending + headers.payload
        if closing:
            talk.segment(side, flags=headers.flags)
    return talk.send(sender, pending).frames


def decode(frames):
    saved = Saved()
    decoded = Decoded(frames, files=saved)
    (transfer,) = decoded.transfers
    return transfer, saved, decoded.coverage


@pytest.fixture(params=[None, 3, 16, 60_000], ids=["as-sent", "3", "16", "coalesced"])
def read(request):
    """Decodes a sandbox's connection, of which no byte may be unknown."""

    def read(sandbox):
        wire = sandbox.wire
        transfer, saved, coverage = decode(recut(wire, request.param) if request.param else wire.frames)
        assert (coverage.unknown, coverage.encrypted, transfer.has_holes) == (0, 0, False)
        transfer_files = {file.name: file for file in transfer.files}
        for sent in sandbox.pool.files:
            assert len(saved.data(sent["name"])) == transfer_files[sent["name"]].delivered == sent["size"]
        return transfer

    return read


def sizes(transfer):
    return [(file.name, file.announced, file.delivered) for file in transfer.files]


def failure(transfer):
    return transfer.outcome, transfer.failed_side, transfer.hold_code, transfer.hold_subcode


# Telling the dialects apart.


@every_version
@both_ways
def test_plain_and_empty_files(read, version, direction):
    transfer = read(Pool(version).transfer(direction).file("a", b"x" * 600).file("b", b"").file("c", b"yz").complete())
    assert sizes(transfer) == [("a", 600, 600), ("b", 0, 0), ("c", 2, 2)]
    assert (transfer.outcome, transfer.direction, transfer.final) == ("complete", direction, direction == "output")
    assert transfer.has_acks == (version in WITH_ACKS)


@every_version
def test_a_transfer_of_no_items(read, version):
    transfer = read(Pool(version).transfer("output").complete())
    assert (transfer.outcome, transfer.files) == ("complete", ())


@pytest.mark.parametrize("version", [NO_MODE, NO_ACKS, NO_GO_AHEAD])
@pytest.mark.parametrize("mode", [0, 0o644])
@pytest.mark.parametrize("size", [0, 1, 4, 5, 13, 407, 420, 511, 512, 666])
def test_a_first_size_that_could_be_a_mode_or_the_empty_marker(read, version, mode, size):
    transfer = read(Pool(version).transfer("output").file("a", b"x" * size, mode).file("b", b"", mode).complete())
    assert (transfer.outcome, sizes(transfer)) == ("complete", [("a", size, size), ("b", 0, 0)])


@pytest.mark.parametrize("version", [NO_MODE, NO_ACKS])
@pytest.mark.parametrize("mode", [0, 0o644])
@pytest.mark.parametrize("size", [5, 16, 420, 666])
def test_data_that_starts_like_a_message(read, version, mode, size):
    data = NUMBER_HEADER.ljust(13, b"\x07").ljust(size, b"\0")[:size]  # as do the little-endian numbers 1 and 8
    transfer = read(Pool(version).transfer("output").file("a", data, mode).file("b", b"z", mode).complete())
    assert (transfer.outcome, sizes(transfer)) == ("complete", [("a", size, size), ("b", 1, 1)])


@pytest.mark.parametrize("version", VERSIONS[1:])
@pytest.mark.parametrize("first", [True, False])
@both_ways
def test_a_delegated_credential(read, version, first, direction):
    sandbox = Pool(version).transfer(direction)
    if not first:
        sandbox.file("before", b"x")
    sandbox.item("x509up", 4).answer(cedar.DELEGATION(certificate=b"request"))
    transfer = read(sandbox.send(cedar.DELEGATION(certificate=b"chain")).file("after", b"y").complete())
    assert [(file.name, file.kind) for file in transfer.files[-2:]] == [("x509up", "credential"), ("after", "file")]
    assert (transfer.outcome, transfer.has_acks) == ("complete", version in WITH_ACKS)


def test_a_close_after_finished_is_a_fault_only_in_a_dialect_known_to_have_acks(read):
    outcomes = [read(Pool(version).transfer("output").file("a", b"x").finished().close(CLIENT)) for version in VERSIONS]
    assert [transfer.outcome for transfer in outcomes] == ["complete", "complete", "complete", "cut", "cut"]


# Items and go-aheads.


@pytest.mark.parametrize("once", [(), (SERVER,), (CLIENT,), (CLIENT, SERVER)], ids=str)
@both_ways
def test_every_kind_of_item_with_either_side_saying_once(read, once, direction):
    pool = Pool("7.8.8")
    sandbox = pool.transfer(direction, once=once).file("on", b"1", item=2).file("off", b"22", item=3)
    sandbox.item("dir", 6).send(cedar.FILE_MODE(mode=0o40755)).file("dir/in", b"333")
    sandbox.item("remote", 5).send(cedar.FILE_URL(url="https://alice:pw@example.org/a?sig=1"))
    sandbox.item("sent", 999).send(cedar.TRANSFER_OTHER(ad=pool.ad(SubCommand=7, Result=0)))
    transfer = read(sandbox.file("last", b"4444").complete())
    assert [file.kind for file in transfer.files] == ["file", "file", "directory", "file", "url", "file"]
    assert (transfer.outcome, transfer.files[4].url) == ("complete", "https://...@example.org/a?...")


@pytest.mark.parametrize("subcommand", [8, 9])
def test_the_other_items_that_get_a_reply(read, subcommand):
    pool = Pool("8.9.4")
    sandbox = pool.transfer("output").item("", 999).send(cedar.TRANSFER_OTHER(ad=pool.ad(SubCommand=subcommand)))
    transfer = read(sandbox.answer(cedar.TRANSFER_OTHER(ad=pool.ad(Result=1))).file("a", b"x").complete())
    assert (transfer.outcome, sizes(transfer)) == ("complete", [("a", 1, 1)])


def test_waiting_in_the_queue(read):
    sandbox = Pool(GO_AHEAD).transfer("output").name("a").ask(SERVER).go_ahead(SERVER, WAIT, Timeout=300)
    for result in (WAIT, ONCE):
        sandbox.pool.wait(100)
        sandbox.go_ahead(SERVER, result)
    sandbox.ask(CLIENT).go_ahead(CLIENT, ALWAYS).send(cedar.FILE_MODE(), cedar.FILE_SIZE(size=1)).data(b"x")
    transfer = read(sandbox.complete())
    assert (transfer.outcome, round(transfer.waited)) == ("complete", 200)


@both_ways
def test_a_refused_go_ahead(read, direction):
    sandbox = Pool(GO_AHEAD).transfer(direction).name("a")
    if direction == "input":
        sandbox.ask(CLIENT).go_ahead(CLIENT, ALWAYS)
    sandbox.ask(SERVER).go_ahead(SERVER, -1, TryAgain=True, HoldReasonCode=0, HoldReasonSubCode=0, HoldReason="no")
    transfer = read(sandbox.close(SERVER))
    assert failure(transfer) == ("failed", SERVER, 0, 0)
    assert (transfer.try_again, transfer.out_of_turn, transfer.reason) == (True, False, "no")


@pytest.mark.parametrize("chunk", [100, 262144])
def test_data_in_messages_as_under_aes(read, chunk):
    sandbox = (
        Pool(MODERN).transfer("input").item("a", 1).send(cedar.FILE_MODE(), cedar.FILE_SIZE(size=250, chunk=chunk))
    )
    sandbox.send(*(bytes(min(chunk, 250 - at)) for at in range(0, 250, chunk)))
    sandbox.item("b", 1).send(cedar.FILE_MODE(mode=1 << 24), cedar.FILE_SIZE(chunk=1), cedar.FILE_EMPTY(marker=666))
    assert sizes(read(sandbox.complete())) == [("a", 250, 250), ("b", 0, 0)]


# Failures.


@with_acks
@pytest.mark.parametrize("code", [13, 32, 33], ids=["unreadable", "own limit", "peer's limit"])
def test_the_senders_failure_is_one_fault_though_both_acks_hold_it(read, version, code):
    sandbox = Pool(version).transfer("input").file("gone", b"", 0).finished()
    transfer = read(sandbox.ack(SERVER, -1, code, 2, "first").ack(CLIENT, -1, code, 2, "second").close(CLIENT))
    assert failure(transfer) == ("failed", SERVER, code, 2)
    assert (transfer.reason, transfer.try_again, transfer.out_of_turn) == ("first", False, False)


def test_an_unreadable_file_before_there_were_acks(read):
    transfer = read(Pool(NO_MODE).transfer("input").file("a", b"x").send(cedar.TRANSFER_ITEM(item=1)).close(SERVER))
    assert (transfer.outcome, sizes(transfer)) == ("cut", [("a", 1, 1)])


@with_acks
def test_a_receiver_that_cannot_write_says_so_at_the_end(read, version):
    sandbox = Pool(version).transfer("output").file("a", b"x" * 50).finished().ack(CLIENT)
    transfer = read(sandbox.ack(SERVER, -1, 12, 28).close(SERVER))
    assert (*failure(transfer), transfer.out_of_turn) == ("failed", SERVER, 12, 28, False)


@every_version
@pytest.mark.parametrize("closed", [True, False])
def test_data_that_stops_short_is_cut_only_if_the_connection_closes(read, version, closed):
    sandbox = Pool(version).transfer("input").announce("a", 4_000_000_000).data(b"x" * 70)
    transfer = read(sandbox.close(SERVER) if closed else sandbox)
    assert (transfer.outcome, sizes(transfer)) == ("cut" if closed else "unknown", [("a", 4_000_000_000, 70)])


def give_up(read, sandbox, code=0):
    sandbox.ack(sandbox.receiver, 1, code, 0, "disk").wire.tcp("reset", sandbox.receiver)
    transfer = read(sandbox)
    assert failure(transfer) == ("failed", sandbox.receiver, code, 0)
    assert (transfer.out_of_turn, transfer.try_again, transfer.reason) == (True, True, "disk")


@with_acks
@both_ways
@pytest.mark.parametrize("code", [0, 33])
def test_an_ack_out_of_turn_within_a_file(read, version, direction, code):
    give_up(read, Pool(version).transfer(direction).announce("a", 9000).data(b"x" * 70), code)


def test_an_ack_out_of_turn_where_a_go_ahead_is_due(read):
    give_up(read, Pool(GO_AHEAD).transfer("output").file("a", b"x").name("b").ask(SERVER))


def test_an_ack_out_of_turn_where_an_alive_interval_is_due(read):
    give_up(read, Pool(GO_AHEAD).transfer("input").file("a", b"x").name("b"))


@with_acks
def test_an_ack_out_of_turn_that_the_sender_reads_only_at_the_end(read, version):
    sandbox = Pool(version).transfer("output", once=()).file("a", b"x").ack(SERVER, 1, 0, 0, "disk")
    transfer = read(sandbox.file("b", b"y").finished().ack(CLIENT).close(SERVER))
    assert (*failure(transfer), transfer.out_of_turn) == ("failed", SERVER, 0, 0, True)


@every_version
def test_an_unknown_key_on_output(read, version):
    sandbox = Pool(version).transfer("output").answer(cedar.DONE(result=0))
    if version in (GO_AHEAD, MODERN):
        sandbox.name("a").ask(SERVER)
    else:
        sandbox.file("a", b"x").finished()
    if version == NO_GO_AHEAD:
        sandbox.ack(CLIENT)
    sandbox.pool.wait(5)
    transfer = read(sandbox.close(SERVER))
    assert failure(transfer) == ("failed", SERVER, None, None)
    assert "transfer key" in transfer.reason


@pytest.mark.parametrize(("pause", "outcome"), [(5, "failed"), (0, "cut"), (60, "cut")])
def test_an_unknown_key_on_input_differs_from_an_old_opening_only_in_its_pause(read, pause, outcome):
    sandbox = Pool(GO_AHEAD).transfer("input")
    sandbox.pool.wait(pause)
    transfer = read(sandbox.close(SERVER))
    assert (transfer.outcome, "transfer key" in transfer.reason) == (outcome, outcome == "failed")


# Holes in the capture.


@every_version
@pytest.mark.parametrize(("before", "after"), [(0, 10), (2, 10), (10, 10), (10, 0), (0, 0)])
@pytest.mark.parametrize("size", [100, 5000])
@pytest.mark.parametrize("mode", [0, 0o644])
def test_a_gap_within_a_files_data_costs_only_that_data(version, before, after, size, mode):
    missed = size - before - after
    sandbox = Pool(version).transfer("output").announce("a", size, mode).data(b"x" * before).gap(missed)
    transfer, saved, coverage = decode(sandbox.data(b"y" * after).file("b", b"whole", mode).complete().wire.frames)
    assert (transfer.outcome, sizes(transfer)) == ("complete", [("a", size, size), ("b", 5, 5)])
    assert (transfer.files[0].missed, coverage.missed, coverage.unknown) == (missed, missed, 0)
    assert (saved.data("a"), saved.data("b")) == (b"x" * before + b"y" * after, b"whole")


@every_version
@both_ways
def test_losing_any_one_segment_never_makes_a_good_transfer_look_bad(version, direction):
    sandbox = Pool(version).transfer(direction).file("a", b"x" * 300).file("b", b"").file("c", b"y" * 2000)
    frames = sandbox.complete().wire.frames
    opened = next(at for at, frame in enumerate(frames) if b"#49a3" in frame.headers.payload)
    for lost in range(opened + 1, len(frames)):
        if frames[lost].headers.payload:
            transfer, _, _ = decode(frames[:lost] + frames[lost + 1 :])
            assert transfer.outcome in ("complete", "unknown"), lost
            assert {(file.name, file.announced) for file in transfer.files if file.announced} <= {
                ("a", 300),
                ("c", 2000),
            }
