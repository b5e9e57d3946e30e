"""Hosts decoded apart give what one process gives."""

import pytest

from cedarscope.pipeline.analysis import analyze
from cedarscope.pipeline.fleet.packing import unpack
from cedarscope.pipeline.fleet.task import Task, decode_host
from cedarscope.pool.pool import PoolObserver
from cedarscope.protocol.layout import Layout
from cedarscope.records.message import MessageRecord
from cedarscope.records.recorder import Needs
from cedarscope.records.transfer import TransferRecord
from cedarscope.wire.classad import Ad
from support import packets
from support.command import run
from support.host_splits import Inline, by_host, report_of, write_hosts
from support.recordings import recording, recordings

EXECUTE_HOST = "192.0.2.11"


@pytest.mark.parametrize("recorded", recordings(), ids=str)
def test_the_whole_report_is_that_of_one_process(recorded, tmp_path):
    folder = write_hosts(tmp_path, by_host(recorded), files=2)
    for keys in ([], [recorded.keys]) if recorded.sealed else ([],):
        assert report_of(analyze(folder, keys, executor=Inline())) == report_of(analyze(folder, keys))


def _described(value):
    """All that can be read from an object at this moment and byte counts."""
    if hasattr(value, "_asdict"):
        return {name: _described(item) for name, item in value._asdict().items()}
    if isinstance(value, list | tuple):
        return [_described(item) for item in value]
    if isinstance(value, dict):
        return {name: _described(item) for name, item in value.items()}
    if isinstance(value, Ad):
        return value.lines()
    if isinstance(value, Layout):
        return value.name
    return len(value) if isinstance(value, bytes) else value


class _Witness(PoolObserver):
    def __init__(self):
        self.seen = []

    def event(self, event):
        if isinstance(event, MessageRecord | TransferRecord):
            self.seen.append(_described(event))


@pytest.mark.parametrize("name", ["partial-get.stock", "auth-failure.stock", "healthy-udp.clear"])
def test_each_event_shows_its_connection_and_transfer_as_they_were_then(name):
    recorded, direct, replayed = recording(name), _Witness(), _Witness()
    analyze(recorded.capture, recorded.keys, observers=[direct])
    analyze(recorded.capture, recorded.keys, observers=[replayed], executor=Inline())
    assert len(direct.seen) > 10
    assert replayed.seen == direct.seen


SPOILERS = {
    "clock ahead": lambda frames: packets.shift(frames, 1.7),
    "clock behind": lambda frames: packets.shift(frames, -0.04),
    "drops": lambda frames: [frame for number, frame in enumerate(frames) if number % 17],
    "snap length": lambda frames: packets.snap(frames, 200),
    "started late": lambda frames: frames[len(frames) // 3 :],
    "stopped early": lambda frames: frames[: len(frames) * 2 // 3],
}


def _gist(analysis):
    traffic = analysis.pool.traffic
    findings = [(found.name, found.count) for found in analysis.findings if found.name != "capture-incomplete"]
    return findings, traffic.connections, traffic.datagrams, traffic.transfers, analysis.coverage.decoded


@pytest.mark.parametrize("spoiler", SPOILERS)
@pytest.mark.parametrize("name", ["partial-get.clear", "healthy-udp.raw"])
def test_the_better_view_is_used_and_counted_once(name, spoiler, tmp_path):
    recorded = recording(name)
    hosts = by_host(recorded)
    hosts[EXECUTE_HOST] = SPOILERS[spoiler](hosts[EXECUTE_HOST])
    assert _gist(analyze(write_hosts(tmp_path, hosts), executor=Inline())) == _gist(analyze(recorded.capture))


def test_a_finding_names_the_file_of_each_frame(tmp_path):
    folder = write_hosts(tmp_path, by_host(recording("partial-get.clear")), files=3)
    (finding,) = [found for found in analyze(folder, executor=Inline()).findings if found.name == "partial-get"]
    (place,) = finding.evidence["frames_in"]
    assert place["frames"] == finding.frames
    assert place["file"].endswith("/pool.pcap2")
    headers = packets.read(folder / place["file"])[finding.frames[0] - 1].headers
    assert headers.src == finding.evidence["closed_by"]
    assert headers.flags & (packets.FIN | packets.RST)


def test_no_file_contents_leave_a_worker():
    recorded = recording("healthy-streamed.stock")
    host = decode_host(Task(0, [str(recorded.capture)], [str(recorded.keys)], {}, Needs({}, messages=True)))
    messages = [record for _, _, record in unpack(host.records) if isinstance(record, MessageRecord)]
    blobs = [value for message in messages for value in message.fields.values() if isinstance(value, bytes)]
    assert any(blobs)
    assert not any(b"".join(blobs))


def test_an_export_never_replaces_a_capture_in_a_hosts_folder(tmp_path):
    capture = write_hosts(tmp_path, by_host(recording("partial-get.clear"))) / EXECUTE_HOST / "pool.pcap0"
    before = capture.read_bytes()
    assert "one of the inputs" in run("export", tmp_path, "-o", capture).err
    assert capture.read_bytes() == before


@pytest.mark.parametrize("executor", [None, Inline()], ids=["one process", "workers"])
@pytest.mark.parametrize("stops_early", [False, True])
def test_a_transfer_does_not_stall_because_the_only_capture_of_it_stops(stops_early, executor, tmp_path):
    recorded = recording("stalled-transfer.stock")
    (stall,) = [found for found in analyze(recorded.capture).findings if found.name == "transfer-stalled"]
    flowing = (3 * stall.transfers[0].started + stall.first) / 4
    hosts = by_host(recorded)
    seen = [frame for frame in hosts[EXECUTE_HOST] if frame.time < flowing or not stops_early]
    folder = write_hosts(tmp_path, {"cm": hosts["192.0.2.1"], "ep": seen}, files=3)
    names = [found.name for found in analyze(folder, executor=executor).findings]
    assert names == ([] if stops_early else ["transfer-stalled"])
