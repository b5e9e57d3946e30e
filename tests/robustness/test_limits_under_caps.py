"""Each limit at its real value, in the real command, with its memory and CPU time capped by the kernel.

The captures are built, and streamed through a pipe. Each ends with an ordinary update, which must still be read.
"""

import json
import resource
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from itertools import chain

import pytest

from cedarscope.capture.packet import ETHERNET, MAX_HEADERS
from cedarscope.findings.store import MAX_FINDINGS
from cedarscope.protocol.guard import MAX_UNFINISHED
from cedarscope.protocol.link import MAX_BACKLOG
from cedarscope.streams.flow import CALLEE, CALLER
from cedarscope.streams.header import SYN
from cedarscope.streams.table import MAX_HELD, MAX_OPEN
from cedarscope.wire.channel import MAX_MESSAGE
from cedarscope.wire.classad import MAX_ATTRIBUTES
from cedarscope.wire.datagram import FRAGMENT_HEADER, FRAGMENT_MAGIC, MAX_PENDING_BYTES
from cedarscope.wire.literals import MAX_NESTING
from support.packets import START, Conversation, Frame, datagram, encapsulate
from support.pcap_writer import PcapWriter

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")

MIB = 1 << 20
CPU_SECONDS = 60
SEGMENT = 60_000
UNFINISHED = b"\0" + (SEGMENT - 5).to_bytes(4) + bytes(SEGMENT - 5)  # a packet that more of its message follows
UPDATE_MASTER_AD = 2
NOP = b"\x01\0\0\0\x08" + (60011).to_bytes(8)


def message(command, *lines):
    data = command.to_bytes(8) + len(lines).to_bytes(8) + b"\0".join(lines) + b"\0\0\0"
    parts = [data[at : at + SEGMENT] for at in range(0, len(data), SEGMENT)]
    return b"".join(bytes([n == len(parts)]) + len(part).to_bytes(4) + part for n, part in enumerate(parts, 1))


def talk(port=40000):
    return Conversation(("192.0.2.11", port), mss=SEGMENT).connect()


def update(*lines, port=40000):
    return talk(port).send(CALLER, message(UPDATE_MASTER_AD, *lines)).frames


def flood(conversation, end, size):
    """Yields the conversation so far and then `size` bytes of one endless message, keeping none of it."""
    for _ in range(size // SEGMENT + 2):
        yield from conversation.frames
        conversation.frames.clear()
        conversation.segment(end, UNFINISHED)
    yield from conversation.frames


def run(frames, mebibytes, *words):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (mebibytes * MIB, mebibytes * MIB))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))

    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        command = [sys.executable, "-m", "cedarscope", *words, "-"]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=out, stderr=errors, preexec_fn=cap)
        with suppress(BrokenPipeError), process.stdin as pipe:
            writer = PcapWriter(pipe, ETHERNET)
            for frame in chain(frames, update(b'Name = "bystander"', port=50000)):
                writer.write(frame.data, frame.time, frame.length)
        status = process.wait()
        out.seek(0)
        errors.seek(0)
        printed, complaints = out.read(), errors.read()
    assert status == 0, complaints
    return printed, complaints


def huge_message():
    conversation = talk().send(CALLER, NOP)
    yield from flood(conversation, CALLER, MAX_MESSAGE + MIB)
    conversation.frames.clear()
    yield from conversation.send(CALLER, NOP).frames


def many_unfinished_messages():
    for port in range(40000, 40015):
        yield from flood(talk(port).send(CALLER, NOP), CALLER, MAX_UNFINISHED // 10)


def backlog():
    return flood(talk().send(CALLER, message(60010, b"Command = 5")), CALLER, 4 * MAX_BACKLOG)


def hole():
    return flood(talk().skip(CALLER, 10), CALLER, 4 * MAX_HELD)


def many_attributes():
    return update(*[b"A = 1"] * (MAX_ATTRIBUTES + 1))


def lone_fragments():
    for number in range(2 * MAX_PENDING_BYTES // SEGMENT):
        header = FRAGMENT_HEADER.pack(FRAGMENT_MAGIC, False, 0, SEGMENT, bytes(10), number)
        yield datagram(header + bytes(SEGMENT))


def deep_tunnels():
    frames = update(b'Name = "a"')
    for _ in range(MAX_HEADERS):
        frames = encapsulate(frames, "ipip")
    return frames


def syn_flood():
    (syn,) = Conversation(callee=("192.0.2.1", 80)).segment(CALLER, flags=SYN).frames
    return (Frame(START, syn.data[:26] + n.to_bytes(4) + syn.data[30:]) for n in range(MAX_OPEN + 100))


@pytest.mark.parametrize(
    ("frames", "limit", "mebibytes"),
    [
        (huge_message, "message-size", 700),
        (many_unfinished_messages, "unfinished-messages", 950),
        (backlog, "backlog", 150),
        (hole, "reorder-buffer", 120),
        (many_attributes, "attributes", 120),
        (lone_fragments, "udp-fragments", 160),
        (deep_tunnels, "nested-headers", 120),
        (syn_flood, "open-connections", 1500),
    ],
)
def test_a_limit_announces_itself_and_spares_the_rest(frames, limit, mebibytes):
    printed, complaints = run(frames(), mebibytes, "ads")
    assert f"({limit})" in complaints
    assert "bystander" in printed


def limits_in_analysis(frames):
    findings = json.loads(run(frames, 150, "analyze", "--json")[0])["findings"]
    return findings, [finding["evidence"]["limit"] for finding in findings if "limit" in finding["evidence"]]


def test_analyze_reports_a_limit_as_a_finding():
    assert limits_in_analysis(many_attributes())[1] == ["attributes"]


def test_findings_are_limited():
    calls = (Conversation(time=START + day * 86400) for day in range(2 * MAX_FINDINGS))
    findings, limits = limits_in_analysis(
        frame for call in calls for frame in call.segment(CALLER, flags=SYN).reset(CALLEE).frames
    )
    assert set(limits) == {"findings"}
    assert max(Counter(finding["name"] for finding in findings).values()) == MAX_FINDINGS


def test_nesting_beyond_the_limit_stays_an_expression():
    frames = update(b'Name = "a"', b"Deep = " + b"{" * 5000 + b"}" * 5000)
    value = json.loads(run(frames, 120, "ads", "--json")[0])[0]["Deep"]
    for _ in range(MAX_NESTING):
        (value,) = value
    assert value == f"/Expr({'{' * (5000 - MAX_NESTING)}{'}' * (5000 - MAX_NESTING)})/"


@pytest.mark.parametrize("terms", [4000, 400_000])
def test_a_constraint_leaves_out_an_ad_that_is_too_deep(terms):
    frames = update(b'Name = "chain"', b"Sum = " + b"1+" * terms + b"1")
    printed, complaints = run(frames, 400, "ads", "--constraint", "Sum =!= 1")
    assert "left out chain" in complaints
    assert "bystander" in printed


def test_repetitive_text_takes_linear_time():
    """At this size, any of these would run into the cap if a search started again at each repeat."""
    units = (b"://", b"#[", b"<", b"<>#[", b"eyJ.", b'\\"', b"[a=", b"; ", b"://@")
    lines = [b'Text%d = { "%s }' % (n, unit * (MIB // len(unit))) for n, unit in enumerate(units)]
    frames = update(b'Name = "a"', *lines, b"ClaimId = " + b"<>#[" * 200_000, b"Last = " + b"Name = " * 2_000_000)
    assert [ad["Name"] for ad in json.loads(run(frames, 400, "ads", "--json")[0])] == ["a", "bystander"]
