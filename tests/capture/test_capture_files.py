"""File formats, compression, several inputs, and bad input. Every file here is built."""

import bz2
import gzip
import io
import lzma
import os
import random
import struct

import dpkt
import pytest
import zstandard

from cedarscope.capture import Capture, PacketSink
from cedarscope.capture.merge import MAX_DESCRIPTORS
from cedarscope.capture.writer import PcapngWriter
from cedarscope.errors import CedarscopeError
from cedarscope.streams.listener import Listener
from cedarscope.streams.reassembler import Reassembler
from support import packets
from support.packets import START, Frame, read, write

FRAMES = [Frame(START + n / 4, random.Random(n).randbytes(60 + n * 37 % 1400)) for n in range(3000)]  # 2 MB
FEW = FRAMES[:20]


class Numbers(PacketSink):
    def __init__(self):
        self.numbers = []

    def packet(self, link, block, start, stop, length, time, frame):
        self.numbers.append(frame)


def drained(*paths, sink=None):
    capture = Capture(paths)
    list(capture.feed(sink or PacketSink()))
    return capture


def saved(tmp_path, data):
    (tmp_path / "capture").write_bytes(data)
    return tmp_path / "capture"


class Section:
    """Builds one pcapng section without the project's writer."""

    def __init__(self, order):
        self.order = order
        self.data = b""
        self.block(0x0A0D0D0A, "IHHq", 0x1A2B3C4D, 1, 0, -1)

    def block(self, kind, layout, *values):
        body = struct.pack(self.order + layout, *values)
        size = struct.pack(self.order + "I", len(body) + 12)
        self.data += struct.pack(self.order + "I", kind) + size + body + size
        return self

    def packet(self, interface, stamp):
        return self.block(6, "5I4s", interface, *divmod(stamp, 2**32), 3, 9, b"abc")


@pytest.mark.parametrize("name", ["a.pcap", "a.pcapng"])
@pytest.mark.parametrize(
    "compress", [bytes, gzip.compress, zstandard.compress, bz2.compress, lambda data: lzma.compress(data, preset=0)]
)
def test_round_trip_across_blocks_and_members(tmp_path, name, compress):
    data = write(tmp_path / name, FRAMES).read_bytes()
    path = saved(tmp_path, compress(data[:5000]) + compress(data[5000:]))
    assert read(path) == FRAMES
    capture = drained(path)
    assert (capture.packets, capture.first, capture.last) == (3000, START, FRAMES[-1].time)
    assert (capture.position, capture.cut_short, capture.damage) == (capture.size, False, "")


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("magic", "half"), [(0xA1B2C3D4, 500_000), (0xA1B23C4D, 500_000_000)])
def test_pcap_flavours(tmp_path, order, magic, half):
    data = struct.pack(order + "IHH8xII4I3s", magic, 2, 4, 65535, 113, 7, half, 3, 9, b"abc")
    assert read(saved(tmp_path, data)) == [Frame(7.5, b"abc", 6, 113)]


@pytest.mark.parametrize(("one", "other"), ["<>", "><"])
def test_pcapng_clocks_sections_and_blocks(tmp_path, one, other):
    first = Section(one).block(1, "H2xI", 1, 2).packet(0, 1_500_000)
    first.block(1, "H2xIHHB3xHHq", 101, 0, 9, 1, 9, 14, 8, 100).packet(1, 2_250_000_000)
    first.block(0xBAD, "I", 0).block(4, "I", 0).block(3, "I4s", 9, b"ab")
    for dropped in (2, 5):
        first.block(5, "3IHHQ", 0, 0, 0, 5, 8, dropped)
    second = Section(other).block(1, "H2xIHHB3x", 999, 0, 9, 1, 0x82).block(2, "HH4I4s", 0, 0, 0, 801, 3, 3, b"old")
    path = saved(tmp_path, first.data + second.data)
    assert read(path) == [
        (1.5, b"abc", 6, 1),
        (102.25, b"abc", 6, 101),
        (102.25, b"ab", 7, 1),
        (200.25, b"old", 0, 999),
    ]
    sink = Numbers()
    capture = drained(path, sink=sink)
    assert sink.numbers == [1, 2, 4, 5]  # Wireshark numbers the custom block
    assert (capture.dropped, capture.unsupported, capture.truncated, capture.snap_length) == (5, {999}, 3, 3)


def test_dpkt_reads_our_comments():
    file = io.BytesIO()
    PcapngWriter(file).write(b"abcde", START, comments=["naïve", "é" * 40000])
    block = dpkt.pcapng.EnhancedPacketBlockLE(file.getvalue()[48:])
    assert (block.pkt_data, [option.text for option in block.opts[:2]]) == (b"abcde", ["naïve", "é" * 32767])


def test_a_rotated_set_in_any_order_of_names_beside_other_files(tmp_path):
    for n in range(300):
        write(tmp_path / f"ring{n * 7 % 300}", FRAMES[n * 10 : n * 10 + 10])
    (tmp_path / "keys.log").write_text("not a capture, but longer than a header\n")
    (tmp_path / "just-begun").touch()
    assert read(tmp_path, tmp_path / "ring7") == FRAMES
    before = len(os.listdir("/dev/fd"))
    assert max(len(os.listdir("/dev/fd")) for _ in Capture([tmp_path]).feed(PacketSink())) == before + 1


def test_overlapping_inputs_interleave(tmp_path):
    assert read(*(write(tmp_path / f"{n}.pcap", FRAMES[n::12]) for n in range(12))) == FRAMES


def test_a_pipe_gives_what_it_has_without_waiting(tmp_path, monkeypatch):
    data = write(tmp_path / "a.pcap", FEW[:3]).read_bytes()
    reading, writing = os.pipe()
    with open(reading) as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        os.write(writing, data[:-5])
        capture = Capture(["-"])
        feed = capture.feed(PacketSink())
        next(feed)
        assert (capture.packets, capture.size) == (2, 0)
        os.write(writing, data[-5:])
        os.close(writing)
        list(feed)
    assert (capture.packets, capture.cut_short) == (3, False)


@pytest.mark.parametrize("name", ["a.pcap", "a.pcapng"])
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_a_last_packet_cut_short_is_ordinary(tmp_path, name, compress):
    capture = drained(saved(tmp_path, compress(write(tmp_path / name, FEW).read_bytes())[:-100]))
    assert (capture.packets, capture.cut_short, capture.damage) == (19, True, "")


@pytest.mark.parametrize("name", ["a.pcap", "a.pcapng"])
@pytest.mark.parametrize("junk", [b"\xff", b"\0"])
def test_damage_gives_its_offset_and_spares_other_files(tmp_path, name, junk):
    offset = write(tmp_path / name, FRAMES[:2000]).stat().st_size
    data = write(tmp_path / name, FRAMES).read_bytes()
    path = saved(tmp_path, data[:offset] + junk * 16 + data[offset + 16 :])
    capture = drained(path, write(tmp_path / "later.pcap", FRAMES[-5:]))
    assert (capture.packets, capture.cut_short) == (2005, False)
    assert capture.damage.startswith(f"{path}: damaged at byte {offset}: ")


def test_a_wrong_gzip_checksum_is_damage(tmp_path):
    data = gzip.compress(write(tmp_path / "a.pcap", FRAMES).read_bytes())
    capture = drained(saved(tmp_path, data[:-8] + bytes(8)))
    assert capture.packets > 2900
    assert "of the decompressed data" in capture.damage


@pytest.mark.parametrize(
    ("content", "complaint"),
    [(None, "No such file"), (b"", "empty"), (b"text " * 9, "not a pcap"), (b"\x1f\x8b" + b"x" * 50, "cannot be read")],
)
def test_bad_input_gets_one_line(tmp_path, content, complaint):
    with pytest.raises(CedarscopeError, match=complaint):
        Capture([tmp_path / "absent" if content is None else saved(tmp_path, content)])


def test_a_folder_with_no_capture(tmp_path):
    with pytest.raises(CedarscopeError, match="no pcap or pcapng capture in this folder"):
        Capture([tmp_path])


@pytest.mark.parametrize("name", ["a.pcap", "a.pcapng"])
def test_random_damage_raises_nothing_and_finds_no_extra_packets(tmp_path, name):
    talk = packets.Conversation().connect().send(0, bytes(90)).close().frames
    frames = packets.fragment(talk, 64) + packets.encapsulate(talk, "erspan3") + packets.encapsulate(talk, "vxlan")
    whole = write(tmp_path / name, frames).read_bytes()
    chance = random.Random(0)
    for _ in range(300):
        data = bytearray(whole)
        for _ in range(6):
            data[chance.randrange(4, len(data))] = chance.randrange(256)
        reassembler = Reassembler(Listener())
        assert drained(saved(tmp_path, data), sink=reassembler).packets <= len(frames)
        reassembler.end()


def test_a_bzip2_file_cut_in_its_first_block_is_not_called_empty(tmp_path):
    whole = write(tmp_path / "whole.pcap", FEW)
    cut = saved(tmp_path, bz2.compress(whole.read_bytes())[:-100])
    with pytest.raises(CedarscopeError, match="cut short before the first packet"):
        Capture([cut])
    capture = drained(tmp_path)
    assert (capture.packets, "cut short" in capture.damage) == (len(FEW), True)


@pytest.mark.parametrize("compress", [bytes, gzip.compress, zstandard.compress])
def test_a_file_that_is_reopened_for_each_block_is_read_whole(tmp_path, compress):
    for host in range(MAX_DESCRIPTORS):
        write(tmp_path / f"{host}.pcap", [Frame(START - 1, b"first"), Frame(START + 9999, b"last")])
    saved(tmp_path, compress(write(tmp_path / "capture", FRAMES).read_bytes()))
    assert read(tmp_path)[MAX_DESCRIPTORS:-MAX_DESCRIPTORS] == FRAMES
