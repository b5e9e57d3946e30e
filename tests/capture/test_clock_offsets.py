"""Real recordings, split into what each host would have captured, with clocks and packets edited."""

import struct
from functools import cache
from random import Random

import pytest

from cedarscope.capture import Capture, PacketSink, estimate_offsets
from cedarscope.capture.hosts import group_by_host
from cedarscope.capture.inputs import find_inputs
from cedarscope.capture.sample import Sample
from cedarscope.pipeline.analysis import analyze
from support import packets
from support.packets import shift, write
from support.recordings import recording

MANAGER, ACCESS, EXECUTE = "192.0.2.1", "192.0.2.2", "192.0.2.11"
TCP_AT = 34  # in an Ethernet frame of IPv4 with no options


@cache
def frames_of(name):
    return [(frame, frame.headers) for frame in packets.read(recording(name).capture)]


def seen_by(host, name="partial-get.stock", peer=None):
    pairs = frames_of(name)
    return [frame for frame, headers in pairs if host in headers[:2] and (peer is None or peer in headers[:2])]


def pool(name="partial-get.stock"):
    return {host: seen_by(host, name) for host in (MANAGER, ACCESS, EXECUTE)}


def folders(root, hosts, files=2):
    for host, frames in hosts.items():
        (root / host).mkdir()
        step = -(-len(frames) // files)
        for at in range(0, len(frames), step):
            write(root / host / f"pool.pcap{at // step}", frames[at : at + step])
    return root


def corrected(root, hosts, files=2):
    found = estimate_offsets([folders(root, hosts, files)])
    return {name.removeprefix(f"{root}/"): seconds for name, seconds in found.items()}


def about(expected):
    return pytest.approx(expected, abs=0.002)


def is_tcp(frame):
    return frame.data[12:15] == b"\x08\x00\x45" and frame.data[23] == 6


def patched(frame, at, data):
    return frame._replace(data=frame.data[:at] + data + frame.data[at + len(data) :])


def verdict(capture, keys):
    analysis = analyze(capture, keys)
    return [
        (found.name, found.count) for found in analysis.findings if found.evidence.get("reason") != "clock-offset"
    ], analysis.coverage.decoded


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", ["partial-get.stock", "healthy.stock", "healthy-udp.raw"])
def test_a_wrong_clock_changes_no_result(name, seed, tmp_path_factory):
    random, hosts, keys = Random(f"{name} {seed}"), pool(name), recording(name).keys
    expected = verdict(folders(tmp_path_factory.mktemp("right"), hosts), keys)
    wrong, seconds = random.choice(list(hosts)), random.choice([-1, 1]) * random.choice([2.5, 30, 5 * 3600])
    hosts[wrong] = shift(hosts[wrong], seconds)
    root = folders(tmp_path_factory.mktemp("wrong"), hosts)
    assert Capture([root]).clock_offsets == about({str(root / wrong): -seconds})
    assert verdict(root, keys) == expected


@pytest.mark.parametrize("names", [("cm.pcap", "ap.pcap", "ep.pcapng"), ("host1.pcap", "host2.pcap", "host3.pcap")])
def test_files_in_one_folder(tmp_path, names):
    for name, frames, seconds in zip(names, pool().values(), (0, 0, 7200), strict=True):
        write(tmp_path / name, shift(frames, seconds))
    assert estimate_offsets([tmp_path]) == about({str(tmp_path / names[2]): -7200})


def test_with_no_majority_the_busiest_host_is_believed(tmp_path):
    hosts = {ACCESS: shift(seen_by(ACCESS), 30), MANAGER: seen_by(MANAGER, peer=ACCESS)}
    assert corrected(tmp_path, hosts) == about({MANAGER: 30})


def test_hosts_that_share_packets_only_with_a_third(tmp_path):
    hosts = {MANAGER: seen_by(MANAGER, peer=ACCESS), ACCESS: seen_by(ACCESS), EXECUTE: seen_by(EXECUTE, peer=ACCESS)}
    hosts[ACCESS] = shift(hosts[ACCESS], -40)
    assert corrected(tmp_path, hosts) == about({ACCESS: 40})


def test_hosts_that_share_nothing_keep_their_times(tmp_path):
    hosts = {MANAGER: seen_by(MANAGER, peer=ACCESS), EXECUTE: shift(seen_by(EXECUTE, peer=ACCESS), 30)}
    assert corrected(tmp_path, hosts | {"another pool": seen_by(ACCESS, "healthy.stock")}) == {}


def behind_nat(frames):
    public, private = bytes([192, 0, 2, 11]), bytes([10, 0, 0, 5])
    for frame in filter(is_tcp, frames):
        side = 0 if frame.data[26:30] == public else 1
        port_at = TCP_AT + 2 * side
        yield patched(patched(frame, 26 + 4 * side, private), port_at, bytes([frame.data[port_at] ^ 1]))


def cut_into_segments(frames, size=100):
    for frame in filter(is_tcp, frames):
        payload = frame.headers.payload
        head, (sequence,) = frame.data[: len(frame.data) - len(payload)], struct.unpack_from("!I", frame.data, 38)
        for at in range(0, min(len(payload), 5 * size), size):
            piece = frame._replace(data=head + payload[at : at + size])
            piece = patched(piece, 16, struct.pack("!HH", len(piece.data) - 14, at))
            yield patched(piece, 38, struct.pack("!I", (sequence + at) % 2**32))


def lost_earlier(frames):
    """First transmissions, which differ from those that arrived in their TCP timestamps."""
    return [
        patched(frame, TCP_AT + 24, bytes(8)) for frame in filter(is_tcp, frames) if frame.data[TCP_AT + 12] >= 0x80
    ]


SPOILERS = {
    "nat": behind_nat,
    "offload": cut_into_segments,
    "snap length": lambda frames: packets.snap(frames, 68),
    "every packet twice": packets.duplicate,
    "drops": lambda frames: sorted(Random(1).sample(frames, len(frames) // 3)),
    "started late": lambda frames: frames[len(frames) // 2 :],
    "each lost once": lambda frames: packets.merge(frames, shift(lost_earlier(frames), -3)),
    "half sent twice alike": lambda frames: packets.merge(frames[:150], shift(frames[:150:2], -3)),
    "some stamped late": lambda frames: [shift([f], 900 * (n % 5 == 4))[0] for n, f in enumerate(frames)],
}


@pytest.mark.parametrize("spoiler", SPOILERS)
def test_a_capture_that_differs_from_its_peers(spoiler, tmp_path):
    hosts = pool()
    hosts[EXECUTE] = shift(list(SPOILERS[spoiler](hosts[EXECUTE])), 30)
    assert corrected(tmp_path, hosts) == about({EXECUTE: -30})


@pytest.mark.parametrize(
    ("inward", "outward", "clock", "expected"),
    [(0.15, 0.15, 0, {}), (3, 0.01, 0, {}), (0, 0, 0.2, {}), (0.15, 0.15, 30, {EXECUTE: -30})],
)
def test_the_networks_delay_is_not_taken_for_an_offset(tmp_path, inward, outward, clock, expected):
    hosts = pool()
    delayed = [shift([frame], -outward if frame.headers.src == EXECUTE else inward) for frame in hosts[EXECUTE]]
    hosts[EXECUTE] = shift(packets.merge(*delayed), clock)
    assert corrected(tmp_path, hosts) == about(expected)


def after_other_traffic(count):
    frames = seen_by(ACCESS)
    before = [packets.datagram(b"x", frames[0].time - 100 + n / 1000, ident=n + 1) for n in range(count)]
    return {ACCESS: before + frames, MANAGER: shift(seen_by(MANAGER, peer=ACCESS), 30)}


def test_reading_goes_on_until_the_captures_meet(tmp_path):
    assert corrected(tmp_path, after_other_traffic(3000), files=1) == about({MANAGER: -30})


def test_a_sample_stops_at_its_budget(tmp_path):
    sample = Sample()
    sample.read(find_inputs([str(folders(tmp_path, after_other_traffic(3000)))])[0], 500)
    assert (len(sample.times), sample.is_whole) == (500, False)


@pytest.mark.parametrize(
    "names",
    [
        ("pool.pcap", "pool.pcap1.gz", "pool.pcap12"),
        ("ep1-20270102T0748.pcap", "ep1-20270102T0749.pcap"),
        ("pool-2027-01-02_07:48.pcap", "pool-2027-01-03_07:48.pcap.zst"),
        ("20270102T074822Z-partial-get.pcapng", "20270102T081500Z-lost-update.pcapng"),
        ("pool_00001_20270102074800.pcapng", "pool_00002_20270102074900.pcapng"),
    ],
)
def test_a_rotated_set_is_one_host_and_so_is_not_sampled(tmp_path, names):
    paths = [str(write(tmp_path / name, [packets.datagram(b"x")])) for name in names]
    assert len(group_by_host(find_inputs(paths)[0])) == 1


def test_each_host_can_be_read_alone_with_the_offsets_of_all(tmp_path, monkeypatch):
    hosts = pool()
    monkeypatch.chdir(folders(tmp_path, hosts | {EXECUTE: shift(hosts[EXECUTE], 30)}))
    offsets = estimate_offsets(["."])
    for host, frames in hosts.items():
        capture = Capture(sorted((tmp_path / host).iterdir()), offsets=offsets)
        list(capture.feed(PacketSink()))
        assert [capture.first, capture.last] == about([frames[0].time, frames[-1].time])
        assert capture.clock_offsets == (offsets if host == EXECUTE else {})
    assert Capture([tmp_path], offsets={}).clock_offsets == {}
