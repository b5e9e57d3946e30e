"""The export as a stream: it reads as the file does, and neither waits nor gathers without bound."""

import io

import pytest
from exporting import export, findings, listing, run, told

from cedarscope.api import analyze
from cedarscope.capture.facts import CaptureFacts
from cedarscope.export import record
from cedarscope.export.stream import ExportStream
from cedarscope.pipeline.pipeline import Pipeline
from cedarscope.pipeline.reading import read_keys
from support import packets
from support.leaks import marks_in
from support.recordings import recording, recordings

SOME = r"/(healthy|healthy-(midstream|udp|ipv6|ccb|inspect)|.*partial-get|stalled-transfer|firewall-reject|mtu-.*)\."


def streamed(folder, capture, *options):
    run("extcap", "--capture", "--folder", capture, *options, "--fifo", folder / "stream.pcapng")
    return folder / "stream.pcapng"


class Live:
    """Gives the decoder one frame at a time, and writes what is due after each."""

    def __init__(self, keys=()):
        self.file = io.BytesIO()
        self.stream = ExportStream(self.file)
        pipeline = Pipeline(CaptureFacts())
        self.stream.is_condor_port = pipeline.pool.directory.is_condor_port
        self.engine = pipeline.engine(read_keys(keys, [])[0], tap=self.stream.tap)

    def push(self, frames):
        for frame in frames:
            self.engine.sink.push(frame.data, frame.time, frame.link, frame.length)
            self.stream.write_due(self.engine.sink.now())

    def saved(self, path):
        path.write_bytes(self.file.getvalue())
        return path


@pytest.mark.parametrize("keys", [True, False], ids=["keys", "no-keys"])
@pytest.mark.parametrize("each", recordings(SOME), ids=str)
def test_written_frame_by_frame_it_has_the_files_messages(each, keys, tmp_path):
    live = Live([each.keys] * keys)
    live.push(packets.read(each.capture))
    live.engine.end()
    live.stream.finish(0.0, [], [], 0)
    whole = export(tmp_path, each.capture, *["--keys", each.keys] * keys)
    ours, theirs = (
        sorted(str(message | {"time": 0}) for message in listing("messages", path))
        for path in (live.saved(tmp_path / "stream.pcapng"), whole)
    )
    assert ours == theirs


def test_a_message_is_written_soon_though_its_connection_stays_open(tmp_path):
    update = (2).to_bytes(8) + (1).to_bytes(8) + b'Name = "cm"\0\0\0'
    talk = packets.Conversation().connect().send(packets.CALLER, b"\x01" + len(update).to_bytes(4) + update)
    other = packets.Conversation(callee=("192.0.2.99", 22)).connect().send(packets.CALLEE, b"SSH-2.0\r\n").close()
    live = Live()
    live.push(packets.merge(talk.frames, other.frames))
    live.engine.sink.tick(talk.frames[-1].time + 2)
    live.stream.write_due(live.engine.sink.now())
    path = live.saved(tmp_path / "stream.pcapng")
    assert [message["type"] for message in listing("messages", path)] == ["UPDATE_MASTER_AD"]
    assert "192.0.2.99" not in {frame.headers.dst for frame in packets.read(path)}
    assert not live.stream.waiting


def test_a_burst_is_not_held(tmp_path):
    stream = ExportStream(file := io.BytesIO())
    for _ in range(400):
        stream.add_datagram("192.0.2.1", "192.0.2.2", 9618, 1.0, 1, bytes(60_000))
        assert stream.waiting_bytes <= record.MAX_WAITING
    assert file.tell() > record.MAX_WAITING


def test_a_folders_stream_carries_its_findings_and_no_secret(tmp_path):
    hole, marked = recording("mtu-black-hole.stock"), recording("25.14/marked-secrets.stock")
    assert told(streamed(tmp_path, hole.capture)) == told(hole.capture)
    (tmp_path / "stream.pcapng").unlink()
    path = streamed(tmp_path, marked.capture, "--keys", marked.keys)
    assert listing("jobs", path)
    assert marks_in(path.read_bytes().decode("latin-1")) == set()


def test_a_finding_that_was_withdrawn_is_not_read_back(tmp_path):
    (finding,) = analyze(recording("mtu-black-hole.stock").capture).findings
    live = Live()
    live.stream.announce(finding, finding.first)
    assert [each["name"] for each in findings(live.saved(tmp_path / "stream.pcapng"))] == [finding.name]
    live.stream.announce(finding, finding.last, is_withdrawn=True)
    assert not findings(live.saved(tmp_path / "stream.pcapng"))
