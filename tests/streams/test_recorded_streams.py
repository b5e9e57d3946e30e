"""Reassembly of real recordings, against dpkt's reading of them and against edited copies."""

import gzip

import dpkt
import pytest

from support import packets
from support.recordings import recordings
from support.transcript import transcribe

RECORDINGS = recordings(r"/(healthy|healthy-ipv6|dropped-connection|mtu-black-hole|partial-get|lost-updates)\.stock")


@pytest.mark.parametrize("recording", RECORDINGS, ids=str)
def test_each_segment_is_where_its_number_says(recording):
    streams = {s.flow.initial_sequence + 1: s for s in transcribe(packets.read(recording.capture)).streams}
    calls = {}
    checked = 0
    with gzip.open(recording.capture) as file:
        reader = dpkt.pcap.Reader(file)
        link_layer = {1: dpkt.ethernet.Ethernet, 276: dpkt.sll2.SLL2}[reader.datalink()]
        for _, data in reader:
            ip = link_layer(data).data
            if not isinstance(tcp := getattr(ip, "data", None), dpkt.tcp.TCP):
                continue
            sender = ip.src, tcp.sport, ip.dst, tcp.dport
            if tcp.flags & dpkt.tcp.TH_SYN:
                is_callee = bool(tcp.flags & dpkt.tcp.TH_ACK)
                items = streams[tcp.ack if is_callee else tcp.seq + 1].sent_by(is_callee)
                calls[sender] = tcp.seq + 1, b"".join(item for item in items if item != "fin")
            elif tcp.data and sender in calls:
                origin, sent = calls[sender]
                assert sent.startswith(tcp.data, (tcp.seq - origin) % 2**32)
                checked += 1
    assert checked


@pytest.mark.parametrize("recording", RECORDINGS, ids=str)
def test_every_packet_twice_changes_nothing(recording):
    frames = packets.read(recording.capture)
    assert transcribe(packets.duplicate(frames)).facts() == transcribe(frames).facts()


@pytest.mark.parametrize("recording", RECORDINGS, ids=str)
def test_fragments_in_a_tunnel_change_nothing(recording):
    frames = packets.read(recording.capture)
    assert transcribe(packets.encapsulate(packets.fragment(frames), "vxlan")).facts() == transcribe(frames).facts()
