"""`export --headers`: the real packets, and none of their payload."""

import subprocess

import pytest
from exporting import attempt, export, findings, run, told

from cedarscope.capture.packet import TCP, UDP
from support import packets
from support.recordings import recording, recordings

SECRET = b"correct horse battery staple" * 40
UPDATE = (2).to_bytes(8) + (1).to_bytes(8) + b'Name = "' + SECRET + b'"\0\0\0'
MESSAGE = b"\x01" + len(UPDATE).to_bytes(4) + UPDATE
FIELDS = ("frame.time_epoch", "frame.len", "ip.id", "tcp.seq_raw", "tcp.len", "icmp.type")


def shown(path, display_filter):
    columns = [word for field in FIELDS for word in ("-e", field)]
    command = ["tshark", "-n", "-r", path, "-Y", display_filter, "-T", "fields", *columns]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()


@pytest.mark.parametrize(
    ("name", "finding", "proof"),
    [
        ("mtu-black-hole.stock", "mtu-black-hole", "tcp.analysis.retransmission"),
        ("dropped-connection.stock", "connection-dropped", "tcp.analysis.retransmission"),
        ("firewall-reject.stock", "connect-failed", "icmp"),
    ],
)
def test_tshark_sees_the_proof_as_in_the_original(name, finding, proof, tmp_path):
    capture = recording(name).capture
    assert f"--headers --finding {finding}" in " ".join(run("analyze", capture).split())
    path = export(tmp_path, capture, "--headers", "--finding", finding)
    assert set() < set(shown(path, proof)) <= set(shown(capture, proof))
    assert shown(path, f'frame.comment contains "cedarscope {finding}"')
    assert not shown(path, "_ws.malformed or tcp.payload")


@pytest.mark.parametrize("each", [each for each in recordings() if not each.healthy], ids=str)
def test_it_has_real_frames_with_no_payload_and_reads_back(each, tmp_path):
    original = (each.capture, "--keys", each.keys)
    path = export(tmp_path, *original, "--headers")
    real = {}
    for frame in packets.read(each.capture):
        real.setdefault((round(frame.time * 1e6), frame.length), []).append(frame.data)
    for frame in packets.read(path):
        assert any(data.startswith(frame.data) for data in real[round(frame.time * 1e6), frame.length])
        assert not frame.headers.payload
    assert told(path) == told(*original)


def test_a_findings_frames_are_the_same_packets(tmp_path):
    capture = recording("mtu-black-hole.stock").capture
    path = export(tmp_path, capture, "--headers", "--finding", "mtu-black-hole")
    before, after = (
        [round(packets.read(file)[number - 1].time, 5) for number in findings(file)[0]["frames"]]
        for file in (capture, path)
    )
    assert before == after != []
    assert len(packets.read(path)) < len(packets.read(capture))


# These captures are built.

EDITS = {
    "plain": lambda frames: frames,
    "fragments": packets.fragment,
    "snapped": lambda frames: packets.snap(frames, 90),
    **{name: lambda frames, name=name: packets.encapsulate(frames, name) for name in packets.ENCAPSULATIONS},
}


@pytest.mark.parametrize("edit", EDITS)
def test_no_payload_is_left_in_a_segment_a_datagram_or_an_icmp_error(edit, tmp_path):
    talk = packets.Conversation().connect().send(packets.CALLER, MESSAGE)
    (sent,) = [frame for frame in talk.frames if frame.headers.payload]
    error = packets.icmp_error(sent, "192.0.2.254", 3, 4)
    error = error._replace(data=packets.ip("192.0.2.254", "192.0.2.11", 1, error.data[34:42] + sent.data[14:300]))
    other = packets.Conversation(callee=("192.0.2.99", 22)).connect().send(packets.CALLEE, b"SSH-2.0-horse\r\n")
    frames = EDITS[edit](packets.merge(talk.frames, [error, packets.datagram(UPDATE)], other.frames))
    path = export(tmp_path, packets.write(tmp_path / "in.pcap", frames), "--headers")
    assert not any(word in path.read_bytes() for word in SECRET.split()[:3])
    kept = packets.read(path)
    assert "192.0.2.99" not in {frame.headers.dst for frame in kept}
    if edit not in ("fragments", "snapped"):
        assert len(kept) == len(talk.frames) + 2
        assert {frame.headers.protocol for frame in kept} == {TCP, UDP, 1}
    if edit == "fragments":
        assert len(kept) == len(frames) - len(other.frames)


def test_a_pipe_and_an_export_are_refused(tmp_path):
    assert "save it in a file" in attempt("export", "-", "--headers", "-o", tmp_path / "out")[2]
    rebuilt = export(tmp_path, recording("healthy.stock").capture)
    assert "needs the original" in attempt("export", rebuilt, "--headers", "-o", tmp_path / "out")[2]
