"""What `capture` keeps. HTCondor's packets are from real recordings unless a `Conversation` builds them."""

import io
import random
import socket
import struct
from ipaddress import ip_address
from pathlib import Path

import dpkt
import pytest

from cedarscope.capture.packet import ETHERNET, TCP, UDP
from cedarscope.capture.pcap import FILE_HEADER
from cedarscope.live.traffic import connections, kernel_filter
from cedarscope.live.traffic.filter import HOLD_SECONDS, TrafficFilter
from cedarscope.live.traffic.headers import route
from cedarscope.live.traffic.sockets import Sockets, find_sockets
from cedarscope.streams.flow import CALLEE, CALLER
from cedarscope.streams.header import RST, SYN
from support.packets import START, Conversation, Frame, datagram, encapsulate, fragment, ip, merge, read
from support.pcap_writer import PcapWriter

PCAPS = Path(__file__).resolve().parents[2] / "pcaps"
SECRET = b"another program's secret"
GREETING = b"\x01" + (40).to_bytes(4) + (60010).to_bytes(8) + bytes(32)
HERE, THERE, RESOLVER = ("192.0.2.2", 40000), ("192.0.2.11", 31234), ("192.0.2.53", 53)
HERE6, THERE6 = ("2001:db8::2", 40000), ("2001:db8::11", 31234)


def end(pair):
    return ip_address(pair[0]).packed + pair[1].to_bytes(2)


def records_of(frames):
    file = io.BytesIO()
    writer = PcapWriter(file)
    for frame in frames:
        writer.write(frame.data, frame.time, frame.length)
    return file.getvalue()[FILE_HEADER:]


def kept(frames, held=(), batch=7):
    """The data of the frames that pass. `held` has the connections that daemons already have open."""
    traffic = TrafficFilter(frames[0].link, Sockets(set(), [(end(one), end(other)) for one, other in held]))
    out, at, passed = b"", 0, []
    for first in range(0, len(frames), batch):
        out += traffic.take(frames[first].time)
        traffic.add(records_of(frames[first : first + batch]), frames[first].time)
    out += traffic.take(frames[-1].time + HOLD_SECONDS)
    while at < len(out):
        size = struct.unpack_from("<8xI", out, at)[0]
        passed.append(out[at + 16 : at + 16 + size])
        at += 16 + size
    return passed


def data_of(frames):
    return [frame.data for frame in frames]


def cedar(caller=HERE, callee=THERE, time=START):
    return Conversation(caller, callee, time).connect().send(CALLER, GREETING).send(CALLEE, b"sealed" * 500)


def error_about(frame, kind=3, code=13):
    """Quotes the whole packet, as Linux does."""
    return Frame(
        frame.time + 1e-5, ip("192.0.2.254", frame.headers.src, 1, bytes([kind, code, *bytes(6)]) + frame.data[14:])
    )


@pytest.mark.parametrize(
    "name", ["23.9/healthy-udp.raw", "23.9/healthy-udp.stock", "23.9/healthy-ipv6.stock", "23.9/ccb-no-callback.stock"]
)
def test_a_real_pool_is_kept_whole_on_another_port(name):
    def moved(frame):
        ports_at = 34 if frame.data[14] == 0x45 else 54
        ports = frame.data[ports_at : ports_at + 4]
        if frame.data[14] == 0x45 and frame.data[20] & 0x1F | frame.data[21]:
            return frame
        ports = b"".join(b"\x7a\x00" if port == (9618).to_bytes(2) else port for port in (ports[:2], ports[2:]))
        return frame._replace(data=frame.data[:ports_at] + ports + frame.data[ports_at + 4 :])

    frames = encapsulate(read(PCAPS / name / "capture.pcap.gz"), "ethernet")
    frames = [moved(one) for one in frames if (one.data[23] if one.data[14] == 0x45 else one.data[20]) in (TCP, UDP)]
    assert len(frames) > 300
    assert kept(frames, batch=50) == data_of(frames)


@pytest.mark.parametrize("link", ["ethernet", "vlan", "qinq", "padded", "raw", "sll", "sll2"])
@pytest.mark.parametrize("ends", [(HERE, THERE), (HERE6, THERE6)])
def test_only_htcondors_connection_is_kept(link, ends):
    ours = cedar(*ends).close().frames
    theirs = Conversation(ends[0], (ends[1][0], 80)).connect().send(CALLER, SECRET).send(CALLEE, SECRET).close().frames
    assert kept(encapsulate(merge(ours, theirs), link)) == data_of(encapsulate(ours, link))


@pytest.mark.parametrize("port", [22, 9618])
@pytest.mark.parametrize("first", [CALLER, CALLEE])
@pytest.mark.parametrize("opening", [b"SSH-2.0-x\r\n", b"GET / HTTP/1.1\r\n", b"\x16\x03\x01", bytes(20), b"220 "])
@pytest.mark.parametrize("start", [0, 3], ids=["whole", "mid-stream"])
def test_no_port_lets_another_programs_payload_through(port, first, opening, start):
    talk = Conversation(HERE, (THERE[0], port)).connect().wait(5).send(first, opening + SECRET).send(1 - first, SECRET)
    frames = talk.close().frames[start:]
    assert SECRET not in b"".join(kept(frames) + kept(frames, batch=1))


def test_a_connection_that_a_daemon_holds_is_kept_in_mid_stream():
    frames = cedar().wait(9000).send(CALLER, b"sealed").frames[5:]
    assert kept(frames, held=[(HERE, THERE)]) == data_of(frames)
    assert kept(frames) == []


def test_a_daemons_own_https_is_not_kept():
    assert kept(Conversation(HERE, THERE).send(CALLER, b"\x17\x03\x03" + SECRET).frames, held=[(HERE, THERE)]) == []


def test_a_connection_through_this_host_is_kept_from_a_whole_message():
    frames = Conversation().send(CALLER, b"\x01" + (30).to_bytes(4) + b"s" * 30).send(CALLEE, b"sealed").frames
    assert kept(frames) == data_of(frames)


def test_a_first_segment_may_be_overtaken():
    frames = Conversation(HERE, THERE, mss=30).connect().send(CALLER, GREETING).frames
    frames[3:5] = frames[4], frames[3]
    assert kept(frames) == data_of(frames)


def test_a_slow_caller_keeps_its_handshake():
    frames = Conversation(HERE, THERE).connect().wait(20).send(CALLER, GREETING).frames
    assert kept(frames, batch=1) == data_of(frames)


@pytest.mark.parametrize(("start", "delay"), [(0, 1), (3, 200)], ids=["with-its-syn", "without"])
def test_ports_that_another_program_uses_next_are_judged_anew(start, delay):
    ours = cedar().close().frames
    theirs = Conversation(HERE, THERE, START + delay, (7, 9)).connect().send(CALLER, SECRET).frames[start:]
    assert kept(ours + theirs) == data_of(ours)


def test_ssh_to_a_job_is_cut_where_ssh_begins():
    talk = cedar()
    ours = list(talk.frames)
    assert kept(talk.send(CALLEE, b"SSH-2.0-OpenSSH\r\n").send(CALLER, SECRET).frames) == data_of(ours)


def test_failed_calls_are_kept_on_any_port():
    unanswered = Conversation(HERE, THERE).segment(CALLER, flags=SYN).wait(1).segment(CALLER, flags=SYN, seq=1000)
    refused = Conversation(HERE6, THERE6).segment(CALLER, flags=SYN).segment(CALLEE, flags=RST)
    never_sent = Conversation(HERE, ("192.0.2.99", 5)).segment(CALLER, flags=SYN).frames[0]
    frames = merge(unanswered.frames, refused.frames, [error_about(never_sent, code=1)])
    assert kept(frames) == data_of(frames)


def test_a_syn_with_data_is_payload():
    syn = Conversation(HERE, THERE).segment(CALLER, SECRET, flags=SYN).frames[0]
    assert kept([syn, error_about(syn)]) == []
    (error,) = kept([error_about(syn)])
    assert SECRET not in error


def test_a_port_scan_does_not_crowd_out_the_pool():
    scan = [Conversation(HERE, (THERE[0], port)).segment(CALLER, flags=SYN).frames[0] for port in range(1, 1000)]
    ours = Conversation().segment(CALLER, flags=SYN).frames
    passed = kept(scan + ours)
    assert len(passed) == connections.ATTEMPTS_A_SECOND + 1 and passed[-1] == ours[0].data


def test_a_flood_does_not_make_it_forget_a_quiet_job(monkeypatch):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 20)
    talk = cedar()
    flood = [Conversation(HERE, (THERE[0], port)).segment(CALLER, SECRET).frames[0] for port in range(1, 200)]
    before = list(talk.frames)
    after = talk.send(CALLER, b"sealed").frames[len(before) :]
    assert kept(before + flood + after) == data_of(before + after)


def test_icmp_quotes_no_payload():
    ours, theirs = cedar().frames, Conversation(HERE, (THERE[0], 80)).connect().send(CALLER, SECRET).frames
    others = [theirs[3], datagram(SECRET, dst=THERE), datagram(SECRET), datagram(SECRET, dst=RESOLVER)]
    ping = Frame(START, ip(HERE[0], THERE[0], 1, b"\x08" + bytes(7) + SECRET))
    passed = kept([*ours, *theirs, *others, ping, *map(error_about, others), too_big := error_about(ours[3], code=4)])
    assert passed[:-1] == data_of(ours)
    assert passed[-1] == too_big.data[: -len(GREETING)] + bytes(len(GREETING))


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("ends", [(HERE, THERE), (HERE6, THERE6)])
def test_fragments_share_the_fate_of_the_first(order, ends):
    ours = fragment([datagram(b"MaGic6.0" + bytes(2000), START, *ends)])[::order]
    theirs = fragment([datagram(SECRET * 100, START + 3, *ends)])[::order]  # with the same id
    assert kept(ours + theirs) == data_of(ours)


def test_fragments_that_wait_do_not_share_the_fate_of_a_later_packet_with_their_id():
    theirs = fragment([datagram(SECRET * 100, START, HERE, THERE)])[::-1]
    ours = fragment([datagram(b"MaGic6.0" + bytes(2000), START + 0.1, HERE, THERE)])
    assert kept(theirs + ours, batch=100) == data_of(ours)


@pytest.mark.parametrize("tunnel", ["vxlan", "gre", "ipip"])
def test_a_tunnel_is_another_programs(tunnel):
    assert kept(encapsulate(cedar().frames, tunnel)) == []


def lookup(name, answer=None, rcode=0, delay=0.001, kind=dpkt.dns.DNS_A, time=START - 0.01):
    message = dpkt.dns.DNS(id=7, qd=[dpkt.dns.DNS.Q(name=name, type=kind)])
    query = datagram(bytes(message), time, HERE, RESOLVER)
    message.qr, message.rcode = 1, rcode
    message.an = [dpkt.dns.DNS.RR(name=name, ip=ip_address(answer).packed)] if answer else []
    return [query, datagram(bytes(message), time + delay, RESOLVER, HERE)]


@pytest.mark.parametrize(
    ("frames", "is_kept"),
    [
        (lookup("ep1.pool.example", THERE[0]), True),
        (lookup("11.2.0.192.in-addr.arpa", kind=dpkt.dns.DNS_PTR), True),
        (lookup("cm.pool.example", rcode=3), True),
        (lookup("cm.pool.example")[:1], True),
        (lookup("cm.pool.example", "192.0.2.1", delay=5), True),
        ([query := lookup("cm.pool.example")[0], error_about(query, code=3)], True),
        ([lookup("bank.example")[0], datagram(b"\0\7\x80\0" + b"\xff" * 1600, START, RESOLVER, HERE)], False),
        (lookup("bank.example", "198.51.100.7"), False),
        (lookup("bank.example", kind=dpkt.dns.DNS_AAAA), False),
        (lookup("tunnel.example", kind=dpkt.dns.DNS_TXT, rcode=3), False),
        ([datagram(SECRET, START, HERE, RESOLVER)], False),
    ],
)
def test_dns_is_kept_if_it_can_explain_htcondors_traffic(frames, is_kept):
    ours = cedar().frames
    assert len(kept(merge(frames, ours), batch=1)) == len(ours) + is_kept * len(frames)


def test_damaged_packets_raise_nothing():
    chance = random.Random(1)
    sound = [*cedar().frames[:4], *cedar(HERE6, THERE6).frames[:4], *lookup("a.example", THERE[0])]
    sound += [*map(error_about, sound[:4] + sound[8:]), *fragment([datagram(bytes(600), START, HERE6, THERE6)])]
    frames = []
    for frame in chance.choices(sound, k=8000):
        data = bytearray(frame.data[: chance.choice([999, chance.randrange(1, 100)])])
        for _ in range(chance.randrange(4)):
            data[chance.randrange(len(data))] = chance.choice([0, 1, 6, 17, 44, 0xC0, chance.randrange(256)])
        frames.append(Frame(START, bytes(data)))
    assert 0 < len(kept(frames)) < len(frames)


@pytest.mark.parametrize("ends", [(HERE, THERE), (HERE6, THERE6)])
def test_the_kernel_leaves_out_a_busy_foreign_connection_for_a_while(ends):
    """A Unix socket runs a filter as a packet socket does, and needs no root."""
    theirs = Conversation(*ends).connect().send(CALLER, SECRET * 9000, acked=False).frames
    ours = cedar((ends[0][0], 40001), ends[1]).send(CALLER, bytes(300_000)).frames
    traffic = TrafficFilter(ETHERNET, Sockets(set(), []))
    traffic.add(records_of(theirs + ours), START)
    busy = traffic.take_busy_routes()
    assert busy == [route(*map(end, ends))]
    wire, tap = socket.socketpair(type=socket.SOCK_DGRAM)

    def passes(frame):
        wire.send(frame.data)
        wire.send(ours[0].data)
        return tap.recv(2000) == frame.data and tap.recv(2000) == ours[0].data

    with wire, tap:
        kernel = kernel_filter.KernelFilter(tap.fileno(), ETHERNET)
        kernel.update(busy + [bytes([number]) * size for number in range(100) for size in (12, 36)], 0.0)
        assert not passes(theirs[5])
        assert all(map(passes, [theirs[0], theirs[1], ours[3], *fragment([theirs[5]])]))
        starts = (SECRET, b"MaGic6.0", b"CRAP", bytes(8))
        assert [passes(datagram(start, START, *ends)) for start in starts] == [False, True, True, True]
        assert all(map(passes, lookup("a.example")))
        kernel.update([], kernel_filter.LEFT_OUT_SECONDS)
        assert passes(theirs[5])


def test_sockets_are_htcondors_by_their_process(tmp_path):
    """A built /proc. Its tables are as a little-endian kernel prints them."""

    def process(pid, name, maps, *inodes):
        for folder in ("ns", "fd", "net"):
            (tmp_path / pid / folder).mkdir(parents=True)
        (tmp_path / pid / "ns/net").symlink_to("net:[1]")
        (tmp_path / pid / "exe").symlink_to(f"/usr/sbin/{name}")
        (tmp_path / pid / "comm").write_text(name[:15])
        (tmp_path / pid / "maps").write_text(maps)
        for inode in inodes:
            (tmp_path / pid / f"fd/{inode}").symlink_to(f"socket:[{inode}]")

    process("self", "python3", "")
    process("1", "condor_schedd (deleted)", "libcondor_utils_23.so", 1)
    process("2", "condor_shadow", "", 2)
    process("3", "condor_exec.exe", "libcondor_utils_23.so", 3)
    process("4", "condor_impostor", "libc.so", 4)
    process("5", "sshd", "libc.so", 5, 6)
    rows = [("00000000:7A02", "00000000:0000", "0A", 1), ("020200C0:7A02", "0B0200C0:0001", "01", 9)]
    rows += [("020200C0:7A02", "0B0200C0:0002", "01", 6)]  # a condor_ssh_to_job
    rows += [(f"020200C0:000{inode}", "0B0200C0:7A02", "01", inode) for inode in (2, 3, 4, 5)]
    table = "".join(f"0: {local} {remote} {state} 0:0 0:0 0 0 0 {inode}\n" for local, remote, state, inode in rows)
    (tmp_path / "self/net/tcp").write_text(f"heading\n{table}")
    found = find_sockets([], pytest.fail, tmp_path)
    assert found.ports == {(31234).to_bytes(2)}
    assert found.connections == [(end((THERE[0], 1)), end((HERE[0], 31234))), (end((HERE[0], 2)), end(THERE))]
