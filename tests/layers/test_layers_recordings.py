"""The layers on recorded traffic: exact round trips, the engine's messages, and no secret in what is printed."""

import re
from collections import defaultdict
from functools import cache

import pytest
from scapy.config import conf
from scapy.layers.inet import IP, TCP, UDP, IPOption_NOP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Ether
from scapy.sendrecv import sniff
from scapy.utils import rdpcap

from cedarscope import api
from cedarscope.layers import (
    UPDATE_STARTD_AD,
    CedarFragment,
    CedarMessage,
    CedarPacket,
    CedarSecurity,
    CedarSession,
    CedarUnread,
    ClassAd,
)
from cedarscope.layers.blank import blank_layer
from cedarscope.layers.udp import CedarDatagram
from support import packets
from support.recordings import recording, recordings
from support.transcript import Transcript

every = pytest.mark.parametrize("one", recordings(), ids=str)
_SECRET = re.compile(rb'#(?:\[[^\]]*\])?([0-9a-f]{64})\b|TransferKey = "([^"]+)"')


@pytest.fixture(autouse=True)
def let_errors_through(monkeypatch):
    """Scapy would otherwise hide an exception in a layer or a session."""
    monkeypatch.setattr(conf, "debug_dissector", 2)


def messages_of(one, keys):
    return [(each.src, each.dst, each) for each in api.messages(one.capture, keys) if not each.is_fragment]


def sniffed(one):
    return sniff(offline=str(one.capture), session=CedarSession(keys=one.keys))


@cache
def dissected(name):
    return rdpcap(str(recording(name).capture))


@every
def test_every_segment_and_datagram_is_rebuilt_from_its_fields(one):
    layers = {6: CedarPacket, 17: CedarDatagram}
    for headers in {frame.headers for frame in packets.read(one.capture)}:
        if headers.payload:
            layer = layers[headers.protocol](headers.payload)
            layer.clear_cache()
            assert bytes(layer) == headers.payload


@every
def test_a_session_yields_the_engines_messages_at_their_full_length(one):
    for packet, (src, dst, message) in zip(sniffed(one), messages_of(one, one.keys), strict=True):
        layer = packet.payload.payload
        assert (packet.src, packet.dst, packet.time) == (src, dst, pytest.approx(message.time, abs=1e-5))
        if CedarUnread in packet:
            assert message.sealed or message.type == "UNKNOWN"
            continue
        data = bytes(layer)
        assert (layer.name, data) == (message.type, message.layout.pack(message.fields, message.prefixed))
        if TCP in packet and message.type != "FILE_DATA":
            # A secret that was encrypted by itself had a length, which plain text has not.
            lengths = 0 if message.prefixed or not message.connection.cipher else (message.size - len(data)) // 8
            assert len(data) + 8 * lengths == message.size


@pytest.mark.parametrize("one", recordings(r"healthy[^/]*\.raw"), ids=str)
def test_the_messages_of_a_plain_connection_add_up_to_its_bytes(one):
    said = defaultdict(list)
    for packet in sniffed(one):
        if TCP in packet:
            said[packet.src, packet.sport, packet.dst, packet.dport].append(packet[TCP].payload)
    checked = 0
    for stream in packets.replay(packets.read(one.capture), Transcript()).streams:
        for end, (src, dst) in enumerate((stream.flow.ends, stream.flow.ends[::-1])):
            layers = said[src.address, src.port, dst.address, dst.port]
            if any(layer.name == "DC_AUTHENTICATE" for layer in layers) and "built" not in one.name:
                break  # a tool's session, which may have a key
            data = b"".join(item for item in stream.sent_by(end) if isinstance(item, bytes))
            for layer in layers:
                message, data = (bytes(layer), data[layer.delivered :]) if layer.name == "FILE_DATA" else unframe(data)
                assert bytes(layer) == message
                checked += 1
            assert data == b""
    assert checked > 20


def unframe(data):
    message, end = b"", 0
    while not end:
        end, stop = data[0], 5 + int.from_bytes(data[1:5])
        message, data = message + data[5:stop], data[stop:]
    return message, data


@pytest.mark.parametrize("name", ["healthy.stock", "healthy.raw", "healthy-chirp.stock"])
def test_a_message_is_dissected_from_its_own_bytes(name):
    for packet in sniffed(recording(name)):
        layer = packet[CedarMessage]
        assert bytes(type(layer)(bytes(layer)).copy()) == bytes(layer)


@pytest.mark.parametrize("name", ["healthy.raw", "healthy-udp.clear", "healthy.stock", "25.14/healthy.raw"])
def test_nothing_printed_holds_a_secret(name):
    messages = sniffed(recording(name))
    found = _SECRET.findall(b"".join(bytes(packet[CedarMessage]) for packet in messages))
    secrets = {(claim or key).decode() for claim, key in found}
    layers = [packet[IP].payload for packet in (*messages, *dissected(name)) if IP in packet]
    shown = "".join(layer.show(dump=True) + layer.summary() + repr(layer) for layer in layers)
    assert len(secrets) > 2
    assert "ClaimId" in shown
    assert [secret for secret in secrets if secret in shown] == []


def test_signed_packets_are_told_from_unsigned_ones():
    for name, signed in (("healthy.md5", True), ("healthy.raw", False)):
        assert any(packet[CedarPacket].mac for packet in dissected(name) if CedarPacket in packet) == signed


def test_udp_headers_are_fields_on_any_port():
    fragments = [packet for packet in dissected("healthy-udp.stock") if CedarFragment in packet]
    assert all(packet[CedarFragment].len == packet[UDP].len - 33 for packet in fragments)
    secured = [packet for packet in dissected("healthy-udp.stock") if CedarSecurity in packet]
    assert {packet[UDP].dport == 9618 for packet in secured} == {True, False}
    assert all(packet[CedarSecurity].flags.encrypted and b":" in packet.key_id for packet in secured)


def test_a_list_of_packets_reads_as_its_file_does():
    one = recording("healthy.raw")
    listed = sniff(offline=dissected("healthy.raw"), session=CedarSession(keys=one.keys))
    assert [(packet.time, packet.summary()) for packet in listed] == [(p.time, p.summary()) for p in sniffed(one)]


def test_several_files_are_each_followed_to_their_end():
    both = [recording("healthy.raw"), recording("built/healthy-old-6.raw")]
    session = CedarSession(keys=[one.keys for one in both])
    assert len(sniff(offline=[str(one.capture) for one in both], session=session)) == sum(
        len(sniffed(one)) for one in both
    )


def held_behind_a_hole():
    update = bytes(CedarPacket() / (b"\0" * 7 + b"\x02" + b"\0" * 7 + b"\x01Name = 1\0\0\0"))
    talk = packets.Conversation().connect().send(0, update).skip(0, len(update)).send(0, update, acked=False)
    return talk.frames


def test_what_is_held_comes_at_the_end_of_a_file(tmp_path):
    path = packets.write(tmp_path / "hole.pcapng", held_behind_a_hole())
    assert [packet.ad.Name for packet in sniff(offline=str(path), session=CedarSession)] == [1, 1]


def test_flush_gives_what_is_held_when_a_sniff_stops_early():
    frames, session = held_behind_a_hole(), CedarSession()
    last = Ether(packets.datagram((421).to_bytes(8)).data)
    stopped = sniff(offline=[*(Ether(frame.data) for frame in frames), last, last], session=session, count=2)
    assert [packet[CedarMessage].name for packet in (*stopped, *session.flush())] == [
        "UPDATE_MASTER_AD",
        "RESCHEDULE",
        "UPDATE_MASTER_AD",
    ]


def test_a_frame_and_a_message_of_over_64_kib(tmp_path):
    message = b"\0" * 7 + b"\x02" + b"\0" * 7 + b'\x01Name = "' + b"x" * 65_460 + b'"\0\0\0'
    talk = packets.Conversation(mss=65_495).connect().send(0, bytes(CedarPacket() / message))
    assert max(len(frame.data) for frame in talk.frames) > 65_535
    (packet,) = sniff(offline=str(packets.write(tmp_path / "big.pcap", talk.frames)), session=CedarSession)
    assert bytes(packet).endswith(message)


@pytest.mark.parametrize("cls", [IP, IPv6, TCP, UDP, ClassAd, UPDATE_STARTD_AD, CedarUnread])
def test_a_blank_layer_is_what_scapys_constructor_makes(cls):
    def state(layer):
        return {name: getattr(layer, name) for name in cls.__all_slots__ - {"time"} if hasattr(layer, name)}

    assert state(blank_layer(cls, cls().fields)) == state(cls())


def test_editing_one_message_leaves_the_others_as_they_were():
    first, *others = sniffed(recording("healthy.raw"))
    before = [bytes(packet) for packet in others]
    first[IP].options.append(IPOption_NOP())
    first[TCP].flags.F = True
    for layer in first.iterpayloads():
        layer.post_transforms.append(bytes.upper)
    assert [bytes(packet) for packet in others] == before
